package nandi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// These causes cannot be brought about on loopback, or not quickly.
func TestCodeOf(t *testing.T) {
	dialing := func(cause error) error { return fmt.Errorf("GET /nodes: %w", &net.OpError{Op: "dial", Err: cause}) }
	for want, err := range map[string]error{
		"CONNECTION_REFUSED":    dialing(syscall.ECONNREFUSED),
		"HOST_UNREACHABLE":      dialing(syscall.EHOSTUNREACH),
		"DNS_RESOLUTION_FAILED": dialing(&net.DNSError{IsTimeout: true}),
		"TIMEOUT":               fmt.Errorf("no answer: %w", context.DeadlineExceeded),
		"TASK_FAILED":           &api.TaskError{},
		"GUARDIAN_INVARIANT":    &reader.NotAReadError{},
		"UNHANDLED_ERROR":       errors.New("something else"),
		"UNKNOWN_ERROR":         errors.New(""),
		"OF_ITS_OWN":            fmt.Errorf("wrapped: %w", fail("OF_ITS_OWN", "", "why")),
	} {
		if got := codeOf(err); got != want {
			t.Errorf("codeOf(%v) = %s, want %s", err, got, want)
		}
	}
}
