package plan

import (
	"strings"
	"testing"
)

func TestCauseIn(t *testing.T) {
	for _, tc := range []struct{ status, log, want string }{
		{"start failed: QEMU exited with code 1", `error writing '1' to '/sys/reset': Inappropriate ioctl for device
failed to reset PCI device, but trying to continue as not all devices need a reset
kvm: warning: host doesn't support requested feature
kvm: cannot set up guest memory
stopping swtpm instance (pid 7) due to QEMU startup error`, "kvm: cannot set up guest memory"},
		{"timeout waiting on systemd", "error writing '1' to '/sys/reset'\nfailed to reset PCI device, but trying to continue", ""},
		{"startup for container '102' failed", "mount: no such device\nlxc_init: Failed to run hook\n__lxc_start: Failed to initialize", "mount: no such device … __lxc_start: Failed to initialize"},
		{"migration aborted", "2026-01-02 03:04:05 starting\n2026-01-02 03:04:05 ERROR: out of space\n2026-01-02 03:04:05 aborting phase 1 - cleanup resources", "out of space"},
		{"command 'x' failed: exit code 2", "WARN: could not look\nlast words", "last words"},
	} {
		if got := CauseIn(strings.Split(tc.log+"\nTASK ERROR: "+tc.status, "\n"), tc.status); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.status, got, tc.want)
		}
	}
}
