package reader

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A NotAReadError is a request that needs a plan but was sent as a read.
type NotAReadError struct {
	Route string
	Level safety.Level
}

func (e *NotAReadError) Error() string {
	return fmt.Sprintf("%s is not a plain read (its risk is %s)", e.Route, e.Level)
}

type readOnly struct {
	Options
	view     *View
	locating bool // it also lists the folders of a backup
}

func (r readOnly) Do(ctx context.Context, req proxmoxapi.Request) (proxmoxapi.Response, error) {
	decoded, err := safety.Decode(r.Catalog.Current(), req.Method, req.Path, req.Params)
	if err != nil {
		return proxmoxapi.Response{}, err
	}
	verdict, err := r.Policy.Judge(ctx, decoded, r.view.Facts())
	if err != nil {
		return proxmoxapi.Response{}, err
	}
	locates := r.locating && strings.HasSuffix(decoded.Route(), "/file-restore/list")
	if req.Method != http.MethodGet || verdict.Level != safety.Low && !locates {
		return proxmoxapi.Response{}, &NotAReadError{decoded.Route(), verdict.Level}
	}
	node := decoded.Params.Get("node")
	if !strings.HasPrefix(req.Path, "/nodes/") || strings.HasSuffix(decoded.Route(), "/tasks/{upid}/status") {
		node = "" // a task is polled through a brief outage
	}
	reply, err := Ask(ctx, r.Reads, node, req)
	if err != nil {
		return reply, plan.Masked(err, decoded.Secrets())
	}
	reply.Data, reply.Changes = decoded.MaskReply(reply.Data), safety.MaskText(reply.Changes)
	return reply, nil
}
