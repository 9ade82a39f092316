package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A Remote is a migration to another cluster.
type Remote struct {
	Far  *reader.View
	Node string // by default the one that suits best
	// Storages and Bridges map names here to names there. The key "" stands for all others.
	Storages, Bridges map[string]string
	VMID              int64
	DeleteSource      bool
}

// A crossing is a Remote with what has been read of both clusters.
type crossing struct {
	Remote
	near      *Survey
	resources reader.Resources // of the far cluster
	to        reader.Node
	endpoint  proxmoxapi.RemoteEndpoint
	own       []int64          // the guests' VMIDs, which none of the others may be given
	taken     map[string]int64 // the bytes that earlier guests will put on each storage
}

// An emigrant is a guest, and the VMID that it gets.
type emigrant struct {
	Name, Cluster string
	VMID, NewVMID int64
}

// Record plans the guests' moves, one after the other. One that cannot move is left out by name.
func (r Remote) Record(ctx context.Context, v *reader.View, p *plan.Builder, guests []reader.Guest) (err error) {
	if r.VMID != 0 && len(guests) > 1 {
		return ops.Blocked("target_vmid is for one guest")
	}
	c := &crossing{Remote: r, taken: map[string]int64{}}
	c.Far = r.Far.Once()
	if c.near, err = NewSurvey(ctx, v.Once()); err != nil {
		return err
	}
	if err := c.connect(ctx, guests); err != nil {
		return fmt.Errorf("in %s: %w", r.Far.Cluster, err)
	}
	c.own = lo.Map(guests, func(g reader.Guest, _ int) int64 { return g.VMID })
	var parts ops.Parts
	var moved []emigrant
	var obstacles []error
	for _, g := range guests {
		e := emigrant{Name: g.String(), Cluster: r.Far.Cluster, VMID: g.VMID}
		part, err := p.Try(ctx, func(scratch *plan.Builder) (err error) {
			e.NewVMID, err = c.record(ctx, scratch, &guest{Guest: g})
			return err
		})
		if err != nil {
			obstacles = append(obstacles, ops.Blocked("%s cannot move to %s: %v", g, r.Far.Cluster, err).Because(err))
			p.LeaveOut(g.String(), err)
			continue
		}
		parts, moved = append(parts, ops.Part{Guest: ops.Guest{Guest: g}, Plan: part}), append(moved, e)
	}
	if len(parts) == 0 {
		return ops.NoneCan(obstacles)
	}
	p.Summary("Migrate %s to %s/%s", lo.Ternary(len(moved) == 1, moved[0].Name, text.Count(len(moved), "guest")), r.Far.Cluster, c.to.Name).Report(emigrationReport(moved))
	p.Caution("This hands the API token of %s (%s) to the cluster %s, which uses it to log in at %s.", r.Far.Cluster, r.Far.Login, v.Cluster, c.endpoint.Host)
	p.Plan.WayBack = lo.Ternary(r.DeleteSource, "Way back: migrate it back. The source is deleted once the copy has arrived.",
		"Way back: the source stays in "+v.Cluster+", stopped and locked, until root on its node runs qm unlock or pct unlock. Never run both.")
	p.Warn("Its pool, permissions, backup jobs and backups do not arrive, and neither do the cluster's firewall groups and aliases.")
	p.Detail("Proxmox calls migration between clusters experimental.")
	if len(guests) == 1 {
		own := parts[0].Plan
		p.Plan.Cautions, p.Plan.Notes, p.Plan.Details = append(p.Plan.Cautions, own.Cautions...), append(p.Plan.Notes, own.Notes...), append(own.Details, p.Plan.Details...)
	} else {
		parts.PassOn(p)
	}
	parts.Add(p, plan.Group{Continue: true})
	return nil
}

// connect finds the far node, and how the near cluster can be sure to reach it and no other.
func (c *crossing) connect(ctx context.Context, guests []reader.Guest) (err error) {
	far := c.Far
	if far.Entrance.Token == "" {
		return ops.Blocked("it logs in with a password, and a migration needs an API token")
	}
	if c.resources, err = far.Resources(ctx); err != nil {
		return err
	}
	memory := lo.SumBy(guests, func(g reader.Guest) int64 { return lo.FromPtr(g.Resource.MaxMem) })
	if c.to, err = c.resources.Node(cmp.Or(c.Node, lo.FirstOrEmpty(far.NodesByLoad(ctx, c.resources, memory)).Name)); err != nil {
		return err
	}
	if !c.to.Reachable() {
		return ops.Blocked("%s is offline", c.to.Name)
	}
	if need, lacks := far.Lacks(ctx, reader.Need{Path: "/", Privilege: "Sys.Incoming", What: "a guest from another cluster"}); lacks {
		return ops.Blocked("the token lacks %s. proxmox-mcp bootstrap --tier full --with incoming prints the commands that grant it", need).Because(proxmoxapi.ErrPermissionDenied)
	}
	members, err := far.API.ClusterStatusGet(ctx)
	if err != nil {
		return err
	}
	for _, m := range members {
		switch hosts := far.Entrance.Hosts; {
		case m.Type == "cluster" && !lo.FromPtr(m.Quorate):
			return ops.Blocked("it has no quorum")
		case m.Type != "node" || m.Name != c.to.Name:
		case lo.FromPtr(m.Local) && len(hosts) == 1 && isRoutable(hosts[0]):
			c.endpoint.Host = hosts[0]
		default:
			c.endpoint.Host = m.IP
		}
	}
	certificates, err := far.API.NodeCertificatesInfoGet(ctx, c.to.Name)
	byFile := lo.KeyBy(certificates, func(c proxmoxapi.Certificate) string { return c.Filename })
	c.endpoint.Fingerprint, c.endpoint.APIToken = cmp.Or(byFile["pveproxy-ssl.pem"].Fingerprint, byFile["pve-ssl.pem"].Fingerprint), "PVEAPIToken="+far.Entrance.Token
	if err == nil && (c.endpoint.Host == "" || c.endpoint.Fingerprint == "") {
		err = ops.Blocked("the address or the certificate of %s is not known, so its token is not handed out", c.to.Name)
	}
	return err
}

// isRoutable is false for the near end of a tunnel, which another machine cannot use.
func isRoutable(host string) bool {
	address, _ := netip.ParseAddr(host)
	return !address.IsLoopback() && !strings.EqualFold(host, "localhost")
}

func (c *crossing) record(ctx context.Context, p *plan.Builder, g *guest) (vmid int64, err error) {
	if err := c.checkSource(ctx, p, g); err != nil {
		return 0, err
	}
	if vmid, err = c.chooseVMID(ctx, p, g); err != nil {
		return 0, err
	}
	storages, err := c.mapStorages(p, g)
	if err != nil {
		return 0, err
	}
	bridges, err := c.mapBridges(ctx, p, g)
	if err = cmp.Or(err, c.checkDestination(ctx, p, g, vmid, storages, bridges)); err != nil {
		return 0, err
	}
	pairs := func(names map[string]string) string {
		return strings.Join(lo.Map(slices.Sorted(maps.Keys(names)), func(from string, _ int) string { return from + ":" + names[from] }), ",")
	}
	storageMap, bridgeMap := cmp.Or(pairs(storages), "local"), cmp.Or(pairs(bridges), "1") // Proxmox wants both, even with nothing to map
	step, running, remove := p.Step("migrate %s to %s/%s as %d", g, c.Far.Cluster, c.to.Name, vmid), lo.EmptyableToPtr(g.running()), lo.EmptyableToPtr(c.DeleteSource)
	if g.Kind == reader.Container {
		_, err = step.LXCRemoteMigratePost(ctx, g.Node, g.VMID, proxmoxapi.LXCRemoteMigratePostParams{
			TargetEndpoint: c.endpoint, TargetVMID: &vmid, TargetStorage: storageMap, TargetBridge: bridgeMap, Restart: running, Delete: remove,
		})
	} else {
		_, err = step.QemuRemoteMigratePost(ctx, g.Node, g.VMID, proxmoxapi.QemuRemoteMigratePostParams{
			TargetEndpoint: c.endpoint, TargetVMID: &vmid, TargetStorage: storageMap, TargetBridge: bridgeMap, Online: running, Delete: remove,
		})
	}
	if err == nil {
		p.Last().Far = &plan.Far{Cluster: c.Far.Cluster, Like: plan.Request{
			Method: http.MethodPost, Path: path.Dir(reader.GuestAt(g.Kind, c.to.Name, vmid).Path()), Params: url.Values{"vmid": {fmt.Sprint(vmid)}},
		}}
	}
	return vmid, err
}

var emigrationReport = ops.AlwaysReporter("emigration", func(ctx context.Context, v *reader.View, guests []emigrant, outcome plan.Outcome) (string, error) {
	far, found := lo.Find(v.Others, func(other *reader.View) bool { return other.Cluster == guests[0].Cluster })
	if !found {
		return outcome.Listing(nil), nil
	}
	where := func(v *reader.View, vmid int64) string {
		g, err := v.Guest(ctx, fmt.Sprint(vmid))
		var now reader.Status
		if err == nil {
			now, err = v.Status(ctx, g)
		}
		switch {
		case errors.Is(err, reader.ErrNoGuest):
			return "is not in " + v.Cluster
		case err != nil:
			return fmt.Sprintf("in %s is %s", v.Cluster, reader.Unread(err))
		}
		return fmt.Sprintf("is %s as %s/%d on %s", now.State, v.Cluster, vmid, g.Node)
	}
	var d text.Doc
	d.Line("%s", outcome.Headline())
	near, far := v.Once(), far.Once()
	for _, g := range guests {
		d.Line("%s %s, and %s.", g.Name, where(far, g.NewVMID), where(near, g.VMID))
	}
	return d.String(), nil
})
