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
	status   reader.Status
	config   reader.Values
	storages []string // that its disks and discs are on
	local    []volume // what a migration copies
	barred   map[string]proxmoxapi.MigrationBlockers
	forced   bool     // it uses hardware of its node
	failures []string // the tasks of earlier migrations that failed

	stuck error // why it can go nowhere
}

// A volume is on a storage that only its node has.
type volume struct {
	id         string
	size       int64
	inSnapshot bool
}

func storageOf(volume string) string {
	storage, _, _ := strings.Cut(volume, ":")
	return storage
}

// running is also true of a paused VM, whose memory moves with it.
func (g *guest) running() bool {
	return g.status.State == reader.Running || g.status.State == reader.Paused
}

func (g *guest) live() bool { return g.running() && g.Kind == reader.VM }

// memory is what it may come to take on its node.
func (g *guest) memory() int64 {
	if !g.running() {
		return 0
	}
	return lo.FromPtr(g.status.MaxMem)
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
	if g.config, err = s.view.Config(ctx, g.Guest); err != nil {
		return err
	}
	if g.status, err = s.view.Status(ctx, g.Guest); err != nil {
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

func onStorage(volume string) bool {
	return strings.Contains(volume, ":") && !strings.HasPrefix(volume, "/")
}

func (s *Survey) readVM(ctx context.Context, g *guest) error {
	pre, err := s.view.API.QemuMigrateGet(ctx, g.Node, g.VMID)
	if err != nil {
		return err
	}
	g.barred = pre.NotAllowedNodes
	for _, drive := range g.config.Drives() {
		if onStorage(drive.File) {
			g.storages = append(g.storages, storageOf(drive.File))
		}
	}
	if g.forced = len(pre.LocalResources) > 0; g.forced && !s.Force {
		return fmt.Errorf("it uses hardware of its node (%s), which must be removed first", strings.Join(slices.Sorted(slices.Values(pre.LocalResources)), ", "))
	}
	slices.SortFunc(pre.LocalDisks, func(a, b proxmoxapi.QemuLocalDisk) int { return cmp.Compare(a.VolID, b.VolID) })
	for _, disk := range pre.LocalDisks {
		switch cloudInit := strings.Contains(disk.VolID, "-cloudinit"); {
		case cloudInit: // small, and copied without being asked
		case lo.FromPtr(disk.CDROM) && disk.DriveName == "":
			return fmt.Errorf("a snapshot of it has the local ISO %s mounted", disk.VolID)
		case lo.FromPtr(disk.CDROM):
			return fmt.Errorf("it has the local ISO %s mounted: eject it first (%s=none,media=cdrom)", disk.VolID, disk.DriveName)
		case !onStorage(disk.VolID):
			return fmt.Errorf("it uses %s of its node as a disk", disk.VolID)
		default:
			g.local = append(g.local, volume{disk.VolID, lo.FromPtr(disk.Size), len(disk.ReferencedInSnapshot) > 0})
			g.storages = append(g.storages, storageOf(disk.VolID))
		}
	}
	return nil
}

// readContainer goes by the config, since Proxmox's preconditions for a
// container exist only on 9 and say nothing of its volumes.
func (s *Survey) readContainer(ctx context.Context, g *guest) error {
	mounts := g.config.Drives()
	for _, key := range slices.Sorted(maps.Keys(mounts)) {
		mount := mounts[key]
		if !onStorage(mount.File) {
			if lo.FromPtr(mount.Shared) {
				continue
			}
			return fmt.Errorf("it mounts %s of its node (%s), which is not marked shared=1", mount.File, key)
		}
		g.storages = append(g.storages, storageOf(mount.File))
		if storage, seen := s.storages[place{g.Node, storageOf(mount.File)}]; seen && !storage.Shared {
			g.local = append(g.local, volume{id: mount.File, size: bytesOf(mount.Size)})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(g.config)) {
		if strings.TrimRight(key, "0123456789") == "dev" && g.running() {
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

// bytesOf reads a size in a config, such as 8G. It is 0 where there is none.
func bytesOf(size string) int64 {
	digits := strings.TrimRight(size, "KMGT")
	n, _ := strconv.ParseFloat(digits, 64)
	if digits != size {
		n *= float64(int64(1024) << (10 * strings.IndexByte("KMGT", size[len(size)-1])))
	}
	return int64(n)
}

func (s *Survey) checkHA(g *guest) error {
	switch state := s.ha.states[g.VMID]; {
	case !g.status.HA:
	case s.ha.disarmed:
		return errors.New("the HA manager is disarmed, and would not move it")
	case state == "error":
		return errors.New("its HA state is error: set it to disabled, and mend the cause")
	case slices.Contains([]string{"migrate", "relocate", "fence", "recovery", "freeze"}, state):
		return fmt.Errorf("the HA manager is busy with it (%s)", state)
	}
	return nil
}

func (s *Survey) checkVolumes(ctx context.Context, g *guest) error {
	replicas := s.replicas[g.VMID]
	for _, v := range g.local {
		storage := s.storages[place{g.Node, storageOf(v.id)}]
		keepsSnapshots := slices.Contains([]string{"zfspool", "btrfs", ""}, storage.Resource.PluginType) || strings.HasSuffix(v.id, ".qcow2")
		switch {
		case linkedClone().MatchString(v.id):
			return fmt.Errorf("its disk %s is a linked clone on local storage: move the disk to shared storage first", v.id)
		case v.inSnapshot && !keepsSnapshots:
			return fmt.Errorf("its disk %s has snapshots, which %s cannot send to another node: delete them first", v.id, storage.ID)
		case v.inSnapshot && g.live() && len(replicas) == 0:
			return fmt.Errorf("its local disk %s has snapshots, so it moves only while shut down", v.id)
		case g.Template && s.hasLinkedClones(ctx, g.Node, v.id):
			return fmt.Errorf("linked clones depend on its local disk %s", v.id)
		}
	}
	return nil
}

// A linked clone's volume is named after that of its template, then a slash and its own.
var linkedClone = lazy.Regexp(`[:/]base(vol)?-\d+-[^/]+/`)

func (s *Survey) hasLinkedClones(ctx context.Context, node, base string) bool {
	volumes, _ := s.view.API.NodeStorageContentGet(ctx, node, storageOf(base)) // unread, it is left to Proxmox to refuse
	return slices.ContainsFunc(volumes, func(v proxmoxapi.StorageVolume) bool { return strings.HasPrefix(v.VolID, base+"/") })
}
