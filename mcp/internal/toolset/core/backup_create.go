package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Change("backup_create", "Back up guests now, or with schedule or job make or extend a backup job. Older backups stay unless prune or keep is set.", backupCreate).
		Titled("Back up guests").Risks(safety.Medium, safety.Destructive, safety.ReadExecute).In("backup"))
}

type backupCreateIn struct {
	Guests    tool.Guests `json:"guests"`
	Storage   string      `json:"storage,omitempty"`
	Mode      string      `json:"mode,omitempty" jsonschema:"enum=snapshot,enum=suspend,enum=stop"`
	Notes     string      `json:"notes,omitempty"`
	Protected bool        `json:"protected,omitempty" jsonschema_description:"Keep it outside the retention."`
	Prune     bool        `json:"prune,omitempty"`
	Schedule  string      `json:"schedule,omitempty" jsonschema_description:"Such as 02:00 or sat 03:30."`
	Keep      tool.List   `json:"keep,omitempty" jsonschema_description:"For a job, such as daily=7,weekly=4."`
	Job       string      `json:"job,omitempty"`
}

// A backupBatch is the guests of one node, which one task backs up.
type backupBatch struct {
	storage reader.Storage
	guests  []reader.Guest
}

func backupCreate(ctx context.Context, c *reader.View, p *plan.Builder, in backupCreateIn) error {
	if strings.Contains(in.Notes, "{{") {
		return tool.BadArgument("notes cannot hold {{, which Proxmox takes for a variable.")
	}
	c = c.Once()
	guests, err := ops.Choose(ctx, c, p, string(in.Guests))
	if err != nil {
		return err
	}
	r, _ := c.Resources(ctx) // the guests came from it
	if in.Schedule+in.Job != "" {
		return scheduleBackups(ctx, c, p, r, guests, in)
	} else if in.Keep != "" {
		return tool.BadArgument("keep is the retention of a job: give schedule or job too.")
	}
	asked := len(guests)
	if guests, err = ops.Allowed(ctx, c, p, guests, func(scratch *plan.Builder, g reader.Guest) error {
		if batch, _ := backupBatchOf(ctx, c, r, []reader.Guest{g}, in); len(batch.guests) > 0 {
			return batch.record(ctx, scratch, in)
		}
		return nil // its node's batch says why not
	}); err != nil {
		return err
	}
	byNode := map[string][]reader.Guest{}
	for _, g := range guests {
		byNode[g.Node] = append(byNode[g.Node], g)
	}
	var batches []backupBatch
	var included []reader.Guest
	var obstacles []string
	for _, answer := range reader.Each(ctx, slices.Sorted(maps.Keys(byNode)), func(ctx context.Context, node string) (backupBatch, error) {
		return backupBatchOf(ctx, c, r, byNode[node], in)
	}) {
		if answer.Err != nil {
			obstacles = append(obstacles, answer.Err.Error())
			p.Note("Left out: %v.", answer.Err)
		}
		if batch := answer.Value; len(batch.guests) > 0 {
			batches, included = append(batches, batch), append(included, batch.guests...)
		}
	}
	if len(batches) == 0 {
		return fmt.Errorf("nothing was backed up: %s", strings.Join(obstacles, "; "))
	}
	p.Summary("Back up %s", words.Guests(included)).Report(backupCreateReport(backupRun{asked, lo.Map(batches, func(b backupBatch, _ int) []reader.Guest { return b.guests })}))
	nodes := p.Group(plan.Group{Parallel: 4, Continue: true}) // a node runs one backup at a time
	for _, batch := range batches {
		if err := batch.record(ctx, nodes, in); err != nil {
			return err
		}
	}
	return nil
}

// backupBatchOf leaves out the guests that would fail, and with them the whole
// task. Its error names them, and can come with a batch of the others.
func backupBatchOf(ctx context.Context, c *reader.View, r reader.Resources, guests []reader.Guest, in backupCreateIn) (backupBatch, error) {
	node := guests[0].Node
	storages, err := r.StoragesFor("backup", node, in.Storage)
	if err = cmp.Or(r.CheckNode(node), err); err != nil {
		return backupBatch{}, fmt.Errorf("%s: %w", words.Guests(guests), err)
	}
	// A shared storage outlives the node.
	batch := backupBatch{storage: reader.PreferShared(storages)}
	var limit int64
	var held map[int64]int64
	if !in.Prune && !in.Protected {
		limit, held = backupsHeld(ctx, c, batch.storage)
	}
	var reasons []string
	var full []reader.Guest
	for _, g := range guests {
		switch {
		case g.Resource.Lock != "" && g.Resource.Lock != "suspended":
			reasons = append(reasons, fmt.Sprintf("%s is locked (%s)", g, g.Resource.Lock))
		case limit > 0 && held[g.VMID] >= limit:
			full = append(full, g)
		default:
			batch.guests = append(batch.guests, g)
		}
	}
	if len(reasons) > 0 {
		reasons = []string{text.Some(reasons, 10)}
	}
	if len(full) > 0 {
		reasons = append(reasons, fmt.Sprintf("the retention of %s keeps %s of a guest, and is full for %s. %s",
			batch.storage.ID, text.Count(int(limit), "backup"), words.Guests(full), fullRetentionAdvice))
	}
	if len(reasons) > 0 {
		err = errors.New(strings.Join(reasons, ", and "))
	}
	return batch, err
}

const fullRetentionAdvice = "Set protected to add a backup beside them, or prune to let the oldest be deleted, or give another storage"

// backupsHeld returns how many backups of a guest the storage keeps, and how
// many count against that. What cannot be read is left to the task.
func backupsHeld(ctx context.Context, c *reader.View, s reader.Storage) (limit int64, held map[int64]int64) {
	defaults, _ := c.API.NodeVzdumpDefaultsGet(ctx, s.Node, proxmoxapi.NodeVzdumpDefaultsGetParams{Storage: &s.ID})
	keep := lo.FromPtr(defaults.PruneBackups)
	for _, count := range []*int64{keep.KeepLast, keep.KeepHourly, keep.KeepDaily, keep.KeepWeekly, keep.KeepMonthly, keep.KeepYearly} {
		limit += lo.FromPtr(count)
	}
	if limit == 0 || lo.FromPtr(keep.KeepAll) {
		return 0, nil
	}
	held = map[int64]int64{}
	backups, _ := c.API.NodeStorageContentGet(ctx, s.Node, s.ID, proxmoxapi.NodeStorageContentGetParams{Content: new("backup")})
	for _, backup := range backups {
		if !lo.FromPtr(backup.Protected) {
			held[lo.FromPtr(backup.VMID)]++
		}
	}
	return limit, held
}

func (b backupBatch) record(ctx context.Context, p *plan.Builder, in backupCreateIn) error {
	// Mode and remove are always sent: the node's defaults may stop the guest, and do prune.
	params := proxmoxapi.NodeVzdumpPostParams{
		VMID: vmidList(b.guests), Storage: &b.storage.ID, Mode: new(cmp.Or(in.Mode, "snapshot")), Remove: &in.Prune, NotesTemplate: in.notesTemplate(),
	}
	if in.Protected {
		params.Protected = new(true)
	}
	if b.storage.Resource.PluginType != "pbs" {
		params.Compress = new("zstd")
	}
	_, err := p.Step("back up %s to %s", words.Guests(b.guests), b.storage.ID).NodeVzdumpPost(ctx, b.storage.Node, params)
	return err
}

func (in backupCreateIn) notesTemplate() *string {
	return new("{{guestname}}" + lo.Ternary(in.Notes == "", "", ": ") + strings.NewReplacer(`\`, `\\`, "\n", `\n`).Replace(in.Notes))
}

type backupRun struct {
	Asked  int
	Guests [][]reader.Guest // of each step
}

// backupCreateReport goes by the logs, since a task also ends well where a guest has left its node.
var backupCreateReport = ops.AlwaysReporter("backup", func(ctx context.Context, c *reader.View, run backupRun, outcome plan.Outcome) (string, error) {
	var done []reader.Guest
	var failures []string
	for i, step := range outcome.Results {
		var causes map[int64]string
		var err error
		if step.Task.UPID != "" {
			causes, err = c.BackupCauses(ctx, step.Task)
		}
		for _, g := range run.Guests[i] {
			switch cause, reached := causes[g.VMID]; {
			case reached && cause == "" || err != nil && step.Outcome == plan.Done:
				done = append(done, g)
			case strings.Contains(cause, "max backup limit"):
				failures = append(failures, fmt.Sprintf("- %s: failed. The retention of %s is full. %s.", g, step.Request.Params.Get("storage"), fullRetentionAdvice))
			case reached:
				failures = append(failures, fmt.Sprintf("- %s: failed. %s", g, text.Shorten(cause, 300)))
			case err != nil || step.Outcome.Unknown():
				failures = append(failures, fmt.Sprintf("- %s: not known, since its task could not be read.", g))
			case step.Err != nil:
				failures = append(failures, fmt.Sprintf("- %s: not tried. %s", g, step.Cause()))
			default:
				failures = append(failures, fmt.Sprintf("- %s: not tried.", g))
			}
		}
	}
	var d text.Doc
	d.Line("Backed up %d of %s.", len(done), text.Count(run.Asked, "guest"))
	for _, line := range failures {
		d.Line("%s", line)
	}
	newest := c.NewestBackups(ctx, done)
	for _, g := range done {
		d.Line("- %s: %s", g, cmp.Or(newest[g.VMID].Volume, "done"))
	}
	return d.String(), nil
})
