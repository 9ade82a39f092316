package api

import (
	"cmp"
	"fmt"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeLogFiles() {
	s.handleNode("GET /firewall/log", firewallLog)
	s.handleNode("GET /ceph/log", s.cephLog)
}

// logFile answers with a page of a file's lines. An empty one has a made-up line.
func logFile(r *wire.Request, lines []string) wire.Paged {
	if len(lines) == 0 {
		return wire.Paged{Data: numbered([]string{"no content"}), Total: 1}
	}
	return page(numbered(lines), r.Int("start"), cmp.Or(r.IntOr("limit", 50), len(lines)))
}

// firewallLog has only the logger's own line, since no packet is filtered.
func firewallLog(r *wire.Request, n *model.Node) (any, error) {
	var lines []string
	if at := int(n.Booted.Unix()); at >= r.Int("since") && at <= cmp.Or(r.Int("until"), at) {
		lines = append(lines, "0 5 - "+n.Booted.In(n.TimeZone).Format("02/Jan/2006:15:04:05 -0700")+" starting pvefw logger")
	}
	return logFile(r, lines), nil
}

// cephLog tells of the monitor's election at boot, and of each complaint an hour ago.
func (s *server) cephLog(r *wire.Request, n *model.Node) (any, error) {
	if _, err := s.cephStatus(r); err != nil {
		return nil, err
	}
	var lines []string
	add := func(at time.Time, message string) {
		stamp := at.In(n.TimeZone).Format("2006-01-02T15:04:05.000000-0700")
		lines = append(lines, fmt.Sprintf("%s mon.%s (mon.0) %d : cluster %s", stamp, n.Name, len(lines)+1, message))
	}
	add(n.Booted, "[INF] mon."+n.Name+" calling monitor election")
	for _, check := range s.CephChecks {
		level := map[string]string{"HEALTH_WARN": "WRN", "HEALTH_ERR": "ERR"}[check.Severity]
		add(s.Clock.Now().Add(-time.Hour), fmt.Sprintf("[%s] Health check failed: %s (%s)", level, check.Message, check.Code))
	}
	return logFile(r, lines), nil
}
