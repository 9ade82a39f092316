package wire

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// Proxmox's limits. net/http could give neither these nor its reason phrases,
// so this package speaks HTTP itself.
const (
	maxRequestLine = 520 << 10
	maxHeaderLines = 62
	maxHeaderBytes = 8<<10 - 1
	maxBody        = 512 << 10
	maxRequests    = 100 // on one connection
	idleTimeout    = 5 * time.Second
)

// errNoAnswer stands for a request to which Proxmox says nothing before it hangs up.
var errNoAnswer = errors.New("no answer")

// An incoming request is read up to its body.
type incoming struct {
	protocol string
	method   string
	target   string
	path     string // decoded
	query    string
	header   http.Header
	body     *bufio.Reader
	secure   bool
}

func (in *incoming) get(name string) string { return strings.Join(in.header.Values(name), ", ") }

func (in *incoming) length() int64 {
	length, _ := strconv.ParseInt(strings.TrimSpace(in.get("Content-Length")), 10, 64)
	return max(length, 0)
}

func (in *incoming) wantsClose() bool {
	if connection := in.get("Connection"); connection != "" {
		return strings.Contains(strings.ToLower(connection), "close")
	}
	return in.protocol == "HTTP/1.0"
}

// A patientConn gives up on a peer that stays silent for idleTimeout.
type patientConn struct {
	net.Conn
	upgraded bool // a WebSocket may
}

func (c *patientConn) Read(p []byte) (int, error) {
	deadline := time.Now().Add(idleTimeout)
	if c.upgraded {
		deadline = time.Time{}
	}
	if err := c.SetReadDeadline(deadline); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

// A peekedConn is read through the buffer that saw its first byte.
type peekedConn struct {
	net.Conn
	buffer *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.buffer.Read(p) }

// serve answers the requests of one connection, be it TLS or plain.
func (s *Server) serve(socket net.Conn) {
	const tlsHandshake = 0x16
	patient := &patientConn{Conn: socket}
	buffer := bufio.NewReader(patient)
	first, err := buffer.Peek(1)
	if err != nil {
		return
	}
	var conn net.Conn = peekedConn{socket, buffer}
	secure := first[0] == tlsHandshake
	if secure {
		conn = tls.Server(conn, s.tls)
	}
	reader := bufio.NewReaderSize(conn, uploadWindow)
	for served := 1; ; served++ {
		in := &incoming{protocol: "HTTP/1.0", header: http.Header{}, body: reader, secure: secure}
		out, err := s.exchange(in)
		if err != nil {
			return
		}
		if out.socket != nil && in.get("Sec-WebSocket-Version") == "13" {
			patient.upgraded = true
			out.socket.upgrade(conn, in)
			return
		}
		if out.fault != 0 {
			out.sabotage(conn, in)
			return
		}
		out.last = out.last || out.status >= 400 || len(out.body) == 0 || in.wantsClose() || served == maxRequests
		if _, err := conn.Write(out.bytes(in)); err != nil || out.last || !secure {
			hangUp(conn, socket)
			return
		}
	}
}

// hangUp ends our side and lets the peer finish, because closing on unread
// data resets the connection, which can destroy the answer.
func hangUp(conn, socket net.Conn) {
	for _, layer := range []net.Conn{conn, socket} {
		if half, ok := layer.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite() // the peer may be gone already
		}
	}
	_, _ = io.Copy(io.Discard, &patientConn{Conn: socket})
}

var (
	requestLine = lazy.Regexp(`(\S+) (\S+) HTTP/(\d+)\.(\d+)`)
	headerLine  = lazy.Regexp(`^([^:\s]+)\s*:\s*(.*)`)
	targetParts = lazy.Regexp(`^(?:(?:[a-zA-Z]+:)?//[^/?#]*)?([^?#]*)(?:\?([^#]*))?`)
)

// readHead reads the request line and the headers. A malformed head gets a reply.
func (in *incoming) readHead() (*reply, error) {
	var line string
	for line == "" {
		var err error
		if line, err = readLine(in.body, maxRequestLine); err != nil {
			return nil, err
		}
	}
	match := requestLine().FindStringSubmatch(line)
	if match == nil {
		return textReply(http.StatusBadRequest, "bad request"), nil
	}
	in.method, in.target = match[1], match[2]
	parts := targetParts().FindStringSubmatch(in.target)
	in.path, in.query = unescape(parts[1]), parts[2]
	version := match[3] + "." + match[4]
	if match[3] != "1" {
		return textReply(statusUnsupported, fmt.Sprintf("http protocol version %s not supported", version)), nil
	}
	if start, _, _ := strings.Cut(in.target, "/"); strings.Contains(start, "@") {
		return textReply(http.StatusBadRequest, "invalid url"), nil
	}
	in.protocol = "HTTP/" + version
	return in.readHeaders()
}

func (in *incoming) readHeaders() (*reply, error) {
	var previous []string
	for lines, room := 0, maxHeaderBytes; lines <= maxHeaderLines; lines++ {
		line, err := readLine(in.body, room)
		if line == "" {
			return nil, err
		}
		room -= len(line)
		switch match := headerLine().FindStringSubmatch(line); {
		case match != nil:
			in.header.Add(match[1], match[2])
			previous = in.header.Values(match[1])
		case line[0] != ' ' && line[0] != '\t':
			return textReply(statusUnsupported, "unable to parse request header"), nil
		case previous != nil:
			previous[len(previous)-1] += " " + strings.TrimSpace(line)
		}
	}
	return nil, errNoAnswer
}

func readLine(reader *bufio.Reader, limit int) (string, error) {
	var line []byte
	for {
		piece, more, err := reader.ReadLine()
		if err != nil {
			return "", err
		}
		if line = append(line, piece...); len(line) > limit {
			return "", errNoAnswer
		}
		if !more {
			return string(line), nil
		}
	}
}

// checkFraming refuses what Proxmox refuses before it looks at credentials.
func (in *incoming) checkFraming() *reply {
	switch in.method {
	case http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete:
	default:
		return &reply{status: http.StatusNotImplemented, message: fmt.Sprintf("method '%s' not available", in.method)}
	}
	switch encoding := in.get("Transfer-Encoding"); {
	case strings.EqualFold(encoding, "chunked"):
		return textReply(http.StatusNotImplemented, "chunked transfer encoding not supported")
	case encoding != "":
		return textReply(http.StatusNotImplemented, fmt.Sprintf("Unknown transfer encoding '%s'", encoding))
	case in.secure:
		return nil
	}
	status := http.StatusPermanentRedirect
	if in.method == http.MethodGet {
		status = http.StatusMovedPermanently
	}
	redirect := textReply(status, http.StatusText(status))
	redirect.header = http.Header{"Location": {"https://" + in.get("Host") + in.target}}
	return redirect
}
