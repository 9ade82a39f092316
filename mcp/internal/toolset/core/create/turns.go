package create

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

// A subject is what only one call at a time may work on.
type subject struct {
	view *reader.View
	name string
}

// busy holds a channel for each subject, closed when its turn ends.
var busy sync.Map

// turns are the subjects that one call holds.
type turns struct {
	call *tool.Call
	held []subject
}

// take waits until no other call holds the subject, as long as this one may last.
func (t *turns) take(ctx context.Context, name string) error {
	s := subject{t.call.View, name}
	if slices.Contains(t.held, s) {
		return nil
	}
	for {
		other, taken := busy.LoadOrStore(s, make(chan struct{}))
		if !taken {
			t.held = append(t.held, s)
			return nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(t.call.Patience - time.Since(t.call.Started)):
			return fmt.Errorf("another call is still working on %s. Nothing was changed. Call again", name)
		}
	}
}

func (t *turns) end() {
	for _, s := range t.held {
		ended, _ := busy.LoadAndDelete(s)
		close(ended.(chan struct{}))
	}
}
