package core_test

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"image/png"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// admin makes requests past the server, each as "METHOD path name=value ...".
func admin(t *testing.T, sim *pvesim.Sim, requests ...string) (last string) {
	t.Helper()
	pve := lo.Must(proxmoxapi.New(sim.URL(), proxmoxapi.WithPassword("root@pam", pvesim.RootPassword), proxmoxapi.WithFingerprint(sim.Fingerprint())))
	for _, request := range requests {
		words := strings.Fields(request)
		reply, err := pve.Do(t.Context(), proxmoxapi.Request{Method: words[0], Path: words[1], Params: lo.Must(url.ParseQuery(strings.ReplaceAll(strings.Join(words[2:], "&"), "+", "%2B")))})
		if err != nil {
			t.Fatal(err)
		}
		last = string(reply.Data)
	}
	return last
}

// oneCall makes an everyday job's only call, which asks once and answers briefly.
func oneCall(t *testing.T, c *mcptest.Client, name string, args Args, asks int, want ...string) (question string) {
	t.Helper()
	before := len(c.Asked())
	answer := c.OK(name, args, want...)
	if t.Logf("%s: %d bytes", name, len(answer)); len(answer) > 1500 || len(c.Asked())-before != asks {
		t.Errorf("%d bytes and %d questions", len(answer), len(c.Asked())-before)
	}
	return lo.LastOrEmpty(c.Asked())
}

const dbFirewall = "/nodes/pve1/qemu/100/firewall"

func TestOnlyOneNetworkReachesPostgreSQL(t *testing.T) {
	bare := map[string]string{"net0": "virtio,bridge=vmbr0"}
	sim := mcptest.Sim(t, pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}, pvesim.VM{ID: 100, Name: "db-01", Running: true, Config: bare},
		pvesim.Container{ID: 101, Name: "app", Running: true, Address: "10.0.5.7"}, pvesim.VM{ID: 102, Name: "dormant", Config: map[string]string{"net0": "virtio,bridge=vmbr0,firewall=1"}})
	admin(t, sim, "PUT /nodes/pve1/qemu/102/firewall/options enable=1")
	c := mcptest.Dial(t, sim, approving)
	check := func(from, to, port string, want ...string) {
		t.Helper()
		if answer := c.OK("firewall_check", Args{"from": from, "to": to, "port": port}, want...); !strings.HasPrefix(answer, want[0]) {
			t.Error(answer)
		}
	}
	oneCall(t, c, "firewall_check", Args{"from": "192.0.2.99", "to": "db-01", "port": 5432}, 0, "Allowed", "datacenter's firewall is off", "inside a guest")
	only := Args{"target": "db-01", "port": "PostgreSQL", "allow": "10.0.5.0/24", "deny": "*"}
	mcptest.Contains(t, oneCall(t, c, "firewall_update", only, 1, "ALSO FILTERED", "102 dormant", "pve1, pve2", "other ports stay open"), "db-01")
	if g, _ := sim.Guest(100); !strings.Contains(g.Config["net0"], "firewall=1") {
		t.Errorf("net0 is %s", g.Config["net0"])
	}
	mcptest.Contains(t, admin(t, sim, "GET "+dbFirewall+"/rules/0"), `"source":"10.0.5.0/24"`, `"enable":1`, `"dport":"5432"`)
	check("app", "db-01", "5432", "Allowed", "Rule 0 of VM 100")
	check("10.0.6.1", "db-01", "postgresql", "Blocked", "Rule 1 of VM 100")
	check("10.0.0.0/16", "db-01", "5432", "Unknown", "only a part")
	check("10.0.6.1", "db-01", "ssh", "Allowed", "policy_in")
	check("203.0.113.9", "pve2", "8006", "Allowed", "pve2 is off")
	oneCall(t, c, "firewall_update", only, 0, "Nothing to do")
	c.OK("firewall_update", Args{"target": "db-01", "remove": "0,1"})
	check("10.0.6.1", "db-01", "5432", "Allowed")
}

func TestTheFirewallOfAnUntidyCluster(t *testing.T) {
	filtered := map[string]string{"net0": "virtio,bridge=vmbr0,firewall=1"}
	sim := mcptest.Sim(t, pvesim.VM{ID: 100, Name: "db", Running: true, Config: filtered}, pvesim.VM{ID: 101, Name: "mute", Running: true, AgentDown: true, Config: filtered},
		pvesim.VM{ID: 102, Name: "two", Running: true, Config: map[string]string{"net0": filtered["net0"], "net1": "virtio,bridge=vmbr0"}},
		pvesim.VM{ID: 103, Name: "spoof", Running: true, Address: "10.0.9.9", Config: filtered})
	admin(t, sim, "PUT /cluster/firewall/options enable=1", "PUT "+dbFirewall+"/options enable=1", "PUT /nodes/pve1/qemu/102/firewall/options enable=1",
		"PUT /nodes/pve1/qemu/103/firewall/options enable=1 ipfilter=1", "POST /cluster/firewall/rules type=in action=ACCEPT macro=HTTPS enable=1",
		"POST /cluster/firewall/ipset name=office", "POST /cluster/firewall/ipset/office cidr=10.1.0.0/16", "POST /cluster/firewall/ipset/office cidr=10.1.9.0/24 nomatch=1",
		"POST /cluster/firewall/groups group=admin", "POST /cluster/firewall/groups/admin type=in action=ACCEPT macro=SSH source=+dc/office enable=1",
		"POST "+dbFirewall+"/rules type=group action=admin enable=1", "POST "+dbFirewall+"/rules type=in action=ACCEPT proto=tcp dport=80")
	c := mcptest.Dial(t, sim, approving)
	for _, tc := range [][]string{
		{"10.1.2.3", "db", "22", "Allowed", "the group admin"}, {"10.1.9.3", "db", "22", "Blocked", "policy_in"}, {"10.1.2.3", "db", "80", "Blocked", "policy_in"},
		{"10.1.2.3", "db", "443", "Blocked", "policy_in"}, {"10.1.2.3", "pve1", "443", "Allowed", "the datacenter"}, {"10.1.2.3", "pve1", "8006", "Blocked", "policy_in"},
		{"192.0.2.200", "pve1", "8006", "Allowed", "built-in"}, {"192.0.2.200", "pve1", "ping", "Blocked", "policy_in"}, {"mute", "db", "22", "Unknown", "address is not known"},
		{"10.1.2.3", "two", "22", "Unknown", "depends on the interface"}, {"10.0.9.9", "pve1", "443", "Blocked", "IP filter"},
	} {
		if answer := c.OK("firewall_check", Args{"from": tc[0], "to": tc[1], "port": tc[2]}, tc[4]); !strings.HasPrefix(answer, tc[3]) {
			t.Errorf("%v: %s", tc, answer)
		}
	}
	writes := len(mcptest.Writes(sim))
	admin(t, sim, "POST /nodes/pve1/firewall/rules type=in action=ACCEPT proto=tcp dport=8006 enable=1")
	for _, args := range []Args{{"deny": "*", "port": "8006"}, {"deny": "10.0.0.0/8", "port": "*"}, {"deny": "*", "port": "5405/udp"}, {"remove": "0"}} {
		c.Fails("firewall_update", lo.Assign(args, Args{"target": "pve1"}), "this server")
	}
	if made := mcptest.Writes(sim)[writes:]; len(made) > 2 { // the login and the rule above
		t.Errorf("writes: %v", made)
	}
	c.OK("firewall_update", Args{"target": "pve1", "port": "443", "deny": "10.1.0.0/16"})
	c.OK("firewall_check", Args{"from": "10.1.2.3", "to": "pve1", "port": "443"}, "Blocked")
}

func TestGivingAndExplainingRights(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100, Name: "web", Pool: "shop"}, pvesim.VM{ID: 101, Name: "db"}, pvesim.Token{ID: "ops@pve!mcp", Role: "Administrator"})
	admin(t, sim, "POST /access/groups groupid=devs", "POST /access/users userid=dev@pve groups=devs", "POST /access/users userid=old@pve enable=0",
		"PUT /access/acl path=/vms groups=devs roles=PVEVMAdmin", "PUT /access/acl path=/pool/shop users=old@pve roles=PVEVMUser", "POST /access/tfa/dev@pve type=totp")
	c := mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept, Env: mcptest.Env{"PROXMOX_USER": "ops@pve", "PROXMOX_TOKEN_NAME": "mcp"}})
	rights := func(who, guest string) string {
		return admin(t, sim, "GET /access/permissions path=/vms/"+guest+" userid="+who)
	}

	oneCall(t, c, "access_report", nil, 0, "totp", "old@pve (disabled", "PVEVMAdmin on /vms for @devs")
	oneCall(t, c, "access_report", Args{"guest": "web"}, 0, "PVEVMUser on /pool/shop", "being root@pam")
	mcptest.Contains(t, oneCall(t, c, "access_update", Args{"who": "dev", "guests": "db", "can": "power,console"}, 1), "LOSES", "PVEVMAdmin on /vms")
	if got := rights("dev@pve", "101"); got != `{"/vms/101":{"VM.Audit":1,"VM.Console":1,"VM.PowerMgmt":1}}` {
		t.Error(got)
	}
	oneCall(t, c, "access_update", Args{"who": "dev", "guests": "db", "can": "console,power"}, 0, "Nothing to do")
	c.OK("access_update", Args{"who": "dev", "guests": "web", "can": "nothing"})
	oneCall(t, c, "access_report", Args{"who": "dev"}, 0, "NoAccess on /vms/100", "console, power, view", "for @devs")
	mcptest.Contains(t, rights("dev@pve", "100"), `{"/vms/100":{}}`)
	c.OK("access_update", Args{"who": "@devs", "guests": "db", "can": "view"})

	made := c.OK("access_update", Args{"who": "ci@pve!deploy", "guests": "web,db", "can": "backup"}, "shown only now")
	mcptest.Contains(t, rights("ci@pve!deploy", "100"), "VM.Backup", "!VM.PowerMgmt")
	mcptest.Contains(t, admin(t, sim, "GET /access/permissions userid=ci@pve!deploy"), "Datastore.AllocateSpace")
	wantNotStored(t, c, regexp.MustCompile(`now: (\S+)`).FindStringSubmatch(made)[1])

	before := len(mcptest.Writes(sim))
	for who, why := range map[string]string{"ops@pve": "this server", "ops@pve!mcp": "this server", "root@pam": "everything", "dev@pve!new": "only what its user can"} {
		c.Fails("access_update", Args{"who": who, "guests": "db", "can": "backup"}, why)
	}
	mcptest.Dial(t, sim, approving).Fails("access_update", Args{"who": "ops@pve", "guests": "db", "can": "view"}, "last administrator")
	if len(mcptest.Writes(sim)) != before {
		t.Error("a refused change wrote something")
	}
}

func wantNotStored(t *testing.T, c *mcptest.Client, secret string) {
	t.Helper()
	files := lo.Must(filepath.Glob(filepath.Join(c.StateDir, "*.db*")))
	for _, file := range files {
		if bytes.Contains(lo.Must(os.ReadFile(file)), []byte(secret)) {
			t.Errorf("%s holds %q", file, secret)
		}
	}
	if len(files) == 0 || strings.Contains(c.Log(), secret) {
		t.Errorf("there is no history, or the log holds %q", secret)
	}
}

func TestPruningKeepsWhatItCannotJudge(t *testing.T) {
	const day = 24 * time.Hour
	options := []pvesim.Option{pvesim.Storage{Name: "pbs", Type: "pbs"}, pvesim.VM{ID: 100, Name: "web"}, pvesim.VM{ID: 101, Name: "db"}, pvesim.VM{ID: 102, Name: "twin"}, pvesim.VM{ID: 103, Name: "vault"}}
	for _, vmid := range []int{100, 101, 102, 103, 900} {
		for age := range 3 {
			options = append(options, pvesim.Backup{VMID: vmid, Storage: "pbs", Age: time.Duration(age+1) * day, Corrupt: vmid == 101 && age == 0, Stranger: lo.Ternary(vmid == 102 && age == 0, "other", "")})
		}
	}
	sim := mcptest.Sim(t, options...)
	c := mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept, Env: mcptest.Env{"PROXMOX_MCP_PROTECT": "vault"}})
	of := func(vmid int) []string {
		return lo.Filter(sim.Volumes(), func(v string, _ int) bool { return strings.Contains(v, fmt.Sprint("backup/vm/", vmid)) })
	}
	mcptest.Contains(t, oneCall(t, c, "storage_update", Args{"storage": "pbs", "keep": "1"}, 1, "without a sound backup", "VMID 900", "another guest's"), "Delete 3 backups (")
	if left := lo.Map([]int{100, 101, 102, 103, 900}, func(vmid, _ int) int { return len(of(vmid)) }); !slices.Equal(left, []int{1, 2, 3, 3, 3}) {
		t.Errorf("backups left: %v", left)
	}
	if c.OK("storage_update", Args{"storage": "pbs", "delete": of(100)[0]}); len(of(100)) > 0 {
		t.Error("it is still there")
	}
	mcptest.Contains(t, lo.LastOrEmpty(c.Asked()), "LEFT WITHOUT A BACKUP: VM 100")
}

func TestOnlyTrueOrphansGo(t *testing.T) {
	fixtures := []pvesim.Option{
		pvesim.Storage{Name: "nas", Type: "nfs"}, pvesim.VM{ID: 100}, pvesim.OrphanedDisk{VMID: 100}, pvesim.OrphanedDisk{VMID: 117},
		pvesim.OrphanedDisk{VMID: 118}, pvesim.OrphanedDisk{VMID: 119, Storage: "nas"},
	}
	mcptest.Dial(t, mcptest.Sim(t, append(fixtures, pvesim.Hidden{Path: "/vms/100"}, pvesim.Token{ID: "ops@pve!mcp", Role: "Administrator"})...),
		mcptest.Setup{Env: mcptest.Env{"PROXMOX_USER": "ops@pve", "PROXMOX_TOKEN_NAME": "mcp"}}).Fails("storage_update", Args{"storage": "local-lvm", "delete": "orphans"}, "hidden")
	sim := mcptest.Sim(t, fixtures...)
	const vm = "/nodes/pve1/qemu/100"
	admin(t, sim, "PUT "+vm+"/config scsi1=local-lvm:vm-118-disk-0", "POST "+vm+"/snapshot snapname=then")
	sim.FinishTasks()
	admin(t, sim, "PUT "+vm+"/config delete=scsi1")
	c := mcptest.Dial(t, sim, approving)
	mcptest.Contains(t, oneCall(t, c, "storage_update", Args{"storage": "local-lvm", "delete": "orphans"}, 1, "vm-118-disk-0"), "Delete 1 orphaned disk (32G)")
	oneCall(t, c, "storage_update", Args{"storage": "nas", "delete": "orphans"}, 0, "another cluster")
	c.Fails("storage_update", Args{"storage": "local-lvm", "delete": "vm-100-disk-1"}, "guest 100 exists")
	mcptest.Contains(t, strings.Join(sim.Volumes(), " "), "!vm-117", "vm-118", "vm-119", "vm-100-disk-1")

	oneCall(t, c, "storage_update", Args{"storage": "iso", "add": "nfs nas.lan:/export/iso", "content": "iso"}, 1)
	mcptest.Contains(t, admin(t, sim, "GET /storage/iso"), `"export":"/export/iso"`, `"content":"iso"`)
	c.Fails("storage_update", Args{"storage": "again", "add": "nfs nas.lan:/export/iso"}, "second name")
}

func screenOf(t *testing.T, c *mcptest.Client, args Args) []byte {
	t.Helper()
	result := lo.Must(c.CallTool(t.Context(), &sdk.CallToolParams{Name: "guest_screen", Arguments: args}))
	for _, content := range result.Content {
		if picture, ok := content.(*sdk.ImageContent); ok && !strings.Contains(mcptest.Text(result), "PVEVNC") {
			return picture.Data
		}
	}
	t.Fatal(mcptest.Text(result))
	return nil
}

func TestTypingOnAScreen(t *testing.T) {
	for _, release := range []string{"8.4", "9.2"} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			sim := mcptest.Sim(t, pvesim.Release(release), pvesim.VM{ID: 100, Running: true, AgentDown: true}, pvesim.Container{ID: 101, Running: true})
			c := mcptest.Dial(t, sim, approving)
			c.OK("guest_diagnose", Args{"guest": "100"}, "guest_screen")
			picture := lo.Must(png.Decode(bytes.NewReader(screenOf(t, c, Args{"guest": "100", "type": "Zq_9!x", "keys": "enter,Ctrl+Alt+Del"}))))
			if r, _, b, _ := picture.At(719, 399).RGBA(); r != 0 || b != 0xaaaa || len(c.Asked()) != 1 {
				t.Errorf("the corner is %v, after %d questions", picture.At(719, 399), len(c.Asked()))
			}
			if g, _ := sim.Guest(100); strings.Join(g.Keys, " ") != "shift-z q shift-minus 9 shift-1 x ret ctrl-alt-delete" {
				t.Errorf("it typed %v", g.Keys)
			}
			mcptest.Contains(t, c.Asked()[0], "Zq_9!x<ret>")
			oneCall(t, c, "guest_screen", Args{"guest": "101", "type": "echo wombat77\n"}, 1, "echo wombat77")
			wantNotStored(t, c, "Zq_9")
			wantNotStored(t, c, "wombat77")
			mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept, Env: mcptest.Env{"PROXMOX_MCP_PROTECT": "100"}}).Fails("guest_screen", Args{"guest": "100", "keys": "enter"}, "PROXMOX_MCP_PROTECT")
		})
	}
}

// A real QEMU without a disk shows its firmware's text. PROXMOX_TEST_SCREENSHOT names a file for the picture.
func TestTheScreenOfARealQEMU(t *testing.T) {
	program := os.Getenv("PROXMOX_TEST_QEMU")
	if program == "" {
		t.Skip("set PROXMOX_TEST_QEMU to qemu-system-x86_64")
	}
	socket := filepath.Join(t.TempDir(), "vnc")
	qemu := exec.CommandContext(t.Context(), program, "-nodefaults", "-vga", "std", "-m", "64", "-vnc", "unix:"+socket+",password=on", "-qmp", "stdio")
	commands, answers := lo.Must(qemu.StdinPipe()), bufio.NewScanner(lo.Must(qemu.StdoutPipe()))
	lo.Must0(qemu.Start())
	t.Cleanup(func() { _ = qemu.Wait() })
	execute := func(command string) {
		fmt.Fprintln(commands, command)
		for answers.Scan() && !strings.HasPrefix(answers.Text(), `{"return"`) {
			t.Log(answers.Text())
		}
	}
	execute(`{"execute":"qmp_capabilities"}`)
	sim := mcptest.Sim(t, pvesim.VM{ID: 100, Running: true})
	sim.AttachScreen(100, func(password string, viewer io.ReadWriter) {
		execute(fmt.Sprintf(`{"execute":"set_password","arguments":{"protocol":"vnc","password":%q}}`, password))
		server := lo.Must(new(net.Dialer).DialContext(t.Context(), "unix", socket))
		defer server.Close()
		go func() { _, _ = io.Copy(viewer, server) }()
		_, _ = io.Copy(server, viewer)
	})
	c := mcptest.Dial(t, sim, approving)
	for tries := 1; ; tries++ { // until the firmware has written its lines
		encoded := screenOf(t, c, Args{"guest": "100", "keys": "esc"})
		picture := lo.Must(png.Decode(bytes.NewReader(encoded)))
		lit := lo.CountBy(lo.Range(720*400), func(i int) bool { r, _, _, _ := picture.At(i%720, i/720).RGBA(); return r > 0x8000 })
		if picture.Bounds().Dx() == 720 && lit > 2000 && lit < 50_000 {
			lo.Must0(os.WriteFile(cmp.Or(os.Getenv("PROXMOX_TEST_SCREENSHOT"), socket+".png"), encoded, 0o600))
			return
		} else if tries == 60 {
			t.Fatalf("%v, with %d pixels lit", picture.Bounds(), lit)
		}
	}
}

func TestAccessThatTheTokenCannotGiveIsRefusedUnasked(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.VM{ID: 100}, pvesim.Token{ID: "ops@pve!mcp", Privileges: []string{"Sys.Audit", "VM.Audit", "VM.Allocate"}})
	c := mcptest.Dial(t, sim, mcptest.Setup{Answer: mcptest.Accept, Env: mcptest.Env{"PROXMOX_USER": "ops@pve", "PROXMOX_TOKEN_NAME": "mcp"}})
	c.Fails("access_update", Args{"who": "new@pve", "guests": "100", "can": "power"}, "pveum role add GuestPowerView --privs VM.PowerMgmt,VM.Audit")
	if c.Fails("access_update", Args{"who": "new@pve", "guests": "100", "can": "admin"}, "may not add one"); len(c.Asked()) > 0 {
		t.Errorf("it asked %q", c.Asked())
	}
}

func TestAnOrphanWhoseVMIDIsTakenMeanwhileStays(t *testing.T) {
	sim := mcptest.Sim(t, pvesim.OrphanedDisk{VMID: 117})
	mcptest.Dial(t, sim, mcptest.Setup{Answer: func(question string) *sdk.ElicitResult {
		admin(t, sim, "POST /nodes/pve1/qemu vmid=117")
		return mcptest.Accept(question)
	}}).Fails("storage_update", Args{"storage": "local-lvm", "delete": "orphans"})
	mcptest.Contains(t, strings.Join(sim.Volumes(), " "), "vm-117-disk-0")
}
