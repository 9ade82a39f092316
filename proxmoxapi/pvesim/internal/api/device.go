package api

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeDevices() {
	s.handleNode("GET /disks/list", listDevices)
	s.handleDevice("GET /disks/smart", readSMART)
	s.handleDevice("POST /disks/initgpt", s.initGPT)
	s.handleDevice("PUT /disks/wipedisk", s.wipeDevice)
}

func (s *server) handleDevice(route string, h func(*wire.Request, *model.Node, *model.BlockDevice) (any, error)) {
	s.handleNode(route, func(r *wire.Request, n *model.Node) (any, error) {
		d, err := n.Device(r.String("disk"))
		if err != nil {
			return nil, err
		}
		return h(r, n, d)
	})
}

type deviceEntry struct {
	Path    string   `json:"devpath"`
	Parent  string   `json:"parent,omitempty"`
	Type    string   `json:"type"`
	Size    int64    `json:"size"`
	GPT     flag     `json:"gpt"`
	Used    string   `json:"used,omitempty"`
	Mounted flag     `json:"mounted,omitempty"`
	OSD     int      `json:"osdid"`
	OSDs    []string `json:"osdid-list"`
	*driveDetails
}

// driveDetails are what a whole disk has beyond a partition.
type driveDetails struct {
	Vendor  string `json:"vendor"`
	Model   string `json:"model"`
	Serial  string `json:"serial"`
	WWN     string `json:"wwn"`
	RPM     int    `json:"rpm"`
	Health  string `json:"health"`
	Wearout any    `json:"wearout"` // the percentage of its life that is left, or N/A
}

func isNVMe(d *model.BlockDevice) bool { return strings.HasPrefix(d.Path, "/dev/nvme") }

func smartHealth(d *model.BlockDevice) string {
	if d.SMARTOff {
		return "SMART Disabled"
	}
	if d.Failing {
		return "FAILED!"
	}
	return "PASSED"
}

func listDevices(r *wire.Request, n *model.Node) (any, error) {
	list, partitions := []deviceEntry{}, r.Bool("include-partitions")
	for _, d := range model.Sorted(n.Devices) {
		entry := deviceEntry{Path: d.Path, Parent: d.Parent, Type: "partition", Size: d.Size, GPT: flag(d.GPT), Used: n.Usage(d), Mounted: flag(d.Mounted), OSD: -1}
		if d.Parent == "" {
			id := model.Digest(n.Name, d.Path)
			entry.driveDetails = &driveDetails{"unknown", "Simulated_SSD", strings.ToUpper(id[:12]), "0x5" + id[12:27], 0, smartHealth(d), 100 - d.Wear}
			if entry.Type = "ssd"; isNVMe(d) {
				entry.Type = "nvme"
			}
			if r.Bool("skipsmart") {
				entry.Health, entry.Wearout = "UNKNOWN", "N/A"
			}
		}
		if partitions && len(n.Partitions(d)) > 0 {
			entry.Used = "partitions"
		}
		roomy := r.String("type") == "journal_disks" && (entry.Used == "partitions" && d.GPT || entry.Used == "LVM")
		if (partitions || d.Parent == "") && (!r.Has("type") || entry.Used == "" || roomy) {
			list = append(list, entry)
		}
	}
	return list, nil
}

type smartAttribute struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	Flags      string `json:"flags"`
	Value      int    `json:"value"`
	Normalized int    `json:"normalized"`
	Worst      int    `json:"worst"`
	Threshold  int    `json:"threshold"`
	Fail       string `json:"fail"`
	Raw        string `json:"raw"`
}

func newSMARTAttribute(id int, name string, value, threshold, raw int) smartAttribute {
	fail := "-"
	if value < threshold {
		fail = "NOW"
	}
	return smartAttribute{fmt.Sprintf("%3d", id), name, "PO--CK", value, value, value, threshold, fail, strconv.Itoa(raw)}
}

func readSMART(r *wire.Request, n *model.Node, d *model.BlockDevice) (any, error) {
	d = cmp.Or(n.Devices[d.Parent], d)
	result := struct {
		Health     string           `json:"health"`
		Type       string           `json:"type,omitempty"`
		Text       string           `json:"text,omitempty"`
		Wearout    *int             `json:"wearout,omitempty"`
		Attributes []smartAttribute `json:"attributes,omitempty"`
	}{Health: smartHealth(d)}
	spare, faults, hours := 100, 0, int(n.Clock.Since(n.Installed).Hours())
	if d.Failing {
		spare, faults = 3, 1872
	}
	switch {
	case r.Bool("healthonly"):
	case isNVMe(d):
		result.Type, result.Wearout = "text", new(100-d.Wear)
		result.Text = fmt.Sprintf("Available Spare: %d%%\nPercentage Used: %d%%\nPower On Hours: %d\nMedia and Data Integrity Errors: %d\n",
			spare, d.Wear, hours, faults)
	default:
		result.Type, result.Attributes = "ata", []smartAttribute{
			newSMARTAttribute(5, "Reallocated_Sector_Ct", spare, 10, faults), newSMARTAttribute(9, "Power_On_Hours", 99, 0, hours),
			newSMARTAttribute(177, "Wear_Leveling_Count", 100-d.Wear, 0, 30*d.Wear), newSMARTAttribute(194, "Temperature_Celsius", 66, 0, 34),
		}
	}
	return result, nil
}

func (s *server) initGPT(r *wire.Request, n *model.Node, d *model.BlockDevice) (any, error) {
	switch {
	case d.Parent != "":
		return nil, fmt.Errorf("%s is a partition", d.Path)
	case n.Usage(d) != "":
		return nil, fmt.Errorf("disk %s already in use", d.Path)
	}
	return s.startOnNode(r, "diskinit", path.Base(d.Path), func(*model.Task) error {
		d.GPT = true
		return nil
	})
}

func (s *server) wipeDevice(r *wire.Request, n *model.Node, d *model.BlockDevice) (any, error) {
	if err := n.CheckWipe(d); err != nil {
		return nil, err
	}
	return s.startOnNode(r, "wipedisk", path.Base(d.Path), func(t *model.Task) error {
		t.Logf("wiping block device %s", d.Path)
		n.Wipe(d)
		return nil
	})
}
