package model

import (
	"fmt"
	"slices"
	"time"
)

// A LogEntry is one line of a node's journal.
type LogEntry struct {
	Time                time.Time
	Process, Unit, Text string
}

// Logf adds a line from one of the node's services to its journal.
func (n *Node) Logf(unit, format string, args ...any) {
	n.journal = append(n.journal, LogEntry{n.Clock.Now(), unit + "[901]", unit, fmt.Sprintf(format, args...)})
}

func (n *Node) logBoot() {
	n.journal = append(n.journal,
		LogEntry{n.Booted, "kernel", "", "Linux version " + n.Kernel()},
		LogEntry{n.Booted, "systemd[1]", "", "Reached target multi-user.target - Multi-User System."})
}

// Journal returns a node's journal, oldest first. Besides what was logged, it
// tells of each task, and of the hourly cron job since three days before the start.
func (c *Cluster) Journal(n *Node) []LogEntry {
	entries := slices.Clone(n.journal)
	for at := n.Installed.Add(197 * day).Truncate(time.Hour).Add(17 * time.Minute); at.Before(c.Clock.Now()); at = at.Add(time.Hour) {
		entries = append(entries, LogEntry{at, "CRON[2117]", "cron", "(root) CMD (cd / && run-parts --report /etc/cron.hourly)"})
	}
	for _, t := range c.tasks.all {
		if t.Node != n.Name {
			continue
		}
		const daemon = "pvedaemon"
		entries = append(entries, LogEntry{t.Started, daemon + "[1203]", daemon, fmt.Sprintf("<%s> starting task %s", t.User, t.UPID())})
		if t.Outcome() == "error" {
			entries = append(entries, LogEntry{t.Ended, fmt.Sprintf("%s[%d]", daemon, t.PID), daemon, t.ExitStatus})
		}
		if !t.Running() {
			entries = append(entries, LogEntry{t.Ended, daemon + "[1203]", daemon, fmt.Sprintf("<%s> end task %s %s", t.User, t.UPID(), t.ExitStatus)})
		}
	}
	slices.SortStableFunc(entries, func(a, b LogEntry) int { return a.Time.Compare(b.Time) })
	return entries
}

// LogLine returns an entry as journalctl prints it.
func (n *Node) LogLine(e LogEntry) string {
	return fmt.Sprintf("%s %s %s: %s", e.Time.In(n.TimeZone).Format("Jan 02 15:04:05"), n.Name, e.Process, e.Text)
}
