package core

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

const (
	agentChunk      = 45_000 // bytes, whose base64 is within the 64 KiB that the guest agent takes
	largestViaAgent = 1 << 20
)

// putFileBack follows the step that downloads a file. The file is written beside its place first, so a failure leaves the present one as it is.
func putFileBack(ctx context.Context, c *reader.View, p *plan.Builder, backup reader.Backup, from backupSource, to string) error {
	g, target, err := fileTarget(ctx, c, backup, from.Path, to)
	if err != nil {
		return err
	}
	chunk := int64(ops.LargestFile)
	if g.Kind == reader.VM {
		if chunk = agentChunk; from.Size > largestViaAgent {
			return fmt.Errorf("the file has %s, and the limit through a guest agent is %s: download it in Proxmox's File Restore", text.Bytes(from.Size), text.Bytes(largestViaAgent))
		}
	}
	quoted := func(name string) string { return sshexec.Command{Args: []string{name}}.String() }
	stamp := time.Now().Format("20060102-150405")
	file, part, kept := quoted(target), quoted(target+".restoring-"+stamp), target+".before-restore-"+stamp
	run := func(label, line string, input *plan.Input) error {
		err := ops.Exec{Line: line, Shell: "sh", Timeout: 5 * time.Minute}.Record(ctx, c, p, g)
		p.Last().Label, p.Last().Role, p.Last().Input = label, plan.Patch, input
		return err
	}
	download := p.Len() - 1
	for offset := int64(0); offset < max(from.Size, 1); offset += chunk {
		input := &plan.Input{Back: p.Len() - download, Offset: offset, Length: min(chunk, from.Size-offset)}
		if err := run("send the file", "umask 077; base64 -d >> "+part, input); err != nil {
			return err
		}
	}
	// Writing into the present file keeps its owner, mode and links.
	line := fmt.Sprintf("umask 077; if test -e %[1]s; then cp -p %[1]s %[3]s || exit 1; echo kept; fi; cat %[2]s > %[1]s && rm %[2]s", file, part, quoted(kept))
	p.Summary("Put %s of %s back as %s in %s", from.Path, from.Of, target, g).Report(putBackReport([2]string{target, kept}))
	p.Plan.WayBack = "Way back: the present file is kept as " + text.Line(kept) + "."
	return run("put it in its place", line, nil)
}

// fileTarget reads restore_to: a path, a guest, or both.
func fileTarget(ctx context.Context, c *reader.View, backup reader.Backup, source, to string) (g ops.Guest, target string, err error) {
	name, target, _ := strings.Cut(to, ":")
	if strings.HasPrefix(to, "/") {
		name, target = "", to
	}
	if target = cmp.Or(target, source); strings.HasSuffix(target, "/") {
		target += path.Base(source)
	}
	if !strings.HasPrefix(target, "/") || len(name) == 1 && strings.Contains(to, ":") || strings.ContainsFunc(target, unicode.IsControl) {
		return g, "", tool.BadArgument("restore_to must be a path from /, a guest, or guest:path. For a Windows guest, download the file in Proxmox's File Restore.")
	}
	if g, err = ops.Find(ctx, c, cmp.Or(name, strconv.FormatInt(backup.Owner, 10))); err != nil {
		return g, "", err
	}
	config, _ := c.Config(ctx, g.Guest)                                        // unread, the names decide
	saved, _ := c.Facts().SavedConfig(ctx, backup.Storage.Node, backup.Volume) // or the notes
	if stranger := backup.Stranger(g.Kind, config, saved); name == "" && stranger != "" {
		return g, "", fmt.Errorf("%s %s, and not of %s: give restore_to as guest:path to put the file there all the same", backup.Volume, stranger, g)
	}
	if strings.HasPrefix(config["ostype"], "w") {
		return g, "", fmt.Errorf("%s runs Windows, into which no file can be put back from here: download it in Proxmox's File Restore", g)
	}
	return g, path.Clean(target), nil
}

var putBackReport = ops.AlwaysReporter("file-back", func(_ context.Context, _ *reader.View, paths [2]string, outcome plan.Outcome) (string, error) {
	var d text.Doc
	d.Line("%s", outcome.Headline())
	failure, failed := lo.Find(outcome.Results, func(r plan.Result) bool { return r.Err != nil })
	switch replaced := bytes.Contains(outcome.Last().Output.Stdout, []byte("kept")); {
	case replaced:
		d.Line("The file that was there is kept as %s.", paths[1])
	case !failed:
		d.Line("There was no such file, so it belongs to root, who alone can read it. A backup's list has no owner or mode.")
	case outcome.Last().Outcome == plan.NotSent:
		d.Line("%s is as it was.", paths[0])
	}
	if len(failure.Output.Stderr) > 0 {
		d.Quote(text.WithoutMiddle(string(failure.Output.Stderr), 600))
	}
	return d.String(), nil
})
