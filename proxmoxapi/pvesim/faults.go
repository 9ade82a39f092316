package pvesim

import (
	"cmp"
	"slices"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

// A Failure is a way in which a request goes wrong.
type Failure int

// With these the request has no effect.
const (
	// NoConnection is status 595: the node could not be connected to.
	NoConnection = Failure(wire.NoConnection)
	// Unauthorized is status 401, as for an expired ticket or a revoked token.
	Unauthorized = Failure(wire.Unauthorized)
	// Hang is silence until the client gives up.
	Hang = Failure(wire.Hang)
	// CutBefore closes the connection.
	CutBefore = Failure(wire.CutBefore)
	// LoginPage is a proxy's web page, with status 200.
	LoginPage = Failure(wire.LoginPage)
)

// With these the request is carried out, and its answer is lost.
const (
	// NoAnswer is status 596, without the 30 seconds that Proxmox waits.
	NoAnswer = Failure(wire.NoAnswer)
	// CutAfter closes the connection.
	CutAfter = Failure(wire.CutAfter)
	// CutShort closes the connection within the answer.
	CutShort = Failure(wire.CutShort)
	// Huge is an answer of a terabyte.
	Huge = Failure(wire.Huge)
	// BadGateway is a proxy's web page, with status 502.
	BadGateway = Failure(wire.BadGateway)
)

// A Fault strikes API requests that have passed the login.
type Fault struct {
	// These choose the requests. One that is empty matches all.
	Method string
	Route  string // such as /nodes/{node}/status
	Node   string // that the path names

	Skip  int // how many matching requests pass first
	Times int // how many it then strikes; 0 is all

	// Before runs when a request is struck, and holds it until it returns. It
	// may call the simulator, to move a guest or take a node away.
	Before func()
	// Failure is what then happens. Without one the request goes on as usual.
	Failure Failure
}

type injected struct {
	Fault
	matched int
}

// Inject adds a fault until it is removed. A request counts for every fault
// that it matches, and the oldest that is due strikes it.
func (s *Sim) Inject(fault Fault) (remove func()) {
	s.cluster.Lock()
	defer s.cluster.Unlock()
	added := &injected{Fault: fault}
	s.faults = append(s.faults, added)
	return func() {
		s.cluster.Lock()
		defer s.cluster.Unlock()
		s.faults = slices.DeleteFunc(s.faults, func(f *injected) bool { return f == added })
	}
}

func (s *Sim) intercept(method, route, node string) wire.Fault {
	fault := s.dueFault(method, route, node)
	if fault.Before != nil {
		fault.Before()
	}
	return wire.Fault(fault.Failure)
}

func (s *Sim) dueFault(method, route, node string) (due Fault) {
	s.cluster.Lock()
	defer s.cluster.Unlock()
	for _, f := range slices.Backward(s.faults) {
		if cmp.Or(f.Method, method) != method || cmp.Or(f.Route, route) != route || cmp.Or(f.Node, node) != node {
			continue
		}
		if f.matched++; f.matched > f.Skip && (f.Times == 0 || f.matched <= f.Skip+f.Times) {
			due = f.Fault
		}
	}
	if !s.cluster.Node(s.cluster.LocalNode()).Returns.IsZero() { // the API is away with its node
		due.Failure = CutBefore
	}
	return due
}
