// Package productsim simulates a little of Proxmox Backup Server, Datacenter
// Manager and Mail Gateway, for tests and the demo: each one's login, parameters, errors and tasks, and a few
// operations on backups and mail. It routes and checks requests by the API
// description that it serves.
package productsim

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// The credentials that a simulator accepts. Mail Gateway takes no token.
const (
	User        = "root@pam"
	Password    = "simulated-password"
	TokenName   = "mcp"
	TokenSecret = "7d1c5e0a-3b52-4c8e-9f64-2a90b1d7e3c5"

	node      = "host1"
	csrfToken = "6790A1B2:c2ltdWxhdGVkIGNzcmY"
)

// State is what a server holds.
type State struct {
	Snapshots []int64             // the times of the backups of vm/100 in the datastore "tank"
	Corrupt   []int64             // those that failed their verification
	Guests    map[string][]string // of Datacenter Manager: the names by remote. A remote without any is down.
	Upkeep    Upkeep
	Comment   string            // of that datastore
	Mail      map[string]string // in quarantine: the text by ID
	Delivered []string
	Done      []string // the tasks that remotes have finished, as "qmstop lab/100"
	Backups   []string // of Mail Gateway's configuration
}

// A Server is one host.
type Server struct {
	product spec.Product
	apidoc  []byte
	catalog *spec.Catalog
	http    *httptest.Server

	mu    sync.Mutex
	state State
	tasks map[string]*task
}

// New serves on a loopback port until Close. It panics if the description cannot be read.
func New(product spec.Product, apidoc []byte, state State) *Server {
	s := &Server{product: product, apidoc: apidoc, catalog: lo.Must(spec.ParseAPIDoc(apidoc)), state: state, tasks: map[string]*task{}}
	s.http = httptest.NewTLSServer(http.HandlerFunc(s.serve))
	return s
}

func (s *Server) Close() { s.http.Close() }

func (s *Server) URL() string { return s.http.URL }

func (s *Server) Fingerprint() string {
	return strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(s.http.Certificate().Raw)), " ", ":")
}

// State returns a copy of the state.
func (s *Server) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.state
	state.Snapshots, state.Mail = slices.Clone(state.Snapshots), maps.Clone(state.Mail)
	return state
}

// byProduct picks Backup Server's way, which is also Datacenter Manager's, or Mail Gateway's.
func byProduct[T any](s *Server, backup, mail T) T {
	if s.product != spec.PMG {
		return backup
	}
	return mail
}

// A reply is an envelope, or with a status an error.
type reply struct {
	Data    any               `json:"data"`
	Total   int               `json:"total,omitempty"`
	Message string            `json:"message,omitempty"`
	Errors  map[string]string `json:"errors,omitempty"`
	status  int
	cookie  string
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == byProduct(s, "/docs", "/pmg-docs")+"/api-viewer/apidoc.js" {
		w.Header().Set("Content-Type", "application/javascript")
		_, _ = w.Write(s.apidoc) // the client may have left
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	answer := s.answer(r)
	w.Header().Set("Content-Type", "application/json;charset=UTF-8")
	if answer.cookie != "" {
		w.Header().Set("Set-Cookie", answer.cookie)
	}
	w.WriteHeader(max(answer.status, http.StatusOK))
	if answer.status != 0 && s.product != spec.PMG { // bare text, whatever the header says
		fmt.Fprint(w, answer.Message)
		return
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func (s *Server) answer(r *http.Request) reply {
	path, inAPI := strings.CutPrefix(r.URL.EscapedPath(), "/api2/json")
	if !inAPI {
		return reply{status: byProduct(s, http.StatusNotFound, http.StatusInternalServerError), Message: "no such file '" + r.URL.Path + "'"}
	}
	if (r.Method != http.MethodPost || path != "/access/ticket") && !s.authenticated(r) {
		return s.unauthorized()
	}
	operation, inPath, found := s.catalog.Match(r.Method, path)
	if !found {
		return byProduct(s,
			reply{status: http.StatusNotFound, Message: "Path '" + r.URL.Path + "' not found."},
			reply{status: http.StatusNotImplemented, Message: "Method '" + r.Method + " " + path + "' not implemented"})
	}
	params, fault := s.params(r, operation, inPath)
	if fault != nil {
		return byProduct(s,
			reply{status: http.StatusBadRequest, Message: "parameter verification failed - '" + fault.name + "': " + fault.reason},
			reply{status: http.StatusBadRequest, Message: "Parameter verification failed.\n", Errors: map[string]string{fault.name: fault.reason}})
	}
	return s.handle(operation.Method+" "+operation.Path, params)
}

func (s *Server) unauthorized() reply {
	return reply{status: http.StatusUnauthorized, Message: byProduct(s, "authentication failed", "No ticket")}
}

// failure is an error of a handler.
func (s *Server) failure(format string, args ...any) reply {
	return reply{status: byProduct(s, http.StatusBadRequest, http.StatusInternalServerError), Message: fmt.Sprintf(format, args...)}
}

func (s *Server) prefix() string {
	return map[spec.Product]string{spec.PBS: "PBS", spec.PMG: "PMG", spec.PDM: "PDM"}[s.product]
}

func (s *Server) ticket() string {
	return s.prefix() + ":" + User + ":6790A1B2::c2ltdWxhdGVk+c2ln/bmF0dXJl=="
}

func (s *Server) authenticated(r *http.Request) bool {
	if cookie, err := r.Cookie(lo.Ternary(s.product == spec.PDM, "__Host-", "") + s.prefix() + "AuthCookie"); err == nil {
		ticket, _ := url.PathUnescape(cookie.Value)
		return ticket == s.ticket() && (r.Method == http.MethodGet || r.Header.Get("CSRFPreventionToken") == csrfToken)
	}
	token := User + "!" + TokenName + ":" + TokenSecret
	return s.product != spec.PMG && slices.Contains([]string{s.prefix() + "APIToken " + token, s.prefix() + "APIToken=" + token}, r.Header.Get("Authorization"))
}
