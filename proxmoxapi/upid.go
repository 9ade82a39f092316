package proxmoxapi

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
)

// A UPID identifies a task. Getting one means that the task began, not that it
// succeeded: see [Client.Wait].
type UPID string

// A Task is a piece of work that a node does in the background.
type Task struct {
	UPID      UPID
	Node      string // where it runs, which need not be the node that was asked
	Type      string // such as qmstart or vzdump
	ID        string // what it works on, often a VMID; may be empty
	User      string // user@realm, or a token's ID
	StartTime time.Time

	// ExitStatus is OK, WARNINGS: n or the error, and empty until the task is seen to end.
	ExitStatus string
	Warnings   int
}

// The fields are node, process ID, process start, a counter (Proxmox Backup
// Server only), start time, type, ID and user.
var upidForm = regexp.MustCompile(`^UPID:([[:alnum:]](?:[[:alnum:]-]*[[:alnum:]])?):[[:xdigit:]]{8}:[[:xdigit:]]{8,9}:` +
	`(?:[[:xdigit:]]{8,16}:)?([[:xdigit:]]{8}):([^:\s/]+):([^:\s/]*):([^:\s/]+):$`)

// ParseUPID returns what a task's ID says about it, without a request. It
// reads those of Proxmox Backup Server too.
func ParseUPID(s string) (Task, error) {
	field := upidForm.FindStringSubmatch(s)
	if field == nil {
		return Task{}, fmt.Errorf("%.200q is not a task ID: want UPID:node:pid:pstart:starttime:type:id:user: with the final colon", s)
	}
	started, _ := strconv.ParseInt(field[2], 16, 64) // the pattern admits only what fits
	return Task{UPID: UPID(s), Node: field[1], StartTime: time.Unix(started, 0), Type: field[3], ID: field[4], User: field[5]}, nil
}

// String names the task for a message: qmstart 100 on pve1.
func (t Task) String() string {
	if t.ID == "" {
		return t.Type + " on " + t.Node
	}
	return t.Type + " " + t.ID + " on " + t.Node
}
