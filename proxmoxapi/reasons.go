package proxmoxapi

import (
	"regexp"
	"strings"
	"sync"
)

// A wording recognises one kind of failure in Proxmox's reasons. Both patterns
// see the reason in lower case, with each quoted value emptied.
type wording struct {
	means          error
	phrase, unless *regexp.Regexp
}

var wordings = sync.OnceValue(func() []wording {
	re := regexp.MustCompile
	return []wording{
		{ErrNotFound,
			re(`(does not|doesn't|don't|do not) exist|not existing|\bno such |not found|no rule at position|` +
				`unable to find (configuration file|vm )|failed to find logical volume|unrecognized pool|hostname lookup '' failed`),
			// A wrong URL, a misspelt option or a fault of the host says nothing of what was asked for.
			re(`^no such file ''|no such (option|property|method|standard|host|process|device)|(executable|command|binary) not found|` +
				`unable to activate storage|is the .* installed|\(file not found\)`)},
		{ErrExists, re(`already exist|'' already defined|(name|id) '' already used`), nil},
		{ErrLocked,
			re(`is locked \(|already locked|can't lock file .*got timeout|got lock request timeout|` +
				`(can't|could not) acquire lock|invalid lock token`), nil},
		{ErrStaleDigest, re(`file changed? by other user|detected modified configuration`), nil},
		{ErrPermissionDenied, re(`permission check failed|only root\b|root-only command|only allowed for root`), nil},
		{ErrNoAgent, re(`no qemu guest agent configured`), nil},
		{ErrAgentNotRunning, re(`guest agent is not running|qga command '' failed - got timeout`), nil},
		{ErrNoCeph, re(`binary not installed: \S*ceph|pveceph configuration not initialized`), nil},
		{ErrNoZFS, re(`zfsutils-linux not installed`), nil},
		// An unknown node and a member that has been offline for long look the same.
		{ErrNodeUnreachable, re(`hostname lookup '' failed`), nil},
	}
})

var (
	quotedValue      = regexp.MustCompile(`\B'[^']*'`)
	missingPrivilege = regexp.MustCompile(`Permission check failed \(([^,()]*), ([A-Z]\w*\.[\w.|]+)\)`)
)

// reasonMeans reports whether Proxmox's reason describes the sentinel.
func reasonMeans(reason string, sentinel error) bool {
	reason = strings.ToLower(quotedValue.ReplaceAllString(reason, "''"))
	if !strings.Contains(reason, "failed to open file") { // the guest agent, on the file asked for
		reason = strings.ReplaceAll(reason, "no such file or directory", "")
	}
	for _, w := range wordings() {
		if w.means == sentinel { //nolint:errorlint // both are sentinels
			return w.phrase.MatchString(reason) && (w.unless == nil || !w.unless.MatchString(reason))
		}
	}
	return false
}
