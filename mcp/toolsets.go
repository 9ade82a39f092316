package mcp

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/api"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/mcps"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/nandi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

const allToolsets = "all"

var toolsets = map[string]func() []tool.Tool{"core": core.Tools, "api": api.Tools, "mcps": mcps.Tools, "nandi": nandi.Tools}

// coreSchemas has a line for each default tool, with its name and schema. make docs
// writes it, since making them anew would take a quarter of the server's start.
//
//go:embed schemas.gen.tsv
var coreSchemas []byte

var madeSchemas = sync.OnceValue(func() map[string]json.RawMessage {
	return lo.SliceToMap(slices.Collect(bytes.Lines(coreSchemas)), func(line []byte) (string, json.RawMessage) {
		name, schema, _ := bytes.Cut(line, []byte("\t"))
		return string(name), schema
	})
})

// toolsIn returns the tools of the named toolsets, each once, by name.
func toolsIn(names ...string) ([]tool.Tool, error) {
	valid := slices.Sorted(maps.Keys(toolsets))
	var chosen []string
	for _, name := range names {
		switch lower := strings.ToLower(name); {
		case lower == allToolsets:
			chosen = append(chosen, valid...)
		case lower == "core":
			chosen = append(chosen, lower, "api")
		case toolsets[lower] != nil:
			chosen = append(chosen, lower)
		default:
			return nil, fmt.Errorf("PROXMOX_MCP_TOOLSETS: %q is not a toolset: use %s or %s", name, strings.Join(valid, ", "), allToolsets)
		}
	}
	tools := lo.FlatMap(lo.Uniq(chosen), func(name string, _ int) []tool.Tool { return toolsets[name]() })
	if twice := lo.FindDuplicates(namesOf(tools)); len(twice) > 0 {
		return nil, fmt.Errorf("two tools are named %s, which is a bug in proxmox-mcp", twice[0])
	}
	slices.SortFunc(tools, func(a, b tool.Tool) int { return cmp.Compare(a.Name, b.Name) })
	return tools, nil
}

// selectTools applies the filters. Each of them only ever hides a tool.
func selectTools(settings config.Tools) ([]tool.Tool, error) {
	tools, toolsetErr := toolsIn(settings.Toolsets...)
	whitelist, whitelistErr := canonicalNames("PVE_TOOL_WHITELIST", settings.Whitelist, tools)
	blacklist, blacklistErr := canonicalNames("PVE_TOOL_BLACKLIST", settings.Blacklist, tools)
	inCategories := func(c safety.Category) bool { return slices.Contains(settings.Categories, c) }

	for i := range tools {
		if tools[i].Several = len(settings.Products) > 1; !tools[i].Several {
			tools[i].Listed = madeSchemas()[tools[i].Name]
		}
	}
	return slices.DeleteFunc(tools, func(t tool.Tool) bool {
		name := cmp.Or(t.AliasFor, t.Name)
		return t.Tier > settings.Tier ||
			len(settings.Products) > 0 && !slices.ContainsFunc(settings.Products, t.Serves) ||
			t.OnNodes && !bool(settings.NodeExec) ||
			t.Advanced && settings.ModuleMode != config.ModuleAdvanced ||
			len(settings.Categories) > 0 && len(t.Categories) > 0 && !slices.ContainsFunc(t.Categories, inCategories) ||
			len(whitelist) > 0 && !slices.Contains(whitelist, name) ||
			slices.Contains(blacklist, name)
	}), errors.Join(toolsetErr, whitelistErr, blacklistErr)
}

// canonicalNames resolves aliases. A tool of a toolset that is off is no
// mistake, but a name that no tool has is: it would fail to hide one.
func canonicalNames(variable string, listed []string, offered []tool.Tool) ([]string, error) {
	if len(listed) == 0 {
		return nil, nil
	}
	all, err := toolsIn(allToolsets)
	mistakes := []error{err}
	var canonical []string
	for _, name := range listed {
		i := slices.IndexFunc(all, func(t tool.Tool) bool { return strings.EqualFold(t.Name, name) })
		if i < 0 {
			mistakes = append(mistakes, fmt.Errorf("%s: %q is not a tool.%s The toolsets in use have: %s",
				variable, name, text.Suggest(name, namesOf(all)), text.Some(namesOf(offered), 40)))
			continue
		}
		canonical = append(canonical, cmp.Or(all[i].AliasFor, all[i].Name))
	}
	return canonical, errors.Join(mistakes...)
}

func namesOf(tools []tool.Tool) []string {
	return lo.Map(tools, func(t tool.Tool, _ int) string { return t.Name })
}
