package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// releases holds the operations of each release, by version and endpoint.
type releases map[string]map[string]*spec.Operation

func endpoint(op *spec.Operation) string {
	return op.Method + " " + op.Path
}

func (r releases) versions() []string {
	return slices.SortedFunc(maps.Keys(r), compareVersions)
}

func compareVersions(a, b string) int {
	var aMajor, aMinor, bMajor, bMinor int
	_, _ = fmt.Sscanf(a, "%d.%d", &aMajor, &aMinor) // no version at all sorts first
	_, _ = fmt.Sscanf(b, "%d.%d", &bMajor, &bMinor)
	return cmp.Or(cmp.Compare(aMajor, bMajor), cmp.Compare(aMinor, bMinor))
}

// merge adds a release. If that was merged before, perhaps at another patch
// level, whatever only the earlier description had stays.
func (r releases) merge(version string, operations []*spec.Operation) error {
	known := map[string]string{}
	for _, release := range r {
		for _, op := range release {
			known[pathShape(op.Path)] = op.Path
		}
	}
	if r[version] == nil {
		r[version] = map[string]*spec.Operation{}
	}
	for _, op := range operations {
		shape := pathShape(op.Path)
		known[shape] = cmp.Or(known[shape], op.Path)
		if err := renamePathParams(op, known[shape]); err != nil {
			return err
		}
		if err := checkKeys(op); err != nil {
			return err
		}
		dropProse(op)
		if earlier := r[version][endpoint(op)]; earlier != nil {
			keepMissing(op.Params, earlier.Params)
			keepMissing(op.Result, earlier.Result)
		}
		r[version][endpoint(op)] = op
	}
	return nil
}

var pathParam = regexp.MustCompile(`\{([^}]*)\}`)

func pathShape(path string) string {
	return pathParam.ReplaceAllString(path, "{}")
}

func pathParams(path string) []string {
	var names []string
	for _, match := range pathParam.FindAllStringSubmatch(path, -1) {
		names = append(names, match[1])
	}
	return names
}

// renamePathParams gives op the path that the spec already knows it by. The
// name of a path parameter never reaches the wire.
func renamePathParams(op *spec.Operation, known string) error {
	if op.Path == known {
		return nil
	}
	from, to := pathParams(op.Path), pathParams(known)
	params := maps.Clone(op.Params.Properties)
	for _, name := range from {
		delete(params, name)
	}
	var renames []string
	for i, name := range to {
		if params[name] != nil {
			return fmt.Errorf("%s: name clash: %q is a parameter here, and part of the path in %s", endpoint(op), name, known)
		}
		params[name] = op.Params.Properties[from[i]]
		renames = append(renames, "{"+from[i]+"}", "{"+name+"}")
	}
	op.Path, op.Params.Properties = known, params
	if op.Permissions != nil {
		replaceStrings(op.Permissions.Check, strings.NewReplacer(renames...))
	}
	return nil
}

func replaceStrings(expression []any, replacer *strings.Replacer) {
	for i, v := range expression {
		switch v := v.(type) {
		case string:
			expression[i] = replacer.Replace(v)
		case []any:
			replaceStrings(v, replacer)
		}
	}
}

var plainKey = regexp.MustCompile(`^[\w.@/+$-]+(\[n\])?$`)

// checkKeys refuses a key that would break out of a struct tag.
func checkKeys(op *spec.Operation) (err error) {
	for _, root := range []*spec.Schema{op.Params, op.Result} {
		walk("", root, func(_ string, s *spec.Schema) {
			for _, key := range slices.Concat(sortedKeys(s.Properties), sortedKeys(s.Keys), []string{cmp.Or(s.KeyAlias, "none")}) {
				if !plainKey.MatchString(key) {
					err = fmt.Errorf("%s: the key %q cannot go into a Go struct tag", endpoint(op), key)
				}
			}
		})
	}
	return err
}

var twoWords = regexp.MustCompile(`[^,\s]\s+\S`)

// dropProse removes defaults that are phrases, such as "same as user".
// Descriptions need no removing: the document has no place for them.
func dropProse(op *spec.Operation) {
	for _, root := range []*spec.Schema{op.Params, op.Result} {
		walk("", root, func(_ string, s *spec.Schema) {
			if twoWords.MatchString(s.Default) {
				s.Default = ""
			}
		})
	}
}

func keepMissing(s, earlier *spec.Schema) {
	if s == nil || earlier == nil || s.Type != earlier.Type {
		return
	}
	keepMissing(s.Items, earlier.Items)
	s.Properties = keepMissingMembers(s.Properties, earlier.Properties)
	s.Keys = keepMissingMembers(s.Keys, earlier.Keys)
}

func keepMissingMembers(members, earlier map[string]*spec.Schema) map[string]*spec.Schema {
	for name, member := range earlier {
		if members == nil {
			members = map[string]*spec.Schema{}
		}
		if members[name] == nil {
			member.Optional = true
			members[name] = member
		} else {
			keepMissing(members[name], member)
		}
	}
	return members
}

// walk visits s and all its parts, parents first.
func walk(at string, s *spec.Schema, visit func(at string, s *spec.Schema)) {
	if s == nil {
		return
	}
	visit(at, s)
	walk(at+"[]", s.Items, visit)
	walk(at+".*", s.Values, visit)
	for _, members := range []map[string]*spec.Schema{s.Properties, s.Keys} {
		for _, name := range sortedKeys(members) {
			walk(at+"."+name, members[name], visit)
		}
	}
	for _, alternative := range s.OneOf {
		walk(at, alternative, visit)
	}
}

func clone(s *spec.Schema) *spec.Schema {
	if s == nil {
		return nil
	}
	c := *s
	c.Items, c.Values, c.OneOf = clone(s.Items), clone(s.Values), nil
	c.Properties, c.Keys = maps.Clone(s.Properties), maps.Clone(s.Keys)
	for _, members := range []map[string]*spec.Schema{c.Properties, c.Keys} {
		for name, member := range members {
			members[name] = clone(member)
		}
	}
	for _, alternative := range s.OneOf {
		c.OneOf = append(c.OneOf, clone(alternative))
	}
	return &c
}

func sortedKeys[V any](m map[string]V) []string {
	return slices.Sorted(maps.Keys(m))
}

// committed is what an earlier run left in the spec.
type committed struct {
	merged   *spec.Catalog // nil if there is no spec yet
	declared releases      // as Proxmox describes them, without corrections
	api      *goAPI
}

func loadCommitted(file string) (*committed, error) {
	old := &committed{declared: releases{}, api: newGoAPI()}
	src, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return old, nil
	}
	if err == nil {
		err = old.decode(src)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w; restore it from version control", file, err)
	}
	return old, nil
}

func (c *committed) decode(src []byte) (err error) {
	if c.merged, err = spec.ParseOpenAPI(src); err != nil {
		return err
	}
	if err := c.api.decode(src); err != nil {
		return err
	}
	var doc document
	if err := json.Unmarshal(src, &doc); err != nil {
		return err
	}
	doc.undoCorrections()
	declared, err := doc.catalog()
	if err != nil {
		return err
	}
	for _, version := range declared.Versions() {
		release, err := declared.Release(version)
		if err != nil {
			return err
		}
		c.declared[version] = map[string]*spec.Operation{}
		for _, op := range release.Operations() {
			c.declared[version][endpoint(op)] = op
		}
	}
	return nil
}
