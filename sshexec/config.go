package sshexec

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// Config says how to reach the nodes of one cluster.
type Config struct {
	// Entry is the node that can always be reached. Its Port (22) and User
	// (root) are also the defaults of the other nodes.
	Entry Host
	// EntryNode is the entry host's node name, if known.
	EntryNode string
	// Nodes overrides where single nodes are reached, by node name.
	Nodes map[string]Host
	// Locate returns a node's address within the cluster. Without it, or if it
	// fails or returns "", the node's name is used.
	Locate func(ctx context.Context, node string) (address string, err error)
	// Strategy chooses the routes to a node. "" means [Auto].
	Strategy Strategy

	// KeyFile is a private key without a passphrase, or one that the agent holds.
	KeyFile string
	// DefaultKeyFiles are tried if KeyFile is not set. Unusable ones are passed over.
	DefaultKeyFiles []string
	// AgentSocket is the path of an SSH agent's socket.
	AgentSocket string
	// Password is tried after KeyFile. With it, no other key is offered, since
	// a server allows only a few tries.
	Password string
	// LoginHint ends an error about credentials, to say where they are set.
	LoginHint string

	// KnownHostsFile holds the trusted host keys, in OpenSSH's format.
	KnownHostsFile string
	// AcceptNewHostKeys trusts a host that is not yet known, and adds its key
	// to KnownHostsFile. A key that has changed is still refused.
	AcceptNewHostKeys bool
	// HostKeys, if set, are the only keys trusted, for any host, in place of
	// KnownHostsFile. Each is written as in a .pub file.
	HostKeys []string

	// ConnectTimeout limits connecting and logging in. 0 means 10 seconds.
	ConnectTimeout time.Duration
	// MaxOutput is how many bytes of each stream are kept. 0 means 2 MiB.
	MaxOutput int
	// Dial replaces the TCP dialer.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// A Host is an SSH server and the user to log in as.
type Host struct {
	Address string // a name or an IP address
	Port    int
	User    string
}

var hostName = lazy.Regexp(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

// or fills in the port and the user from other.
func (h Host) or(other Host) Host {
	return Host{
		Address: strings.ToLower(strings.Trim(h.Address, "[]")),
		Port:    cmp.Or(h.Port, other.Port),
		User:    cmp.Or(h.User, other.User),
	}
}

func (h Host) validate() error {
	if _, err := netip.ParseAddr(h.Address); err != nil && !hostName().MatchString(h.Address) {
		return fmt.Errorf("%q is not a host's name or address", h.Address)
	}
	if h.Port < 1 || h.Port > 65535 {
		return fmt.Errorf("%d is not a port: use 1 to 65535, usually 22", h.Port)
	}
	return nil
}

func (h Host) endpoint() string { return net.JoinHostPort(h.Address, strconv.Itoa(h.Port)) }

// A Strategy says by which routes nodes are reached.
type Strategy string

// The strategies.
const (
	Auto     Strategy = "auto"     // directly, else by a hop, and then by what worked
	Direct   Strategy = "direct"   // only by connecting to the node
	Hop      Strategy = "hop"      // only by running ssh on the entry host
	Disabled Strategy = "disabled" // not at all
)

// UnmarshalText reads a strategy's name, in any case.
func (s *Strategy) UnmarshalText(text []byte) error {
	switch strategy := Strategy(strings.ToLower(string(text))); strategy {
	case "", Auto, Direct, Hop, Disabled:
		*s = strategy
		return nil
	}
	return fmt.Errorf("%q is not an SSH strategy: use auto, direct, hop or disabled", text)
}
