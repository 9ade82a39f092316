package reader

import (
	"errors"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
)

// Node finds a node by its name.
func (r Resources) Node(name string) (Node, error) {
	var names []string
	for _, n := range r.Nodes {
		if strings.EqualFold(n.Name, strings.TrimSpace(name)) {
			return n, nil
		}
		names = append(names, n.Name)
	}
	if name == "" {
		return Node{}, fmt.Errorf("name one of the nodes: %s", text.Some(names, 32))
	}
	return Node{}, fmt.Errorf("no node is named %q. The nodes are: %s", text.Shorten(name, 100), text.Some(names, 32))
}

// NodesNamed finds nodes by names that somebody typed. None, all and * stand for every node.
func (r Resources) NodesNamed(names []string) (nodes []Node, err error) {
	if len(names) == 0 || len(names) == 1 && (names[0] == "*" || names[0] == "all") {
		return r.Nodes, lo.Ternary(len(r.Nodes) == 0, errors.New("the token sees no node"), nil)
	}
	for _, name := range names {
		n, err := r.Node(name)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, n)
	}
	return lo.UniqBy(nodes, func(n Node) string { return n.Name }), nil
}
