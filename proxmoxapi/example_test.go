package proxmoxapi_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// simulate starts a cluster for an example. A real program needs only the call to New.
func simulate(fixtures ...pvesim.Option) (*proxmoxapi.Client, *pvesim.Sim) {
	sim := pvesim.New(fixtures...)
	if err := sim.Start(); err != nil {
		log.Fatal(err)
	}
	pve, err := proxmoxapi.New(sim.URL(),
		proxmoxapi.WithToken(pvesim.TokenID, pvesim.TokenSecret),
		proxmoxapi.WithFingerprint(sim.Fingerprint()))
	if err != nil {
		log.Fatal(err)
	}
	return pve, sim
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// This moves a VM's network card to another VLAN, and starts the VM.
func Example() {
	ctx := context.Background()
	pve, sim := simulate(pvesim.VM{ID: 100})
	defer sim.Close()

	cfg, err := pve.QemuConfigGet(ctx, "pve1", 100)
	must(err)
	nic := cfg.Net[0]
	nic.Tag = new(int64(20))
	must(pve.QemuConfigPut(ctx, "pve1", 100, proxmoxapi.QemuConfigPutParams{
		Net:    map[int]proxmoxapi.QemuNet{0: nic},
		Digest: &cfg.Digest, // fails with ErrStaleDigest if someone else got there first
	}))

	upid, err := pve.QemuStatusStartPost(ctx, "pve1", 100)
	must(err)
	task, err := pve.Wait(ctx, upid)
	must(err)
	fmt.Println(task, "ended", task.ExitStatus)
	// Output: qmstart 100 on pve1 ended OK
}

func ExampleError() {
	pve, sim := simulate()
	defer sim.Close()

	_, err := pve.QemuConfigGet(context.Background(), "pve1", 999)
	fmt.Println(errors.Is(err, proxmoxapi.ErrNotFound))
	if failure, ok := errors.AsType[*proxmoxapi.Error](err); ok {
		fmt.Println(failure.Status, failure.Message)
	}
	// Output:
	// true
	// 500 Configuration file 'nodes/pve1/qemu-server/999.conf' does not exist
}

// Proxmox accepts the request to start a locked VM. Only the task fails.
func ExampleClient_Wait() {
	ctx := context.Background()
	pve, sim := simulate(pvesim.VM{ID: 100, Lock: "backup"})
	defer sim.Close()

	upid, err := pve.QemuStatusStartPost(ctx, "pve1", 100)
	must(err)
	_, err = pve.Wait(ctx, upid)
	fmt.Println(err)
	fmt.Println(errors.Is(err, proxmoxapi.ErrLocked))
	// Output:
	// task qmstart 100 on pve1 failed: VM is locked (backup)
	// true
}

func ExampleClient_NodeStorageUploadPost() {
	ctx := context.Background()
	pve, sim := simulate()
	defer sim.Close()

	upid, err := pve.NodeStorageUploadPost(ctx, "pve1", "local", proxmoxapi.NodeStorageUploadPostParams{
		Content:  "iso",
		Filename: "rescue.iso",
		File:     strings.NewReader("an image"), // or an *os.File
		Progress: func(sent, total int64) { fmt.Println("sent", sent, "of", total) },
	})
	must(err)
	_, err = pve.Wait(ctx, upid)
	must(err)
	fmt.Println(sim.Volumes())
	// Output:
	// sent 8 of 8
	// [local:iso/rescue.iso]
}

// readOnly is a Doer that lets nothing but GET through.
type readOnly struct{ next proxmoxapi.Doer }

func (r readOnly) Do(ctx context.Context, req proxmoxapi.Request) (proxmoxapi.Response, error) {
	if req.Method != http.MethodGet {
		return proxmoxapi.Response{}, fmt.Errorf("refused %s %s", req.Method, req.Path)
	}
	return r.next.Do(ctx, req)
}

func ExampleOver() {
	pve, sim := simulate(pvesim.VM{ID: 100})
	defer sim.Close()

	_, err := proxmoxapi.Over(readOnly{pve}).QemuItemDelete(context.Background(), "pve1", 100)
	fmt.Println(err)
	// Output: refused DELETE /nodes/pve1/qemu/100
}

func ExampleParseUPID() {
	task, err := proxmoxapi.ParseUPID("UPID:pve2:00007323:001036A5:6419CAF8:vzdump:100:root@pam:")
	must(err)
	fmt.Println(task, "by", task.User, "at", task.StartTime.UTC())
	// Output: vzdump 100 on pve2 by root@pam at 2023-03-21 15:19:20 +0000 UTC
}

// This clones a template, and waits for the clone's address.
func ExampleGuest_Clone() {
	ctx := context.Background()
	pve, sim := simulate(pvesim.VM{ID: 9000, Name: "debian-13", Template: true})
	defer sim.Close()

	template, err := pve.Guest(ctx, "debian-13")
	must(err)
	web, err := template.Clone(ctx, "web-01")
	must(err)
	must(web.Start(ctx))
	address, err := web.WaitForAddress(ctx)
	must(err)
	fmt.Println(web, address)
	// Output: 100 (web-01) 198.51.100.100
}

// This snapshots every guest with a tag, VM or container, on any node.
func ExampleClient_Guests() {
	ctx := context.Background()
	pve, sim := simulate(pvesim.VM{ID: 100, Tags: []string{"prod"}}, pvesim.VM{ID: 101}, pvesim.Container{ID: 102, Tags: []string{"prod"}})
	defer sim.Close()

	for guest, err := range pve.Guests(ctx) {
		must(err)
		if guest.HasTag("prod") && !guest.Template {
			fmt.Println(guest, guest.Snapshot(ctx, "before-upgrade"))
		}
	}
	// Output:
	// 100 (vm100) <nil>
	// 102 (ct102) <nil>
}

// This prints a task's log as it grows.
func ExampleClient_FollowLog() {
	ctx := context.Background()
	pve, sim := simulate(pvesim.VM{ID: 100})
	defer sim.Close()
	upid, err := pve.QemuStatusStartPost(ctx, "pve1", 100)
	must(err)

	for line, err := range pve.FollowLog(ctx, upid) {
		must(err)
		fmt.Println(line)
	}
	// Output: TASK OK
}
