package plan

import (
	"encoding/json"
	"time"
)

type JobStatus string

const (
	JobQueued    JobStatus = "queued" // only in the files of proxmox-mcps
	JobRunning   JobStatus = "running"
	JobCompleted JobStatus = "completed"
	JobFailed    JobStatus = "failed"
	JobCancelled JobStatus = "cancelled"
)

// Over reports whether the job has ended.
func (s JobStatus) Over() bool { return s != JobQueued && s != JobRunning }

// A Job is a run in the shape that proxmox-mcps gave it. It holds no secret.
type Job struct {
	ID     string // a UUID
	Tool   string
	Args   json.RawMessage `json:",omitempty"`
	Caller string

	Summary string
	Change  string // its ID in the history
	// StepsLeft counts the steps that are not sent or in doubt.
	StepsLeft int

	UPID          string // the newest task
	Node          string
	PreviousUPIDs []string

	Status     JobStatus
	Started    time.Time
	Ended      time.Time
	Progress   *int // in percent, where known
	ExitStatus string
	Result     json.RawMessage `json:",omitempty"`
	Error      string
	Retries    int
}

// BelongsTo reports whether a caller may see the job. One without a caller
// comes from proxmox-mcps, which knew of none.
func (j Job) BelongsTo(caller string) bool { return j.Caller == "" || j.Caller == caller }
