package preflight

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func (c *check) deletion() error {
	if len(c.config) == 0 {
		return nil
	}
	if c.lacks(fmt.Sprint("/vms/", c.guest.VMID), "VM.Allocate") {
		return ops.Blocked("deleting %s takes VM.Allocate on it, which the token lacks", c.guest).Because(proxmoxapi.ErrPermissionDenied)
	}
	r, _ := c.facts.Resources(c.ctx)
	for _, disk := range c.config.Disks() {
		if s, known := r.StorageOn(c.guest.Node, reader.StorageOf(disk.Volume)); known && !s.Available {
			c.list("These disks stay behind, since their storage is not available", disk.Volume)
		}
	}
	jobs, _ := c.facts.API.ClusterReplicationGet(c.ctx)
	for _, job := range jobs {
		if lo.FromPtr(job.Guest) == c.guest.VMID {
			c.list("Replicated copies stay, to be freed by hand (pvesm free) unless their job is deleted first",
				"that on "+lo.Ternary(job.Target == c.guest.Node, job.Source, job.Target))
		}
	}
	if c.guest.Resource.HAState != "" && c.On("purge") {
		rules, _ := c.facts.API.ClusterHARulesGet(c.ctx)
		for _, rule := range rules {
			if maps.Equal(reader.VMIDSet(rule.Resources), map[int64]bool{c.guest.VMID: true}) {
				c.list("An HA rule goes with its last guest", rule.Rule)
			}
		}
	}
	return cmp.Or(c.needsQuorum(), c.unclonedDisks())
}

// unclonedDisks refuses to remove a template that linked clones rest on, which Proxmox finds only inside the task.
func (c *check) unclonedDisks() error {
	for _, disk := range lo.Ternary(c.config["template"] == "1", c.config.Disks(), nil) {
		if clones := c.facts.LinkedClones(c.ctx, c.guest.Node, disk.Volume); len(clones) > 0 {
			return ops.Blocked("%s has linked clones (%s), which rest on its disk %s: delete them, or move their disks to make them full copies", c.guest, text.Some(clones, 10), disk.Volume)
		}
	}
	return nil
}

func (c *check) creation() error {
	if volume := cmp.Or(c.Param("archive"), lo.Ternary(c.On("restore"), c.Param("ostemplate"), "")); volume != "" {
		if err := c.restore(volume); err != nil {
			return err
		}
	}
	return c.configuration()
}

// configuration looks at the NICs and addresses that a request writes, which Proxmox stores without trying them.
func (c *check) configuration() error {
	sent := reader.Values(lo.MapValues(c.Request.Params, func(values []string, _ string) string { return lo.LastOrEmpty(values) }))
	for _, key := range sent.NICs() {
		was, now := reader.Values{key: c.config[key]}, reader.Values{key: sent[key]}
		for _, bridge := range lo.Without(now.Bridges(), was.Bridges()...) {
			if bridges := c.facts.AsView().Bridges(c.ctx, c.guest.Node); len(bridges) > 0 && !slices.Contains(bridges, bridge) {
				return ops.Blocked("%s has no bridge %.40q that the token may use, so %s would keep the guest from starting. It has: %s", c.guest.Node, bridge, key, text.Some(bridges, 20))
			}
		}
		if len(was.MACs()) > 0 && len(now.MACs()) == 0 {
			c.list("A NIC that is sent without its MAC address gets a new one", key)
		}
		if len(was.Bridges()) > 0 && len(now.Bridges()) == 0 {
			c.list("A NIC that is sent without its bridge is cut off from that network", key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(sent)) {
		var ip proxmoxapi.QemuIPConfig
		if strings.HasPrefix(key, "ipconfig") && ip.UnmarshalText([]byte(sent[key])) == nil &&
			(ip.GW != "" && !strings.Contains(ip.IP, "/") || ip.GW6 != "" && !strings.Contains(ip.IP6, "/")) {
			return ops.Blocked("%s has a gateway without a fixed address, so cloud-init would give that NIC no network at all: leave out the gateway", key).Because(ops.ErrInput)
		}
	}
	return nil
}

// agentCommand refuses what would reach the agent cut short. One byte more only costs the final newline.
func (c *check) agentCommand() error {
	if command := strings.Join(c.Request.Params["command"], ""); len(command) > utf8.RuneCountInString(command)+1 {
		return ops.Blocked("Proxmox cannot pass a command with characters beyond ASCII to the guest agent, and would time out: use guest_exec, which escapes them").Because(ops.ErrInput)
	}
	return nil
}

// backup names what a backup or a backup job leaves out.
func (c *check) backup() error {
	const most = 200
	named, excluded := reader.VMIDSet(c.Param("vmid")), reader.VMIDSet(c.Param("exclude"))
	if len(named) == 0 && !c.On("all") && c.Param("pool") == "" {
		return nil
	}
	r, _ := c.facts.Resources(c.ctx)
	guests := lo.Filter(r.GuestsOf(c.Param("node"), named), func(g reader.Guest, _ int) bool {
		return !g.Offline && !excluded[g.VMID] && cmp.Or(c.Param("pool"), g.Pool) == g.Pool
	})
	for i, config := range reader.Each(c.ctx, lo.Slice(guests, 0, most), c.facts.Config) {
		if lacks := config.Value.LeftOutOf(config.Value); len(lacks) > 0 {
			c.findings = append(c.findings, finding{false, "Not in the backup", about(guests[i], lacks)})
		}
	}
	if c.Verdict.Level == safety.Destructive { // it prunes
		newest := c.facts.View.NewestBackups(c.ctx, lo.Slice(guests, 0, most))
		for _, g := range lo.Filter(guests, func(g reader.Guest, _ int) bool { return newest[g.VMID].Shared }) {
			c.findings = append(c.findings, finding{true, "Pruning goes by VMID, so it may also delete the backups of another guest with that of", g.Short()})
		}
	}
	if len(guests) > most {
		c.findings = append(c.findings, finding{title: fmt.Sprintf("Only the first %d guests were checked for disks that a backup leaves out.", most)})
	}
	return nil
}
