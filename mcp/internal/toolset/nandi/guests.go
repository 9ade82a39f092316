package nandi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

func offerGuests() {
	offer("qemu",
		listOrExplain("pve_list_qemu_vms", "List a node's VMs", "List the VMs on a node, with their state and load.", allOnNode((*api.Client).QemuGet), hiddenGuests),
		everywhere("listVMs", "List VMs", "List the VMs of one node or of all, each with its node.", (*api.Client).QemuGet).deprecated(),
		read("pve_get_qemu_status", "Show a VM", "Show a VM's power state and load.", onGuest((*api.Client).QemuStatusCurrentGet)).also("getVMStatus"),
		read("pve_get_qemu_config", "Show a VM's config", "Show a VM's hardware and options, including changes that wait for a restart.", onGuest((*api.Client).QemuConfigGet)),
	)
	offer("lxc",
		listOrExplain("pve_list_lxc_containers", "List a node's containers", "List the containers on a node, with their state and load.", allOnNode((*api.Client).LXCGet), hiddenGuests),
		everywhere("listContainers", "List containers", "List the containers of one node or of all, each with its node.", (*api.Client).LXCGet).deprecated(),
		read("pve_get_lxc_status", "Show a container", "Show a container's power state and load.", onGuest((*api.Client).LXCStatusCurrentGet)).also("getContainerStatus"),
		read("pve_get_lxc_config", "Show a container's config", "Show a container's resources and options, including changes that wait for a restart.", onGuest((*api.Client).LXCConfigGet)),
	)
}

type anyNodeIn struct {
	Node string `json:"node,omitempty" jsonschema_description:"Only this node. All if left out."`
	paging
}

// everywhere makes a row that lists the guests of all nodes, and names the nodes that did not answer.
func everywhere[T, Params any](name, title, description string, get func(*api.Client, context.Context, string, ...Params) ([]T, error)) row {
	return custom(name, title, description, func(ctx context.Context, call *tool.Call, in anyNodeIn) (answer, error) {
		c := call.View
		nodes, err := nodesFor(ctx, c, in.Node)
		if err != nil {
			return answer{}, err
		}
		var guests []map[string]any
		var unread []string
		for i, listed := range reader.Each(ctx, nodes, func(ctx context.Context, node api.NodeEntry) ([]map[string]any, error) {
			if node.Status == "offline" {
				return nil, errors.New("it is offline")
			}
			return guestsOn(ctx, c, node.Node, onNode(get))
		}) {
			if guests = append(guests, listed.Value...); listed.Err == nil {
				continue
			}
			unread = append(unread, fmt.Sprintf("The guests of %s are missing: %v.", nodes[i].Node, listed.Err))
			if len(unread) == len(nodes) {
				return answer{}, listed.Err
			}
		}
		a, err := pageOf(guests, in.Start)
		a.Notes = unread
		a.note(hiddenGuests(ctx, c, in, guests))
		return a, err
	})
}

func nodesFor(ctx context.Context, c *reader.View, only string) ([]api.NodeEntry, error) {
	if only != "" {
		return []api.NodeEntry{{Node: only}}, nil
	}
	nodes, err := c.API.NodesGet(ctx)
	slices.SortFunc(nodes, func(a, b api.NodeEntry) int { return cmp.Compare(a.Node, b.Node) })
	return nodes, err
}

// guestsOn returns Proxmox's own entries, with the node added.
func guestsOn[Out any](ctx context.Context, c *reader.View, node string, get typedCall[nodeIn, Out]) ([]map[string]any, error) {
	a, err := verbatim(ctx, c, get, nodeIn{node})
	if err != nil {
		return nil, err
	}
	whole, err := text.Reshape[any](a.Data)
	entries, _ := whole.([]any)
	var guests []map[string]any
	for _, entry := range entries {
		if guest, ok := entry.(map[string]any); ok {
			guest["node"] = node
			guests = append(guests, guest)
		}
	}
	return guests, err
}
