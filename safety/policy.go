package safety

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// ErrRefused marks a request that no approval can let through.
var ErrRefused = errors.New("refused")

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrRefused, fmt.Errorf(format, args...))
}

// A Rating is what an operation risks, and who may call it.
type Rating struct {
	Level    Level
	Tier     Tier
	Category Category
}

// A Verdict is the rating of one request, with what a person should know
// before approving it.
type Verdict struct {
	Rating
	Reasons []string // why it is risky, as phrases
	Losses  []string // what cannot be brought back, as phrases

	Trusted       bool // it touches trusted guests only, so High needs no approval
	ReturnsSecret bool // its reply is a new credential, to show once and store nowhere
}

// NeedsApproval reports whether a person must say yes first.
func (v Verdict) NeedsApproval() bool {
	return v.Level >= Destructive || v.Level == High && !v.Trusted
}

// Facts is the state of the cluster, for the rules that depend on it.
type Facts interface {
	// Guests lists every guest that the credentials may see.
	Guests(ctx context.Context) ([]Guest, error)
	// Get returns the data of a low-risk GET, or nil where the object is absent.
	Get(ctx context.Context, path string, params url.Values) (json.RawMessage, error)
}

// A GuestFinder is [Facts] that can tell of one guest without listing all.
type GuestFinder interface {
	Guest(ctx context.Context, vmid int64) (guest Guest, listed bool, err error)
}

// A Policy is what the operator of a server has allowed.
type Policy struct {
	Tier Tier
	// Categories, if any, are the only ones allowed.
	Categories []Category

	// Protect names guests that nothing may change. Trust names guests on
	// which high requests need no approval.
	Protect, Trust []Selector
	// AllowConfigKeys names guest config keys that are high instead of refused.
	AllowConfigKeys []string

	URLs URLGuard
}

// Judge rates a request, or returns an error that wraps [ErrRefused]. It asks
// facts only what a rule needs, and takes the more careful answer where that
// cannot be read.
func (p Policy) Judge(ctx context.Context, req Request, facts Facts) (Verdict, error) {
	if req.Operation.Path == "/nodes/{node}/execute" {
		return Verdict{}, refuse("a batch hides its calls from every check: send them one by one")
	}
	var badProtect, badTrust error
	p.Protect, badProtect = selectionOf(p.Protect).folded()
	if p.Trust, badTrust = selectionOf(p.Trust).folded(); badProtect != nil || badTrust != nil {
		return Verdict{}, refuse("the protected or the trusted guests cannot be told: %w", errors.Join(badProtect, badTrust))
	}
	a := newAssessment(ctx, p, req, facts)
	steps := []func() error{a.checkTier} // before anything is read on the request's behalf
	switch req.Operation.Product {       // the other products have no guests
	case spec.PDM:
		steps = append(steps, a.protectOnRemote)
	case spec.PVE:
		steps = append(steps, a.rateParams, a.rateConfig, a.rateBackup, a.rateSpace, a.rateObjectNotes, a.rateClash, a.rateUnreviewed, a.checkProtected, a.rateTrust, a.checkTier)
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return Verdict{}, err
		}
	}
	if err := p.URLs.check(ctx, req); err != nil {
		return Verdict{}, err
	}
	a.verdict.ReturnsSecret = returnsSecret(req)
	return a.verdict, p.CheckCategory(req.Route(), a.verdict.Category)
}

// CheckCategory refuses something whose category the policy leaves out.
func (p Policy) CheckCategory(what string, category Category) error {
	if len(p.Categories) == 0 || slices.Contains(p.Categories, category) {
		return nil
	}
	return refuse("%s is in the category %s, which PVE_CATEGORIES leaves out", what, category)
}
