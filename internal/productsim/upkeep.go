package productsim

import (
	"net/url"
	"slices"
	"time"

	"github.com/samber/lo"
)

// Upkeep is the state of a Backup Server beyond the backups of vm/100.
type Upkeep struct {
	UsedPercent int64
	Broken      string  // a second datastore, whose disk is gone
	Offline     string  // one more, in maintenance
	Nested      []int64 // the times of the backups of ct/200 in the namespace "lab"
	Unfinished  int64   // that of one of them that is still being written
	Jobs        []Job
	NoRemotes   bool // the login lacks Remote.Audit, which hides sync jobs
}

// A Job works on the datastore "tank".
type Job struct {
	Kind, ID, Schedule string // the kind is gc, verify, sync or prune
	State              string // of the last run, if any
	Ended, Next        int64
	Pushes             bool
}

// Demo returns a Backup Server with a few things to find.
func Demo(now time.Time) State {
	ago := func(hours int) int64 { return now.Add(time.Duration(-hours) * time.Hour).Unix() }
	return State{Snapshots: []int64{ago(54), ago(30), ago(6)}, Corrupt: []int64{ago(54)}, Upkeep: Upkeep{
		UsedPercent: 87, Nested: []int64{ago(24 * 9)},
		Jobs: []Job{
			{Kind: "gc", Schedule: "daily", State: "OK", Ended: ago(5), Next: ago(-19)},
			{Kind: "verify", ID: "weekly", Schedule: "sat 02:00", State: "verification failed - please check the log for details", Ended: ago(28), Next: ago(-140)},
			{Kind: "sync", ID: "offsite", Schedule: "daily", State: "OK", Ended: ago(4), Next: ago(-20), Pushes: true},
		},
	}}
}

const someTask = "UPID:host1:000003E8:000004D2:00000000:6790A1B2:verify:tank:root@pam:"

func (s *Server) snapshots(namespace string) reply {
	kind, id, times := "vm", "100", s.state.Snapshots
	if namespace == "lab" {
		kind, id, times = "ct", "200", s.state.Upkeep.Nested
	}
	return reply{Data: lo.Map(times, func(at int64, _ int) object {
		row := object{"backup-type": kind, "backup-id": id, "backup-time": at, "protected": false}
		if at != s.state.Upkeep.Unfinished {
			row["size"] = 1 << 30
		}
		if slices.Contains(s.state.Corrupt, at) {
			row["verification"] = object{"state": "failed", "upid": someTask}
		}
		return row
	})}
}

func (s *Server) datastores(route string) reply {
	u := s.state.Upkeep
	switch route {
	case "GET /access/permissions":
		return reply{Data: object{lo.Ternary(u.NoRemotes, "/datastore", "/"): lo.OmitByKeys(object{"Datastore.Audit": true, "Remote.Audit": true}, lo.Ternary(u.NoRemotes, []string{"Remote.Audit"}, nil))}}
	case "GET /admin/datastore/{store}/namespace":
		return reply{Data: []object{{"ns": ""}, {"ns": "lab"}}}
	}
	rows := []object{{"store": "tank", "comment": nil}, {"store": u.Broken}, {"store": u.Offline, "maintenance": "offline"}}
	if route == "GET /status/datastore-usage" {
		const percent = 10 << 30
		rows = []object{
			{"store": "tank", "total": 100 * percent, "used": u.UsedPercent * percent, "avail": (100 - u.UsedPercent) * percent, "estimated-full-date": 0},
			{"store": u.Broken, "error": "unable to open chunk store - No such file or directory (os error 2)"},
			{"store": u.Offline, "error": "datastore is in offline maintenance mode"},
		}
	}
	return reply{Data: lo.Filter(rows, func(row object, _ int) bool { return row["store"] != "" })}
}

// jobs lists one kind. Garbage collection has a row without any job, and sync lists only pulls unless asked for all.
func (s *Server) jobs(kind string, params url.Values) reply {
	rows := []object{}
	for _, j := range s.state.Upkeep.Jobs {
		if j.Kind != kind || j.Pushes && params.Get("sync-direction") != "all" || kind == "sync" && s.state.Upkeep.NoRemotes {
			continue
		}
		rows = append(rows, lo.OmitByValues(object{
			"id": j.ID, "store": "tank", "schedule": j.Schedule, "next-run": j.Next, "last-run-state": j.State, "last-run-endtime": j.Ended,
			lo.Ternary(kind == "gc", "upid", "last-run-upid"): lo.Ternary(j.State == "", "", someTask),
		}, []any{"", int64(0)}))
	}
	if kind == "gc" && len(rows) == 0 {
		rows = append(rows, object{"store": "tank", "upid": nil})
	}
	return reply{Data: rows}
}
