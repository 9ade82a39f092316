package core

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Read("guest_list", "List VMs and containers of all nodes. Figures can be 10 seconds old.", guestList).
		Titled("List guests").In("qemu", "lxc"))
}

type guestListIn struct {
	Guests tool.Guests `json:"guests,omitempty"`
	Status string      `json:"status,omitempty" jsonschema:"enum=running,enum=stopped,enum=paused,enum=unknown,enum=template"`
	Type   string      `json:"type,omitempty" jsonschema_description:"vm or container."`
	Sort   string      `json:"sort,omitempty" jsonschema_description:"A field. Figures sort largest first."`
	Fields tool.List   `json:"fields,omitempty" jsonschema_description:"Comma list of type, node, status, cpu, memory, disk, uptime, tags, pool, ha, lock."`
	tool.Page
}

// A guestColumn sorts by its figure where it has one, and else by its text.
type guestColumn struct {
	cell   func(reader.Guest) string
	figure func(reader.Guest) float64
}

var guestColumns = map[string]guestColumn{
	"vmid": {
		func(g reader.Guest) string { return strconv.FormatInt(g.VMID, 10) },
		func(g reader.Guest) float64 { return -float64(g.VMID) },
	},
	"name":   {cell: func(g reader.Guest) string { return cmp.Or(g.Name, text.Unknown) }},
	"type":   {cell: func(g reader.Guest) string { return shortKinds[g.Kind] }},
	"node":   {cell: func(g reader.Guest) string { return g.Node }},
	"status": {cell: listedStatus},
	"tags":   {cell: func(g reader.Guest) string { return strings.Join(g.Tags, ",") }},
	"pool":   {cell: func(g reader.Guest) string { return g.Pool }},
	"ha":     {cell: func(g reader.Guest) string { return g.Resource.HAState }},
	"lock":   {cell: func(g reader.Guest) string { return g.Resource.Lock }},
	"cpu": {
		whileRunning(func(g reader.Guest) string { return load(g.Resource.CPU, g.Resource.MaxCPU) }),
		func(g reader.Guest) float64 { return lo.FromPtr(g.Resource.CPU) },
	},
	"memory": {
		func(g reader.Guest) string {
			if g.Status != reader.Running {
				return size(g.Resource.MaxMem)
			}
			return size(g.Resource.Mem) + "/" + size(g.Resource.MaxMem)
		},
		func(g reader.Guest) float64 { return float64(lo.FromPtr(g.Resource.Mem)) },
	},
	"disk": {
		func(g reader.Guest) string {
			if g.Kind == reader.VM || g.Status != reader.Running { // their use is reported as 0
				return size(g.Resource.MaxDisk)
			}
			return size(g.Resource.Disk) + "/" + size(g.Resource.MaxDisk)
		},
		func(g reader.Guest) float64 { return float64(lo.FromPtr(g.Resource.MaxDisk)) },
	},
	"uptime": {
		whileRunning(func(g reader.Guest) string { return uptime(g.Resource.Uptime) }),
		func(g reader.Guest) float64 { return float64(lo.FromPtr(g.Resource.Uptime)) },
	},
}

var (
	defaultGuestFields = []string{"type", "node", "status", "cpu", "memory", "tags"}
	fieldSpellings     = map[string]string{"id": "vmid", "mem": "memory", "ram": "memory", "state": "status", "tag": "tags"}

	shortKinds    = map[reader.Kind]string{reader.VM: "vm", reader.Container: "ct"}
	kindSpellings = map[string]reader.Kind{
		"": "", "all": "", "vm": reader.VM, "qemu": reader.VM, "container": reader.Container, "ct": reader.Container, "lxc": reader.Container,
	}
)

func whileRunning(cell func(reader.Guest) string) func(reader.Guest) string {
	return func(g reader.Guest) string {
		switch g.Status {
		case reader.Stopped:
			return ""
		case reader.Unknown:
			return text.Unknown
		}
		return cell(g)
	}
}

func listedStatus(g reader.Guest) string {
	if g.Template {
		return "template"
	}
	return g.Status
}

func guestColumnNamed(name string) (string, guestColumn, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	name = cmp.Or(fieldSpellings[name], name)
	column, ok := guestColumns[name]
	if !ok {
		return "", column, tool.BadArgument("%q is not a field: use %s.", name, strings.Join(slices.Sorted(maps.Keys(guestColumns)), ", "))
	}
	return name, column, nil
}

func guestList(ctx context.Context, c *reader.View, in guestListIn) (string, error) {
	selectors, err := safety.ParseSelectors(string(in.Guests))
	if err != nil {
		return "", err
	}
	kind, ok := kindSpellings[strings.ToLower(strings.TrimSpace(in.Type))]
	if !ok {
		return "", tool.BadArgument("type must be vm or container.")
	}
	var resources reader.Resources
	var hidden string
	reader.Together(func() { resources, err = c.Resources(ctx) }, func() { hidden = c.HiddenGuests(ctx) })
	if err != nil {
		return "", err
	}

	guests := slices.Clone(resources.Guests)
	if len(selectors) > 0 {
		guests = resources.Matching(selectors...)
	}
	guests = slices.DeleteFunc(guests, func(g reader.Guest) bool {
		return g.Kind != cmp.Or(kind, g.Kind) || in.Status != "" && lo.Ternary(reader.IsHalt(g.Status), reader.Paused, listedStatus(g)) != in.Status
	})
	if err := sortGuests(guests, in.Sort); err != nil {
		return "", err
	}
	header, rows, err := guestRows(guests, in.Fields.Items())
	if err != nil {
		return "", err
	}

	var d text.Doc
	censusLines(&d, guests, hidden)
	if offline := resources.OfflineNodes(); len(offline) > 0 {
		d.Line("Offline, so the state of guests there is unknown: %s.", strings.Join(offline, ", "))
	}
	for _, selector := range selectors {
		if len(resources.Matching(selector)) == 0 {
			d.Line("Nothing matches %q.%s", selector, resources.Suggest(string(selector)))
		}
	}
	if len(guests) > 0 {
		err = in.Table(&d, header, rows, 100)
	}
	return d.String(), err
}

// sortGuests takes "-cpu" for "cpu", since both are written to mean the busiest first.
func sortGuests(guests []reader.Guest, by string) error {
	by, descending := strings.CutPrefix(cmp.Or(by, "vmid"), "-")
	name, column, err := guestColumnNamed(by)
	if err != nil {
		return err
	}
	slices.SortStableFunc(guests, func(a, b reader.Guest) int {
		if column.figure != nil {
			return cmp.Compare(column.figure(b), column.figure(a))
		}
		return cmp.Compare(column.cell(a), column.cell(b))
	})
	if descending && (column.figure == nil || name == "vmid") {
		slices.Reverse(guests)
	}
	return nil
}

// guestRows always includes the VMID and the name, without which a row is nobody's.
func guestRows(guests []reader.Guest, fields []string) (header []string, rows [][]string, err error) {
	if len(fields) == 0 {
		fields = defaultGuestFields
	}
	rows = make([][]string, len(guests))
	for _, field := range append([]string{"vmid", "name"}, fields...) {
		name, column, err := guestColumnNamed(field)
		if err != nil {
			return nil, nil, err
		}
		if slices.Contains(header, strings.ToUpper(name)) {
			continue
		}
		header = append(header, strings.ToUpper(name))
		for i, g := range guests {
			rows[i] = append(rows[i], text.Shorten(column.cell(g), 80))
		}
	}
	return header, rows, nil
}
