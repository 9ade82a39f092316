package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// members returns the nodes' names, sorted.
func (e *exam) members(ctx context.Context) (online, offline []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	nodes, err := e.api.NodesGet(ctx)
	for _, node := range nodes {
		if node.Status == "offline" {
			offline = append(offline, node.Node)
		} else {
			online = append(online, node.Node)
		}
	}
	slices.Sort(online)
	slices.Sort(offline)
	return online, offline, err
}

func (e *exam) nodes(ctx context.Context) Finding {
	online, offline, err := e.members(ctx)
	if err != nil {
		return red(tryAgain, "%v", err)
	}
	f := green("%d online: %s", len(online), some(online))
	if len(offline) > 0 {
		f = f.note("Offline, and so not checked: %s.", strings.Join(offline, ", "))
	}
	return f
}

func guests(kind, called string) func(*exam, context.Context) []Finding {
	return one(func(e *exam, ctx context.Context) Finding {
		resources, err := e.api.ClusterResourcesGet(ctx)
		if err != nil {
			return red(tryAgain, "%v", err)
		}
		resources = slices.DeleteFunc(resources, func(r proxmoxapi.ClusterResource) bool { return r.Type != kind })
		return green("%s that the token can see: %d", called, len(resources))
	})
}

// nodeStatus asks every node, since all but one answer through another.
func (e *exam) nodeStatus(ctx context.Context) []Finding {
	online, _, err := e.members(ctx)
	if err != nil {
		return []Finding{red(tryAgain, "%v", err)}
	}
	return eachNode(ctx, online, "answered", func(ctx context.Context, node string) (string, error) {
		_, err := e.api.NodeStatusGet(ctx, node)
		if errors.Is(err, proxmoxapi.ErrPermissionDenied) {
			return e.grantFix(), err
		}
		return "On that node, check `systemctl status pveproxy pvedaemon pve-cluster`, and that the other nodes reach its port 8006.", err
	})
}

// eachNode gives a red finding for each node that fails, and one green one for the rest.
func eachNode(ctx context.Context, nodes []string, did string, try func(ctx context.Context, node string) (fix string, err error)) []Finding {
	var findings []Finding
	var passed []string
	for _, node := range nodes {
		ctx, cancel := context.WithTimeout(ctx, 2*patience) // Proxmox itself gives up on a node after 30 s
		if fix, err := try(ctx, node); err != nil {
			findings = append(findings, red(fix, "%s: %v", node, err))
		} else {
			passed = append(passed, node)
		}
		cancel()
	}
	if len(passed) > 0 {
		findings = slices.Insert(findings, 0, green("%s %s", some(passed), did))
	}
	return findings
}

// protect finds selectors that name no guest, and so protect nothing.
func (e *exam) protect(ctx context.Context) Finding {
	if len(e.settings.Protect) == 0 {
		return green("no guest is protected")
	}
	resources, err := e.api.ClusterResourcesGet(ctx, proxmoxapi.ClusterResourcesGetParams{Type: new("vm")})
	if err != nil {
		return red(tryAgain, "%v", err)
	}
	var guests []safety.Guest
	for _, r := range resources {
		g := safety.NewGuest(*cmp.Or(r.VMID, new(int64)), r.Name, r.Node, r.Pool, r.Tags)
		g.Type = r.Type
		guests = append(guests, g)
	}
	if idle := safety.Unmatched(e.settings.Protect, guests); len(idle) > 0 {
		return red("Correct or remove it in PROXMOX_MCP_PROTECT, or with proxmox-mcp setup --protect. To see a pool's members the token needs Pool.Audit.",
			"no guest that the token can see matches %s", some(idle))
	}
	return green("every selector of the protected guests matches one")
}
