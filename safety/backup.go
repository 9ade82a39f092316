package safety

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A backup is a run of vzdump, now or by a job.
type backup struct {
	options    settings // those of a job as they will be
	prunes     bool
	interrupts bool
}

// rateBackup rates a backup, and a job by what its runs will do.
func (a *assessment) rateBackup() error {
	b := &backup{options: a.params}
	when := ""
	switch a.route {
	case "POST /nodes/{node}/vzdump":
	case "POST /cluster/backup":
		when = "at each run, "
	case "PUT /cluster/backup/{id}":
		changed := a.params.touchedBesides(jobLabels...)
		if len(changed) == 0 {
			return nil
		}
		a.raise(High, "it changes the job's %s, and so which backups are made", strings.Join(changed, ", "))
		b.options, when = a.changedJob(), "at each run, "
	default:
		return nil
	}

	for _, name := range []string{"script", "dumpdir", "tmpdir"} {
		if a.params.has(name) {
			a.raiseBeyondGuest("%s names a path of the host, which the backup uses as root", name)
		}
	}
	if a.params.on("stop") {
		a.raiseBeyondGuest("it aborts any backup that is running on the node")
	}
	if b.options.has("enabled") && isFalse(b.options.text("enabled")) {
		return nil // enabling it later is judged then
	}

	if mode := cmp.Or(a.interruptingMode(b.options), a.suspendedContainers(b, when == "")); mode != "" {
		b.interrupts = true
		a.note(High, when+mode) // a power action, so the tier stands
	}
	if b.prunes = a.prunes(b.options); b.prunes {
		a.raise(Destructive, "%solder backups that the retention does not keep (remove=0 keeps them)", when)
	}
	a.backup = b
	return nil
}

// jobLabels are the options of a job that do not bear on its backups.
var jobLabels = strings.Fields(`id comment notes-template quiet mailto mailnotification
	notification-mode notification-policy notification-target bwlimit ionice pigz zstd compress performance`)

// changedJob returns a job's options after the request. Of a job that cannot
// be read, it assumes the worst.
func (a *assessment) changedJob() settings {
	job, err := a.cluster.object(pathOf("cluster", "backup", a.params.text("id")), nil)
	if err != nil || job == nil {
		job = settings{"all": {"1"}, "mode": {"unknown"}, "prune-backups": {"unknown"}}
	}
	if a.params.has("maxfiles") {
		delete(job, "prune-backups")
	}
	for _, key := range a.params.list("delete") {
		delete(job, key)
	}
	maps.Copy(job, a.params)

	var overruled []string
	switch {
	case a.params.has("vmid"):
		overruled = []string{"all", "exclude", "pool"}
	case a.params.on("all"):
		overruled = []string{"vmid", "pool"}
	case job.has("pool"):
		overruled = []string{"vmid", "all", "exclude"}
	}
	maps.DeleteFunc(job, func(key string, _ []string) bool { return slices.Contains(overruled, key) })
	return job
}

// interruptingMode returns how the backup interrupts its guests, if it does.
func (a *assessment) interruptingMode(options settings) string {
	modes := options["mode"]
	if !options.has("mode") {
		defaults, err := a.backupDefaults(options)
		if err != nil {
			modes = []string{"unknown"}
		}
		for _, d := range defaults {
			modes = append(modes, d["mode"]...)
		}
	}
	for _, mode := range modes {
		switch mode {
		case "snapshot":
		case "stop":
			return "it shuts down each guest for its backup"
		case "suspend":
			return "it suspends each guest for its backup"
		default:
			return "it may stop each guest: its mode could not be read (mode=snapshot does not)"
		}
	}
	return ""
}

// suspendedContainers names those that vzdump suspends, since a volume of theirs takes no snapshot.
func (a *assessment) suspendedContainers(b *backup, now bool) string {
	guests, err := a.cluster.objects("/cluster/resources", url.Values{"type": {"vm"}})
	if err != nil {
		return "it may suspend a container: the list of guests could not be read"
	}
	var names []string
	for _, entry := range guests {
		g := NewGuest(parseVMID(entry.text("vmid")), entry.text("name"), entry.text("node"), entry.text("pool"), "")
		covered := slices.Contains(b.namedGuests(), entry.text("vmid")) || len(b.namedGuests()) == 0 && b.mayCover(g)
		if entry.text("type") == "lxc" && covered && !entry.on("template") && !a.takesSnapshot(g) && (!now || a.running(g.Node, "lxc", g.VMID)) {
			names = append(names, fmt.Sprintf("%d (%s)", g.VMID, g.Name))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "it suspends container " + strings.Join(names, ", ") + " for its backup, since no snapshot of its volumes is known to work"
}

// takesSnapshot looks closer where Proxmox says no, since that counts the mount points which a backup leaves out.
func (a *assessment) takesSnapshot(g Guest) bool {
	feature, err := a.cluster.object(pathOf("nodes", g.Node, "lxc", strconv.FormatInt(g.VMID, 10), "feature"), url.Values{"feature": {"snapshot"}})
	if err != nil || feature.on("hasFeature") {
		return err == nil
	}
	config, err := a.cluster.config(g.Node, "lxc", g.VMID, nil)
	for key, v := range volumesIn(config) {
		if key == "rootfs" || properties(config.text(key)).on("backup") && !v.onHost() {
			status, _ := a.storageStatus(g.Node, v.storage())
			if !slices.Contains([]string{"zfspool", "lvmthin", "rbd", "btrfs"}, status.text("type")) {
				return false
			}
		}
	}
	return err == nil
}

// prunes follows Proxmox's order: the request's retention, the storage's, the node's.
func (a *assessment) prunes(options settings) bool {
	if isFalse(options.text("remove")) {
		return false
	}
	if keepsAll, given := retention(options); given {
		return !keepsAll
	}
	if options.has("storage") {
		storage, _ := a.cluster.object(pathOf("storage", options.text("storage")), nil) // the defaults tell it too
		if keepsAll, given := retention(storage); given {
			return !keepsAll
		}
	}
	defaults, err := a.backupDefaults(options)
	return err != nil || slices.ContainsFunc(defaults, func(d settings) bool {
		keepsAll, given := retention(d)
		return d == nil || given && !keepsAll
	})
}

// retention reads prune-backups, or else Proxmox VE 8's maxfiles.
func retention(options settings) (keepsAll, given bool) {
	if !options.has("prune-backups") {
		return options.text("maxfiles") == "0", options.has("maxfiles")
	}
	keep := properties(options.text("prune-backups"))
	for rule := range keep {
		if count := keep.text(rule); rule != "keep-all" && strings.Trim(count, "+0") != "" {
			return false, true
		}
	}
	return true, len(keep) > 0 // without a count above 0, even keep-all=0 keeps all
}

// backupDefaults returns the settings of each node on which the backup may run.
func (a *assessment) backupDefaults(options settings) (defaults []settings, err error) {
	nodes := options["node"]
	if len(nodes) == 0 {
		if nodes, err = a.cluster.nodes(); err != nil {
			return nil, err
		}
	}
	params := url.Values{}
	if options.has("storage") {
		params["storage"] = options["storage"]
	}
	for _, node := range nodes {
		d, err := a.cluster.object(pathOf("nodes", node, "vzdump", "defaults"), params)
		if err != nil {
			return nil, err
		}
		defaults = append(defaults, d)
	}
	return defaults, nil
}

// namedGuests returns the backup's VMIDs, or nothing where it selects otherwise.
func (b *backup) namedGuests() []string {
	if b.options.has("pool") || b.options.on("all") || b.options.has("exclude") {
		return nil
	}
	return b.options.list("vmid")
}

// mayCover is for a backup that does not name its guests.
func (b *backup) mayCover(g Guest) bool {
	if pool := b.options.text("pool"); pool != "" && g.Node != "" && g.Pool != pool && !strings.HasPrefix(g.Pool, pool+"/") {
		return false
	}
	excluded := slices.ContainsFunc(b.options.list("exclude"), func(id string) bool { return parseVMID(id) == g.VMID })
	return !excluded && mayBeOn(g, b.options.text("node"))
}
