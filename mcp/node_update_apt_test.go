//go:build linux

package mcp_test

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// An aptRoot is a throwaway system for the real apt-get and dpkg, with a repository of its own.
type aptRoot struct {
	*testing.T
	dir string

	mu    sync.Mutex
	conns []net.Conn
}

func (r *aptRoot) write(name, content string) {
	file := filepath.Join(r.dir, name)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(content), 0o755)); err != nil {
		r.Fatal(err)
	}
}

func (r *aptRoot) run(args ...string) string {
	command := exec.Command(args[0], args[1:]...)
	command.Env = append(os.Environ(), "APT_CONFIG="+r.dir+"/apt.conf")
	output, err := command.CombinedOutput()
	if err != nil {
		r.Fatalf("%v: %v\n%s", args, err, output)
	}
	return string(output)
}

// offer makes a package the repository's only one. Its config file holds its version.
func (r *aptRoot) offer(name, version, control, postinst string) {
	folder := "build/" + name + version
	control = fmt.Sprintf("Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: none\nDescription: a test\n%s", name, version, control)
	r.write(folder+"/DEBIAN/control", control)
	r.write(folder+"/DEBIAN/conffiles", "/etc/"+name+".conf\n")
	r.write(folder+"/DEBIAN/postinst", "#!/bin/sh\n"+postinst)
	r.write(folder+"/etc/"+name+".conf", version)
	r.run("dpkg-deb", "--build", r.dir+"/"+folder, r.dir+"/repo/one.deb")
	deb := lo.Must(os.ReadFile(r.dir + "/repo/one.deb"))
	r.write("repo/Packages", fmt.Sprintf("%sFilename: ./one.deb\nSize: %d\nSHA256: %x\n", control, len(deb), sha256.Sum256(deb)))
	r.run("apt-get", "update")
}

func newAptRoot(t *testing.T) *aptRoot {
	if os.Getenv("PROXMOX_TEST_SSHD") == "" || exec.Command("unshare", "--mount", "apt-get", "--version").Run() != nil {
		t.Skip("it needs root, apt-get, and the path of sshd in PROXMOX_TEST_SSHD")
	}
	r := &aptRoot{T: t, dir: t.TempDir()}
	for _, folder := range []string{"etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/dpkg", "var/lib/apt/lists/partial", "var/cache/apt/archives/partial", "var/log/apt", "repo"} {
		if err := os.MkdirAll(filepath.Join(r.dir, folder), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	r.write("var/lib/dpkg/status", "")
	r.write("etc/apt/sources.list", "deb [trusted=yes] copy:"+r.dir+"/repo ./\n")
	r.write("apt.conf", fmt.Sprintf(`Dir "%[1]s/"; Dir::State::status "%[1]s/var/lib/dpkg/status"; APT::Sandbox::User "root";
		DPkg::Options { "--root=%[1]s"; "--log=%[1]s/var/log/dpkg.log"; "--force-script-chrootless"; "--force-bad-path"; };`, r.dir))
	for _, name := range []string{"proxmox-ve", "daemon"} {
		r.offer(name, "1.0", "", "")
		r.run("apt-get", "-y", "install", name)
	}
	return r
}

// ssh serves the root through the real sshd, one for each connection, in which /var/log is the root's own.
func (r *aptRoot) ssh() *sshexec.Config {
	for _, key := range []string{"host", "login"} {
		r.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", r.dir+"/"+key)
	}
	r.write("sshd.conf", fmt.Sprintf("HostKey %[1]s/host\nAuthorizedKeysFile %[1]s/login.pub\nStrictModes no\nUsePAM no\nSetEnv APT_CONFIG=%[1]s/apt.conf HOME=%[1]s\n", r.dir))
	listener := lo.Must(net.Listen("tcp", "127.0.0.1:0"))
	r.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			socket := lo.Must(conn.(*net.TCPConn).File())
			server := exec.Command("unshare", "--mount", "sh", "-c", `mount --bind "$1/var/log" /var/log && exec "$0" -i -q -f "$1/sshd.conf"`, os.Getenv("PROXMOX_TEST_SSHD"), r.dir)
			server.Stdin, server.Stdout = socket, socket
			go func() { _, _, _ = conn.Close(), server.Run(), socket.Close() }() // it fails when a client hangs up
		}
	}()
	return &sshexec.Config{
		Entry: sshexec.Host{Address: "pve1"}, Nodes: map[string]sshexec.Host{"pve1": {Address: "pve1"}}, KeyFile: r.dir + "/login", HostKeys: []string{r.run("cat", r.dir+"/host.pub")},
		Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, listener.Addr().String())
			r.mu.Lock()
			defer r.mu.Unlock()
			r.conns = append(r.conns, conn)
			return conn, err
		},
	}
}

func (r *aptRoot) dial() *mcptest.Client {
	sim := mcptest.Sim(r.T, pvesim.Node{Name: "pve1", Updates: []string{"daemon"}})
	return mcptest.Dial(r.T, sim, mcptest.Setup{Answer: mcptest.Accept, Hooks: config.Hooks{SSH: r.ssh(), Patience: time.Hour}})
}

func TestTheRealUpgradeOutlivesItsConnection(t *testing.T) {
	t.Parallel()
	r := newAptRoot(t)
	r.write("etc/daemon.conf", "edited")
	// It is halfway once it has written to this pipe, and goes on once the pipe is written to.
	r.run("mkfifo", r.dir+"/pipe")
	r.offer("daemon", "2.0", "", fmt.Sprintf("echo >%[1]s/pipe; cat %[1]s/pipe; echo ran >>%[1]s/runs", r.dir))
	c := r.dial()
	go func() {
		_, _ = os.ReadFile(r.dir + "/pipe")
		for !slices.ContainsFunc(strings.Split(r.run("cat", "/proc/locks"), "\n"), func(line string) bool { return strings.Contains(line, "-> FLOCK") }) {
			time.Sleep(10 * time.Millisecond) // until the server waits for it
		}
		r.mu.Lock()
		lo.ForEach(r.conns, func(conn net.Conn, _ int) { conn.Close() })
		r.mu.Unlock()
		_ = os.WriteFile(r.dir+"/pipe", nil, 0)
	}()
	c.OK("node_update", nil, "Done: Update pve1, without a reboot")
	got := r.run("dpkg-query", "--admindir="+r.dir+"/var/lib/dpkg", "-W", "-f", "${Version} ${Status}, ", "daemon") + r.run("cat", r.dir+"/etc/daemon.conf", r.dir+"/runs")
	if r.mu.Lock(); got != "2.0 install ok installed, editedran\n" || len(r.conns) < 2 {
		t.Errorf("%q after %d connections", got, len(r.conns))
	}
	r.mu.Unlock()
}

func TestTheRealAptIsNotLetRemoveProxmox(t *testing.T) {
	t.Parallel()
	r := newAptRoot(t)
	c := r.dial()
	r.offer("daemon", "2.0", "Conflicts: proxmox-ve\nEssential: yes\n", "")
	c.Fails("node_update", nil, "would remove proxmox-ve from pve1")
	r.offer("proxmox-ve", "10.0", "", "")
	c.Fails("node_update", nil, "from 1.0 to 10.0, which is another major release")
	r.offer("daemon", "3.0", "", "echo broken; exit 1")
	c.Fails("node_update", nil, "failed or was cut short", "exit 100")
}
