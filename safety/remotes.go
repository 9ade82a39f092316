package safety

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

var remoteGuestRoute = lazy.Regexp(`^/pve/remotes/\{remote\}/((?:qemu|lxc)/\{vmid\})/(?:(start|resume|shutdown|stop)|(migrate|snapshot(?:/\{snapname\}(?:/rollback)?)?))$`)

// passedOn returns the route of Proxmox VE that Datacenter Manager hands a change to, so that both are rated alike.
func passedOn(operation *spec.Operation) string {
	parts := remoteGuestRoute().FindStringSubmatch(operation.Path)
	if operation.Product != spec.PDM || operation.Method == http.MethodGet || parts == nil {
		return ""
	}
	return operation.Method + " /nodes/{node}/" + parts[1] + "/" + cmp.Or(parts[3], "status/"+parts[2])
}

// protectOnRemote refuses to change a protected guest through Datacenter Manager.
func (a *assessment) protectOnRemote() error {
	if len(a.policy.Protect) == 0 || a.verdict.Level == Low || !a.params.has("remote") || a.vmid == 0 {
		return nil
	}
	a.cluster.facts = remoteFacts{a.cluster.facts, a.params.text("remote")}
	return a.spare("changes", a.params.text("vmid"))
}

// remoteFacts are the guests of one of a Datacenter Manager's clusters.
type remoteFacts struct {
	Facts
	remote string
}

func (f remoteFacts) Guests(ctx context.Context) (guests []Guest, err error) {
	var remotes []struct {
		Remote, Error string
		Resources     []Guest
	}
	data, err := f.Get(ctx, "/resources/list", url.Values{"max-age": {"0"}})
	if err == nil {
		err = json.Unmarshal(data, &remotes)
	}
	for _, r := range remotes {
		if r.Remote == f.remote && r.Error != "" {
			return nil, errors.New(r.Error)
		}
		for _, g := range r.Resources {
			if g.Type = strings.TrimPrefix(g.Type, "pve-"); r.Remote == f.remote && g.VMID != 0 {
				guests = append(guests, g)
			}
		}
	}
	return guests, err
}
