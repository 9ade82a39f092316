package text

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// A Doc is a result being written. Every method cleans what it is given, so
// only the caller decides where a line begins.
type Doc struct {
	b strings.Builder
}

// Line adds one line.
func (d *Doc) Line(format string, args ...any) {
	d.b.WriteString(strings.TrimRight(Line(fmt.Sprintf(format, args...)), " ") + "\n")
}

// Section adds a line after a blank one.
func (d *Doc) Section(format string, args ...any) {
	if d.b.Len() > 0 {
		d.b.WriteString("\n")
	}
	d.Line(format, args...)
}

// Quote adds untrusted lines, such as a log, behind a bar.
func (d *Doc) Quote(lines string) {
	d.b.WriteString(Quote(lines) + "\n")
}

// Append adds the text of another Doc.
func (d *Doc) Append(written string) {
	if written != "" {
		d.b.WriteString(written + "\n")
	}
}

// Table adds aligned columns. An empty cell shows as a dash.
func (d *Doc) Table(header []string, rows [][]string) {
	w := tabwriter.NewWriter(&d.b, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			// Two spaces part columns, so a cell may not hold them.
			if cells[i] = strings.Join(strings.Fields(Line(cell)), " "); cells[i] == "" {
				cells[i] = "-"
			}
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	w.Flush()
}

func (d *Doc) String() string {
	return strings.TrimRight(d.b.String(), "\n")
}
