// Package undo plans the reverse of a change. It goes by the requests in the
// history, so it is the same whichever tool made them.
package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops/move"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// An undo is a plan in the making.
type undo struct {
	effects
	view   *reader.View
	plan   *plan.Builder
	change store.Change

	lastAt  int64        // the second in which the change ended
	survey  *move.Survey // read once something has to move
	refused []string     // what could be undone, but not as things are
}

// Plan records the reverse of what a change got done. An object that has
// changed since is left alone, and it is an error if that leaves nothing to do.
func Plan(ctx context.Context, v *reader.View, p *plan.Builder, change store.Change) error {
	u := &undo{effects: effectsOf(v.Catalog(), change), view: v.Once(), plan: p, change: change}
	for _, node := range u.closed {
		u.refuse(u.reopen(ctx, node))
	}
	removals := p.Group(plan.Group{Continue: true})
	for _, o := range slices.Backward(u.made) {
		u.refuse(u.remove(ctx, removals, o))
	}
	for _, o := range slices.Backward(u.objects) {
		u.refuse(u.restoreObject(ctx, o))
	}
	if err := u.restoreGuests(ctx); err != nil {
		return err
	}

	if u.lasting = lo.Uniq(u.lasting); p.Len() == 0 {
		return u.nothingToDo()
	}
	if u.survey != nil {
		u.survey.Warn(p)
	}
	part := ""
	if len(u.refused)+len(u.lasting) > 0 {
		part = "part of "
	}
	p.Summary("Undo %s%s (%s)", part, change.ID, text.Shorten(change.Summary, 150))
	for _, refusal := range u.refused {
		p.Note("Left as it is: %s.", refusal)
	}
	for _, lasting := range u.lasting {
		p.Note("Cannot be undone: %s.", lasting)
	}
	return nil
}

func (u *undo) refuse(err error) {
	if err != nil {
		u.refused = append(u.refused, strings.TrimSuffix(err.Error(), "."))
	}
}

func (u *undo) nothingToDo() error {
	const most = 20
	reasons := slices.Concat(u.refused, u.lasting)
	if len(reasons) == 0 {
		return fmt.Errorf("there is nothing to undo: %s left everything as it was", u.change.ID)
	}
	if len(reasons) > most {
		reasons = append(reasons[:most], fmt.Sprintf("and %d more", len(reasons)-most))
	}
	return fmt.Errorf("%s cannot be undone, and nothing was changed: %s", u.change.ID, strings.Join(reasons, "; "))
}

func (u *undo) surveyed(ctx context.Context) (*move.Survey, error) {
	if u.survey == nil {
		survey, err := move.NewSurvey(ctx, u.view)
		if err != nil {
			return nil, err
		}
		u.survey = survey
	}
	return u.survey, nil
}

func (u *undo) reopen(ctx context.Context, node string) error {
	survey, err := u.surveyed(ctx)
	if err != nil {
		return err
	}
	return survey.Reopen(ctx, u.plan, node)
}

var errUnrecorded = errors.New("the history does not show it before and after, since the token could not read it")

// changedSince refuses an object that is not as the change left it.
func changedSince(name string, left, now reader.Values, ignored ...string) error {
	var differences []string
	for _, key := range left.Differences(now) {
		if !slices.Contains(ignored, key) {
			differences = append(differences, fmt.Sprintf("%s went from %s to %s", key, shown(left[key]), shown(now[key])))
		}
	}
	if len(differences) == 0 {
		return nil
	}
	return fmt.Errorf("%s has changed since (%s)", name, text.Some(differences, 4))
}

func shown(value string) string {
	if value == "" {
		return "unset"
	}
	return fmt.Sprintf("%q", text.Shorten(value, 60))
}
