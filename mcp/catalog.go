package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A Tool describes one tool for people.
type Tool struct {
	Name        string
	Description string
	AliasFor    string
	Schema      json.Marshaler // of its arguments
	Required    []string       // its arguments
	Optional    []string
	Help        map[string]string // by argument: its type or values, and what it is for

	Least, Most safety.Level // the range of risk that a call can have
	Tier        safety.Tier  // the lowest that offers it
	Categories  []safety.Category
	AlwaysAsks  bool // every call needs approval
	Advanced    bool // it needs PVE_MODULE_MODE=advanced
}

// Tools returns the tools that a server with these settings offers, by name.
func Tools(settings config.Tools) ([]Tool, error) {
	selected, err := selectTools(settings)
	if err != nil {
		return nil, err
	}
	tools := make([]Tool, len(selected))
	for i, t := range selected {
		schema := t.InputSchema()
		tools[i] = Tool{
			Name: t.Name, Description: t.Description, AliasFor: t.AliasFor, Schema: schema, Required: schema.Required, Help: map[string]string{},
			Least: t.Least, Most: t.Most, Tier: t.Tier, Categories: t.Categories, AlwaysAsks: t.Gated(), Advanced: t.Advanced,
		}
		for pair := schema.Properties.Oldest(); pair != nil; pair = pair.Next() {
			values := strings.Join(lo.Map(pair.Value.Enum, func(value any, _ int) string { return fmt.Sprint(value) }), "|")
			tools[i].Help[pair.Key] = strings.TrimSpace(cmp.Or(values, pair.Value.Type) + "  " + pair.Value.Description)
			if !slices.Contains(schema.Required, pair.Key) {
				tools[i].Optional = append(tools[i].Optional, pair.Key)
			}
		}
	}
	return tools, nil
}
