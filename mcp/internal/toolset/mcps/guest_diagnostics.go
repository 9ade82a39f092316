package mcps

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

func offerGuestDiagnostics() {
	offer("monitoring",
		read("get_vm_rrd", "VM metrics", "Read a VM's load over time, as means or peaks, whole or by figure.", metrics(reader.VM)).in("monitoring", "qemu"),
		read("get_vm_rrddata", "VM metrics", "Read a VM's mean load over time.", meanMetrics(reader.VM)).in("monitoring", "qemu"),
		read("get_container_rrd", "Container metrics", "Read a container's load over time, as means or peaks, whole or by figure.", metrics(reader.Container)).in("monitoring", "lxc"),
		read("get_container_rrddata", "Container metrics", "Read a container's mean load over time.", meanMetrics(reader.Container)).in("monitoring", "lxc"),
	)
	offer("firewall",
		read("vm_firewall_rules", "VM firewall rules", "List a VM's firewall rules.", onGuest((*api.Client).QemuFirewallRulesGet)),
		read("vm_firewall_options", "VM firewall options", "Show whether a VM's firewall is on, and its policies.", onGuest((*api.Client).QemuFirewallOptionsGet)),
		read("container_firewall_rules", "Container firewall rules", "List a container's firewall rules.", onGuest((*api.Client).LXCFirewallRulesGet)),
		read("container_firewall_options", "Container firewall options", "Show whether a container's firewall is on, and its policies.", onGuest((*api.Client).LXCFirewallOptionsGet)),
	)
	offer("qemu", read("vm_feature", "VM feature", "Check whether a VM's storage lets it take snapshots or be cloned. It changes nothing.", checkFeature))
}

type timeframeIn struct {
	guest
	Timeframe string `json:"timeframe" jsonschema:"enum=hour,enum=day,enum=week,enum=month,enum=year"`
}

type metricsIn struct {
	timeframeIn
	Function string    `json:"cf,omitempty" jsonschema:"enum=AVERAGE,enum=MAX,enum=MIN,default=AVERAGE" jsonschema_description:"What a sample says of its interval. Proxmox keeps no MIN."`
	Figures  tool.List `json:"ds,omitempty" jsonschema_description:"Comma list of the figures to keep, such as cpu,mem."`
}

func meanMetrics(kind reader.Kind) func(context.Context, *api.Client, timeframeIn) (partial, error) {
	return func(ctx context.Context, c *api.Client, in timeframeIn) (partial, error) {
		return metrics(kind)(ctx, c, metricsIn{timeframeIn: in})
	}
}

func metrics(kind reader.Kind) func(context.Context, *api.Client, metricsIn) (partial, error) {
	return func(ctx context.Context, c *api.Client, in metricsIn) (partial, error) {
		if in.Function == "MIN" {
			return partial{}, noEquivalent("cf=MIN", "use AVERAGE or MAX")
		}
		params := api.QemuRRDDataGetParams{Timeframe: in.Timeframe, Cf: new(cmp.Or(in.Function, "AVERAGE"))}
		var points []api.GuestRRDPoint
		var err error
		if kind == reader.Container {
			points, err = c.LXCRRDDataGet(ctx, in.Node, in.VMID.Int(), api.LXCRRDDataGetParams(params))
		} else {
			points, err = c.QemuRRDDataGet(ctx, in.Node, in.VMID.Int(), params)
		}
		if err != nil || len(in.Figures.Items()) == 0 {
			return partial{data: points, keepEnd: true}, err
		}
		samples, err := keepFigures(points, in.Figures.Items())
		return partial{data: samples, keepEnd: true}, err
	}
}

func keepFigures(points []api.GuestRRDPoint, figures []string) ([]map[string]any, error) {
	if i := slices.Index(figures, "memused"); i >= 0 { // a node's name for it, which proxmox-mcps gave as its example
		figures[i] = "mem"
	}
	known := map[string]any{}
	samples := make([]map[string]any, len(points))
	for i, point := range points {
		sample, err := text.Reshape[map[string]any](point)
		if err != nil {
			return nil, err
		}
		maps.Copy(known, sample)
		maps.DeleteFunc(sample, func(name string, _ any) bool { return name != "time" && !slices.Contains(figures, name) })
		samples[i] = sample
	}
	delete(known, "time")
	for _, figure := range figures {
		// The samples of a guest that was off throughout lack most figures.
		if _, ok := known[figure]; !ok && known["cpu"] != nil {
			return nil, tool.BadArgument("ds names a figure that the samples lack: they have %s.", strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
	return samples, nil
}

type featureIn struct {
	guest
	Feature string `json:"feature" jsonschema:"enum=snapshot,enum=clone,enum=clone_from_template,enum=migration,enum=suspend" jsonschema_description:"clone is a full copy, and clone_from_template a linked one. Proxmox cannot check migration or suspend."`
	Enable  *bool  `json:"enable,omitempty" jsonschema:"default=true" jsonschema_description:"Features cannot be switched, so false is refused."`
	Force   bool   `json:"force,omitempty" jsonschema_description:"Refused, since nothing is changed."`
}

// features gives Proxmox's name for each feature that it can check.
var features = map[string]string{"snapshot": "snapshot", "clone": "copy", "clone_from_template": "clone"}

func checkFeature(ctx context.Context, c *api.Client, in featureIn) (api.QemuFeatureGetResult, error) {
	const onlyChecks = "a feature follows from the VM's storage and can only be checked, so leave it out"
	var nothing api.QemuFeatureGetResult
	switch {
	case !lo.FromPtrOr(in.Enable, true):
		return nothing, noEquivalent("enable=false", onlyChecks)
	case in.Force:
		return nothing, noEquivalent("force", onlyChecks)
	case features[in.Feature] == "":
		return nothing, noEquivalent("feature="+in.Feature, "it checks only snapshot, clone and clone_from_template, and migrate_vm says what blocks a migration")
	}
	return c.QemuFeatureGet(ctx, in.Node, in.VMID.Int(), api.QemuFeatureGetParams{Feature: features[in.Feature]})
}
