package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// Job returns one of the caller's jobs, as it was last recorded.
func (rn *Runner) Job(ctx context.Context, caller plan.Caller, id string) (plan.Job, error) {
	job, err := rn.opts.Jobs.Get(ctx, strings.TrimSpace(id))
	if err == nil && !job.BelongsTo(caller.Name) {
		return plan.Job{}, store.ErrNoJob
	}
	return job, err
}

// Jobs lists the caller's jobs, the newest first. It takes up watching those
// whose server has stopped, as far as their nodes answer.
func (rn *Runner) Jobs(ctx context.Context, caller plan.Caller, filter store.JobFilter) ([]plan.Job, error) {
	open, err := rn.opts.Jobs.List(ctx, store.JobFilter{Caller: caller.Name, Status: plan.JobRunning, Limit: 100})
	if err != nil {
		return nil, err
	}
	reader.Each(ctx, slices.DeleteFunc(open, func(job plan.Job) bool { return rn.Running(job.ID) != nil }), rn.Refresh)
	filter.Caller = caller.Name
	return rn.opts.Jobs.List(ctx, filter)
}

var percentage = lazy.Regexp(`(\d{1,3})(?:\.\d+)?%`)

// Refresh brings a job up to date with its task. This is all that ever happens
// to a job whose server has stopped: its unsent steps stay unsent until task_resume.
func (rn *Runner) Refresh(ctx context.Context, job plan.Job) (plan.Job, error) {
	if job.Status.Over() {
		return job, nil
	}
	run, alive := rn.Running(job.ID), rn.Applying(job.Change)
	if !alive { // it may have ended since it was read
		if now, err := rn.opts.Jobs.Get(ctx, job.ID); err != nil || now.Status.Over() {
			return now, err
		}
	}
	home, upid := rn.cluster.View.TaskHome(proxmoxapi.UPID(job.UPID))
	task, err := proxmoxapi.ParseUPID(string(upid))
	switch {
	case err != nil && alive:
		return job, nil
	case err != nil:
		return rn.closeOrphan(ctx, job, errors.New("its server stopped before a task was known, so its outcome is unknown"))
	}

	status, err := home.API.NodeTasksStatusGet(ctx, task.Node, string(upid))
	switch {
	case errors.Is(err, proxmoxapi.ErrNotFound) && !errors.Is(err, proxmoxapi.ErrNodeUnreachable) && !alive:
		return rn.closeOrphan(ctx, job, errors.New("its node no longer knows the task, so its outcome is unknown"))
	case err != nil:
		return job, err
	case status.Status == "running":
		log, _ := home.TaskLog(ctx, task, reader.LogRange{Limit: 10}) // progress is a courtesy
		if all := percentage().FindAllStringSubmatch(strings.Join(log.Lines, "\n"), -1); len(all) > 0 {
			percent, _ := strconv.Atoi(all[len(all)-1][1])
			job.Progress = new(min(percent, 100))
		}
		return job, nil
	case alive:
		if run != nil && job.StepsLeft == 0 {
			run.Watch(ctx, 5*time.Second, func(string) {}) // it is about to see the same
		}
		return rn.opts.Jobs.Get(ctx, job.ID)
	}

	task, err = home.API.Wait(ctx, task.UPID)
	if _, failed := errors.AsType[*proxmoxapi.TaskError](err); err != nil && !failed {
		return job, err
	}
	job.ExitStatus = safety.MaskText(task.ExitStatus)
	if err == nil && job.StepsLeft > 0 {
		err = fmt.Errorf("its server stopped with %s unsent or in doubt", text.Count(job.StepsLeft, "step"))
	}
	return rn.closeOrphan(ctx, job, err)
}

func (rn *Runner) closeOrphan(ctx context.Context, job plan.Job, cause error) (plan.Job, error) {
	job.Ended, job.Status, job.Progress = time.Now(), plan.JobCompleted, new(100)
	if cause != nil {
		job.Status, job.Progress, job.Error = plan.JobFailed, nil, safety.MaskText(plan.Explain(cause))
	}
	return job, rn.opts.Jobs.Put(ctx, job, false)
}

// closeCancelled waits for a job that was told to stop, or records that it is cancelled if its server is gone.
func (rn *Runner) closeCancelled(ctx context.Context, id string) (plan.Job, error) {
	run := rn.Running(id)
	if run != nil {
		run.Watch(ctx, 5*time.Second, func(string) {})
	}
	job, err := rn.opts.Jobs.Get(ctx, id)
	if err != nil || job.Status.Over() || rn.Applying(job.Change) {
		return job, err
	}
	job.Ended, job.Status = time.Now(), plan.JobCancelled
	return job, rn.opts.Jobs.Put(ctx, job, false)
}

// Cancel fills a plan that sends no further step of a job, and stops its running tasks.
func (rn *Runner) Cancel(ctx context.Context, b *plan.Builder, job plan.Job) error {
	upids := []string{job.UPID}
	if run := rn.Running(job.ID); run != nil {
		upids = lo.FilterMap(run.Outcome().Results, func(r plan.Result, _ int) (string, bool) { return string(r.UPID), r.Outcome == plan.Started })
	} else if rn.Applying(job.Change) {
		return fmt.Errorf("another server is running the job %s: cancel it there, or stop its task by its UPID", job.ID)
	}
	b.Plan.Cancels = job.ID
	b.Summary("Cancel the job %q", cmp.Or(job.Summary, job.Tool)).Detail("Its remaining steps are not sent, and those that are done are not undone.")
	for _, upid := range lo.Compact(upids) {
		task, err := ops.TaskNow(ctx, rn.cluster.View, upid)
		if err == nil && task.ExitStatus == "" {
			err = ops.StopTask(ctx, b, task)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// stopRunOf is called before a task is stopped, by whatever tool, so that the
// run which started it ends as cancelled and goes no further.
func (rn *Runner) stopRunOf(upid string) {
	for _, run := range rn.present() {
		if slices.ContainsFunc(run.Outcome().Results, func(r plan.Result) bool { return string(r.UPID) == upid && r.Outcome == plan.Started }) {
			run.Stop()
		}
	}
}
