package nandi

import (
	"cmp"
	"context"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/param"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerTemplates() {
	offer("templates",
		list("pve_list_qemu_templates", "List VM templates", "List the VM templates on a node.",
			where(allOnNode((*api.Client).QemuGet), func(vm api.QemuStatus) bool { return lo.FromPtr(vm.Template) })),
		list("pve_list_iso_images", "List ISO images", "List the ISO images on a storage.", volumes(new("iso"))),
		list("pve_list_storage_templates", "List OS templates", "List the OS templates for containers on a storage.", volumes(new("vztmpl"))),
		read("pve_get_qemu_cloudinit_dump", "Show cloud-init data", "Show the cloud-init data that Proxmox makes from a VM's settings.", dumpCloudInit),
		planned("pve_set_qemu_cloudinit", "Set cloud-init",
			"Set a VM's cloud-init user, keys and network, for its next start. An empty string removes a setting.", setCloudInit).gated(),
		templateRow("pve_create_qemu_template"),
	)
}

// templateRow is offered under two names, in two categories.
func templateRow(name string) row {
	return submit(name, "Make a VM a template", "Turn a stopped VM into a template. It can then only be cloned, never started or turned back."+startsTask,
		onGuest((*api.Client).QemuTemplatePost)).risk(safety.High).gated()
}

type cloudInitDumpIn struct {
	guestIn
	Type string `json:"type,omitempty" jsonschema:"enum=user,enum=network,enum=meta" jsonschema_description:"Which part. user if left out."`
}

func dumpCloudInit(ctx context.Context, c *api.Client, in cloudInitDumpIn) (string, error) {
	return c.QemuCloudInitDumpGet(ctx, in.Node, in.VMID, api.QemuCloudInitDumpGetParams{Type: cmp.Or(in.Type, "user")})
}

type cloudInitSettings struct {
	User       *string `json:"ciuser,omitempty" jsonschema_description:"User to set up in place of the image's own."`
	Password   *string `json:"cipassword,omitempty" jsonschema_description:"That user's password."`
	SSHKeys    *string `json:"sshkeys,omitempty" jsonschema_description:"Public SSH keys as plain text, one a line."`
	IPConfig0  *string `json:"ipconfig0,omitempty" jsonschema_description:"Address of the first NIC: ip=dhcp, or ip=192.0.2.10/24,gw=192.0.2.1."`
	Nameserver *string `json:"nameserver,omitempty" jsonschema_description:"Addresses of DNS servers, separated by spaces."`
}

type cloudInitIn struct {
	guestIn
	cloudInitSettings
}

func setCloudInit(ctx context.Context, c *reader.View, p *plan.Builder, in cloudInitIn) error {
	var removed removals
	addresses, err := firstDevice[api.QemuIPConfig]("ipconfig0", removed.unlessEmpty("ipconfig0", in.IPConfig0))
	if err := cmp.Or(needsOne(in.cloudInitSettings), err); err != nil {
		return err
	}
	params := api.QemuConfigPutParams{
		CIUser: removed.unlessEmpty("ciuser", in.User), CIPassword: removed.unlessEmpty("cipassword", in.Password),
		SSHKeys: lo.EmptyableToPtr(param.PlainKeys(lo.FromPtr(removed.unlessEmpty("sshkeys", in.SSHKeys)))), Nameserver: removed.unlessEmpty("nameserver", in.Nameserver),
		IPConfig: addresses,
	}
	params.Delete = removed.list()
	if config, err := c.Config(ctx, in.as(reader.VM)); err == nil && !hasCloudInitDrive(config) {
		p.Note("The VM has no cloud-init drive, so these settings have no effect until it gets one.")
	}
	return p.API.QemuConfigPut(ctx, in.Node, in.VMID, params)
}

func hasCloudInitDrive(config reader.Values) bool {
	for _, value := range config {
		if strings.Contains(value, "cloudinit") && strings.Contains(value, "media=cdrom") {
			return true
		}
	}
	return false
}
