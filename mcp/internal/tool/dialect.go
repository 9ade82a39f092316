package tool

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A Dialect is how a toolset behaves and speaks, so that no single tool has
// code for approval, waiting or errors.
type Dialect struct {
	DryRun bool // change tools take dry_run
	// Detach returns once the last request is sent, and leaves its task to the job.
	Detach bool
	// AnyCategory lets a tool's own category stand for those of its requests.
	AnyCategory bool

	Outcome func(*Call, plan.Outcome) Result
	Offer   func(*Call, *Offer) Result
	Failure func(*Call, error) Result
}

// An Offer is a plan that waits for approval.
type Offer = gate.Offer

// Native is the dialect of the core and api toolsets.
var Native = &Dialect{
	DryRun: true,
	Outcome: func(_ *Call, outcome plan.Outcome) Result {
		if outcome.Err != nil {
			return Result{Text: strings.TrimSpace(outcome.String() + "\n" + Advice(outcome.Err)), IsError: true}
		}
		shot, _ := lo.Find(outcome.Results, func(r plan.Result) bool { return r.Step != nil && r.Console != nil })
		if said := shot.Output.Stdout; len(said) > 0 { // here, since a report's text may be stored
			return Result{Text: outcome.String() + "\n" + text.Quote(text.WithoutMiddle(string(said), 20_000))}
		}
		return Result{Text: outcome.String(), PNG: shot.File}
	},
	Offer: func(_ *Call, offer *Offer) Result {
		next, _ := text.JSON(struct {
			Plan    string `json:"plan"`
			Summary string `json:"summary"`
		}{offer.ID, offer.Summary})
		return Result{
			Text:    fmt.Sprintf("CONFIRMATION_REQUIRED: nothing has been changed.\n\n%s\n\n%s Then call:\nplan_apply %s", offer.Text, offer.Instruction, next),
			IsError: true,
		}
	},
	Failure: func(_ *Call, err error) Result {
		return Result{Text: strings.TrimSpace(plan.Explain(err) + "\n" + Advice(err)), IsError: true}
	},
}

// Advice says what to do next about an error from Proxmox, or nothing.
func Advice(err error) string {
	refusal, fromProxmox := errors.AsType[*proxmoxapi.Error](err)
	switch {
	case errors.Is(err, proxmoxapi.ErrUntrustedCertificate):
		return "The settings for that are PROXMOX_TLS_FINGERPRINT and PROXMOX_CA_FILE."
	case errors.Is(err, proxmoxapi.ErrOutcomeUnknown):
		return "Proxmox may have acted on it. Look at the target and its tasks before trying again."
	case errors.Is(err, proxmoxapi.ErrUnauthorized):
		return "Check PROXMOX_USER and the token's name and secret, and that the token has not expired."
	case errors.Is(err, proxmoxapi.ErrPermissionDenied):
		return "Grant that under Datacenter > Permissions. A token with privilege separation needs a role of its own, and what only root@pam may do is beyond any token."
	case errors.Is(err, proxmoxapi.ErrLocked):
		return "Another operation holds it. Try again when that task has ended."
	case errors.Is(err, proxmoxapi.ErrStaleDigest):
		return "It was changed by someone else meanwhile. Look at it again, then repeat the call."
	case errors.Is(err, proxmoxapi.ErrNodeUnreachable) && fromProxmox && refusal.Status != 0:
		return "The node that was called could not reach the target node. Check that it is online."
	case fromProxmox && (refusal.Status/100 == 3 || strings.Contains(refusal.Message, "is a web page")):
		return "If an access proxy in front of Proxmox wants headers of its own, give them in PROXMOX_HEADERS."
	case fromProxmox && strings.Contains(refusal.Message, "through the proxy"):
		return "That proxy comes from HTTPS_PROXY. To reach Proxmox directly, name its host in NO_PROXY."
	case errors.Is(err, proxmoxapi.ErrNodeUnreachable):
		return "Check PROXMOX_HOST and PROXMOX_PORT, and that the node is up. A reverse proxy needs its port, as in pve.example.com:443."
	case errors.Is(err, proxmoxapi.ErrNotFound):
		return "Check the name or ID against a fresh list. A guest may have moved to another node."
	case fromProxmox && refusal.Status == http.StatusBadRequest:
		return "Correct the parameters named and call again."
	}
	return ""
}
