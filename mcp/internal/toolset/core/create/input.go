package create

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

type input struct {
	Name     string    `json:"name" jsonschema_description:"With count, such as web-{n}."`
	From     string    `json:"from" jsonschema_description:"Template, OCI reference, ESXi guest, or part of the file name of a cloud image, OS template, OVA or ISO."`
	Node     string    `json:"node,omitempty"`
	Cores    int64     `json:"cores,omitempty" jsonschema:"minimum=1"`
	Memory   tool.Size `json:"memory,omitempty" jsonschema_description:"Such as 4G."`
	Disk     tool.Size `json:"disk,omitempty"`
	IP       string    `json:"ip,omitempty" jsonschema_description:"CIDR, or dhcp (default)."`
	Gateway  string    `json:"gateway,omitempty"`
	User     string    `json:"user,omitempty"`
	SSHKeys  tool.List `json:"ssh_keys,omitempty"`
	Start    *bool     `json:"start,omitempty"`
	Storage  string    `json:"storage,omitempty"`
	Bridge   string    `json:"bridge,omitempty"`
	VLAN     int64     `json:"vlan,omitempty"`
	VMID     int64     `json:"vmid,omitempty"`
	Tags     tool.List `json:"tags,omitempty"`
	Pool     string    `json:"pool,omitempty"`
	Linked   bool      `json:"linked,omitempty"`
	Count    int       `json:"count,omitempty" jsonschema:"minimum=1" jsonschema_description:"Counts name, ip and vmid up, and spreads them over the nodes."`
	Template bool      `json:"template,omitempty" jsonschema_description:"Make it a template."`
}

// wishes are the arguments, checked. A zero leaves the choice to the source.
type wishes struct {
	input
	memory  int64 // in MiB
	disk    int64 // in bytes
	address netip.Prefix
	gateway netip.Addr
	keys    string // one to a line
	tags    string
}

// Proxmox checks these only in a later step, which would leave half a guest behind.
var (
	hostName  = lazy.Regexp(`^([a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?\.)*[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?$`)
	publicKey = lazy.Regexp(`(^| )(ssh|ecdsa|sk)-\S+ AAAA\S+`)
	nextKey   = lazy.Regexp(`,\s*((ssh|ecdsa|sk)-\S+ AAAA)`)
)

const mostGuests = 100

// each returns the wishes for each guest.
func (in input) each() (all []wishes, err error) {
	switch count := max(in.Count, 1); {
	case count > mostGuests:
		return nil, tool.BadArgument("count must be at most %d.", mostGuests)
	case count > 1 && !strings.Contains(in.Name, "{n}"):
		return nil, tool.BadArgument("with count, name needs a place for the number, as in web-{n}.")
	case in.Template && lo.FromPtr(in.Start):
		return nil, tool.BadArgument("a template cannot run: leave out start.")
	}
	for i := range max(in.Count, 1) {
		own := in
		if own.Name = strings.ReplaceAll(in.Name, "{n}", strconv.Itoa(i+1)); in.VMID != 0 {
			own.VMID += int64(i)
		}
		if last := lo.LastOrEmpty(all).address; last.IsValid() {
			next := last.Addr().Next()
			if next == all[0].gateway || !last.Contains(next.Next()) { // the last one is for broadcasts
				return nil, tool.BadArgument("%d addresses from %s on reach the gateway or the end of the network: begin at another.", in.Count, in.IP)
			}
			own.IP = netip.PrefixFrom(next, last.Bits()).String()
		}
		w, err := own.read()
		if all = append(all, w); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (in input) read() (w wishes, err error) {
	w.input = in
	switch {
	case !hostName().MatchString(in.Name) || len(in.Name) > 253:
		return w, tool.BadArgument("name must be a host name: letters, digits, hyphens and dots.")
	case strings.Trim(in.Name, "0123456789") == "":
		return w, tool.BadArgument("name must not be a number, which would be taken for a VMID: give that as vmid.")
	case in.VMID != 0 && !reader.IsVMID(in.VMID):
		return w, tool.BadArgument("vmid must be from 100 to 999999999.")
	case in.VLAN < 0 || in.VLAN > 4094:
		return w, tool.BadArgument("vlan must be from 1 to 4094.")
	case strings.ContainsAny(in.User, " \t\r\n:"):
		return w, tool.BadArgument("user must be a login name.")
	}
	if w.memory, err = in.Memory.Memory(); err != nil {
		return w, err
	}
	if in.Memory != "" && w.memory < 16 {
		return w, tool.BadArgument("memory must be at least 16M.")
	}
	if w.disk, err = in.Disk.Bytes(tool.GiB); err != nil {
		return w, err
	}
	tags, err := in.Tags.Tags()
	if err != nil {
		return w, err
	}
	w.tags = strings.Join(tags, ";")
	for line := range strings.Lines(nextKey().ReplaceAllString(string(in.SSHKeys), "\n$1")) {
		if line = strings.TrimSpace(line); publicKey().MatchString(line) {
			w.keys += line + "\n"
		} else if line != "" {
			return w, tool.BadArgument("ssh_keys must be public keys, one to a line, as in a .pub file.")
		}
	}
	return w, w.readAddress()
}

func (w *wishes) readAddress() (err error) {
	if w.IP != "" && !strings.EqualFold(w.IP, "dhcp") {
		if w.address, err = netip.ParsePrefix(w.IP); err != nil {
			return tool.BadArgument("ip must be dhcp, or an address with its prefix length, such as 192.0.2.10/24.")
		}
	}
	if w.Gateway == "" {
		return nil
	}
	if w.gateway, err = netip.ParseAddr(w.Gateway); err != nil || w.gateway.BitLen() != w.address.Addr().BitLen() {
		return tool.BadArgument("gateway must be an address, and needs a fixed ip of the same family.")
	}
	return nil
}

// starts leaves a guest from ESXi off by default, since it has the MAC addresses of its source.
func (c *creation) starts() bool {
	return lo.FromPtrOr(c.Start, !c.Template && c.source.form != esxiGuest)
}

// holder is what the guest's name and VMID are held under.
func (w wishes) holder() string { return "the guest " + strings.ToLower(w.Name) }

func (w wishes) needsCloudInit() bool { return w.User != "" || w.keys != "" || w.IP != "" }

// checkFits refuses what the source cannot honour, rather than make a guest that nobody can enter.
func (c *creation) checkFits() error {
	var problem string
	switch s := c.source; {
	case c.Linked && s.form != template:
		problem = "only a template has linked clones: leave out linked"
	case (s.form == appliance || s.form == esxiGuest) && (c.User != "" || c.keys != "" || c.address.IsValid() || c.disk != 0):
		problem = "it brings its own disks, users and addresses: leave out disk, user, ssh_keys and ip"
	case s.form == esxiGuest && c.Count > 1:
		problem = "it keeps its MAC addresses, so there can be only one: leave out count"
	case s.form == ociImage && c.keys != "":
		problem = "it runs one program, and no SSH server: leave out ssh_keys"
	case s.form == iso && c.Template:
		problem = "a template of it would have an empty disk: install it first, or use a cloud image"
	case s.form == iso && (c.User != "" || c.keys != "" || c.address.IsValid()):
		problem = "its installer asks for the user and the address: leave out user, ssh_keys and ip, or use a cloud image"
	case s.kind == reader.Container && c.User != "" && c.User != "root":
		problem = "a container starts with root only: leave out user, and add one with guest_exec"
	case s.kind == reader.Container && s.form == template && c.keys != "":
		problem = "Proxmox cannot give keys to a cloned container: leave out ssh_keys and add them with guest_exec, or use an OS template"
	default:
		return nil
	}
	return fmt.Errorf("from is %s, and %s", c.source, problem)
}
