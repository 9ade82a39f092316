package reader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A BackupFile is a file or a folder in a Backup Server backup.
type BackupFile struct {
	proxmoxapi.NodeStorageFileRestoreListGetEntry
	Place string // the archive and the partition that hold it
}

// Locate finds a path of the guest in its backup. Listing a backup needs approval, so this tells of nothing but that path.
func (v *View) Locate(ctx context.Context, b Backup, typed string) (BackupFile, error) {
	l := locator{v.locator, b}
	names := strings.FieldsFunc(path.Clean("/"+driveLetter().ReplaceAllString(strings.ReplaceAll(typed, `\`, "/"), "")), func(r rune) bool { return r == '/' })
	top := BackupFile{}
	top.FilePath = "/"
	if len(names) > 0 && (strings.HasSuffix(names[0], ".fidx") || strings.HasSuffix(names[0], ".didx")) {
		return l.find(ctx, top, names)
	}
	systems, err := l.fileSystems(ctx, top, 0)
	if err != nil {
		return top, err
	}
	roots, others := lo.FilterReject(systems, func(s fileSystem, _ int) bool { return s.isRoot })
	// What is not on the root file system is on another one, below wherever that is mounted.
	for skipped := -1; skipped < max(len(names), 1); skipped++ {
		var found []BackupFile
		for _, s := range lo.Ternary(skipped < 0, roots, others) {
			if file, err := l.find(ctx, s.BackupFile, names[max(skipped, 0):]); err == nil {
				found = append(found, file)
			} else if !errors.Is(err, proxmoxapi.ErrNotFound) {
				return top, err
			}
		}
		if len(found) == 1 {
			return found[0], nil
		} else if len(found) > 1 {
			return top, fmt.Errorf("%d file systems of the backup have that path, so begin it with one of them: %s", len(found), places(found))
		}
	}
	return top, fmt.Errorf("%.200q was %w in %s. List a folder above it. Its file systems are: %s", typed, proxmoxapi.ErrNotFound, b.Volume,
		cmp.Or(places(lo.Map(systems, func(s fileSystem, _ int) BackupFile { return s.BackupFile })), "none that Proxmox can mount"))
}

var driveLetter = lazy.Regexp(`^[A-Za-z]:`)

func places(files []BackupFile) string {
	return text.Some(lo.Map(files, func(f BackupFile, _ int) string { return f.Place }), 12)
}

type locator struct {
	api    *proxmoxapi.Client
	backup Backup
}

type fileSystem struct {
	BackupFile
	isRoot bool
}

// ErrOpening says that Proxmox is still booting the VM through which it reads a backup's disks.
var ErrOpening = errors.New("the backup is still being opened, and nothing was changed: call again in a moment")

func (l locator) list(ctx context.Context, folder BackupFile) ([]BackupFile, error) {
	entries, err := l.api.NodeStorageFileRestoreListGet(ctx, l.backup.Storage.Node, l.backup.Storage.ID,
		proxmoxapi.NodeStorageFileRestoreListGetParams{Volume: l.backup.Volume, FilePath: folder.FilePath})
	if refusal, ok := errors.AsType[*proxmoxapi.Error](err); ok && refusal.Status == http.StatusServiceUnavailable {
		return nil, ErrOpening
	}
	return lo.Map(entries, func(e proxmoxapi.NodeStorageFileRestoreListGetEntry, _ int) BackupFile {
		return BackupFile{e, folder.Place + lo.Ternary(e.Type == "v", "/"+e.Text, "")}
	}), err
}

// fileSystems goes down through archives, partitions and volume groups.
func (l locator) fileSystems(ctx context.Context, at BackupFile, depth int) (all []fileSystem, err error) {
	entries, err := l.list(ctx, at)
	if err != nil { // swap cannot be mounted, and neither can a disk without a file system
		return nil, lo.Ternary(depth == 0 || errors.Is(err, ErrOpening) || IsTemporary(err), err, nil)
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e BackupFile) bool { return strings.EqualFold(e.Text, name) })
	}
	for _, e := range entries {
		if e.Type == "v" && depth < 6 || e.Text == "@" || e.Text == "@rootfs" { // btrfs keeps the system in a subvolume
			below, err := l.fileSystems(ctx, e, depth+1)
			if all = append(all, below...); err != nil {
				return nil, err
			}
		}
	}
	if len(all) == 0 && depth > 0 && !slices.ContainsFunc(entries, func(e BackupFile) bool { return e.Type == "v" }) {
		all = []fileSystem{{at, has("etc") || has("Windows")}}
	}
	return all, nil
}

// find goes down by names. One in another case will do where there is no other, as on Windows.
func (l locator) find(ctx context.Context, at BackupFile, names []string) (BackupFile, error) {
	for _, name := range names {
		if at.Type == "l" {
			return at, fmt.Errorf("%q is a link, which a backup does not follow: give the path that it leads to", at.Text)
		}
		entries, err := l.list(ctx, at)
		if err != nil && !lo.FromPtr(at.Leaf) {
			return at, err
		}
		fits := lo.CoalesceSliceOrEmpty(
			lo.Filter(entries, func(e BackupFile, _ int) bool { return e.Text == name }),
			lo.Filter(entries, func(e BackupFile, _ int) bool { return l.backup.Kind == VM && strings.EqualFold(e.Text, name) }),
		)
		if len(fits) != 1 {
			return at, fmt.Errorf("%.100q was %w in the backup", name, proxmoxapi.ErrNotFound)
		}
		at = fits[0]
	}
	return at, nil
}
