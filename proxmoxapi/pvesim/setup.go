package pvesim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/access"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// setup collects the options, so that their order does not matter.
type setup struct {
	release                         string
	port                            int
	taskDuration, haDelay, statsLag time.Duration
	clock                           model.Clock

	static   map[string][]byte
	nodes    []Node
	storages []Storage
	files    []File
	guests   []guestFixture
	backups  []Backup
	tasks    []PastTask
	tokens   []Token
	hidden   []string // ACL paths

	// finishes run last, on the cluster that the fixtures have made.
	finishes []func(*model.Cluster) error
}

type guestFixture struct {
	VM
	kind model.Kind
}

const day = 24 * time.Hour

func defaultSetup() setup {
	releases := spec.Embedded().Versions()
	return setup{release: releases[len(releases)-1], taskDuration: 5 * time.Millisecond, haDelay: 50 * time.Millisecond}
}

func (s setup) build(c *model.Cluster, db *access.DB) error {
	c.Clock, c.Release, c.TaskDuration, c.HADelay, c.StatsLag = s.clock, s.release, s.taskDuration, s.haDelay, s.statsLag
	if len(s.nodes) == 0 {
		s.nodes = []Node{{Name: "pve1"}}
	}
	storages := []Storage{
		{Name: "local", Content: []string{"iso", "vztmpl", "backup", "import", "snippets"}},
		{Name: "local-lvm", Type: "lvmthin"},
	}
	if len(s.nodes) > 1 {
		storages = append(storages, Storage{Name: "shared", Type: "nfs", Size: 8 * model.TiB})
	}
	if err := addAll(c, s.nodes); err != nil {
		return err
	}
	errs := []error{
		addAll(c, append(storages, s.storages...)), addAll(c, s.files), addAll(c, s.guests), addAll(c, s.backups), addAll(c, s.tasks),
	}
	for i, t := range s.tokens {
		if err := t.add(db, fmt.Sprint("Fixture", i)); err != nil {
			errs = append(errs, fmt.Errorf("token %s: %w", t.ID, err))
		}
	}
	for _, path := range s.hidden {
		for _, t := range s.tokens {
			errs = append(errs, db.Grant(access.ACL{Path: path, Subject: t.ID, Role: "NoAccess", Propagate: true}))
		}
	}
	for _, finish := range s.finishes {
		if cmp.Or(errs...) == nil {
			errs = append(errs, finish(c))
		}
	}
	c.ReportStats()
	return cmp.Or(errs...)
}

func addAll[F interface{ add(*model.Cluster) error }](c *model.Cluster, fixtures []F) error {
	for _, f := range fixtures {
		if err := f.add(c); err != nil {
			return err
		}
	}
	return nil
}

func (st Storage) add(c *model.Cluster) error {
	s := &model.Storage{
		ID: st.Name, Type: cmp.Or(st.Type, "dir"), Content: slices.Clone(st.Content), Nodes: slices.Clone(st.Nodes),
		Shared: st.Shared, Disabled: st.Disabled, Size: cmp.Or(st.Size, model.TiB), Options: model.Config{},
	}
	s.LeastUsed, s.DownOn, s.Growth = int64(st.Used*float64(s.Size)), slices.Clone(st.DownOn), st.Growth
	s.Copies, s.LeastCopies, s.Metadata = st.Copies, st.LeastCopies, st.Metadata
	content := []string{"images", "rootdir"}
	if s.FileBased() {
		content = append(content, "iso", "vztmpl", "backup", "import", "snippets")
		if s.Options["path"] = "/mnt/pve/" + s.ID; s.ID == "local" {
			s.Options["path"] = "/var/lib/vz"
		}
	}
	switch s.Type {
	case "lvmthin":
		s.Options["vgname"], s.Options["thinpool"] = "pve", "data"
	case "zfspool":
		s.Options["pool"] = "rpool/data"
	case "nfs":
		s.Shared, s.Options["server"], s.Options["export"] = true, "192.0.2.5", "/export/"+s.ID
	case "pbs":
		s.Shared, s.Options["server"], s.Options["datastore"], content = true, "192.0.2.6", s.ID, []string{"backup"}
	case "esxi":
		s.Options["server"], s.Options["username"], content, s.Size = "192.0.2.7", "root", []string{"import"}, 0
	case "cifs", "cephfs", "rbd":
		s.Shared = true
	}
	if len(s.Content) == 0 {
		s.Content = content
	}
	if st.Retention != "" {
		s.Options["prune-backups"] = st.Retention
	}
	if s.ID == "" {
		return errors.New("a storage needs a name")
	}
	c.Storages[s.ID] = s
	return nil
}

func (f File) add(c *model.Cluster) error {
	s, err := c.Storage(model.StorageOf(f.Volume))
	if err != nil {
		return fmt.Errorf("file %s: %w", f.Volume, err)
	}
	content, name, _ := strings.Cut(strings.TrimPrefix(f.Volume, s.ID+":"), "/")
	if !s.Holds(content) {
		return fmt.Errorf("file %s: storage %s takes only %s", f.Volume, s.ID, strings.Join(s.Content, ", "))
	}
	for _, n := range c.Nodes {
		if s.On(n.Name) {
			c.AddVolume(c.NewFile(s, n.Name, content, name, cmp.Or(f.Size, 512*model.MiB))).Created = c.Clock.Now().Add(-30 * day)
		}
	}
	return nil
}

func (f guestFixture) add(c *model.Cluster) error {
	f.Node = cmp.Or(f.Node, c.LocalNode())
	err := cmp.Or(c.CheckNode(f.Node), c.CheckFreeID(f.ID))
	if f.ID < 100 {
		err = errors.New("IDs start at 100")
	}
	if err == nil {
		err = f.fill(c, c.NewGuest(f.kind, f.ID, f.Node))
	}
	if err != nil {
		return fmt.Errorf("guest %d: %w", f.ID, err)
	}
	return nil
}

func (f guestFixture) fill(c *model.Cluster, g *model.Guest) error {
	config := f.config(c)
	for _, key := range config.Keys() {
		if err := c.Set(g, key, config[key]); err != nil {
			return err
		}
	}
	for _, s := range f.Snapshots {
		g.TakeSnapshot(s.Name, s.Description, false, c.Clock.Now().Add(-s.Age))
	}
	if f.Template {
		c.MakeTemplate(g)
	}
	c.Enrol(g, f.Pool)
	g.Running, g.Started = f.Running, c.Clock.Now().Add(-time.Duration(20+f.ID*37%900)*time.Hour)
	g.Load = model.Load{CPU: cmp.Or(f.Load.CPU, g.Load.CPU), Memory: cmp.Or(f.Load.Memory, g.Load.Memory), Disk: cmp.Or(f.Load.Disk, g.Load.Disk)}
	g.System.Address, g.System.AgentDown, g.System.Docker = f.Address, f.AgentDown, f.Docker
	g.System.Subvolumes, g.System.HoldsDevices = f.Subvolumes, f.HoldsDevices
	g.Paused, g.Halt = f.Halted != "", f.Halted
	g.Pressure, g.Balloon, g.Created = model.Pressure(f.Pressure), f.Balloon, c.Clock.Now().Add(-90*day)
	if f.HA {
		c.HA[g.ID] = &model.HAResource{Guest: g, Config: model.Config{"state": "stopped"}}
		if f.Running {
			c.HA[g.ID].Config["state"] = "started"
		}
	}
	for _, target := range f.ReplicatedTo {
		c.Replicate(g, target)
	}
	return nil
}

func (f guestFixture) config(c *model.Cluster) model.Config {
	storage := cmp.Or(f.Storage, "local-lvm")
	if f.Storage == "" && f.HA && c.Storages["shared"] != nil {
		storage = "shared"
	}
	config := model.Config{
		"arch": "amd64", "ostype": "debian", "cores": "1", "memory": "512", "swap": "512", "unprivileged": "1",
		"rootfs": storage + ":8", "net0": "name=eth0,bridge=vmbr0,ip=dhcp",
	}
	if f.kind == model.VM {
		config = model.Config{
			"ostype": "l26", "cores": "2", "memory": "2048", "agent": "1", "scsihw": "virtio-scsi-single",
			"scsi0": storage + ":32", "boot": "order=scsi0", "net0": "virtio,bridge=vmbr0", "smbios1": "uuid=" + c.NewUUID(),
		}
		if s := c.Storages[storage]; s != nil && s.FileBased() {
			config["scsi0"] += ",format=qcow2" // the one file format that takes snapshots
		}
	}
	config[f.kind.NameKey()] = cmp.Or(f.Name, fmt.Sprint(f.kind.Pick("vm", "ct"), f.ID))
	config["tags"], config["lock"] = strings.Join(f.Tags, ";"), f.Lock
	if f.Protected {
		config["protection"] = "1"
	}
	if f.Windows && f.kind == model.VM {
		config["ostype"] = "win11"
	}
	maps.Copy(config, f.Config)
	return config
}

func (b Backup) add(c *model.Cluster) error {
	s, err := c.Storage(cmp.Or(b.Storage, "local"))
	if err != nil {
		return fmt.Errorf("backup of %d: %w", b.VMID, err)
	}
	if c.Guests[b.VMID] == nil {
		if err := (guestFixture{VM{ID: b.VMID}, model.VM}).add(c); err != nil {
			return err
		}
		defer c.Destroy(c.Guests[b.VMID])
	}
	g := *c.Guests[b.VMID]
	if b.Stranger != "" {
		g.Config = maps.Clone(g.Config)
		g.Config[g.Kind.NameKey()] = b.Stranger
		c.RenewIdentity(&g)
	}
	v := c.BackUp(&g, s, "zst", c.Clock.Now().Add(-b.Age))
	v.Notes, v.Protected, v.Corrupt, v.Unfinished = b.Notes, b.Protected, b.Corrupt, b.Unfinished
	return nil
}

func (t PastTask) add(c *model.Cluster) error {
	job := model.Job{Node: t.Node, Type: t.Type, User: access.Root}
	if t.VMID != 0 {
		job.ID = strconv.Itoa(t.VMID)
	}
	if g := c.Guests[t.VMID]; g != nil {
		job.Node = cmp.Or(job.Node, g.Node)
	}
	job.Node = cmp.Or(job.Node, c.LocalNode())
	var failure error
	if t.Error != "" {
		failure = errors.New(t.Error)
	}
	for i := range time.Duration(max(t.Times, 1)) {
		c.Record(job, c.Clock.Now().Add(i*time.Second-t.Age), t.Duration, failure, t.Log...)
	}
	return c.CheckNode(job.Node)
}

// add makes the token. A token holds no more than its user, so both get the roles.
func (t Token) add(db *access.DB, customRole string) error {
	user, _, _ := strings.Cut(t.ID, "!")
	_ = db.AddUser(access.User{ID: user}) // it may exist; if it cannot, AddToken says so
	errs := []error{db.AddToken(access.Token{ID: t.ID, Secret: cmp.Or(t.Secret, TokenSecret), Privsep: true})}
	var roles []string
	if t.Role != "" {
		roles = append(roles, t.Role)
	}
	if len(t.Privileges) > 0 {
		roles, errs = append(roles, customRole), append(errs, db.AddRole(customRole, t.Privileges...))
	}
	for _, role := range roles {
		for _, subject := range []string{user, t.ID} {
			errs = append(errs, db.Grant(access.ACL{Path: cmp.Or(t.Path, "/"), Subject: subject, Role: role, Propagate: true}))
		}
	}
	return cmp.Or(errs...)
}
