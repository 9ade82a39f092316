package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// An Archive is the guest inside a backup.
type Archive struct {
	Kind   Kind
	Config Config
	files  map[string][]byte
}

// BackUp stores a backup of a guest. The compression is zst, gz, lzo or empty.
func (c *Cluster) BackUp(g *Guest, s *Storage, compression string, at time.Time) *Volume {
	config := maps.Clone(g.Config)
	delete(config, "lock")
	delete(config, "parent")
	size := MiB
	for _, d := range g.Disks() {
		switch {
		case d.Unused():
			delete(config, d.Key)
		case backedUp(d):
			size += int64(float64(d.Size()) * g.Load.Disk / 2)
		}
	}
	v := &Volume{
		Node: s.Home(g.Node), Content: "backup", Size: size, Owner: g.ID, Created: at.Truncate(time.Second),
		Archive: &Archive{g.Kind, config, maps.Clone(g.System.Files)},
	}
	// A real backup takes longer than the second that its name resolves.
	for ; ; v.Created = v.Created.Add(time.Second) {
		if s.Type == "pbs" {
			kind := g.Kind.Pick("vm", "ct")
			v.Format = "pbs-" + kind
			v.ID = fmt.Sprintf("%s:backup/%s/%d/%s", s.ID, kind, g.ID, v.Created.UTC().Format(time.RFC3339))
		} else {
			v.Format = strings.TrimSuffix(g.Kind.Pick("vma", "tar")+"."+compression, ".")
			v.ID = fmt.Sprintf("%s:backup/vzdump-%s-%d-%s.%s", s.ID, g.Kind, g.ID, v.Created.Format("2006_01_02-15_04_05"), v.Format)
		}
		if !slices.ContainsFunc(c.Backups(s, g.Node, g.ID), func(old *Volume) bool { return old.Created.Equal(v.Created) }) {
			return c.AddVolume(v)
		}
	}
}

// backedUp reports whether a backup holds the disk's data. Mount points must ask for it.
func backedUp(d Disk) bool {
	if flag := d.Props["backup"]; flag != "" {
		return d.Data() && IsOn(flag)
	}
	return d.Data() && Family(d.Key) != "mp"
}

// Backups returns a guest's backups on a storage, newest first.
func (c *Cluster) Backups(s *Storage, node string, id int) []*Volume {
	backups := slices.DeleteFunc(c.Content(s, node), func(v *Volume) bool { return v.Content != "backup" || v.Owner != id })
	slices.SortFunc(backups, func(a, b *Volume) int { return b.Created.Compare(a.Created) })
	return backups
}

// String returns the saved configuration file. A VM's names the disks whose data it holds.
func (a *Archive) String() string {
	text := a.Config.String()
	for _, d := range a.Config.Disks() {
		if a.Kind == VM && backedUp(d) && !d.CloudInit() {
			text += fmt.Sprintf("#qmdump#map:%s:drive-%[1]s:%s:raw:\n", d.Key, StorageOf(d.Volume()))
		}
	}
	return text
}

// Restore replaces a guest's configuration and disks with those of a backup.
// The old disks go before any data is read, but a VM keeps those that the backup lacks.
func (c *Cluster) Restore(g *Guest, a *Archive, storage string, damaged bool) error {
	for _, d := range a.Config.Disks() {
		if _, err := c.ActiveStorage(cmp.Or(storage, StorageOf(d.Volume())), g.Node); d.Data() && err != nil {
			return err
		}
	}
	var kept []string
	for _, d := range g.Disks() {
		if g.Kind == VM && d.Data() && !backedUp(ParseDisk(d.Key, a.Config[d.Key])) {
			kept = append(kept, d.Volume())
			delete(g.Config, d.Key)
		}
	}
	if c.FreeDisks(g); damaged {
		return errors.New("restore failed: unable to load chunk")
	}
	g.Config, g.Pending, g.Dropped, g.Snapshots = maps.Clone(a.Config), Config{}, nil, nil
	g.System.Files = maps.Clone(a.files)
	if g.Config["vmgenid"] != "" {
		g.Config["vmgenid"] = c.NewUUID()
	}
	for _, d := range g.Disks() {
		if d.Data() && !backedUp(d) && g.Kind == VM {
			delete(g.Config, d.Key)
		} else if d.Data() {
			if err := c.CopyDisk(g, d, storage, ""); err != nil {
				return err
			}
		}
	}
	for _, volume := range kept {
		g.KeepUnused(volume)
	}
	if g.IsTemplate() {
		c.MakeTemplate(g)
	}
	return nil
}

// A Retention is a parsed prune-backups value.
type Retention Config

// ParseRetention parses a prune-backups value.
func ParseRetention(text string) Retention { return Retention(ParseProps(text)) }

// retentionRules tell, in the order in which they apply, which period a time is in.
var retentionRules = []struct {
	key    string
	period func(time.Time) string
}{
	{"keep-last", func(t time.Time) string { return t.Format(time.DateTime) }},
	{"keep-hourly", func(t time.Time) string { return t.Format("2006-01-02 15") }},
	{"keep-daily", func(t time.Time) string { return t.Format(time.DateOnly) }},
	{"keep-weekly", func(t time.Time) string { return fmt.Sprint(t.ISOWeek()) }},
	{"keep-monthly", func(t time.Time) string { return t.Format("2006-01") }},
	{"keep-yearly", func(t time.Time) string { return t.Format("2006") }},
}

// Limit returns how many backups are kept at most, or 0 if all are.
func (r Retention) Limit() int {
	limit := 0
	for _, rule := range retentionRules {
		limit += int(Config(r).Int(rule.key, 0))
	}
	if Config(r).On("keep-all") {
		return 0
	}
	return limit
}

// Expired returns those of one guest's backups, given newest first, that pruning
// removes. Each rule keeps the newest backup of so many periods, and passes over
// periods from which an earlier rule has kept one.
func (r Retention) Expired(backups []*Volume) []*Volume {
	if r.Limit() == 0 {
		return nil
	}
	open := slices.DeleteFunc(slices.Clone(backups), func(v *Volume) bool { return v.Protected })
	var kept, expired []*Volume
	for _, rule := range retentionRules {
		earlier, left := kept, Config(r).Int(rule.key, 0)
		open = slices.DeleteFunc(open, func(v *Volume) bool {
			samePeriod := func(other *Volume) bool { return rule.period(other.Created) == rule.period(v.Created) }
			switch {
			case slices.ContainsFunc(earlier, samePeriod):
				return false
			case slices.ContainsFunc(kept, samePeriod):
				expired = append(expired, v)
			case left > 0:
				kept, left = append(kept, v), left-1
			default:
				return false
			}
			return true
		})
	}
	return append(expired, open...)
}

// Files returns what the guest had, by path.
func (a *Archive) Files() map[string][]byte {
	g := &Guest{Kind: a.Kind, Config: a.Config}
	g.System.Files = a.files
	all := map[string][]byte{}
	for _, name := range g.FileNames() {
		all[name], _ = g.ReadFile(name)
	}
	return all
}
