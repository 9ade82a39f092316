package prompt

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/samber/lo"
)

// Form returns the message for a client's form, and whether that client shows every loss and command of it.
func (p Prompt) Form(client string) (message string, complete bool) {
	switch client = strings.ToLower(client); {
	case client == "proxmox-mcp call": // a terminal, which scrolls
		return p.Whole(), true
	case strings.Contains(client, "claude"): // it shows four lines, each cut at the window's width
		return p.compact(4, 72)
	case strings.Contains(client, "codex"): // it cuts at the window's height, and its own form needs half of 24 lines
		return p.compact(12, 72)
	case strings.Contains(client, "visual studio code") || strings.Contains(client, "vscod") || strings.HasPrefix(client, "code - "):
		message, complete = p.Brief()
		return asMarkdown(message), complete
	}
	return p.Brief()
}

// compact has only what a yes needs, wrapped to a narrow window.
func (p Prompt) compact(room, limit int) (message string, complete bool) {
	var parts [][]string // the lines of sentences that stand together
	joinable := false
	for _, b := range p.Blocks {
		sentence, last := b.sentence(), len(parts)-1
		switch {
		case b.Kind == Context:
			continue
		case b.Kind == Code:
			parts = append(parts, codeLines(b, limit))
		case joinable && len(wrap(strings.Join(parts[last], " ")+" "+sentence, limit)) == len(parts[last]):
			parts[last] = wrap(strings.Join(parts[last], " ")+" "+sentence, limit)
		default:
			parts = append(parts, wrap(sentence, limit))
		}
		joinable = b.Kind != Code
	}
	parts = slices.Insert(parts, min(len(parts), 1), wrap(p.WayBack, limit))
	lines := append(wrap(p.Title, limit), lo.Flatten(parts)...)
	return strings.Join(lines, "\n"), len(lines) <= room
}

// codeLines keeps every space. A line starts with a bar, and goes on behind dots.
func codeLines(b Block, limit int) (lines []string) {
	for i, code := range b.Items {
		line := lo.Ternary(i == 0, b.Label+": ", "| ")
		for _, r := range code {
			if columns(line+string(r)) > limit {
				lines, line = append(lines, line), "…"
			}
			line += string(r)
		}
		lines = append(lines, line)
	}
	return lines
}

// asMarkdown escapes all punctuation and keeps each line and space.
func asMarkdown(plain string) string {
	var b strings.Builder
	for _, r := range plain {
		if r < utf8.RuneSelf && (unicode.IsPunct(r) || unicode.IsSymbol(r)) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return strings.ReplaceAll(b.String(), "\n", "  \n")
}
