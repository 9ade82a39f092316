package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// step sends one step, and follows it to its end.
func (r *Run) step(ctx context.Context, s *cluster.Step, cleaning bool) error {
	if err := r.mayContinue(cleaning); err != nil {
		return err
	}
	r.say("%s", s.Label)
	result := plan.Result{Step: s.Step, Outcome: plan.NotSent}
	request, err := r.BeforeStep(ctx, s)
	if err != nil {
		return r.recordStep(ctx, s, result, err)
	}
	// These come last, since the checks take time.
	if err := cmp.Or(r.halt(r.runner.cluster.CheckFreeze(r.Plan.Level)), r.mayContinue(cleaning)); err != nil {
		return err
	}
	if s.Sends() {
		if err := r.halt(r.recordSending(ctx, s)); err != nil {
			return err
		}
	}
	if s.Unless != nil { // where that cannot be read, Proxmox decides
		if needless, _ := ops.Holds(ctx, r.runner.cluster.View, *s.Unless, &result); needless {
			result.Outcome = plan.Done
			return r.recordStep(ctx, s, result, nil)
		}
	}
	if err = r.send(ctx, s, request, &result); err == nil {
		err = r.follow(ctx, s, &result)
	}
	if err == nil && s.AnyExit {
		err = ops.ExitError(result.Output)
	}
	switch {
	case err == nil || ctx.Err() != nil:
	case s.Role == plan.Proof && r.cancelled.Err() != nil:
		err = plan.ErrStopped
	case s.Role == plan.Proof:
		err = ops.Blocked("the check did not pass: %v", err).Because(ops.ErrExit)
	}
	switch {
	case err == nil:
		result.Outcome = plan.Done
	case ctx.Err() != nil && result.Outcome == plan.Started:
		err = fmt.Errorf("the server shut down before it saw the end. The work goes on in Proxmox: %w", proxmoxapi.ErrOutcomeUnknown)
	case !errors.Is(err, proxmoxapi.ErrOutcomeUnknown):
		result.Outcome = plan.Failed
	case result.Outcome != plan.Started:
		result.Outcome = plan.InDoubt
	}
	r.remark(ctx, s, &result, err)
	if err = r.recordStep(ctx, s, result, err); errors.Is(err, ops.ErrExit) && s.Role == "" {
		return nil // the report words it
	}
	return err
}

// remark adds what a step's end does not tell: its task's warnings, or how much of a failed write took effect.
func (r *Run) remark(ctx context.Context, s *cluster.Step, result *plan.Result, failure error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var remarks []string
	switch {
	case result.Task.Warnings > 0:
		home, _ := r.runner.cluster.View.TaskHome(result.UPID)
		warnings, _ := home.TaskWarnings(ctx, result.Task) // unread, the task's ID stands for them
		for _, warning := range lo.CoalesceSliceOrEmpty(lo.Slice(warnings, 0, 5), []string{"see task " + string(result.UPID)}) {
			remarks = append(remarks, fmt.Sprintf("Warning from the step %q: %s", s.Label, warning))
		}
	case failure != nil && s.Request != nil && !s.AnyExit:
		remarks, result.Partial = r.ReadBack(ctx, s, failure)
	}
	result.Remarks = lo.Map(append(result.Remarks, remarks...), func(remark string, _ int) string { return r.mask(remark) })
}

func (r *Run) send(ctx context.Context, s *cluster.Step, request proxmoxapi.Request, result *plan.Result) (err error) {
	switch {
	case s.Command != nil:
		return r.execute(ctx, s, result)
	case s.Check != nil:
		holds, err := ops.Holds(ctx, r.runner.cluster.View, *s.Check, result)
		if !holds && err == nil {
			err = fmt.Errorf("the check failed: %s", s.Label)
		}
		return err
	case s.Request == nil:
		return nil
	case s.Is("GET /nodes/{node}/storage/{storage}/file-restore/download") && s.Wait != nil: // which checks what came
		return r.download(ctx, s, result)
	case s.Console != nil:
		return r.console(ctx, s, result)
	case s.Input != nil:
		request.Params = lo.Assign(request.Params, url.Values{"input-data": {r.input(s)}})
	case stopsTask(s):
		r.runner.stopRunOf(s.Param("upid"))
	}
	if result.Reply, err = r.runner.opts.Proxmox.Do(ctx, request); err != nil {
		return err
	}
	if !s.Verdict.ReturnsSecret {
		result.Reply.Data = s.Decoded.MaskReply(result.Reply.Data)
	}
	if upid, _ := plan.Reply[string](*result); reader.IsTaskID(upid) {
		result.UPID = proxmoxapi.UPID(upid)
	} else if upid == "OK" && strings.HasSuffix(request.Path, "/vzdump") {
		return fmt.Errorf("no backup was made, as none of the guests is on that node now: %w", proxmoxapi.ErrNoTask)
	}
	return nil
}

// execute runs a command over SSH. Its output is masked like any reply.
func (r *Run) execute(ctx context.Context, s *cluster.Step, result *plan.Result) error {
	ctx, cancel := r.untilStopped(ctx)
	defer cancel()
	command := s.Command.Command
	if s.Input != nil {
		command.Stdin = []byte(r.input(s))
	}
	ran, err := r.runner.opts.Shell.Run(ctx, command)
	if s.Command.Repeatable && errors.Is(err, sshexec.ErrOutcomeUnknown) {
		r.say("%s: the connection was lost, and is made again", s.Label)
		reader.Poll(ctx, cmp.Or(r.runner.opts.LongestWait, command.Timeout), func(context.Context) bool {
			ran, err = r.runner.opts.Shell.Run(ctx, command)
			return err == nil
		})
		if err != nil {
			err = errors.Join(err, sshexec.ErrOutcomeUnknown)
		}
	}
	if errors.Is(err, sshexec.ErrOutcomeUnknown) {
		return fmt.Errorf("%w (%w)", err, proxmoxapi.ErrOutcomeUnknown)
	}
	result.Output = plan.Output{Result: ran, Exited: err == nil && !ran.TimedOut}
	r.maskOutput(&result.Output)
	switch {
	case err != nil || s.AnyExit:
	case ran.TimedOut:
		err = fmt.Errorf("the command timed out: %w", proxmoxapi.ErrOutcomeUnknown)
	case ran.ExitCode != 0:
		said := strings.TrimSpace(cmp.Or(string(result.Output.Stderr), string(result.Output.Stdout)))
		err = fmt.Errorf("the command exited with %d: %s", ran.ExitCode, text.Shorten(said, 1000))
	}
	return err
}

func (r *Run) maskOutput(o *plan.Output) {
	o.Stdout, o.Stderr = []byte(safety.MaskText(string(o.Stdout), r.Secrets...)), []byte(safety.MaskText(string(o.Stderr), r.Secrets...))
}

// untilStopped returns a context that also ends with [Run.Stop].
func (r *Run) untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(r.cancelled, cancel)
	return ctx, func() { stop(); cancel() }
}
