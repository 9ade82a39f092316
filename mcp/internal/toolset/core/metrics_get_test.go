package core_test

import (
	"bytes"
	"image/png"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func TestMetricsGet(t *testing.T) {
	for release, pressure := range map[string]string{"8.4": "unavailable before", "9.2": "CPU pressure"} {
		token, auditor := as("PVEAuditor")
		sim := threeNodes(t, pvesim.Release(release), token,
			pvesim.VM{ID: 100, Name: "web", Running: true, Load: pvesim.Load{CPU: 0.5}}, pvesim.VM{ID: 101, Name: "off"},
			pvesim.Container{ID: 102, Name: "pve2", Running: true}, pvesim.VM{ID: 103, Node: "pve3", Running: true})
		sim.SetNodeOnline("pve3", false)
		c := mcptest.Dial(t, sim, auditor)
		for target, want := range map[string][]string{
			"web":        {"VM 100 (web) on pve1 over the last hour", "memory of 2G", "steady", pressure, "!root disk", "!Nothing was measured"},
			"off":        {"nothing was measured"},
			"guest:pve2": {"Container 102", "root disk of 8G"},
			"node:pve2":  {"Node pve2", "load average", pressure},
			"103":        {"VM 103"},
			"shared":     {"Storage shared over", "used of", "!ressure"},
			"pve2/local": {"Storage local on pve2"},
		} {
			c.OK("metrics_get", Args{"target": target}, want...)
		}
		c.Fails("metrics_get", Args{"target": "pve2"}, "node:pve2, guest:102")
		c.Fails("metrics_get", Args{"target": "local"}, "storage:pve1/local")
		c.Fails("metrics_get", Args{"target": "pve3"}, "offline")
		c.Fails("metrics_get", Args{"target": "shard"}, "Did you mean shared?")
	}
}

// A year of Proxmox VE 8 has one point a week, on Thursday at 00:00 UTC, and the VM has run for five days.
func TestMetricsOfAYearOnEachWeekday(t *testing.T) {
	const week = 7 * 24 * 60 * 60
	thursday := time.Unix(time.Now().Unix()/week*week, 0).UTC().Add(12 * time.Hour)
	for days := range 7 {
		sim := mcptest.Sim(t, pvesim.Release("8.4"), pvesim.Clock(thursday.AddDate(0, 0, days)), pvesim.VM{ID: 100, Running: true})
		want := "not counted as zero"
		if days >= 5 {
			want = "nothing was measured"
		}
		mcptest.Dial(t, sim, mcptest.Setup{}).OK("metrics_get", Args{"target": 100, "timeframe": "year"}, want)
	}
}

func TestMetricsChart(t *testing.T) {
	c := mcptest.Dial(t, mcptest.Sim(t, pvesim.VM{ID: 100, Running: true}), mcptest.Setup{})
	for target, timeframe := range map[string]string{"100": "month", "pve1": "2m", "local": "hour"} {
		result, err := c.CallTool(t.Context(), &sdk.CallToolParams{Name: "metrics_get", Arguments: Args{"target": target, "timeframe": timeframe, "chart": true}})
		if err != nil {
			t.Fatal(err)
		}
		content, ok := result.Content[len(result.Content)-1].(*sdk.ImageContent)
		if !ok {
			t.Fatalf("%s has no image: %s", target, mcptest.Text(result))
		}
		picture, err := png.Decode(bytes.NewReader(content.Data))
		if err != nil {
			t.Fatal(err)
		}
		coloured, width := 0, picture.Bounds().Dx()
		for i := range width * picture.Bounds().Dy() {
			if r, _, b, _ := picture.At(i%width, i/width).RGBA(); b > r+0x4000 {
				coloured++
			}
		}
		if coloured < 200 {
			t.Errorf("the chart of %s has only %d pixels of its first series", target, coloured)
		}
	}
}
