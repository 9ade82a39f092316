package transport

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// maxLine is well above what a tool takes, so that a tool's own error names that limit.
const maxLine = 4 << 20

// Stdio returns a transport on a pair of streams. The SDK's own ends at a line
// that it cannot take, so those are answered here. ended is called when the input ends.
func Stdio(in io.Reader, out io.Writer, ended func()) sdk.Transport {
	taken, pass := io.Pipe()
	answers := &lockedWriter{out: out}
	go func() {
		lines := bufio.NewReaderSize(in, 64<<10)
		for {
			line, end, err := readLine(lines)
			if refusal := errorFor(line, end); refusal != nil {
				_, _ = answers.Write(refusal) // the SDK notices a client that has gone
			} else if len(line) > 0 {
				_, _ = pass.Write(append(line, '\n'))
			}
			if err != nil {
				ended()
				pass.CloseWithError(err)
				return
			}
		}
	}()
	return &sdk.IOTransport{Reader: taken, Writer: answers}
}

// readLine keeps the start of a line that is too long, and then also returns its end.
func readLine(r *bufio.Reader) (line, end []byte, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		if part, err = r.ReadSlice('\n'); len(line)+len(part) <= maxLine && end == nil {
			line = append(line, part...)
		} else {
			end = slices.Concat(end[max(len(end)-200, 0):], part[max(len(part)-200, 0):])
		}
	}
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))), end, err
}

// lastID finds an ID that comes last in its message, where some clients put it.
var lastID = lazy.Regexp(`"id"\s*:\s*(\d+|"[\w-]*")\s*(,\s*"jsonrpc"\s*:\s*"2.0"\s*)?}\s*$`)

// errorFor returns the error for a line that is not one JSON-RPC message.
func errorFor(line, end []byte) []byte {
	code, message := jsonrpc.CodeInvalidRequest, "a line must be one JSON-RPC 2.0 message, and not a batch"
	switch {
	case end != nil:
		message = fmt.Sprintf("the message is longer than the limit of %d MiB, and nothing was done", maxLine>>20)
	case len(line) == 0:
		return nil
	case !json.Valid(line):
		code, message = jsonrpc.CodeParseError, "the line is not JSON"
	case line[0] == '{':
		if _, err := jsonrpc.DecodeMessage(line); err == nil {
			return nil
		}
	}
	id := gjson.GetBytes(line, "id").Raw
	if last := lastID().FindSubmatch(end); last != nil && id == "" {
		id = string(last[1])
	}
	if kind := gjson.Parse(id).Type; kind != gjson.Number && kind != gjson.String || !json.Valid([]byte(id)) {
		id = "null"
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`+"\n", id, code, message)
}

type lockedWriter struct {
	mu  sync.Mutex
	out io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.out.Write(p)
}

func (*lockedWriter) Close() error { return nil }
