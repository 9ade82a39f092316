package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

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
	backup  storedBackup
	config  reader.Values // as it was saved; empty if that cannot be read
	guest   reader.Guest
	storage *string
	// For a copy, which must not pass for the original.
	isCopy  bool
	newName *string
}

func backupRestore(ctx context.Context, c *reader.View, p *plan.Builder, in backupRestoreIn) error {
	r, err := c.Resources(ctx)
	if err = cmp.Or(err, r.CheckNode(in.Node)); err != nil {
		return err
	}
	backup, err := findStoredBackup(ctx, c, r, strings.TrimSpace(in.Backup))
	if err != nil {
		return err
	}
	if len(backup.unlisted) > 0 && backup.volume != in.Backup {
		p.Note("There may be a newer backup on %s, which could not be read.", text.Some(backup.unlisted, 3))
	}
	job := restoration{backup: backup}
	old, overwrites := guestWithID(r, in.VMID)
	original, hasOriginal := guestWithID(r, backup.owner)
	switch {
	case overwrites && old.Kind != backup.kind:
		return fmt.Errorf("%s is the backup of a %s, so it cannot replace %s", backup.volume, backup.kind.Noun(), old)
	case overwrites && cmp.Or(in.Node, old.Node) != old.Node:
		return fmt.Errorf("%s is on %s, and is overwritten only there: leave out node", old, old.Node)
	case overwrites:
		in.Node = old.Node
	case in.Node == "" && slices.Contains(backup.nodes, original.Node):
		in.Node = original.Node
	case in.Node == "":
		nodes := r.NodesByFreeMemory()
		in.Node = nodes[slices.IndexFunc(nodes, func(node string) bool { return slices.Contains(backup.nodes, node) })]
	}
	if !slices.Contains(backup.nodes, in.Node) {
		return fmt.Errorf("%s can be read only on %s, not on %s: restore it there as a new guest, and migrate that", backup.volume, text.Some(backup.nodes, 5), in.Node)
	}
	job.config = savedConfig(ctx, c, in.Node, backup.volume)
	if job.storage, err = job.chooseStorage(r, in); err != nil {
		return err
	}
	if overwrites {
		return job.overwrite(ctx, c, p, old)
	}

	name := cmp.Or(job.config.GuestName(), original.Name)
	job.guest = reader.Guest{Guest: safety.Guest{VMID: in.VMID, Node: in.Node, Name: unusedName(r, name)}, Kind: backup.kind}
	if in.VMID != 0 {
		err = c.CheckVMID(ctx, in.VMID)
	} else {
		job.guest.VMID, err = c.ReserveVMID(ctx, r, backup.volume)
	}
	if err != nil {
		return err
	}
	if job.guest.Name != name {
		job.newName = &job.guest.Name
	}
	job.isCopy = hasOriginal
	p.Summary("Restore %s as the new %s on %s", backup, job.guest, job.guest.Node).Note("It is left stopped, with new MAC addresses.")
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
	p.Summary("Restore %s over %s on %s", job.backup, g, g.Node)
	if job.backup.owner != g.VMID {
		p.Caution("The backup is of another guest, %d, whose name and fixed addresses come with it.", job.backup.owner)
	}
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
	var force, unique, onboot *bool
	if overwrite {
		force = new(true)
	}
	if !overwrite || job.backup.owner != job.guest.VMID {
		unique = new(true)
	}
	if job.isCopy {
		onboot = new(false)
	}
	g, step := job.guest, p.Step("restore %s", job.backup.volume)
	if g.Kind == reader.Container {
		_, err = step.LXCPost(ctx, g.Node, proxmoxapi.LXCPostParams{
			VMID: g.VMID, OSTemplate: job.backup.volume, Restore: new(true), Storage: job.storage, Force: force, Unique: unique, Hostname: job.newName, Onboot: onboot,
		})
	} else {
		_, err = step.QemuPost(ctx, g.Node, proxmoxapi.QemuPostParams{
			VMID: g.VMID, Archive: &job.backup.volume, Storage: job.storage, Force: force, Unique: unique, Name: job.newName, Onboot: onboot,
		})
	}
	return err
}

// chooseStorage returns the disks to where they were, if the node has that. A
// VM's go there by themselves, and a container's would go to "local".
func (job restoration) chooseStorage(r reader.Resources, in backupRestoreIn) (*string, error) {
	content := job.backup.kind.DiskContent()
	var former string
	allThere := true
	for _, disk := range job.config.Disks() { // rootfs comes last
		former, _, _ = strings.Cut(disk.Volume, ":")
		s, _ := r.StorageOn(in.Node, former)
		allThere = allThere && s.Available && s.Holds(content)
	}
	if in.Storage == "" && allThere && job.backup.kind == reader.VM {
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

// savedConfig only refines the plan, so a backup that hides its config is still restored.
func savedConfig(ctx context.Context, c *reader.View, node, volume string) reader.Values {
	saved, _ := c.API.NodeVzdumpExtractConfigGet(ctx, node, proxmoxapi.NodeVzdumpExtractConfigGetParams{Volume: volume})
	config := reader.Values{}
	for line := range strings.Lines(saved) {
		if strings.HasPrefix(line, "[") { // snapshots and pending changes follow
			break
		}
		if key, value, ok := strings.Cut(line, ":"); ok && !strings.HasPrefix(key, "unused") {
			config[key] = strings.TrimSpace(value)
		}
	}
	return config
}

// A storedBackup is a backup and the nodes that can read it.
type storedBackup struct {
	volume string
	owner  int64
	kind   reader.Kind
	taken  time.Time
	nodes  []string

	unlisted []string // storages that could hold a newer one
}

func (b storedBackup) String() string {
	return fmt.Sprintf("the backup of %s %d from %s", b.kind.Noun(), b.owner, b.taken.Format("2006-01-02 15:04"))
}

// findStoredBackup takes a volume ID, or a guest for its newest backup. A guest that is gone goes by its VMID.
func findStoredBackup(ctx context.Context, c *reader.View, r reader.Resources, ref string) (storedBackup, error) {
	params := proxmoxapi.NodeStorageContentGetParams{Content: new("backup")}
	only, _, isVolume := strings.Cut(ref, ":")
	if vmid, err := strconv.ParseInt(ref, 10, 64); err == nil && vmid >= 100 {
		params.VMID = &vmid
	} else if !isVolume {
		g, err := c.GuestIn(ctx, r, ref)
		if err != nil {
			return storedBackup{}, fmt.Errorf("%w For a guest that was deleted, give its VMID or the backup's volume ID", err)
		}
		params.VMID = &g.VMID
	}
	storages := slices.DeleteFunc(r.DistinctStorages(), func(s reader.Storage) bool { return !s.Holds("backup") || isVolume && s.ID != only })

	var newest storedBackup
	var unlisted []string
	for i, answer := range c.Volumes(ctx, storages, params) {
		s := storages[i]
		if answer.Err != nil {
			unlisted = append(unlisted, s.ID+" on "+s.Node)
		}
		for _, v := range answer.Value {
			if taken := time.Unix(lo.FromPtr(v.CTime), 0); (!isVolume || v.VolID == ref) && (newest.volume == "" || taken.After(newest.taken)) {
				newest = storedBackup{volume: v.VolID, owner: lo.FromPtr(v.VMID), kind: reader.VM, taken: taken, nodes: r.NodesWith(s)}
				if v.Subtype == "lxc" || strings.Contains(v.VolID, "vzdump-lxc-") || strings.Contains(v.VolID, ":backup/ct/") {
					newest.kind = reader.Container
				}
			}
		}
	}
	if newest.volume != "" {
		newest.unlisted = unlisted
		return newest, nil
	}
	if len(unlisted) > 0 {
		return newest, fmt.Errorf("no backup matches %.100q, but %s could not be read", ref, text.Some(unlisted, 3))
	}
	return newest, fmt.Errorf("no backup that the token may see matches %.100q. Seeing them takes Datastore.AllocateSpace and VM.Backup, and storage_content lists them", ref)
}
