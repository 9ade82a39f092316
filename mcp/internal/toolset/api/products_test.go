package api_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/productsim"
	"github.com/proxmoxmcp/proxmox-mcp/internal/refdata"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/mcptest"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

var (
	byToken    = mcptest.Env{"PROXMOX_TOKEN_NAME": productsim.TokenName, "PROXMOX_TOKEN_VALUE": productsim.TokenSecret}
	byPassword = mcptest.Env{"PROXMOX_TOKEN_NAME": "", "PROXMOX_TOKEN_VALUE": "", "PROXMOX_PASSWORD": productsim.Password}
)

func dialProduct(t *testing.T, host *productsim.Server, service string, login mcptest.Env) *mcptest.Client {
	t.Helper()
	env := mcptest.Env{"PROXMOX_SERVICE": service, "PROXMOX_HOST": host.URL(), "PROXMOX_TLS_FINGERPRINT": host.Fingerprint(), "PROXMOX_USER": productsim.User}
	maps.Copy(env, login)
	return mcptest.Dial(t, mcptest.Sim(t), mcptest.Setup{Env: env, Answer: mcptest.Accept})
}

func withEachDescription(t *testing.T, product spec.Product, published string, test func(*testing.T, []byte)) {
	t.Run("made up", func(t *testing.T) { test(t, productsim.SmallAPIDoc(product)) })
	t.Run(published, func(t *testing.T) { test(t, refdata.Read(t, "apidoc/"+published)) })
}

func TestBackupServer(t *testing.T) {
	withEachDescription(t, spec.PBS, "pbs.js", func(t *testing.T, apidoc []byte) {
		host := productsim.New(spec.PBS, apidoc, productsim.State{Snapshots: []int64{86400, 172800, 259200}, Comment: "old"})
		t.Cleanup(host.Close)
		c := dialProduct(t, host, "PBS", byToken)
		if got := c.ToolNames(); !slices.Equal(got, []string{"api_describe", "api_read", "api_search", "api_write", "plan_apply", "task_get"}) {
			t.Errorf("offers %v", got)
		}
		if offered := c.InitializeResult().Capabilities; offered.Prompts != nil || offered.Resources != nil || offered.Completions != nil {
			t.Errorf("offers %+v", offered)
		}
		c.OK("api_search", mcptest.Args{"query": "list snapshots"}, "GET /admin/datastore/{store}/snapshots", "!qemu", "!_upgrade_")
		c.OK("api_describe", mcptest.Args{"path": "/admin/datastore/tank/prune-datastore"}, "Risk: destructive", "keep-last: integer")
		c.OK("api_read", mcptest.Args{"path": "/admin/datastore/tank/snapshots"}, `"backup-time":86400`)
		c.Fails("api_read", mcptest.Args{"path": "/admin/datastore/other/snapshots"}, "no such datastore 'other'")

		prune := mcptest.Args{"method": "POST", "path": "/admin/datastore/tank/prune-datastore", "params": mcptest.Args{"keep-last": 1, "dry-run": false}}
		c.Another(mcptest.Setup{Answer: mcptest.Decline}).Call("api_write", prune)
		if left := host.State().Snapshots; len(left) != 3 {
			t.Fatalf("a declined prune left %v", left)
		}
		c.OK("api_write", prune)
		if left := host.State().Snapshots; !slices.Equal(left, []int64{259200}) {
			t.Errorf("the prune left %v", left)
		}
		mcptest.Contains(t, fmt.Sprint(c.Asked()), "Risk: destructive", "the backups that the retention does not keep")

		state := store.New(c.StateDir)
		defer state.Close()
		changes, err := state.Changes(t.Context(), store.ChangeFilter{})
		i := slices.IndexFunc(changes, func(change store.Change) bool { return change.Outcome == plan.Done })
		if err != nil || i < 0 {
			t.Fatalf("the history holds %+v, %v", changes, err)
		}
		mcptest.Contains(t, changes[i].Cluster, "PBS")
		c.OK("task_get", mcptest.Args{"task": changes[i].Steps[0].Task, "limit": 2}, "succeeded", "1970-01-03", "TASK OK", "!1970-01-02")

		c = dialProduct(t, host, "pbs", byPassword)
		c.OK("api_write", mcptest.Args{"method": "PUT", "path": "/config/datastore/tank", "params": mcptest.Args{"comment": "a+b & ü", "verify-new": true}})
		if got := host.State().Comment; got != "a+b & ü" {
			t.Errorf("the comment is %q", got)
		}
		mcptest.Contains(t, fmt.Sprint(c.Asked()), "comment: old →")
	})
}

func TestMailGateway(t *testing.T) {
	withEachDescription(t, spec.PMG, "pmg-6.3.js", func(t *testing.T, apidoc []byte) {
		host := productsim.New(spec.PMG, apidoc, productsim.State{Mail: map[string]string{"C1R1T1": "cheap watches", "C1R2T2": "an invoice"}})
		t.Cleanup(host.Close)
		c := dialProduct(t, host, "PMG", byPassword)
		c.OK("api_search", mcptest.Args{"query": "list spam in quarantine"}, "GET /quarantine/spam ")
		c.OK("api_describe", mcptest.Args{"method": "POST", "path": "/quarantine/content"}, "Risk: destructive", "action*")
		c.OK("api_read", mcptest.Args{"path": "/quarantine/spam"}, "C1R1T1")
		c.Fails("api_read", mcptest.Args{"path": "/quarantine/content?id=C1R1T1"}, "api_write", "!cheap")
		c.OK("api_write", mcptest.Args{"method": "GET", "path": "/quarantine/content?id=C1R1T1"}, "cheap watches")
		c.OK("api_write", mcptest.Args{"method": "POST", "path": "/quarantine/content", "params": mcptest.Args{"id": "C1R1T1", "action": "delete"}})
		c.OK("api_write", mcptest.Args{"method": "POST", "path": "/nodes/host1/backup", "params": mcptest.Args{"statistic": false}})

		if state := host.State(); len(state.Mail) != 1 || state.Mail["C1R2T2"] == "" || len(state.Delivered) != 0 || len(state.Backups) != 1 {
			t.Errorf("the gateway holds %+v", state)
		}
		asked := c.Asked()
		if len(asked) != 3 {
			t.Fatalf("asked %q", asked)
		}
		mcptest.Contains(t, asked[1], "Risk: destructive", "the mail in quarantine")
	})
}

func TestTheWrongServiceIsExplained(t *testing.T) {
	host := productsim.New(spec.PMG, productsim.SmallAPIDoc(spec.PMG), productsim.State{})
	t.Cleanup(host.Close)
	dialProduct(t, host, "PBS", byToken).Fails("api_search", mcptest.Args{"query": "snapshots"}, "Proxmox Backup Server", "PROXMOX_SERVICE")
}

func TestServiceSettings(t *testing.T) {
	sim := mcptest.Sim(t)
	for want, env := range map[string]mcptest.Env{
		"use PVE, PBS, PDM or PMG": {"PROXMOX_SERVICE": "ESXi"},
		"has only the toolset api": {"PROXMOX_SERVICE": "PBS", "PROXMOX_MCP_TOOLSETS": "api,core"},
		"protects nothing":         {"PROXMOX_SERVICE": "PBS", "PROXMOX_MCP_PROTECT": "100"},
		"has no API tokens":        {"PROXMOX_SERVICE": "PMG"},
	} {
		settings, err := mcptest.Settings(t, sim, mcptest.Setup{Env: env})
		_, clientErr := settings.Client()
		mcptest.Contains(t, fmt.Sprint(errors.Join(err, clientErr)), want)
	}
	for port, env := range map[int]mcptest.Env{
		8007: {"PROXMOX_SERVICE": "PBS"}, 8006: {"PROXMOX_SERVICE": "PMG"}, 443: {"PROXMOX_SERVICE": "PBS", "PROXMOX_PORT": "443"},
	} {
		if settings, err := mcptest.Settings(t, sim, mcptest.Setup{Env: env}); err != nil || int(settings.Port) != port {
			t.Errorf("%v gives the port %d, %v", env, settings.Port, err)
		}
	}
}
