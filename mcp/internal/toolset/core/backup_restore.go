package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Change("backup_restore", "Restore a backup as a new, stopped guest, or over an existing one.", backupRestore).
		Titled("Restore a backup").Risks(safety.High, safety.Destructive, safety.Full).In("backup", "qemu", "lxc"))
}

type backupRestoreIn struct {
	Backup  string `json:"backup" jsonschema_description:"Volume ID, or a guest's name or VMID for its newest."`
	VMID    int64  `json:"vmid,omitempty" jsonschema:"minimum=100" jsonschema_description:"By default a free one. An existing guest is overwritten."`
	Node    string `json:"node,omitempty"`
	Storage string `json:"storage,omitempty"`
}

// A restoration is a backup on its way into a guest.
type restoration struct {
	backup  reader.Backup
	config  reader.Values // as it was saved; empty if that cannot be read
	guest   reader.Guest
	storage *string
	renew   bool // it overwrites another guest, so it gets new MAC addresses
	// For a copy, which must not pass for the original.
	isCopy  bool
	newName *string
}

func (job restoration) String() string {
	of := reader.Guest{Guest: safety.Guest{VMID: job.backup.Owner, Name: job.config.GuestName()}, Kind: job.backup.Kind}
	return fmt.Sprintf("the backup of %s from %s", of, job.backup.Time.Format("2006-01-02 15:04"))
}

func backupRestore(ctx context.Context, c *reader.View, p *plan.Builder, in backupRestoreIn) error {
	r, err := c.Resources(ctx)
	if err = cmp.Or(err, r.CheckNode(in.Node)); err != nil {
		return err
	}
	backup, err := findBackup(ctx, c, r, p, strings.TrimSpace(in.Backup))
	if err != nil {
		return err
	}
	job, readers := restoration{backup: backup}, r.NodesWith(backup.Storage)
	old, overwrites := guestWithID(r, in.VMID)
	original, hasOriginal := guestWithID(r, backup.Owner)
	switch {
	case overwrites && old.Kind != backup.Kind:
		return fmt.Errorf("%s is the backup of a %s, so it cannot replace %s", backup.Volume, backup.Kind.Noun(), old)
	case overwrites && cmp.Or(in.Node, old.Node) != old.Node:
		return fmt.Errorf("%s is on %s, and is overwritten only there: leave out node", old, old.Node)
	case overwrites:
		in.Node = old.Node
	case in.Node == "" && slices.Contains(readers, original.Node):
		in.Node = original.Node
	case in.Node == "":
		nodes := lo.Map(c.NodesByLoad(ctx, r, 0), func(n reader.Node, _ int) string { return n.Name })
		in.Node = nodes[slices.IndexFunc(nodes, func(node string) bool { return slices.Contains(readers, node) })]
	}
	if !slices.Contains(readers, in.Node) {
		return fmt.Errorf("%s can be read only on %s, not on %s: restore it there as a new guest, and migrate that", backup.Volume, text.Some(readers, 5), in.Node)
	}
	job.config, _ = c.Facts().SavedConfig(ctx, in.Node, backup.Volume) // the gate says so if it is unread
	if job.storage, err = job.chooseStorage(r, in); err != nil {
		return err
	}
	if overwrites {
		return job.overwrite(ctx, c, p, old)
	}

	name := cmp.Or(job.config.GuestName(), original.Name)
	job.guest = reader.Guest{Guest: safety.Guest{VMID: in.VMID, Node: in.Node, Name: unusedName(r, name)}, Kind: backup.Kind}
	if in.VMID != 0 {
		err = c.CheckVMID(ctx, in.VMID)
	} else {
		job.guest.VMID, err = c.ReserveVMID(ctx, r, backup.Volume)
	}
	if err != nil {
		return err
	}
	if job.guest.Name != name {
		job.newName = &job.guest.Name
	}
	job.isCopy = hasOriginal
	p.Summary("Restore %s as the new %s on %s", job, job.guest, job.guest.Node).Note("It is left stopped, with new MAC addresses.")
	if hasOriginal {
		p.Note("It does not start at boot, since any fixed IP address in it is also that of %s.", original)
	}
	return job.record(ctx, p, false)
}

func guestWithID(r reader.Resources, vmid int64) (reader.Guest, bool) {
	return lo.Find(r.Guests, func(g reader.Guest) bool { return g.VMID == vmid })
}

// unusedName keeps a copy from making its original's name ambiguous.
func unusedName(r reader.Resources, wanted string) string {
	host, domain, _ := strings.Cut(wanted, ".")
	name := wanted
	for n := 1; name != "" && slices.ContainsFunc(r.Guests, func(g reader.Guest) bool { return strings.EqualFold(g.Name, name) }); n++ {
		name = strings.TrimSuffix(host+strings.TrimSuffix(fmt.Sprintf("-restored-%d", n), "-1")+"."+domain, ".")
	}
	return name
}

func (job restoration) overwrite(ctx context.Context, c *reader.View, p *plan.Builder, old reader.Guest) error {
	g, err := ops.Look(ctx, c, old)
	if err = cmp.Or(err, ops.CheckDeletable(ctx, c, g)); err != nil {
		return fmt.Errorf("restoring over a guest deletes it first, and %w", err)
	}
	job.guest = old
	p.Summary("Restore %s over %s on %s", job, g, g.Node)
	config, _ := c.Config(ctx, old) // it has just been read
	job.renew = job.backup.Owner != g.VMID || !config.SameGuest(job.config)
	if !g.Runs() {
		p.Note("It is left stopped, as it was.")
		return job.record(ctx, p, true)
	}
	p.Detail("It is started again afterwards, also if the restore fails.")
	if err := cmp.Or(ops.Power{Action: "stop"}.Record(ctx, p, g), job.record(ctx, p, true)); err != nil {
		return err
	}
	return ops.Power{Action: "start"}.Record(ctx, p.Cleanup(), g)
}

func (job restoration) record(ctx context.Context, p *plan.Builder, overwrite bool) (err error) {
	var onboot *bool
	force, unique := lo.EmptyableToPtr(overwrite), lo.EmptyableToPtr(!overwrite || job.renew)
	if job.isCopy {
		onboot = new(false)
	}
	g, step := job.guest, p.Step("restore %s", job.backup.Volume)
	if g.Kind == reader.Container {
		_, err = step.LXCPost(ctx, g.Node, proxmoxapi.LXCPostParams{
			VMID: g.VMID, OSTemplate: job.backup.Volume, Restore: new(true), Storage: job.storage, Force: force, Unique: unique, Hostname: job.newName, Onboot: onboot,
		})
	} else {
		_, err = step.QemuPost(ctx, g.Node, proxmoxapi.QemuPostParams{
			VMID: g.VMID, Archive: &job.backup.Volume, Storage: job.storage, Force: force, Unique: unique, Name: job.newName, Onboot: onboot,
		})
	}
	return err
}

// chooseStorage returns the disks to where they were, if the node has that. A
// VM's go there by themselves, and a container's would go to "local".
func (job restoration) chooseStorage(r reader.Resources, in backupRestoreIn) (*string, error) {
	content := job.backup.Kind.DiskContent()
	var former string
	allThere := true
	for _, disk := range job.config.Disks() { // rootfs comes last
		former = reader.StorageOf(disk.Volume)
		s, _ := r.StorageOn(in.Node, former)
		allThere = allThere && s.Available && s.Holds(content)
	}
	if in.Storage == "" && allThere && job.backup.Kind == reader.VM {
		return nil, nil
	}
	if allThere {
		in.Storage = cmp.Or(in.Storage, former)
	}
	storages, err := r.StoragesFor(content, in.Node, in.Storage)
	if err != nil {
		return nil, err
	}
	return &storages[0].ID, nil
}
