package safety

import (
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// A productRule raises the rating of another product's
// operations above that of an unreviewed one. None lowers it.
type productRule struct {
	methods string
	paths   string // patterns, with * for one part of the path
	when    func(settings) bool
	level   Level
	phrase  string
}

const (
	prunedBackups = "the backups that the retention does not keep"
	diskContents  = "whatever is on the disk"
	dumpsConfig   = "it dumps the node's whole configuration, which may hold secrets"
)

var productRules = map[spec.Product][]productRule{
	spec.PBS: {
		{"DELETE", "/admin/datastore/*/snapshots", nil, Destructive, "the backup snapshot"},
		{"DELETE", "/admin/datastore/*/groups", nil, Destructive, "every snapshot of the backup group that is not protected"},
		{"DELETE", "/admin/datastore/*/namespace", nil, Destructive, "the namespace, and with delete-groups every backup in and below it"},
		{"DELETE", "/config/datastore/*", nil, Destructive, "the datastore's settings and jobs, and with destroy-data every backup in it"},
		{"DELETE", "/config/tape-encryption-keys/* /config/encryption-keys/*", nil, Destructive, "the key, without which its backups cannot be read"},
		{"POST", "/admin/datastore/*/prune /admin/datastore/*/prune-datastore", isNoDryRun, Destructive, prunedBackups},
		{"POST", "/admin/prune/*/run", nil, Destructive, prunedBackups},
		{"POST PUT", "/config/prune /config/prune/*", touchesBesides("id", "comment"), Destructive, prunedBackups + ", whenever the job runs"},
		{"POST PUT", "/config/datastore /config/datastore/*", touchesAny("keep-*", "prune-schedule"), Destructive, prunedBackups},
		{"POST", "/config/datastore", anyOn("overwrite-in-use"), Destructive, "another server's claim to the bucket, and backups if both write to it"},
		{"POST", "/admin/datastore/*/gc", nil, Destructive, "the data of every backup that was pruned or removed"},
		{"POST", "/admin/sync/*/run", nil, Destructive, "if the job has remove-vanished, the target's backups that the source lacks"},
		{"POST PUT", "/pull /push /config/sync /config/sync/*", anyOn("remove-vanished"), Destructive, "the target's backups that the source lacks"},
		{
			"PUT", "/config/sync/*", touchesAny("store", "ns", "remote*", "sync-direction", "group-filter", "max-depth", "owner"),
			Destructive, "if the job has remove-vanished, the target's backups that its new source lacks",
		},
		{"PUT", "/admin/datastore/*/protected", liftsProtection, Destructive, "the snapshot's protection from pruning and removal"},
		{"GET POST", "/tape/media/destroy", nil, Destructive, "the tape's entry in the inventory, and its catalog"},
		{"POST", "/tape/drive/*/format-media /tape/drive/*/erase-media", nil, Destructive, "every backup on the tape"},
		{"PUT", "/config/media-pool/*", touchesAny("retention", "allocation"), Destructive, "the backups on tapes that may now be overwritten"},
		{"POST PUT", "/nodes/*/disks/wipedisk /nodes/*/disks/initgpt /nodes/*/disks/directory /nodes/*/disks/zfs", nil, Destructive, diskContents},
		{"POST", "/access/domains/*/sync", prunesUsers, Destructive, vanishedUsers},

		{
			"GET", "/reader /admin/datastore/*/catalog /admin/datastore/*/download* /admin/datastore/*/pxar-file-download",
			nil, High, "it reads the contents of a backup",
		},
		{"GET", "/backup", nil, High, "it begins a backup"},
		{"GET", "/config/tape-encryption-keys/* /config/encryption-keys/*", nil, High, "it reads an encryption key"},
		{"GET", "/tape/drive/*/read-label", nil, High, "it rewinds the tape, and may change the inventory"},
		{"GET", "/nodes/*/report", nil, High, dumpsConfig},
	},
	spec.PDM: {
		{"POST", "/pve/remotes/*/*/*/remote-migrate", anyOn("delete"), Destructive, "the guest in the cluster that it leaves"},
		{"POST", "/access/domains/*/sync", prunesUsers, Destructive, vanishedUsers},
		{"GET", "/nodes/*/report", nil, High, dumpsConfig},
		{"GET", "/nodes/*/vncwebsocket /*/remotes/*/*/*/vncwebsocket", nil, High, "it opens a console"},
		{
			"GET", "/subscriptions/keys /subscriptions/keys/* /subscriptions/node-status /nodes/*/subscription /*/remotes/*/nodes/*/subscription",
			nil, High, "it reads subscription keys",
		},
	},
	spec.PMG: {
		{"DELETE", "/nodes/*/postfix/queue /nodes/*/postfix/queue/*", nil, Destructive, "all the queued mail, undelivered"},
		{"DELETE", "/nodes/*/postfix/queue/*/*", nil, Destructive, "the queued mail, undelivered"},
		{"POST", "/nodes/*/postfix/queue/*", discardsMail, Destructive, "the queued mail, undelivered"},
		{"POST", "/quarantine/content", discardsMail, Destructive, "the mail in quarantine, undelivered"},
		{"PUT", "/config/spamquar /config/virusquar", touchesAny("lifetime"), Destructive, "the mail in quarantine that is older than the new lifetime"},
		{"DELETE", "/nodes/*/backup/* /nodes/*/pbs/*/snapshot/*/*", nil, Destructive, "the backup of the configuration"},
		{"POST", "/nodes/*/backup/* /nodes/*/pbs/*/snapshot/*/*", nil, Destructive, "the present rules, settings and statistics that the backup replaces"},
		{"POST", "/nodes/*/pbs/*/snapshot /nodes/*/pbs/*/timer", nil, Destructive, prunedBackups + ", since each backup prunes"},
		{"POST PUT", "/config/pbs /config/pbs/*", touchesAny("keep-*"), Destructive, prunedBackups},
		{"PUT", "/config/pbs/*", touchesAny("encryption-key"), Destructive, "the present key, without which its backups cannot be read"},
		{"POST", "/config/ruledb", nil, Destructive, "every rule and object, which are reset to the factory's"},
		{"POST", "/config/cluster/join", nil, Destructive, "this node's rules and settings, which the cluster's replace"},
		{"POST", "/config/dkim/selector", anyOn("force"), Destructive, "the selector's present signing key"},

		{
			"GET", "/quarantine/content /quarantine/download /quarantine/listattachments /nodes/*/postfix/queue/*/*",
			nil, High, "it reads somebody's mail",
		},
		{"GET", "/quarantine/link /quarantine/sendlink", nil, High, "it makes a link that opens somebody's quarantine"},
		{"GET", "/nodes/*/backup/*", nil, High, "it reads a backup of the configuration, with its keys"},
		{"GET", "/nodes/*/report", nil, High, dumpsConfig},
	},
}

func isNoDryRun(params settings) bool      { return !isTrue(params.text("dry-run")) }
func liftsProtection(params settings) bool { return !isTrue(params.text("protected")) }

func prunesUsers(params settings) bool {
	return isNoDryRun(params) && params.has("remove-vanished")
}

// discardsMail names the actions that keep it, since blocking a sender deletes the mail too.
func discardsMail(params settings) bool {
	return !slices.Contains([]string{"deliver", "whitelist", "welcomelist", "mark-seen", "mark-unseen"}, params.text("action"))
}

func anyOn(names ...string) func(settings) bool {
	return func(params settings) bool { return slices.ContainsFunc(names, params.on) }
}

func touchesAny(patterns ...string) func(settings) bool {
	return func(params settings) bool {
		return slices.ContainsFunc(params.touchedBesides(), func(key string) bool { return matchesAny(patterns, key) })
	}
}

func touchesBesides(ignored ...string) func(settings) bool {
	return func(params settings) bool { return len(params.touchedBesides(ignored...)) > 0 }
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // the patterns are constants
		return matches
	})
}

// destroys matches the last part of a path that no rule has seen yet.
var destroys = lazy.Regexp(`(^|[-_])(destroy|erase|forget|format|prune|purge|wipe)($|[-_])`)

// productRow rates an operation of a product other than Proxmox VE. Without
// parameters it gives the rating that a request usually has.
func productRow(operation *spec.Operation, params settings) row {
	if r, same := registry()[passedOn(operation)]; same {
		return r
	}
	// By the real path, so that no description can hide a name behind a placeholder.
	parts := strings.Split(operation.Path, "/")
	for i, part := range parts {
		if name := strings.Trim(part, "{}"); name != part && params.has(name) {
			parts[i] = params.text(name)
		}
	}
	target := strings.Join(parts, "/")

	r, ruled := unreviewedRow(operation.Method, operation.Path, productCategory(operation.Product, target)), false
	for _, rule := range productRules[operation.Product] {
		if !slices.Contains(strings.Fields(rule.methods), operation.Method) || !matchesAny(strings.Fields(rule.paths), target) {
			continue
		}
		if ruled = true; rule.when == nil || rule.when(params) {
			return row{Rating{max(r.Level, rule.level), Full, r.Category}, rule.phrase}
		}
	}
	if !ruled && operation.Method != http.MethodGet && destroys().MatchString(path.Base(operation.Path)) {
		return row{Rating{Destructive, Full, r.Category}, unreviewedLoss}
	}
	return r
}

func productCategory(product spec.Product, target string) Category {
	parts := append(strings.Split(strings.TrimPrefix(target, "/"), "/"), "", "")
	area := parts[0]
	switch area {
	case "nodes":
		area = parts[2]
	case "config":
		area = parts[1]
	}
	switch {
	case area == "access" || area == "network" || area == "tasks":
		return Category(area)
	case area == "backup" || area == "pbs" || product == spec.PBS && parts[0] != "nodes":
		return "backup"
	case parts[0] == "nodes":
		return "nodes"
	}
	return "cluster"
}
