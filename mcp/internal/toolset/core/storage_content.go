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

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

func init() {
	offer(tool.Read("storage_content", "List disks, backups, ISO images and templates, newest first, on one storage or on all.", storageContent).
		Titled("List a storage's content").Reaching(tool.Each).In("storage", "backup"))
}

type storageContentIn struct {
	storageChoice
	Guest tool.Guest `json:"guest,omitempty"`
	tool.Page
}

// A storedVolume is a volume and where it was found.
type storedVolume struct {
	proxmoxapi.StorageVolume
	on reader.Storage
}

func storageContent(ctx context.Context, c *reader.View, in storageContentIn) (string, error) {
	all, grants, err := resourcesAndGrants(ctx, c)
	if err != nil {
		return "", err
	}
	chosen, err := in.of(all, grants)
	if err != nil {
		return "", err
	}
	var params proxmoxapi.NodeStorageContentGetParams
	if in.Content != "" {
		params.Content = &in.Content
	}
	if in.Guest != "" {
		// A VMID needs no guest, as backups outlive theirs.
		vmid, err := strconv.ParseInt(string(in.Guest), 10, 64)
		if err != nil || !reader.IsVMID(vmid) {
			g, err := c.GuestIn(ctx, all, string(in.Guest))
			if err != nil {
				return "", err
			}
			vmid = g.VMID
		}
		params.VMID = &vmid
	}

	storages := chosen.DistinctStorages()
	notes := hiddenContent(storages, grants, in.Content, lo.FromPtr(params.VMID))
	if hidden := hiddenStorages(grants); in.Storage == "" && hidden != "" {
		notes = append(notes, hidden)
	}
	if disabled, _ := c.DisabledStorages(ctx, in.Content); in.Storage == "" && len(disabled) > 0 { // unread, the note above says so
		notes = append(notes, "Disabled, and so not read: "+text.Some(disabled, 5)+".")
	}
	var volumes []storedVolume
	var failures []string
	for i, answer := range c.Volumes(ctx, storages, params) {
		if answer.Err != nil {
			failures = append(failures, fmt.Sprintf("%s is %s", storages[i], reader.Unread(answer.Err)))
		}
		for _, volume := range answer.Value {
			volumes = append(volumes, storedVolume{volume, storages[i]})
		}
	}
	if len(failures) > 0 {
		notes = append(notes, "The content of "+text.Some(failures, 5)+".")
	}

	var d text.Doc
	d.Line("%s.", contentHeadline(volumes, len(storages), len(notes) > 0))
	for _, note := range notes {
		d.Line("%s", note)
	}
	if len(volumes) > 0 {
		err = in.Table(&d, []string{"VOLUME", "NODE", "CONTENT", "SIZE", "AGE", "GUEST", "NOTES"}, volumeRows(volumes, all.Guests), 50)
	}
	return d.String(), err
}

// hiddenContent says which kinds of volume Proxmox may have left out without a word.
func hiddenContent(storages []reader.Storage, grants reader.Grants, content string, vmid int64) []string {
	var notes []string
	for _, kind := range []struct {
		name, needs string
		contents    []string
		sees        func(storage string, vmid int64) bool
	}{
		{"Backups", reader.BackupsNeed, []string{"backup"}, grants.SeesBackups},
		{"Guests' disks", "VM.Config.Disk", []string{"images", "rootdir"}, grants.SeesDisks},
		{"Snippets", "Datastore.Allocate", []string{"snippets"}, func(storage string, vmid int64) bool {
			return vmid != 0 || grants.On("/storage/"+storage, "Datastore.Allocate")
		}},
	} {
		hides := func(s reader.Storage) bool {
			return slices.ContainsFunc(kind.contents, s.Holds) && !kind.sees(s.ID, vmid)
		}
		if (content == "" || slices.Contains(kind.contents, content)) && slices.ContainsFunc(storages, hides) {
			notes = append(notes, fmt.Sprintf("%s may be hidden: listing them takes %s.", kind.name, kind.needs))
		}
	}
	return notes
}

func contentHeadline(volumes []storedVolume, storages int, partial bool) string {
	var total int64
	byContent := map[string]int{}
	for _, v := range volumes {
		total += lo.FromPtr(v.Size)
		byContent[v.Content]++
	}
	line := text.Count(len(volumes), "volume")
	if partial {
		line += " visible"
	}
	if line += " on " + text.Count(storages, "storage"); len(volumes) == 0 {
		return line
	}
	return fmt.Sprintf("%s, %s in all: %s", line, text.Bytes(total), strings.Join(words.Counts(byContent), ", "))
}

func volumeRows(volumes []storedVolume, guests []reader.Guest) [][]string {
	byVMID := lo.KeyBy(guests, func(g reader.Guest) int64 { return g.VMID })
	slices.SortStableFunc(volumes, func(a, b storedVolume) int {
		return cmp.Or(cmp.Compare(lo.FromPtr(b.CTime), lo.FromPtr(a.CTime)), cmp.Compare(a.VolID, b.VolID))
	})
	var rows [][]string
	for _, v := range volumes {
		var age, guest string
		if v.CTime != nil {
			age = text.Span(time.Since(time.Unix(*v.CTime, 0)))
		}
		if vmid := lo.FromPtr(v.VMID); vmid != 0 {
			// A backup's VMID does not say whose it is, so it does not get the guest's name against its kind or its notes.
			g, b := byVMID[vmid], reader.BackupOf(v.on, v.StorageVolume)
			guest = cmp.Or(lo.Ternary(v.Content != "backup" || b.Stranger(g.Kind, reader.Values{"name": g.Name}, nil) == "", g.Name, ""), fmt.Sprint(vmid))
		}
		rows = append(rows, []string{v.VolID, storagePlace(v.on), v.Content, words.Size(cmp.Or(v.Size, v.ApproximateSize)), age, guest, volumeNotes(v.StorageVolume)})
	}
	return rows
}

func volumeNotes(v proxmoxapi.StorageVolume) string {
	var notes []string
	if lo.FromPtr(v.Protected) {
		notes = append(notes, "protected")
	}
	if v.Content == "backup" && reader.BackupOf(reader.Storage{}, v).Unfinished() {
		notes = append(notes, "unfinished")
	}
	if state := lo.FromPtr(v.Verification).State; state != "" {
		notes = append(notes, "verification "+state)
	}
	if v.Notes != "" {
		notes = append(notes, strconv.Quote(text.Shorten(text.Line(v.Notes), 60)))
	}
	return strings.Join(notes, ", ")
}
