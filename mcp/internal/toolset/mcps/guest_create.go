package mcps

import (
	"cmp"
	"context"
	"fmt"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/param"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerGuestCreate() {
	offer("qemu",
		planned("create_vm", "Create a VM", "Create a VM with one empty disk and one NIC. For a copy of a template, use clone_vm.", createVM).risks(safety.Medium, safety.High),
		change("clone_vm", "Clone a VM", "Copy a VM or a template.", func(ctx context.Context, c *api.Client, in cloneVMIn) (api.UPID, error) {
			return c.QemuClonePost(ctx, in.Node, in.Source.Int(), api.QemuClonePostParams{
				NewID: in.Target.Int(), Name: lo.EmptyableToPtr(in.Name), Target: lo.EmptyableToPtr(in.TargetNode), Full: new(lo.FromPtrOr(in.Full, true)),
				Storage: lo.EmptyableToPtr(in.Storage), Pool: lo.EmptyableToPtr(in.Pool), Snapname: lo.EmptyableToPtr(in.Snapshot),
			})
		}).risks(safety.Medium, safety.High),
	)
	offer("lxc",
		planned("create_container", "Create a container", "Create a container from an OS template, with one NIC that uses DHCP.", createContainer).risks(safety.Medium, safety.High),
		change("clone_container", "Clone a container", "Copy a container or a template. A running one is copied only from a snapshot.", func(ctx context.Context, c *api.Client, in cloneContainerIn) (api.UPID, error) {
			return c.LXCClonePost(ctx, in.Node, in.Source.Int(), api.LXCClonePostParams{
				NewID: in.Target.Int(), Hostname: lo.EmptyableToPtr(in.Hostname), Target: lo.EmptyableToPtr(in.TargetNode), Full: new(lo.FromPtrOr(in.Full, true)),
				Storage: lo.EmptyableToPtr(in.Storage), Pool: lo.EmptyableToPtr(in.Pool), Snapname: lo.EmptyableToPtr(in.Snapshot),
			})
		}).risks(safety.Medium, safety.High),
	)
}

type newGuest struct {
	Node    string `json:"node" jsonschema_description:"Node to create it on."`
	VMID    vmid   `json:"vmid" jsonschema_description:"An unused ID."`
	Storage string `json:"storage,omitempty" jsonschema_description:"Storage for its disk. If left out, the one with the most room."`
	Bridge  string `json:"network_bridge,omitempty" jsonschema:"default=vmbr0"`
	Start   bool   `json:"start_after_create,omitempty" jsonschema:"default=false"`
}

func (in newGuest) bridge() string { return cmp.Or(in.Bridge, "vmbr0") }

// newDisk returns what has Proxmox allocate a volume.
func (in newGuest) newDisk(ctx context.Context, c *reader.View, content string, gibibytes int64) (string, error) {
	storage, err := storageFor(ctx, c, in.Node, in.Storage, content)
	return fmt.Sprintf("%s:%d", storage, gibibytes), err
}

type createVMIn struct {
	newGuest
	Name     string `json:"name" jsonschema:"maxLength=255" jsonschema_description:"A valid DNS name."`
	CPUs     int64  `json:"cpus,omitempty" jsonschema:"default=1,minimum=1,maximum=32" jsonschema_description:"Cores."`
	Memory   int64  `json:"memory,omitempty" jsonschema:"default=2048,minimum=512,maximum=131072" jsonschema_description:"In MiB."`
	DiskSize int64  `json:"disk_size,omitempty" jsonschema:"default=10,minimum=5,maximum=1000" jsonschema_description:"In GiB."`
	OSType   string `json:"ostype,omitempty" jsonschema_description:"Such as win11. If left out, l26 for Linux."`
	ISO      string `json:"iso,omitempty" jsonschema_description:"Volume ID of an image for its CD drive, from list_isos."`
}

func createVM(ctx context.Context, c *reader.View, p *plan.Builder, in createVMIn) error {
	disk, err := in.newDisk(ctx, c, "images", cmp.Or(in.DiskSize, 10))
	if err != nil {
		return err
	}
	params := api.QemuPostParams{
		VMID: in.VMID.Int(), Name: &in.Name, OSType: new(cmp.Or(in.OSType, "l26")), Start: lo.EmptyableToPtr(in.Start),
		Cores: new(cmp.Or(in.CPUs, 1)), Memory: &api.QemuMemory{Current: new(cmp.Or(in.Memory, 2048))},
		SCSIHW: new("virtio-scsi-single"), SCSI: map[int]api.QemuDisk{0: {File: disk}},
		Net: map[int]api.QemuNet{0: {Model: "virtio", Bridge: in.bridge()}},
	}
	if in.ISO != "" {
		params.IDE = map[int]api.QemuDisk{2: {File: in.ISO, Media: "cdrom"}}
	}
	_, err = p.API.QemuPost(ctx, in.Node, params)
	return err
}

type createContainerIn struct {
	newGuest
	OSTemplate   string `json:"ostemplate" jsonschema_description:"Volume ID of the template, from list_templates."`
	Hostname     string `json:"hostname,omitempty"`
	Cores        int64  `json:"cores,omitempty" jsonschema:"default=1,minimum=1,maximum=32"`
	Memory       int64  `json:"memory,omitempty" jsonschema:"default=512,minimum=16,maximum=131072" jsonschema_description:"In MiB."`
	Swap         *int64 `json:"swap,omitempty" jsonschema:"default=512,minimum=0,maximum=131072" jsonschema_description:"In MiB."`
	DiskSize     int64  `json:"disk_size,omitempty" jsonschema:"default=8,minimum=1,maximum=1000" jsonschema_description:"In GiB."`
	Password     string `json:"password,omitempty" jsonschema_description:"For root."`
	SSHKeys      string `json:"ssh_public_keys,omitempty" jsonschema_description:"Public keys for root, one a line, plain or URL-encoded."`
	Onboot       bool   `json:"onboot,omitempty" jsonschema:"default=false" jsonschema_description:"Start it when the node boots."`
	Nesting      bool   `json:"nesting,omitempty" jsonschema:"default=false" jsonschema_description:"Allow containers inside it, which Docker and recent systemd need."`
	Unprivileged *bool  `json:"unprivileged,omitempty" jsonschema:"default=true"`
}

func createContainer(ctx context.Context, c *reader.View, p *plan.Builder, in createContainerIn) error {
	disk, err := in.newDisk(ctx, c, "rootdir", cmp.Or(in.DiskSize, 8))
	if err != nil {
		return err
	}
	params := api.LXCPostParams{
		VMID: in.VMID.Int(), OSTemplate: in.OSTemplate, Hostname: lo.EmptyableToPtr(in.Hostname), Start: lo.EmptyableToPtr(in.Start), Onboot: lo.EmptyableToPtr(in.Onboot),
		Cores: new(cmp.Or(in.Cores, 1)), Memory: new(cmp.Or(in.Memory, 512)), Swap: new(lo.FromPtrOr(in.Swap, 512)),
		Password: lo.EmptyableToPtr(in.Password), SSHPublicKeys: lo.EmptyableToPtr(param.PlainKeys(in.SSHKeys)), Unprivileged: new(lo.FromPtrOr(in.Unprivileged, true)),
		RootFS: &api.LXCMountPoint{Volume: disk}, Net: map[int]api.LXCNet{0: {Name: "eth0", Bridge: in.bridge(), IP: "dhcp"}},
	}
	if in.Nesting {
		params.Features = &api.LXCFeatures{Nesting: new(true)}
	}
	_, err = p.API.LXCPost(ctx, in.Node, params)
	return err
}

type cloneIn struct {
	Node       string `json:"node" jsonschema_description:"Node that hosts the source."`
	Source     vmid   `json:"source_vmid"`
	Target     vmid   `json:"target_vmid" jsonschema_description:"An unused ID for the copy."`
	TargetNode string `json:"target_node,omitempty" jsonschema_description:"Another node for the copy, which needs shared storage at both ends. Without that, clone and then migrate."`
	Full       *bool  `json:"full,omitempty" jsonschema:"default=true" jsonschema_description:"Copy the disks. False links them to a template's."`
	Storage    string `json:"storage,omitempty" jsonschema_description:"Storage for a full copy's disks."`
	Pool       string `json:"pool,omitempty" jsonschema_description:"Pool to put the copy in."`
	Snapshot   string `json:"snapname,omitempty" jsonschema_description:"Copy this snapshot, not the present state."`
}

type cloneVMIn struct {
	cloneIn
	Name string `json:"name,omitempty"`
}

type cloneContainerIn struct {
	cloneIn
	Hostname string `json:"hostname,omitempty"`
}
