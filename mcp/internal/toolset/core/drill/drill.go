// Package drill is backup_test: it restores a backup as a copy that can reach nothing, boots it and removes it.
package drill

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops/move"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

const toolName = "backup_test"

// Tool returns backup_test.
func Tool() tool.Tool {
	return tool.Change(toolName, "Prove guests' newest backups: restore each as a copy without network, boot it, check it and remove it.", fill).
		Titled("Test backups").Risks(safety.Destructive, safety.Destructive, safety.Full).In("backup")
}

type input struct {
	Guests  tool.Guests `json:"guests"`
	Check   string      `json:"check,omitempty" jsonschema_description:"A command that must succeed in the copy."`
	Storage string      `json:"storage,omitempty"`
}

// mostGuests bounds one plan, since each backup is opened and each copy gets a VMID.
const mostGuests = 200

// A drill is the test of one guest's backup.
type drill struct {
	input
	view      *reader.View
	resources reader.Resources

	original reader.Guest
	backup   reader.NewestBackup
	saved    reader.Values
	copy     ownCopy
	storage  string
	unbooted string // why the copy is not started
}

func fill(ctx context.Context, v *reader.View, p *plan.Builder, in input) error {
	v = v.Once()
	guests, err := ops.Choose(ctx, v, p, string(in.Guests))
	if err != nil {
		return err
	}
	if len(guests) > mostGuests {
		return tool.BadArgument("guests names %d guests, and one call tests at most %d.", len(guests), mostGuests)
	}
	r, _ := v.Resources(ctx) // the guests came from it
	nodes, newest := v.NodesByLoad(ctx, r, 0), v.NewestBackups(ctx, guests)

	// One copy at a time on a node, so that it needs room for no more.
	all := p.Group(plan.Group{Parallel: 2, PerNode: 1, Continue: true})
	var trials []trial
	var obstacles []error
	for _, g := range guests {
		d := &drill{input: in, view: v, resources: r, original: g, backup: newest[g.VMID]}
		scratch, err := p.Try(ctx, func(scratch *plan.Builder) error {
			if err := d.prepare(ctx, nodes, p.Plan.ID); err != nil {
				return err
			}
			return d.record(ctx, scratch)
		})
		if err != nil {
			cause, _, _ := strings.Cut(err.Error(), ". Nothing was changed") // a restore by hand would not be isolated
			err = ops.Blocked("%s", cause).Because(err)
			obstacles = append(obstacles, err)
			p.LeaveOut(g.String(), err)
			continue
		}
		all.Adopt(scratch, plan.Group{Label: g.String(), Node: d.copy.Node})
		trials = append(trials, trial{Guest: g, Copy: d.copy.Guest, Taken: d.backup.Time, Unbooted: d.unbooted, Lacks: d.backup.Lacks})
		p.Detail("%s: its backup of %s, as %d on %s and %s%s.", g.Short(), text.Ago(d.backup.Time), d.copy.VMID, d.copy.Node, d.storage, lo.Ternary(d.unbooted == "", "", ", not started since "+d.unbooted))
	}
	if len(trials) == 0 {
		return ops.NoneCan(obstacles)
	}
	p.Summary("Test the newest backup of %s", words.Guests(lo.Map(trials, func(t trial, _ int) reader.Guest { return t.Guest }))).Report(drillReport(trials))
	p.Plan.WayBack = "It touches no guest. Each copy has no network, and is removed afterwards."
	if len(trials) > 3 {
		ops.AdviseTerminal(p)
	}
	return nil
}

// prepare finds the copy a place and a VMID.
func (d *drill) prepare(ctx context.Context, nodes []reader.Node, planID string) (err error) {
	if d.backup.Volume == "" {
		return fmt.Errorf("%s has nothing to test: %s", d.original, d.backup)
	}
	if d.saved, err = d.view.Facts().SavedConfig(ctx, d.backup.Storage.Node, d.backup.Volume); err != nil {
		return fmt.Errorf("%s has a backup whose config is %s", d.original, reader.Unread(err))
	}
	d.copy = ownCopy{reader.GuestAt(d.original.Kind, "", 0), fmt.Sprintf("A copy that %s made in the plan %s. It can be deleted.", toolName, planID)}
	d.copy.Name = fmt.Sprint("backup-test-of-", d.original.VMID)
	if err := d.place(ctx, nodes); err != nil {
		return err
	}
	d.copy.VMID, err = d.view.ReserveVMID(ctx, d.resources, "the test of "+d.backup.Volume)
	return err
}

// fullest is how full a copy may make a storage that production uses, if its disks were written whole.
const fullest = 0.9

// place takes the least loaded node that can read the backup and hold the copy.
func (d *drill) place(ctx context.Context, nodes []reader.Node) error {
	memory, _ := tool.Size(strings.TrimPrefix(cmp.Or(d.saved["memory"], "512"), "current=")).Bytes(tool.MiB)
	readers := d.resources.NodesWith(d.backup.Storage)
	var obstacle error
	for _, needsMemory := range []bool{true, false} {
		for _, n := range lo.Filter(nodes, func(n reader.Node, _ int) bool { return slices.Contains(readers, n.Name) }) {
			storages, err := d.resources.StoragesFor(d.copy.Kind.DiskContent(), n.Name, d.Storage)
			roomy, found := lo.Find(storages, func(s reader.Storage) bool {
				return reader.Fraction(new(lo.FromPtr(s.Resource.Disk)+d.size()*lo.Ternary[int64](s.Shared, 2, 1)), s.Resource.MaxDisk) <= fullest // two may be on it at once
			})
			if obstacle = cmp.Or(obstacle, err); found && (!needsMemory || !n.Load().Known() || move.Spare(n.Load()) >= memory) {
				d.copy.Node, d.storage = n.Name, roomy.ID
				d.unbooted = cmp.Or(d.whyNotBoot(ctx), lo.Ternary(needsMemory, "", "no node has the memory to spare"))
				return nil
			}
		}
	}
	return cmp.Or(obstacle, fmt.Errorf("%s has %s of disks, and no storage would stay below %s full with a copy", d.original, text.Bytes(d.size()), text.Percent(fullest)))
}

func (d *drill) size() int64 {
	return lo.SumBy(d.saved.Disks(), func(disk reader.Disk) int64 {
		return lo.Ternary(d.saved.Saves(disk.Key) || d.copy.Kind == reader.Container, reader.SizeOf(disk.Size), 0)
	})
}

// whyNotBoot says why starting the copy would be unsafe, or would show nothing.
func (d *drill) whyNotBoot(ctx context.Context) string {
	if _, stays := hazards(d.saved); len(stays) > 0 {
		return "only root could take " + text.Some(stays, 3) + " from it"
	}
	if d.copy.Kind == reader.Container {
		return ""
	}
	if d.saved["template"] == "1" {
		return "it is a template"
	}
	_, silence := reader.AskAgent(d.saved, func() (_ any, err error) {
		if d.original.Status == reader.Running {
			_, err = d.view.API.QemuAgentInfoGet(ctx, d.original.Node, d.original.VMID)
		}
		return nil, err
	})
	return silence
}

func (d *drill) record(ctx context.Context, p *plan.Builder) error {
	g := ops.Guest{Guest: d.copy.Guest}
	errs := []error{d.restore(ctx, p)}
	if d.unbooted == "" {
		errs = append(errs, d.isolate(ctx, p))
		p.Check(isIsolated(d.copy), "the copy can reach nothing")
		errs = append(errs, ops.Power{Action: "start"}.Record(ctx, p, g))
		p.Await(hasBooted(g.Guest), bootedPhrase)
	}
	if d.unbooted == "" && d.Check != "" {
		errs = append(errs, ops.Exec{Line: d.Check, Shell: lo.Ternary(strings.HasPrefix(d.saved["ostype"], "w"), "cmd", "sh"), Timeout: 15 * time.Minute}.Record(ctx, d.view, p, g))
		p.Last().Role, p.Last().Label = plan.Proof, "run the check"
	}

	removal := p.Cleanup().Group(plan.Group{})
	removal.Check(isOwn(d.copy), "%s is the plan's own copy", g)
	if d.unbooted == "" {
		errs = append(errs, ops.Power{Action: "stop"}.Record(ctx, removal, g))
		removal.Last().Unless = ops.Needless(g.Guest, reader.Stopped)
	}
	return cmp.Or(append(errs, ops.Delete{}.Remove(ctx, removal, g.Guest))...)
}
