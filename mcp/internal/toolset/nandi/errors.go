package nandi

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// The codes of nandi-proxmox-mcp.
const (
	codeConfirmationRequired = "CONFIRMATION_REQUIRED"
	codeInputRejected        = "TOOL_INPUT_REJECTED"

	codeAuthFailed      = "PROXMOX_AUTH_FAILED"
	codeForbidden       = "PROXMOX_ACL_FORBIDDEN"
	codeNotFound        = "PROXMOX_NOT_FOUND"
	codeServerError     = "PROXMOX_SERVER_ERROR"
	codeRequestRejected = "PROXMOX_REQUEST_REJECTED"
	codeInvalidResponse = "PROXMOX_INVALID_RESPONSE"

	codeConnectionRefused = "CONNECTION_REFUSED"
	codeConnectionReset   = "CONNECTION_RESET"
	codeDNSFailed         = "DNS_RESOLUTION_FAILED"
	codeHostUnreachable   = "HOST_UNREACHABLE"
	codeTimeout           = "TIMEOUT"
	codeTLS               = "TLS_ERROR"

	codeSSHDisabled   = "SSH_DISABLED"
	codeGuestNotFound = "GUEST_NOT_FOUND"
	codeNoAgent       = "QEMU_GUEST_AGENT_UNAVAILABLE"
	codeNoCloudInit   = "CLOUDINIT_UNAVAILABLE"

	codeUnhandled = "UNHANDLED_ERROR"
	codeUnknown   = "UNKNOWN_ERROR"
	codeInvariant = "GUARDIAN_INVARIANT"
)

// The codes for what nandi-proxmox-mcp could not tell.
const (
	codeDeclined       = "CONFIRMATION_DECLINED"
	codeTargetChanged  = "TARGET_CHANGED"
	codePolicyRefused  = "POLICY_REFUSED"
	codeOutcomeUnknown = "OUTCOME_UNKNOWN"
	codeTaskFailed     = "TASK_FAILED"
	codeCommandFailed  = "COMMAND_FAILED"
)

// hints say what to do where the error's own advice would be missing or too general.
var hints = map[string]string{
	codeInputRejected:   "Correct the arguments and call again.",
	codeInvalidResponse: "Something other than Proxmox may be answering. Check PROXMOX_HOST, PROXMOX_PORT and any proxy.",
	codeDNSFailed:       "Check the spelling of the host, and that this machine can resolve it.",
	codeTLS:             "Set PROXMOX_TLS_FINGERPRINT or PROXMOX_CA_FILE, and check that the port is that of Proxmox.",
	codeGuestNotFound:   "pve_list_cluster_resources shows every guest with its node and type.",
	codeNoAgent:         "The VM must be running, with the agent option on and qemu-guest-agent started inside it.",
	codeNoCloudInit:     "Check the VM's cloud-init settings with pve_get_qemu_config.",
	codePolicyRefused:   "No approval lifts this. Tell the user, and do not look for another way.",
	codeInvariant:       "This is a bug in proxmox-mcp. Please report it.",
}

// A codedError is a failure for which a tool chose the code.
type codedError struct{ problem }

func (e *codedError) Error() string { return e.Message }

func fail(code, hint, format string, args ...any) *codedError {
	return &codedError{problem{Code: code, Hint: hint, Message: fmt.Sprintf(format, args...)}}
}

// with adds error.details, such as the output of a command that failed.
func (e *codedError) with(details any) *codedError {
	e.Details = details
	return e
}

func problemOf(err error) problem {
	if coded, ok := errors.AsType[*codedError](err); ok {
		return coded.problem
	}
	code := codeOf(err)
	return problem{Code: code, Message: strings.TrimSpace(plan.Explain(err)), Hint: cmp.Or(hints[code], tool.Advice(err))}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// unbuiltRequest is how the client words a call whose values it will not put in a request.
var unbuiltRequest = lazy.Regexp(`^(GET|POST|PUT|DELETE) /`)

func codeOf(err error) string {
	if coded, ok := errors.AsType[*codedError](err); ok {
		return coded.Code
	}
	refusal, fromProxmox := errors.AsType[*api.Error](err)
	switch {
	case is[*tool.ArgumentError](err):
		return codeInputRejected
	case errors.Is(err, plan.ErrStale):
		return codeTargetChanged
	case errors.Is(err, plan.ErrDeclined):
		return codeDeclined
	case errors.Is(err, safety.ErrRefused):
		return codePolicyRefused
	case errors.Is(err, api.ErrOutcomeUnknown): // before TIMEOUT, which invites another try
		return codeOutcomeUnknown
	case errors.Is(err, reader.ErrNoGuest):
		return codeGuestNotFound
	case errors.Is(err, sshexec.ErrDisabled):
		return codeSSHDisabled
	case is[*api.TaskError](err):
		return codeTaskFailed
	case is[*reader.NotAReadError](err):
		return codeInvariant
	case fromProxmox && refusal.Status != 0:
		return statusCode(refusal)
	case errors.Is(err, ops.ErrInput):
		return codeInputRejected
	case is[*ops.Obstacle](err):
		return lo.Ternary(errors.Is(err, api.ErrNotFound), codeNotFound, codeServerError) // as Proxmox would have answered
	case err.Error() == "":
		return codeUnknown
	}
	return clientCode(err)
}

// statusCode goes by meaning first, since Proxmox answers 500 for most things.
func statusCode(e *api.Error) string {
	switch {
	case e.Is(api.ErrUnauthorized):
		return codeAuthFailed
	case e.Is(api.ErrPermissionDenied), e.Status == http.StatusForbidden:
		return codeForbidden
	case e.Is(api.ErrNoAgent), e.Is(api.ErrAgentNotRunning), strings.Contains(e.Path, "/agent/") && containsAny(e.Message, "is not running", "got timeout"):
		return codeNoAgent
	case e.Is(api.ErrNotFound), e.Status == http.StatusNotFound:
		return codeNotFound
	case strings.Contains(e.Path, "/cloudinit/") && e.Status == http.StatusInternalServerError:
		return codeNoCloudInit
	case e.Status >= http.StatusInternalServerError:
		return codeServerError
	}
	return codeRequestRejected
}

// clientCode is for a failure that has no verdict of Proxmox behind it.
func clientCode(err error) string {
	timeout, _ := errors.AsType[net.Error](err)
	fromProxmox := is[*api.Error](err)
	switch {
	case is[*net.DNSError](err):
		return codeDNSFailed
	case errors.Is(err, syscall.ECONNREFUSED):
		return codeConnectionRefused
	case errors.Is(err, context.DeadlineExceeded), timeout != nil && timeout.Timeout():
		return codeTimeout
	case is[tls.RecordHeaderError](err), errors.Is(err, api.ErrUntrustedCertificate), fromProxmox && strings.Contains(err.Error(), "tls: "):
		return codeTLS
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return codeConnectionReset
	case fromProxmox && strings.Contains(err.Error(), "the answer is"), strings.Contains(err.Error(), "its answer cannot be read"):
		return codeInvalidResponse
	case errors.Is(err, api.ErrNodeUnreachable), is[*net.OpError](err):
		return codeHostUnreachable
	case !fromProxmox && unbuiltRequest().MatchString(err.Error()):
		return codeInputRejected
	}
	return codeUnhandled
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
