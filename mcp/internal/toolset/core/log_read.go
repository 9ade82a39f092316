package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/logs"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

func init() {
	offer(tool.Read("log_read", "Read the newest lines of a log, by default the journal of every node.", logRead).
		Titled("Read a log").In("monitoring", "cluster", "firewall", "ceph"))
}

type logReadIn struct {
	Source string     `json:"source,omitempty" jsonschema:"enum=journal,enum=cluster,enum=firewall,enum=ceph"`
	Node   string     `json:"node,omitempty"`
	Since  tool.Since `json:"since,omitempty"`
	Grep   string     `json:"grep,omitempty" jsonschema_description:"Text or regexp, ignoring case."`
	tool.Page
}

const (
	logReach    = 10_000 // lines of each log that a search or a cursor goes back
	logLineSize = 400
)

var logReaders = map[string]logs.Reader{"journal": logs.Journal, "cluster": logs.Cluster, "firewall": logs.Firewall, "ceph": logs.Ceph}

// A logPart is what one node, or the cluster, answered.
type logPart struct {
	title string
	reader.Answer[[]string]
}

func logRead(ctx context.Context, c *reader.View, in logReadIn) (string, error) {
	in.Source = cmp.Or(in.Source, "journal")
	since, err := in.Since.Time("")
	if err != nil {
		return "", err
	}
	skip, err := in.Offset()
	if err != nil {
		return "", err
	}
	r, err := c.Resources(ctx)
	if err != nil {
		return "", err
	}
	nodes, query := r.Nodes, logs.Query{Since: since, Lines: logReach}
	if in.Node != "" {
		n, err := r.Node(in.Node)
		if err != nil {
			return "", err
		}
		nodes, query.Node = []reader.Node{n}, n.Name
	}
	in.Limit, skip = min(in.Limit, 1000), min(skip, logReach)
	if in.Grep == "" {
		query.Lines = min(int64(skip+cmp.Or(in.Limit, 50)+1), logReach)
	}
	parts := readLogParts(ctx, c, in.Source, nodes, query)
	if !slices.ContainsFunc(parts, func(p logPart) bool { return p.Err == nil }) {
		return logFailure(parts)
	}

	var d text.Doc
	if in.Source == "cluster" {
		if held, err := c.Privileges(ctx, "/"); err == nil && !held.Has("Sys.Syslog") {
			d.Line("The token lacks Sys.Syslog on /, as PVEAuditor does, so all entries but its own are hidden.")
		}
	}
	writeLogParts(&d, parts, in, skip)
	return d.String(), nil
}

func readLogParts(ctx context.Context, c *reader.View, source string, nodes []reader.Node, query logs.Query) []logPart {
	if source == "cluster" {
		lines, err := logs.Cluster(ctx, c, query)
		return []logPart{{"the cluster log", reader.Answer[[]string]{Value: lines, Err: err}}}
	}
	parts := make([]logPart, len(nodes))
	reads := make([]func(), len(nodes))
	for i, n := range nodes {
		parts[i].title = fmt.Sprintf("the %s of %s", strings.Replace(source+" log", "journal log", "journal", 1), n.Name)
		reads[i] = func() {
			if parts[i].Err = errors.New("the node is offline"); n.Reachable() {
				parts[i].Value, parts[i].Err = logReaders[source](ctx, c, logs.Query{Node: n.Name, Since: query.Since, Lines: query.Lines})
			}
		}
	}
	if source != "ceph" {
		reader.Together(reads...)
		return parts
	}
	for i, read := range reads { // every monitor has the same
		if read(); parts[i].Err == nil {
			return parts[i : i+1]
		}
	}
	return parts
}

func logFailure(parts []logPart) (string, error) {
	for _, part := range parts {
		if refusal, ok := errors.AsType[*proxmoxapi.Error](part.Err); ok && refusal.Privilege == "Sys.Syslog" {
			return "", fmt.Errorf("%s is hidden: it needs Sys.Syslog on /nodes, which the role PVEAuditor lacks. task_list works without it", part.title)
		}
	}
	if !slices.ContainsFunc(parts, func(p logPart) bool { return !errors.Is(p.Err, proxmoxapi.ErrNoCeph) }) {
		return "Ceph is not set up there, so it has no log.", nil
	}
	return "", fmt.Errorf("%s cannot be read: %w", parts[0].title, parts[0].Err)
}

// writeLogParts shows as many lines of each part, so that one cursor fits them all.
func writeLogParts(d *text.Doc, parts []logPart, in logReadIn, skip int) {
	matches, notes := logMatcher(in.Grep), make([]string, len(parts))
	for i := range parts {
		if in.Grep != "" {
			notes[i] = fmt.Sprintf(" for that search, out of its last %s", text.Count(len(parts[i].Value), "line"))
		}
		if len(parts[i].Value) >= logReach {
			notes[i] += " (older ones are out of reach)"
		}
		lines := slices.DeleteFunc(parts[i].Value, func(line string) bool { return !matches(line) })
		parts[i].Value = lines[:max(len(lines)-skip, 0)]
		slices.Reverse(parts[i].Value)
	}
	count := 0
	for room := text.MaxResult - 6000; count < cmp.Or(in.Limit, max(50/len(parts), 5)); count++ {
		for _, part := range parts {
			if count < len(part.Value) {
				room -= min(len(part.Value[count]), logLineSize) + len("| …\n")
			}
		}
		if room < 0 && count > 0 {
			break
		}
	}
	for i, part := range parts {
		lines := part.Value[:min(len(part.Value), count)]
		switch {
		case part.Err != nil:
			d.Section("%s: %s.", words.Capital(part.title), reader.Unread(part.Err))
		case len(lines) == 0:
			d.Section("No lines in %s%s.", part.title, notes[i])
		default:
			d.Section("%s of %s%s, the newest last:", text.Count(len(lines), "line"), part.title, notes[i])
		}
		for _, line := range slices.Backward(lines) {
			d.Quote(text.Shorten(text.Line(line), logLineSize))
		}
	}
	if slices.ContainsFunc(parts, func(p logPart) bool { return len(p.Value) > count }) {
		d.Line("%s", tool.More(strconv.Itoa(skip+count)))
	}
}

// logMatcher tries both readings, since text such as pvedaemon[12] is a regexp too.
func logMatcher(grep string) func(string) bool {
	pattern, _ := regexp.Compile("(?i)" + grep)
	grep = strings.ToLower(grep)
	return func(line string) bool {
		return strings.Contains(strings.ToLower(line), grep) || pattern != nil && pattern.MatchString(line)
	}
}
