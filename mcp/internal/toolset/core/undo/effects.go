package undo

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// effects is what the steps of a change add up to.
type effects struct {
	guests  []*trail // in the order of their first steps
	byVMID  map[int64]*trail
	objects []*object
	made    []*object // what a POST added to the cluster
	closed  []string  // nodes put into maintenance mode
	lasting []string  // what has no reverse

	onlySnapshots bool // the change was to take one of each of many guests
}

// A trail is what a change did to one guest.
type trail struct {
	was     plan.Guest
	created bool
	ended   bool // it was deleted or replaced, or a step on it is in doubt

	// Where and how the change left it. The state is empty unless it was set.
	node, state string
	resumed     bool // from a container's checkpoint

	pool      *string       // that it was left in, if the change set that
	unmanaged reader.Values // its HA resource, if the change removed that
	snapshot  *store.Step   // that took one, where the change did nothing else

	written       []string // config keys
	disks         []string // that went to another storage
	before, after reader.Values
}

func (t *trail) String() string {
	return reader.Guest{Guest: safety.Guest{VMID: t.was.VMID, Name: t.was.Name}, Kind: reader.Kind(t.was.Kind)}.String()
}

// An object is anything else that a PUT overwrote.
type object struct {
	path          string
	operation     *spec.Operation
	sent          url.Values
	before, after []byte
}

func effectsOf(catalog *spec.Catalog, change store.Change) (e effects) {
	e.byVMID = map[int64]*trail{}
	e.onlySnapshots = len(change.Steps) > 1 && lo.EveryBy(change.Steps, func(s store.Step) bool { return strings.HasSuffix(s.Path, "/snapshot") })
	for _, step := range change.Steps {
		if step.Method == "" { // a check or a wait
			continue
		}
		switch step.Outcome {
		case plan.Done:
			e.add(catalog, step)
		case plan.InDoubt, plan.Started:
			e.last("%s is in doubt, so look at what it did", named(step))
			if step.Guest != nil {
				e.trailOf(*step.Guest).ended = true
			}
		case plan.Failed:
			if step.After != nil { // it took effect in part
				e.add(catalog, step)
				continue
			}
			e.last("%s failed, and whatever it did before that stays", named(step))
		}
	}
	return e
}

func (e *effects) last(format string, args ...any) {
	e.lasting = append(e.lasting, fmt.Sprintf(format, args...))
}

func named(step store.Step) string {
	if step.Method == plan.SSH {
		return "a command on " + unescaped(step.Path)
	}
	return step.Method + " " + unescaped(step.Path)
}

func unescaped(path string) string {
	plain, _ := url.PathUnescape(path)
	return cmp.Or(plain, path)
}

func (e *effects) trailOf(g plan.Guest) *trail {
	t := e.byVMID[g.VMID]
	if t == nil {
		t = &trail{was: g, node: g.Node}
		e.guests, e.byVMID[g.VMID] = append(e.guests, t), t
	}
	return t
}

func (e *effects) add(catalog *spec.Catalog, step store.Step) {
	if step.Method == plan.SSH {
		if node, ok := strings.CutPrefix(step.Params.Get("command"), "ha-manager crm-command node-maintenance enable "); ok && !strings.Contains(node, " ") {
			e.closed = append(e.closed, node)
		} else {
			e.last("%s has run", named(step))
		}
		return
	}
	req, err := safety.Decode(catalog, step.Method, step.Path, step.Params)
	switch {
	case step.Method == http.MethodGet:
	case err != nil:
		e.last("%s is no longer a known request", named(step))
	case e.addCreation(req, step):
	case e.addMembership(req, step):
	case step.Method == http.MethodPut && step.Before != nil && action(req) != "config" && action(req) != "resize":
		e.addObject(req, step)
	case step.Guest != nil:
		e.addToGuest(e.trailOf(*step.Guest), req, step)
	default:
		e.addLasting(step)
	}
}

// action returns the part of a route that follows its guest, such as status/start.
func action(req safety.Request) string {
	route := strings.Replace(req.Operation.Path, "/cluster/ha/resources/{sid}/", "/{vmid}/ha/", 1)
	_, below, _ := strings.Cut(route, "/{vmid}/")
	return below
}

// addCreation takes the step that makes a guest, and every later one on that guest.
func (e *effects) addCreation(req safety.Request, step store.Step) bool {
	kind, vmid, onGuest := req.Guest()
	if sid := req.Params.Get("sid"); sid != "" {
		vmid, _ = strconv.ParseInt(sid[strings.Index(sid, ":")+1:], 10, 64) // none is 0, which no guest has
	}
	t := e.byVMID[vmid]
	switch {
	case action(req) == "clone":
		vmid, _ = strconv.ParseInt(req.Params.Get("newid"), 10, 64) // Proxmox took it
		fallthrough
	case onGuest && step.Guest == nil && step.Method == http.MethodPost && action(req) == "":
		t = e.trailOf(plan.Guest{VMID: vmid, Kind: kind, Node: req.Params.Get("node")})
		t.created = true
	case t == nil || !t.created:
		return false
	}
	if action(req) == "clone" || action(req) == "migrate" {
		t.node = cmp.Or(req.Params.Get("target"), t.node)
	}
	if onGuest && step.After != nil && !strings.HasPrefix(action(req), "firewall") {
		t.after = reader.ValuesOf(step.After)
		t.was.Name = t.after.GuestName()
	}
	return true
}

func (e *effects) addToGuest(t *trail, req safety.Request, step store.Step) {
	if step.After != nil {
		t.after = reader.ValuesOf(step.After)
	}
	if t.before == nil && step.Before != nil && strings.HasPrefix(step.Path, "/nodes/") && (action(req) == "config" || strings.HasPrefix(action(req), "move_")) {
		t.before = reader.ValuesOf(step.Before)
	}
	switch below := action(req); {
	case below == "config":
		t.written = append(t.written, writtenKeys(step.Params)...)
	case strings.HasPrefix(below, "move_") && req.Params.Get("delete") == "1" && req.Params.Has("storage"):
		t.disks = append(t.disks, req.Params.Get("disk")+req.Params.Get("volume"))
	case below == "snapshot" && e.onlySnapshots:
		t.snapshot = &step
	case below == "status/suspend" && req.Params.Get("todisk") == "1":
		t.state = reader.Hibernated
	case below == "status/suspend" && t.was.Kind == string(reader.Container):
		t.state = checkpointed
	case strings.HasPrefix(below, "status/") && ops.StateAfter(path.Base(below)) != "":
		t.state, t.resumed = ops.StateAfter(path.Base(below)), below == "status/resume" && t.was.Kind == string(reader.Container)
	case below == "migrate":
		t.node = req.Params.Get("target")
		if req.Params.Has("targetstorage") || req.Params.Has("target-storage") {
			e.last("the disks of %s stay on the storage that they were moved to", t)
		}
	case below == "ha/migrate", below == "ha/relocate":
		t.node = req.Params.Get("node")
	case below == "resize":
		e.last("the growth of %s of %s, since a disk cannot shrink", req.Params.Get("disk"), t)
	case below == "status/reboot", below == "status/reset":
		e.last("%s has been restarted", t)
	case strings.HasSuffix(below, "/rollback"):
		t.ended = true
		e.last("the rollback of %s, which lost what came after the snapshot. Only a backup has that", t)
	case below == "snapshot":
		e.last("the snapshot %s of %s stays, unless snapshot_delete removes it", req.Params.Get("snapname"), t)
	case strings.HasPrefix(below, "agent"), below == "monitor":
		e.last("a command has run in %s", t)
	case below == "" && strings.HasPrefix(step.Path, "/nodes/"):
		t.ended = true
		e.last("the deletion or replacement of %s. Only backup_restore can bring it back", t)
	default:
		e.addLasting(step)
	}
}

func (e *effects) addLasting(step store.Step) {
	switch step.Method {
	case http.MethodDelete:
		e.last("the deletion of %s", unescaped(step.Path))
	case http.MethodPut:
		e.last("%s overwrote nothing that Proxmox shows, so there are no old values to write back", named(step))
	default:
		e.last("%s has no known reverse", named(step))
	}
}

func (e *effects) addObject(req safety.Request, step store.Step) {
	i := slices.IndexFunc(e.objects, func(o *object) bool { return o.path == step.Path })
	if i < 0 {
		i = len(e.objects)
		e.objects = append(e.objects, &object{path: step.Path, operation: req.Operation, sent: url.Values{}, before: step.Before})
	}
	e.objects[i].after = step.After
	for name, values := range step.Params {
		e.objects[i].sent[name] = append(e.objects[i].sent[name], values...)
	}
}

// steering are the parameters that are no part of what a request writes.
var steering = []string{"digest", "delete", "revert", "force", "skiplock", "background_delay", "append", "lock-token", "import-working-storage"}

// writtenKeys returns the keys that a request sets or removes.
func writtenKeys(params url.Values) (keys []string) {
	for name, values := range params {
		if name == "delete" || name == "revert" {
			keys = append(keys, reader.ListItems(strings.Join(values, ","))...)
		} else if !slices.Contains(steering, name) {
			keys = append(keys, name)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
