package mcps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// These tools do what the API cannot, or keeps from tokens.
func offerSSH() {
	offer("remote",
		planned("execute_container_command", "Run a command in a container",
			"Run a shell command as root in a running container, over SSH. Returns the exit code and both streams.", planContainerCommand).
			risk(safety.High).in("remote", "lxc"),
	)
	offer("nodes",
		planned("node_service_enable", "Enable a service", "Have a node's service start at boot, over SSH. It is not started now.", planUnitState("enable")).risk(safety.High),
		planned("node_service_disable", "Disable a service", "Keep a node's service from starting at boot, over SSH. It is not stopped now.", planUnitState("disable")).risk(safety.High),
		planned("set_node_time", "Set the clock", "Set a node's clock, over SSH. A time service such as chrony corrects it again.", planSetClock).risk(safety.High),
		planned("wipe_node_disk", "Wipe a disk", "Erase the partition table and signatures of a disk or partition that is not in use, over SSH. Its data is lost.", planWipeDisk).
			risk(safety.Destructive).gated().in("nodes", "storage"),
	)
}

type containerCommandIn struct {
	Node           string `json:"node" jsonschema_description:"Node that hosts the container. If it has moved, it is found."`
	VMID           vmid   `json:"vmid" jsonschema_description:"ID of the container."`
	Command        string `json:"command" jsonschema_description:"Command line, for sh -c."`
	TimeoutSeconds int64  `json:"timeout_seconds,omitempty" jsonschema:"minimum=1,maximum=600" jsonschema_description:"Seconds until the command is ended. Default 600."`
}

func planContainerCommand(ctx context.Context, c *reader.View, p *plan.Builder, in containerCommandIn) error {
	g, err := ops.Container(ctx, c, in.VMID.Int())
	if err != nil {
		return err
	}
	p.Report(commandReport(in.TimeoutSeconds))
	return ops.Exec{Line: in.Command, Timeout: time.Duration(cmp.Or(in.TimeoutSeconds, 600)) * time.Second}.Record(ctx, c, p, g)
}

var commandReport = ops.Reporter("mcps-command", func(_ context.Context, _ *reader.View, timeout int64, outcome plan.Outcome) (string, error) {
	ran := outcome.Last().Output
	streams, cut := wordStreams(ran.Result)
	if ran.TimedOut {
		return "", fmt.Errorf("the command timed out after %s and was told to end. It may have done part of its work.\n%s", outcome.Last().Command.Timeout, streams)
	}
	block, err := indent(struct {
		ExitCode   int   `json:"exitCode"`
		DurationMs int64 `json:"durationMs"`
		Timeout    int64 `json:"timeout,omitempty"`
		Truncated  bool  `json:"truncated,omitempty"`
	}{ran.ExitCode, ran.Duration.Milliseconds(), timeout, cut})
	return fmt.Sprintf("Exit code: %d\nDuration: %dms\n%s\n```json\n%s\n```", ran.ExitCode, ran.Duration.Milliseconds(), streams, block), err
})

func wordStreams(ran sshexec.Result) (words string, cut bool) {
	stdout, stderr, cut := text.Streams(ran.Stdout, ran.Stderr)
	if stdout != "" {
		words += "\n--- stdout ---\n" + stdout
	}
	if stderr != "" {
		words += "\n--- stderr ---\n" + stderr
	}
	return words, cut || ran.Truncated
}

type unitStateIn struct {
	node
	Service string `json:"service" jsonschema_description:"One of the services that the node lists, such as postfix."`
}

var (
	unitName = lazy.Regexp(`^\w[\w.@-]*$`)
	// Proxmox lists these by an alias, which systemctl cannot enable.
	unitOfAlias = map[string]string{"sshd": "ssh", "syslog": "rsyslog"}
)

func planUnitState(verb string) func(context.Context, *reader.View, *plan.Builder, unitStateIn) error {
	return func(ctx context.Context, c *reader.View, p *plan.Builder, in unitStateIn) error {
		services, err := c.API.NodeServicesGet(ctx, in.Node)
		if err != nil {
			return err
		}
		var names []string
		for _, service := range services {
			names = append(names, service.Service)
		}
		name := strings.TrimSuffix(in.Service, ".service")
		if !slices.Contains(names, name) || !unitName().MatchString(name) {
			return tool.BadArgument("service %q is not one of those of %s: %s.", text.Shorten(in.Service, 100), in.Node, strings.Join(names, ", "))
		}
		if verb == "disable" && slices.Contains([]string{"corosync", "pve-cluster", "pvedaemon", "pveproxy", "sshd"}, name) {
			p.Caution("Without %s, the node may be out of reach after its next boot.", name)
		}
		p.Summary("%s the service %s on %s", lo.Capitalize(verb), name, in.Node)
		setOnNode(p, in.Node, "it changes what the node starts at boot", "systemctl", verb, cmp.Or(unitOfAlias[name], name))
		return nil
	}
}

// setOnNode records a command that we wrote, and that reaches no guest.
func setOnNode(p *plan.Builder, node, reason string, args ...string) {
	p.Add(plan.Step{Command: &plan.Command{
		Command: sshexec.Command{Node: node, Args: args}, Fixed: true, Category: "nodes", Reason: reason,
		Like: &plan.Request{Method: http.MethodPut, Path: "/nodes/" + url.PathEscape(node) + "/config"},
	}})
}

type clockIn struct {
	node
	Time string `json:"time" jsonschema_description:"ISO 8601 time, such as 2026-01-31T22:00:00Z. Without a zone it is UTC."`
}

func planSetClock(ctx context.Context, c *reader.View, p *plan.Builder, in clockIn) error {
	moment, ok := parseMoment(strings.TrimSpace(in.Time))
	if !ok || moment.Year() < 2000 || moment.Year() > 2200 {
		return tool.BadArgument("time %q is not a date and time between 2000 and 2200: write it as 2026-01-31T22:00:00Z.", text.Shorten(in.Time, 100))
	}
	if _, err := c.API.NodeTimeGet(ctx, in.Node); err != nil { // the node must be a member, and up
		return err
	}
	utc := moment.UTC().Format(time.RFC3339)
	p.Summary("Set the clock of %s to %s", in.Node, utc).
		Caution("A wrong clock breaks logins, certificates and schedules, and upsets Ceph.").
		Note("A time service such as chrony will correct the clock again.")
	setOnNode(p, in.Node, "it makes the node's clock jump", "date", "--utc", "--set", utc)
	answerWith(p, clockIn{in.node, utc})
	return nil
}

func parseMoment(typed string) (time.Time, bool) {
	if seconds, err := strconv.ParseInt(typed, 10, 64); err == nil {
		return time.Unix(seconds, 0), true
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if moment, err := time.Parse(layout, strings.Replace(typed, " ", "T", 1)); err == nil {
			return moment, true
		}
	}
	return time.Time{}, false
}

type wipeDiskIn struct {
	node
	Disk string `json:"disk" jsonschema_description:"Disk or partition of that node, such as /dev/sdb."`
}

var wipeTask = lazy.Regexp(`UPID:[^\s"]+:wipedisk:[^\s"]+:`)

// planWipeDisk has pvesh make the request that only the real root may make. So
// Proxmox's own checks apply, which see more than its list of disks shows.
func planWipeDisk(ctx context.Context, c *reader.View, p *plan.Builder, in wipeDiskIn) error {
	disk, err := unmountedDisk(ctx, c, in)
	if err != nil {
		return err
	}
	request := &plan.Request{Method: http.MethodPut, Path: "/nodes/" + url.PathEscape(in.Node) + "/disks/wipedisk", Params: url.Values{"disk": {disk.DevPath}}}
	facts := slices.DeleteFunc([]string{text.Bytes(lo.FromPtr(disk.Size)), disk.Model, disk.Serial, disk.Used}, func(fact string) bool { return fact == "" })
	p.Summary("Wipe %s on %s", disk.DevPath, in.Node).Add(plan.Step{Command: &plan.Command{
		Command: sshexec.Command{
			Node: in.Node, Args: []string{"pvesh", "set", request.Path, "--disk", disk.DevPath, "--output-format", "json"}, Timeout: 5 * time.Minute,
		},
		Fixed: true, Level: safety.Destructive, Category: "nodes", Like: request,
		Loses: fmt.Sprintf("everything on %s of %s (%s)", disk.DevPath, in.Node, strings.Join(facts, ", ")),
	}})
	p.Until(diskWiped(none{}), "its task has ended")
	return nil
}

// diskWiped looks at the task, since pvesh succeeds even if that fails.
var diskWiped = ops.Condition("disk-wiped", func(ctx context.Context, c *reader.View, _ none, step *plan.Result) (bool, error) {
	if step.UPID = api.UPID(wipeTask().Find(step.Output.Stdout)); step.UPID == "" {
		return false, errors.New("pvesh named no task, so look at the disk to see whether it was wiped")
	}
	return ops.Succeeded(ctx, c, string(step.UPID))
})

func unmountedDisk(ctx context.Context, c *reader.View, in wipeDiskIn) (api.Disk, error) {
	disks, err := c.API.NodeDisksListGet(ctx, in.Node, api.NodeDisksListGetParams{IncludePartitions: new(true), SkipSMART: new(true)})
	if err != nil {
		return api.Disk{}, err
	}
	at := slices.IndexFunc(disks, func(d api.Disk) bool {
		return in.Disk != "" && (d.DevPath == in.Disk || d.DevPath == "/dev/"+in.Disk || d.ByIDLink == in.Disk)
	})
	var paths []string
	for _, d := range disks {
		paths = append(paths, d.DevPath)
		if at >= 0 && lo.FromPtr(d.Mounted) && (d.DevPath == disks[at].DevPath || d.Parent == disks[at].DevPath) {
			return api.Disk{}, fmt.Errorf("%s is mounted on %s, so nothing was wiped", d.DevPath, in.Node)
		}
	}
	if at < 0 {
		return api.Disk{}, tool.BadArgument("disk %q is not one of those of %s: %s.", text.Shorten(in.Disk, 100), in.Node, text.Some(paths, 40))
	}
	return disks[at], nil
}
