package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

var word = regexp.MustCompile(`[A-Za-z0-9]+`)

// goName spells a wire name in Go: "max-cpu" becomes MaxCPU.
func (c *corrections) goName(wire string) string {
	var name strings.Builder
	for _, w := range word.FindAllString(strings.TrimSuffix(wire, "[n]"), -1) {
		stem := strings.TrimRight(w, "0123456789")
		if spelling, ok := c.spellings[strings.ToLower(w)]; ok {
			name.WriteString(spelling)
		} else if spelling, ok := c.spellings[strings.ToLower(stem)]; ok {
			name.WriteString(spelling + w[len(stem):])
		} else {
			name.WriteString(strings.ToUpper(w[:1]) + w[1:])
		}
	}
	return name.String()
}

func (c *corrections) fieldName(structName, wire string) string {
	for _, key := range []string{structName + "." + wire, wire} {
		if name, ok := c.Fields[key]; ok {
			return name
		}
	}
	name := c.goName(wire)
	if !token.IsExported(name) {
		return "X" + name
	}
	return name
}

// methodName depends on nothing but the operation's own method and path, so a
// new endpoint never renames an old one.
func (c *corrections) methodName(op *spec.Operation) string {
	for _, fix := range c.byEndpoint[endpoint(op)] {
		if fix.Name != "" {
			return fix.Name
		}
	}
	path, name, items := pathShape(op.Path), "", ""
	if rest, ok := strings.CutPrefix(path, "/nodes/{}"); ok {
		if path = rest; !below(rest, "/qemu") && !below(rest, "/lxc") {
			name = "Node"
		}
	}
	for segment := range strings.SplitSeq(path, "/") {
		if segment == "{}" {
			items += "Item"
		} else if segment != "" {
			name, items = name+c.goName(segment), ""
		}
	}
	return name + items + c.goName(strings.ToLower(op.Method))
}

func below(path, prefix string) bool {
	return strings.HasPrefix(path+"/", prefix+"/")
}

// argName spells a path parameter as a Go argument.
func (c *corrections) argName(wire string) string {
	words := word.FindAllString(wire, -1)
	name := ""
	if len(words) > 0 {
		name = strings.ToLower(words[0]) + c.goName(strings.Join(words[1:], "-"))
	}
	taken := []string{"c", "context", "ctx", "iter", "params", "proxmoxapi"}
	if !token.IsIdentifier(name) || types.Universe.Lookup(name) != nil || slices.Contains(taken, name) {
		return "the" + c.goName(wire)
	}
	return name
}

// area names the generated file that an operation goes to.
func area(path string) string {
	segments := strings.Split(path, "/")
	for _, name := range []string{"firewall", "ceph", "sdn", "qemu", "lxc", "storage", "access"} {
		if slices.Contains(segments, name) {
			return name
		}
	}
	if below(path, "/nodes") {
		return "nodes"
	}
	return "cluster"
}

// handWrittenNames maps what the client's other files declare to the file that
// does. The client's own methods and fields are listed as "Client.Name".
func handWrittenNames(root string, p product) (map[string]string, error) {
	paths, err := filepath.Glob(filepath.Join(root, p.clientDir, "*.go"))
	if err != nil {
		return nil, err
	}
	names := map[string]string{}
	for _, path := range paths {
		if strings.HasSuffix(path, generatedSuffix) {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, fmt.Errorf("cannot check for name clashes: %w", err)
		}
		if file.Name.Name == p.packageName() {
			for _, name := range declaredNames(file) {
				names[name] = p.clientDir + "/" + filepath.Base(path)
			}
		}
	}
	return names, nil
}

func declaredNames(file *ast.File) []string {
	var names []string
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.TypeSpec:
			names = append(names, node.Name.Name)
		case *ast.ValueSpec:
			for _, name := range node.Names {
				names = append(names, name.Name)
			}
		case *ast.FuncDecl:
			receiver := ""
			if node.Recv != nil {
				receiver = strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*") + "."
			}
			names = append(names, receiver+node.Name.Name)
		}
		return false
	})
	return names
}
