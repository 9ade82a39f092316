package mcps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerGuest() {
	offer("qemu",
		gather("get_vms", "VMs", "List the VMs of the cluster, by VMID.", listGuests(reader.VM)),
		read("get_vm_status", "VM status", "Show a VM's power state and load.", onGuest((*api.Client).QemuStatusCurrentGet)),
		operation("delete_vm", "Delete a VM", "Delete a VM with its disks and snapshots. Backups stay.", reader.VM, deleteGuest).risk(safety.Destructive).gated(),
		change("convert_vm_to_template", "Make a VM a template", "Turn a stopped VM into a template to clone from. It can never run again.", onGuest((*api.Client).QemuTemplatePost)).
			risk(safety.High).gated().in("qemu", "templates"),
	)
	offer("lxc",
		gather("get_containers", "Containers", "List the containers of the cluster, by VMID.", listGuests(reader.Container)),
		read("get_container_status", "Container status", "Show a container's power state and load.", onGuest((*api.Client).LXCStatusCurrentGet)),
		read("get_container_ip", "Container addresses", "List a running container's interfaces with their addresses.", containerAddresses),
		operation("delete_container", "Delete a container", "Delete a container with its volumes and snapshots. Backups stay.", reader.Container, deleteGuest).risk(safety.Destructive).gated(),
		planned("convert_container_to_template", "Make a container a template", "Turn a stopped container into a template to clone from. It can never run again.", makeContainerTemplate).
			risk(safety.High).gated().in("lxc", "templates"),
	)
}

type listGuestsIn struct {
	Offset int `json:"offset,omitempty" jsonschema:"minimum=0" jsonschema_description:"How many to skip, to read on where a long list was cut."`
}

func listGuests(kind reader.Kind) func(context.Context, *reader.View, listGuestsIn) (partial, error) {
	return func(ctx context.Context, c *reader.View, in listGuestsIn) (partial, error) {
		r, err := c.Resources(ctx)
		if err != nil {
			return partial{}, err
		}
		var guests []api.ClusterResource
		for _, g := range r.Guests {
			if g.Kind == kind {
				g.Resource.Name, g.Resource.Status = g.Name, g.Status
				guests = append(guests, g.Resource)
			}
		}
		notes := []string{fmt.Sprintf("%d in all.", len(guests)), c.HiddenGuests(ctx)}
		if offline := r.OfflineNodes(); len(offline) > 0 {
			notes = append(notes, fmt.Sprintf("The state of those on an offline node (%s) is not known.", strings.Join(offline, ", ")))
		}
		return partial{data: guests[min(in.Offset, len(guests)):], notes: notes}, nil
	}
}

type interfaceAddresses struct {
	Interface string   `json:"interface"`
	Addresses []string `json:"addresses"`
}

func containerAddresses(ctx context.Context, c *api.Client, in guest) (partial, error) {
	interfaces, err := c.LXCInterfacesGet(ctx, in.Node, in.VMID.Int())
	if len(interfaces) == 0 {
		return partial{data: interfaces, notes: []string{"Only a running container has addresses."}}, err
	}
	var listed []interfaceAddresses
	for _, i := range interfaces {
		addresses := []string{}
		for _, a := range i.IPAddresses {
			addresses = append(addresses, fmt.Sprintf("%s/%d", a.IPAddress, lo.FromPtr(a.Prefix)))
		}
		if len(addresses) == 0 { // older releases give one of each family instead
			addresses = slices.DeleteFunc([]string{i.Inet, i.Inet6}, func(a string) bool { return a == "" })
		}
		listed = append(listed, interfaceAddresses{i.Name, addresses})
	}
	return partial{data: listed}, err
}

type deleteGuestIn struct {
	guest
	Force bool `json:"force,omitempty" jsonschema:"default=false" jsonschema_description:"Stop it first if it runs."`
	Purge bool `json:"purge,omitempty" jsonschema:"default=false" jsonschema_description:"Also take it out of backup jobs, replication and HA."`
}

func deleteGuest(ctx context.Context, c *reader.View, p *plan.Builder, g ops.Guest, in deleteGuestIn) error {
	err := ops.Delete{Stop: in.Force, Purge: in.Purge}.Record(ctx, c, p, g)
	if errors.Is(err, ops.ErrRunning) {
		err = fmt.Errorf("%w, or set force", err)
	}
	return err
}

// makeContainerTemplate watches the outcome itself, since Proxmox starts a task
// for this and does not tell its ID.
func makeContainerTemplate(ctx context.Context, c *reader.View, p *plan.Builder, in guest) error {
	g := in.as(reader.Container)
	if err := p.API.LXCTemplatePost(ctx, g.Node, g.VMID); err != nil {
		return err
	}
	p.Until(isTemplate(conversion{g, newestConversion(ctx, c, g)}), "%s is a template", g)
	return nil
}

type conversion struct {
	Guest       reader.Guest
	EarlierTask string
}

func newestConversion(ctx context.Context, c *reader.View, g reader.Guest) string {
	tasks, _ := c.API.NodeTasksGet(ctx, g.Node, api.NodeTasksGetParams{VMID: &g.VMID, TypeFilter: new("vztemplate"), Limit: new(int64(1))})
	return lo.FirstOrEmpty(tasks).UPID
}

var isTemplate = ops.Condition("is-template", func(ctx context.Context, c *reader.View, of conversion, _ *plan.Result) (bool, error) {
	if upid := newestConversion(ctx, c, of.Guest); upid != "" && upid != of.EarlierTask {
		return ops.Succeeded(ctx, c, upid)
	}
	config, err := c.Config(ctx, of.Guest)
	return config["template"] == "1", err
})
