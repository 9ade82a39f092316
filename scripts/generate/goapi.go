package main

import (
	"encoding/json"
	"strings"
)

// A goAPI is the generated client's exported surface. The spec stores it, and
// later runs only extend it, so no name, type or signature ever changes.
type goAPI struct {
	calls   map[string]*goCall // by endpoint
	structs map[string]*goStruct
}

// A goCall is the Go side of one operation.
type goCall struct {
	Name     string     `json:"name"`
	Args     []goArg    `json:"args,omitempty"`
	Params   string     `json:"params,omitempty"`
	Variadic bool       `json:"variadic,omitempty"`
	Methods  []goMethod `json:"methods,omitempty"` // none if hand-written; several if the result changed
	Pages    *goMethod  `json:"pages,omitempty"`   // the iterator over a paged list, with an entry as its result
}

type goArg struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

type goMethod struct {
	Name   string `json:"name"`
	Result string `json:"result,omitempty"`
	Doc    string `json:"doc"`
}

type structKind string

const (
	paramsStruct   structKind = "params"
	resultStruct   structKind = "result"
	propertyStruct structKind = "property-string"
)

type goStruct struct {
	Type      string              `json:"type"`
	Kind      structKind          `json:"x-go-kind"`
	Area      string              `json:"x-go-area"`
	Doc       string              `json:"description"`
	Fields    map[string]*goField `json:"properties,omitempty"`     // by wire name
	Constants map[string]string   `json:"x-go-constants,omitempty"` // the values of its enums, by Go name
}

type goField struct {
	Name string            `json:"x-go-name"`
	Type string            `json:"x-go-type"`
	Tags map[string]string `json:"x-go-tags"`
	Doc  string            `json:"description,omitempty"`
}

func newGoAPI() *goAPI {
	return &goAPI{calls: map[string]*goCall{}, structs: map[string]*goStruct{}}
}

func (a *goAPI) decode(src []byte) error {
	var doc struct {
		Paths map[string]map[string]struct {
			Call *goCall `json:"x-go"`
		}
		Components struct {
			Schemas *map[string]*goStruct
		}
	}
	doc.Components.Schemas = &a.structs
	if err := json.Unmarshal(src, &doc); err != nil {
		return err
	}
	for path, item := range doc.Paths {
		for method, op := range item {
			a.calls[strings.ToUpper(method)+" "+path] = op.Call
		}
	}
	return nil
}

func (d *document) addGoAPI(a *goAPI) {
	d.Components["schemas"] = a.structs
	for path, item := range d.Paths {
		for method, node := range item {
			call := a.calls[strings.ToUpper(method)+" "+path]
			node["operationId"], node["tags"], node["x-go"] = call.Name, []string{area(path)}, call
		}
	}
}
