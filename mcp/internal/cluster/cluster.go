// Package cluster holds everything that belongs to one cluster: its view, its
// policy and its history. It has no client that can write.
package cluster

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/catalog"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// Options are what a [Cluster] is made from.
type Options struct {
	Name string // for people
	// Alias is what calls name it by. It is empty for a server's only cluster.
	Alias string
	// Addresses are its nodes as host:port, and OldNames what format 1 of the history called it.
	Addresses, OldNames []string

	Client   proxmoxapi.Doer
	Catalog  *catalog.Source
	Policy   safety.Policy
	Login    string
	Ignored  []string // health checks
	HasShell func() bool
	Secrets  []string // the server's own credentials, also those for other clusters
	Entrance reader.Entrance
	State    *store.State
}

// A Cluster is one Proxmox VE cluster, or one host of another product.
type Cluster struct {
	Options
	View  *reader.View
	Reads *reader.SharedReads
	// Others are the server's further clusters.
	Others []*Cluster

	mu    sync.Mutex
	names []string
}

func New(opts Options) *Cluster {
	c := &Cluster{Options: opts, Reads: reader.NewSharedReads(opts.Client)}
	c.Client = nil
	c.View = reader.New(reader.Options{Reads: c.Reads, Catalog: opts.Catalog, Policy: opts.Policy, VMIDs: c, Login: opts.Login, Ignored: opts.Ignored})
	c.View.Cluster, c.View.Entrance = opts.Alias, opts.Entrance
	return c
}

// Introduce tells the clusters of one server of each other.
func Introduce(all []*Cluster) {
	for _, c := range all {
		c.Others = lo.Without(all, c)
		c.View.Others = lo.Map(c.Others, func(other *Cluster, _ int) *reader.View { return other.View })
	}
}

// Heading has a text begin with the cluster's name, where there are several.
func (c *Cluster) Heading(s string) string {
	if first, _, _ := strings.Cut(s, "\n"); c.Alias == "" || strings.Contains(first, "["+c.Alias+"] ") {
		return s
	}
	return "[" + c.Alias + "] " + s
}

// Mask removes the server's own credentials from a text.
func (c *Cluster) Mask(s string) string { return safety.MaskCredentials(s, c.Secrets...) }

// ID names the cluster in the state folder, however its address is written.
func (c *Cluster) ID(ctx context.Context) (string, error) {
	names, err := c.historyNames(ctx)
	return lo.FirstOrEmpty(names), err
}

// Changes returns this cluster's history, the newest first.
func (c *Cluster) Changes(ctx context.Context, filter store.ChangeFilter) (changes []store.Change, err error) {
	if filter.Clusters, err = c.historyNames(ctx); err != nil {
		return nil, err
	}
	filter.Except = lo.Map(c.Others, func(other *Cluster, _ int) string { return other.Name }) // a cloned lab has the ID of its original
	changes, err = c.State.Changes(ctx, filter)
	for i, change := range changes { // format 1 stored commands, which may hold secrets, and another caller may be reading
		if step, ran := lo.Find(change.Steps, func(s store.Step) bool { return s.Params.Has("command") }); ran && change.Plan == nil {
			changes[i].Summary, changes[i].Error = "Run a command: "+step.String(), ""
		}
	}
	return changes, err
}

func (c *Cluster) historyNames(ctx context.Context) ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.names != nil {
		return c.names, nil
	}
	marks, unread := c.marks(ctx)
	if len(marks) == 0 {
		marks = c.Addresses
	}
	names, err := c.State.ClusterNames(ctx, marks, slices.Concat(c.Addresses, c.OldNames))
	if err == nil && !reader.IsTemporary(unread) {
		c.names = names
	}
	return names, err
}

// marks pairs the cluster's certificate authority with each node's certificate
// and each address. One alone would not do: a cloned lab shares the first, and two clusters can share a wildcard.
func (c *Cluster) marks(ctx context.Context) (marks []string, err error) {
	if c.View.Product != spec.PVE {
		return nil, nil
	}
	certificates, err := c.View.API.NodeCertificatesInfoGet(ctx, "localhost")
	authority, found := lo.Find(certificates, func(c proxmoxapi.Certificate) bool { return c.Filename == "pve-root-ca.pem" })
	if !found {
		return nil, err
	}
	nodes, err := c.View.API.NodesGet(ctx)
	fingerprints := lo.Compact(lo.Map(nodes, func(n proxmoxapi.NodeEntry, _ int) string { return n.SSLFingerprint }))
	for _, part := range slices.Concat(fingerprints, c.Addresses) {
		marks = append(marks, fmt.Sprintf("k-%.8x", sha256.Sum256([]byte(authority.Fingerprint+part))))
	}
	return marks, err
}

// Reserve holds a VMID in the state folder, so that servers which share it never pick the same.
func (c *Cluster) Reserve(ctx context.Context, holder string, lowest int64, used map[int64]bool) (int64, error) {
	id, err := c.ID(ctx)
	if err == nil {
		lowest, err = c.State.ReserveVMID(ctx, id, holder, lowest, used)
	}
	return lowest, Unrecorded(err)
}

func (c *Cluster) Release(ctx context.Context, holder string) {
	if id, err := c.ID(ctx); err == nil {
		_ = c.State.ReleaseVMID(ctx, id, holder) // it expires in any case
	}
}

// Unrecorded words a failure of the state folder, if there is one.
func Unrecorded(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: a change must be recorded first, and the history cannot be written. Check PROXMOX_MCP_STATE_DIR and its disk: %w", safety.ErrRefused, err)
}

// CheckFreeze refuses a change while a freeze is in force.
func (c *Cluster) CheckFreeze(level safety.Level) error {
	if level <= safety.Low {
		return nil
	}
	freezes, err := c.State.Freezes()
	if err != nil {
		return fmt.Errorf("%w: the state folder cannot be read, check PROXMOX_MCP_STATE_DIR: %w", safety.ErrRefused, err)
	}
	if freeze, found := lo.Find(freezes, func(f store.Freeze) bool { return f.Covers(c.Alias, c.Addresses) }); found {
		return fmt.Errorf("%w: %s", safety.ErrRefused, freeze)
	}
	return nil
}
