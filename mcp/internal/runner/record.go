package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/tidwall/gjson"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// mostEarlierTasks bounds a job's list of tasks. The history has all.
const mostEarlierTasks = 50

func (r *Run) recordBegin(ctx context.Context) error {
	c, p := r.runner.cluster, r.Plan
	if r.change == "" {
		return nil
	}
	id, err := c.ID(ctx)
	for _, leases := range []store.Leases{c.State.Leases(), r.runner.opts.Jobs.Leases()} {
		if release, leaseErr := leases.Take(r.change); leaseErr == nil {
			r.leases = append(r.leases, release)
		} else if leases == c.State.Leases() {
			err = cmp.Or(err, leaseErr)
		}
	}
	if err == nil {
		err = c.State.Begin(ctx, store.Change{ID: r.change, Cluster: c.Name, ClusterID: id, Approval: r.Approval, Job: r.id, Resumes: p.Resumes}, r.Stored)
	}
	if errors.Is(err, store.ErrResumed) {
		return fmt.Errorf("%w, so nothing was sent: change_list shows how that went", err)
	}
	if err != nil {
		return cluster.Unrecorded(err)
	}
	if p.Level > safety.Medium || r.runner.opts.LogMedium {
		r.runner.opts.Log.InfoContext(ctx, "change", "id", r.change, "tool", p.Tool, "risk", p.Level.String(),
			"summary", p.Summary, "caller", p.Caller.String(), "approval", r.Approval.String())
	}
	r.recordJob(ctx, func(job *plan.Job) {
		*job = plan.Job{
			ID: r.id, Tool: p.Tool, Args: json.RawMessage(gjson.GetBytes(r.Stored, "args").Raw), Caller: p.Caller.Name, Summary: p.Summary,
			Change: r.change, Status: plan.JobRunning, Started: time.Now(), StepsLeft: lo.CountBy(r.Steps, func(s *cluster.Step) bool { return s.Sends() && s.Role != plan.Rescue }),
		}
		if retried := p.Retries; retried != nil {
			job.Tool, job.Args, job.Retries = retried.Tool, retried.Args, retried.Retries+1
			job.PreviousUPIDs = lo.Compact(append(slices.Clone(retried.PreviousUPIDs), retried.UPID))
		}
	})
	return nil
}

// recordSending must succeed before a request leaves, so that a crash leaves the step in doubt and never unsent.
func (r *Run) recordSending(ctx context.Context, s *cluster.Step) error {
	err := r.runner.cluster.State.Advance(ctx, r.change, s.ID, plan.Progress{Outcome: plan.InDoubt})
	if err == nil {
		r.update(func() { r.outcome.Results[s.ID].Outcome = plan.InDoubt })
	}
	return cluster.Unrecorded(err)
}

// recordStep records how far a step has come, and returns the cause without its secrets.
func (r *Run) recordStep(ctx context.Context, s *cluster.Step, result plan.Result, cause error) error {
	r.runner.cluster.Reads.Outdate()
	result.Err = plan.Masked(cause, r.Secrets)
	progress := plan.Progress{Outcome: result.Outcome, Task: string(result.UPID), Error: r.stored(result.Err)}
	if result.Outcome == plan.Done || result.Partial {
		progress.After = r.AfterStep(ctx, s)
	}
	r.warnUnrecorded(r.runner.cluster.State.Advance(context.WithoutCancel(ctx), r.change, s.ID, progress))
	if s.Far != nil && result.Outcome != plan.NotSent && result.Outcome != plan.Started {
		r.warnUnrecorded(r.recordFar(context.WithoutCancel(ctx), s, progress))
	}
	r.recordJob(ctx, func(job *plan.Job) {
		if r.outcome.Results[s.ID].Outcome == plan.InDoubt && result.Outcome != plan.InDoubt && s.Role != plan.Rescue {
			job.StepsLeft--
		}
		if r.outcome.Results[s.ID] = result; result.UPID == "" {
			return
		}
		if task, _ := proxmoxapi.ParseUPID(string(result.UPID)); result.Outcome == plan.Started && job.UPID != string(result.UPID) {
			job.PreviousUPIDs = lo.Subset(lo.Compact(append(slices.Clone(job.PreviousUPIDs), job.UPID)), -mostEarlierTasks, mostEarlierTasks)
			job.UPID, job.Node = string(result.UPID), task.Node
		}
		if job.UPID == string(result.UPID) {
			job.ExitStatus = r.mask(result.Task.ExitStatus)
		}
	})
	return result.Err
}

// recordFar notes a step in the history of the other cluster that it changed.
func (r *Run) recordFar(ctx context.Context, s *cluster.Step, progress plan.Progress) error {
	near, change := r.runner.cluster, plan.NewID("c")
	far := near.Other(s.Far.Cluster)
	note, _ := json.Marshal(plan.Plan{ // it holds only text
		Version: plan.Version, ID: r.Plan.ID, Origin: plan.Origin{Tool: r.Plan.Tool, Caller: r.Plan.Caller, Cluster: far.Alias}, Level: s.Level,
		Summary: far.Heading(fmt.Sprintf("From %s, by its change %s: %s", near.Alias, r.change, s.Label)),
	})
	id, err := far.ID(ctx)
	if err == nil {
		err = far.State.Begin(ctx, store.Change{ID: change, Cluster: far.Name, ClusterID: id, Approval: r.Approval}, note)
	}
	if err != nil {
		return err
	}
	return far.State.End(ctx, change, progress.Outcome, progress.Error)
}

func (r *Run) recordEnd(ctx context.Context, outcome plan.Outcome) {
	if r.change == "" {
		r.update(func() { r.outcome = outcome })
		return
	}
	status, cause := outcome.Status(), cmp.Or(outcome.Err, outcome.Last().Err)
	r.warnUnrecorded(r.runner.cluster.State.End(context.WithoutCancel(ctx), r.change, status, r.stored(cause)))
	r.recordJob(ctx, func(job *plan.Job) {
		// A task that the server stopped watching is still running, for the next one to follow.
		if r.outcome = outcome; ctx.Err() != nil && slices.ContainsFunc(outcome.Results, func(s plan.Result) bool { return s.Outcome == plan.Started && s.UPID != "" }) {
			return
		}
		job.Ended, job.Error, job.Status = time.Now(), r.stored(cause), plan.JobFailed
		if status == plan.Done {
			job.Status, job.Progress = plan.JobCompleted, new(100)
		} else if r.cancelled.Err() != nil || errors.Is(cause, plan.ErrStopped) {
			job.Status = plan.JobCancelled
		}
		if slices.ContainsFunc(r.Steps, func(s *cluster.Step) bool {
			return s.Verdict.ReturnsSecret || strings.Contains(s.Route, "/file-restore/")
		}) {
			outcome.Text = ""
		}
		job.Result, _ = json.Marshal(r.mask(outcome.String())) // a string always encodes
	})
}

// recordJob edits the job and stores it, under the lock so that an older state never overtakes a newer.
func (r *Run) recordJob(ctx context.Context, edit func(*plan.Job)) {
	r.update(func() {
		edit(&r.job)
		r.warnUnrecorded(r.runner.opts.Jobs.Put(context.WithoutCancel(ctx), r.job, r.Private))
	})
}

// warnUnrecorded is for what has already happened, and so cannot be refused.
func (r *Run) warnUnrecorded(err error) {
	if err != nil {
		r.runner.opts.Log.Error("an outcome could not be recorded", "change", r.change, "error", err)
	}
}

// stored is an error as the history and jobs keep it. Proxmox may quote a command in one.
func (r *Run) stored(err error) string {
	if err == nil {
		return ""
	}
	return safety.MaskText(r.mask(plan.Explain(err)), r.FreeForm...)
}
