package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/productsim"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

func (p *patient) run(status int, args string, want ...string) {
	p.Helper()
	var out strings.Builder
	app := p.app(&out)
	app.Terminal = strings.HasPrefix(args, "unfreeze")
	if got := app.Run(p.Context(), strings.Fields(args)); got != status {
		p.Errorf("%s exited with %d:\n%s", args, got, &out)
	}
	for _, part := range want {
		if part, unwanted := strings.CutPrefix(part, "!"); strings.Contains(out.String(), part) == unwanted {
			p.Errorf("%s: contains %q = %t in:\n%s", args, part, unwanted, &out)
		}
	}
}

func TestTheCommandsKnowEveryCluster(t *testing.T) {
	p, other := newPatient(t), newPatient(t)
	p.env = map[string]string{"HOME": p.env["HOME"]}
	server := productsim.New(spec.PBS, productsim.SmallAPIDoc(spec.PBS), productsim.Demo(time.Now()))
	defer server.Close()
	const connect = "setup --tier full --name %s --proxmox-host %s --tls-fingerprint %s --token-id %s --token-secret %s %s"
	p.run(0, fmt.Sprintf(connect, "lab", p.sim.URL(), p.sim.Fingerprint(), "mcp@pve!admin", patientSecret, ""))
	p.run(0, fmt.Sprintf(connect, "prod", other.sim.URL(), other.sim.Fingerprint(), "mcp@pve!admin", patientSecret, "--add-to lab"))
	p.run(0, fmt.Sprintf(connect, "backup", server.URL(), server.Fingerprint(), "root@pam!mcp", productsim.TokenSecret, "--add-to lab --service PBS"))
	p.doctor("", "![RED]", "[GREEN] lab login", "[GREEN] prod vms", "[GREEN] backup version: Proxmox Backup Server", "!backup vms", "[GREEN] clients")
	p.run(0, "list", "mcp__lab__", "!mcp__prod__")
	p.run(0, "check-config --clusters all", "Also: ")

	p.run(1, "freeze --name typo", "nothing was frozen")
	p.run(0, "freeze --name prod audit")
	p.run(1, "call --name prod guest_power guests=100 action=start", "changes to prod are frozen (audit)")
	p.run(1, "call --clusters all guest_power guests=prod/100 action=start", "frozen")
	p.run(0, "call --clusters all guest_power guests=lab/100 action=start")
	if lab, prod := lo.Must(p.sim.Guest(100)), lo.Must(other.sim.Guest(100)); lab.Status != "running" || prod.Status != "stopped" {
		t.Errorf("in lab it is %s, and in prod %s", lab.Status, prod.Status)
	}
	p.run(0, "unfreeze", "Still in force: changes to prod")
	p.run(0, "unfreeze --name prod", "allowed again")
	p.run(0, "call --name prod guest_power guests=201 action=start")

	p.run(0, "history", "VM 100", "container 201")
	p.run(0, "history --name lab", "VM 100", "!container 201")
	p.run(0, "history --name prod", "!VM 100", "container 201")
	p.run(2, "call --clusters all cluster_health --exit-code", "[backup] 1 critical")
}

func TestTheDemoCanShowSeveralClusters(t *testing.T) {
	newPatient(t).run(0, "call --demo --clusters all backup_report", "[prod] ", "[lab] ", "[backup] ")
}
