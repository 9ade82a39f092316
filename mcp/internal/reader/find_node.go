package reader

import (
	"fmt"
	"strings"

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
