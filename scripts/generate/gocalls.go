package main

import (
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// A builder extends a goAPI to cover a catalog.
type builder struct {
	api         *goAPI
	fixes       *corrections
	handWritten map[string]string
	latest      string

	pinned  map[string]bool   // the structs of earlier runs
	owners  map[string]string // by Go name: what has it
	uses    map[string]*structUses
	retyped []string
	clashes []error
}

// extend adds what the API lacks of the catalog, and returns a line for each
// thing that keeps a Go type which no longer matches.
func (a *goAPI) extend(catalog *spec.Catalog, fixes *corrections, handWritten map[string]string) ([]string, error) {
	versions := catalog.Versions()
	b := &builder{
		api: a, fixes: fixes, handWritten: handWritten, latest: versions[len(versions)-1],
		pinned: map[string]bool{}, owners: map[string]string{}, uses: map[string]*structUses{},
	}
	for name := range a.structs {
		b.pinned[name] = true
		for constant, value := range a.structs[name].Constants {
			b.owners[constant] = valueOwner(value)
		}
	}
	// Pinned operations go first, so that a clash is blamed on the newcomer.
	operations := catalog.Operations()
	isNew := func(op *spec.Operation) int {
		if a.calls[endpoint(op)] == nil {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(operations, func(x, y *spec.Operation) int { return isNew(x) - isNew(y) })
	for _, op := range operations {
		b.addCall(op)
	}
	for _, name := range sortedKeys(b.uses) {
		b.describeStruct(name)
	}
	b.addConstants()
	slices.Sort(b.retyped)
	return slices.Compact(b.retyped), errors.Join(b.clashes...)
}

func (b *builder) addCall(op *spec.Operation) {
	call := b.api.calls[endpoint(op)]
	if call == nil {
		call = &goCall{Name: b.fixes.methodName(op)}
		b.api.calls[endpoint(op)] = call
	}
	if b.fixes.handWritten(op) && call.Methods == nil {
		return
	}
	if !b.claim(op, "Client."+call.Name, endpoint(op), `give it a "name" under operations`) {
		return
	}

	params := *op.Params
	params.Properties = maps.Clone(params.Properties)
	first := call.Methods == nil
	for i, wire := range pathParams(op.Path) {
		argType := "string"
		if params.Properties[wire].Type == "integer" {
			argType = "int64"
		}
		if first {
			call.Args = append(call.Args, goArg{b.fixes.argName(wire), argType})
		} else if call.Args[i].Type != argType {
			b.keep(op, "{"+wire+"}", call.Args[i].Type, argType)
		}
		delete(params.Properties, wire)
	}
	if first {
		call.Params = call.Name + "Params"
		call.Variadic = !slices.ContainsFunc(sortedKeys(params.Properties), func(wire string) bool {
			return required(wire, params.Properties[wire])
		})
	}
	b.addType(place{op, "parameters", op.Until}, goType{base: call.Params, kind: paramsStruct, forms: []*spec.Schema{&params}, pinned: !first})

	b.addMethod(op, call)
	if entry, isList := strings.CutPrefix(call.Methods[0].Result, "[]"); isList && isPaged(op) && call.Pages == nil {
		call.Pages = &goMethod{Name: strings.TrimSuffix(call.Name, "Get") + "All", Result: entry}
	}
	if call.Pages != nil {
		b.claim(op, "Client."+call.Pages.Name, endpoint(op), `give it a "name" under operations`)
		call.Pages.Doc = paragraphs(fmt.Sprintf("%s is [Client.%s] for the whole list, which it fetches page by page. Limit bounds the entries in all.", call.Pages.Name, call.Name))
	}
	for i := range call.Methods {
		b.claim(op, "Client."+call.Methods[i].Name, endpoint(op), `give it a "name" under operations`)
		call.Methods[i].Doc = b.fixes.product.methodDoc(op, call, i)
	}
}

// addMethod sees to it that one of the call's methods returns today's result.
func (b *builder) addMethod(op *spec.Operation, call *goCall) {
	p := place{op, "result", op.Until}
	for _, method := range call.Methods {
		if t := b.resultType(op, method.Name).pinnedTo(method.Result, b.api); t.String() == method.Result {
			b.addType(p, t)
			return
		}
	}
	method := goMethod{Name: call.Name}
	if call.Methods != nil {
		last := call.Methods[len(call.Methods)-1]
		if op.Result.Type == "null" {
			return
		}
		if method.Name += "WithResult"; last.Result != "" {
			method.Name = call.Name + "V" + strings.ReplaceAll(b.latest, ".", "")
		}
		if method.Name == last.Name {
			b.keep(op, "result", last.Result, b.resultType(op, last.Name).String())
			return
		}
		b.retyped = append(b.retyped, fmt.Sprintf("%s result: %s keeps its signature, and %s returns the new one", endpoint(op), last.Name, method.Name))
	}
	t := b.resultType(op, method.Name)
	b.addType(p, t)
	method.Result = t.String()
	call.Methods = append(call.Methods, method)
}

func (b *builder) resultType(op *spec.Operation, method string) goType {
	switch {
	case op.Result.Type == "null":
		return goType{}
	case op.Task:
		return goType{base: "UPID"}
	}
	name := strings.TrimSuffix(method, "WithResult")
	if op.Result.Type == "object" && !isMap(op.Result) {
		name += "Result"
	} else {
		name += "Entry"
	}
	return typeOf([]*spec.Schema{op.Result}, name, true)
}

// claim gives a Go name to its owner, unless something else has it.
func (b *builder) claim(op *spec.Operation, name, owner, remedy string) bool {
	holder := cmp.Or(b.handWritten[name], b.owners[name], owner)
	switch {
	case !token.IsExported(name[strings.LastIndex(name, ".")+1:]) || !token.IsIdentifier(strings.ReplaceAll(name, ".", "")):
		b.clashes = append(b.clashes, fmt.Errorf("%s: %s is not an exported Go name; %s in %s", endpoint(op), name, remedy, b.fixes.product.correctionsFile()))
	case holder != owner:
		b.clashes = append(b.clashes, fmt.Errorf("%s: name clash: %s already belongs to %s; %s in %s", endpoint(op), name, holder, remedy, b.fixes.product.correctionsFile()))
	default:
		b.owners[name] = owner
		return true
	}
	return false
}

func (b *builder) keep(op *spec.Operation, at, kept, now string) {
	b.retyped = append(b.retyped, fmt.Sprintf("%s %s: stays %s, although it is now %s", endpoint(op), at, kept, now))
}

func isPaged(op *spec.Operation) bool {
	start, limit := op.Params.Properties["start"], op.Params.Properties["limit"]
	return op.Method == http.MethodGet && start != nil && start.Type == "integer" && limit != nil
}
