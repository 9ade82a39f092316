package proxmoxapi_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func guestsOn(t *testing.T, fixtures ...pvesim.Option) (*proxmoxapi.Client, *pvesim.Sim, func(string) proxmoxapi.Guest) {
	t.Helper()
	pve, sim := simulate(append([]pvesim.Option{pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"}}, fixtures...)...)
	t.Cleanup(sim.Close)
	return pve, sim, func(ref string) proxmoxapi.Guest {
		t.Helper()
		g, err := pve.Guest(t.Context(), ref)
		if err != nil {
			t.Fatal(err)
		}
		return g
	}
}

func TestAGuestEndsInTheStateAskedFor(t *testing.T) {
	for name, fixture := range map[string]pvesim.Option{
		"VM": pvesim.VM{ID: 100, Name: "web"}, "container": pvesim.Container{ID: 100, Name: "web"},
		"VM under HA": pvesim.VM{ID: 100, Name: "web", HA: true}, "container under HA": pvesim.Container{ID: 100, Name: "web", HA: true, Storage: "ceph"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			_, sim, find := guestsOn(t, pvesim.Storage{Name: "ceph", Type: "rbd"}, fixture, pvesim.HADelay(100*time.Millisecond))
			web := find("WEB")
			want := func(err error, state string) {
				t.Helper()
				if g, _ := sim.Guest(100); err != nil || fmt.Sprint(g.Status, " ", g.Node, " ", g.Snapshots) != state {
					t.Fatalf("%v; it is %s on %s with %v, want %s", err, g.Status, g.Node, g.Snapshots, state)
				}
			}
			want(web.Start(ctx), "running pve1 []")
			want(web.Start(ctx), "running pve1 []")
			want(web.Migrate(ctx, "pve2"), "running pve2 []")
			// From here on, web names a node that the guest has left.
			want(web.Reboot(ctx), "running pve2 []")
			if address, err := web.WaitForAddress(ctx); err != nil || !address.Is4() {
				t.Errorf("address %v, %v", address, err)
			}
			want(web.Shutdown(ctx), "stopped pve2 []")
			want(web.Snapshot(ctx, "before"), "stopped pve2 [before]")
			if snapshots, err := web.Snapshots(ctx); err != nil || len(snapshots) != 1 || snapshots[0].Name != "before" {
				t.Errorf("snapshots %v, %v", snapshots, err)
			}
			want(web.Rollback(ctx, "before"), "stopped pve2 [before]")
			want(web.DeleteSnapshot(ctx, "before"), "stopped pve2 []")
			want(web.Start(ctx), "running pve2 []")
			want(web.Stop(ctx), "stopped pve2 []")
			if task, err := web.Backup(ctx, "local"); err != nil || task.Node != "pve2" || !strings.Contains(fmt.Sprint(sim.Volumes()), "backup/vzdump-") {
				t.Errorf("backup %v, %v: %v", task, err, sim.Volumes())
			}
			clone, err := web.Clone(ctx, "copy")
			if made, _ := sim.Guest(int(clone.VMID)); err != nil || made.Name != "copy" || clone.Name != "copy" || clone.Node != "pve2" {
				t.Errorf("clone %v, %v", clone, err)
			}
		})
	}
}

func TestFindingAGuest(t *testing.T) {
	pve, _, find := guestsOn(t, pvesim.VM{ID: 100, Name: "twin"}, pvesim.Container{ID: 101, Name: "twin", Tags: []string{"a", "Prod"}}, pvesim.VM{ID: 102, Name: "100"})
	if g := find(" 101 "); g.Type != "lxc" || !g.HasTag("prod") || find("100").Name != "twin" {
		t.Errorf("found %+v", g)
	}
	_, err := pve.Guest(t.Context(), "twin")
	wantErrorText(t, err, "2 guests", "100 (twin) 101 (twin)")
	for _, ref := range []string{"", "absent", "999"} {
		_, err = pve.Guest(t.Context(), ref)
		wantSentinels(t, err, proxmoxapi.ErrNotFound)
	}
}

func TestAFailureOfHAIsNoSuccess(t *testing.T) {
	_, sim, find := guestsOn(t, pvesim.VM{ID: 100, HA: true}, pvesim.VM{ID: 101, HA: true, Running: true}, pvesim.HADelay(200*time.Millisecond))
	sim.FailNextTask("qmigrate", "no space")
	wantErrorText(t, find("101").Migrate(t.Context(), "pve2"), "could not move", "still on pve1")
	sim.ChangeGuest(100, func(g *pvesim.GuestState) { g.Lock = "backup" })
	wantErrorText(t, find("100").Start(t.Context()), "gave up")
}

func TestABackupOfAGuestThatMovesMeanwhileIsNotMade(t *testing.T) {
	_, sim, find := guestsOn(t, pvesim.VM{ID: 100})
	sim.Inject(pvesim.Fault{Route: "/nodes/{node}/vzdump", Before: func() { sim.ChangeGuest(100, func(g *pvesim.GuestState) { g.Node = "pve2" }) }})
	if _, err := find("100").Backup(t.Context(), "local"); !errors.Is(err, proxmoxapi.ErrNoTask) {
		t.Errorf("got %v", err)
	}
}

func TestClonesAtOnceGetAVMIDEach(t *testing.T) {
	_, sim, find := guestsOn(t, pvesim.VM{ID: 100, Template: true})
	base := find("100")
	var group sync.WaitGroup
	for i := range 4 {
		group.Go(func() {
			clone, err := base.Clone(t.Context(), fmt.Sprint("c", i))
			if made, _ := sim.Guest(int(clone.VMID)); err != nil || made.Name != fmt.Sprint("c", i) {
				t.Errorf("clone %d is %q: %v", i, made.Name, err)
			}
		})
	}
	group.Wait()
	_, err := base.Clone(t.Context(), "again", proxmoxapi.CloneOptions{VMID: 101})
	wantSentinels(t, err, proxmoxapi.ErrExists)
}

func TestInsideAGuest(t *testing.T) {
	ctx := t.Context()
	pve, _, find := guestsOn(t, pvesim.VM{ID: 100, Running: true, Docker: true, Address: "192.0.2.7"}, pvesim.VM{ID: 101, Running: true, AgentDown: true},
		pvesim.VM{ID: 102, Running: true, Config: map[string]string{"agent": ""}}, pvesim.Container{ID: 103, Running: true})
	if addresses, err := find("100").Addresses(ctx); err != nil || addresses[0].String() != "192.0.2.7" || addresses[len(addresses)-1].Inner != "docker0" {
		t.Errorf("addresses %v, %v", addresses, err)
	}
	if out, err := find("100").Exec(ctx, "sh", "-c", "echo é; exit 3"); out.Stdout != "é\n" || out.ExitCode != 3 || err == nil {
		t.Errorf("output %+v, %v", out, err)
	}
	for sentinel, err := range map[error]error{
		proxmoxapi.ErrAgentNotRunning: lo.T2(find("101").Exec(ctx, "true")).B,
		proxmoxapi.ErrNoAgent:         lo.T2(find("102").WaitForAddress(ctx)).B,
		errors.ErrUnsupported:         lo.T2(find("103").Exec(ctx, "true")).B,
		proxmoxapi.ErrNoCeph:          lo.T2(pve.ClusterCephStatusGet(ctx)).B,
		proxmoxapi.ErrNoZFS:           lo.T2(newClient(t, serve(t, answer("500 zfsutils-linux not installed", "")).URL).NodeDisksZFSGet(ctx, "pve1")).B,
	} {
		if !errors.Is(err, sentinel) {
			t.Errorf("got %v, want %v", err, sentinel)
		}
	}
}

func TestConsoles(t *testing.T) {
	for _, release := range []string{"8.4", "9.2"} {
		_, _, find := guestsOn(t, pvesim.Release(release), pvesim.VM{ID: 100, Running: true}, pvesim.Container{ID: 101, Node: "pve2", Running: true})
		screen := lo.Must(find("100").VNC(t.Context()))
		defer screen.Close()
		if greeting, _ := io.ReadAll(io.LimitReader(screen, 12)); string(greeting) != "RFB 003.008\n" || len(screen.Password) != 8 {
			t.Errorf("%s: greeting %q, and a password of %d bytes", release, greeting, len(screen.Password))
		}
		terminal := lo.Must(find("101").Terminal(t.Context()))
		defer terminal.Close()
		typed := bytes.Repeat([]byte("é0:1:\n"), 50_000) // more than a frame may hold
		go func() { _, _ = terminal.Write(typed) }()
		echo, err := io.ReadAll(io.LimitReader(terminal, int64(len(typed))))
		if err = errors.Join(err, terminal.Resize(80, 24)); err != nil || !bytes.Equal(echo, typed) {
			t.Errorf("%s: %d of %d bytes came back: %v", release, len(echo), len(typed), err)
		}
	}
}

func TestPagesGiveEachTaskOnce(t *testing.T) {
	pve, sim, find := guestsOn(t, append(slices.Repeat([]pvesim.Option{pvesim.PastTask{Type: "vzdump"}}, 1100), pvesim.VM{ID: 100})...)
	guest := find("100")
	// A new task moves all others down the list.
	sim.Inject(pvesim.Fault{Route: "/nodes/{node}/tasks", Skip: 1, Times: 1, Before: func() { must(guest.Start(t.Context())) }})
	for _, tc := range [][2]int64{{0, 1100}, {501, 501}} {
		var upids []string
		for task, err := range pve.NodeTasksAll(t.Context(), "pve1", proxmoxapi.NodeTasksGetParams{Limit: &tc[0]}) {
			must(err)
			upids = append(upids, task.UPID)
		}
		if len(upids) != int(tc[1]) || len(lo.Uniq(upids)) != len(upids) {
			t.Errorf("limit %d gave %d tasks, %d of them distinct", tc[0], len(upids), len(lo.Uniq(upids)))
		}
	}
	for _, err := range pve.NodeTasksAll(t.Context(), "absent") {
		wantErrorText(t, err, "absent")
	}
}

func TestAHaltedVMIsNotRunning(t *testing.T) {
	for _, state := range []string{"io-error", "internal-error", "guest-panicked"} {
		_, _, find := guestsOn(t, pvesim.VM{ID: 100, Running: true, Halted: state})
		if g, err := find("100").Refresh(t.Context()); err != nil || g.Status != "paused" {
			t.Errorf("in %s it is %s: %v", state, g.Status, err)
		}
	}
}
