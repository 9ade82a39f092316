package capacity

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/metrics"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
)

const (
	day = 24 * time.Hour
	// shortestHistory is too little to tell growth from a daily rhythm below it.
	shortestHistory = 3 * day
)

// A forecast is the straight line through a storage's use.
type forecast struct {
	span   time.Duration
	perDay float64 // 0 unless the growth stands out from the ups and downs
}

func forecastOf(h metrics.History) (f forecast) {
	var days, used []float64
	for i, value := range h.Of(metrics.Used).Values {
		if !math.IsNaN(value) {
			days, used = append(days, h.Times[i].Sub(h.Times[0]).Hours()/24), append(used, value)
		}
	}
	if len(days) < 3 {
		return f
	}
	length, meanDay, meanUsed := days[len(days)-1]-days[0], lo.Mean(days), lo.Mean(used)
	var across, spread, noise float64
	for i := range days {
		across, spread = across+(days[i]-meanDay)*(used[i]-meanUsed), spread+(days[i]-meanDay)*(days[i]-meanDay)
	}
	slope := across / spread
	for i := range days {
		off := used[i] - meanUsed - slope*(days[i]-meanDay)
		noise += off * off
	}
	if f.span = time.Duration(length * float64(day)); slope*length > max(2*math.Sqrt(noise/float64(len(days))), float64(tool.MiB)) {
		f.perDay = slope
	}
	return f
}

func writeStorages(ctx context.Context, d *text.Doc, v *reader.View, r reader.Resources) {
	type row struct {
		cells []string
		days  float64
	}
	storages := lo.Filter(r.DistinctStorages(), func(s reader.Storage, _ int) bool { return !s.Available || lo.FromPtr(s.Resource.MaxDisk) > 0 })
	rows := lo.Map(reader.Each(ctx, storages, func(ctx context.Context, s reader.Storage) (row, error) {
		if !s.Available {
			return row{[]string{s.String(), text.Unknown, text.Unknown, "it is not available"}, math.MaxFloat64}, nil
		}
		history, err := metrics.OfStorage(ctx, v, s, lo.Must(metrics.ParseWindow("month")))
		full, basis, days := text.Unknown, "", math.MaxFloat64
		switch f := forecastOf(history); {
		case err != nil:
			basis = "its history is " + reader.Unread(err)
		case f.span < shortestHistory:
			basis = "too short a history: " + text.Span(f.span)
		case f.perDay == 0:
			full, basis, days = "not growing", text.Span(f.span)+" of history", math.Inf(1)
		default:
			days = max(float64(s.Room()), 0) / f.perDay
			full = lo.Ternary(days > 730, "over 2 years", "about "+text.Count(int(math.Round(days)), "day"))
			basis = fmt.Sprintf("+%s a day over %s", text.Bytes(int64(f.perDay)), text.Span(f.span))
		}
		return row{[]string{s.String(), words.Usage(s.Resource.Disk, s.Resource.MaxDisk), full, basis}, days}, nil
	}), func(a reader.Answer[row], _ int) row { return a.Value })
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.days, b.days) })

	const most = 30
	d.Line("")
	d.Table([]string{"STORAGE", "USED", "FULL IN", "BASIS"}, lo.Map(lo.Slice(rows, 0, most), func(r row, _ int) []string { return r.cells }))
	if len(rows) > most {
		d.Line("%d more fill later, or not at all.", len(rows)-most)
	}
	writeOvercommitted(ctx, d, v, r)
}

// writeOvercommitted goes by the guests' configs, since a storage's list of disks takes more than an auditor has.
func writeOvercommitted(ctx context.Context, d *text.Doc, v *reader.View, r reader.Resources) {
	promised, unread := map[string]int64{}, 0
	byPlace := lo.KeyBy(r.Storages, func(s reader.Storage) [2]string { return [2]string{s.Node, s.ID} })
	guests := lo.Reject(r.Guests, func(g reader.Guest, _ int) bool { return g.Offline })
	for i, config := range reader.Each(ctx, guests, v.Config) {
		unread += lo.Ternary(config.Err == nil, 0, 1)
		for _, disk := range config.Value.Disks() {
			promised[byPlace[[2]string{guests[i].Node, reader.StorageOf(disk.Volume)}].String()] += reader.SizeOf(disk.Size)
		}
	}
	over := lo.FilterMap(r.DistinctStorages(), func(s reader.Storage, _ int) (string, bool) {
		size := lo.FromPtr(s.Resource.MaxDisk)
		return fmt.Sprintf("%s (%s of disks on %s, %s used)", s, text.Bytes(promised[s.String()]), text.Bytes(size), text.Percent(s.Fullness())), s.Available && size > 0 && promised[s.String()] > size
	})
	if len(over) > 0 {
		d.Line("Overcommitted, so guests stop if they fill their disks: %s.", text.Some(over, 12))
	} else {
		d.Line("No storage has more in guests' disks than it can hold.")
	}
	if unread += len(r.Guests) - len(guests); unread > 0 {
		d.Line("That leaves out %s whose config could not be read.", text.Count(unread, "guest"))
	}
}
