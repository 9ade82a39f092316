package prompt

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// codeOf returns all that a step runs, or gives to what it runs.
func codeOf(s *cluster.Step) (blocks []Block) {
	if s.Types() {
		typed := lo.Compact([]string{strings.ReplaceAll(s.Console.Text, "\n", "<ret>"), strings.Join(lo.Map(s.Console.Chords, func(c string, _ int) string { return "<" + c + ">" }), "")})
		return []Block{{Label: "Types", Items: codeItems(strings.Join(typed, "")), Kind: Code}}
	}
	r := s.AsRequest()
	for _, name := range slices.Sorted(maps.Keys(r.Params)) {
		if !s.Decoded.IsFreeForm(name) || s.Harmless() {
			continue
		}
		code := strings.Join(r.Params[name], "\n")
		if name == "command" && s.Command != nil {
			code = cmp.Or(s.Command.Line, code)
		} else if s.Is("POST guest/agent/exec") && name == "command" {
			code = ops.CommandLine(r.Params[name])
		}
		label := map[string]string{"command": "Command", "input-data": "Input", "content": "Content"}[name]
		if s.Role == plan.Proof {
			label = "Check"
		}
		blocks = append(blocks, Block{Label: cmp.Or(label, name), Items: codeItems(code), Kind: Code})
	}
	return blocks
}

func codeItems(code string) []string {
	return strings.Split(strings.ReplaceAll(strings.TrimSuffix(code, "\n"), "\t", "    "), "\n")
}

// steering are parameters that say how a request is carried out, and set nothing.
var steering = []string{"digest", "background_delay", "skiplock", "lock-token", "append"}

// Changes gives before and after for each value that the steps overwrite, for a result.
func Changes(steps []*cluster.Step) (lines []string) {
	for _, s := range steps {
		if t := overwritten(s); t != nil {
			eachChange(s, s.Decoded.StoredParams(), func(key, was, now string) {
				lines = append(lines, Name(t)+" "+Change(key, text.Shorten(was, 300), text.Shorten(now, 300)))
			})
		}
	}
	return lines
}

// changesOf words what the steps set and the title does not say. A text of several lines is shown as its difference.
func changesOf(p *plan.Plan, steps []*cluster.Step, many bool) (sentences []string, texts []Block) {
	var settings []setting
	several := lo.CountBy(steps, func(s *cluster.Step) bool { return overwritten(s) != nil }) > 1
	for _, s := range steps {
		if s.Request == nil || rowOf(s).coversParams {
			continue
		}
		t, prefix := overwritten(s), ""
		if t != nil && several && !many {
			prefix = Name(t) + " "
		}
		eachChange(s, s.Decoded.ShownParams(), func(key, was, now string) {
			switch {
			case s.Decoded.IsFreeForm(key) && now != "":
			case strings.Contains(strings.TrimSpace(was+now), "\n"):
				texts = append(texts, Block{Label: prefix + key, Items: lineDifference(was, now), Kind: Code})
			case many && t != nil:
				settings = append(settings, setting{key, strings.TrimPrefix(difference(key, was, now, s.On("append")), key+": "), now})
			case s.GuestTarget != nil && len(p.Targets) > 2 && slices.Contains([]string{"sid", "vms", "id"}, key): // the guests are named apart
			case many:
				settings = append(settings, setting{key, quoted(now), now})
			case t != nil:
				sentences = append(sentences, prefix+difference(key, was, now, s.On("append"))+".")
			case !strings.Contains(rowOf(s).title, "{"+key+"}") || p.Summary != Title(s) || !strings.Contains(p.Summary, now):
				sentences = append(sentences, key+": "+quoted(now)+".")
			}
		})
	}
	return append(sentences, together(settings)...), texts
}

// overwritten returns the target whose values a step replaces, if those are known.
func overwritten(s *cluster.Step) *plan.Target {
	t := lo.Ternary(s.Is("PUT guest/config", "POST guest/config"), s.GuestTarget, s.ObjectTarget)
	if t == nil || t.Data == nil || s.Request.Method == http.MethodDelete {
		return nil
	}
	return t
}

func eachChange(s *cluster.Step, params url.Values, visit func(key, was, now string)) {
	t := overwritten(s)
	before := reader.ValuesOf(lo.FromPtr(t).Data)
	if s.Is("PUT /access/roles/{roleid}") { // a role reads as its privileges
		before = reader.Values{"privs": strings.Join(slices.Sorted(maps.Keys(before)), ",")}
	}
	for _, key := range slices.Sorted(maps.Keys(s.Request.Params)) {
		switch value := strings.Join(params[key], ","); {
		case key == "delete" && t != nil && value != "0" && value != "1":
			for _, removed := range reader.ListItems(value) {
				visit(removed, before[removed], "")
			}
		case slices.Contains(steering, key) || t != nil && value == before[key] && value != safety.Mask:
		default:
			visit(key, readable(key, before[key]), readable(key, value))
		}
	}
	implied := ops.Implied(s.Route, s.Request.Params, before)
	for _, key := range slices.Sorted(maps.Keys(implied)) {
		visit(key, before[key], implied[key])
	}
}

// Change words one value before and after.
func Change(key, was, now string) string {
	show := func(value string) string { return lo.Ternary(value == "", "(unset)", quoted(value)) }
	return fmt.Sprintf("%s: %s → %s", key, show(was), show(now))
}

var listKeys = strings.Fields("privs groups vmid exclude tags nodes content resources bridge_ports slaves mailto peers")

// difference words a list or a property string by what it gains and loses.
func difference(key, was, now string, appends bool) string {
	isList := slices.Contains(listKeys, key) || strings.Contains(was, "=") && strings.Contains(now, "=") && !strings.Contains(was+now, " ")
	removed, added := lo.Difference(reader.ListItems(was), reader.ListItems(now))
	var parts []string
	if len(added) > 0 {
		parts = append(parts, "adds "+strings.Join(added, ", "))
	}
	if len(removed) > 0 && !appends {
		parts = append(parts, "removes "+strings.Join(removed, ", "))
	}
	if !isList || was == "" || len(parts) == 0 || key == "boot" { // whose order counts
		return Change(key, was, now)
	}
	return key + ": " + strings.Join(parts, "; ")
}

func lineDifference(was, now string) []string {
	removed, added := lo.Difference(codeItems(was), codeItems(now))
	mark := func(sign string, lines []string) []string {
		return lo.Map(lo.Compact(lines), func(line string, _ int) string { return sign + line })
	}
	return append(mark("- ", removed), mark("+ ", added)...)
}

// readable undoes the URL encoding in which a VM keeps its SSH keys.
func readable(key, value string) string {
	if plain, err := url.PathUnescape(value); err == nil && key == "sshkeys" {
		return strings.TrimSpace(plain)
	}
	return value
}
