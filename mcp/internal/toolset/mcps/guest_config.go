package mcps

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/param"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerGuestConfig() {
	offer("qemu",
		read("get_vm_config", "VM config", "Show a VM's config.", func(ctx context.Context, c *api.Client, in vmConfigIn) (api.QemuConfig, error) {
			return c.QemuConfigGet(ctx, in.Node, in.VMID.Int(), api.QemuConfigGetParams{Current: in.Current})
		}),
		read("get_vm_pending", "Pending VM config", "Show a VM's config with the values that wait for its next start.", onGuest((*api.Client).QemuPendingGet)),
		planned("update_vm_config", "Change a VM's config", "Set keys of a VM's config. What a running VM cannot take at once waits for its next start, as get_vm_pending shows.", updateVM).
			risks(safety.Medium, safety.Destructive).gated(),
		planned("set_vm_cloudinit", "Set cloud-init values", "Set a VM's cloud-init values, which it reads at its next boot. An empty value removes one.", setCloudInit).
			risks(safety.Medium, safety.High).in("qemu", "templates"),
		unserved[regenerateIn]("regenerate_vm_config", "Regenerate a VM's identity",
			"Proxmox has no such operation. For a new MAC address, set netN without one through update_vm_config. clone_vm gives a copy new addresses and a new UUID."),
	)
	offer("lxc",
		read("get_container_config", "Container config", "Show a container's config.", onGuest((*api.Client).LXCConfigGet)),
		planned("update_container_config", "Change a container's config", "Set keys of a container's config. What a running one cannot take at once waits for its next start.", updateContainer).
			risks(safety.Medium, safety.Destructive),
		planned("update_container_resources", "Change a container's resources", "Set a container's cores, memory and swap, and grow its root disk.", updateContainerResources),
	)
}

type vmConfigIn struct {
	guest
	Current *bool `json:"current,omitempty" jsonschema_description:"Show the values in force, without the pending ones."`
}

type regenerateIn struct {
	guest
	Force bool `json:"force,omitempty"`
}

type updateGuestIn struct {
	guest
	Config map[string]any `json:"config" jsonschema_description:"Proxmox's keys with string, number or boolean values, such as {\"cores\": 4}. The key delete takes a comma list of keys to remove."`
}

// values writes the config as Proxmox takes it. The gate decides which keys may pass.
func (in updateGuestIn) values() (url.Values, error) {
	values := url.Values{}
	for _, key := range slices.Sorted(maps.Keys(in.Config)) {
		switch value := in.Config[key].(type) {
		case string:
			values.Set(key, value)
		case bool:
			values.Set(key, map[bool]string{false: "0", true: "1"}[value])
		case json.Number:
			n, _ := value.Float64() // Proxmox refuses 2.0 and 1e3 for an integer
			values.Set(key, strconv.FormatFloat(n, 'f', -1, 64))
		default:
			return nil, tool.BadArgument("config.%s must be a string, a number or a boolean.", text.Shorten(text.Line(key), 64))
		}
	}
	return values, nil
}

const noChanges = "No changes"

type updateVMIn struct {
	updateGuestIn
	Current *bool `json:"current,omitempty" jsonschema_description:"Apply what can be applied to the running VM. Proxmox always does, so false is refused."`
}

func updateVM(ctx context.Context, _ *reader.View, p *plan.Builder, in updateVMIn) error {
	if !lo.FromPtrOr(in.Current, true) {
		return noEquivalent("current=false", "a running VM takes at once whatever its hotplug setting allows, so leave it out")
	}
	values, err := in.values()
	if err != nil || len(values) == 0 {
		p.Summary(noChanges)
		return err
	}
	params := api.QemuConfigPostParams{Extra: values}
	if values.Has("sshkeys") { // the field encodes them
		params.SSHKeys = new(param.PlainKeys(values.Get("sshkeys")))
		values.Del("sshkeys")
	}
	_, err = p.API.QemuConfigPost(ctx, in.Node, in.VMID.Int(), params)
	return err
}

func updateContainer(ctx context.Context, _ *reader.View, p *plan.Builder, in updateGuestIn) error {
	values, err := in.values()
	if err != nil || len(values) == 0 {
		p.Summary(noChanges)
		return err
	}
	return p.API.LXCConfigPut(ctx, in.Node, in.VMID.Int(), api.LXCConfigPutParams{Extra: values})
}

type containerResourcesIn struct {
	guest
	Cores    *int64 `json:"cores,omitempty" jsonschema:"minimum=1,maximum=32"`
	Memory   *int64 `json:"memory,omitempty" jsonschema:"minimum=16,maximum=131072" jsonschema_description:"In MiB."`
	Swap     *int64 `json:"swap,omitempty" jsonschema:"minimum=0,maximum=131072" jsonschema_description:"In MiB."`
	DiskSize int64  `json:"disk_size_gb,omitempty" jsonschema:"minimum=1,maximum=1000" jsonschema_description:"New size of the root disk in GiB. It cannot shrink."`
}

func updateContainerResources(ctx context.Context, _ *reader.View, p *plan.Builder, in containerResourcesIn) error {
	answerWithTask(p, in)
	var err error
	if cmp.Or(in.Cores, in.Memory, in.Swap) != nil {
		err = p.Step("set the limits").LXCConfigPut(ctx, in.Node, in.VMID.Int(), api.LXCConfigPutParams{Cores: in.Cores, Memory: in.Memory, Swap: in.Swap})
	}
	if err == nil && in.DiskSize > 0 {
		_, err = p.Step("grow rootfs").LXCResizePut(ctx, in.Node, in.VMID.Int(), api.LXCResizePutParams{Disk: "rootfs", Size: fmt.Sprintf("%dG", in.DiskSize)})
	}
	if p.Len() == 0 {
		p.Summary(noChanges)
	}
	return err
}

type cloudInitIn struct {
	guest
	User         *string `json:"ciuser,omitempty"`
	Password     *string `json:"cipassword,omitempty"`
	SSHKeys      *string `json:"sshkeys,omitempty" jsonschema_description:"Public keys, one a line, plain or URL-encoded."`
	IPConfig     *string `json:"ipconfig0,omitempty" jsonschema_description:"Such as ip=dhcp or ip=192.0.2.10/24,gw=192.0.2.1."`
	Nameserver   *string `json:"nameserver,omitempty"`
	SearchDomain *string `json:"searchdomain,omitempty"`
	Regenerate   *bool   `json:"regenerate,omitempty" jsonschema:"default=true" jsonschema_description:"Write the cloud-init drive anew now."`
}

func setCloudInit(ctx context.Context, c *reader.View, p *plan.Builder, in cloudInitIn) error {
	var removed []string
	set := func(key string, value *string) *string {
		if value != nil && *value == "" {
			removed = append(removed, key)
			return nil
		}
		return value
	}
	params := api.QemuConfigPostParams{
		CIUser: set("ciuser", in.User), CIPassword: set("cipassword", in.Password),
		Nameserver: set("nameserver", in.Nameserver), SearchDomain: set("searchdomain", in.SearchDomain),
	}
	if keys := set("sshkeys", in.SSHKeys); keys != nil {
		params.SSHKeys = new(param.PlainKeys(*keys))
	}
	if address := set("ipconfig0", in.IPConfig); address != nil {
		params.Extra = url.Values{"ipconfig0": {*address}}
	}
	params.Delete = lo.EmptyableToPtr(strings.Join(removed, ","))

	g := in.as(reader.VM)
	if config, err := c.Config(ctx, g); err == nil && !slices.ContainsFunc(slices.Collect(maps.Values(config)), cloudInitDrive().MatchString) {
		p.Note("The VM has no cloud-init drive, so it will not see these values until it gets one, such as ide2=local-lvm:cloudinit.")
	}
	var err error
	if cmp.Or(in.User, in.Password, in.SSHKeys, in.IPConfig, in.Nameserver, in.SearchDomain) != nil {
		_, err = p.Step("set the values").QemuConfigPost(ctx, g.Node, g.VMID, params)
	}
	if err == nil && lo.FromPtrOr(in.Regenerate, true) {
		err = p.Step("write the cloud-init drive").QemuCloudInitPut(ctx, g.Node, g.VMID)
	}
	if p.Len() == 0 {
		p.Summary(noChanges)
	}
	return err
}

var cloudInitDrive = lazy.Regexp(`^[\w.-]+:(\S*vm-\d+-)?cloudinit\b`)
