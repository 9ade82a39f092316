package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// ignoring runs a check, and counts the evidence that the settings leave out.
func (f *facts) ignoring(check Check, ignored []string) (evidence []string, left int) {
	all := check.find(f)
	rest := *f
	for _, entry := range ignored {
		code, selector, narrowed := strings.Cut(entry, "=")
		switch {
		case !strings.EqualFold(strings.TrimSpace(code), check.Code):
		case !narrowed:
			return nil, len(all)
		default:
			rest.drop(safety.Selector(strings.TrimSpace(selector)))
		}
	}
	if len(rest.Guests)+len(rest.nodes) == len(f.Guests)+len(f.nodes) {
		return all, 0
	}
	if evidence = check.find(&rest); len(evidence) >= len(all) { // the check is not about them
		return all, 0
	}
	return evidence, len(all) - len(evidence)
}

func (f *facts) drop(s safety.Selector) {
	f.Guests = lo.Reject(f.Guests, func(g reader.Guest, _ int) bool { return s.Matches(g.Guest) })
	f.guests = lo.Reject(f.guests, func(g guest, _ int) bool { return s.Matches(g.Guest.Guest) })
	f.backups.Guests = lo.Reject(f.backups.Guests, func(b reader.BackupStanding, _ int) bool { return s.Matches(b.Guest.Guest) })
	f.nodes = lo.Reject(f.nodes, func(n node, _ int) bool { return strings.EqualFold(string(s), "node:"+n.name) })
}

// mistakes names the entries of the setting that can have no effect.
func mistakes(ignored []string) (lines []string) {
	codes := lo.Map(Checks(), func(c Check, _ int) string { return c.Code })
	for _, entry := range ignored {
		code, selector, narrowed := strings.Cut(entry, "=")
		if code = strings.ToLower(strings.TrimSpace(code)); !slices.Contains(codes, code) {
			lines = append(lines, fmt.Sprintf("PROXMOX_MCP_HEALTH_IGNORE names %.60q, which is no check. Write code or code=selector.%s", code, text.Suggest(code, codes)))
		} else if _, err := safety.ParseSelectors(selector); narrowed && err != nil {
			lines = append(lines, fmt.Sprintf("PROXMOX_MCP_HEALTH_IGNORE has a bad selector for %s: %v.", code, err))
		}
	}
	return lines
}
