package nandi

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

func offerMetrics() {
	average := new("AVERAGE")
	for _, span := range []string{"hour", "day", "week", "month", "year"} {
		over := " over the last " + span
		const figures = "Show the average CPU, memory, disk and network use of "
		offer("monitoring",
			metrics("pve_get_node_metrics_"+span, "Node load"+over, figures+"a node"+over+".",
				func(ctx context.Context, c *api.Client, in nodeIn) ([]api.NodeRRDPoint, error) {
					return c.NodeRRDDataGet(ctx, in.Node, api.NodeRRDDataGetParams{Timeframe: span, Cf: average})
				}),
			metrics("pve_get_qemu_metrics_"+span, "VM load"+over, figures+"a VM"+over+".",
				func(ctx context.Context, c *api.Client, in guestIn) ([]api.GuestRRDPoint, error) {
					return c.QemuRRDDataGet(ctx, in.Node, in.VMID, api.QemuRRDDataGetParams{Timeframe: span, Cf: average})
				}),
			metrics("pve_get_lxc_metrics_"+span, "Container load"+over, figures+"a container"+over+".",
				func(ctx context.Context, c *api.Client, in guestIn) ([]api.GuestRRDPoint, error) {
					return c.LXCRRDDataGet(ctx, in.Node, in.VMID, api.LXCRRDDataGetParams{Timeframe: span, Cf: average})
				}),
		)
	}
}

// metrics makes a row of a time series. One that is too long is averaged over
// longer steps, since cutting it would lose the newest points.
func metrics[In, Out any](name, title, description string, get typedCall[In, Out]) row {
	return custom(name, title, description, func(ctx context.Context, call *tool.Call, in In) (answer, error) {
		a, err := verbatim(ctx, call.View, get, in)
		if err != nil {
			return a, err
		}
		whole := a.Data.(json.RawMessage)
		var points []map[string]any
		if len(whole) <= maxData || json.Unmarshal(whole, &points) != nil {
			return a, nil
		}
		for step := len(whole)/maxData + 1; ; step += 1 + step/10 {
			merged, err := json.Marshal(averaged(points, step))
			if err != nil || len(merged) <= maxData || step >= len(points) {
				a.Data = json.RawMessage(merged)
				a.note(fmt.Sprintf("Proxmox has %d points, which is more than a result holds. Each point here is the mean of up to %d.", len(points), step))
				return a, err
			}
		}
	})
}

// averaged merges every step points into one, at the time of the last. A gap does not count as zero.
func averaged(points []map[string]any, step int) []map[string]float64 {
	var merged []map[string]float64
	for run := range slices.Chunk(points, step) {
		mean, count := map[string]float64{}, map[string]float64{}
		for _, point := range run {
			for name, value := range point {
				if figure, ok := value.(float64); ok {
					mean[name] += figure
					count[name]++
				}
			}
		}
		for name, sum := range mean {
			mean[name] = rounded(sum / count[name])
		}
		mean["time"], _ = run[len(run)-1]["time"].(float64)
		merged = append(merged, mean)
	}
	return merged
}

// rounded drops the digits that only take room. Sizes in bytes stay whole.
func rounded(figure float64) float64 {
	if math.Abs(figure) >= 1000 {
		return math.Round(figure)
	}
	return math.Round(figure*1e4) / 1e4
}
