package sshexec

import (
	"bytes"
	"fmt"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// The node's shell first prints its process ID. That tells a failed hop from a
// program that exits with the same status, and says what to kill: SSH's own
// signals stop at a hop, and OpenSSH may ignore them for root.
const announce = "echo sshexec-started $$ >&2; exec "

const (
	sshFailed = 255      // the exit status of ssh for its own errors
	tailSize  = 16 << 10 // how much of what ssh says is looked at
)

var (
	announcement   = lazy.Regexp(`sshexec-started (\d+)\n`)
	connectionLost = lazy.Regexp(`(closed by remote host\.|client_loop: .*|Timeout, server .* not responding\.|Read from remote host .*|Received disconnect .*)\s*$`)
)

// A remote follows one program on a node, by reading its standard error.
type remote struct {
	route   route
	timeout time.Duration
	session *session
	stderr  *capture // gets what the program itself writes

	announced chan struct{} // closed once pid is set

	mu   sync.Mutex
	pid  string
	tail []byte
}

// onNode returns the line to send so that the node's shell gets line.
func (r *remote) onNode(line string) string {
	if r.route.kind() == Direct {
		return line
	}
	// As Proxmox calls a node. In older releases nodes have no file of their
	// own, and the global one, which is still read, holds their keys.
	return quote("ssh", "-T", "-e", "none",
		"-o", "BatchMode=yes",
		"-o", "HostKeyAlias="+r.route.node,
		"-o", "UserKnownHostsFile=/etc/pve/nodes/"+r.route.node+"/ssh_known_hosts",
		"-o", fmt.Sprintf("ConnectTimeout=%.0f", max(r.timeout.Seconds(), 1)),
		"-o", "ServerAliveInterval=15",
		"root@"+r.route.onward, line)
}

func (r *remote) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tail = append(r.tail, p...)
	if r.pid != "" {
		r.stderr.keep(p)
	} else if at := announcement().FindSubmatchIndex(r.tail); at != nil {
		r.pid, r.tail = string(r.tail[at[2]:at[3]]), r.tail[at[1]:]
		close(r.announced)
		r.stderr.keep(r.tail)
	}
	r.tail = r.tail[max(len(r.tail)-tailSize, 0):]
	return len(p), nil
}

// ended returns an error if the exit status is that of a hop, not of the program.
func (r *remote) ended(exitCode int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	hopFailed := r.route.kind() == Hop && exitCode == sshFailed
	switch lost := connectionLost().Find(r.tail); {
	case hopFailed && lost != nil:
		return fmt.Errorf("%w, but the hop was lost: %s", ErrOutcomeUnknown, bytes.TrimSpace(lost))
	case hopFailed && r.pid == "":
		return fmt.Errorf("the entry host could not reach the node: %s", bytes.TrimSpace(r.tail))
	case r.pid == "": // a restricted login answered, and this is its reason
		r.stderr.keep(r.tail)
	}
	return nil
}

// signal reaches the program's process group by a second command, if it can.
func (r *remote) signal(signal ssh.Signal) {
	select {
	case <-r.announced: // which may still have been on its way
		if r.kill(signal, r.pid) == nil {
			return
		}
	case <-time.After(r.timeout / 2):
	}
	_ = r.session.Signal(signal) // it fails once the program has ended
}

func (r *remote) kill(signal ssh.Signal, group string) error {
	s, err := r.session.conn.NewSession()
	if err != nil {
		return err
	}
	defer s.Close()
	return s.Run(r.onNode(quote("kill", "-s", string(signal), "--", "-"+group)))
}
