package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

const (
	tierVariable    = "PVE_ACCESS_TIER"
	protectVariable = "PROXMOX_MCP_PROTECT"
	trustVariable   = "PROXMOX_MCP_TRUST"
)

// limits are the variables that can only narrow what the server does.
var limits = []string{
	tierVariable, protectVariable, "PVE_CATEGORIES", "PVE_TOOL_WHITELIST", "PVE_TOOL_BLACKLIST",
	"PROXMOX_DOWNLOAD_ALLOWED_HOSTS", "PROXMOX_DOWNLOAD_ALLOWED_SCHEMES",
}

// stricter combines what two sources give for a limit that an instance can store.
var stricter = map[string]func(a, b string) string{
	tierVariable: func(a, b string) string {
		var first, second safety.Tier
		_, _ = first.UnmarshalText([]byte(a)), second.UnmarshalText([]byte(b)) // both were checked
		return min(first, second).String()
	},
	protectVariable: func(a, b string) string { return strings.Join(slices.Concat(folded(a), folded(b)), ",") },
	trustVariable: func(a, b string) string {
		return strings.Join(lo.Intersect(folded(strings.ToLower(a)), folded(strings.ToLower(b))), ",")
	},
}

// tighten gives each stored limit the strictest value of all layers. A mistake in any of them counts.
func (l layer) tighten(layers []layer) {
	for name, combine := range stricter {
		var all []value
		for _, from := range layers {
			if v, ok := from[name]; ok {
				v.err = cmp.Or(v.err, checks[name](v.text))
				all = append(all, v)
			}
		}
		if i := slices.IndexFunc(all, func(v value) bool { return v.err != nil }); i >= 0 {
			l[name] = all[i]
			continue
		}
		for i, v := range all {
			if i > 0 {
				v.text = combine(l[name].text, v.text)
			}
			l[name] = v
		}
	}
}

// folded returns the selectors of a checked list without exclusions of their own, which would reach into another list.
func folded(list string) []string {
	selectors, _ := safety.ParseSelectors(list)
	return lo.Map(selectors, func(s safety.Selector, _ int) string { return string(s) })
}

func checkSelectors(text string) error {
	_, err := safety.ParseSelectors(text)
	return err
}

// limitMeantBy returns the limit that an unknown name seems to stand for, or "".
func limitMeantBy(name string) string {
	stem := func(name string) (string, bool) {
		for _, prefix := range []string{"PROXMOX_MCP_", "PVE_MCP_", "PROXMOX_", "PVE_", "NANDI_"} {
			if rest, ok := strings.CutPrefix(name, prefix); ok {
				return rest, true
			}
		}
		return name, false
	}
	name = strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	typed, ours := stem(name)
	if ours && slices.Contains([]string{"TIER", "READ_ONLY", "READONLY"}, typed) {
		return tierVariable
	}
	if typed == "PROJECT" { // one letter from PROTECT, and a word of its own
		return ""
	}
	for _, limit := range limits {
		wanted, _ := stem(limit)
		if levenshtein.ComputeDistance(name, limit) <= 2 || ours && (levenshtein.ComputeDistance(typed, wanted) <= len(wanted)/3 || strings.HasPrefix(typed, wanted)) {
			return limit
		}
	}
	return ""
}

// noticeMisspelt looks for names that nearly are a variable's. A misspelt limit
// would limit nothing, so it stops the start.
func (r *reading) noticeMisspelt(names []string) {
	for _, name := range names {
		if _, known := variableNamed(name); known {
			continue
		}
		if limit := limitMeantBy(name); limit != "" {
			r.mistakes = append(r.mistakes, mistake{limit, name, fmt.Errorf("it is not a setting, so it would limit nothing: write %s, or unset it", limit)})
			continue
		}
		for _, variable := range Variables() {
			if variable.Kind != KindSystem && levenshtein.ComputeDistance(strings.ToUpper(name), variable.Name) <= len(variable.Name)/8 {
				r.warn("%s is not a setting, so it does nothing: did you mean %s?", name, variable.Name)
				break
			}
		}
	}
}
