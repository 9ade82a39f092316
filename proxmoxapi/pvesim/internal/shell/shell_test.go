package shell_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/shell"
)

func newCluster() *model.Cluster {
	c := model.New()
	c.Nodes = []*model.Node{{Name: "pve1", Online: true, Votes: 1}, {Name: "pve2", Address: "192.0.2.12", Online: true, Votes: 1}}
	g := c.NewGuest(model.Container, 200, "pve1")
	g.Running, g.Config["hostname"] = true, "dns"
	return c
}

// run returns both streams as one.
func run(t *testing.T, c *model.Cluster, line string) (string, int) {
	var output strings.Builder
	status := shell.NewHost(c).Login(c.Nodes[0])(t.Context(), line, strings.NewReader("input"), &output, &output)
	return output.String(), status
}

func TestLines(t *testing.T) {
	for _, tc := range []struct {
		line, want string
		status     int
	}{
		{`x=a; false || echo "$? $x $(hostname)" /* && exit 3; echo no`, "1 a pve1 /*\n", 3},
		{`(exit 4); seq 12 | grep 2; printf '<%s>' a 'b c'`, "2\n12\n<a><b c>", 0},
		{`pct exec 200 -- sh -c 'cat > /a; echo ! >> /a; cat /a /b 2>/dev/null'`, "input!\n", 1},
		{`export A=1; B=2; C=3 sh -c 'echo $A$B$C'; ! false && echo ~nobody`, "13\n/home/nobody\n", 0},
		{`sh -c 'sh -c "$0" "$0"' 'sh -c "$0" "$0"' 2>/dev/null`, "", 127},
		{"pct exec 200 -- sh -c 'cd /tmp; tee f <<E\n$PWD\nE\nwc -c <f; rm f; ls f 2>&1'", "/tmp\n5\nls: f: No such file or directory\n", 2},
		{`pct exec 201 -- true`, "Configuration file 'nodes/pve1/lxc/201.conf' does not exist\n", 2},
		{`ssh -o HostKeyAlias=pve2 root@192.0.2.12 hostname`, "pve2\n", 0},
		{`ssh -o HostKeyAlias=pve1 root@192.0.2.12 hostname`, "Host key verification failed.\n", 255},
		{`pct exec 200 -- systemctl enable cron`, "pvesim: the command \"systemctl enable cron\" is not simulated\n", 127},
		{`while true; do true; done; echo no`, "pvesim: the command \"while true; do true; done;\" is not simulated\n", 127},
	} {
		if got, status := run(t, newCluster(), tc.line); got != tc.want || status != tc.status {
			t.Errorf("%s: got %q and %d, want %q and %d", tc.line, got, status, tc.want, tc.status)
		}
	}
}

func TestTheRealMachineIsOutOfReach(t *testing.T) {
	file := filepath.Join(t.TempDir(), "real")
	if err := os.WriteFile(file, []byte("untouched"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{"cat F", "cat < F", "echo $(< F)", "echo F*", "rm F", "/bin/rm F", "echo x > F", "> F"} {
		line = strings.ReplaceAll(line, "F", file)
		for _, line := range []string{line, "pct exec 200 -- sh -c '" + line + "'"} {
			got, _ := run(t, newCluster(), line)
			if content, _ := os.ReadFile(file); string(content) != "untouched" || strings.Contains(got, "untouched") || got == file+"\n" {
				t.Fatalf("%s reached the file: %q", line, got)
			}
		}
	}
}

func TestMaintenance(t *testing.T) {
	c := newCluster()
	for _, verb := range []string{"enable", "disable"} {
		if got, status := run(t, c, "ha-manager crm-command node-maintenance "+verb+" pve2"); status != 0 || c.InMaintenance("pve2") != (verb == "enable") {
			t.Errorf("%s had no effect: %s", verb, got)
		}
	}
}
