// Package model holds the state of a simulated Proxmox VE cluster and the rules
// by which it changes. It knows nothing of HTTP or of who is calling.
//
// Nothing runs in the background: whoever takes the lock with [Cluster.Lock]
// first brings about whatever has fallen due. Errors carry Proxmox's own text,
// since clients recognise failures by it.
package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Sizes in bytes.
const (
	KiB int64 = 1 << (10 * (iota + 1))
	MiB
	GiB
	TiB
)

// Failf returns an error whose text, being Proxmox's, breaks Go's rules for
// capitals and full stops.
func Failf(format string, args ...any) error { return fmt.Errorf(format, args...) }

// A Cluster is one node or several. Use it only between Lock and Unlock.
type Cluster struct {
	RebootTime time.Duration
	CephFlags  map[string]bool
	mu         sync.Mutex

	Clock   Clock
	Release string  // such as 9.1
	Nodes   []*Node // the first one answers requests
	Options Config  // datacenter.cfg

	Guests   map[int]*Guest
	Storages map[string]*Storage
	Volumes  []*Volume
	Pools    map[string]*Pool
	HA       map[int]*HAResource

	Datacenter

	TaskDuration time.Duration
	HADelay      time.Duration // until the HA manager acts on a request
	StatsLag     time.Duration // between two reports of guests' statistics

	tasks    taskTable
	reported time.Time
	serial   int // makes addresses and IDs distinct, and the same in every run
}

// New returns a cluster without nodes.
func New() *Cluster {
	return &Cluster{
		Options:    Config{},
		Guests:     map[int]*Guest{},
		Storages:   map[string]*Storage{},
		Pools:      map[string]*Pool{},
		HA:         map[int]*HAResource{},
		Datacenter: newDatacenter(),
	}
}

// Lock locks the cluster and brings it up to date.
func (c *Cluster) Lock() {
	c.mu.Lock()
	now := c.Clock.Now()
	c.endReboots(now)
	c.runHA(now)
	c.runReplication(now)
	c.endDueTasks(now)
	if c.StatsLag > 0 && now.Sub(c.reported) >= c.StatsLag {
		c.ReportStats()
	}
}

// TryLock locks the cluster as it is, if nobody else holds it.
func (c *Cluster) TryLock() bool { return c.mu.TryLock() }

// Unlock unlocks the cluster.
func (c *Cluster) Unlock() { c.mu.Unlock() }

// AtLeast reports whether the cluster runs that major release or a later one.
func (c *Cluster) AtLeast(major int) bool {
	head, _, _ := strings.Cut(c.Release, ".")
	n, _ := strconv.Atoi(head)
	return n >= major
}

// Clustered is false for a standalone node.
func (c *Cluster) Clustered() bool { return len(c.Nodes) > 1 }

// Name returns the cluster's name. A standalone node has none.
func (c *Cluster) Name() string {
	if c.Clustered() {
		return cmp.Or(c.ClusterName, "sim")
	}
	return ""
}

// Quorate reports whether most votes are present.
func (c *Cluster) Quorate() bool {
	present, all := 0, 0
	if c.QDevice == "Connected" {
		present, all = 1, 1
	}
	for _, n := range c.Nodes {
		if all += n.Votes; n.Online {
			present += n.Votes
		}
	}
	return 2*present > all
}

// CheckQuorum fails while the cluster's configuration is read-only.
func (c *Cluster) CheckQuorum() error {
	if !c.Quorate() {
		return errors.New("cluster not ready - no quorum?")
	}
	return nil
}

// Node returns the named node, or nil.
func (c *Cluster) Node(name string) *Node {
	for _, n := range c.Nodes {
		if n.Name == name {
			return n
		}
	}
	return nil
}

// CheckNode fails if there is no such node.
func (c *Cluster) CheckNode(name string) error {
	if c.Node(name) == nil {
		return fmt.Errorf("no such cluster node '%s'", name)
	}
	return nil
}

// NewMAC returns a MAC address that no guest has been given yet.
func (c *Cluster) NewMAC() string {
	c.serial++
	n := c.serial * 0x9E3779 // odd, so no two serials share their low 24 bits
	return fmt.Sprintf("BC:24:11:%02X:%02X:%02X", byte(n>>16), byte(n>>8), byte(n))
}

// A Pool groups guests, which name it themselves, and storages.
type Pool struct {
	ID, Comment string
	Storages    []string
}

// Pool returns the named pool.
func (c *Cluster) Pool(id string) (*Pool, error) {
	if p := c.Pools[id]; p != nil {
		return p, nil
	}
	return nil, fmt.Errorf("pool '%s' does not exist", id)
}

// Enrol puts a guest in a pool, which it makes if need be, or with "" in none.
func (c *Cluster) Enrol(g *Guest, pool string) {
	if g.Pool = pool; pool != "" && c.Pools[pool] == nil {
		c.Pools[pool] = &Pool{ID: pool}
	}
}

// Sorted returns a map's values in the order of their keys.
func Sorted[K cmp.Ordered, V any](m map[K]V) []V {
	values := make([]V, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}

// LocalNode returns the node that clients connect to.
func (c *Cluster) LocalNode() string { return c.Nodes[0].Name }

// NodeState tells whether a node is a member, and whether it answers.
func (c *Cluster) NodeState(name string) (known, online bool) {
	n := c.Node(name)
	return n != nil, n != nil && n.Online
}

// ACLPath returns the path on which privileges on a guest are granted.
func ACLPath(id int) string { return "/vms/" + strconv.Itoa(id) }

// PoolsOf names the pools that hold "/vms/100" or "/storage/local".
func (c *Cluster) PoolsOf(aclPath string) []string {
	if text, ok := strings.CutPrefix(aclPath, "/vms/"); ok {
		id, _ := strconv.Atoi(text)
		if g := c.Guests[id]; g != nil && g.Pool != "" {
			return []string{g.Pool}
		}
	}
	var pools []string
	if storage, ok := strings.CutPrefix(aclPath, "/storage/"); ok {
		for _, p := range Sorted(c.Pools) {
			if slices.Contains(p.Storages, storage) {
				pools = append(pools, p.ID)
			}
		}
	}
	return pools
}

// PoolMembers returns the ACL paths of all that is in a pool.
func (c *Cluster) PoolMembers() []string {
	var paths []string
	for _, g := range Sorted(c.Guests) {
		if g.Pool != "" {
			paths = append(paths, ACLPath(g.ID))
		}
	}
	for _, p := range Sorted(c.Pools) {
		for _, storage := range p.Storages {
			paths = append(paths, "/storage/"+storage)
		}
	}
	return paths
}
