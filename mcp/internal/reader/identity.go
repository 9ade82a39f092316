package reader

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

var (
	uuidPattern = lazy.Regexp(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	macPattern  = lazy.Regexp(`(?i)[0-9a-f]{2}(:[0-9a-f]{2}){5}`)
	nicKey      = lazy.Regexp(`^net\d+$`)
)

// NICs returns the keys of a guest's network devices, sorted.
func (v Values) NICs() []string {
	var keys []string
	for key := range v {
		if nicKey().MatchString(key) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// MACs returns the addresses of a guest's network devices, in lower case and sorted.
func (v Values) MACs() (macs []string) {
	for _, key := range v.NICs() {
		macs = append(macs, macPattern().FindAllString(strings.ToLower(v[key]), 1)...)
	}
	slices.Sort(macs)
	return macs
}

// Identity returns what tells a guest's config from that of another with the
// same VMID: a VM's UUIDs, or else the MAC addresses, since a container has no
// UUID. It is empty where there are neither.
func (v Values) Identity() string {
	marks := uuidPattern().FindAllString(strings.ToLower(v["smbios1"]+" "+v["vmgenid"]), -1)
	return strings.Join(lo.CoalesceSliceOrEmpty(marks, v.MACs()), " ")
}

var bridgePattern = lazy.Regexp(`(?:^|,)bridge=([^,]+)`)

// Bridges returns the bridges and VNets that a guest's NICs are plugged into.
func (v Values) Bridges() []string {
	var bridges []string
	for _, key := range v.NICs() {
		if match := bridgePattern().FindStringSubmatch(v[key]); match != nil {
			bridges = append(bridges, match[1])
		}
	}
	slices.Sort(bridges)
	return slices.Compact(bridges)
}
