package reader

import (
	"context"
	"errors"
	"net/http"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// Unread words why a part of an answer is missing.
func Unread(err error) string {
	reason := err.Error()
	if refusal, ok := errors.AsType[*proxmoxapi.Error](err); ok {
		if refusal.Privilege != "" {
			return "hidden (needs " + refusal.Privilege + ")"
		}
		reason = refusal.Message
	}
	return "unknown (" + text.Shorten(reason, 120) + ")"
}

// IsTemporary reports whether a read failed on the network, the login or a gateway, and not for what it asked.
func IsTemporary(err error) bool {
	refusal, ok := errors.AsType[*proxmoxapi.Error](err)
	return ok && (refusal.Status == 0 || refusal.Status == http.StatusUnauthorized || refusal.Status > http.StatusNotImplemented) ||
		errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}
