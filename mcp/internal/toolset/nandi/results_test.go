package nandi_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func TestLongListsCanBeReadToTheEnd(t *testing.T) {
	const added = 400
	var many []pvesim.Option
	for i := range added {
		many = append(many, pvesim.VM{ID: 1000 + i, Config: map[string]string{"scsi0": "local-lvm:1"}})
	}
	w := newWorld(t, approving, many...)
	for _, name := range has("listVMs", "pve_list_cluster_resources") {
		seen, calls := map[int]int{}, 0
		for start, more := 0, true; more; calls++ {
			r := w.ok(name, fmt.Sprint("start=", start))
			for _, entry := range dataOf[[]struct{ VMID int }](t, r) {
				seen[entry.VMID]++
			}
			if start, more = r.Meta.NextStart, r.Meta.Truncated; more {
				mcptest.Contains(t, r.Meta.Notes[0], fmt.Sprint("start ", start))
			}
		}
		for i := range added {
			if seen[1000+i] != 1 || calls < 2 {
				t.Fatalf("%s: VM %d came %d times in %d calls", name, 1000+i, seen[1000+i], calls)
			}
		}
	}
}

func TestDataIsProxmoxsOwn(t *testing.T) {
	const config = `{"memory":"2048","cores":"2","net0":"bridge=vmbr0,virtio=BC:24:11:00:00:01","unheard-of":[1,{"a":null}]}`
	var got bytes.Buffer
	err := json.Compact(&got, behind(t, answering(200, `{"data":`+config+`}`)).ok("pve_get_qemu_config", web).Data)
	if err != nil || got.String() != config {
		t.Errorf("data is %s, want %s: %v", got.String(), config, err)
	}
}

func TestCutDataIsStillJSON(t *testing.T) {
	r := behind(t, answering(200, `{"data":{"name":"web","description":"`+strings.Repeat(`ü\"`, 50_000)+`"}}`)).ok("pve_get_qemu_config", web)
	if !r.Meta.Truncated || len(r.Meta.Notes) == 0 || dataOf[struct{ Name string }](t, r).Name != "web" {
		t.Errorf("meta is %+v", r.Meta)
	}
}

func TestLongSeriesKeepsItsNewestPoint(t *testing.T) {
	const count = 1440
	var points []string
	for i := range count {
		points = append(points, fmt.Sprintf(`{"time":%d,"cpu":0.25,"maxmem":2147483648,"netin":1234.5678901234}`, 60*i))
	}
	points[0] = `{"time":0}`
	r := behind(t, answering(200, `{"data":[`+strings.Join(points, ",")+`]}`)).ok("pve_get_qemu_metrics_day", web)
	merged := dataOf[[]struct{ Time, CPU float64 }](t, r)
	if first, last := merged[0], merged[len(merged)-1]; len(merged) >= count || first.CPU != 0.25 || last.Time != 60*(count-1) || r.Meta.Truncated {
		t.Errorf("%d points, from %v to %v", len(merged), first, last)
	}
	mcptest.Contains(t, strings.Join(r.Meta.Notes, " "), "1440 points")
}

func TestLogs(t *testing.T) {
	w := newWorld(t, approving)
	if r := w.ok("pve_get_task_log", w.expand("node=pve1 & limit=2 & upid=$task")); !r.Meta.Truncated || r.Meta.NextStart != 2 {
		t.Errorf("meta is %+v", r.Meta)
	}
	r := w.ok("pve_get_node_syslog", "node=pve1 & limit=2")
	if lines := dataOf[[]struct{ N int }](t, r); len(lines) != 2 || lines[1].N != r.Meta.Total || r.Meta.Total <= 2 {
		t.Errorf("lines %v of %d are not the newest", lines, r.Meta.Total)
	}
}

func TestWhatIsMissingIsSaid(t *testing.T) {
	notes := func(r reply) string { return strings.Join(r.Meta.Notes, "\n") }
	mcptest.Contains(t, notes(withRole(t, "").ok("pve_list_qemu_vms", onPVE1)), "no privileges")
	mcptest.Contains(t, notes(withRole(t, "").ok("pve_list_cluster_resources", "")), "no privileges")
	mcptest.Contains(t, notes(withRole(t, "PVEAuditor").ok("pve_list_backups", onLocal)), "VM.Backup")

	w := newWorld(t, approving)
	mcptest.Contains(t, notes(w.ok("pve_list_backups", onLocal)), "!VM.Backup")
	mcptest.Contains(t, notes(w.ok("pve_set_qemu_cloudinit", idle+" & ciuser=ops")), "no cloud-init drive")
	mcptest.Contains(t, notes(w.ok("pve_set_qemu_cloudinit", web+" & ciuser=ops")), "!no cloud-init drive")
	mcptest.Contains(t, notes(w.ok("pve_create_network", "node=pve1 & iface=vmbr7 & type=bridge")), "staged")
	mcptest.Contains(t, w.ok("pve_list_networks", onPVE1).Meta.PendingChanges, "+iface vmbr7")

	w.sim.SetNodeOnline("pve2", false)
	r := w.ok("listVMs", "")
	mcptest.Contains(t, notes(r)+compact(t, r.Data), "guests of pve2 are missing", "name:web")
}

func TestRollbackLeavesARunningGuestRunning(t *testing.T) {
	w := newWorld(t, approving)
	w.ok("pve_qemu_rollback_snapshot", web+" & snapname=clean")
	w.ok("pve_lxc_rollback_snapshot", dns+" & snapname=clean")
	w.sim.FinishTasks()
	mcptest.Contains(t, w.do("GET "+vm(100, current))+w.do("GET "+ct(200, current)), "status:running", "!status:stopped")
}

func TestOnlyACopyGetsNewAddresses(t *testing.T) {
	w := newWorld(t, approving)
	original, _ := w.sim.Guest(101)
	w.sim.RemoveGuest(101)
	for id, same := range map[int]bool{101: true, 300: false} {
		w.ok("pve_restore_qemu_backup", w.expand(fmt.Sprint("node=pve1 & archive=$backup101 & vmid=", id)))
		w.sim.FinishTasks()
		if restored, ok := w.sim.Guest(id); !ok || (restored.Config["net0"] == original.Config["net0"]) != same {
			t.Errorf("VM %d has %q, and the original %q", id, restored.Config["net0"], original.Config["net0"])
		}
	}
}

func TestWindowsGetsItsOwnShell(t *testing.T) {
	w := newWorld(t, approving, pvesim.VM{ID: 110, Running: true, Config: map[string]string{"ostype": "win11"}})
	w.call("pve_exec_qemu_guest_command", "node=pve1 & vmid=110 & command=dir C:")
	if got := mcptest.Writes(w.sim)[0].Params["command"]; !slices.Equal(got, has("cmd.exe", "/c", "chcp 65001 >nul <nul & dir C:")) {
		t.Errorf("command is %q", got)
	}
}
