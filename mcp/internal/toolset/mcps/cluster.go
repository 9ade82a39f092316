package mcps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

func offerCluster() {
	offer("cluster", read("get_cluster_status", "Cluster status", "Show the cluster's quorum and its members.", onCluster((*api.Client).ClusterStatusGet)))
	offer("storage", read("get_storage", "Storage", "List the storages as configured, with their type and the content they take.", onCluster((*api.Client).StorageGet)))
	offer("nodes",
		gather("get_nodes", "Nodes", "List the nodes with their state and load. One that is online has its full status under details.", listNodes),
		read("get_node_status", "Node status", "Show a node's load, memory, kernel and version.", onNode((*api.Client).NodeStatusGet)),
	)
	offer("monitoring",
		gather("get_node_syslog", "Syslog", "Read the newest lines of a node's system log, numbered.", readSyslog),
		gather("get_node_journal", "Journal", "Read the newest entries of a node's systemd journal. The first and last item are cursors.", readJournal),
	)
}

// leftOut is the note on a part of a list that could not be read.
func leftOut(what string, cause error) string {
	return fmt.Sprintf("Left out: %s (%s).", what, text.Shorten(cause.Error(), 200))
}

var errOffline = errors.New("the node is offline")

// extended returns an object of Proxmox's with members added or replaced.
func extended(object any, members map[string]any) (map[string]any, error) {
	all, err := text.Reshape[map[string]any](object)
	return lo.Assign(all, members), err
}

func listNodes(ctx context.Context, c *reader.View, _ none) (partial, error) {
	nodes, err := c.API.NodesGet(ctx)
	if err != nil {
		return partial{}, err
	}
	slices.SortFunc(nodes, func(a, b api.NodeEntry) int { return cmp.Compare(a.Node, b.Node) })
	var listed []any
	var notes []string
	for i, status := range reader.Each(ctx, nodes, func(ctx context.Context, n api.NodeEntry) (map[string]any, error) {
		if n.Status == "offline" {
			return nil, errOffline
		}
		details, err := c.Steady.NodeStatusGet(ctx, n.Node)
		if err != nil {
			return nil, err
		}
		return extended(n, map[string]any{"details": details})
	}) {
		if status.Err != nil {
			listed, notes = append(listed, nodes[i]), append(notes, leftOut("the details of "+nodes[i].Node, status.Err))
			continue
		}
		listed = append(listed, status.Value)
	}
	return partial{data: listed, notes: notes}, nil
}

const defaultLogLines = 50

type nodeLogIn struct {
	node
	Limit int64 `json:"limit,omitempty" jsonschema:"minimum=1,maximum=5000" jsonschema_description:"How many lines, 50 if left out."`
}

// readSyslog asks twice for a long log, since Proxmox pages from the oldest line.
func readSyslog(ctx context.Context, c *reader.View, in nodeLogIn) (partial, error) {
	var total int64
	limit := cmp.Or(in.Limit, defaultLogLines)
	lines, err := c.WithTotal(&total).NodeSyslogGet(ctx, in.Node, api.NodeSyslogGetParams{Limit: &limit})
	if err == nil && total > limit {
		lines, err = c.API.NodeSyslogGet(ctx, in.Node, api.NodeSyslogGetParams{Start: new(total - limit), Limit: &limit})
	}
	return partial{data: lines, keepEnd: true}, err
}

func readJournal(ctx context.Context, c *reader.View, in nodeLogIn) (partial, error) {
	lines, err := c.API.NodeJournalGet(ctx, in.Node, api.NodeJournalGetParams{LastEntries: new(cmp.Or(in.Limit, defaultLogLines))})
	return partial{data: lines, keepEnd: true}, err
}
