package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/param"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

var (
	methods     = []string{"GET", "POST", "PUT", "DELETE"}
	placeholder = lazy.Regexp(`\{[\w-]+\}`)
)

// apiPath takes a path as people copy it: with or without its first slash and
// /api2/json, and with a query.
func apiPath(typed string) (path, query string) {
	path, query, _ = strings.Cut(strings.TrimSpace(typed), "?")
	path = "/" + strings.TrimPrefix(path, "/")
	if below, ok := strings.CutPrefix(path, "/api2/json/"); ok {
		path = "/" + below
	}
	return path, query
}

// requestFor turns to the host's description only for what the binary does not know.
func requestFor(ctx context.Context, c *reader.View, method, path string, params map[string]any) (proxmoxapi.Request, *spec.Operation, error) {
	req, operation, err := buildRequest(c.Catalog(), method, path, params)
	if err == nil || errors.Is(err, safety.ErrRefused) {
		return req, operation, err
	}
	catalog, err := c.Described(ctx)
	if err != nil {
		return req, nil, err
	}
	return buildRequest(catalog, method, path, params)
}

// buildRequest turns a path and JSON parameters into a request in wire form.
// It refuses what Proxmox would, so that nobody is asked to approve that.
func buildRequest(catalog *spec.Catalog, method, typedPath string, typedParams map[string]any) (proxmoxapi.Request, *spec.Operation, error) {
	path, query := apiPath(typedPath)
	params, err := withQuery(typedParams, query)
	if err != nil {
		return proxmoxapi.Request{}, nil, err
	}
	if path, err = fillPath(path, params); err != nil {
		return proxmoxapi.Request{}, nil, err
	}
	req := proxmoxapi.Request{Method: method, Path: path, Params: url.Values{}}
	decoded, err := safety.Decode(catalog, method, path, nil)
	if err != nil && !errors.Is(err, safety.ErrRefused) {
		err = noSuchOperation(catalog, method, path)
	}
	if err != nil {
		return req, nil, err
	}
	operation := decoded.Operation

	var problems []string
	for _, name := range slices.Sorted(maps.Keys(params)) {
		schema, known := operation.Params.Property(name)
		if !known && operation.Params.Values == nil {
			problems = append(problems, fmt.Sprintf("%s has no parameter %q: it takes %s.", decoded.Route(), text.Shorten(name, 64), paramNames(operation)))
			continue
		}
		schema = cmp.Or(schema, &spec.Schema{})
		if req.Params[name], err = param.Values(schema, params[name]); err != nil {
			problems = append(problems, fmt.Sprintf("%s %v.", name, err))
		}
		if schema.Type == "array" {
			req.Arrays = append(req.Arrays, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(operation.Params.Properties)) {
		if required(operation.Params.Properties[name], name) && !decoded.Params.Has(name) && params[name] == nil {
			problems = append(problems, fmt.Sprintf("params.%s is required.", name))
		}
	}
	if len(problems) > 0 {
		return req, nil, &tool.ArgumentError{Problems: problems[:min(len(problems), 10)]}
	}
	return req, operation, nil
}

// required leaves to Proxmox what depends on the release or on another parameter.
func required(p *spec.Schema, name string) bool {
	return !p.Optional && p.Since == "" && p.Until == "" && len(p.InstanceTypes) == 0 && len(p.OneOf) == 0 &&
		!strings.HasSuffix(name, "[n]")
}

// withQuery merges a query into the parameters, and drops those that are null.
func withQuery(typed map[string]any, query string) (map[string]any, error) {
	params := map[string]any{}
	maps.Copy(params, typed)
	maps.DeleteFunc(params, func(_ string, value any) bool { return value == nil })
	values, err := url.ParseQuery(query)
	if err != nil {
		return nil, tool.BadArgument("the query in path cannot be read: put the parameters into params.")
	}
	for name, list := range values {
		if params[name] != nil || len(list) > 1 {
			return nil, tool.BadArgument("%q is given twice: put it into params, once.", name)
		}
		params[name] = list[0]
	}
	return params, nil
}

// fillPath moves parameters into the placeholders of a path such as
// /nodes/{node}, and escapes what the caller did not.
func fillPath(path string, params map[string]any) (string, error) {
	var missing []string
	path = placeholder().ReplaceAllStringFunc(path, func(match string) string {
		name := match[1 : len(match)-1]
		value, err := param.Scalar(&spec.Schema{}, params[name])
		if err != nil || value == "" {
			missing = append(missing, match)
		}
		delete(params, name)
		return url.PathEscape(value)
	})
	if len(missing) > 0 {
		return "", tool.BadArgument("replace %s in path with a value.", strings.Join(missing, " and "))
	}
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		plain, err := url.PathUnescape(segment)
		if err != nil {
			return "", tool.BadArgument("path has a %% that starts no escape: write it as %%25.")
		}
		segments[i] = url.PathEscape(plain)
	}
	return strings.Join(segments, "/"), nil
}

func paramNames(operation *spec.Operation) string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(operation.Params.Properties)), func(name string) bool {
		return strings.Contains(operation.Path, "{"+name+"}")
	})
	return cmp.Or(strings.Join(names, ", "), "none")
}

func noSuchOperation(catalog *spec.Catalog, method, path string) error {
	var others []string
	for _, other := range methods {
		if _, _, ok := catalog.Match(other, path); ok {
			others = append(others, other)
		}
	}
	shown := text.Shorten(path, 200)
	if len(others) > 0 {
		return fmt.Errorf("%s has no %s, only %s", shown, method, strings.Join(others, ", "))
	}
	return fmt.Errorf("%s is not a path of the Proxmox API: find the endpoint with api_search", shown)
}
