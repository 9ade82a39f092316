package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// An ending is how it went in one guest. Guests with equal endings are shown together.
type ending struct {
	verdict        string // with a %s for the guests
	stdout, stderr string
	after          string
	cut, well      bool
}

var execReport = ops.AlwaysReporter("command", func(ctx context.Context, c *reader.View, limit time.Duration, outcome plan.Outcome) (string, error) {
	results, targets := outcome.ByGuest(), outcome.TargetsByPath()
	runs := slices.SortedFunc(maps.Values(results), func(a, b []plan.Result) int { return a[0].ID - b[0].ID })
	_, single := results[""]
	if single && outcome.Err != nil && !errors.Is(outcome.Err, ops.ErrExit) {
		return "", nil
	}
	guests := map[ending][]reader.Guest{}
	var endings []ending
	var snapshots []string
	for _, steps := range runs {
		g := reader.Guest{Guest: safety.Guest{Node: lo.FromPtr(steps[0].Command).Node}} // without a VMID it stands for its node
		if t := targets[steps[0].Guest]; t != nil {
			g = reader.GuestOf(t.Guest)
		}
		e := endingOf(ctx, c, g, steps, limit)
		if guests[e] = append(guests[e], g); len(guests[e]) == 1 {
			endings = append(endings, e)
		}
		if name := steps[0].AsRequest().Params.Get("snapname"); name != "" && steps[0].Outcome == plan.Done {
			snapshots = append(snapshots, name)
		}
	}

	var d text.Doc
	good, bad := lo.FilterReject(endings, func(e ending, _ int) bool { return e.well })
	if !single {
		d.Line("The command succeeded in %d of %s.", lo.SumBy(good, func(e ending) int { return len(guests[e]) }), text.Count(len(runs), lo.Ternary(len(targets) == 0, "node", "guest")))
	}
	room := (text.MaxResult - 10_000) / max(1, lo.SumBy(endings, func(e ending) int { return len(lo.Compact([]string{e.stdout, e.stderr})) }))
	for _, e := range slices.Concat(bad, good) {
		names := lo.Map(guests[e], func(g reader.Guest, _ int) string {
			return lo.If(g.VMID == 0, g.Node).ElseIf(len(guests[e]) == 1, g.String()).Else(g.Short())
		})
		d.Line("%s", strings.Replace(e.verdict, "%s", text.Some(names, 300), 1)+e.after)
		if single && len(snapshots) > 0 && e.after == "" {
			d.Line("To go back: snapshot_rollback {\"guest\":%d,\"name\":%q}", guests[e][0].VMID, snapshots[0])
		}
		e.writeOutput(&d, room)
	}
	if !single && len(snapshots) > 0 {
		d.Line("The snapshot %s stays in %s, for snapshot_rollback or snapshot_delete.", strings.Join(lo.Uniq(snapshots), " or "), text.Count(len(snapshots), "guest"))
	}
	return d.String(), nil
})

// endingOf takes a guest's steps: perhaps a snapshot, the command, perhaps a check, and perhaps a rollback.
func endingOf(ctx context.Context, c *reader.View, g reader.Guest, steps []plan.Result, limit time.Duration) (e ending) {
	commands := lo.Filter(steps, func(r plan.Result, _ int) bool { return r.AnyExit })
	shown, last := commands[0], steps[len(steps)-1]
	switch check := commands[len(commands)-1]; {
	case steps[0].Err != nil && !steps[0].AnyExit:
		e.verdict = "Not run in %s, since the snapshot failed: " + steps[0].Cause()
	case shown.Outcome == plan.NotSent && shown.Err == nil:
		e.verdict = "Not run in %s, since the run stopped before."
	case shown.Err != nil && !errors.Is(shown.Err, ops.ErrExit):
		e.verdict = lo.Ternary(shown.Outcome.Unknown(), "Outcome unknown in %s: ", "Not run in %s: ") + shown.Cause()
	case shown.Outcome != plan.Done || check.Role != plan.Proof:
		e.verdict, e.well = exitWords(g, shown, limit), shown.Outcome == plan.Done
	case check.Outcome == plan.Done:
		e.verdict, e.well = "Exit code 0 in %s, and the check passed.", true
	case check.Outcome == plan.Failed:
		e.verdict, shown = "Exit code 0 in %s, but "+check.Err.Error()+".", check
	default:
		e.verdict = "Exit code 0 in %s, but the run stopped before the check had passed."
	}
	e.stdout, e.stderr, _ = text.Streams(shown.Output.Stdout, shown.Output.Stderr)
	switch e.cut = shown.Output.Truncated; {
	case last.Role != plan.Rescue || e.well || commands[0].Outcome == plan.NotSent:
	case last.Outcome == plan.Done:
		_, now, _ := c.Follow(ctx, g)
		e.after = " Rolled back to the snapshot, and " + cmp.Or(now.Words(), "in an unknown state") + "."
	case last.Err != nil:
		e.after = " The rollback FAILED: " + last.Cause()
	default:
		e.after = " Not rolled back, since no failure of the command is known."
	}
	return e
}

func exitWords(g reader.Guest, r plan.Result, limit time.Duration) string {
	switch out := r.Output; {
	case out.TimedOut && g.Kind != reader.VM:
		return "No exit code: the command did not end within " + text.Span(limit) + " in %s. It was told to stop, but may still be running."
	case out.TimedOut:
		return fmt.Sprintf("No exit code: the command is still running in %%s after %s, or its agent is silent. Do not repeat it: "+
			"api_read {\"path\":\"%s/agent/exec-status?pid=%d\"} gives its end, once.", text.Span(limit), g.Path(), out.PID)
	case !out.Exited:
		return fmt.Sprintf("No exit code in %%s: %v. Look at its effects before repeating it.", r.Err)
	case out.Signal != nil:
		return fmt.Sprintf("No exit code: the command was ended by signal %d in %%s.", *out.Signal)
	case out.ExitCode != 0:
		return fmt.Sprintf("Exit code %d in %%s: the command failed.", out.ExitCode)
	}
	return "Exit code 0 in %s."
}

func (e ending) writeOutput(d *text.Doc, room int) {
	for _, stream := range [][2]string{{"stdout", e.stdout}, {"stderr", e.stderr}} {
		if stream[1] != "" {
			d.Line("%s:", stream[0])
			d.Quote(text.WithoutMiddle(stream[1], room))
		}
	}
	if e.cut {
		d.Line("The end of the output was cut off: write it to a file, and read that in parts.")
	}
}
