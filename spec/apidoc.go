package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// ParseAPIDoc reads the apidoc.js of Proxmox VE, Backup Server, Datacenter Manager
// or Mail Gateway, and skips whatever it does not understand.
//
// The file says nothing of Name and MaxIndex, nor of the keys behind a named
// format. Task is a guess: it is set on every write that returns a string.
func ParseAPIDoc(src []byte) (*Catalog, error) {
	return new(apidocReader).read(src)
}

// ParseAPIDocStrict is like [ParseAPIDoc], but fails on what that would skip,
// and names the endpoint.
func ParseAPIDocStrict(src []byte) (*Catalog, error) {
	var r apidocReader
	catalog, err := r.read(src)
	if err != nil {
		return nil, err
	}
	const shown = 10
	if more := len(r.skipped) - shown; more > 0 {
		r.skipped = append(r.skipped[:shown], fmt.Errorf("and %d more", more))
	}
	if err := errors.Join(r.skipped...); err != nil {
		return nil, err
	}
	return catalog, nil
}

type object = map[string]any

type apidocReader struct {
	operations []*Operation
	seen       map[string]bool
	skipped    []error
}

var (
	treeStart    = lazy.Regexp(`\[\s*\{\s*"`)
	pathParam    = lazy.Regexp(`\{[^}]*\}`)
	pathTemplate = lazy.Regexp(`^(/|(/([\w.-]+|\{[\w-]+\}))+)$`)

	methods            = []string{"GET", "POST", "PUT", "DELETE"}
	treeKeywords       = []string{"children", "expanded", "info", "leaf", "path", "text"}
	permissionKeywords = []string{"and", "check", "description", "or", "user", "userParam"}
	operationKeywords  = []string{
		"allowtoken", "description", "download", "download_allowed", "expose_credentials", "method", "name",
		"parameters", "permissions", "protected", "proxyto", "proxyto_callback", "returns", "unstable",
	}
)

func (r *apidocReader) read(src []byte) (*Catalog, error) {
	start := treeStart().FindIndex(src)
	if start == nil {
		return nil, errors.New("not an apidoc.js: it holds no list of endpoints")
	}
	// A decoder stops at the end of the array, before the viewer's script.
	var tree []any
	if err := json.NewDecoder(bytes.NewReader(src[start[0]:])).Decode(&tree); err != nil {
		return nil, fmt.Errorf("the list of endpoints in apidoc.js is cut short or damaged: %w", err)
	}
	r.seen = map[string]bool{}
	r.tree("/", tree)
	if len(r.operations) == 0 {
		return nil, errors.New("not an apidoc.js: its list holds no endpoint")
	}
	return newCatalog(r.operations), nil
}

func (r *apidocReader) tree(parent string, nodes []any) {
	for _, v := range nodes {
		node := r.object(parent, v, treeKeywords)
		path := text(node["path"])
		info := r.object(path, node["info"], methods)
		for _, method := range methods {
			if info[method] == nil {
				continue
			}
			at := method + " " + path
			switch shape := method + pathParam().ReplaceAllString(path, "{}"); {
			case !pathTemplate().MatchString(path):
				r.skip(at, "malformed path below %s", parent)
			case r.seen[shape]:
				r.skip(at, "described twice")
			default:
				r.seen[shape] = true
				r.operations = append(r.operations, r.operation(method, path, info[method]))
			}
		}
		r.tree(path, r.list(path, node["children"]))
	}
}

func (r *apidocReader) operation(method, path string, v any) *Operation {
	at := method + " " + path
	info := r.object(at, v, operationKeywords)
	op := &Operation{
		Method:      method,
		Path:        path,
		Description: text(info["description"]),
		Params:      r.schema(at+": parameters", info["parameters"]),
		Result:      r.schema(at+": returns", info["returns"]),
		Permissions: r.permissions(at+": permissions", info["permissions"]),
		NoToken:     info["allowtoken"] != nil && !truth(info["allowtoken"]),
		Unstable:    truth(info["unstable"]),
		ProxyTo:     text(info["proxyto"]),
	}
	op.Task = method != "GET" && op.Result.Type == "string"

	if op.Params.Type == "object" {
		flattenAlternatives(op.Params)
	} else {
		if op.Params.Type != "" || op.Params.OneOf != nil {
			r.skip(at, "parameters are not an object")
		}
		op.Params = &Schema{Type: "object", Values: &Schema{}}
	}
	for _, name := range pathParams(path) {
		if op.Params.Properties[name] == nil {
			op.Params.setProperty(name, &Schema{Type: "string"})
		}
		op.Params.Properties[name].Optional = false
	}
	return op
}

func (r *apidocReader) permissions(at string, v any) *Permissions {
	raw := r.object(at, v, permissionKeywords)
	p := &Permissions{User: text(raw["user"]), Check: checkExpression(raw), Description: text(raw["description"])}
	if p.User == "" && p.Check == nil {
		return nil
	}
	return p
}

// checkExpression also puts Backup Server's checks into Proxmox VE's notation.
func checkExpression(raw object) []any {
	switch check := raw["check"].(type) {
	case []any:
		return check
	case object:
		path, _ := check["path"].([]any)
		return []any{"perm", "/" + strings.Join(texts(path), "/"), check["privs"]}
	}
	if param, ok := raw["userParam"]; ok {
		return []any{"userid-param", param}
	}
	for _, operator := range []string{"and", "or"} {
		if operands, ok := raw[operator].([]any); ok {
			expression := []any{operator}
			for _, v := range operands {
				operand, _ := v.(object)
				expression = append(expression, checkExpression(operand))
			}
			return expression
		}
	}
	return nil
}

func (r *apidocReader) skip(at, format string, args ...any) {
	r.skipped = append(r.skipped, fmt.Errorf("%s: %s", at, fmt.Sprintf(format, args...)))
}

// object returns v as an object. Unless keywords is nil, it lists every key
// that may occur.
func (r *apidocReader) object(at string, v any, keywords []string) object {
	raw, ok := v.(object)
	if !ok && v != nil {
		r.skip(at, "want an object, got %v", v)
	}
	if keywords != nil {
		for _, key := range slices.Sorted(maps.Keys(raw)) {
			if !slices.Contains(keywords, key) {
				r.skip(at, "unknown keyword %q", key)
			}
		}
	}
	return raw
}

func (r *apidocReader) list(at string, v any) []any {
	list, ok := v.([]any)
	if !ok && v != nil {
		r.skip(at, "want a list, got %v", v)
	}
	return list
}
