// Package logs reads the newest lines of the logs that Proxmox offers. Each
// is paged and dated in its own way.
package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// ErrNoFile marks a node that does not keep the log.
var ErrNoFile = errors.New("it does not keep this log")

// A Query asks for the last lines of a log.
type Query struct {
	Node  string
	Since time.Time // zero for any time
	Lines int64
}

// A Reader returns lines, the oldest first.
type Reader func(context.Context, *reader.View, Query) ([]string, error)

func Journal(ctx context.Context, c *reader.View, q Query) ([]string, error) {
	if q.Since.IsZero() {
		lines, err := c.API.NodeJournalGet(ctx, q.Node, proxmoxapi.NodeJournalGetParams{LastEntries: &q.Lines})
		return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "s=") }), err // its cursors
	}
	// The journal takes a time or a count but not both, and a time alone has no
	// bound. The syslog takes both, with the time in the node's own zone.
	clock, err := c.API.NodeTimeGet(ctx, q.Node)
	if err != nil {
		return nil, err
	}
	zone, err := time.LoadLocation(clock.Timezone)
	if err != nil {
		zone = time.FixedZone("", int(lo.FromPtr(clock.LocalTime)-lo.FromPtr(clock.Time)))
	}
	since := q.Since.In(zone).Format(time.DateTime)
	return tail(c, q, func(api *proxmoxapi.Client, start, limit *int64) ([]proxmoxapi.LogLine, error) {
		return api.NodeSyslogGet(ctx, q.Node, proxmoxapi.NodeSyslogGetParams{Since: &since, Start: start, Limit: limit})
	})
}

func Firewall(ctx context.Context, c *reader.View, q Query) ([]string, error) {
	var since *int64
	if q.Since.Unix() > 0 {
		since = new(q.Since.Unix())
	}
	return tail(c, q, func(api *proxmoxapi.Client, start, limit *int64) ([]proxmoxapi.LogLine, error) {
		return api.NodeFirewallLogGet(ctx, q.Node, proxmoxapi.NodeFirewallLogGetParams{Since: since, Start: start, Limit: limit})
	})
}

// Ceph reads the log of the whole Ceph cluster, which each monitor keeps.
func Ceph(ctx context.Context, c *reader.View, q Query) ([]string, error) {
	lines, err := tail(c, q, func(api *proxmoxapi.Client, start, limit *int64) ([]proxmoxapi.LogLine, error) {
		return api.NodeCephLogGet(ctx, q.Node, proxmoxapi.NodeCephLogGetParams{Start: start, Limit: limit})
	})
	return slices.DeleteFunc(lines, func(line string) bool {
		at, dated := cephTime(line)
		return dated && at.Before(q.Since)
	}), err
}

// cephTime reads a line's first word, which is a date or Unix time by Ceph's release.
func cephTime(line string) (time.Time, bool) {
	stamp, _, _ := strings.Cut(line, " ")
	if unix, err := strconv.ParseFloat(stamp, 64); err == nil {
		return time.Unix(int64(unix), 0), true
	}
	at, err := time.Parse("2006-01-02T15:04:05-0700", stamp)
	return at, err == nil
}

// Cluster reads the log that all nodes share. The query's node, if any, filters it.
func Cluster(ctx context.Context, c *reader.View, q Query) ([]string, error) {
	const all = 10_000 // more than Proxmox keeps
	entries, err := c.API.ClusterLogGet(ctx, proxmoxapi.ClusterLogGetParams{Max: new(int64(all))})
	var lines []string
	for _, e := range slices.Backward(entries) {
		if at := time.Unix(lo.FromPtr(e.Time), 0); !at.Before(q.Since) && cmp.Or(q.Node, e.Node) == e.Node {
			lines = append(lines, fmt.Sprintf("%s %s %s <%s> %s", at.Format("Jan 02 15:04:05 MST"), e.Node, e.Tag, e.User, e.Msg))
		}
	}
	return lines[max(len(lines)-int(q.Lines), 0):], err
}

// tail reads the end of a log that Proxmox counts from its start.
func tail(c *reader.View, q Query, read func(api *proxmoxapi.Client, start, limit *int64) ([]proxmoxapi.LogLine, error)) ([]string, error) {
	var total int64
	page, err := read(c.WithTotal(&total), nil, new(int64(1)))
	if err == nil && total > 1 {
		page, err = read(c.API, new(max(total-q.Lines, 0)), &q.Lines)
	}
	var lines []string
	for _, line := range page {
		switch { // Proxmox answers these as if they were lines of the log
		case total == 1 && strings.HasPrefix(line.Text, "unable to open file"):
			return nil, ErrNoFile
		case line.Text != "no content" && line.Text != "-- No entries --":
			lines = append(lines, line.Text)
		}
	}
	return lines, err
}
