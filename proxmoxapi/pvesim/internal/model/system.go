package model

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// System is the inside of a guest.
type System struct {
	Address      string   // what DHCP gives its first NIC; derived from the ID if empty
	AgentDown    bool     // the agent is configured, but does not answer
	Docker       bool     // it has a bridge of its own inside
	Subvolumes   []string // further mount points of its root file system
	HoldsDevices bool     // it does not release one that is unplugged
	Frozen       bool     // its file systems are
	Trimmed      bool     // its free space has been discarded since it started
	Files        map[string][]byte
	Keys         []string // typed on its console, oldest first

	processes map[int]*process
	lastPID   int
}

// Output is the result of a command.
type Output struct {
	Stdout, Stderr string
	ExitCode       int
	Duration       time.Duration // that it would take
}

// An Interface is a network device as the guest sees it.
type Interface struct {
	Name, MAC string
	Addresses []netip.Prefix
}

// GuestKernel is the kernel release of every Linux VM.
const GuestKernel = "6.12.48+deb13-amd64"

// Windows reports whether the guest runs Windows.
func (g *Guest) Windows() bool { return g.Kind == VM && strings.HasPrefix(g.Config["ostype"], "w") }

// AgentEnabled reports whether the VM is configured to have an agent.
func (g *Guest) AgentEnabled() bool { return IsOn(ParseProps(g.Config["agent"], "enabled")[""]) }

// Interfaces returns the loopback device and one for each NIC. A NIC has its
// configured address; failing that, the first gets one from a documentation range.
func (g *Guest) Interfaces() []Interface {
	loopback := []netip.Prefix{netip.MustParsePrefix("127.0.0.1/8"), netip.MustParsePrefix("::1/128")}
	list := []Interface{{"lo", "00:00:00:00:00:00", loopback}}
	if g.System.Docker {
		list = append(list, Interface{"docker0", "02:42:00:00:00:01", []netip.Prefix{netip.MustParsePrefix("172.17.0.1/16")}})
	}
	first := len(list)
	for _, key := range g.Config.Keys() {
		if Family(key) != "net" {
			continue
		}
		nic, index := ParseNIC(g.Config[key]), strings.TrimPrefix(key, "net")
		device, settings := Interface{Name: nic.Props["name"], MAC: strings.ToLower(nic.MAC)}, nic.Props
		if g.Kind == VM {
			device.Name, settings = "eth"+index, ParseProps(g.Config["ipconfig"+index])
		}
		ip := settings["ip"]
		if len(list) == first && (ip == "" || ip == "dhcp") {
			if ip = g.System.Address + "/24"; g.System.Address == "" {
				ip = fmt.Sprintf("198.51.100.%d/24", 1+(g.ID-1)%254)
			}
		}
		for _, text := range []string{ip, settings["ip6"]} {
			if address, err := netip.ParsePrefix(text); err == nil {
				device.Addresses = append(device.Addresses, address)
			}
		}
		list = append(list, device)
	}
	return list
}

// ReadFile returns a file of the guest.
func (g *Guest) ReadFile(name string) ([]byte, bool) {
	if data, ok := g.System.Files[name]; ok {
		return data, true
	}
	text, ok := g.stockFiles()[name]
	return []byte(text), ok
}

// WriteFile replaces a file of the guest.
func (g *Guest) WriteFile(name string, data []byte) {
	if g.System.Files == nil {
		g.System.Files = map[string][]byte{}
	}
	g.System.Files[name] = data
}

// FileNames lists the guest's files, in no order and some perhaps twice.
func (g *Guest) FileNames() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(g.System.Files)), maps.Keys(g.stockFiles()))
}

// stockFiles returns the files that a guest has without anyone writing them.
func (g *Guest) stockFiles() map[string]string {
	admin := "root"
	if g.Windows() {
		admin = "Administrator"
	}
	accounts := admin + ":*:20000:0:99999:7:::\n"
	if user := g.Config["ciuser"]; user != "" && user != admin {
		accounts += user + ":*:20000:0:99999:7:::\n"
	}
	return map[string]string{
		"/etc/hostname": g.Name() + "\n", shadowFile: accounts,
		"/etc/os-release": "PRETTY_NAME=\"Debian GNU/Linux 13 (trixie)\"\nVERSION_ID=\"13\"\nID=debian\n",
	}
}

// shadowFile holds the accounts, in Windows too.
const shadowFile = "/etc/shadow"

// AddUser adds an account without a password.
func (g *Guest) AddUser(name string) {
	accounts, _ := g.ReadFile(shadowFile)
	g.WriteFile(shadowFile, fmt.Appendf(slices.Clone(accounts), "%s:!:20000:0:99999:7:::\n", name))
}

// SetPassword stores an account's password hash, and reports whether there is such an account.
func (g *Guest) SetPassword(user, hash string) bool {
	accounts, _ := g.ReadFile(shadowFile)
	lines := strings.Split(string(accounts), "\n")
	for i, line := range lines {
		if fields := strings.Split(line, ":"); len(fields) > 1 && fields[0] == user {
			fields[1] = hash
			lines[i] = strings.Join(fields, ":")
			g.WriteFile(shadowFile, []byte(strings.Join(lines, "\n")))
			return true
		}
	}
	return false
}

type process struct {
	Output
	ends time.Time
}

// Spawn keeps a command's output until Reap asks for it, and returns its process ID.
func (g *Guest) Spawn(out Output) int {
	s := &g.System
	if s.processes == nil {
		s.processes = map[int]*process{}
	}
	s.lastPID = max(s.lastPID+1, 42)
	s.processes[s.lastPID] = &process{out, g.Clock.Now().Add(out.Duration)}
	return s.lastPID
}

// Reap returns a command's output, once. That is nil while the command runs.
func (g *Guest) Reap(pid int) (out *Output, known bool) {
	p := g.System.processes[pid]
	if p == nil || p.ends.After(g.Clock.Now()) {
		return nil, p != nil
	}
	delete(g.System.processes, pid)
	return &p.Output, true
}

// FinishCommands lets every command in a guest end now.
func (c *Cluster) FinishCommands() {
	for _, g := range c.Guests {
		for _, p := range g.System.processes {
			p.ends = time.Time{}
		}
	}
}
