package doctor

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A Status is how a check went.
type Status string

const (
	Green Status = "green"
	Red   Status = "red"
	Skip  Status = "skip"
)

// A Finding is one line of the report. A check may give several.
type Finding struct {
	Cluster string   `json:"cluster,omitempty"` // where there are several
	Check   string   `json:"check"`
	Status  Status   `json:"status"`
	Detail  string   `json:"detail"`
	Fix     string   `json:"fix,omitempty"` // of every red one
	Notes   []string `json:"notes,omitempty"`
}

func green(format string, args ...any) Finding {
	return Finding{Status: Green, Detail: fmt.Sprintf(format, args...)}
}

func skip(format string, args ...any) Finding {
	return Finding{Status: Skip, Detail: fmt.Sprintf(format, args...)}
}

func red(fix, format string, args ...any) Finding {
	return Finding{Status: Red, Detail: fmt.Sprintf(format, args...), Fix: fix}
}

func (f Finding) note(format string, args ...any) Finding {
	f.Notes = append(slices.Clip(f.Notes), fmt.Sprintf(format, args...))
	return f
}

// cleaned returns the finding without secrets, and without what could steer a terminal.
func (f Finding) cleaned(secrets []string) Finding {
	clean := func(text string) string {
		return strings.Map(func(r rune) rune {
			if r != '\n' && !unicode.IsPrint(r) {
				return ' '
			}
			return r
		}, safety.MaskText(text, secrets...))
	}
	f.Detail, f.Fix = clean(f.Detail), clean(f.Fix)
	for i, note := range f.Notes {
		f.Notes[i] = clean(note)
	}
	return f
}

// A Report is all the findings, in the order of the checks.
type Report struct {
	Version  int       `json:"version"` // of this format
	OK       bool      `json:"ok"`      // nothing is red
	Findings []Finding `json:"findings"`
}

// Print writes the finding for a person.
func (f Finding) Print(w io.Writer) {
	indented := strings.NewReplacer("\n", "\n        ").Replace
	fmt.Fprintf(w, "[%s] %s: %s\n", strings.ToUpper(string(f.Status)), strings.TrimSpace(f.Cluster+" "+shownName(f.Check)), indented(f.Detail))
	if f.Fix != "" {
		fmt.Fprintf(w, "    fix: %s\n", indented(f.Fix))
	}
	for _, note := range f.Notes {
		fmt.Fprintf(w, "    note: %s\n", indented(note))
	}
}
