package model

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// lockWait is how long Proxmox waits for a guest that another task holds.
	lockWait = 10 * time.Second
	// keptTasks bounds the history, as Proxmox's rotation of its index does.
	keptTasks = 5000
)

// A Job describes work that runs as a task.
type Job struct {
	Node, Type, ID, User string

	// Holds is a guest that nobody else can change while the task runs.
	Holds *Guest
	// Begin runs at once. If it fails, the task fails and Finish never runs.
	Begin func(*Task) error
	// Finish runs when the task's time is up, and has its effect.
	Finish func(*Task) error
}

// A Task is a job that was started.
type Task struct {
	Job
	PID, PStart    int
	Started, Ended time.Time
	ExitStatus     string // empty while the task runs
	Log            []string

	due      time.Time
	warnings int
	failure  error
	release  []func()
	undo     []func()
}

type taskTable struct {
	all      []*Task // oldest first
	running  []*Task
	count    int
	held     bool
	failures map[string][]string // by task type
}

// UPID returns the task's ID.
func (t *Task) UPID() string {
	return fmt.Sprintf("UPID:%s:%08X:%08X:%08X:%s:%s:%s:", t.Node, t.PID, t.PStart, t.Started.Unix(), t.Type, t.ID, t.User)
}

// Running reports whether the task has yet to end.
func (t *Task) Running() bool { return t.ExitStatus == "" }

// Outcome is ok, warning, error or, while the task runs, unknown.
func (t *Task) Outcome() string {
	switch {
	case t.Running():
		return "unknown"
	case t.ExitStatus == "OK":
		return "ok"
	case strings.HasPrefix(t.ExitStatus, "WARNINGS: "):
		return "warning"
	}
	return "error"
}

// Logf adds to the task's log.
func (t *Task) Logf(format string, args ...any) {
	t.Log = append(t.Log, strings.Split(fmt.Sprintf(format, args...), "\n")...)
}

// Warnf logs a warning, which the exit status counts.
func (t *Task) Warnf(format string, args ...any) {
	t.warnings++
	t.Logf("WARN: "+format, args...)
}

// Lock puts a lock in a guest's configuration until the task's time is up.
func (t *Task) Lock(g *Guest, lock string) {
	g.Config["lock"] = lock
	t.release = append(t.release, func() {
		if g.Config["lock"] == lock {
			delete(g.Config, "lock")
		}
	})
}

// OnFailure registers what to undo if the task fails or is stopped.
func (t *Task) OnFailure(undo func()) { t.undo = append(t.undo, undo) }

// GuestJob returns a job for an action on a guest, such as start.
func GuestJob(g *Guest, action, user string) Job {
	return Job{Node: g.Node, Type: g.Kind.TaskType(action), ID: strconv.Itoa(g.ID), User: user}
}

// Run starts a job.
func (c *Cluster) Run(job Job) *Task {
	t := c.newTask(job, c.Clock.Now())
	t.due = t.Started.Add(c.TaskDuration)
	if job.Holds != nil {
		t.failure = c.WaitForGuest(job.Holds)
	}
	if t.failure == nil && job.Begin != nil {
		t.failure = job.Begin(t)
	}
	if planted := c.tasks.failures[job.Type]; t.failure == nil && len(planted) > 0 {
		t.failure, c.tasks.failures[job.Type] = errors.New(planted[0]), planted[1:]
	}
	if t.failure != nil {
		t.Holds = nil
	}
	c.tasks.running = append(c.tasks.running, t)
	return t
}

// Record adds a task that has already ended to the history.
func (c *Cluster) Record(job Job, started time.Time, took time.Duration, failure error, log ...string) {
	t := c.newTask(job, started)
	for _, line := range log {
		if t.Log = append(t.Log, line); strings.HasPrefix(line, "WARN: ") {
			t.warnings++
		}
	}
	t.close(started.Add(took), failure)
}

func (c *Cluster) newTask(job Job, started time.Time) *Task {
	table := &c.tasks
	table.count++
	t := &Task{Job: job, Started: started, PID: 0x1000 + table.count, PStart: 0x2A0000 + 97*table.count}
	at := len(table.all)
	for at > 0 && table.all[at-1].Started.After(started) {
		at--
	}
	table.all = slices.Insert(table.all, at, t)
	if len(table.all) > keptTasks && !table.all[0].Running() {
		table.all = table.all[1:]
	}
	return t
}

// Tasks returns all tasks, newest first.
func (c *Cluster) Tasks() []*Task {
	tasks := slices.Clone(c.tasks.all)
	slices.Reverse(tasks)
	return tasks
}

// Task returns the task with that UPID, or nil.
func (c *Cluster) Task(upid string) *Task {
	for _, t := range slices.Backward(c.tasks.all) {
		if t.UPID() == upid {
			return t
		}
	}
	return nil
}

// Interrupt stops a running task before it has its effect.
func (c *Cluster) Interrupt(t *Task) {
	if t.Running() {
		t.failure = errors.New("received interrupt")
		c.end(t)
	}
}

// Await reports whether a task ends within the limit. Where Proxmox would block
// until then, the task is ended early.
func (c *Cluster) Await(t *Task, limit time.Duration) bool {
	if t.Running() && !c.tasks.held && c.Clock.Until(t.due) <= limit {
		c.end(t)
	}
	return !t.Running()
}

// WaitForGuest waits for the tasks that hold a guest, and fails if that takes too
// long or they leave no such guest behind.
func (c *Cluster) WaitForGuest(g *Guest) error {
	node := g.Node
	for _, t := range slices.Clone(c.tasks.running) {
		if t.Holds == g && !c.Await(t, lockWait) {
			file := g.Kind.Pick("/var/lock/qemu-server/lock-%d.conf", "/run/lock/lxc/pve-config-%d.lock")
			return fmt.Errorf("can't lock file '"+file+"' - got timeout", g.ID)
		}
	}
	_, err := c.Guest(g.Kind, g.ID, node)
	return err
}

// HoldTasks keeps every task running until FinishTasks.
func (c *Cluster) HoldTasks() { c.tasks.held = true }

// FinishTasks ends every running task, and those that the HA manager starts in turn.
func (c *Cluster) FinishTasks() {
	c.tasks.held = false
	for {
		c.runHA(c.Clock.Now().Add(c.HADelay))
		c.runReplication(c.Clock.Now().Add(c.HADelay))
		if len(c.tasks.running) == 0 {
			return
		}
		c.end(c.tasks.running[0])
	}
}

// FailNextTask makes the next task of a type end with the message and no effect.
func (c *Cluster) FailNextTask(taskType, message string) {
	if c.tasks.failures == nil {
		c.tasks.failures = map[string][]string{}
	}
	c.tasks.failures[taskType] = append(c.tasks.failures[taskType], message)
}

func (c *Cluster) endDueTasks(now time.Time) {
	for _, t := range slices.Clone(c.tasks.running) {
		if t.Running() && !c.tasks.held && !t.due.After(now) {
			c.end(t)
		}
	}
}

func (c *Cluster) end(t *Task) {
	c.tasks.running = slices.DeleteFunc(c.tasks.running, func(other *Task) bool { return other == t })
	for _, release := range t.release {
		release()
	}
	if t.failure == nil && t.Finish != nil {
		t.failure = t.Finish(t)
	}
	if t.failure != nil {
		for _, undo := range t.undo {
			undo()
		}
	}
	ended := c.Clock.Now()
	if t.due.Before(ended) {
		ended = t.due
	}
	t.close(ended, t.failure)
}

func (t *Task) close(at time.Time, failure error) {
	t.Ended = at
	switch {
	case failure != nil:
		t.ExitStatus = strings.ReplaceAll(strings.TrimSpace(failure.Error()), "\n", " ")
		if t.ExitStatus == "" {
			t.ExitStatus = "unexpected status"
			break
		}
		t.Logf("TASK ERROR: %s", t.ExitStatus)
	case t.warnings > 0:
		t.ExitStatus = fmt.Sprintf("WARNINGS: %d", t.warnings)
		t.Logf("TASK %s", t.ExitStatus)
	default:
		t.ExitStatus = "OK"
		t.Logf("TASK OK")
	}
	t.Holds, t.Begin, t.Finish, t.release, t.undo = nil, nil, nil, nil, nil
}
