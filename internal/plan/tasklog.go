package plan

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
)

var (
	logPrefix = lazy.Regexp(`^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d:? )?(ERROR: )?(Backup of VM \d+ failed - |migration aborted \(duration [\d:]+\): )?`)
	complaint = lazy.Regexp(`(?i)^(E|kvm): |\b(error|failed|failure|unable|cannot|can't|could not|denied|refused|no space|not found|no such|timed out)\b`)
	// With these Proxmox goes on, so they and the complaint before them ended nothing.
	goesOn = lazy.Regexp(`(?i)\b(trying to continue|continuing|ignoring|ignored|retrying|trying again|falling back)\b`)
	aside  = lazy.Regexp(`(?i)^(TASK |INFO: |WARN|W: |stopping swtpm)|\bwarning: |aborting phase|found stale volume`)

	// These statuses say only that something went wrong.
	vagueStatus = lazy.Regexp(`exit code|exited with|^startup for container|^unexpected status`)
	warning     = lazy.Regexp(`^(?:\d{4}-\d\d-\d\d \d\d:\d\d:\d\d:? )?WARN: (.*)`)
)

// CauseIn returns what a failed task's log adds to its exit status. Of several
// complaints either end may be the cause, so it quotes the first and the last.
func CauseIn(log []string, status string) string {
	var complaints []string
	var last string
	for _, line := range log {
		switch bare := strings.TrimSpace(logPrefix().ReplaceAllString(line, "")); {
		case aside().MatchString(bare) || strings.Contains(status, bare):
		case goesOn().MatchString(bare):
			complaints = lo.DropRight(complaints, 1)
		case complaint().MatchString(line):
			complaints = append(complaints, text.Shorten(bare, 190))
		default:
			last = bare
		}
	}
	if own := lo.Filter(complaints, func(line string, _ int) bool { return strings.HasPrefix(line, "kvm: ") }); len(own) > 0 {
		complaints = own // QEMU's last words say why it exited
	}
	switch {
	case len(complaints) > 0:
		return strings.Join(slices.Compact([]string{complaints[0], complaints[len(complaints)-1]}), " … ")
	case vagueStatus().MatchString(status):
		return last
	}
	return ""
}

// WarningsIn returns the warnings in a task's log. One that ends in a colon takes the next lines along.
func WarningsIn(log []string) (warnings []string) {
	for i, line := range log {
		match := warning().FindStringSubmatch(line)
		if match == nil {
			continue
		}
		words := []string{match[1]}
		for _, next := range lo.Subset(log, i+1, 8) {
			if !strings.HasSuffix(match[1], ":") || aside().MatchString(next) {
				break
			}
			words = append(words, strings.Trim(next, "-"))
		}
		warnings = append(warnings, text.Shorten(strings.Join(lo.Compact(words), " "), 400))
	}
	return lo.Uniq(warnings)
}
