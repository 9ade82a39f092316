package sshexec_test

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// The addresses that the simulator gives its nodes. Only its own dialer sees them.
var addresses = map[string]string{"pve1": "192.0.2.11", "pve2": "192.0.2.12"}

// A lab is two simulated nodes, and a configuration that reaches them.
type lab struct {
	*testing.T
	sim    *pvesim.Sim
	nodes  *pvesim.SSH
	config sshexec.Config

	mu      sync.Mutex
	blocked string // an address that only the other nodes reach
	dialled []string
	sockets []net.Conn
}

func newLab(t *testing.T, authorizedKeys ...string) *lab {
	t.Helper()
	l := &lab{T: t, sim: pvesim.New(pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"},
		pvesim.Container{ID: 200, Name: "dns", Node: "pve2", Running: true}, pvesim.Container{ID: 201, Node: "pve2"})}
	l.nodes = must(l.sim.StartSSH(authorizedKeys...))(t)
	t.Cleanup(l.nodes.Close)
	l.config = sshexec.Config{
		Entry: sshexec.Host{Address: addresses["pve1"]}, Password: pvesim.RootPassword, HostKeys: []string{l.nodes.HostKey()}, Dial: l.dial,
		Locate: func(_ context.Context, node string) (string, error) { return addresses[node], nil },
	}
	return l
}

func (l *lab) dial(ctx context.Context, network, address string) (net.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dialled = append(l.dialled, address); address == l.blocked {
		return nil, errors.New("blocked by a firewall")
	}
	socket, err := l.nodes.Dial(ctx, network, address)
	if err == nil {
		l.sockets = append(l.sockets, socket)
	}
	return socket, err
}

func (l *lab) cutConnections() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, socket := range l.sockets {
		socket.Close()
	}
}

func (l *lab) wantDialled(want ...string) {
	l.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Equal(l.dialled, want) {
		l.Errorf("dialled %q, want %q", l.dialled, want)
	}
}

// runs counts how often a program was started.
func (l *lab) runs(program string) int {
	return len(slices.DeleteFunc(l.nodes.Commands(), func(c pvesim.Command) bool { return c.Args[0] != program }))
}

// try runs a command on the entry host with a new client.
func (l *lab) try() error {
	_, err := newClient(l.T, l.config).Run(l.Context(), sshexec.Command{Args: []string{"true"}})
	return err
}

func newClient(t *testing.T, config sshexec.Config) *sshexec.Client {
	t.Helper()
	client := must(sshexec.New(config))(t)
	t.Cleanup(func() { client.Close() })
	return client
}

func inContainer(args ...string) sshexec.Command {
	return sshexec.Command{Node: "pve2", Container: 200, Args: args}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// wantError expects an error that holds each of parts, or with none, no error.
func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if (err != nil) != (len(parts) > 0) {
		t.Fatalf("error = %v, want %q", err, parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("timed out waiting until %s", what)
			return
		}
	}
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	wantError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

type keyPair struct {
	private any
	file    string
	public  string
}

func newKey(t *testing.T) keyPair {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	wantError(t, err)
	return pairOf(t, private)
}

func pairOf(t *testing.T, private any) keyPair {
	t.Helper()
	public := ssh.MarshalAuthorizedKey(must(ssh.NewSignerFromKey(private))(t).PublicKey())
	file := writeFile(t, string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, ""))(t))))
	return keyPair{private, file, strings.TrimSpace(string(public))}
}
