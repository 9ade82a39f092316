// Package plan is the record of one change: its exact steps, their targets and
// how far each has come. A [Plan] is plain data, so it can be stored, approved
// from another process and resumed. Nothing here does any I/O.
package plan

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// Version is that of a plan's JSON. Members are only ever added within one.
const Version = 1

// A Plan is the steps of one change, all decided before any is sent.
type Plan struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	Origin

	Summary  string    `json:"summary"`
	Notes    []string  `json:"notes,omitempty"`    // for before and after
	Cautions []string  `json:"cautions,omitempty"` // a yes counts only if these were shown
	Details  []string  `json:"details,omitempty"`  // help with the decision, where there is room
	WayBack  string    `json:"way_back,omitempty"` // of a workflow, whose steps do not tell it
	LeftOut  []LeftOut `json:"left_out,omitempty"`

	Root   Group  `json:"root"`
	Report *Named `json:"report,omitempty"` // words the result, in place of the list of steps

	Cancels string `json:"cancels,omitempty"` // a job that is stopped before the first step
	Resumes string `json:"resumes,omitempty"` // the change whose rest this is
	Retries *Job   `json:"retries,omitempty"` // the job whose call this repeats

	// The gate fills these in.
	Level   safety.Level `json:"level,omitzero"`
	Targets []*Target    `json:"targets,omitempty"`
}

// An Origin is the call that a plan comes from.
type Origin struct {
	Tool   string          `json:"tool"`
	Args   json.RawMessage `json:"args,omitempty"` // canonical, so equal arguments are equal bytes
	Caller Caller          `json:"caller"`
	// Cluster is the name of the cluster that the call is for, where a server has several.
	Cluster string `json:"cluster,omitempty"`

	AlwaysAsks  bool `json:"always_asks,omitempty"`  // it needs approval whatever it sends
	AnyCategory bool `json:"any_category,omitempty"` // the tool's category stands for those of its requests
}

// A Caller is who made a call. A plan belongs to its caller.
type Caller struct {
	Name   string      `json:"name"`
	Client string      `json:"client,omitempty"` // what the client calls itself, which proves nothing
	Tier   safety.Tier `json:"tier,omitzero"`    // binds every step
}

func (c Caller) String() string {
	if c.Client == "" {
		return c.Name
	}
	return c.Name + " via " + c.Client
}

// LeftOut is a guest that was asked for and cannot take part.
type LeftOut struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// A Group runs its steps one at a time and stops at a failure, unless it says otherwise.
type Group struct {
	Steps []*Step `json:"steps,omitempty"`
	// Cleanup runs once any of Steps is done, also after a failure or a
	// cancellation. It stays pending after a freeze, a shutdown or a step in doubt.
	Cleanup []*Step `json:"cleanup,omitempty"`
	Owed    bool    `json:"owed,omitempty"` // the change that this resumes got a step done, so Cleanup is due

	Parallel   int  `json:"parallel,omitempty"`    // how many steps may run at once
	PerNode    int  `json:"per_node,omitempty"`    // how many of those on one node
	PerStorage int  `json:"per_storage,omitempty"` // and on one shared storage
	Continue   bool `json:"continue,omitempty"`    // a failed step does not stop the others

	// A group for one guest has its name and node, and gives one row of the outcome.
	Label    string   `json:"label,omitempty"`
	Node     string   `json:"node,omitempty"`
	Storages []string `json:"storages,omitempty"` // the shared ones that hold its disks, sorted
}

// Far is what a step does to another cluster, as a request that has the same effect there. That cluster's rules judge it.
type Far struct {
	Cluster string  `json:"cluster"`
	Like    Request `json:"like"`
}

// A Step has at most one of Request, Command, Check and Group. With none it only waits.
type Step struct {
	ID    int    `json:"id"` // counts from 0, and leaves out groups
	Label string `json:"label,omitempty"`

	Request *Request `json:"request,omitempty"`
	Command *Command `json:"command,omitempty"`
	Check   *Named   `json:"check,omitempty"` // a condition that must hold now
	Group   *Group   `json:"group,omitempty"`

	Wait    *Wait    `json:"wait,omitempty"`   // the step is done only once this holds
	Unless  *Named   `json:"unless,omitempty"` // where this holds already, it is done without being sent
	Input   *Input   `json:"input,omitempty"`
	Console *Console `json:"console,omitempty"` // what to do on the console that Request opens
	Far     *Far     `json:"far,omitempty"`
	// AnyExit leaves a command's exit code and timeout to the report. The
	// history still records them, but the run goes on.
	AnyExit bool `json:"any_exit,omitempty"`
	Role    Role `json:"role,omitempty"`

	// The gate fills these in. Guest and Object are the Path of a target.
	Level  safety.Level `json:"level,omitzero"`
	Guest  string       `json:"guest,omitempty"`
	Object string       `json:"object,omitempty"`
}

// An Input is the part of an earlier step's download that a command reads, in base64.
type Input struct {
	Back   int   `json:"back"` // how many steps earlier
	Offset int64 `json:"offset,omitempty"`
	Length int64 `json:"length"`
}

// A Role is the part that a step has in a patch.
type Role string

const (
	// Patch is a command whose failure stops its group, although it has AnyExit.
	Patch Role = "patch"
	// Proof is a Patch that has failed unless it is seen to succeed.
	Proof Role = "proof"
	// Rescue is among a group's clean-up, and runs only once a Patch or a Proof is known to have failed.
	Rescue Role = "rescue"
)

// A Request is a [proxmoxapi.Request] in the plan's own format.
type Request struct {
	Method string     `json:"method"`
	Path   string     `json:"path"`
	Params url.Values `json:"params,omitempty"`
	Arrays []string   `json:"arrays,omitempty"`
}

// A Console is what to type before a guest's screen or terminal is read. None of it is stored.
type Console struct {
	Text   string   `json:"text,omitempty"`
	Chords []string `json:"chords,omitempty"`
}

// Types reports whether the step types on a console.
func (s *Step) Types() bool {
	return s.Console != nil && (s.Console.Text != "" || len(s.Console.Chords) > 0)
}

// A Command goes over SSH.
type Command struct {
	sshexec.Command
	// Line is the caller's own command line, where Args wrap it in a shell.
	Line string `json:"line,omitempty"`
	// Fixed says that we wrote all of it, so it holds no secret and may be stored.
	Fixed bool `json:"fixed,omitempty"`

	// Repeatable says that it only looks, so it is run again if its connection is lost.
	Repeatable bool `json:"repeatable,omitempty"`
	// Detached says that it only begins the work, whose outcome is that of the next step.
	Detached bool `json:"detached,omitempty"`

	// A command is high, in the tier full and the category remote, unless these say otherwise.
	Level    safety.Level    `json:"level,omitzero"`
	Tier     safety.Tier     `json:"tier,omitzero"`
	Category safety.Category `json:"category,omitempty"`
	Reason   string          `json:"reason,omitempty"`
	Loses    string          `json:"loses,omitempty"`
	// Like is the request that would do the same, for the rules on protected and
	// trusted guests. By default it is a console on the container or the node.
	Like *Request `json:"like,omitempty"`
	// NodeWide says that it reaches beyond the guests of Like, so trust in them does not cover it.
	NodeWide bool `json:"node_wide,omitempty"`
}

// Named is a condition or a report of package ops, with its arguments.
type Named struct {
	Kind string          `json:"kind"`
	Args json.RawMessage `json:"args,omitempty"`
}

// A Wait polls a condition. It is for work that outlasts its task, such as an HA request.
type Wait struct {
	Until   Named         `json:"until"`
	What    string        `json:"what"` // completes "waiting until"
	Timeout time.Duration `json:"timeout"`
	// Optional waits only improve the report: they never fail, and end before the call must.
	Optional bool `json:"optional,omitempty"`
}

// A Target is something that a plan changes, as it was when the plan was made.
// The person approves a change to that, and to nothing that took its place.
type Target struct {
	Path   string `json:"path"`             // of the GET that shows it
	Guest  *Guest `json:"guest,omitempty"`  // nil for any other object
	Staged bool   `json:"staged,omitempty"` // it stands for the pending edits that a step applies or discards
	State
}

// A Guest is the VM or container of a target.
type Guest struct {
	VMID   int64  `json:"vmid"`
	Kind   string `json:"kind"`
	Name   string `json:"name,omitempty"`
	Node   string `json:"node"`
	Status string `json:"status,omitempty"`
	Pool   string `json:"pool,omitempty"` // only where a step addresses it by its VMID alone
	// Identity tells it from a later guest with its VMID: UUIDs or MAC addresses.
	Identity string `json:"identity,omitempty"`
}

// A State is one reading of a target.
type State struct {
	Absent bool            `json:"absent,omitempty"`
	Unread string          `json:"unread,omitempty"` // why it could not be read
	Data   json.RawMessage `json:"data,omitempty"`
	Edits  string          `json:"edits,omitempty"` // of a staged target
}

// Steps returns every step but the groups, by ID.
func (p *Plan) Steps() []*Step {
	var steps []*Step
	p.Root.Walk(func(s *Step, _ bool) { steps = append(steps, s) })
	slices.SortFunc(steps, func(a, b *Step) int { return a.ID - b.ID })
	return steps
}

// TargetsByPath returns the targets by the names that steps have for them.
func (p *Plan) TargetsByPath() map[string]*Target {
	return lo.KeyBy(p.Targets, func(t *Target) string { return t.Path })
}

// Walk visits every step below a group but the groups, and says whether it is clean-up.
func (g *Group) Walk(visit func(s *Step, cleanup bool)) {
	for i, s := range slices.Concat(g.Steps, g.Cleanup) {
		if cleanup := i >= len(g.Steps) && s.Role != Rescue; s.Group == nil {
			visit(s, cleanup)
		} else {
			s.Group.Walk(func(s *Step, inner bool) { visit(s, cleanup || inner) })
		}
	}
}

// Harmless reports whether the step changes nothing, so that it may be taken again.
func (s *Step) Harmless() bool { return s.Request == nil && (s.Command == nil || s.Command.Repeatable) }

// Sends reports whether the step is a request or a command.
func (s *Step) Sends() bool { return s.Request != nil || s.Command != nil }

// SSH is the method of a command that is written as a request.
const SSH = "SSH"

// AsRequest returns a request as it is, and a command in the same form. For any other step it is empty.
func (s *Step) AsRequest() Request {
	c := s.Command
	if c == nil {
		return lo.FromPtr(s.Request)
	}
	r := Request{Method: SSH, Path: "/nodes/" + url.PathEscape(cmp.Or(c.Node, "localhost")), Params: url.Values{"command": {sshexec.Command{Args: c.Args}.String()}}}
	if slices.Equal(c.Args, []string{safety.Mask}) {
		r.Params.Set("command", safety.Mask) // without a shell's quotes
	}
	if c.Container != 0 {
		r.Path += "/lxc/" + strconv.FormatInt(c.Container, 10)
	}
	if len(c.Stdin) > 0 {
		r.Params.Set("input-data", string(c.Stdin))
	}
	return r
}

// Clone copies a plan through its JSON, which is all that there is of it.
func (p *Plan) Clone() (*Plan, error) {
	encoded, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	return Decode(encoded)
}

// Decode reads a stored plan.
func Decode(encoded []byte) (*Plan, error) {
	var p Plan
	if err := json.Unmarshal(encoded, &p); err != nil {
		return nil, err
	}
	if p.Version > Version {
		return nil, fmt.Errorf("the plan's format is version %d, and this build knows up to %d: upgrade proxmox-mcp", p.Version, Version)
	}
	return &p, nil
}

// NewID returns a short random name, such as "c-k3x7q2mw4t".
func NewID(prefix string) string {
	return prefix + "-" + strings.ToLower(rand.Text()[:10])
}

// Masked reports whether a value of the step is a mask, as in a stored plan whose step held a secret or a command.
func (s *Step) Masked() bool {
	return slices.ContainsFunc(lo.Flatten(lo.Values(s.AsRequest().Params)), func(value string) bool { return strings.Contains(value, safety.Mask) })
}
