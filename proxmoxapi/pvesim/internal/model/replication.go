package model

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// A Replication is how a replication job has fared.
type Replication struct {
	LastSync, LastTry time.Time
	FailCount         int
	Error             string // of the last try
	Log               []string
	Fault             string // makes every try fail

	asked time.Time // when a run outside the schedule is due; zero if none is
}

// Replication returns the state of a job.
func (c *Cluster) Replication(id string) *Replication {
	if c.replications[id] == nil {
		c.replications[id] = &Replication{}
	}
	return c.replications[id]
}

// ReplicationJobsOf returns the jobs that replicate a guest.
func (c *Cluster) ReplicationJobsOf(g *Guest) []Entry {
	return slices.DeleteFunc(slices.Clone(c.ReplicationJobs), func(job Entry) bool { return c.Replicated(job.Config) != g })
}

// Replicated returns the guest of a job.
func (c *Cluster) Replicated(job Config) *Guest { return c.Guests[int(job.Int("guest", 0))] }

// Replicas returns the nodes that a guest is replicated to.
func (c *Cluster) Replicas(g *Guest) []string {
	var nodes []string
	for _, job := range c.ReplicationJobsOf(g) {
		nodes = append(nodes, job.Config["target"])
	}
	return nodes
}

// Replicate adds a job that has just run.
func (c *Cluster) Replicate(g *Guest, target string) {
	number := strconv.Itoa(len(c.Replicas(g)))
	job := Entry{
		fmt.Sprintf("%d-%s", g.ID, number),
		Config{"type": "local", "guest": strconv.Itoa(g.ID), "jobnum": number, "source": g.Node, "target": target},
	}
	c.ReplicationJobs = append(c.ReplicationJobs, job)
	c.SyncReplica(job)
}

// DropReplication removes a job and its state.
func (c *Cluster) DropReplication(id string) {
	c.ReplicationJobs.Delete(id)
	delete(c.replications, id)
}

// RequestReplication has a job run, or removed if it is so marked, as soon as the scheduler looks.
func (c *Cluster) RequestReplication(id string) {
	c.Replication(id).asked = c.Clock.Now().Add(c.HADelay)
}

// NextSync returns when a job is due. One that fails is retried ever more slowly.
func (c *Cluster) NextSync(job Entry) time.Time {
	switch state := c.Replication(job.ID); {
	case !state.asked.IsZero():
		return state.asked
	case state.FailCount > 3:
		return state.LastTry.Add(30 * time.Minute)
	case state.FailCount > 0:
		return state.LastTry.Add(time.Duration(5*state.FailCount) * time.Minute)
	default:
		return NextEvent(cmp.Or(job.Config["schedule"], "*/15"), state.LastTry)
	}
}

// runReplication runs the jobs whose time has come, and those asked for by the given time.
func (c *Cluster) runReplication(askedBy time.Time) {
	for _, job := range slices.Clone(c.ReplicationJobs) {
		now := c.Clock.Now()
		if !c.Replication(job.ID).asked.IsZero() {
			now = askedBy
		}
		switch due := c.NextSync(job); {
		case due.IsZero() || due.After(now) || !c.Node(c.Replicated(job.Config).Node).Online:
		case job.Config["remove_job"] != "":
			c.DropReplication(job.ID)
		case !job.Config.On("disable"):
			c.SyncReplica(job)
		}
	}
}

// SyncReplica runs a job now.
func (c *Cluster) SyncReplica(job Entry) {
	state, g, target := c.Replication(job.ID), c.Replicated(job.Config), job.Config["target"]
	state.LastTry, state.Error, state.Log, state.asked = c.Clock.Now(), state.Fault, nil, time.Time{}
	if _, online := c.NodeState(target); !online {
		state.Error = fmt.Sprintf("command '/usr/bin/ssh -o 'HostKeyAlias=%s' -- pvesr prepare-local-job %s' failed: exit code 255", target, job.ID)
	}
	last := "end replication job"
	if state.Error == "" {
		state.LastSync, state.FailCount = state.LastTry, 0
	} else {
		state.FailCount++
		last += " with error: " + state.Error
	}
	for _, line := range []string{"start replication job", "guest => " + g.String(), last} {
		state.Log = append(state.Log, fmt.Sprintf("%s %s: %s", state.LastTry.Format(time.DateTime), job.ID, line))
	}
}

// turnReplication makes the node that a guest has left the target of the job that led to its new one.
func (c *Cluster) turnReplication(g *Guest, left string) {
	for _, job := range c.ReplicationJobsOf(g) {
		if job.Config["source"] = g.Node; job.Config["target"] == g.Node {
			job.Config["target"] = left
		}
	}
}
