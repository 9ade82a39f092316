package reader

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
)

// Reading a saved config takes Proxmox up to seconds, so one call reads only so many.
const (
	mostIdentified = 200 // guests
	mostStrangers  = 12  // backups of one guest that turn out to be another's
	identifyFor    = 15 * time.Second
)

// A NewestBackup is the one that a guest would be restored from: the newest that
// is its own, is finished, and is not known to be corrupt. Its Volume is empty if there is none.
type NewestBackup struct {
	Backup
	Lacks      []string // what the guest would not get back from it
	PassedOver []string // a phrase on each newer one
	Damaged    string   // the volume of a newer one of its own that failed its verification
	Shared     bool     // another guest of its kind has backups under its VMID
	// Unproven says that its saved config was not read, so it is the guest's by its VMID and notes alone.
	Unproven bool
	// Blind says why one, or a newer one, could exist unseen. Without it, none found is none.
	Blind string
	// Hidden says that this is for lack of a privilege.
	Hidden bool
}

func (b NewestBackup) String() string {
	line := "no backup"
	switch {
	case b.Volume != "":
		line = fmt.Sprintf("newest backup %s on %s", text.Ago(b.Time), b.Storage.ID)
	case b.Blind != "":
		line = "backups not visible (" + b.Blind + ")"
	case len(b.PassedOver) > 0:
		line = "no usable backup"
	}
	if len(b.Lacks) > 0 {
		line += ", without " + text.Some(b.Lacks, 4)
	}
	if len(b.PassedOver) > 0 {
		line += "; " + text.Some(b.PassedOver, 2)
	}
	return line
}

// NewestBackups looks through every backup storage once, for all the guests.
func (v *View) NewestBackups(ctx context.Context, guests []Guest) map[int64]NewestBackup {
	if len(guests) == 0 {
		return nil
	}
	var (
		facts                   = v.Facts()
		r                       Resources
		grants                  Grants
		resourcesErr, grantsErr error
	)
	Together(func() { r, resourcesErr = facts.Resources(ctx) }, func() { grants, grantsErr = v.Grants(ctx) })
	return facts.newestBackups(ctx, r, grants, guests, cmp.Or(resourcesErr, grantsErr))
}

func (f *Facts) newestBackups(ctx context.Context, r Resources, grants Grants, guests []Guest, listErr error) map[int64]NewestBackup {
	var (
		storages         = r.BackupStorages()
		backups          []Backup
		unread, disabled []string
	)
	Together(
		func() {
			backups, unread = f.View.Backups(ctx, storages, lo.Ternary(len(guests) == 1, lo.FirstOrEmpty(guests).VMID, 0))
		},
		func() { disabled, _ = f.View.DisabledStorages(ctx, "backup") }, // the token that may not list them is blind in any case
	)
	byOwner := lo.GroupBy(backups, func(b Backup) int64 { return b.Owner })

	// Those whose notes do not name their guest are the likeliest to be another's.
	named, others := lo.FilterReject(guests, func(g Guest, _ int) bool {
		return len(byOwner[g.VMID]) == 0 || strings.Contains(byOwner[g.VMID][0].Notes, g.Name)
	})
	guests = slices.Concat(others, named)
	identifying, cancel := context.WithTimeout(ctx, identifyFor)
	defer cancel()
	newest := make(map[int64]NewestBackup, len(guests))
	for i, answer := range Each(identifying, lo.Range(len(guests)), func(ctx context.Context, i int) (NewestBackup, error) {
		return f.newestOf(ctx, r, guests[i], byOwner[guests[i].VMID], i < mostIdentified), nil
	}) {
		b, g := answer.Value, guests[i]
		switch {
		case listErr != nil:
			b.Blind = "the storages could not be listed"
		case slices.ContainsFunc(storages, func(s Storage) bool { return !grants.SeesBackups(s.ID, g.VMID) }):
			b.Blind, b.Hidden = "seeing them takes "+BackupsNeed, true
		case !grants.Below("/storage", "Datastore.Audit"):
			b.Blind, b.Hidden = "seeing them takes Datastore.Audit on /storage, with "+BackupsNeed, true
		case len(unread) > 0:
			b.Blind = text.Some(unread, 3) + " could not be read"
		case len(disabled) > 0:
			b.Blind = text.Some(disabled, 3) + " is disabled, and was not read"
		}
		newest[g.VMID] = b
	}
	return newest
}

// newestOf takes the backups of a guest's VMID, the newest first. Without identify it reads no config.
func (f *Facts) newestOf(ctx context.Context, r Resources, g Guest, backups []Backup, identify bool) (newest NewestBackup) {
	config := Values{"name": g.Name}
	if identify && len(backups) > 0 && !g.Offline {
		if read, err := f.Config(ctx, g); err == nil {
			config = read
		}
	}
	strangers := 0
	for _, b := range backups {
		var saved Values
		if identify && b.Kind == g.Kind && !b.Unfinished() {
			// From the guest's own node where that can be, which spreads the work.
			own, _ := r.StorageOn(g.Node, b.Storage.ID)
			saved, _ = f.SavedConfig(ctx, lo.Ternary(own.Shared && own.Available, g.Node, b.Storage.Node), b.Volume) // unread, the notes decide
		}
		stranger := b.Stranger(g.Kind, config, saved)
		switch {
		case stranger == "" && b.Fault() == "":
			if newest.Backup, newest.Unproven = b, len(saved) == 0; !newest.Unproven {
				newest.Lacks = config.LeftOutOf(saved)
			}
			return newest
		case stranger == "" && b.Corrupt:
			newest.Damaged = cmp.Or(newest.Damaged, b.Volume)
		case len(saved) > 0:
			strangers, newest.Shared = strangers+1, true
		}
		newest.PassedOver = append(newest.PassedOver, b.Volume+" "+cmp.Or(stranger, b.Fault()))
		if strangers == mostStrangers {
			newest.Blind = fmt.Sprintf("the newest %d of its VMID are another guest's, and older ones were not opened", strangers)
			break
		}
	}
	return newest
}

var bareHostName = lazy.Regexp(`^[a-zA-Z][a-zA-Z0-9.-]*$`)

// Stranger says whose a backup is, unless it is that of the guest with this config.
// Where its saved config is unread the notes decide, which by default are the guest's name.
func (b Backup) Stranger(kind Kind, config, saved Values) string {
	switch name := config.GuestName(); {
	case b.Kind != kind:
		return "is of a " + b.Kind.Noun()
	case len(saved) == 0 && name != "" && bareHostName().MatchString(b.Notes) && !strings.Contains(strings.ToLower(b.Notes), strings.ToLower(name)):
		return "is labelled " + b.Notes
	case config.SameGuest(saved):
		return ""
	case strings.EqualFold(saved.GuestName(), name):
		return "is of another guest of that name, with other MAC addresses and UUID"
	}
	return "is of another guest, " + cmp.Or(saved.GuestName(), "without a name")
}
