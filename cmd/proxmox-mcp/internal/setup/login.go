package setup

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// A cluster is what the token sees of one.
type cluster struct {
	name  string // "" for a node that stands alone
	entry string // the node that answered
	nodes []node
}

type node struct{ name, address, fingerprint string }

func (s *session) logIn(ctx context.Context) error {
	if s.token.Name == "" || s.token.Secret == "" {
		s.heading("API token")
		s.say("If you have none, %s.", lo.Ternary(s.service.Product() == spec.PVE, "proxmox-mcp bootstrap prints the commands that make one", "make one under Access Control"))
	}
	for again := false; ; again = true {
		if err := s.askToken(ctx, again); err != nil {
			return err
		}
		s.instance.SetToken(s.token)
		err := s.survey(ctx)
		if !errors.Is(err, proxmoxapi.ErrUnauthorized) {
			return err
		}
		err = fmt.Errorf("the node refused the token %s: check its ID, its secret and its expiry date", s.token.ID())
		if !s.mendable(ctx, err) {
			return err
		}
	}
}

func (s *session) askToken(ctx context.Context, again bool) error {
	if s.token.Name == "" || again {
		usual, secret := s.token.ID(), ""
		if !again {
			usual, secret = "", s.token.Secret
		}
		err := s.ask(ctx, "Token ID, as user@realm!name", usual, func(text string) (err error) {
			if s.token, err = parseID(text); config.CheckSecret(s.token.Secret) != nil {
				s.token.Secret = secret
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if s.token.Secret != "" {
		return nil
	}
	return s.repeat(ctx, s.Person.AskSecret, "Secret (not shown): ", func(text string) (err error) {
		s.token, err = withSecret(s.token, text)
		return err
	})
}

// settings are those of a server that talks to the entry node alone, whatever this shell has set.
func (s *session) settings() (config.Settings, error) {
	alone := s.instance
	alone.FailoverHosts = nil
	return alone.Settings(s.file, func(name string) (string, bool) {
		if !slices.Contains([]string{"HOME", "USERPROFILE", "SSH_AUTH_SOCK"}, name) {
			return "", false
		}
		return s.Sources.Lookup(name)
	})
}

// survey checks the login, and learns what the token sees.
func (s *session) survey(ctx context.Context) error {
	settings, err := s.settings()
	if err != nil {
		return err
	}
	api, err := settings.Client()
	if err != nil {
		return err
	}
	if s.flags.Offline {
		s.warn("The connection was not checked.")
		return nil
	}
	version, err := api.VersionGet(ctx)
	if err != nil {
		return fmt.Errorf("log in at %s: %w", s.address(), err)
	}
	if s.good("Logged in to %s %s as %s", s.service.Product(), version.Version, s.token.ID()); s.service.Product() != spec.PVE {
		return nil
	}

	if s.cluster, err = readCluster(ctx, api); err != nil {
		return fmt.Errorf("list the nodes: %w", err)
	}
	guests, err := api.ClusterResourcesGet(ctx, proxmoxapi.ClusterResourcesGetParams{Type: new("vm")})
	if err != nil {
		return fmt.Errorf("list the guests: %w", err)
	}
	rights, err := api.AccessPermissionsGet(ctx)
	if err != nil {
		return fmt.Errorf("read the token's privileges: %w", err)
	}
	for _, privileges := range rights {
		if len(privileges) > 0 {
			s.good("It sees %s and %s", count(len(s.cluster.nodes), "node"), count(len(guests), "guest"))
			return nil
		}
	}
	s.warn("The token has no privileges, so it sees nothing. With privilege separation, both\n"+
		"the token and its user need a role. This prints the commands that grant one:\n"+
		"  proxmox-mcp bootstrap --user %s --token-name %s --tier %s", s.token.User, s.token.Name, s.tier)
	return nil
}

func readCluster(ctx context.Context, api *proxmoxapi.Client) (c cluster, err error) {
	listed, err := api.NodesGet(ctx)
	if err != nil {
		return c, err
	}
	// Without Sys.Audit the cluster's name and the addresses stay unknown.
	members, err := api.ClusterStatusGet(ctx)
	if err != nil && !errors.Is(err, proxmoxapi.ErrPermissionDenied) {
		return c, err
	}
	addresses := map[string]string{}
	for _, member := range members {
		if member.Type == "cluster" {
			c.name = member.Name
			continue
		}
		if addresses[member.Name] = member.IP; member.Local != nil && *member.Local {
			c.entry = member.Name
		}
	}
	for _, n := range listed {
		c.nodes = append(c.nodes, node{n.Node, addresses[n.Node], n.SSLFingerprint})
	}
	if len(c.nodes) == 1 {
		c.entry = c.nodes[0].name
	}
	slices.SortFunc(c.nodes, func(a, b node) int { return strings.Compare(a.name, b.name) })
	return c, nil
}

// offerFailover takes the other nodes' fingerprints from the node that is
// already trusted, so it connects to none of them.
func (s *session) offerFailover(ctx context.Context) error {
	i := &s.instance
	pinned := len(i.TLSFingerprints) > 0
	if len(i.FailoverHosts) > 0 {
		if pinned {
			s.pinNodes(s.cluster.nodes) // one may have renewed its certificate
		}
		if !s.flags.Failover {
			return nil
		}
	}
	others := slices.DeleteFunc(slices.Clone(s.cluster.nodes), func(n node) bool {
		return n.name == s.cluster.entry || n.address == "" || n.fingerprint == ""
	})
	switch {
	case len(s.cluster.nodes) < 2:
		return nil
	case len(others) == 0:
		s.warn("There is no failover: the token needs Sys.Audit on / to see the other nodes' addresses.")
		return nil
	case !pinned && i.CAFile == "" && !i.AllowInsecureTLS:
		s.warn("There is no failover: the other nodes are known only by address, which a public\n" +
			"certificate does not name. List their names as failoverHosts in the file that setup writes.")
		return nil
	case !s.flags.Failover && !s.wizard:
		s.say("      --failover would add %s, for when this one is down.", count(len(others), "other node"))
		return nil
	case !s.flags.Failover:
		s.heading("Failover")
		for _, n := range others {
			s.say("  %-12s %-16s certificate %.23s...", n.name, n.address, n.fingerprint)
		}
		if yes, err := s.agree(ctx, "Use these nodes when "+s.cluster.entry+" is down?", true); !yes {
			return err
		}
	}
	i.FailoverHosts = nil
	for _, n := range others {
		i.FailoverHosts = append(i.FailoverHosts, net.JoinHostPort(n.address, strconv.Itoa(s.service.Port())))
	}
	if !i.AllowInsecureTLS {
		s.pinNodes(others)
	}
	s.good("Added %s for failover", count(len(others), "node"))
	return nil
}

func (s *session) pinNodes(nodes []node) {
	for _, n := range nodes {
		if n.fingerprint != "" && !slices.Contains(s.instance.TLSFingerprints, n.fingerprint) {
			s.instance.TLSFingerprints = append(s.instance.TLSFingerprints, n.fingerprint)
		}
	}
}
