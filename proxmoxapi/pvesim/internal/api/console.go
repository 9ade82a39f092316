package api

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

// A guest's terminal echoes what is typed, and its screen is plain blue.
// Nothing listens for SPICE or a tunnel. The tasks end as they do when nobody connects.
func (s *server) routeConsoles() {
	waiting := map[string]wire.Socket{} // by ticket, each for one connection
	s.handleGuest("POST /vncproxy", func(r guestCall, g *model.Guest) (any, error) {
		c := s.vncProxy(r, g)
		if r.Bool("websocket") || !s.AtLeast(9) { // or else the port speaks TLS
			serve := g.Screen
			if serve == nil {
				serve = stillScreen
			}
			waiting[c.Ticket] = func(viewer io.ReadWriter) { serve(cmp.Or(c.Password, c.Ticket[:8]), viewer) }
		}
		return c, nil
	})
	s.handleGuest("POST /termproxy", func(r guestCall, _ *model.Guest) (any, error) {
		c := s.openConsole(r)
		waiting[c.Ticket] = c.serveTerminal
		return c, nil
	})
	s.handleGuest("GET /vncwebsocket", func(r guestCall, _ *model.Guest) (any, error) {
		socket := waiting[r.String("vncticket")]
		if delete(waiting, r.String("vncticket")); socket == nil {
			return nil, &wire.Error{Status: http.StatusUnauthorized, Message: "permission denied - invalid PVEVNC ticket"}
		}
		return socket, nil
	})
	s.handleGuest("POST /spiceproxy", s.spiceProxy)
	s.handleCall("POST /mtunnel", s.migrationTunnel)
}

type console struct {
	User     string `json:"user"`
	Ticket   string `json:"ticket"`
	Port     string `json:"port"`
	UPID     string `json:"upid"`
	Cert     string `json:"cert,omitempty"`
	Password string `json:"password,omitempty"`
}

func (s *server) newTicket(kind string) string {
	return fmt.Sprintf("%s:%08X::%s", kind, s.Clock.Now().Unix(), base64.StdEncoding.EncodeToString([]byte(s.NewUUID())))
}

func (s *server) awaitConnection(job model.Job) string {
	job.Finish = func(*model.Task) error { return errors.New("connection timed out") }
	return s.Run(job).UPID()
}

func (s *server) openConsole(r guestCall) console {
	return console{User: r.Caller.ID, Ticket: s.newTicket("PVEVNC"), Port: "5900", UPID: s.awaitConnection(r.jobOfType("vncproxy"))}
}

func (s *server) vncProxy(r guestCall, g *model.Guest) console {
	c := s.openConsole(r)
	c.Cert = string(pem.EncodeToMemory(authority))
	graphical := g.Kind == model.VM && !strings.HasPrefix(g.Config["vga"], "serial")
	if r.Bool("generate-password") || s.AtLeast(9) && (graphical || r.Bool("websocket")) {
		c.Password = s.NewUUID()[:8]
		c.Ticket = c.Password + ":" + c.Ticket
	}
	return c
}

func (c console) serveTerminal(socket io.ReadWriter) {
	in := bufio.NewReader(socket)
	if login, _ := in.ReadString('\n'); login != c.User+":"+c.Ticket+"\n" {
		return
	}
	fmt.Fprint(socket, "OK")
	for {
		var first, second int64
		kind, err := in.ReadByte()
		switch kind {
		case '0':
			if _, err = fmt.Fscanf(in, ":%d:", &first); err == nil {
				_, err = io.CopyN(socket, in, first)
			}
		case '1':
			_, err = fmt.Fscanf(in, ":%d:%d:", &first, &second)
		}
		if err != nil {
			return
		}
	}
}

func hasSpice(g *model.Guest) bool {
	display := model.ParseProps(g.Config["vga"], "type")[""]
	return strings.HasPrefix(display, "qxl") || strings.HasPrefix(display, "virtio")
}

func (s *server) spiceProxy(r guestCall, g *model.Guest) (any, error) {
	title, n := g.String(), s.Node(g.Node)
	switch {
	case !g.Running:
		return nil, fmt.Errorf("%s not running", g)
	case g.Kind == model.VM && !hasSpice(g):
		return nil, errors.New("no spice port")
	case g.Config["name"] != "":
		title += " - " + g.Name()
	}
	const port = 61000
	return map[string]any{
		"type": "spice", "title": title, "tls-port": port, "password": model.Digest(s.NewUUID()), "delete-this-file": 1,
		"host":  fmt.Sprintf("pvespiceproxy:%08x:%d:%s:%d::%s", s.Clock.Now().Unix(), g.ID, g.Node, port, model.Digest(s.NewUUID())),
		"proxy": "http://" + cmp.Or(r.String("proxy"), fullName(n)) + ":3128",
		"ca":    strings.ReplaceAll(string(pem.EncodeToMemory(authority)), "\n", `\n`), "host-subject": strings.ReplaceAll(nodeSubject[1:], "/", ",") + fullName(n),
		"secure-attention": "Ctrl+Alt+Ins", "toggle-fullscreen": "Shift+F11", "release-cursor": "Ctrl+Alt+R",
	}, nil
}

// migrationTunnel is the receiving end of a migration from another cluster. It
// takes a free ID, and leaves an empty, locked guest there.
func (s *server) migrationTunnel(r guestCall) (any, error) {
	if r.node != s.LocalNode() {
		return nil, wire.BadParam("node", "node needs to be 'localhost' or local hostname '%s'", s.LocalNode())
	}
	for _, storage := range r.List("storages") {
		if err := cmp.Or(requireSpace(r.Request, storage), s.checkDiskStorage(r.kind, storage, r.node)); err != nil {
			return nil, err
		}
	}
	for _, bridge := range r.List("bridges") {
		if s.Node(r.node).Network[bridge] == nil {
			return nil, fmt.Errorf("bridge '%s' does not exist", bridge)
		}
	}
	if err := s.CheckQuorum(); err != nil {
		return nil, err
	}
	if err := s.CheckFreeID(r.id); err != nil {
		return nil, wire.BadParam("vmid", "unable to create empty %s config - %v", r.kind.Noun(), err)
	}
	s.NewGuest(r.kind, r.id, r.node).Config["lock"] = "create"
	return map[string]string{
		"ticket": s.newTicket("PVETUNNEL"), "upid": s.awaitConnection(r.jobOfType(r.kind.Pick("qmtunnel", "vzmtunnel"))),
		"socket": fmt.Sprintf(r.kind.Pick("/run/qemu-server/%d.mtunnel", "/run/pve/ct-%d.mtunnel"), r.id),
	}, nil
}
