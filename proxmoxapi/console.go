package proxmoxapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/coder/websocket"
)

const (
	maxFrame     = 64 << 10 // Proxmox hangs up on a frame over 128 KiB
	terminalPing = 30 * time.Second
)

// A VNC is a guest's screen, as a stream of the RFB protocol.
type VNC struct {
	io.ReadWriteCloser
	// Password answers the server's VNC authentication, within 30 seconds.
	Password string
}

// VNC connects to a running guest's screen. ctx bounds only the connecting.
func (g Guest) VNC(ctx context.Context) (*VNC, error) {
	conn, ticket, err := g.console(ctx, "/vncproxy", LXCVNCProxyPostParams{WebSocket: new(true)}) // a VM takes the same
	if err != nil {
		return nil, err
	}
	return &VNC{framed{conn, func(p []byte) []byte { return p }}, cmp.Or(ticket.Password, ticket.Ticket[:min(8, len(ticket.Ticket))])}, nil
}

// A Terminal is a container's console, or a VM's first serial port.
type Terminal struct {
	io.ReadWriteCloser
	conn net.Conn
}

// Terminal connects to a running guest's terminal. ctx bounds only the connecting.
// Before April 2026, Proxmox took only a login with a password for this.
func (g Guest) Terminal(ctx context.Context) (*Terminal, error) {
	conn, ticket, err := g.console(ctx, "/termproxy", nil)
	if err != nil {
		return nil, err
	}
	limit, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	defer context.AfterFunc(limit, func() { conn.Close() })()
	answer := make([]byte, 2)
	if _, err = fmt.Fprintf(conn, "%s:%s\n", ticket.User, ticket.Ticket); err == nil {
		_, err = io.ReadFull(conn, answer)
	}
	if string(answer) != "OK" {
		conn.Close()
		return nil, fmt.Errorf("the terminal of guest %s refused its ticket, as older releases do for an API token: %w", g, errors.Join(ErrUnauthorized, err))
	}
	go func() { // it ends at the first ping after Close
		for err := error(nil); err == nil; _, err = conn.Write([]byte("2")) {
			time.Sleep(terminalPing)
		}
	}()
	return &Terminal{framed{conn, func(p []byte) []byte { return fmt.Appendf(nil, "0:%d:%s", len(p), p) }}, conn}, nil
}

// Resize tells the guest the size of the terminal.
func (t *Terminal) Resize(columns, rows int) error {
	_, err := fmt.Fprintf(t.conn, "1:%d:%d:", columns, rows)
	return err
}

// framed writes in pieces that Proxmox takes.
type framed struct {
	net.Conn
	wrap func([]byte) []byte
}

func (f framed) Write(p []byte) (n int, err error) {
	for piece := range slices.Chunk(p, maxFrame) {
		if _, err := f.Conn.Write(f.wrap(piece)); err != nil {
			return n, err
		}
		n += len(piece)
	}
	return n, nil
}

type consoleTicket struct {
	User     string `json:"user"`
	Ticket   string `json:"ticket"`
	Password string `json:"password"`
	Port     string `json:"port"`
}

func (g Guest) console(ctx context.Context, proxy string, params any) (_ net.Conn, ticket consoleTicket, err error) {
	if g, err = g.Refresh(ctx); err != nil {
		return nil, ticket, err
	}
	req, _ := newRequest(http.MethodGet, "/nodes/{node}/{type}/{vmid}/vncwebsocket", nil, g.Node, g.Type, g.VMID) // these values have just been used
	if _, _, err = g.client.direct(req); err == nil {
		ticket, err = guestCall[consoleTicket](ctx, g, http.MethodPost, proxy, params)
	}
	if err != nil {
		return nil, ticket, err
	}
	req.Params = url.Values{"port": {ticket.Port}, "vncticket": {ticket.Ticket}}
	t, x, _ := g.client.direct(req)
	// The library's handshake travels as our own request, with the client's address, login and trust.
	var refusal error
	handshake := roundTripFunc(func(upgrade *http.Request) (*http.Response, error) {
		x.upgrade = upgrade.Header
		if refusal = t.authenticate(ctx, x); refusal != nil {
			return nil, refusal
		}
		return x.raw, nil
	})
	socket, _, err := websocket.Dial(ctx, "wss://proxmox", &websocket.DialOptions{ //nolint:bodyclose // the socket owns it
		HTTPClient: &http.Client{Transport: handshake}, Subprotocols: []string{"binary"},
	})
	if err != nil {
		return nil, ticket, cmp.Or(refusal, err)
	}
	return websocket.NetConn(context.WithoutCancel(ctx), socket, websocket.MessageBinary), ticket, nil
}
