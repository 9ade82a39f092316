package plan

import (
	"encoding/json"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// A Status is the state of a step or of a whole change.
type Status string

const (
	NotSent Status = "not sent"
	// InDoubt is recorded before a request leaves, so it is what remains when
	// the server dies or the answer is lost.
	InDoubt Status = "in doubt"
	// Started means that Proxmox began work whose end has not been seen.
	Started Status = "started"
	Done    Status = "done"
	Failed  Status = "failed"
	// Unfinished is a change without an end: it still runs, or its server died.
	Unfinished Status = "unfinished"
)

// Unknown reports whether a step was sent, and its end not seen.
func (s Status) Unknown() bool { return s == InDoubt || s == Started }

// Progress is what the history keeps of how far a step has come.
type Progress struct {
	Outcome Status `json:"outcome"`
	Task    string `json:"task,omitempty"`
	Error   string `json:"error,omitempty"`
	// After is what a step that is done left: the config that it wrote, that of
	// a guest which the change made, or the object that it overwrote.
	After json.RawMessage `json:"after,omitempty"`
}

// An Outcome is how far a run has come, with the replies that only its server has.
type Outcome struct {
	*Plan
	Job     string
	Change  string   // its ID in the history
	Results []Result // by the ID of their step
	Changes []string // each value before and after

	Over      bool   // nothing of it is still running
	Err       error  // why it stopped
	Text      string // what the plan's report made
	Cancelled Job    // the job of [Plan.Cancels], once it has stopped
}

// A Result is how far one step has come.
type Result struct {
	*Step
	Outcome Status
	Err     error
	Reply   proxmoxapi.Response
	UPID    proxmoxapi.UPID
	Task    proxmoxapi.Task // once it has ended
	Output  Output
	File    []byte // that it downloaded, which is never stored

	// Remarks are the warnings of its task, or what it did although it failed.
	Remarks []string
	Partial bool // it failed, and some of it took effect

	at string // in a guest's row, the step where it stopped, unless that is the first
}

// Output is how a command ended, over SSH or by a guest agent.
type Output struct {
	sshexec.Result
	PID    int64  // by the agent
	Signal *int64 // that ended it, by the agent
	Exited bool
}

// Last returns the final step, which for most plans is the one that matters.
func (o Outcome) Last() Result { return lo.LastOrEmpty(o.Results) }

// Reply decodes what a step's call would have returned had it not been recorded.
func Reply[T any](r Result) (reply T, err error) {
	if len(r.Reply.Data) > 0 {
		err = json.Unmarshal(r.Reply.Data, &reply)
	}
	return reply, err
}

// Status returns the state of the whole change.
func (o Outcome) Status() Status {
	switch {
	case !o.Over:
		return Unfinished
	case slices.ContainsFunc(o.Results, func(r Result) bool { return r.Outcome.Unknown() }):
		return InDoubt
	case o.Err != nil || slices.ContainsFunc(o.Results, func(r Result) bool { return r.Outcome == Failed }):
		return Failed
	}
	return Done
}
