package api

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/shell"
)

func (s *server) routeAgent() {
	s.handleGuest("GET /interfaces", containerInterfaces, model.Container)

	s.handleAgent("POST /agent/exec", agentExec)
	s.handleAgent("GET /agent/exec-status", agentExecStatus)
	s.handleAgent("POST /agent/set-user-password", agentSetPassword)
	s.handleAgent("GET /agent/file-read", agentReadFile)
	s.handleAgent("POST /agent/file-write", agentWriteFile)

	// These pass on the agent's own answer, so their booleans are true and false.
	for route, answer := range map[string]func(*model.Guest) any{
		"POST /agent/ping":                  func(*model.Guest) any { return struct{}{} },
		"POST /agent/shutdown":              func(g *model.Guest) any { g.Stop(); return struct{}{} },
		"POST /agent/fsfreeze-status":       func(g *model.Guest) any { return map[bool]string{true: "frozen", false: "thawed"}[g.System.Frozen] },
		"POST /agent/fsfreeze-freeze":       func(g *model.Guest) any { g.System.Frozen = true; return 1 },
		"POST /agent/fstrim":                trim,
		"POST /agent/fsfreeze-thaw":         thaw,
		"GET /agent/get-host-name":          func(g *model.Guest) any { return map[string]string{"host-name": g.Name()} },
		"GET /agent/get-time":               func(*model.Guest) any { return s.Clock.Now().UnixNano() },
		"GET /agent/get-timezone":           func(*model.Guest) any { return json.RawMessage(`{"zone":"UTC","offset":0}`) },
		"GET /agent/get-users":              func(*model.Guest) any { return []struct{}{} },
		"GET /agent/get-osinfo":             osInfo,
		"GET /agent/get-fsinfo":             fileSystems,
		"GET /agent/get-vcpus":              virtualCPUs,
		"GET /agent/info":                   agentInfo,
		"GET /agent/network-get-interfaces": agentInterfaces,
	} {
		s.handleAgent(route, func(_ guestCall, g *model.Guest) (any, error) { return map[string]any{"result": answer(g)}, nil })
	}
}

func (s *server) handleAgent(route string, h func(guestCall, *model.Guest) (any, error)) {
	s.handleGuest(route, func(r guestCall, g *model.Guest) (any, error) {
		switch {
		case !g.AgentEnabled():
			return nil, model.Failf("No QEMU guest agent configured")
		case !g.Running:
			return nil, fmt.Errorf("%s is not running", g)
		case g.Paused || g.System.AgentDown:
			return nil, errors.New("QEMU guest agent is not running")
		}
		return h(r, g)
	}, model.VM)
}

// asCodePoints returns bytes as Proxmox sends them: one character for each.
func asCodePoints(data []byte) string {
	runes := make([]rune, len(data))
	for i, b := range data {
		runes[i] = rune(b)
	}
	return string(runes)
}

// fromCodePoints is the reverse. Proxmox fails, at the given place, on a wider character.
func fromCodePoints(text, place string) ([]byte, error) {
	data := make([]byte, 0, len(text))
	for _, r := range text {
		if r > 0xFF {
			return nil, model.Failf("Wide character in subroutine entry at /usr/share/perl5/PVE/%s.", place)
		}
		data = append(data, byte(r))
	}
	return data, nil
}

func agentExec(r guestCall, g *model.Guest) (any, error) {
	stdin, err := fromCodePoints(r.String("input-data"), "QemuServer/Agent.pm line 150")
	if err != nil {
		return nil, err
	}
	// Proxmox counts the characters of its message, not the bytes, and only the final newline can be spared.
	if command := strings.Join(r.List("command"), ""); len(command) > utf8.RuneCountInString(command)+1 {
		return nil, fmt.Errorf("%s qga command 'guest-exec' failed - got timeout", g)
	}
	if argv := r.List("command"); len(argv) == 0 || !shell.CanLaunch(g, argv[0]) {
		return nil, model.Failf("Agent error: Failed to execute child process (No such file or directory)")
	}
	return map[string]int{"pid": g.Spawn(shell.Exec(g, r.List("command"), string(stdin)))}, nil
}

func agentExecStatus(r guestCall, g *model.Guest) (any, error) {
	out, ok := g.Reap(r.Int("pid"))
	if !ok {
		return nil, model.Failf("Agent error: PID %d does not exist", r.Int("pid"))
	}
	if out == nil {
		return map[string]int{"exited": 0}, nil
	}
	result := map[string]any{"exited": 1, "exitcode": out.ExitCode}
	for stream, text := range map[string]string{"out": out.Stdout, "err": out.Stderr} {
		if text != "" {
			result[stream+"-data"], result[stream+"-truncated"] = asCodePoints([]byte(text)), 0
		}
	}
	return result, nil
}

func agentReadFile(r guestCall, g *model.Guest) (any, error) {
	data, ok := g.ReadFile(r.String("file"))
	if !ok {
		return nil, model.Failf("Agent error: failed to open file '%s' (mode: 'r'): No such file or directory", r.String("file"))
	}
	rest := data[min(r.Int("offset"), len(data)):]
	data = rest[:min(r.IntOr("count", int(16*model.MiB)), len(rest))]
	content := asCodePoints(data)
	if !r.BoolOr("decode", true) {
		content = ""
		for piece := range slices.Chunk(data, int(model.MiB)) {
			content += base64.StdEncoding.EncodeToString(piece)
		}
	}
	return struct {
		Content   string `json:"content"`
		BytesRead int    `json:"bytes-read"`
		Truncated flag   `json:"truncated,omitempty"`
	}{content, len(data), len(data) < len(rest)}, nil
}

func agentWriteFile(r guestCall, g *model.Guest) (any, error) {
	data, err := fromCodePoints(r.String("content"), "API2/Qemu/Agent.pm line 624")
	if !r.BoolOr("encode", true) {
		if data, err = base64.StdEncoding.DecodeString(r.String("content")); err != nil {
			err = model.Failf("Agent error: Base64 data contains invalid characters")
		}
	}
	if err == nil {
		g.WriteFile(r.String("file"), data)
	}
	return nil, err
}

// agentSetPassword stores the SHA-256 of a plain password, in hex, as its hash.
func agentSetPassword(r guestCall, g *model.Guest) (any, error) {
	hash := r.String("password")
	if !r.Bool("crypted") {
		hash = fmt.Sprintf("$5$%x", sha256.Sum256([]byte(hash)))
	}
	if !g.SetPassword(r.String("username"), hash) {
		return nil, model.Failf("Agent error: child process has failed to set user password")
	}
	return map[string]struct{}{"result": {}}, nil
}

// trim discards the free space, so a second run finds nothing.
func trim(g *model.Guest) any {
	type result struct {
		Path    string `json:"path"`
		Trimmed int64  `json:"trimmed"`
		Minimum int    `json:"minimum"`
	}
	root := result{Path: rootOf(g)}
	if !g.System.Trimmed {
		root.Trimmed, g.System.Trimmed = int64((1-g.Load.Disk)*float64(g.Stats().MaxDisk)), true
	}
	return map[string][]result{"paths": {root}}
}

func rootOf(g *model.Guest) string {
	if g.Windows() {
		return `C:\`
	}
	return "/"
}

func thaw(g *model.Guest) any {
	was := g.System.Frozen
	g.System.Frozen = false
	return flag(was)
}

func agentInfo(*model.Guest) any {
	return json.RawMessage(`{"version":"10.0.3","supported_commands":[` +
		`{"name":"guest-ping","enabled":true,"success-response":true},` +
		`{"name":"guest-exec","enabled":true,"success-response":true},` +
		`{"name":"guest-exec-status","enabled":true,"success-response":true}]}`)
}

func osInfo(g *model.Guest) any {
	if g.Windows() {
		return map[string]string{
			"id": "mswindows", "name": "Microsoft Windows", "pretty-name": "Windows Server 2022 Standard",
			"version": "Microsoft Windows Server 2022", "version-id": "2022", "kernel-release": "20348", "machine": "x86_64",
		}
	}
	return map[string]string{
		"id": "debian", "name": "Debian GNU/Linux", "pretty-name": "Debian GNU/Linux 13 (trixie)",
		"version": "13 (trixie)", "version-id": "13", "kernel-release": model.GuestKernel, "machine": "x86_64",
	}
}

func fileSystems(g *model.Guest) any {
	type fileSystem struct {
		Name       string     `json:"name"`
		Mountpoint string     `json:"mountpoint"`
		Type       string     `json:"type"`
		Total      int64      `json:"total-bytes"`
		Used       int64      `json:"used-bytes"`
		Disk       []struct{} `json:"disk"`
	}
	size := g.Stats().MaxDisk
	root := fileSystem{"sda1", rootOf(g), "ext4", size, int64(g.Load.Disk * float64(size)), []struct{}{}}
	if g.Windows() {
		root.Name, root.Type = `\\?\Volume{00000000-0000-0000-0000-100000000000}\`, "NTFS"
	}
	list := []fileSystem{root}
	for _, root.Mountpoint = range g.System.Subvolumes {
		list = append(list, root)
	}
	return list
}

func virtualCPUs(g *model.Guest) any {
	type cpu struct {
		ID         int  `json:"logical-id"`
		Online     bool `json:"online"`
		CanOffline bool `json:"can-offline"`
	}
	var list []cpu
	for id := range int(g.Stats().CPUs) {
		list = append(list, cpu{id, true, id > 0})
	}
	return list
}

type netAddress struct {
	Address string `json:"ip-address"`
	Type    string `json:"ip-address-type"`
	Prefix  any    `json:"prefix"` // a number from the agent, a string for a container
}

type netInterface struct {
	Name      string       `json:"name"`
	MAC       string       `json:"hardware-address"`
	Addresses []netAddress `json:"ip-addresses,omitempty"`

	// A container's has these too.
	HWAddr string `json:"hwaddr,omitempty"`
	Inet   string `json:"inet,omitempty"`
	Inet6  string `json:"inet6,omitempty"`
}

func agentInterfaces(g *model.Guest) any {
	var list []netInterface
	for _, device := range g.Interfaces() {
		entry := netInterface{Name: device.Name, MAC: device.MAC}
		for _, a := range device.Addresses {
			family := "ipv6"
			if a.Addr().Is4() {
				family = "ipv4"
			}
			entry.Addresses = append(entry.Addresses, netAddress{a.Addr().String(), family, a.Bits()})
		}
		list = append(list, entry)
	}
	return list
}

// containerInterfaces answers null for a stopped container.
func containerInterfaces(_ guestCall, g *model.Guest) (any, error) {
	if !g.Running {
		return nil, nil
	}
	var list []netInterface
	for _, device := range g.Interfaces() {
		entry := netInterface{Name: device.Name, MAC: device.MAC, HWAddr: device.MAC}
		for _, a := range device.Addresses {
			family, field := "inet6", &entry.Inet6
			if a.Addr().Is4() {
				family, field = "inet", &entry.Inet
			}
			*field = a.String()
			entry.Addresses = append(entry.Addresses, netAddress{a.Addr().String(), family, strconv.Itoa(a.Bits())})
		}
		list = append(list, entry)
	}
	return list, nil
}
