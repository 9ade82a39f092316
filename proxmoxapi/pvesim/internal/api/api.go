// Package api answers the operations of the Proxmox VE API from a simulated
// cluster, one file for each area.
//
// A handler runs with the cluster locked, after the request has passed the
// permission check and the validation that the spec describes. It makes the
// further checks of its counterpart in Proxmox, and fails where that one does:
// at once, or only inside the task.
package api

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/access"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

type server struct {
	*model.Cluster
	access   *access.DB
	handlers map[string]wire.Handler

	// configKeys holds the schema of the config keys of each kind of guest.
	configKeys map[model.Kind]*spec.Schema
	// fingerprint returns that of the certificate which clients see.
	fingerprint func() string
	peers       *[]Peer
}

// Handlers returns the handler of every operation that is modelled.
func Handlers(cluster *model.Cluster, db *access.DB, catalog *spec.Catalog, fingerprint func() string, peers *[]Peer) map[string]wire.Handler {
	s := &server{cluster, db, map[string]wire.Handler{}, map[model.Kind]*spec.Schema{}, fingerprint, peers}
	for _, op := range catalog.Operations() {
		for _, kind := range bothKinds {
			if op.Method == http.MethodPut && op.Path == guestPath(kind)+"/config" {
				s.configKeys[kind] = op.Params
			}
		}
	}
	s.routeCluster()
	s.routeNodes()
	s.routeHost()
	s.routeServices()
	s.routeJournal()
	s.routeLogFiles()
	s.routeAPT()
	s.routeSubscription()
	s.routeCertificates()
	s.routeNetwork()
	s.routeDevices()
	s.routeZFS()
	s.routeBackupDefaults()
	s.routeBulk()
	s.routeClusterBulk()
	s.routeRRD()
	s.routeConsoles()
	s.routeMonitor()
	s.routeURLs()
	s.routeTasks()
	s.routeGuests()
	s.routePower()
	s.routeConfig()
	s.routeCloudInit()
	s.routeCreate()
	s.routeClone()
	s.routeDisks()
	s.routeMigration()
	s.routeSnapshots()
	s.routeAgent()
	s.routePools()
	s.routeStorage()
	s.routeVolumes()
	s.routeFiles()
	s.routeImports()
	s.routeFileRestore()
	s.routeBackups()
	s.routeHA()
	s.routeDatacenter(catalog)
	return s.handlers
}

// handle registers the handler of a route such as "GET /version".
func (s *server) handle(route string, h wire.Handler) { s.handlers[route] = h }

var bothKinds = []model.Kind{model.VM, model.Container}

func guestPath(kind model.Kind) string { return "/nodes/{node}/" + string(kind) + "/{vmid}" }

// A guestCall is a request about one guest, which need not exist.
type guestCall struct {
	*wire.Request
	kind model.Kind
	id   int
	node string
}

func newGuestCall(r *wire.Request, kind model.Kind) guestCall {
	return guestCall{r, kind, r.Int("vmid"), r.String("node")}
}

// job returns a job for an action on the guest, such as start.
func (r guestCall) job(action string) model.Job { return r.jobOfType(r.kind.TaskType(action)) }

func (r guestCall) jobOfType(taskType string) model.Job {
	return model.Job{Node: r.node, Type: taskType, ID: strconv.Itoa(r.id), User: r.Caller.ID}
}

// handleCall registers a route below a guest, such as "GET /config", for the
// given kinds or else for both.
func (s *server) handleCall(route string, h func(guestCall) (any, error), kinds ...model.Kind) {
	if len(kinds) == 0 {
		kinds = bothKinds
	}
	method, path, _ := strings.Cut(route, " ")
	for _, kind := range kinds {
		s.handle(method+" "+guestPath(kind)+path, func(r *wire.Request) (any, error) { return h(newGuestCall(r, kind)) })
	}
}

// handleGuest is handleCall for a route that fails at once without its guest.
func (s *server) handleGuest(route string, h func(guestCall, *model.Guest) (any, error), kinds ...model.Kind) {
	s.handleCall(route, func(r guestCall) (any, error) {
		g, err := s.guest(r)
		if err != nil {
			return nil, err
		}
		return h(r, g)
	}, kinds...)
}

func (s *server) guest(r guestCall) (*model.Guest, error) { return s.Guest(r.kind, r.id, r.node) }

// start runs a job and returns its UPID.
func (s *server) start(job model.Job) (any, error) { return s.Run(job).UPID(), nil }

// startOn runs a job that holds the guest and does its work when its time is
// up. If there is no such guest, it is the task that fails.
func (s *server) startOn(r guestCall, job model.Job, work func(*model.Task, *model.Guest) error) (any, error) {
	g, err := s.guest(r)
	job.Holds = g
	job.Begin = func(*model.Task) error { return err }
	job.Finish = func(t *model.Task) error {
		if _, err := s.guest(r); err != nil {
			return err
		}
		return work(t, g)
	}
	return s.start(job)
}

// startAndWait runs a job for a caller who waits so many seconds for it, and
// then gets null or the failure in place of a UPID.
func (s *server) startAndWait(job model.Job, seconds int) (any, error) {
	t := s.Run(job)
	switch {
	case seconds == 0 || !s.Await(t, time.Duration(seconds)*time.Second):
		return t.UPID(), nil
	case t.Outcome() == "error":
		return nil, errors.New(t.ExitStatus)
	}
	return nil, nil
}

func given(r *wire.Request, name string) bool { return r.String(name) != "" && r.String(name) != "0" }

// rootOnly refuses parameters that are kept from everyone but the real root.
func rootOnly(r *wire.Request, names ...string) error {
	for _, name := range names {
		if given(r, name) && !r.Caller.IsRoot() {
			return wire.BadParam(name, "Only root may use this option.")
		}
	}
	return nil
}

// unmodelled refuses parameters whose effect the simulator cannot bring about.
func unmodelled(r *wire.Request, names ...string) error {
	for _, name := range names {
		if given(r, name) {
			return wire.NotModelled(fmt.Sprintf("parameter '%s' of %s %s", name, r.Op.Method, r.Op.Path))
		}
	}
	return nil
}

// A flag is a boolean as Proxmox sends it: 1 or 0.
type flag bool

func (f flag) MarshalJSON() ([]byte, error) {
	if f {
		return []byte("1"), nil
	}
	return []byte("0"), nil
}

// unordered sorts a list that Proxmox takes from a hash into an order that is
// the same in every run, and of no use to a client.
func unordered[T any](list []T, key func(T) any) []T {
	ranks := make(map[any]string, len(list))
	for _, item := range list {
		ranks[key(item)] = model.Digest(key(item))
	}
	slices.SortFunc(list, func(a, b T) int { return strings.Compare(ranks[key(a)], ranks[key(b)]) })
	return list
}
