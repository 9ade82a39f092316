package prompt

import (
	"cmp"
	_ "embed"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

//go:embed titles.tsv
var titlesTSV string

type titleRow struct {
	method, condition, title string
	coversParams             bool
}

var titles = sync.OnceValue(func() map[string][]titleRow {
	byPath := map[string][]titleRow{}
	for line := range strings.Lines(titlesTSV) {
		if route, title, ok := strings.Cut(strings.TrimSpace(line), "\t"); ok {
			method, path, _ := strings.Cut(route, " ")
			path, condition, _ := strings.Cut(path, "?")
			byPath[path] = append(byPath[path], titleRow{strings.TrimSuffix(method, "!"), condition, title, strings.HasSuffix(method, "!")})
		}
	}
	return byPath
})

var (
	shortPath = strings.NewReplacer("/nodes/{node}/qemu/{vmid}", "G", "/nodes/{node}/lxc/{vmid}", "G", "/nodes/{node}/qemu", "N/guests", "/nodes/{node}/lxc", "N/guests",
		"/config/nodes/{node}", "/config/nodes/{node}", "/nodes/{node}", "N")
	firewallOwners = map[string]string{"G": "{guest}", "N": "the node {node}", "/cluster": "the cluster", "/cluster/sdn/vnets/{vnet}": "the VNet {vnet}"}
	verbs          = map[string]string{http.MethodPost: "Create", http.MethodPut: "Change", http.MethodDelete: "Delete", http.MethodGet: "Read"}
	optionalPart   = lazy.Regexp(`\[[^\]]*\]`)
	placeholder    = lazy.Regexp(`\{[\w-]+\}`)
)

// rowOf returns the row for a step, with its verb. It has no title for an operation that titles.tsv lacks.
func rowOf(s *cluster.Step) titleRow {
	op := s.Decoded.Operation
	path, owner := shortPath.Replace(op.Path), ""
	if before, below, ok := strings.Cut(path, "/firewall/"); ok && !strings.HasPrefix(below, "groups") {
		path, owner = "/firewall/"+below, firewallOwners[before]
	}
	candidates := titles()[path]
	if strings.HasSuffix(path, "}") {
		list := path[:strings.LastIndex(path, "/")]
		candidates = slices.Concat(candidates, lo.Filter(titles()[list], func(r titleRow, _ int) bool { return r.method == "*" }))
	}
	for _, r := range candidates {
		name, value, _ := strings.Cut(r.condition, "=")
		if op.Product != spec.PVE || r.method != op.Method && r.method != "*" || name != "" && (!s.On(name) || s.Param(name) != cmp.Or(value, s.Param(name))) {
			continue
		}
		if r.title = strings.Replace(r.title, "{owner}", owner, 1); r.method == "*" {
			r.title = verbs[op.Method] + " " + r.title
		}
		return r
	}
	return titleRow{}
}

// Title says what a step does, in plain words.
func Title(s *cluster.Step) string {
	if !s.Sends() {
		return "Wait until " + lo.FromPtr(s.Wait).What
	}
	title := rowOf(s).title
	if title == "" { // of another product or a newer release
		verb := lo.Ternary(s.Request.Method == http.MethodPost, "Create or run", verbs[s.Request.Method])
		return verb + " " + strings.Join(strings.FieldsFunc(unescaped(s.Request.Path), func(r rune) bool { return r == '/' }), " ")
	}
	params := s.Decoded.MaskedParams()
	value := func(name string) string {
		if name = strings.Trim(name, "{}"); name == "guest" {
			return guestName(s)
		}
		return text.Shorten(visible(strings.Join(params[name], ",")), 100)
	}
	title = optionalPart().ReplaceAllStringFunc(title, func(part string) string {
		return lo.Ternary(value(placeholder().FindString(part)) == "", "", strings.Trim(part, "[]"))
	})
	return placeholder().ReplaceAllStringFunc(title, value)
}

// Summary names a plan by the last of its riskiest steps.
func Summary(steps []*cluster.Step) string {
	if len(steps) == 0 {
		return "Nothing to do"
	}
	main := mainStep(steps)
	if alike := lo.CountBy(steps, func(s *cluster.Step) bool { return s.Route == main.Route }); alike > 1 {
		return fmt.Sprintf("%s, and %d more like it", Title(main), alike-1)
	}
	return Title(main)
}

func mainStep(steps []*cluster.Step) *cluster.Step {
	return lo.MaxBy(steps, func(a, b *cluster.Step) bool { return a.Level >= b.Level && a.Role != plan.Rescue })
}

func guestName(s *cluster.Step) string {
	if g, ok := s.ExistingGuest(); ok {
		return g.String()
	}
	kind, vmid, ok := s.Decoded.Guest()
	if !ok {
		return visible(s.Param("sid"))
	}
	g := reader.GuestAt(reader.Kind(kind), "", vmid)
	if s.Is("POST guests") {
		g.Name = cmp.Or(s.Param("name"), s.Param("hostname"))
	}
	return g.String()
}

// Name names a target.
func Name(t *plan.Target) string {
	if t.Guest != nil {
		return reader.GuestOf(t.Guest).String()
	}
	return unescaped(t.Path)
}

func unescaped(path string) string {
	plain, _ := url.PathUnescape(path)
	return visible(cmp.Or(plain, path))
}

// visible spells out each character that could hide, move or reorder text.
func visible(s string) string {
	var b strings.Builder
	for _, r := range s {
		if r == ' ' || unicode.IsGraphic(r) && !unicode.IsSpace(r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "‹%U›", r)
		}
	}
	return b.String()
}
