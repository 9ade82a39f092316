package productsim

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

type object = map[string]any

func (s *Server) handle(route string, params url.Values) reply {
	if store := params.Get("store"); params.Has("store") && store != "tank" {
		return s.failure("no such datastore '%s'", store)
	}
	switch route {
	case "POST /access/ticket":
		if params.Get("username") != User || params.Get("password") != Password {
			return s.unauthorized()
		}
		if s.product == spec.PDM { // its ticket is only in a cookie
			return reply{Data: object{"username": User, "CSRFPreventionToken": csrfToken}, cookie: "__Host-PDMAuthCookie=" + s.ticket() + "; Secure; HttpOnly; Path=/;"}
		}
		return reply{Data: object{"username": User, "ticket": s.ticket(), "CSRFPreventionToken": csrfToken}}
	case "GET /access/domains":
		return reply{Data: []object{{"realm": "pam", "type": "pam"}}}
	case "GET /version":
		return reply{Data: byProduct(s, object{"version": "4.1", "release": "2"}, object{"version": "6.3-3", "release": "6.3"})}
	case "GET /nodes/{node}/tasks/{upid}/status", "GET /nodes/{node}/tasks/{upid}/log",
		"GET /pve/remotes/{remote}/tasks/{upid}/status", "GET /pve/remotes/{remote}/tasks/{upid}/log":
		t := s.tasks[params.Get("upid")]
		switch {
		case t == nil:
			return s.failure("no such task")
		case strings.HasSuffix(route, "/log"):
			return s.taskLog(t, params)
		}
		return t.status()

	case "GET /admin/datastore/{store}/snapshots":
		return s.snapshots(params.Get("ns"))
	case "GET /access/permissions", "GET /admin/datastore", "GET /status/datastore-usage", "GET /admin/datastore/{store}/namespace":
		return s.datastores(route)
	case "GET /admin/gc", "GET /admin/verify", "GET /admin/sync", "GET /admin/prune":
		return s.jobs(path.Base(route), params)
	case "POST /admin/datastore/{store}/prune-datastore":
		return s.prune(params)
	case "GET /config/datastore/{name}":
		return reply{Data: object{"name": "tank", "path": "/mnt/tank", "comment": s.state.Comment}}
	case "PUT /config/datastore/{name}":
		s.state.Comment = params.Get("comment")
		return reply{}

	case "GET /resources/list":
		return s.resources()
	case "POST /pve/remotes/{remote}/qemu/{vmid}/start", "POST /pve/remotes/{remote}/qemu/{vmid}/stop":
		kind, guest := "qm"+path.Base(route), params.Get("remote")+"/"+params.Get("vmid")
		upid := fmt.Sprintf("pve:%s!UPID:pve1:000003E8:000004D2:6790A1B2:%s:%s:root@pam!pdm:", params.Get("remote"), kind, params.Get("vmid"))
		s.tasks[upid] = &task{upid: upid, kind: kind, log: []string{"TASK OK"}, effect: func() { s.state.Done = append(s.state.Done, kind+" "+guest) }}
		return reply{Data: upid}

	case "GET /quarantine/spam":
		rows := []object{}
		for _, id := range slices.Sorted(maps.Keys(s.state.Mail)) {
			rows = append(rows, object{"id": id, "spamlevel": 5})
		}
		return reply{Data: rows}
	case "GET /quarantine/content", "POST /quarantine/content":
		return s.quarantined(params.Get("id"), params.Get("action"))
	case "POST /nodes/{node}/backup":
		name := fmt.Sprintf("pmg-backup_%d.tgz", len(s.state.Backups))
		return s.startTask("backup", "", []string{"starting backup", "backup finished"}, func() { s.state.Backups = append(s.state.Backups, name) })
	}
	return reply{status: http.StatusNotImplemented, Message: "the simulator does not model " + route}
}

func (s *Server) resources() reply {
	var remotes []object
	for _, remote := range slices.Sorted(maps.Keys(s.state.Guests)) {
		entry, rows := object{"remote": remote}, []object{}
		for i, name := range s.state.Guests[remote] {
			rows = append(rows, object{"type": "pve-qemu", "vmid": 100 + i, "name": name, "node": "pve1", "status": "running", "template": false})
		}
		if len(rows) == 0 {
			entry["error"] = "client error (Connect)"
		} else {
			rows = append(rows, object{"type": "pve-node", "node": "pve1", "status": "online"})
		}
		entry["resources"], remotes = rows, append(remotes, entry)
	}
	return reply{Data: remotes}
}

func (s *Server) prune(params url.Values) reply {
	keep, _ := strconv.Atoi(params.Get("keep-last")) // without it all are kept
	var removed []int64
	if all := slices.Sorted(slices.Values(s.state.Snapshots)); keep > 0 && keep < len(all) {
		removed = all[:len(all)-keep]
	}
	var log []string
	for _, at := range removed {
		log = append(log, "remove vm/100/"+time.Unix(at, 0).UTC().Format(time.RFC3339))
	}
	// A task's ID escapes the colon between datastore and namespace.
	return s.startTask("prune", `tank\x3a`, log, func() {
		if !isOn(params.Get("dry-run")) {
			s.state.Snapshots = slices.DeleteFunc(s.state.Snapshots, func(at int64) bool { return slices.Contains(removed, at) })
		}
	})
}

func (s *Server) quarantined(id, action string) reply {
	content, ok := s.state.Mail[id]
	switch {
	case !ok:
		return s.failure("got unexpected mail ID '%s'", id)
	case action == "":
		return reply{Data: object{"id": id, "content": content}}
	case action == "deliver" || action == "whitelist":
		s.state.Delivered = append(s.state.Delivered, id)
	}
	delete(s.state.Mail, id)
	return reply{}
}

// A task takes effect between the first and the second look at it, so only a
// client that waits sees its work done.
type task struct {
	upid, kind string
	log        []string
	effect     func()
	looks      int
}

func (s *Server) startTask(kind, id string, log []string, effect func()) reply {
	counter := byProduct(s, fmt.Sprintf("%08X:", len(s.tasks)), "")
	upid := fmt.Sprintf("UPID:%s:%08X:000004D2:%s%08X:%s:%s:%s:", node, 1000+len(s.tasks), counter, time.Now().Unix(), kind, id, User)
	s.tasks[upid] = &task{upid: upid, kind: kind, log: append(log, "TASK OK"), effect: effect}
	return reply{Data: upid}
}

func (t *task) status() reply {
	status := object{"upid": t.upid, "node": node, "type": t.kind, "id": nil, "user": User, "status": "running"}
	if t.looks++; t.looks == 2 {
		t.effect()
	}
	if t.looks >= 2 {
		status["status"], status["exitstatus"] = "stopped", "OK"
	}
	return reply{Data: status}
}

// taskLog reads start as a line's number for Backup Server, and else as lines to skip.
func (s *Server) taskLog(t *task, params url.Values) reply {
	start, _ := strconv.Atoi(params.Get("start"))
	limit, err := strconv.Atoi(params.Get("limit"))
	if err != nil {
		limit = 50
	}
	lines := []object{}
	for i, text := range t.log {
		if i >= byProduct(s, start-1, start) && (limit == 0 || len(lines) < limit) {
			lines = append(lines, object{"n": i + 1, "t": text})
		}
	}
	return reply{Data: lines, Total: len(t.log)}
}
