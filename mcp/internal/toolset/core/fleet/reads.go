package fleet

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/param"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/metrics"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// configured is a field that needs the guest's config.
func configured(u unit, of func(context.Context, *row, reader.Values) value) field {
	return field{unit: u, reads: true, value: func(ctx context.Context, r *row) value {
		config, err := r.view.Config(ctx, *r.Guest)
		if err != nil {
			return value{doubt: "its config is " + reader.Unread(err)}
		}
		return of(ctx, r, config)
	}}
}

// configKey is a key such as onboot, a part of one such as net0.bridge, or all of a kind such as net.
func configKey(v *reader.View, name string) (field, bool) {
	key, part, _ := strings.Cut(name, ".")
	schemas := map[reader.Kind]*spec.Schema{}
	for _, kind := range []reader.Kind{reader.VM, reader.Container} {
		operation, _, _ := v.Catalog().Match(http.MethodGet, reader.GuestAt(kind, "node", 100).Path()+"/config")
		for _, candidate := range []string{key + "0", key} {
			if schema, ok := operation.Result.Property(candidate); ok && (part == "" || schema.Keys[part] != nil) {
				schemas[kind] = schema
			}
		}
	}
	return configured(plain, func(_ context.Context, r *row, config reader.Values) value {
		schema := schemas[r.Kind]
		if schema == nil {
			return value{}
		}
		var found []string
		for _, candidate := range slices.Sorted(maps.Keys(config)) {
			if candidate == key || config[key] == "" && strings.TrimRight(candidate, "0123456789") == key {
				found = append(found, lo.Ternary(part == "", strings.TrimSpace(config[candidate]), param.Keys(schema, config[candidate])[part]))
			}
		}
		_, notNumber := strconv.ParseFloat(schema.Default, 64)
		if len(found) == 0 && part == "" && (notNumber == nil || slices.Contains(schema.Enum, schema.Default)) {
			found = []string{schema.Default}
		}
		v := listOf(lo.Compact(found))
		v.data = lo.EmptyableToPtr(v.String())
		if n, err := strconv.ParseFloat(v.String(), 64); err == nil && slices.Contains([]string{"integer", "number", "boolean"}, cmp.Or(schema.Keys[part], schema).Type) {
			v.figure, v.data = &n, nil
		}
		return v
	}), len(schemas) > 0
}

func allDisks(_ context.Context, _ *row, config reader.Values) value {
	disks := lo.Filter(config.Disks(), func(d reader.Disk, _ int) bool { return d.Size != "" })
	total := lo.SumBy(disks, func(d reader.Disk) int64 { return reader.SizeOf(d.Size) })
	v := listOf(lo.Uniq(lo.Map(disks, func(d reader.Disk, _ int) string { return reader.StorageOf(d.Volume) })))
	v.cell, v.figure = strings.TrimSuffix(text.Bytes(total)+" on "+v.String(), " on "), figure(&total)
	return v
}

// autostart says whether a guest starts when its node has booted. Proxmox leaves an HA guest to HA, whatever its onboot.
func autostart(_ context.Context, r *row, config reader.Values) value {
	starts, why := config["onboot"] == "1" && !r.Template, ""
	if state := r.Resource.HAState; r.UnderHA() {
		starts, why = !slices.Contains([]string{"stopped", "request_stop", "disabled", "error"}, state), " (HA: "+state+")"
	}
	spelt := lo.Ternary(starts, []string{"yes", "1"}, []string{"no", "0"})
	return value{cell: spelt[0] + why, items: listOf(spelt).items, data: starts}
}

var systems = map[string]string{
	"l24": "Linux 2.4", "l26": "Linux", "wxp": "Windows XP", "w2k": "Windows 2000", "w2k3": "Windows 2003", "w2k8": "Windows 2008", "wvista": "Windows Vista",
	"win7": "Windows 7", "win8": "Windows 8 or 2012", "win10": "Windows 10, 2016 or 2019", "win11": "Windows 11, 2022 or 2025",
}

// system is what a VM's agent says, or else the type in the config.
func system(ctx context.Context, r *row, config reader.Values) value {
	v := value{cell: cmp.Or(systems[config["ostype"]], config["ostype"], "other")}
	if r.Kind == reader.Container || r.Template {
		return v
	}
	if v.doubt = "it is not running"; r.Status != reader.Stopped {
		info, doubt := reader.AskAgent(config, func() (proxmoxapi.QemuAgentGetOSInfoGetResult, error) {
			return r.view.API.QemuAgentGetOSInfoGet(ctx, r.Node, r.VMID)
		})
		v.cell, v.doubt = cmp.Or(lo.FromPtr(info.Result).PrettyName, lo.FromPtr(info.Result).Name, v.cell), doubt
	}
	return v
}

func addresses(ctx context.Context, r *row) value {
	all, doubt := r.view.KnownAddresses(ctx, *r.Guest)
	v := listOf(lo.FilterMap(all, func(a reader.Address, _ int) (string, bool) { return a.String(), a.Inner == "" }))
	v.doubt = doubt
	return v
}

func snapshots(ctx context.Context, r *row) value {
	all, err := r.view.Snapshots(ctx, *r.Guest)
	if err != nil {
		return value{doubt: "its snapshots are " + reader.Unread(err)}
	}
	items := lo.Map(all, func(s reader.Snapshot, _ int) item {
		return item{s.Name, lo.Ternary(s.Time.Unix() > 0, s.Time, time.Time{})}
	})
	return value{items: items, figure: new(float64(len(all)))}
}

// newestBackup has its age as the figure, so that none is older than any.
func newestBackup(_ context.Context, r *row) value {
	b := r.backup
	switch v := (value{doubt: b.Blind}); {
	case b.Volume != "":
		v.cell, v.figure, v.data = strings.TrimPrefix(b.String(), "newest backup "), new(time.Since(b.Time).Seconds()), b.Time.Format(time.RFC3339)
		return v
	case b.Blind != "":
		return v
	}
	return value{cell: strings.Replace(b.String(), "no backup", "none", 1), items: []item{{Name: "none"}}, figure: new(math.Inf(1)), data: "none"}
}

func usual(series string) func(context.Context, *row) value {
	return func(ctx context.Context, r *row) value {
		history, err := metrics.OfGuest(ctx, r.view, *r.Guest, lo.Ternary(r.Offline, "localhost", r.Node), lo.Must(metrics.ParseWindow("week")))
		if err != nil {
			return value{doubt: "its history is " + reader.Unread(err)}
		}
		s := history.Of(series)
		if sum := s.Summary(); sum.Count > 0 {
			return value{cell: s.Unit.Format(sum.P95), figure: &sum.P95}
		}
		return value{}
	}
}
