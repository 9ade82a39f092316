package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
)

// confirm asks a person. Anything but a yes is a no.
func (a *App) confirm(ctx context.Context, question string) bool {
	fmt.Fprintf(a.Err, "%s Type yes or no: ", question)
	answer := make(chan string, 1)
	go func() { answer <- readLine(a.In) }()
	select {
	case line := <-answer:
		word := strings.ToLower(strings.TrimSpace(line))
		return word == "yes" || word == "y"
	case <-ctx.Done():
		return false
	}
}

// readLine reads no further than the line's end, so the next question gets the next line.
func readLine(r io.Reader) string {
	var line []byte
	for b := make([]byte, 1); ; line = append(line, b[0]) {
		if _, err := io.ReadFull(r, b); err != nil || b[0] == '\n' {
			return string(line)
		}
	}
}

func indent(text, prefix string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(prefix+line, " ")
	}
	return strings.Join(lines, "\n")
}
