package spec

import (
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

var (
	rendererUnits = map[string]string{
		"bytes": "bytes", "duration": "seconds", "timestamp": unixTime, "timestamp_gmt": unixTime, "fraction_as_percentage": "fractions of 1",
	}
	namedUnit = lazy.Regexp(`(?i)(?:\bin |\()(?:units of )?((?:(?:mega|kilo)?bytes|[KMG]i?B(?:ytes)?|mbps|ops|operations)(?: ?/ ?s(?:ec(?:ond)?)?| per second)?|(?:milli)?seconds|minutes|hours|days|percent)\b`)
)

const unixTime = "seconds since 1970"

// unitOf finds a number's unit, which only its description and its renderer tell.
func unitOf(renderer, description string) string {
	lower := strings.ToLower(description)
	switch match := namedUnit().FindStringSubmatch(description); {
	case strings.Contains(lower, "unix epoch"), strings.Contains(lower, "since epoch"), strings.Contains(lower, "(epoch)"):
		return unixTime
	case match != nil:
		return match[1]
	}
	return rendererUnits[renderer]
}
