package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
)

// ErrNoJob is returned for a job that is unknown or has expired.
var ErrNoJob = errors.New("no such job")

// A JobFilter narrows a list of jobs. Its zero value takes all.
type JobFilter struct {
	Status plan.JobStatus
	Tool   string
	Caller string
	Limit  int
}

// maxMemoryJobs bounds a busy server's memory. The history keeps the rest.
const maxMemoryJobs = 1000

// Jobs keeps this server's jobs in memory and, if it has a file, every server's
// there. It forgets those that ended longer ago than its time to live.
type Jobs struct {
	ttl  time.Duration
	file *jobFile // nil without one

	mu   sync.Mutex
	jobs []plan.Job // in the order that they were added
}

// NewJobs returns a store that opens its file, if it has a path, on first need.
func NewJobs(path string, ttl time.Duration) *Jobs {
	j := &Jobs{ttl: ttl}
	if path != "" {
		j.file = &jobFile{path: path, ttl: ttl}
	}
	return j
}

// Leases returns those of the servers that share the file.
func (j *Jobs) Leases() Leases {
	if j.file == nil {
		return ""
	}
	return Leases(j.file.path + "-running")
}

// Put adds a job, or replaces the one with its ID. A private result, such as a command's output, stays out of the file.
func (j *Jobs) Put(ctx context.Context, job plan.Job, private bool) error {
	j.mu.Lock()
	if i := j.index(job.ID); i >= 0 {
		j.jobs[i] = job
	} else {
		j.jobs = append(j.jobs, job)
		j.evict()
	}
	j.mu.Unlock()
	if j.file == nil {
		return nil
	}
	if private {
		job.Result = nil
	}
	return j.file.put(ctx, job)
}

func (j *Jobs) Get(ctx context.Context, id string) (plan.Job, error) {
	j.mu.Lock()
	j.evict()
	job, found := lo.Find(j.jobs, func(job plan.Job) bool { return job.ID == id })
	j.mu.Unlock()
	switch {
	case found:
		return job, nil
	case j.file == nil:
		return job, ErrNoJob
	}
	return j.file.get(ctx, id)
}

// List returns jobs, the newest first.
func (j *Jobs) List(ctx context.Context, filter JobFilter) ([]plan.Job, error) {
	if j.file != nil {
		return j.file.list(ctx, filter)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.evict()
	var jobs []plan.Job
	for _, job := range slices.Backward(j.jobs) {
		if job.Status == cmp.Or(filter.Status, job.Status) && job.Tool == cmp.Or(filter.Tool, job.Tool) && job.BelongsTo(cmp.Or(filter.Caller, job.Caller)) {
			jobs = append(jobs, job)
		}
	}
	slices.SortStableFunc(jobs, func(a, b plan.Job) int { return b.Started.Compare(a.Started) })
	return jobs[:min(len(jobs), cmp.Or(filter.Limit, len(jobs)))], nil
}

func (j *Jobs) Close() error {
	if j.file == nil {
		return nil
	}
	return j.file.close()
}

func (j *Jobs) index(id string) int {
	return slices.IndexFunc(j.jobs, func(job plan.Job) bool { return job.ID == id })
}

func (j *Jobs) evict() {
	excess, cutoff := len(j.jobs)-maxMemoryJobs, time.Now().Add(-j.ttl)
	j.jobs = slices.DeleteFunc(j.jobs, func(job plan.Job) bool {
		if !job.Status.Over() || excess <= 0 && job.Ended.After(cutoff) {
			return false
		}
		excess--
		return true
	})
}
