package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/metrics"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A field is one thing that can be known of each guest.
type field struct {
	name  string
	unit  unit
	reads bool // the cluster's list does not have it
	value func(context.Context, *row) value
}

// A unit is what a field's figure counts.
type unit int

const (
	plain     unit = iota
	share          // of 1
	mebibytes      // a size in bytes, which a bare number gives in MiB
	gibibytes
	seconds // a length of time, or an age
)

// A value is a field of one guest.
type value struct {
	cell   string   // for people; by default its items
	figure *float64 // what a filter compares and an export holds
	rank   *float64 // what it sorts by, if not the figure
	items  []item   // of a list
	data   any      // what an export holds, if not the figure, the items or the cell
	doubt  string   // why it may be missing or incomplete
}

// An item is one entry of a list, such as a tag or a snapshot.
type item struct {
	Name string    `json:"name"`
	Time time.Time `json:"time,omitzero"`
}

func (i item) String() string {
	return i.Name + lo.Ternary(i.Time.IsZero(), "", " ("+text.Ago(i.Time)+")")
}

func (v value) String() string {
	return cmp.Or(v.cell, strings.Join(text.Each(v.items), ","), lo.Ternary(v.doubt == "", "", text.Unknown))
}

func listOf(names []string) value {
	return value{items: lo.Map(names, func(name string, _ int) item { return item{Name: name} })}
}

// A row is a guest with what has been read of it. One goroutine at a time works on it.
type row struct {
	*reader.Guest
	view   *reader.View
	values map[*field]value
	backup *reader.NewestBackup
}

func (f *field) of(ctx context.Context, r *row) value {
	if f.reads && r.Offline && f.name != "backup" && !strings.HasSuffix(f.name, "_p95") {
		return value{doubt: r.Node + " is offline"}
	}
	return f.value(ctx, r)
}

var (
	spellings = map[string]string{
		"id": "vmid", "mem": "memory", "ram": "memory", "state": "status", "tag": "tags", "ips": "ip", "address": "ip", "addresses": "ip",
		"snapshot": "snapshots", "backups": "backup", "notes": "description", "cpus": "cores", "cputype": "cpu.cputype",
	}
	shortKinds = map[string]string{"vm": "vm", "qemu": "vm", "container": "ct", "ct": "ct", "lxc": "ct"}
)

func listed(cell func(reader.Guest) string) field {
	return field{value: func(_ context.Context, r *row) value { return value{cell: cell(*r.Guest)} }}
}

// measured is a figure of the cluster's list. One that a guest has only while it runs is nil in its absence.
func measured(u unit, of func(reader.Guest) value) field {
	return field{unit: u, value: func(_ context.Context, r *row) value {
		v := of(*r.Guest)
		if v.figure == nil && r.Status != reader.Stopped {
			v.doubt = "Proxmox has no figures for it"
		}
		return v
	}}
}

func whileRunning(u unit, of func(proxmoxapi.ClusterResource) value) field {
	return measured(u, func(g reader.Guest) value {
		return lo.Ternary(g.Status == reader.Stopped || g.Status == reader.Unknown, value{}, of(g.Resource))
	})
}

func figure(n *int64) *float64 {
	return lo.Ternary(n == nil, nil, new(float64(lo.FromPtr(n))))
}

var anywhere = listed(func(g reader.Guest) string {
	return strings.Join(append([]string{g.Short(), g.Node, g.Pool}, g.Tags...), " ")
})

var fields = map[string]field{
	"vmid": measured(plain, func(g reader.Guest) value { return value{cell: strconv.FormatInt(g.VMID, 10), figure: figure(&g.VMID)} }),
	"name": {value: func(_ context.Context, r *row) value {
		return value{cell: r.Name, doubt: lo.Ternary(r.Name == "", "its name is not known", "")}
	}},
	"status": {value: func(_ context.Context, r *row) value {
		return value{cell: lo.Ternary(r.Template, "template", r.Status), items: []item{{Name: r.ListedStatus()}}, data: r.ListedStatus()}
	}},
	"cluster": {value: func(_ context.Context, r *row) value { return value{cell: r.view.Cluster} }},
	"type":    listed(func(g reader.Guest) string { return shortKinds[string(g.Kind)] }),
	"node":    listed(func(g reader.Guest) string { return g.Node }),
	"pool":    listed(func(g reader.Guest) string { return g.Pool }),
	"ha":      listed(func(g reader.Guest) string { return g.Resource.HAState }),
	"lock":    listed(func(g reader.Guest) string { return g.Resource.Lock }),
	"tags":    {value: func(_ context.Context, r *row) value { return listOf(r.Tags) }},
	"cores": measured(plain, func(g reader.Guest) value {
		return value{cell: lo.Ternary(g.Resource.MaxCPU == nil, "", fmt.Sprint(lo.FromPtr(g.Resource.MaxCPU))), figure: g.Resource.MaxCPU}
	}),
	"cpu": whileRunning(share, func(r proxmoxapi.ClusterResource) value {
		return value{cell: words.Load(r.CPU, r.MaxCPU), figure: r.CPU}
	}),
	"uptime": whileRunning(seconds, func(r proxmoxapi.ClusterResource) value {
		return value{cell: words.Uptime(r.Uptime), figure: figure(r.Uptime)}
	}),
	"memory_used": whileRunning(mebibytes, func(r proxmoxapi.ClusterResource) value { return value{cell: words.Size(r.Mem), figure: figure(r.Mem)} }),
	"memory": measured(mebibytes, func(g reader.Guest) value {
		used := lo.Ternary(g.Status == reader.Running, words.Size(g.Resource.Mem)+"/", "")
		return value{cell: used + words.Size(g.Resource.MaxMem), figure: figure(g.Resource.MaxMem), rank: new(float64(lo.FromPtr(g.Resource.Mem)))}
	}),
	"disk": measured(gibibytes, func(g reader.Guest) value {
		used := lo.Ternary(g.Kind == reader.Container && g.Status == reader.Running, words.Size(g.Resource.Disk)+"/", "") // a VM's is reported as 0
		return value{cell: used + words.Size(g.Resource.MaxDisk), figure: figure(g.Resource.MaxDisk)}
	}),

	"disks":      configured(gibibytes, allDisks),
	"mac":        configured(plain, func(_ context.Context, _ *row, config reader.Values) value { return listOf(config.MACs()) }),
	"autostart":  configured(plain, autostart),
	"os":         configured(plain, system),
	"ip":         {reads: true, value: addresses},
	"snapshots":  {reads: true, unit: seconds, value: snapshots},
	"backup":     {reads: true, unit: seconds, value: newestBackup},
	"cpu_p95":    {reads: true, unit: share, value: usual(metrics.CPU)},
	"memory_p95": {reads: true, unit: mebibytes, value: usual(metrics.Memory)},
}

func fieldNamed(v *reader.View, typed string) (*field, error) {
	name := strings.ToLower(strings.TrimSpace(typed))
	name = cmp.Or(spellings[name], name)
	f, known := fields[name]
	if !known {
		f, known = configKey(v, name)
	}
	if f.name = name; !known {
		names := slices.Sorted(maps.Keys(fields))
		return nil, tool.BadArgument("%.40q is not a field: use %s, or a config key such as onboot or net0.bridge.%s", name, strings.Join(names, ", "), text.Suggest(name, names))
	}
	return &f, nil
}
