// Package diagnose finds out why a guest is slow or down. It reads the facts
// once; each check then adds its evidence, and a finding if they are bad.
package diagnose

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
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/metrics"
)

// A rank orders findings, the likeliest cause first.
type rank int

const (
	broken rank = iota
	strained
	contributing
	past
)

type finding struct {
	rank rank
	text string
}

type diagnosis struct {
	facts
	findings  []finding
	evidence  []string
	unchecked []string
}

// Guest returns the verdict on a guest, and the evidence for it.
func Guest(ctx context.Context, c *reader.View, log ChangeLog, ref string, window metrics.Window) (string, error) {
	r, err := c.Resources(ctx)
	if err != nil {
		return "", err
	}
	g, err := c.GuestIn(ctx, r, ref)
	if err != nil {
		return "", err
	}
	if g.Template {
		return fmt.Sprintf("Nothing is wrong: %s is a template, which never runs. guest_create makes a guest from it.", g), nil
	}
	d := diagnosis{facts: facts{resources: r, guest: g, window: window, since: time.Now().Add(-max(window.Length, 24*time.Hour))}}
	if d.host, err = r.Node(g.Node); err != nil {
		return "", err
	}
	if !g.Offline {
		if d.vitals, err = readVitals(ctx, c, g); err != nil {
			return "", err
		}
	}
	d.gather(ctx, c, log)

	checks := []func(){d.whyDown, d.bootOrder, d.storages, d.work, d.availability, d.recent}
	if d.vitals.executing() {
		checks = []func(){d.bootOrder, d.cpu, d.memory, d.pressure, d.disks, d.network, d.space, d.storages, d.hostLoad, d.work, d.availability, d.recent}
	}
	for _, check := range checks {
		check()
	}
	return d.String(), nil
}

func (d *diagnosis) find(r rank, format string, args ...any) {
	d.findings = append(d.findings, finding{r, fmt.Sprintf(format, args...)})
}

func (d *diagnosis) show(format string, args ...any) {
	d.evidence = append(d.evidence, fmt.Sprintf(format, args...))
}

// missing shows why something is not known, so that the verdict does not vouch for it.
func (d *diagnosis) missing(what string, err error) {
	d.show("%s: %s", what, reader.Unread(err))
	d.unchecked = append(d.unchecked, strings.ToLower(what))
}

func (d *diagnosis) String() string {
	var doc text.Doc
	doc.Line("%s", d.verdict())
	slices.SortStableFunc(d.findings, func(a, b finding) int { return cmp.Compare(a.rank, b.rank) })
	for i, f := range d.findings {
		doc.Line("%d. %s", i+1, f.text)
	}
	if d.vitals.executing() {
		doc.Section("Evidence, now and over the last %s:", d.window)
	} else if len(d.evidence) > 0 {
		doc.Section("Evidence:")
	}
	for _, line := range d.evidence {
		doc.Line("- %s", line)
	}
	return doc.String()
}

func (d *diagnosis) verdict() string {
	who := fmt.Sprintf("%s on %s", d.guest, d.guest.Node)
	switch {
	case d.guest.Offline:
		return fmt.Sprintf("Verdict: %s cannot be reached.", who)
	case d.vitals.state != reader.Running:
		return fmt.Sprintf("Verdict: %s is %s.", who, d.vitals.state)
	case !d.vitals.executing():
		return fmt.Sprintf("Verdict: %s stands still (%s).", who, d.vitals.qemuState)
	case len(d.findings) > 0:
		return fmt.Sprintf("Verdict: %s is running, with %s.", who, text.Count(len(d.findings), "problem"))
	}
	verdict := fmt.Sprintf("Verdict: nothing is wrong with how %s runs, as far as Proxmox can see.", who)
	if len(d.failures()) > 0 {
		verdict += " A recent task failed, though."
	}
	if len(d.unchecked) > 0 {
		verdict += " Not checked: " + strings.Join(d.unchecked, ", ") + "."
	}
	return verdict
}

// present returns a figure's mean over the last minutes, so that one spike
// decides nothing, or else its value of this moment.
func present(h metrics.History, series string, now *float64) (float64, bool) {
	if value, ok := h.Lately(series); ok {
		return value, true
	}
	return lo.FromPtr(now), now != nil
}

// earlier reports a strain that is over, if it lasted long enough to be felt.
func (d *diagnosis) earlier(h metrics.History, series string, level float64, what string) {
	if total, last := h.Above(series, level); total >= max(15*time.Minute, d.window.Length/20) {
		d.find(past, "Earlier, %s for %s in all, last %s.", what, text.Span(total), text.Ago(last))
	}
}

// course words a series over the window, to follow its present value.
func course(s metrics.Series) string {
	sum := s.Summary()
	if sum.Count == 0 {
		return ""
	}
	words := fmt.Sprintf(", mean %s, max %s", s.Unit.Format(sum.Mean), s.Unit.Format(sum.Max))
	if trend, _, moves := strings.Cut(s.Trend(), ","); moves {
		words += ", " + trend
	}
	return words
}
