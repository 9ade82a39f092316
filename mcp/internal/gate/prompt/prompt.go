// Package prompt words a plan for the person who approves it. It goes by the
// steps, so a change reads the same whichever tool recorded it.
package prompt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A Prompt is a plan in words.
type Prompt struct {
	Title   string
	Blocks  []Block // the most decisive first
	WayBack string
	Level   safety.Level
	Cluster string
	Steps   []string // each as it will be sent
	Tally   []string // like steps together
}

// A Block is one kind of thing that the person should know.
type Block struct {
	Label string
	Items []string
	Kind  Kind
	Count string // stands for the items of Names where they do not fit
	// Exception puts it before the other blocks that the first lines do not hold.
	Exception bool
}

func (b Block) sameAs() string { return b.Label + "\n" + strings.Join(b.Items, "\n") }

// A Kind says how a block is laid out, and whether a yes counts without it. Only Names and Context may be cut.
type Kind int

const (
	Fact  Kind = iota // sentences
	Loss              // phrases
	Names             // of guests
	Code              // lines
	Context
)

const (
	maxLines = 25
	width    = 100 // at which a line is taken to wrap
)

// sentence puts a block on one line. It is empty for code of several lines.
func (b Block) sentence() string {
	switch {
	case b.Kind == Code && len(b.Items) > 1:
		return ""
	case b.Kind == Code:
		return b.Label + ": " + b.Items[0]
	case b.Kind == Fact || b.Kind == Context:
		return strings.Join(b.Items, " ")
	}
	return b.Label + ": " + strings.Join(b.Items, ", ") + "."
}

// lines lays a block out whole.
func (b Block) lines() []string {
	switch b.Kind {
	case Code:
		return append([]string{b.Label + ":"}, lo.Map(b.Items, func(line string, _ int) string { return "| " + line })...)
	case Loss, Names:
		return wrap(b.sentence(), width)
	case Fact:
		if len(b.Items) > 10 { // as the settings of a new guest are
			return wrap(b.sentence(), width)
		}
	}
	return b.Items
}

func rows(lines ...string) int {
	return lo.SumBy(lines, func(line string) int { return max(1, (columns(line)+width-1)/width) })
}

// columns allows two for any character that may be wide.
func columns(s string) int {
	return utf8.RuneCountInString(s) + lo.CountBy([]rune(s), func(r rune) bool { return r >= 0x1100 && r != '→' && r != '…' })
}

// wrap breaks a line between words, and within one that is too long.
func wrap(s string, limit int) (lines []string) {
	line := ""
	for word := range strings.SplitAfterSeq(s, " ") {
		if line != "" && columns(line+strings.TrimRight(word, " ")) > limit {
			lines, line = append(lines, strings.TrimRight(line, " ")), ""
		}
		for _, r := range word {
			if r != ' ' && columns(line+string(r)) > limit {
				lines, line = append(lines, line), ""
			}
			line += string(r)
		}
	}
	return append(lines, line)
}

// lead returns the three lines that carry the decision, and the blocks that are not whole in them.
func (p Prompt) lead() (lines []string, rest []Block) {
	var parts []string
	for i, b := range p.Blocks {
		sentence := b.sentence()
		afterCode := i > 0 && p.Blocks[i-1].Kind == Code // it would read as a part of the command
		switch room := 2*width - columns(strings.Join(parts, " ")); {
		case b.Kind == Context || len(rest) > 0 && len(parts) > 0 || afterCode:
		case sentence != "" && columns(sentence) < room:
			parts = append(parts, sentence)
			continue
		case b.Kind == Code && len(parts) == 0:
			parts = append(parts, b.Label+": see below.")
		case b.Kind == Names:
			parts = append(parts, b.Label+": "+b.Count+".")
		case b.Kind != Code && room > width/2:
			parts = append(parts, text.Shorten(sentence, room-len(" (below)"))+" (below)")
		}
		rest = append(rest, b)
	}
	first, others := lo.FilterReject(rest, func(b Block, _ int) bool { return b.Kind == Loss || b.Exception })
	rest = slices.Concat(first, others)
	return []string{p.Title, cmp.Or(strings.Join(parts, " "), "It stops nothing and loses nothing."), p.WayBack, fmt.Sprintf("Risk: %s. Cluster: %s.", p.Level, p.Cluster)}, rest
}

// Full is all of the plan, with every step.
func (p Prompt) Full() string {
	lines, rest := p.lead()
	for _, b := range rest {
		lines = append(lines, b.lines()...)
	}
	return strings.Join(slices.Concat(lines, p.Steps), "\n")
}

// Brief fits one screen. It is complete if it still has every loss and command.
func (p Prompt) Brief() (brief string, complete bool) { return p.within(maxLines) }

// Whole is the brief form if that is complete, and otherwise the full one.
func (p Prompt) Whole() string {
	if brief, complete := p.Brief(); complete {
		return brief
	}
	return p.Full()
}

func (p Prompt) within(room int) (brief string, complete bool) {
	lines, rest := p.lead()
	room, complete = room-rows(lines...), true
	// What may not be cut gets its room first, but leaves a line for each list of names and for the steps.
	laid := make([][]string, len(rest))
	spare := 1 + lo.CountBy(rest, func(b Block) bool { return b.Kind == Names })
	for _, kinds := range [][]Kind{{Fact, Loss, Code}, {Names}, {Context}} {
		for i, b := range rest {
			if !slices.Contains(kinds, b.Kind) {
				continue
			}
			if b.Kind == Names {
				spare--
			}
			whole := b.lines()
			if laid[i] = fit(whole, room-spare); !slices.Equal(laid[i], whole) && b.Kind == Names {
				laid[i] = []string{text.Shorten(text.Shorten(b.Label, max(width-len(b.Count)-8, 40))+": "+b.Count+".", width-len("…"))}
				laid[i] = lo.Reject(laid[i], func(line string, _ int) bool { return strings.Contains(lines[1], line) })
			}
			complete = complete && (b.Kind == Names || b.Kind == Context || slices.Equal(laid[i], whole))
			room -= rows(laid[i]...)
		}
	}
	steps := lo.Ternary(rows(p.Steps...) <= room && len(p.Steps) <= 8, p.Steps, fit(p.Tally, room))
	return strings.Join(slices.Concat(lines, lo.Flatten(laid), steps), "\n"), complete
}

// fit keeps the first lines, and says how many it left out.
func fit(lines []string, room int) []string {
	if rows(lines...) <= room {
		return lines
	}
	if room < 1 {
		return nil
	}
	kept := 0
	for used := 1; used+rows(lines[kept]) <= room; kept++ {
		used += rows(lines[kept])
	}
	return append(lines[:kept:kept], "… and "+text.Count(len(lines)-kept, "more line")+", in the full plan.")
}
