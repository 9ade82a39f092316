package pdm_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/productsim"
	"github.com/proxmoxmcp/proxmox-mcp/internal/refdata"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pdm"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

func TestATaskOnARemoteIsFollowed(t *testing.T) {
	for name, apidoc := range map[string]func(*testing.T) []byte{
		"made up": func(*testing.T) []byte { return productsim.SmallAPIDoc(spec.PDM) },
		"real":    func(t *testing.T) []byte { return lo.Must(os.ReadFile(refdata.Path(t, "apidoc/pdm-1.1.js"))) },
	} {
		t.Run(name, func(t *testing.T) {
			sim := productsim.New(spec.PDM, apidoc(t), productsim.State{})
			t.Cleanup(sim.Close)
			manager := lo.Must(pdm.New(sim.URL(), proxmoxapi.WithPassword(productsim.User, productsim.Password), proxmoxapi.WithFingerprint(sim.Fingerprint())))
			var log []string
			task, err := manager.Wait(t.Context(), lo.Must(manager.PVERemotesQemuStartPost(t.Context(), "prod", 100)),
				proxmoxapi.WithProgress(func(_ proxmoxapi.Task, lines []string) { log = append(log, lines...) }))
			if got := fmt.Sprint(task, " ", task.ExitStatus, " ", log); err != nil || got != "qmstart 100 on pve1 OK [TASK OK]" {
				t.Errorf("%s: %v", got, err)
			}
		})
	}
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestObjectsGoAsJSONToItsOwnPort(t *testing.T) {
	var sent string
	manager := lo.Must(pdm.New("pdm.invalid", proxmoxapi.WithToken("a@pdm!ci", "secret"), proxmoxapi.WithTransport(transportFunc(func(r *http.Request) (*http.Response, error) {
		sent = fmt.Sprintf("%s %s %s %s", r.URL.Host, r.Header.Get("Authorization"), r.Header.Get("Content-Type"), lo.Must(io.ReadAll(r.Body)))
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"data":null}`))}, nil
	}))))
	lo.Must(manager.SDNZonesPost(t.Context(), pdm.SDNZonesPostParams{Zone: "z", VRFVXLAN: new(int64(7)), Remotes: []pdm.SDNZonesPostRemotes{{Remote: "lab", Controller: "c"}}}))
	if want := `pdm.invalid:8443 PDMAPIToken a@pdm!ci:secret application/json {"remotes":[{"controller":"c","remote":"lab"}],"vrf-vxlan":7,"zone":"z"}`; sent != want {
		t.Errorf("sent %s", sent)
	}
}
