package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A guest is one with all that its migration depends on.
type guest struct {
	reader.Guest
	status           reader.Status
	config           reader.Values
	storages         []string // that its disks and discs are on
	local            []volume // what a migration copies
	barred           map[string]proxmoxapi.MigrationBlockers
	forced           bool     // it uses hardware of its node
	hasDevices       bool     // those or mapped ones
	movesConnections bool     // it can take the firewall's open connections along
	failures         []string // the tasks of earlier migrations that failed

	stuck error // why it can go nowhere
}

// A volume is on a storage that only its node has.
type volume struct {
	id         string
	size       int64
	inSnapshot bool
}

// running is also true of a paused VM, whose memory moves with it.
func (g *guest) running() bool {
	return g.status.State == reader.Running || g.status.State == reader.Paused
}

// mayRun is also true of one whose state could not be read.
func (g *guest) mayRun() bool { return g.running() || g.status.State == "" }

func (g *guest) live() bool { return g.running() && g.Kind == reader.VM }

// memory is what it may come to take on its node.
func (g *guest) memory() int64 {
	if !g.running() {
		return 0
	}
	return lo.FromPtr(g.status.MaxMem)
}

// busyCores is the CPU load that it brings along.
func (g *guest) busyCores() float64 {
	return lo.Ternary(g.running(), lo.FromPtr(g.Resource.CPU)*lo.FromPtr(g.Resource.MaxCPU), 0)
}

// usesHostCPU reports whether it sees its node's own CPU model.
func (g *guest) usesHostCPU() bool {
	return slices.ContainsFunc(strings.Split(g.config["cpu"], ","), func(part string) bool {
		return slices.Contains([]string{"host", "max"}, strings.TrimPrefix(part, "cputype="))
	})
}

func (g *guest) localBytes() (total int64) {
	for _, v := range g.local {
		total += v.size
	}
	return total
}

func (g *guest) vcpus() int {
	cores, _ := strconv.Atoi(g.config["cores"])
	sockets, _ := strconv.Atoi(g.config["sockets"])
	return max(cores, 1) * max(sockets, 1)
}

// inspect reads a guest. One that cannot be read is stuck.
func (s *Survey) inspect(ctx context.Context, listed reader.Guest) *guest {
	g := &guest{Guest: listed}
	if g.stuck = s.read(ctx, g); g.stuck == nil {
		g.stuck = cmp.Or(s.checkHA(g), s.checkVolumes(ctx, g))
	}
	return g
}

func (s *Survey) read(ctx context.Context, g *guest) (err error) {
	if g.Offline {
		return fmt.Errorf("its node %s is offline", g.Node)
	}
	if g.status, err = s.view.Status(ctx, g.Guest); err != nil {
		return err
	}
	if g.config, err = s.view.Config(ctx, g.Guest); err != nil {
		return err
	}
	switch lock := g.config["lock"]; {
	case g.status.State == reader.Hibernated:
		return errors.New("it is hibernated: start it first")
	case lock != "":
		return fmt.Errorf("it is locked (%s): try again when that has ended", lock)
	}
	if g.status.HA {
		g.failures = slices.Collect(maps.Keys(failedMigrations(ctx, s.view, g.Guest)))
	}
	if g.Kind == reader.Container {
		return s.readContainer(ctx, g)
	}
	return s.readVM(ctx, g)
}

func (s *Survey) readVM(ctx context.Context, g *guest) error {
	pre, err := s.view.API.QemuMigrateGet(ctx, g.Node, g.VMID)
	if err != nil {
		return err
	}
	g.barred = pre.NotAllowedNodes
	for _, drive := range g.config.Drives() {
		if reader.OnStorage(drive.File) {
			g.storages = append(g.storages, reader.StorageOf(drive.File))
		}
	}
	g.hasDevices, g.movesConnections = len(pre.LocalResources) > 0, lo.FromPtr(pre.HasDBusVMState)
	mapped, own := lo.FilterReject(slices.Sorted(slices.Values(pre.LocalResources)), func(key string, _ int) bool {
		return lo.HasKey(pre.MappedResourceInfo, key) || slices.Contains(pre.MappedResources, key)
	})
	switch g.forced = len(own) > 0; {
	case g.forced && (!s.Force || g.live()):
		return fmt.Errorf("it uses hardware of its node (%s), which must be removed first", strings.Join(own, ", "))
	case len(mapped) > 0 && g.live():
		return fmt.Errorf("it has a mapped device (%s), so it moves only while shut down", strings.Join(mapped, ", "))
	}
	slices.SortFunc(pre.LocalDisks, func(a, b proxmoxapi.QemuLocalDisk) int { return cmp.Compare(a.VolID, b.VolID) })
	for _, disk := range pre.LocalDisks {
		switch cloudInit := strings.Contains(disk.VolID, "-cloudinit"); {
		case cloudInit: // small, and copied without being asked
		case lo.FromPtr(disk.CDROM) && disk.DriveName == "":
			return fmt.Errorf("a snapshot of it has the local ISO %s mounted", disk.VolID)
		case lo.FromPtr(disk.CDROM):
			return fmt.Errorf("it has the local ISO %s mounted: eject it first (%s=none,media=cdrom)", disk.VolID, disk.DriveName)
		case !reader.OnStorage(disk.VolID):
			return fmt.Errorf("it uses %s of its node as a disk", disk.VolID)
		default:
			g.local = append(g.local, volume{disk.VolID, lo.FromPtr(disk.Size), len(disk.ReferencedInSnapshot) > 0})
			g.storages = append(g.storages, reader.StorageOf(disk.VolID))
		}
	}
	return nil
}

// readContainer goes by the config, since Proxmox's preconditions for a
// container exist only on 9 and say nothing of its volumes.
func (s *Survey) readContainer(ctx context.Context, g *guest) error {
	if g.status.HA {
		pre, _ := s.view.API.LXCMigrateGet(ctx, g.Node, g.VMID) // only 9 has it
		g.barred = pre.NotAllowedNodes
	}
	mounts := g.config.Drives()
	for _, key := range slices.Sorted(maps.Keys(mounts)) {
		mount := mounts[key]
		if !reader.OnStorage(mount.File) {
			if lo.FromPtr(mount.Shared) {
				continue
			}
			return fmt.Errorf("it mounts %s of its node (%s), whose data would not move. Mark it shared=1 only if the target has that data too", mount.File, key)
		}
		g.storages = append(g.storages, reader.StorageOf(mount.File))
		if storage, seen := s.storages[place{g.Node, reader.StorageOf(mount.File)}]; seen && !storage.Shared {
			g.local = append(g.local, volume{id: mount.File, size: reader.SizeOf(mount.Size)})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(g.config)) {
		if reader.Family(key) == "dev" && g.running() {
			return fmt.Errorf("it uses a device of its node (%s), so it may not start elsewhere: shut it down to move it", key)
		}
	}
	if len(g.local) == 0 {
		return nil
	}
	snapshots, err := s.view.Snapshots(ctx, g.Guest)
	for i := range g.local {
		g.local[i].inSnapshot = len(snapshots) > 0
	}
	return err
}

func (s *Survey) checkHA(g *guest) error {
	switch state := s.ha.states[g.VMID]; {
	case !g.status.HA:
	case s.ha.disarmed:
		return errors.New("the HA manager is disarmed, and would not move it")
	case state == "error":
		return errors.New("its HA state is error: set it to disabled, and fix the cause")
	case slices.Contains([]string{"migrate", "relocate", "fence", "recovery", "freeze"}, state):
		return fmt.Errorf("the HA manager is busy with it (%s)", state)
	}
	return nil
}

func (s *Survey) checkVolumes(ctx context.Context, g *guest) error {
	replicas := s.replicas[g.VMID]
	for _, v := range g.local {
		storage := s.storages[place{g.Node, reader.StorageOf(v.id)}]
		keepsSnapshots := slices.Contains([]string{"zfspool", "btrfs", ""}, storage.Resource.PluginType) || strings.HasSuffix(v.id, ".qcow2")
		switch {
		case linkedClone().MatchString(v.id):
			return fmt.Errorf("its disk %s is a linked clone on local storage: move the disk to shared storage first", v.id)
		case v.inSnapshot && !keepsSnapshots:
			return fmt.Errorf("its disk %s has snapshots, which %s cannot send to another node: delete them first", v.id, storage.ID)
		case v.inSnapshot && g.live() && len(replicas) == 0:
			return fmt.Errorf("its local disk %s has snapshots, so it moves only while shut down", v.id)
		case g.Template && len(s.view.Facts().LinkedClones(ctx, g.Node, v.id)) > 0:
			return fmt.Errorf("linked clones depend on its local disk %s", v.id)
		}
	}
	return nil
}

// A linked clone's volume is named after that of its template, then a slash and its own.
var linkedClone = lazy.Regexp(`[:/]base(vol)?-\d+-[^/]+/`)
