package proxmoxapi

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// These tell failures apart with [errors.Is]. Proxmox answers 500 for most of
// them, so they are recognised by its wording, also in a [*TaskError].
var (
	// ErrNotFound means that something the request names is absent. A guest
	// may be absent only from that node, having migrated.
	ErrNotFound = errors.New("not found")
	// ErrExists means that the name or ID is taken.
	ErrExists = errors.New("already exists")
	// ErrLocked means that another operation holds a lock.
	ErrLocked = errors.New("locked")
	// ErrStaleDigest means that the configuration changed after the digest was read.
	ErrStaleDigest = errors.New("stale digest")
	// ErrPermissionDenied means that a privilege is missing, or that only root@pam may do this.
	ErrPermissionDenied = errors.New("permission denied")
	// ErrUnauthorized means that the credentials were refused.
	ErrUnauthorized = errors.New("unauthorized")
	// ErrNodeUnreachable means that no answer came from the node called, or
	// from the one that it forwards to, and that the request changed nothing.
	ErrNodeUnreachable = errors.New("node unreachable")
	// ErrOutcomeUnknown means that a write may have taken effect, or may not.
	// Look at the cluster before sending it again.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrNoAgent means that a VM's guest agent is not switched on in its options.
	ErrNoAgent = errors.New("no guest agent")
	// ErrAgentNotRunning means that a VM's guest agent does not answer, as while the VM boots.
	ErrAgentNotRunning = errors.New("guest agent not running")
	// ErrNoCeph means that Ceph is not installed on the node, or not set up.
	ErrNoCeph = errors.New("no Ceph")
	// ErrNoZFS means that ZFS is not installed on the node.
	ErrNoZFS = errors.New("no ZFS")
	// ErrUntrustedCertificate means that the certificate was refused, so nothing was sent.
	ErrUntrustedCertificate = errors.New("the TLS certificate is not trusted")
	// ErrNoTask means that Proxmox accepted a backup and started none, as it does for a guest of another node.
	ErrNoTask = errors.New("no task was started")
)

// Proxmox's own statuses for a request that it forwards.
const (
	statusNoConnection = 595
	statusNoAnswer     = 596
)

// An Error is a request that failed. It holds no secret of the request.
type Error struct {
	Method  string
	Path    string            // without the query
	Status  int               // of HTTP, or 0 if no answer came
	Message string            // Proxmox's reason, or what went wrong on the way
	Fields  map[string]string // what is wrong with each parameter

	// Privilege is what a failed permission check asked for, such as
	// VM.PowerMgmt, with | between alternatives. ACLPath is where: /vms/100.
	Privilege string
	ACLPath   string

	kind    error // the one sentinel that applies, where the wording does not decide
	foreign bool  // the answer is not Proxmox's, so its wording means nothing
	cause   error
}

func (e *Error) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s: ", e.Method, e.Path)
	if e.Status != 0 && e.Status != http.StatusOK {
		fmt.Fprintf(&text, "%d ", e.Status)
	}
	text.WriteString(e.Message)
	for _, name := range slices.Sorted(maps.Keys(e.Fields)) {
		fmt.Fprintf(&text, " [%s: %s]", name, e.Fields[name])
	}
	switch {
	case e.Is(ErrOutcomeUnknown):
		text.WriteString(" (outcome unknown: check whether it took effect before trying again)")
	case e.Status == statusNoConnection || e.Status == statusNoAnswer:
		text.WriteString(" (the node called got no answer from the node or service that handles this request)")
	}
	return text.String()
}

// Is reports whether target is a sentinel that describes e.
func (e *Error) Is(target error) bool {
	switch {
	case e.kind != nil:
		return target == e.kind
	case e.Status == http.StatusUnauthorized:
		return target == ErrUnauthorized
	case e.foreign:
		return false
	}
	switch e.Status {
	case http.StatusForbidden:
		return target == ErrPermissionDenied
	case http.StatusNotFound:
		return target == ErrNotFound
	case statusNoConnection:
		return target == ErrNodeUnreachable
	case statusNoAnswer:
		return target == silenceMeans(e.Method == http.MethodGet)
	case http.StatusBadRequest, http.StatusInternalServerError:
		for _, reason := range e.Fields {
			if reasonMeans(reason, target) {
				return true
			}
		}
		return reasonMeans(e.Message, target)
	}
	return false
}

// Unwrap returns the network's or the context's error, if one is the cause.
func (e *Error) Unwrap() error { return e.cause }

// silenceMeans returns the sentinel for a request that got no answer.
func silenceMeans(harmless bool) error {
	if harmless {
		return ErrNodeUnreachable
	}
	return ErrOutcomeUnknown
}
