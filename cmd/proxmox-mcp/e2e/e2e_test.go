package e2e

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// guestsOfEachKind bounds the load on a large cluster.
const guestsOfEachKind = 10

// A cluster is the owner's, with a sample of what it holds.
type cluster struct {
	settings                  config.Settings
	api                       *proxmoxapi.Client
	nodes, vms, cts, storages []proxmoxapi.ClusterResource
}

// onlyGET makes sure that no edit of this package can change a cluster.
type onlyGET struct{ proxmoxapi.Doer }

func (o onlyGET) Do(ctx context.Context, req proxmoxapi.Request) (proxmoxapi.Response, error) {
	if req.Method != http.MethodGet {
		return proxmoxapi.Response{}, fmt.Errorf("this check only reads, so it does not send %s %s", req.Method, req.Path)
	}
	return o.Doer.Do(ctx, req)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T) cluster {
	var enabled config.Bool
	if enabled.UnmarshalText([]byte(os.Getenv("PROXMOX_E2E"))) != nil || !enabled {
		t.Skip("set PROXMOX_E2E=1 to read from the cluster that your settings name")
	}
	checkout, err := filepath.Abs("../../..")
	must(t, err)
	settings, err := config.Sources{Lookup: os.LookupEnv, Dir: checkout}.Load()
	must(t, err)
	settings.Tools = config.Tools{Toolsets: []string{"core"}, Tier: safety.ReadOnly}
	settings.SSH, settings.StateDir, settings.JobStore = config.SSH{Strategy: sshexec.Disabled}, t.TempDir(), config.JobsInMemory
	api, err := settings.Client()
	must(t, err)

	c := cluster{settings: settings, api: proxmoxapi.Over(onlyGET{api})}
	resources, err := c.api.ClusterResourcesGet(t.Context())
	must(t, err)
	sample := func(kind string, most int) (some []proxmoxapi.ClusterResource) {
		for _, r := range resources {
			if r.Type == kind && len(some) < most && slices.Contains([]string{"online", "available", "running", "stopped"}, r.Status) {
				some = append(some, r)
			}
		}
		return some
	}
	c.nodes, c.storages = sample("node", 5), sample("storage", 10)
	c.vms, c.cts = sample("qemu", guestsOfEachKind), sample("lxc", guestsOfEachKind)
	if len(c.nodes) == 0 || len(c.storages) == 0 {
		t.Fatal("the token sees no node or no storage: run proxmox-mcp doctor")
	}
	t.Logf("reading %d nodes, %d storages, %d VMs and %d containers", len(c.nodes), len(c.storages), len(c.vms), len(c.cts))
	return c
}

func TestReadTools(t *testing.T) {
	c := connect(t)
	server, err := mcp.FromSettings(c.settings, slog.New(slog.DiscardHandler))
	must(t, err)
	defer server.Close()
	serverEnd, clientEnd := sdk.NewInMemoryTransports()
	go server.Serve(t.Context(), serverEnd) //nolint:errcheck // it ends with the test
	session, err := sdk.NewClient(&sdk.Implementation{Name: "e2e"}, nil).Connect(t.Context(), clientEnd, nil)
	must(t, err)
	defer session.Close()

	type args = map[string]any
	call := func(name string, arguments args) {
		t.Run(name, func(t *testing.T) {
			result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: name, Arguments: arguments})
			must(t, err)
			text := result.Content[0].(*sdk.TextContent).Text
			switch {
			case result.IsError && strings.Contains(text, "Sys.Syslog"):
				t.Skip("the token lacks Sys.Syslog")
			case result.IsError || text == "":
				t.Errorf("%v: %s", arguments, text)
			}
		})
	}
	for _, name := range []string{"cluster_overview", "cluster_health", "guest_list", "storage_list", "backup_report", "task_list", "change_list"} {
		call(name, args{})
	}
	node := c.nodes[0].Node
	call("node_get", args{"node": node})
	call("log_read", args{"node": node})
	call("metrics_get", args{"target": node})
	call("storage_content", args{"storage": c.storages[0].Storage})
	call("api_search", args{"query": "list snapshots"})
	call("api_describe", args{"method": "GET", "path": "/version"})
	call("api_read", args{"path": "/version"})
	for _, guests := range [][]proxmoxapi.ClusterResource{c.vms, c.cts} {
		if len(guests) > 0 {
			call("guest_get", args{"guest": guests[0].VMID})
			call("guest_diagnose", args{"guest": guests[0].VMID})
		}
	}
	tasks, err := c.api.NodeTasksGet(t.Context(), node)
	if must(t, err); len(tasks) > 0 {
		call("task_get", args{"task": tasks[0].UPID})
	}
}

func TestAnswersFitTheirTypes(t *testing.T) {
	c, ctx := connect(t), t.Context()
	var found survey
	answers := 0
	see := func(answer any, err error) {
		t.Helper()
		switch {
		case errors.Is(err, proxmoxapi.ErrPermissionDenied):
			t.Logf("not allowed: %v", err)
		case err != nil:
			t.Error(err)
		default:
			answers++
			found.add(answer)
		}
	}
	see(c.api.VersionGet(ctx))
	see(c.api.NodesGet(ctx))
	see(c.api.ClusterStatusGet(ctx))
	see(c.api.ClusterResourcesGet(ctx))
	see(c.api.ClusterOptionsGet(ctx))
	see(c.api.ClusterTasksGet(ctx))
	see(c.api.ClusterBackupGet(ctx))
	see(c.api.ClusterReplicationGet(ctx))
	see(c.api.ClusterHAResourcesGet(ctx))
	see(c.api.ClusterHAStatusCurrentGet(ctx))
	see(c.api.PoolsGet(ctx))
	see(c.api.StorageGet(ctx))
	for _, n := range c.nodes {
		see(c.api.NodeStatusGet(ctx, n.Node))
		see(c.api.NodeNetworkGet(ctx, n.Node))
		see(c.api.NodeStorageGet(ctx, n.Node))
		see(c.api.NodeTasksGet(ctx, n.Node))
		see(c.api.NodeServicesGet(ctx, n.Node))
		see(c.api.NodeDisksListGet(ctx, n.Node))
		see(c.api.NodeCertificatesInfoGet(ctx, n.Node))
		see(c.api.NodeAPTVersionsGet(ctx, n.Node))
		see(c.api.NodeRRDDataGet(ctx, n.Node, proxmoxapi.NodeRRDDataGetParams{Timeframe: "hour"}))
	}
	for _, s := range c.storages {
		see(c.api.NodeStorageContentGet(ctx, s.Node, s.Storage))
	}
	for _, g := range c.vms {
		see(c.api.QemuConfigGet(ctx, g.Node, *g.VMID))
		see(c.api.QemuStatusCurrentGet(ctx, g.Node, *g.VMID))
		see(c.api.QemuSnapshotGet(ctx, g.Node, *g.VMID))
	}
	for _, g := range c.cts {
		see(c.api.LXCConfigGet(ctx, g.Node, *g.VMID))
		see(c.api.LXCStatusCurrentGet(ctx, g.Node, *g.VMID))
		see(c.api.LXCSnapshotGet(ctx, g.Node, *g.VMID))
	}
	t.Logf("decoded %d answers; keys that the spec lacks, which Extra keeps: %v", answers, distinct(found.unknown))
	for _, misfit := range distinct(found.misfits) {
		t.Errorf("did not fit its type: %s", safety.MaskText(misfit, c.settings.Secrets()...))
	}
}
