package create

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

type input struct {
	Name    string    `json:"name"`
	From    string    `json:"from" jsonschema_description:"Template, or part of the file name of a cloud image, OS template or ISO."`
	Node    string    `json:"node,omitempty"`
	Cores   int64     `json:"cores,omitempty" jsonschema:"minimum=1"`
	Memory  tool.Size `json:"memory,omitempty" jsonschema_description:"Such as 4G."`
	Disk    tool.Size `json:"disk,omitempty"`
	IP      string    `json:"ip,omitempty" jsonschema_description:"CIDR, or dhcp (default)."`
	Gateway string    `json:"gateway,omitempty"`
	User    string    `json:"user,omitempty"`
	SSHKeys tool.List `json:"ssh_keys,omitempty"`
	Start   *bool     `json:"start,omitempty"`
	Storage string    `json:"storage,omitempty"`
	Bridge  string    `json:"bridge,omitempty"`
	VLAN    int64     `json:"vlan,omitempty"`
	VMID    int64     `json:"vmid,omitempty"`
	Tags    tool.List `json:"tags,omitempty"`
	Pool    string    `json:"pool,omitempty"`
	Linked  bool      `json:"linked,omitempty"`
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
	tagName   = lazy.Regexp(`^\w[\w+.-]*$`)
	publicKey = lazy.Regexp(`(^| )(ssh|ecdsa|sk)-\S+ AAAA\S+`)
	nextKey   = lazy.Regexp(`,\s*((ssh|ecdsa|sk)-\S+ AAAA)`)
)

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
	tags := strings.FieldsFunc(string(in.Tags), func(r rune) bool { return strings.ContainsRune(",; ", r) })
	for _, tag := range tags {
		if !tagName().MatchString(tag) {
			return w, tool.BadArgument("the tag %.40q may hold only letters, digits and _+.-", tag)
		}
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

func (w wishes) starts() bool { return w.Start == nil || *w.Start }

// holder is what the guest's name and VMID are held under.
func (w wishes) holder() string { return "the guest " + strings.ToLower(w.Name) }

func (w wishes) needsCloudInit() bool { return w.User != "" || w.keys != "" || w.IP != "" }

// checkFits refuses what the source cannot honour, rather than make a guest that nobody can enter.
func (c *creation) checkFits() error {
	var problem string
	switch s := c.source; {
	case c.Linked && s.form != template:
		problem = "only a template has linked clones: leave out linked"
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
