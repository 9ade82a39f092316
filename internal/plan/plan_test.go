package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// sample has clean-up that is recorded before the steps that it follows, and a group for each guest.
func sample() *Plan {
	b := NewBuilder(Origin{Tool: "test"}, nil).Summary("Start 4 guests")
	b.Cleanup().Add(Step{Label: "tidy", Command: &Command{Command: sshexec.Command{Node: "pve1", Container: 200, Args: []string{"cat"}, Stdin: []byte("words")}}})
	all := b.Group(Group{Parallel: 2, Continue: true})
	for i := range 4 {
		guest := all.Group(Group{Label: fmt.Sprint("VM ", 100+i)})
		guest.Add(Step{Label: "check", Check: &Named{Kind: "ready"}})
		lo.Must(guest.Step("start").QemuStatusStartPost(context.Background(), "pve1", int64(100+i)))
	}
	return b.Plan
}

func TestAPlanSurvivesItsJSONAndKeepsItsStepsInOrder(t *testing.T) {
	p := sample()
	steps := lo.Must(p.Clone()).Steps()
	if diff := cmp.Diff(p.Steps(), steps, cmpopts.EquateEmpty()); diff != "" || !slices.Equal(lo.Map(steps, func(s *Step, _ int) int { return s.ID }), lo.Range(9)) {
		t.Errorf("the steps are out of order, or differ: %s", diff)
	}
	if got := fmt.Sprint(steps[0].AsRequest()); got != "{SSH /nodes/pve1/lxc/200 map[command:[cat] input-data:[words]] []}" {
		t.Errorf("the command reads %s", got)
	}
	if _, err := Decode([]byte(`{"version":2}`)); err == nil {
		t.Error("a newer format was read")
	}
}

func TestAnOutcomeHasARowForEachGuest(t *testing.T) {
	o := Outcome{Plan: sample(), Over: true}
	for i, status := range []Status{NotSent, Done, Done, Failed, NotSent, Done, InDoubt, NotSent, NotSent} {
		o.Results = append(o.Results, Result{Step: o.Steps()[i], Outcome: status, Err: lo.Ternary(status == Failed, errors.New("it is locked"), nil)})
	}
	const want = "Outcome unknown: Start 4 guests.\n1 done, 1 failed, 1 in doubt, 2 not sent.\n" +
		"- VM 100: done\n- VM 101: failed. It is locked.\n- VM 102: in doubt at \"start\"\n- VM 103: not sent\n- tidy: not sent"
	if o.String() != want {
		t.Errorf("got\n%s", o)
	}
}
