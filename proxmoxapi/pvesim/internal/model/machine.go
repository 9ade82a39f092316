package model

import "strings"

// A Machine is a VM of another hypervisor, with one disk and one NIC.
type Machine struct {
	Name, MAC, UUID      string
	EFI, Running, HasISO bool
}

// DiskID returns the volume of the machine's disk: in the OVA, or beside the config on ESXi.
func (v *Volume) DiskID() string {
	if v.Format == "ova" {
		return v.ID + "/disk1.vmdk"
	}
	return strings.TrimSuffix(v.ID, ".vmx") + ".vmdk"
}
