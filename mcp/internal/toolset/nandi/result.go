package nandi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

// maxData leaves room in a result for what surrounds its data.
const maxData = text.MaxResult - 6000

var dialect = &tool.Dialect{Detach: true, AnyCategory: true, Outcome: outcomeResult, Offer: offerResult, Failure: failureResult}

// An answer is what a tool found.
type answer struct {
	Data    any
	Notes   []string
	Pending string // network edits that are not applied yet, as a diff

	// Where Data is a part of a list, Start is its place and Total the list's length.
	Paged        bool
	Start, Total int64
}

func (a *answer) note(sentence string) {
	if sentence != "" {
		a.Notes = append(a.Notes, sentence)
	}
}

type envelope struct {
	OK    bool            `json:"ok"`
	Data  json.RawMessage `json:"data,omitempty"`
	Error *problem        `json:"error,omitempty"`
	Meta  meta            `json:"meta"`
}

type problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	Impact  string `json:"impact,omitempty"`
	Details any    `json:"details,omitempty"`
}

// meta has the timing, or for a call that was turned away, the tool's name.
type meta struct {
	*timing
	Tool     string `json:"tool,omitempty"`
	AliasFor string `json:"aliasFor,omitempty"`

	Truncated      bool     `json:"truncated,omitempty"`
	Total          int64    `json:"total,omitempty"`
	NextStart      int64    `json:"nextStart,omitempty"`
	PendingChanges string   `json:"pendingChanges,omitempty"`
	Notes          []string `json:"notes,omitempty"`
}

type timing struct {
	DurationMs int64  `json:"durationMs"`
	Retries    int    `json:"retries"` // of the whole call, which is never repeated
	Timestamp  string `json:"timestamp"`
}

func timed(call *tool.Call) meta {
	return meta{timing: &timing{
		DurationMs: time.Since(call.Started).Milliseconds(),
		Timestamp:  time.Now().UTC().Format("2006-01-02T15:04:05.000Z"),
	}}
}

func turnedAway(call *tool.Call) meta {
	return meta{Tool: call.Tool.Name, AliasFor: call.Tool.AliasFor}
}

// succeed words an answer, with as much of its data as a result holds.
func succeed(call *tool.Call, a answer) tool.Result {
	whole, err := text.Reshape[any](a.Data)
	if err != nil {
		return failureResult(call, err)
	}
	m := timed(call)
	m.Notes, m.PendingChanges = a.Notes, text.Shorten(a.Pending, 2000)

	data, cut := text.FitJSON(whole, maxData)
	list, isList := data.([]any)
	switch end := a.Start + int64(len(list)); {
	case a.Paged && len(list) > 0 && end < a.Total:
		m.Truncated, m.Total, m.NextStart = true, a.Total, end
		m.Notes = append(m.Notes, fmt.Sprintf("These are %d of %d entries. For the next ones call again with start %d.", len(list), a.Total, end))
	case cut && isList:
		m.Truncated, m.Total = true, int64(len(whole.([]any)))
		m.Notes = append(m.Notes, fmt.Sprintf("Only the first %d of %d entries fit in a result. Narrow the request.", len(list), m.Total))
	case cut:
		m.Truncated = true
		m.Notes = append(m.Notes, "The data was too large for a result, so its longest parts are cut. Narrow the request.")
	default:
		m.Total = a.Total
	}
	if !cut {
		data = a.Data // keeps the order of its members
	}
	encoded, _ := text.JSON(data) // it has been encoded before
	return envelope{OK: true, Data: json.RawMessage(encoded), Meta: m}.result()
}

// result is indented where there is room for that. It is JSON at any size.
func (e envelope) result() tool.Result {
	compact, _ := text.JSON(e) // every part of it encodes
	var indented bytes.Buffer
	if json.Indent(&indented, []byte(compact), "", "  ") == nil && indented.Len() <= text.MaxResult {
		return tool.Result{Text: indented.String(), IsError: !e.OK}
	}
	if len(compact) > text.MaxResult {
		e.Meta.Truncated = true
		whole, _ := text.Reshape[any](e)
		fitted, _ := text.FitJSON(whole, text.MaxResult)
		compact, _ = text.JSON(fitted)
	}
	return tool.Result{Text: compact, IsError: !e.OK}
}

func outcomeResult(call *tool.Call, outcome plan.Outcome) tool.Result {
	last := outcome.Last()
	switch {
	case outcome.Err != nil:
		e := failureOf(call, outcome.Err)
		if len(outcome.Results) > 1 {
			for _, step := range outcome.Results {
				e.Meta.Notes = append(e.Meta.Notes, fmt.Sprintf("%s: %s", step.Label, step.Outcome))
			}
		}
		e.Meta.Notes = append(e.Meta.Notes, outcome.StepRemarks()...)
		return e.result()
	case outcome.Text != "":
		return succeed(call, answer{Data: json.RawMessage(outcome.Text), Notes: outcome.Remarks()})
	case !outcome.Over && last.UPID == "":
		return failureResult(call, fail(codeOutcomeUnknown, "It is still under way, so do not repeat it. Look at the target and its tasks in a while.",
			"%s has not ended after %s.", outcome.Summary, text.Span(call.Patience)))
	case len(last.Reply.Data) == 0:
		return succeed(call, answer{Notes: outcome.Remarks()})
	}
	return succeed(call, answer{Data: last.Reply.Data, Notes: outcome.Remarks()})
}

func offerResult(call *tool.Call, offer *tool.Offer) tool.Result {
	e := envelope{Meta: turnedAway(call), Error: &problem{
		Code:    codeConfirmationRequired,
		Message: "Nothing has been changed. This needs approval: " + offer.Summary + ".",
		Hint:    offer.Instruction + " Then call " + call.Tool.Name + " again with the same arguments and confirm true.",
		Impact:  offer.Text,
	}}
	if encoded, _ := text.JSON(e); len(encoded) > text.MaxResult {
		// Nobody may be asked to approve a plan of which a part is cut.
		return failureResult(call, tool.BadArgument("the plan is too long to show. Nothing was changed. Split the change."))
	}
	return e.result()
}

func failureResult(call *tool.Call, err error) tool.Result { return failureOf(call, err).result() }

func failureOf(call *tool.Call, err error) envelope {
	p := problemOf(err)
	if p.Code == codeInputRejected {
		return envelope{Error: &p, Meta: turnedAway(call)}
	}
	return envelope{Error: &p, Meta: timed(call)}
}
