package spec

import (
	"encoding/hex"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// Match finds the operation that Proxmox would run for a request, and the
// values of its path parameters. The path is below /api2/json and has no query.
//
// Proxmox decodes a path before it splits it, and drops empty segments. So an
// escaped slash separates segments like any other, except inside {volume} and
// {cidr}, which take the rest of the path.
func (c *Catalog) Match(method, escapedPath string) (*Operation, map[string]string, bool) {
	path := segments(unescape(escapedPath))
	op, values := c.routes.find(method, path)
	if op == nil && c.added != nil {
		op, values = c.added.find(method, path)
	}
	if op == nil {
		return nil, nil, false
	}
	params := make(map[string]string, len(values))
	for i, name := range pathParams(op.Path) {
		params[name] = values[i]
	}
	return op, params, true
}

// A route is a node in the tree of path templates.
type route struct {
	operations map[string]func() *Operation // by method
	literals   map[string]*route
	param      *route
	name       string // of the placeholder that leads here
	takesRest  bool
}

func (r *route) add(e entry) {
	for _, segment := range segments(e.path) {
		r = r.child(segment)
	}
	if r.operations == nil {
		r.operations = map[string]func() *Operation{}
	}
	r.operations[e.method] = e.operation
}

func (r *route) child(segment string) *route {
	if name, ok := placeholder(segment); ok {
		if r.param == nil {
			r.param = &route{name: name, takesRest: name == "volume" || name == "cidr"}
		}
		return r.param
	}
	if r.literals == nil {
		r.literals = map[string]*route{}
	}
	if r.literals[segment] == nil {
		r.literals[segment] = &route{}
	}
	return r.literals[segment]
}

func (r *route) find(method string, path []string) (op *Operation, values []string) {
	if len(path) == 0 {
		if operation := r.operations[method]; operation != nil {
			op = operation()
		}
		return op, nil
	}
	if next, ok := r.literals[path[0]]; ok {
		return next.find(method, path[1:])
	}
	if r.param == nil {
		return nil, nil
	}
	value, rest := path[0], path[1:]
	if r.param.takesRest && r.param.literals == nil && r.param.param == nil {
		value, rest = strings.Join(path, "/"), nil
	}
	// Proxmox matches /^(\S+)$/, and Perl's $ lets one final newline pass.
	value = strings.TrimSuffix(value, "\n")
	if value == "" || strings.ContainsAny(value, " \t\n\v\f\r") {
		return nil, nil
	}
	op, values = r.param.find(method, rest)
	return op, append([]string{value}, values...)
}

var escape = lazy.Regexp(`%[0-9A-Fa-f]{2}`)

// unescape differs from url.PathUnescape as Proxmox does: a stray % stays.
func unescape(path string) string {
	return escape().ReplaceAllStringFunc(path, func(s string) string {
		b, _ := hex.DecodeString(s[1:]) // the pattern admits only hex digits
		return string(b)
	})
}

func segments(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

func placeholder(segment string) (name string, ok bool) {
	name, opened := strings.CutPrefix(segment, "{")
	name, closed := strings.CutSuffix(name, "}")
	return name, opened && closed
}

func pathParams(template string) []string {
	var names []string
	for _, segment := range segments(template) {
		if name, ok := placeholder(segment); ok {
			names = append(names, name)
		}
	}
	return names
}
