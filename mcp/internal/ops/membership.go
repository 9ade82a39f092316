package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// SetPool records a guest's move into a pool, or with "none" out of its own.
func SetPool(ctx context.Context, v *reader.View, b *plan.Builder, g Guest, pool string) error {
	pools, _ := v.API.PoolsGet(ctx) // it lists only those that the token may see
	names := lo.Map(pools, func(p proxmoxapi.Pool, _ int) string { return p.PoolID })
	params := proxmoxapi.PoolsPutParams{PoolID: pool, VMs: new(strconv.FormatInt(g.VMID, 10))}
	switch exists := slices.Contains(names, pool); {
	case pool == g.Pool || pool == "none" && !exists && g.Pool == "":
		return nil
	case pool == "none" && !exists:
		params.PoolID, params.Delete = g.Pool, new(true)
		return b.Step("take %s out of the pool %s", g, g.Pool).PoolsPut(ctx, params)
	case !exists:
		return Blocked("there is no pool %.60q that the token may see. There are: %s. api_write makes one, with POST /pools", pool, cmp.Or(text.Some(names, 20), "none"))
	case g.Pool != "":
		params.AllowMove = new(true)
		b.Warn("It leaves the pool %s, and so that pool's permissions and backup jobs.", g.Pool)
	}
	return b.Step("put %s into the pool %s", g, pool).PoolsPut(ctx, params)
}

// Replicate records a job that replicates a guest to a node, or with "off" the removal of all its jobs.
func Replicate(ctx context.Context, v *reader.View, b *plan.Builder, g Guest, target string) error {
	all, err := v.API.ClusterReplicationGet(ctx)
	r, listErr := v.Resources(ctx)
	if err = cmp.Or(err, listErr); err != nil {
		return err
	}
	jobs := lo.Filter(all, func(job proxmoxapi.ReplicationJob, _ int) bool { return lo.FromPtr(job.Guest) == g.VMID })
	node, err := r.Node(target)
	if err != nil && slices.Contains([]string{"off", "false", "none"}, target) {
		for _, job := range lo.Filter(jobs, func(job proxmoxapi.ReplicationJob, _ int) bool { return job.RemoveJob == "" }) {
			if err := b.Step("end the replication job %s", job.ID).ClusterReplicationItemDelete(ctx, job.ID); err != nil {
				return err
			}
			b.Note("Proxmox removes the job and its copies in the background.")
		}
		return nil
	}
	switch {
	case err != nil:
		return err
	case node.Name == g.Node:
		return Blocked("%s is on %s itself: name another node", g, g.Node)
	case slices.ContainsFunc(jobs, func(job proxmoxapi.ReplicationJob) bool {
		return job.RemoveJob == "" && lo.Ternary(job.Target == g.Node, job.Source, job.Target) == node.Name
	}):
		return nil
	}
	if err := checkReplicable(ctx, v, r, g, node.Name); err != nil {
		return err
	}
	id := fmt.Sprint(g.VMID, "-0")
	for n := 1; slices.ContainsFunc(jobs, func(job proxmoxapi.ReplicationJob) bool { return job.ID == id }); n++ {
		id = fmt.Sprint(g.VMID, "-", n)
	}
	b.Note("It is replicated every 15 minutes, so a failover can lose that much.")
	return b.Step("replicate %s to %s", g, node.Name).ClusterReplicationPost(ctx, proxmoxapi.ClusterReplicationPostParams{ID: id, Type: "local", Target: node.Name})
}

// checkReplicable also looks at the target, which Proxmox tries only when the job runs.
func checkReplicable(ctx context.Context, v *reader.View, r reader.Resources, g Guest, target string) error {
	config, err := v.Config(ctx, g.Guest)
	if err != nil {
		return err
	}
	drives, found := config.Drives(), false
	for _, disk := range config.Disks() {
		here, seen := r.StorageOn(g.Node, reader.StorageOf(disk.Volume))
		switch there, _ := r.StorageOn(target, here.ID); {
		case here.Shared || !lo.FromPtrOr(drives[disk.Key].Replicate, true):
			continue
		case seen && here.Resource.PluginType != "zfspool":
			return Blocked("%s has its %s on %s, and only local ZFS can be replicated", g, disk.Key, here.ID)
		case seen && !there.Available:
			return Blocked("%s has its %s on %s, which is not available on %s", g, disk.Key, here.ID, target)
		}
		found = true
	}
	return lo.Ternary[error](found, nil, Blocked("%s has no disk on local ZFS, so there is nothing to replicate", g))
}

func sidOf(g reader.Guest) string {
	return fmt.Sprint(lo.Ternary(g.Kind == reader.VM, "vm:", "ct:"), g.VMID)
}

// SetHA records that HA manages a guest, in the state that it is in, or with "off" that it does not.
func SetHA(ctx context.Context, v *reader.View, b *plan.Builder, g Guest, wish string) error {
	resources, _ := v.API.ClusterHAResourcesGet(ctx) // unread, the guest's status decides
	managed := g.Now.HA || slices.ContainsFunc(resources, func(r proxmoxapi.HAResource) bool { return r.SID == sidOf(g.Guest) })
	switch {
	case managed && !g.Now.HA && wish != "off":
		return Blocked("%s is an HA resource that is set to ignored: change its state with api_write, PUT /cluster/ha/resources/%s", g, sidOf(g.Guest))
	case managed == (wish != "off"):
		return nil
	case managed:
		return b.Step("take %s out of HA", g).ClusterHAResourcesItemDelete(ctx, sidOf(g.Guest))
	case g.Template:
		return Blocked("%s is a template, which cannot run", g)
	case g.Now.State == "":
		return Blocked("the token cannot see whether %s runs, so HA might start or stop it", g)
	}
	r, _ := v.Resources(ctx)
	config, _ := v.Config(ctx, g.Guest)
	if !isReplicated(ctx, v, g.VMID) && slices.ContainsFunc(config.Disks(), func(d reader.Disk) bool {
		s, seen := r.StorageOn(g.Node, reader.StorageOf(d.Volume))
		return seen && !s.Shared
	}) {
		b.Warn("It has a disk on local storage that is not replicated, so HA cannot restart it on another node.")
	}
	state := lo.Ternary(g.Runs(), "started", "stopped")
	return b.Step("put %s under HA, as %s", g, state).ClusterHAResourcesPost(ctx, proxmoxapi.ClusterHAResourcesPostParams{SID: sidOf(g.Guest), State: &state})
}

// KeepGuests records an HA rule that keeps guests "apart" or "together", unless there is one.
func KeepGuests(ctx context.Context, v *reader.View, b *plan.Builder, guests []reader.Guest, how string) error {
	slices.SortFunc(guests, func(a, b reader.Guest) int { return cmp.Compare(a.VMID, b.VMID) })
	names := text.Some(lo.Map(guests, func(g reader.Guest, _ int) string { return g.Short() }), 8)
	rules, err := v.API.ClusterHARulesGet(ctx)
	nodes, _ := v.Nodes(ctx)
	switch {
	case len(guests) < 2:
		return Blocked("it takes two guests to keep them %s, and only %s can take part: name them in guests", how, names)
	case err != nil:
		return fmt.Errorf("HA's rules could not be read, and only Proxmox VE 9 has them: %w", err)
	case how == "apart" && len(guests) > len(nodes):
		return Blocked("%d guests cannot be kept apart on %s", len(guests), text.Count(len(nodes), "node"))
	}
	affinity := lo.Ternary(how == "apart", "negative", "positive")
	for _, rule := range rules {
		inRule := reader.VMIDSet(rule.Resources)
		switch both := lo.CountBy(guests, func(g reader.Guest) bool { return inRule[g.VMID] }); {
		case rule.Type != "resource-affinity" || lo.FromPtr(rule.Disable) || both < 2:
		case rule.Affinity != affinity:
			return Blocked("the HA rule %s asks the opposite of two of these guests: remove it first", rule.Rule)
		case both == len(guests):
			b.Note("The HA rule %s keeps them %s already.", rule.Rule, how)
			return nil
		}
	}
	name := fmt.Sprint(how, "-", guests[0].VMID)
	for n := 2; slices.ContainsFunc(rules, func(rule proxmoxapi.HARule) bool { return rule.Rule == name }); n++ {
		name = fmt.Sprint(how, "-", guests[0].VMID, "-", n)
	}
	if on := len(lo.UniqBy(guests, func(g reader.Guest) string { return g.Node })); on != lo.Ternary(how == "apart", len(guests), 1) {
		b.Warn("They are not %s now, so HA moves some of them. A container restarts for that.", how)
	}
	b.Summary("%sHave HA keep %s %s", lo.Ternary(b.Len() > 0, b.Plan.Summary+". ", ""), names, how)
	return b.Step("add the HA rule %s", name).ClusterHARulesPost(ctx, proxmoxapi.ClusterHARulesPostParams{
		Type: "resource-affinity", Rule: name, Affinity: &affinity, Resources: strings.Join(lo.Map(guests, func(g reader.Guest, _ int) string { return sidOf(g) }), ","),
	})
}
