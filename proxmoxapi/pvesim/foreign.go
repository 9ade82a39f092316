package pvesim

import (
	"cmp"
	"fmt"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
)

// A ForeignVM can be imported. It has 2 cores, 4 GiB of memory, a 16 GiB disk and a NIC.
type ForeignVM struct {
	Name string
	// Storage holds it as Name.ova, or as a guest if it is of the type esxi. The default is local.
	Storage string
	EFI     bool
	// On ESXi, it runs or has an ISO in its CD drive.
	Running, HasISO bool
}

func (f ForeignVM) apply(s *setup) { s.finishes = append(s.finishes, f.add) }

func (f ForeignVM) add(c *model.Cluster) error {
	s, err := c.Storage(cmp.Or(f.Storage, "local"))
	if err != nil {
		return fmt.Errorf("foreign VM %s: %w", f.Name, err)
	}
	machine := &model.Machine{Name: f.Name, MAC: fmt.Sprintf("00:50:56:00:00:%02x", len(c.Volumes)%256), UUID: c.NewUUID(), EFI: f.EFI, Running: f.Running, HasISO: f.HasISO}
	for _, n := range c.Nodes {
		v := c.NewFile(s, n.Name, "import", f.Name+".ova", 16*model.GiB)
		if v.Machine = machine; s.Type == "esxi" {
			v.ID, v.Format = fmt.Sprintf("%s:ha-datacenter/datastore1/%s/%[2]s.vmx", s.ID, f.Name), "vmx"
		}
		c.AddVolume(v)
	}
	return nil
}
