package api

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeHost() {
	s.handleNode("GET /version", func(_ *wire.Request, n *model.Node) (any, error) { return versionOf(n), nil })
	s.handleNode("POST /status", s.powerNode)
	s.handle("POST /nodes/{node}/wakeonlan", s.wakeNode)
	s.handleNode("GET /dns", func(_ *wire.Request, n *model.Node) (any, error) { return n.DNS, nil })
	s.handleNode("PUT /dns", writeDNS)
	s.handleNode("GET /hosts", func(_ *wire.Request, n *model.Node) (any, error) {
		return map[string]string{"data": n.Hosts, "digest": model.Digest(n.Hosts)}, nil
	})
	s.handleNode("POST /hosts", writeHosts)
	s.handleNode("GET /time", readTime)
	s.handleNode("PUT /time", func(r *wire.Request, n *model.Node) (any, error) {
		if !n.SetTimeZone(r.String("timezone")) {
			return nil, wire.BadParam("timezone", "No such timezone")
		}
		return nil, nil
	})
	s.handleNode("GET /config", readNodeConfig)
	s.handleNode("PUT /config", s.writeNodeConfig)
	s.handleNode("GET /report", s.report)
}

// handleNode registers a route below a node, such as "GET /dns".
func (s *server) handleNode(route string, h func(*wire.Request, *model.Node) (any, error)) {
	s.handle(strings.Replace(route, " ", " /nodes/{node}", 1), func(r *wire.Request) (any, error) {
		if err := s.CheckNode(r.String("node")); err != nil {
			return nil, err
		}
		return h(r, s.Node(r.String("node")))
	})
}

// startOnNode runs a task that does its work when its time is up.
func (s *server) startOnNode(r *wire.Request, taskType, id string, work func(*model.Task) error) (any, error) {
	return s.start(model.Job{Node: cmp.Or(r.String("node"), s.LocalNode()), Type: taskType, ID: id, User: r.Caller.ID, Finish: work})
}

// checkUnchanged fails if the request has a digest, and another than this.
func checkUnchanged(r *wire.Request, digest string) error {
	if given(r, "digest") && digest != "" && r.String("digest") != digest {
		return errModified
	}
	return nil
}

func versionOf(n *model.Node) map[string]string {
	return map[string]string{"release": n.Release(), "version": n.Version, "repoid": repoID}
}

// powerNode takes no time: a node that reboots is back for the next request.
func (s *server) powerNode(r *wire.Request, n *model.Node) (any, error) {
	if r.String("command") == "reboot" {
		s.Reboot(n)
	} else {
		s.PowerOff(n)
	}
	return nil, nil
}

func (s *server) wakeNode(r *wire.Request) (any, error) {
	name := r.String("node")
	if name == s.LocalNode() {
		return nil, model.Failf("'%s' is local node, cannot wake my self!", name)
	}
	if err := s.CheckNode(name); err != nil {
		return nil, err
	}
	n := s.Node(name)
	mac := model.ParseProps(n.Config["wakeonlan"], "mac")[""]
	if mac == "" {
		return nil, model.Failf("No wake on LAN MAC address defined for '%s'!", name)
	}
	if !n.Online {
		s.Boot(n)
	}
	return mac, nil
}

// writeDNS replaces all settings, so a server that is left out is gone.
func writeDNS(r *wire.Request, n *model.Node) (any, error) {
	n.DNS = model.Config{}
	if given(r, "search") {
		n.DNS["search"] = r.String("search")
	}
	var servers []string
	for _, key := range []string{"dns1", "dns2", "dns3"} {
		if address := r.String(key); address != "" && address != "0.0.0.0" && !slices.Contains(servers, address) {
			servers = append(servers, address)
			n.DNS[fmt.Sprint("dns", len(servers))] = address
		}
	}
	return nil, nil
}

var (
	hostName = lazy.Regexp(`^[.\-a-zA-Z0-9]+$`)
	spaces   = lazy.Regexp(`\s+`)
)

func writeHosts(r *wire.Request, n *model.Node) (any, error) {
	if err := checkUnchanged(r, model.Digest(n.Hosts)); err != nil {
		return nil, err
	}
	for line := range strings.Lines(r.String("data")) {
		if text := strings.TrimSpace(line); text == "" || text[0] == '#' {
			continue
		}
		fields := spaces().Split(strings.TrimRight(line, " \t\r\n"), -1) // an indented line has an empty address
		if _, err := netip.ParseAddr(fields[0]); err != nil {
			return nil, wire.BadParam("data", "Invalid IP '%s'", fields[0])
		}
		for _, name := range fields[1:] {
			if !hostName().MatchString(name) {
				return nil, wire.BadParam("data", "Invalid Hostname '%s'", name)
			}
		}
	}
	n.Hosts = r.String("data")
	return nil, nil
}

func readTime(_ *wire.Request, n *model.Node) (any, error) {
	now := n.Now()
	_, offset := now.Zone()
	return struct {
		Zone      string `json:"timezone"`
		Time      int64  `json:"time"`
		LocalTime int64  `json:"localtime"`
	}{n.TimeZone.String(), now.Unix(), now.Unix() + int64(offset)}, nil
}

// nodeDigest is empty for a node that has no configuration.
func nodeDigest(n *model.Node) string {
	if len(n.Config) == 0 {
		return ""
	}
	return model.Digest(n.Config)
}

func readNodeConfig(r *wire.Request, n *model.Node) (any, error) {
	result := map[string]any{}
	for key, value := range n.Config {
		if result[key] = value; key == "startall-onboot-delay" || key == "ballooning-target" {
			result[key] = n.Config.Int(key, 0)
		}
		result["digest"] = nodeDigest(n)
	}
	if r.Has("property") {
		maps.DeleteFunc(result, func(key string, _ any) bool { return key != r.String("property") })
	}
	return result, nil
}

func (s *server) writeNodeConfig(r *wire.Request, n *model.Node) (any, error) {
	if err := cmp.Or(checkUnchanged(r, nodeDigest(n)), s.CheckQuorum()); err != nil {
		return nil, err
	}
	for _, key := range r.Names() {
		if n.Config[key] = r.String(key); key == "description" && n.Config[key] != "" {
			n.Config[key] = strings.TrimRight(n.Config[key], "\n") + "\n"
		}
	}
	gone := append(r.List("delete"), "node", "digest", "delete")
	maps.DeleteFunc(n.Config, func(key, value string) bool { return value == "" || slices.Contains(gone, key) })
	return nil, nil
}

func (s *server) report(_ *wire.Request, n *model.Node) (any, error) {
	var text, versions strings.Builder
	section := func(title string) { fmt.Fprintf(&text, "\n==== %s ====\n", title) }
	command := func(line string, output any) { fmt.Fprintf(&text, "\n# %s\n%s", line, output) }
	for _, p := range n.Packages {
		if p.Listed {
			fmt.Fprintf(&versions, "%s: %s\n", p.Name, p.Version)
		}
	}
	section("general system info")
	command("hostname", n.Name+"\n")
	command("date -R", n.Now().Format(time.RFC1123Z)+"\n")
	command("pveversion --verbose", versions.String())
	command("cat /etc/hosts", n.Hosts)
	section("info about virtual guests")
	for _, g := range s.GuestsOn(n.Name) {
		command(fmt.Sprintf("cat /etc/pve/%s/%d.conf", g.Kind.Pick("qemu-server", "lxc"), g.ID), g.Config)
	}
	section("info about network")
	command("cat /etc/network/interfaces", n.Network)
	return text.String(), nil
}
