// Package health finds what is wrong with a cluster. The facts are read once,
// and each check is a function of them that is silent on what is unread.
package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// A Severity says how soon a finding needs a look.
type Severity string

const (
	Critical Severity = "critical" // something is down, or data is at risk
	Warning  Severity = "warning"  // it will become so if left
	Info     Severity = "info"     // it may well be intended
)

var severities = []Severity{Critical, Warning, Info}

func (s Severity) rank() int { return slices.Index(severities, s) }

// A Check looks for one problem. People filter on its code, so that never changes.
type Check struct {
	Code     string
	Severity Severity
	Title    string
	Fix      string
	find     finder
}

// A finder returns one piece of evidence for each thing that has the problem.
type finder func(*facts) []string

// Checks returns every check, those about the ground that the others stand on first.
func Checks() []Check { return slices.Concat(checksOf(spec.PVE), checksOf(spec.PBS)) }

func checksOf(product spec.Product) []Check {
	if product == spec.PBS {
		return slices.Clone(backupServerChecks)
	}
	return slices.Concat(quorumChecks, nodeChecks, diskChecks, storageChecks, cephChecks, haChecks, replicationChecks,
		backupChecks, softwareChecks, networkChecks, guestChecks, accessChecks)
}

// Report runs the checks and words the findings that are at least that severe.
// With a list of guests, only those have their config and snapshots read.
func Report(ctx context.Context, c *reader.View, least Severity, guests string) (string, error) {
	f, err := gather(ctx, c, guests)
	if err != nil {
		return "", err
	}
	checks := checksOf(c.Product)
	slices.SortStableFunc(checks, func(a, b Check) int { return a.Severity.rank() - b.Severity.rank() })

	var findings text.Doc
	found, ignored := map[Severity]int{}, 0
	for _, check := range checks {
		evidence, left := f.ignoring(check, c.Ignored)
		if ignored += left; len(evidence) == 0 {
			continue
		}
		if found[check.Severity]++; check.Severity.rank() <= cmp.Or(least, Info).rank() {
			check.write(&findings, evidence)
		}
	}

	var d text.Doc
	d.Line("%s", headline(found, len(checks), len(f.gaps.reasons) > 0))
	if ignored > 0 {
		d.Line("PROXMOX_MCP_HEALTH_IGNORE left out %s.", text.Count(ignored, "item"))
	}
	for _, line := range mistakes(c.Ignored) {
		d.Line("%s", line)
	}
	if findings.String() != "" {
		d.Line("")
		d.Append(findings.String())
	}
	f.gaps.write(&d)
	return d.String(), nil
}

// Evidence runs one check, and returns all that it found.
func Evidence(ctx context.Context, c *reader.View, code, guests string) (Check, []string, error) {
	check, found := lo.Find(Checks(), func(c Check) bool { return c.Code == code })
	if !found {
		return check, nil, fmt.Errorf("no check has the code %.60q.%s", code, text.Suggest(code, lo.Map(Checks(), func(c Check, _ int) string { return c.Code })))
	}
	if !slices.ContainsFunc(checksOf(c.Product), func(own Check) bool { return own.Code == code }) {
		return check, nil, nil
	}
	f, err := gather(ctx, c, guests)
	if err != nil {
		return check, nil, err
	}
	return check, check.find(f), nil
}

func headline(found map[Severity]int, checks int, partial bool) string {
	line := fmt.Sprintf("%d critical, %s and %d info from %d checks", found[Critical], text.Count(found[Warning], "warning"), found[Info], checks)
	switch {
	case partial:
		return line + ". Not everything could be checked: see the end."
	case found[Critical]+found[Warning] == 0:
		return "Healthy: " + line + "."
	}
	return line + "."
}

func (c Check) write(d *text.Doc, evidence []string) {
	const most = 6
	cut := len(evidence) > most || slices.ContainsFunc(evidence, func(item string) bool { return len(item) > 200 })
	for i := range evidence {
		evidence[i] = text.Shorten(evidence[i], 200)
	}
	d.Line("%s %s: %s", strings.ToUpper(string(c.Severity)), c.Code, c.Title)
	d.Line("  %s%s", text.Some(evidence, most), lo.Ternary(cut, fmt.Sprintf(`. For all: {"check":%q}`, c.Code), ""))
	d.Line("  Fix: %s", c.Fix)
}

// when gives one piece of evidence if there is a problem.
func when(problem bool, format string, args ...any) []string {
	if !problem {
		return nil
	}
	return []string{fmt.Sprintf(format, args...)}
}

// each gathers the evidence of all items.
func each[T any](items []T, find func(T) []string) []string {
	var evidence []string
	for _, item := range items {
		evidence = append(evidence, find(item)...)
	}
	return evidence
}

// about puts the details of one thing behind its name. Without any there is no evidence.
func about(name string, details []string) []string {
	return when(len(details) > 0, "%s (%s)", name, strings.Join(details, ", "))
}

// perNode looks at each node that was asked.
func perNode(find func(node) []string) finder {
	return func(f *facts) []string {
		return each(f.nodes, func(n node) []string { return about(n.name, find(n)) })
	}
}

// perGuest looks at each guest whose config was read.
func perGuest(find func(*facts, guest) []string) finder {
	return func(f *facts) []string {
		return each(f.guests, func(g guest) []string { return about(g.Short(), find(f, g)) })
	}
}

func usage(used, total *int64) string {
	return fmt.Sprintf("%s of %s", text.Percent(reader.Fraction(used, total)), text.Bytes(lo.FromPtr(total)))
}

const day = 24 * time.Hour
