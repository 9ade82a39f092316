package mcps

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

var dialect = &tool.Dialect{Detach: true, AnyCategory: true, Outcome: wordOutcome, Offer: wordOffer, Failure: wordFailure}

// started is the answer of a change that goes on. UPID is null without a task.
type started struct {
	JobID string    `json:"job_id"`
	UPID  *api.UPID `json:"upid"`
}

// startedBy names the latest task of a run.
func startedBy(outcome plan.Outcome) started {
	var upid api.UPID
	for _, step := range outcome.Results {
		upid = cmp.Or(step.UPID, upid)
	}
	return started{outcome.Job, lo.EmptyableToPtr(upid)}
}

func wordOutcome(call *tool.Call, outcome plan.Outcome) tool.Result {
	if outcome.Err != nil {
		return wordFailedRun(call, outcome)
	}
	if outcome.Text != "" {
		return tool.Result{Text: outcome.Text}
	}
	answer, err := result(outcomeHeader(outcome), outcomeData(call, outcome))
	if err != nil {
		return wordFailure(call, err)
	}
	return answer
}

func outcomeHeader(outcome plan.Outcome) string {
	header := outcome.Headline()
	if !outcome.Over {
		header = "Started: " + outcome.Summary + ". Follow it with poll_job."
	}
	return strings.Join(append([]string{header}, outcome.Remarks()...), " ")
}

// outcomeData is the task that a change started, or else what Proxmox replied,
// or else what was changed.
func outcomeData(call *tool.Call, outcome plan.Outcome) any {
	last := outcome.Last()
	if last.UPID != "" || !outcome.Over {
		return startedBy(outcome)
	}
	if reply, err := text.Decode[any](last.Reply.Data); err == nil && reply != nil && reply != "" {
		return reply
	}
	done := targetOf(call.Args)
	done["job_id"], done["upid"] = outcome.Job, startedBy(outcome).UPID
	return done
}

func wordFailedRun(call *tool.Call, outcome plan.Outcome) tool.Result {
	var d text.Doc
	d.Append(wordFailure(call, outcome.Err).Text)
	if len(outcome.Results) > 1 {
		for _, step := range outcome.Results {
			d.Line("- %s: %s", step.Label, step.Outcome)
		}
	}
	for _, remark := range outcome.StepRemarks() {
		d.Line("%s", remark)
	}
	d.Line("job_id: %s", outcome.Job)
	return tool.Result{Text: d.String(), IsError: true}
}

// wordOffer is no error, since clients of proxmox-mcps expect none here.
func wordOffer(call *tool.Call, offer *tool.Offer) tool.Result {
	verdict := "is HIGH-RISK"
	if offer.Level == safety.Destructive {
		verdict = "is DESTRUCTIVE"
	}
	return tool.Result{Text: fmt.Sprintf(
		"⚠️  Confirmation required: '%s' %s.\nTarget: %s\nCONFIRMATION_REQUIRED: nothing has been changed.\n\n%s\n\n"+
			"%s Then call %[1]s again with the same arguments and `confirm: true`.",
		call.Tool.Name, verdict, cmp.Or(describeTarget(call.Args), "the cluster"), offer.Text, offer.Instruction)}
}

func wordFailure(_ *tool.Call, err error) tool.Result {
	message := plan.Explain(err)
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status >= http.StatusBadRequest {
		message = wordRefusal(refusal, err)
	} else if errors.Is(err, ops.ErrInput) {
		message = "Invalid arguments: " + err.Error() + "."
	} else if errors.Is(err, safety.ErrURLRefused) {
		message = "Download rejected: " + message
	}
	return tool.Result{Text: strings.TrimSpace("❌ " + message + "\n" + tool.Advice(err)), IsError: true}
}

// wordRefusal keeps whatever err says around the refusal that it wraps.
func wordRefusal(refusal *api.Error, err error) string {
	var reasons []string
	for _, name := range slices.Sorted(maps.Keys(refusal.Fields)) {
		reasons = append(reasons, name+"="+strings.TrimSpace(refusal.Fields[name]))
	}
	var detail string
	if len(reasons) > 0 {
		detail = " (" + strings.Join(reasons, ", ") + ")"
	}
	message := strings.Replace(err.Error(), refusal.Error(), refusal.Message, 1)
	return text.Line(fmt.Sprintf("Proxmox API error (%d)%s: %s", refusal.Status, detail, message))
}
