package core

import (
	"bytes"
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
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Change("backup_files", "List a folder or read a file in a Backup Server backup, or put a file back into the guest.", backupFiles).
		Titled("Files in a backup").Risks(safety.High, safety.High, safety.Full).In("backup"))
}

type backupFilesIn struct {
	Backup    string `json:"backup" jsonschema_description:"Volume ID, or a guest's name or VMID for its newest."`
	Path      string `json:"path,omitempty" jsonschema_description:"As it is in the guest."`
	RestoreTo string `json:"restore_to,omitempty" jsonschema_description:"A path in the guest, or guest:path. The present file is kept beside it."`
}

func backupFiles(ctx context.Context, c *reader.View, p *plan.Builder, in backupFilesIn) error {
	r, err := c.Resources(ctx)
	if err != nil {
		return err
	}
	backup, err := findBackup(ctx, c, r, p, strings.TrimSpace(in.Backup))
	if err != nil {
		return err
	}
	if backup.Storage.Resource.PluginType != "pbs" {
		return fmt.Errorf("%s is not on a Backup Server, so Proxmox cannot open it. Have backup_restore restore it as a new guest, "+
			"take that off the network with guest_update, start it, and read the file with guest_exec", backup.Volume)
	}
	file, err := c.Locate(ctx, backup, in.Path)
	if err != nil {
		return err
	}
	from := backupSource{Path: cmp.Or(in.Path, "/"), Of: fmt.Sprintf("the backup of %d from %s", backup.Owner, backup.Time.Format("2006-01-02 15:04")), Size: lo.FromPtr(file.Size)}
	p.Detail("It is on %s of %s.", cmp.Or(file.Place, "the top"), backup.Volume)
	node, storage := backup.Storage.Node, backup.Storage.ID
	switch isFile := file.Type == "f"; {
	case lo.FromPtr(file.Leaf) && !isFile:
		return fmt.Errorf("%.200q is a link or a device in the backup, and not a file: give the path that it leads to", in.Path)
	case !isFile && in.RestoreTo != "":
		return fmt.Errorf("%.200q is a folder, and only a file can be put back: name one, or download the folder in Proxmox's File Restore", from.Path)
	case !isFile:
		p.Summary("List %s in %s", from.Path, from.Of).Report(folderReport(from))
		_, err := p.Step("list the folder").NodeStorageFileRestoreListGet(ctx, node, storage, proxmoxapi.NodeStorageFileRestoreListGetParams{Volume: backup.Volume, FilePath: file.FilePath})
		return err
	case from.Size > ops.LargestFile:
		return fmt.Errorf("%.200q has %s, and the limit is %s: download it in Proxmox's File Restore", in.Path, text.Bytes(from.Size), text.Bytes(ops.LargestFile))
	}
	if _, err := p.Step("read the file").NodeStorageFileRestoreDownloadGet(ctx, node, storage, proxmoxapi.NodeStorageFileRestoreDownloadGetParams{Volume: backup.Volume, FilePath: file.FilePath}); err != nil {
		return err
	}
	if p.Until(cameWhole(from.Size), "all of it has come"); in.RestoreTo != "" {
		return putFileBack(ctx, c, p, backup, from, strings.TrimSpace(in.RestoreTo))
	}
	p.Summary("Read %s (%s) in %s", from.Path, text.Bytes(from.Size), from.Of).Report(fileReport(from))
	return nil
}

// A backupSource is a path in a backup, in words.
type backupSource struct {
	Path, Of string
	Size     int64
}

// cameWhole is needed since a download whose task fails just ends early.
var cameWhole = ops.Condition("file-whole", func(_ context.Context, _ *reader.View, size int64, step *plan.Result) (bool, error) {
	if got := int64(len(step.File)); got != size {
		return false, fmt.Errorf("only %d of its %d bytes came. The node's newest task pbs-download has the cause", got, size)
	}
	return true, nil
})

var folderReport = ops.Reporter("backup-folder", func(_ context.Context, _ *reader.View, from backupSource, outcome plan.Outcome) (string, error) {
	const most = 400
	entries, err := plan.Reply[[]proxmoxapi.NodeStorageFileRestoreListGetEntry](outcome.Last())
	slices.SortFunc(entries, func(a, b proxmoxapi.NodeStorageFileRestoreListGetEntry) int { return cmp.Compare(a.Text, b.Text) })
	var d text.Doc
	d.Line("%s in %s has %d entries%s.", from.Path, from.Of, len(entries), lo.Ternary(len(entries) > most, fmt.Sprint(", of which these are the first ", most), ""))
	d.Table([]string{"NAME", "SIZE", "CHANGED"}, lo.Map(lo.Slice(entries, 0, most), func(e proxmoxapi.NodeStorageFileRestoreListGetEntry, _ int) []string {
		changed := lo.Ternary(e.MTime == nil, "", time.Unix(lo.FromPtr(e.MTime), 0).Format("2006-01-02 15:04"))
		return []string{text.Shorten(e.Text, 100) + lo.Ternary(lo.FromPtr(e.Leaf), "", "/"), lo.Ternary(e.Type == "f", words.Size(e.Size), ""), changed}
	}))
	return d.String(), err
})

var fileReport = ops.Reporter("backup-file", func(_ context.Context, _ *reader.View, from backupSource, outcome plan.Outcome) (string, error) {
	var d text.Doc
	if content := outcome.Last().File; bytes.IndexByte(content, 0) >= 0 {
		d.Line("%s in %s has %s, and is not text. restore_to puts it back.", from.Path, from.Of, text.Bytes(from.Size))
	} else {
		d.Line("%s in %s, %s:", from.Path, from.Of, text.Bytes(from.Size))
		d.Quote(text.WithoutMiddle(safety.MaskText(string(content)), 30_000))
	}
	return d.String(), nil
})
