package store

import (
	"cmp"
	"encoding/json"
	"net/url"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
)

// A Change is the view of one plan that ran. Its JSON is what `history --json`
// prints, and what format 1 stored, so members are only ever added.
type Change struct {
	ID        string    `json:"id"`
	Started   time.Time `json:"started"`
	Cluster   string    `json:"cluster"`              // the address that the server was given
	ClusterID string    `json:"cluster_id,omitempty"` // the same however that is written
	Tool      string    `json:"tool"`
	Caller    string    `json:"caller"`
	Summary   string    `json:"summary"`
	Level     string    `json:"level"`
	Approval  Approval  `json:"approval"`
	Steps     []Step    `json:"steps"`
	Job       string    `json:"job,omitempty"`
	Resumes   string    `json:"resumes,omitempty"` // the change whose rest it is

	Outcome plan.Status `json:"outcome"`
	Ended   time.Time   `json:"ended,omitzero"`
	Error   string      `json:"error,omitempty"`

	Plan *plan.Plan `json:"-"` // nil for a record of format 1
}

// A beginning is the stored start of a change: who approved which plan. Format 1 had the view in the plan's place.
type beginning struct {
	Change
	Plan json.RawMessage `json:"plan,omitempty"`
}

func (b beginning) view() (c Change, err error) {
	if c = b.Change; b.Plan == nil {
		return c, nil
	}
	if c.Plan, err = plan.Decode(b.Plan); err != nil {
		return c, err
	}
	p, targets := c.Plan, c.Plan.TargetsByPath()
	c.Tool, c.Caller, c.Summary, c.Level, c.Steps = p.Tool, p.Caller.String(), p.Summary, p.Level.String(), make([]Step, len(p.Steps()))
	p.Root.Walk(func(s *plan.Step, cleanup bool) {
		r := s.AsRequest()
		step := Step{Method: r.Method, Path: r.Path, Params: r.Params, Label: s.Label, Cleanup: cleanup, Progress: plan.Progress{Outcome: plan.NotSent}}
		if t := targets[s.Guest]; t != nil && !t.Absent {
			step.Guest, step.Before = t.Guest, t.Data
		}
		if t := targets[s.Object]; t != nil && t.Data != nil {
			step.Before = t.Data
		}
		if s.ID >= 0 && s.ID < len(c.Steps) {
			c.Steps[s.ID] = step
		}
	})
	return c, nil
}

// An Approval says how a plan came to run.
type Approval struct {
	How ApprovalKind `json:"how"`
	By  string       `json:"by,omitempty"`
}

type ApprovalKind string

const (
	NotNeeded    ApprovalKind = "not needed"
	TrustedGuest ApprovalKind = "trusted guest"
	Elicited     ApprovalKind = "elicitation"
	OnPage       ApprovalKind = "approval page"
	InTerminal   ApprovalKind = "terminal"
	Confirmed    ApprovalKind = "confirmed by the caller"
	ApprovalOff  ApprovalKind = "approval off"
)

func (a Approval) String() string {
	if a.By == "" {
		return string(a.How)
	}
	return string(a.How) + " (" + a.By + ")"
}

// A Step is one step of a change, with its secrets masked. A check or a wait has no method.
type Step struct {
	Method  string     `json:"method"`
	Path    string     `json:"path"`
	Params  url.Values `json:"params,omitempty"`
	Label   string     `json:"label,omitempty"`
	Cleanup bool       `json:"cleanup,omitempty"`

	// Guest and Before are the target as it was when the plan was made: the
	// guest that the step addresses, and its config or the object at Path.
	Guest  *plan.Guest     `json:"guest,omitempty"`
	Before json.RawMessage `json:"before,omitempty"`

	plan.Progress
}

func (s Step) String() string { return cmp.Or(s.Label, s.Method+" "+s.Path) }
