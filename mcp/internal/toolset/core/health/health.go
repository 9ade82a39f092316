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
func Checks() []Check {
	return slices.Concat(quorumChecks, nodeChecks, diskChecks, storageChecks, cephChecks, haChecks, replicationChecks,
		backupChecks, softwareChecks, guestChecks, accessChecks)
}

// Report runs the checks and words the findings that are at least that severe.
// With a list of guests, only those have their config and snapshots read.
func Report(ctx context.Context, c *reader.View, least Severity, guests string) (string, error) {
	f, err := gather(ctx, c, guests)
	if err != nil {
		return "", err
	}
	f.protected = c.Protected
	checks := Checks()
	slices.SortStableFunc(checks, func(a, b Check) int { return a.Severity.rank() - b.Severity.rank() })

	var findings text.Doc
	found := map[Severity]int{}
	for _, check := range checks {
		evidence := check.find(f)
		if len(evidence) == 0 {
			continue
		}
		if found[check.Severity]++; check.Severity.rank() <= cmp.Or(least, Info).rank() {
			check.write(&findings, evidence)
		}
	}

	var d text.Doc
	d.Line("%s", headline(found, len(checks), len(f.gaps.reasons) > 0))
	if findings.String() != "" {
		d.Line("")
		d.Append(findings.String())
	}
	f.gaps.write(&d)
	return d.String(), nil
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
	for i := range evidence {
		evidence[i] = text.Shorten(evidence[i], 200)
	}
	d.Line("%s %s: %s", strings.ToUpper(string(c.Severity)), c.Code, c.Title)
	d.Line("  %s", text.Some(evidence, 6))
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
	return when(len(details) > 0, "%s (%s)", name, text.Some(details, 4))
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
		return each(f.guests, func(g guest) []string { return about(label(g.Guest), find(f, g)) })
	}
}

// label names a guest by both of the things that people know it by.
func label(g reader.Guest) string { return strings.TrimSpace(fmt.Sprint(g.VMID, " ", g.Name)) }

func usage(used, total *int64) string {
	return fmt.Sprintf("%s of %s", text.Percent(reader.Fraction(used, total)), text.Bytes(lo.FromPtr(total)))
}

const day = 24 * time.Hour
