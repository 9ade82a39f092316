// Package tidy plans the removal of backups and volumes from a storage.
package tidy

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// mostVolumes bounds one plan.
const mostVolumes = 2000

// A volume is one as a node lists it.
type volume struct {
	proxmoxapi.StorageVolume
	storage reader.Storage
}

func (v volume) owner() int64 { return lo.FromPtr(v.VMID) }

func (v volume) String() string {
	return v.VolID + lo.Ternary(v.storage.Shared, "", " on "+v.storage.Node)
}

func (v volume) remove(ctx context.Context, b *plan.Builder) error {
	_, err := b.Step("delete %s (%s)", v, words.Size(v.Size)).NodeStorageContentItemDelete(ctx, v.storage.Node, v.storage.ID, v.VolID)
	return err
}

// A Job works on one storage, on every node that has its own.
type Job struct {
	c       *reader.View
	p       *plan.Builder
	r       reader.Resources
	id      string
	volumes []volume
}

// New lists the storage's content.
func New(ctx context.Context, c *reader.View, p *plan.Builder, id, node string) (*Job, error) {
	j := &Job{c: c.Once(), p: p, id: id}
	var err error
	if j.r, err = j.c.Resources(ctx); err != nil {
		return nil, err
	}
	storages := lo.Filter(j.r.DistinctStorages(), func(s reader.Storage, _ int) bool { return s.ID == id && (s.Shared || node == "" || node == s.Node) })
	if len(storages) == 0 {
		return nil, fmt.Errorf("there is no enabled storage %.60q there.%s", id, text.Suggest(id, lo.Map(j.r.Storages, func(s reader.Storage, _ int) string { return s.ID })))
	}
	if grants, err := j.c.Grants(ctx); err != nil || !grants.On("/storage/"+id, "Datastore.Allocate") { // the list would be cut without a word
		return nil, cmp.Or(err, fmt.Errorf("the token needs Datastore.Allocate on /storage/%s to see and remove all that is there", id))
	}
	answers := j.c.Volumes(ctx, storages, proxmoxapi.NodeStorageContentGetParams{})
	for i, answer := range answers {
		if answer.Err != nil {
			p.LeaveOut(storages[i].String(), answer.Err)
		}
		for _, v := range answer.Value {
			j.volumes = append(j.volumes, volume{v, storages[i]})
		}
	}
	if len(p.Plan.LeftOut) == len(storages) {
		return nil, fmt.Errorf("%s cannot be listed: %w", id, answers[0].Err)
	}
	return j, nil
}

// record adds the deletions that the policy allows, under a summary with their count and size.
func (j *Job) record(ctx context.Context, volumes []volume, noun string) error {
	if len(volumes) > mostVolumes {
		return fmt.Errorf("that is %d volumes, and one plan removes %d: narrow it with guests or node", len(volumes), mostVolumes)
	}
	var size int64
	count := 0
	for i, refusal := range reader.Each(ctx, volumes, func(ctx context.Context, v volume) (error, error) {
		return j.p.Refusal(ctx, func(b *plan.Builder) error { return v.remove(ctx, b) }), nil
	}) {
		if refusal.Value != nil {
			j.p.LeaveOut(volumes[i].String(), refusal.Value)
			continue
		}
		if isDisk(volumes[i]) {
			j.p.Check(stillFree(volumes[i].owner()), "no guest has taken the VMID %d", volumes[i].owner())
		}
		if err := volumes[i].remove(ctx, j.p); err != nil {
			return err
		}
		count, size = count+1, size+lo.FromPtr(volumes[i].Size)
	}
	if count == 0 {
		j.p.Summary("Nothing to do: %s has no %s that can go", j.id, noun)
		return nil
	}
	j.p.Summary("Delete %s (%s) from %s", text.Count(count, noun), text.Bytes(size), j.id)
	if volumes[0].storage.Resource.PluginType == "pbs" {
		j.p.Note("Backups share their data there, so far less is freed, and only by the next garbage collection.")
	}
	return nil
}

// Delete removes the volumes with these IDs.
func (j *Job) Delete(ctx context.Context, ids []string) error {
	var chosen []volume
	for _, id := range lo.Uniq(ids) {
		found := lo.Filter(j.volumes, func(v volume, _ int) bool { return v.VolID == id || v.VolID == j.id+":"+id })
		if len(found) != 1 {
			return fmt.Errorf("%s has %d volumes %.200q: give an ID from storage_content, and node if several nodes have it", j.id, len(found), id)
		}
		chosen = append(chosen, found[0])
	}
	chosen = lo.UniqBy(chosen, volume.String)
	if files := lo.Reject(chosen, func(v volume, _ int) bool { return v.Content == "backup" }); len(files) > 0 {
		uses, err := j.readUses(ctx)
		if err != nil {
			return err
		}
		for _, v := range files {
			if claim := j.claim(ctx, uses, v); claim != "" {
				return fmt.Errorf("%s is not deleted, since %s", v, claim)
			} else if isDisk(v) && v.mayBeForeign() {
				j.p.Caution("Another cluster that uses %s could own %s. Make sure that none does.", j.id, v.VolID)
			}
		}
	}
	if i := slices.IndexFunc(chosen, func(v volume) bool { return lo.FromPtr(v.Protected) }); i >= 0 {
		return fmt.Errorf("%s is protected: lift that first", chosen[i])
	}
	j.nameBareGuests(ctx, chosen)
	return j.record(ctx, chosen, "volume")
}
