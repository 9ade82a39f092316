package prompt

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"github.com/tidwall/gjson"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A writer gathers the blocks of one prompt.
type writer struct {
	ctx   context.Context
	facts *reader.Facts
	view  *reader.View // reads each thing once
	plan  *plan.Plan
	many  bool // like steps are worded together
	lost  lossTally
	steps []*cluster.Step

	guests  []reader.Guest // the existing ones among the targets
	backups map[int64]reader.NewestBackup
	hit     map[string][]reader.Guest // by what happens to them
	handled map[int64]bool            // an earlier step moves or stops them
	losses  []string
	pruned  map[string]pruning // by storage
	reasons []string
	details []string
	each    []string // what the tally stands for
}

// Write words a plan whose steps have been judged.
func Write(ctx context.Context, c *cluster.Cluster, facts *reader.Facts, p *plan.Plan, steps []*cluster.Step) Prompt {
	w := &writer{ctx: ctx, facts: facts, plan: p, steps: steps, hit: map[string][]reader.Guest{}, handled: map[int64]bool{}, pruned: map[string]pruning{}}
	w.view, w.many = c.View.Once(), lo.Max(lo.Values(lo.CountValuesBy(steps, func(s *cluster.Step) string { return s.Route }))) > fewGuests
	for _, t := range p.Targets {
		if t.Guest != nil && !t.Absent {
			w.guests = append(w.guests, reader.GuestOf(t.Guest))
		}
	}
	if len(w.guests) <= fewGuests || p.Level == safety.Destructive || slices.ContainsFunc(steps, func(s *cluster.Step) bool { return len(codeOf(s)) > 0 }) {
		w.backups = c.View.NewestBackups(ctx, w.guests)
	}
	if p.Level == safety.Destructive {
		reader.Each(ctx, w.guests, w.view.Snapshots)
	}
	var code []Block
	temporary, workflow := temporaryGuests(steps), p.WayBack != ""
	for _, s := range steps {
		commands := codeOf(s)
		if temporary[s.GuestTarget] { // nothing of it outlasts the plan
			code = append(code, commands...)
			continue
		}
		if c := lo.FromPtr(s.Command); c.Fixed && workflow && len(commands) > 0 { // the same on every node
			commands[0].Items[0] = strings.TrimSuffix(strings.Replace(commands[0].Items[0]+"\n", " "+c.Node+"\n", " NODE", 1), "\n")
		}
		interrupts, loses := w.interruptions(s), w.lossesOf(s)
		// The phrase of the route comes first, and says less than what was found for this step.
		reasons, losses := s.Verdict.Reasons, s.Verdict.Losses
		if usual := safety.RateOperation(s.Decoded.Operation).Level; s.Request != nil && usual == safety.High && (interrupts || len(commands) > 0 && !s.Is("POST guest/monitor")) {
			reasons = lo.Drop(reasons, 1)
		} else if usual == safety.Destructive && loses {
			losses = lo.Drop(losses, 1)
		}
		code, w.reasons, w.losses = append(code, commands...), append(w.reasons, lo.Map(reasons, asSentence)...), append(w.losses, losses...)
	}
	for _, g := range w.guests {
		if lacks := w.backups[g.VMID].Lacks; len(lacks) > 0 && len(w.guests) > fewGuests {
			w.details = append(w.details, fmt.Sprintf("The backup of %s is without %s.", g.Short(), text.Some(lacks, 4)))
		}
	}
	notes := lo.Without(p.Notes, p.Cautions...)
	changes, written := changesOf(p, steps, w.many)
	if workflow { // its own cautions say what the steps add up to
		changes, written, w.reasons, notes = nil, nil, nil, append(notes, w.reasons...)
	}

	blocks := []Block{{Label: "Lost for good", Items: slices.Concat(w.prunedLosses(), w.lost.phrases(), w.losses), Kind: Loss}}
	for _, effect := range slices.Sorted(maps.Keys(w.hit)) {
		blocks = append(blocks, w.names(effect, w.hit[effect]))
	}
	blocks = slices.Concat(
		blocks, merged(lo.UniqBy(code, Block.sameAs)),
		[]Block{{Label: "Changes", Items: changes}}, lo.UniqBy(written, Block.sameAs), w.stagedEdits(),
		[]Block{{Label: "Mind", Items: slices.Concat(p.Cautions, w.reasons, w.unread())}}, w.leftOut(),
		[]Block{w.guestsBlock(), {Label: "Notes", Items: lo.Ternary(w.many, slices.Concat(p.Details, notes, w.each, w.details), slices.Concat(w.details, p.Details, notes)), Kind: Context}},
	)
	shown := Prompt{Title: p.Summary, WayBack: w.wayBack(), Level: p.Level, Cluster: c.Name, Tally: tally(steps)}
	clean := func(item string, _ int) string { return c.Mask(visible(item)) }
	for _, b := range blocks {
		if b.Kind != Code {
			b.Items = lo.Uniq(b.Items)
		}
		if b.Items = lo.Map(b.Items, clean); len(b.Items) > 0 {
			shown.Blocks = append(shown.Blocks, b)
		}
	}
	shown.Steps = lo.Map(lo.Map(steps, asSent), clean)
	return shown
}

// temporaryGuests are those that a plan makes and removes again.
func temporaryGuests(steps []*cluster.Step) map[*plan.Target]bool {
	return lo.FilterSliceToMap(steps, func(s *cluster.Step) (*plan.Target, bool, bool) {
		return s.GuestTarget, true, s.Is("DELETE guest") && lo.FromPtr(s.GuestTarget).Absent
	})
}

// merged puts more than two commands of one line each under one label.
func merged(code []Block) []Block {
	single, others := lo.FilterReject(code, func(b Block, _ int) bool { return b.Label == "Command" && len(b.Items) == 1 })
	if len(single) <= 2 {
		return code
	}
	return append(others, Block{Label: "Commands, one to a line", Kind: Code, Items: lo.Map(single, func(b Block, _ int) string { return b.Items[0] })})
}

func asSentence(phrase string, _ int) string {
	if rest, ok := strings.CutPrefix(phrase, "it "); ok {
		return "It " + rest + "."
	}
	if word, _, _ := strings.Cut(phrase, " "); slices.Contains([]string{"the", "a", "at", "less", "changing", "guest", "guests", "with", "root", "this", "before"}, word) {
		phrase = strings.ToUpper(phrase[:1]) + phrase[1:] // any other word is a key or a name
	}
	return phrase + "."
}

const fewGuests = 5

// names lists guests, and has their counts and selector for where they do not fit.
func (w *writer) names(label string, guests []reader.Guest) Block {
	guests = lo.UniqBy(guests, func(g reader.Guest) int64 { return g.VMID })
	byNode := lo.CountValuesBy(guests, func(g reader.Guest) string { return g.Node })
	nodes := lo.Map(slices.Sorted(maps.Keys(byNode)), func(node string, _ int) string { return fmt.Sprint(byNode[node], " on ", node) })
	count := text.Count(len(guests), "guest")
	if selector := gjson.GetBytes(w.plan.Args, "guests").String(); selector != "" {
		count += " of " + text.Shorten(visible(selector), 40)
	}
	count += lo.Ternary(len(nodes) == 1, " on "+lo.FirstOrEmpty(guests).Node, " ("+text.Some(nodes, 4)+")")
	return Block{Label: label, Items: lo.Map(guests, func(g reader.Guest, _ int) string { return g.Short() }), Kind: Names, Count: count}
}

// leftOut puts guests together that have the same reason.
func (w *writer) leftOut() []Block {
	const mostReasons = 6
	reason := plan.LeftOut.Why
	groups := lo.PartitionBy(w.plan.LeftOut, reason)
	if len(groups) > mostReasons {
		rest := lo.Map(lo.Flatten(groups[mostReasons:]), func(l plan.LeftOut, _ int) plan.LeftOut {
			return plan.LeftOut{Name: l.Name + " (" + reason(l) + ")", Reason: "other reasons"}
		})
		groups = append(groups[:mostReasons], rest)
	}
	return lo.Map(groups, func(group []plan.LeftOut, _ int) Block {
		names := lo.Map(group, func(l plan.LeftOut, _ int) string { return l.Name })
		return Block{Label: "Left out (" + reason(group[0]) + ")", Items: names, Kind: Names, Count: text.Count(len(group), "guest"), Exception: true}
	})
}

// guestsBlock describes a few guests. Of many it names those that no other block does.
func (w *writer) guestsBlock() Block {
	if len(w.guests) > fewGuests {
		named := lo.Keyify(lo.Map(lo.Flatten(lo.Values(w.hit)), func(g reader.Guest, _ int) int64 { return g.VMID }))
		return w.names(lo.Ternary(len(named) > 0, "Also", "Guests"), lo.Reject(w.guests, func(g reader.Guest, _ int) bool { return lo.HasKey(named, g.VMID) }))
	}
	targets := w.plan.TargetsByPath()
	return Block{Label: "Guests", Kind: Context, Items: lo.Map(w.guests, func(g reader.Guest, _ int) string {
		state, config := cmp.Or(g.Status, "state unknown"), reader.ValuesOf(targets[g.Path()+"/config"].Data)
		if config["template"] == "1" {
			state = "a template"
		}
		if config["lock"] != "" {
			state += ", locked by " + config["lock"]
		}
		return fmt.Sprintf("%s on %s: %s, %s.", g, g.Node, state, w.backups[g.VMID])
	})}
}

func (w *writer) stagedEdits() (blocks []Block) {
	for _, t := range w.plan.Targets {
		if t.Edits != "" {
			blocks = append(blocks, Block{Label: "Pending edits of " + Name(t) + ", whoever made them", Items: codeItems(t.Edits), Kind: Code})
		}
	}
	return blocks
}

func (w *writer) unread() (lines []string) {
	for _, t := range w.plan.Targets {
		if t.Unread != "" {
			lines = append(lines, fmt.Sprintf("%s could not be read, so it is not shown or checked again: %s", Name(t), t.Unread))
		} else if t.Absent && t == w.steps[0].ObjectTarget { // a later one may be made by the plan
			lines = append(lines, Name(t)+" does not exist at present.")
		}
	}
	return lines
}

// asSent writes a step as it will be sent, but for its credentials.
func asSent(s *cluster.Step, i int) string {
	r, params := s.AsRequest(), s.Decoded.ShownParams()
	words := []string{r.Method, unescaped(r.Path)}
	for _, name := range slices.Sorted(maps.Keys(r.Params)) {
		for _, value := range params[name] {
			words = append(words, quoted(name)+"="+quoted(value))
		}
	}
	return fmt.Sprintf("%d. %s", i+1, lo.Ternary(s.Sends(), strings.Join(words, " "), s.Label))
}

// quoted quotes a value that could otherwise hide a character or pass for two.
func quoted(value string) string {
	if q := strconv.Quote(value); value == "" || strings.Contains(value, " ") || q[1:len(q)-1] != value {
		return q
	}
	return value
}

// tally has one line for the steps of each route.
func tally(steps []*cluster.Step) []string {
	sending := lo.Filter(steps, func(s *cluster.Step, _ int) bool { return s.Sends() })
	return lo.Map(lo.PartitionBy(sending, func(s *cluster.Step) string { return s.Route }), func(alike []*cluster.Step, _ int) string {
		if len(alike) == 1 {
			return "Step: " + Title(alike[0]) + "."
		}
		return fmt.Sprintf("%d steps like: %s.", len(alike), Title(alike[0]))
	})
}
