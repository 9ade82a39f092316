package config

import (
	"fmt"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// Libraries for this format expand $ and take a backslash for an escape, which spoils passwords and Windows paths.
var (
	assignment  = lazy.Regexp(`^(?:(?i:export|set)\s+)?([A-Za-z_][\w.-]*)\s*[=:](\s*)(.*)$`)
	comment     = lazy.Regexp(`\s#.*`)
	quotedValue = lazy.Regexp(`^\s*(?:'([^']*)'|"((?:[^"\\]|\\(?s:.))*)")[ \t]*(?:#.*)?(?:\n|$)`)
)

// parseDotenv returns the variables of a .env file by their names in upper
// case. It goes line by line, to report each bad one by its number and never by its text.
func parseDotenv(text string) (map[string]string, []error) {
	variables := map[string]string{}
	var bad []error
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		line := strings.TrimSpace(strings.NewReplacer("\u00a0", " ", "\ufeff", "").Replace(lines[i]))
		if line == "" || line[0] == '#' {
			continue
		}
		parts := assignment().FindStringSubmatch(line)
		if parts == nil {
			bad = append(bad, fmt.Errorf("line %d is not NAME=value: fix it, or begin it with #", i+1))
			continue
		}
		value, used, ok := dotenvValue(parts[2]+parts[3], lines[i+1:])
		if !ok {
			bad = append(bad, fmt.Errorf("line %d has a quote that is not closed, or text after it: put the whole value in one pair of quotes", i+1))
			continue
		}
		variables[strings.ToUpper(parts[1])] = value
		i += used
	}
	return variables, bad
}

// dotenvValue reads what follows the =, and says how many further lines a quoted value took.
func dotenvValue(text string, further []string) (value string, used int, ok bool) {
	if strings.IndexAny(strings.TrimSpace(text), `"'`) != 0 {
		return strings.TrimSpace(comment().ReplaceAllString(text, "")), 0, true
	}
	parts := quotedValue().FindStringSubmatch(text + "\n" + strings.Join(further, "\n"))
	if parts == nil {
		return "", 0, false
	}
	value = parts[1] + strings.NewReplacer(`\\`, `\`, `\"`, `"`).Replace(parts[2])
	return value, strings.Count(value, "\n"), true
}
