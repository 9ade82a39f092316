package codec

import "net/url"

// Stand-ins for generated types, with every kind of field and tag, so that
// the codec's tests do not depend on a Proxmox release.

type sampleNIC struct {
	Bridge   *string           `json:"bridge,omitempty"`
	Firewall *bool             `json:"firewall,omitempty"`
	MAC      string            `json:"macaddr,omitempty" pve:"keyalias=model:virtio|e1000"`
	Model    string            `json:"model" pve:"default"`
	Rate     *float64          `json:"rate,omitempty"`
	Tag      *int64            `json:"tag,omitempty" pve:"alias=vlan"`
	Extra    map[string]string `json:"-"`
}

func (v sampleNIC) MarshalText() ([]byte, error) { return MarshalProperty(v) }

type sampleRetention struct {
	KeepLast *int64            `json:"keep-last,omitempty"`
	Extra    map[string]string `json:"-"`
}

func (v sampleRetention) MarshalText() ([]byte, error) { return MarshalProperty(v) }

type sampleResult struct {
	Name     string            `json:"name,omitempty"`
	VMID     int64             `json:"vmid"`
	Size     *int64            `json:"size,omitempty"`
	CPU      *float64          `json:"cpu,omitempty"`
	NUMA     *bool             `json:"numa,omitempty"`
	NUMANode map[int]string    `json:"numa[n],omitempty" pve:"indexed"`
	Net      map[int]sampleNIC `json:"net,omitempty" pve:"indexed"`
	Prune    *sampleRetention  `json:"prune,omitempty" pve:"object"`
	Keys     string            `json:"sshkeys,omitempty" pve:"percent"`
	Output   string            `json:"out,omitempty" pve:"bytes"`
	Tags     []string          `json:"tags,omitempty"`
	Counts   map[string]int64  `json:"counts,omitempty"`
	Children []sampleResult    `json:"children,omitempty"`
	Value    any               `json:"value,omitempty"`
	Extra    map[string]any    `json:"-"`
}

type sampleParams struct {
	Pos     int64             `json:"pos"`
	Name    *string           `json:"name,omitempty"`
	Force   *bool             `json:"force,omitempty"`
	Limit   *float64          `json:"limit,omitempty"`
	Command []string          `json:"command,omitempty"`
	Net     map[int]sampleNIC `json:"net,omitempty" pve:"indexed"`
	Prune   *sampleRetention  `json:"prune,omitempty"`
	Keys    *string           `json:"sshkeys,omitempty" pve:"percent"`
	Input   *string           `json:"input,omitempty" pve:"bytes"`
	Extra   url.Values        `json:"-"`
}
