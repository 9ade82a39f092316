package screen

import (
	"io"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

const (
	quiet, longest = 700 * time.Millisecond, 8 * time.Second
	mostText       = 256 << 10
)

var escapes = lazy.Regexp("\x1b(\\[[0-?]*[ -/]*[@-~]|\\][^\a\x1b]*(\a|\x1b\\\\)|[ -/]*[0-~])|\r")

// Converse types on a terminal, and returns the text that comes until that falls quiet. It closes the terminal.
func Converse(terminal io.ReadWriteCloser, input string) (string, error) {
	defer terminal.Close()
	if _, err := io.WriteString(terminal, input); err != nil {
		return "", err
	}
	silence := time.AfterFunc(3*quiet, func() { terminal.Close() })
	defer silence.Stop()
	var said []byte
	piece := make([]byte, 4096)
	for began := time.Now(); len(said) < mostText && time.Since(began) < longest; silence.Reset(quiet) {
		n, err := terminal.Read(piece)
		if said = append(said, piece[:n]...); err != nil {
			break
		}
	}
	return escapes().ReplaceAllString(string(said), ""), nil
}
