package mcps

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerJobs() {
	offer("tasks",
		row{tool.Custom("list_jobs", "List the changes that this server started, the newest first.", listJobs).Titled("List jobs")},
		row{tool.Custom("get_job", "Show a job: its state, its task and, if it failed, the cause.", getJob).Titled("Show a job")},
		row{tool.Custom("poll_job", "Ask Proxmox how far a job has come.", pollJob).Titled("Poll a job")},
		row{tool.Custom("cancel_job", "Stop a job's task, and send none of its remaining steps.", cancelJob).
			Titled("Cancel a job").Risks(safety.Medium, safety.High, safety.Full)},
		row{tool.Custom("retry_job", "Run a failed or cancelled job again, as a new job with its own approval.", retryJob).
			Titled("Retry a job").Risks(safety.Medium, safety.Destructive, safety.ReadExecute)},
	)
}

type jobID struct {
	JobID string `json:"job_id" jsonschema:"format=uuid" jsonschema_description:"ID that the job's tool returned."`
}

type listJobsIn struct {
	Status plan.JobStatus `json:"status,omitempty" jsonschema:"enum=queued,enum=running,enum=completed,enum=failed,enum=cancelled"`
	Tool   string         `json:"tool,omitempty" jsonschema_description:"Only the jobs of this tool."`
	Limit  int            `json:"limit,omitempty" jsonschema:"minimum=1,maximum=500" jsonschema_description:"100 unless given."`
}

type getJobIn struct {
	jobID
	Refresh bool `json:"refresh,omitempty" jsonschema_description:"Fail if Proxmox cannot be asked, in place of showing the last known state."`
}

type recipe struct {
	Tool string          `json:"tool"`
	Args json.RawMessage `json:"args"`
}

// A shownJob is a job in the shape of proxmox-mcps, with times in Unix milliseconds.
type shownJob struct {
	JobID string  `json:"job_id"`
	UPID  *string `json:"upid"`
	recipe
	Node          *string         `json:"node"`
	Status        plan.JobStatus  `json:"status"`
	StartedAt     int64           `json:"started_at"`
	EndedAt       *int64          `json:"ended_at"`
	Progress      *int            `json:"progress"`
	ExitStatus    *string         `json:"exit_status"`
	Result        json.RawMessage `json:"result"`
	LastError     *string         `json:"last_error"`
	RetryCount    int             `json:"retry_count"`
	PreviousUPIDs []string        `json:"previous_upids"`
	RetrySpec     recipe          `json:"retry_spec"`
}

// recipeOf masks again, since proxmox-mcps stored some secrets as they were.
func recipeOf(job plan.Job) recipe { return recipe{job.Tool, safety.MaskJSON(job.Args)} }

func showJob(job plan.Job) shownJob {
	shown := shownJob{
		JobID: job.ID, UPID: lo.EmptyableToPtr(job.UPID), recipe: recipeOf(job), Node: lo.EmptyableToPtr(job.Node), Status: job.Status,
		StartedAt: job.Started.UnixMilli(), Progress: job.Progress, ExitStatus: lo.EmptyableToPtr(job.ExitStatus), Result: job.Result,
		LastError: lo.EmptyableToPtr(job.Error), RetryCount: job.Retries, PreviousUPIDs: append([]string{}, job.PreviousUPIDs...), RetrySpec: recipeOf(job),
	}
	if !job.Ended.IsZero() {
		shown.EndedAt = new(job.Ended.UnixMilli())
	}
	return shown
}

func (in jobID) find(ctx context.Context, call *tool.Call) (plan.Job, error) {
	job, err := call.Jobs.Job(ctx, call.Caller, in.JobID)
	if errors.Is(err, store.ErrNoJob) {
		err = fmt.Errorf("job %s not found", in.JobID)
	}
	return job, err
}

func (in jobID) current(ctx context.Context, call *tool.Call) (plan.Job, error) {
	job, err := in.find(ctx, call)
	if err != nil {
		return job, err
	}
	return call.Jobs.Refresh(ctx, job)
}

func listJobs(ctx context.Context, call *tool.Call, in listJobsIn) (tool.Result, error) {
	jobs, err := call.Jobs.Jobs(ctx, call.Caller, store.JobFilter{Status: in.Status, Tool: in.Tool, Limit: cmp.Or(in.Limit, 100)})
	if err != nil {
		return tool.Result{}, err
	}
	var shown []shownJob
	for _, job := range jobs {
		shown = append(shown, showJob(job))
	}
	return result(fmt.Sprintf("Jobs (%d):", len(jobs)), shown)
}

func getJob(ctx context.Context, call *tool.Call, in getJobIn) (tool.Result, error) {
	job, err := in.current(ctx, call)
	switch {
	case err == nil:
		return result(fmt.Sprintf("Job %s:", job.ID), showJob(job))
	case job.ID == "" || in.Refresh:
		return tool.Result{}, err
	}
	return result(fmt.Sprintf("Job %s, as last known (%v):", job.ID, err), showJob(job))
}

func pollJob(ctx context.Context, call *tool.Call, in jobID) (tool.Result, error) {
	return getJob(ctx, call, getJobIn{in, true})
}

func cancelJob(ctx context.Context, call *tool.Call, in jobID) (tool.Result, error) {
	job, err := in.current(ctx, call)
	if err != nil {
		return tool.Result{}, err
	}
	if job.Status.Over() {
		return tool.Result{}, fmt.Errorf("job %s is already %s, so there is nothing to cancel", job.ID, job.Status)
	}
	return call.Change(ctx, func(p *plan.Builder) error { return call.Jobs.Cancel(ctx, p.Report(cancelReport(none{})), job) })
}

var cancelReport = ops.Reporter("mcps-cancel", func(_ context.Context, _ *reader.View, _ none, outcome plan.Outcome) (string, error) {
	return render(fmt.Sprintf("Job %s is %s:", outcome.Cancelled.ID, outcome.Cancelled.Status), showJob(outcome.Cancelled))
})

type retried struct {
	OriginalJobID string `json:"original_job_id"`
	recipe
	Hint string `json:"hint"`
}

func retryJob(ctx context.Context, call *tool.Call, in jobID) (tool.Result, error) {
	job, err := in.current(ctx, call)
	if err != nil {
		return tool.Result{}, err
	}
	if job.Status != plan.JobFailed && job.Status != plan.JobCancelled {
		return tool.Result{}, fmt.Errorf("job %s is %s, and only a failed or cancelled one is retried. To do the same once more, call %s", job.ID, job.Status, job.Tool)
	}
	if bytes.Contains(job.Args, []byte(safety.Mask)) {
		return tool.Result{}, fmt.Errorf("the job's arguments held a secret or a command, which was not stored: call %s again with it", job.Tool)
	}
	fill, err := call.Replan(ctx, job.Tool, job.Args)
	if err != nil {
		return tool.Result{}, err
	}
	changes, _ := call.Changes(ctx, store.ChangeFilter{ID: job.Change})
	return call.Change(ctx, func(p *plan.Builder) error {
		err := fill(p)
		if p.Plan.Retries = &job; job.Change != "" && lo.FirstOrEmpty(changes).Outcome != plan.Failed {
			p.Caution("The outcome of the first try is not known, so this may do the same thing twice.").Plan.AlwaysAsks = true
		}
		answerWithTask(p, retried{job.ID, recipeOf(job), "It was run again as the job in job_id."})
		return err
	})
}
