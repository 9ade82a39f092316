package safety

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// A Request is a call as Proxmox will understand it.
type Request struct {
	Operation *spec.Operation
	Params    url.Values // those of the path included
}

// Decode routes a request as Proxmox does. The path is escaped and lies below
// /api2/json. It refuses a path whose route is not the one that it appears to
// have, and two values for a parameter that takes one.
func Decode(catalog *spec.Catalog, method, path string, params url.Values) (Request, error) {
	segments, err := pathSegments(path)
	if err != nil {
		return Request{}, err
	}
	operation, pathValues, ok := catalog.Match(method, path)
	if !ok {
		return Request{}, fmt.Errorf("%s %q is not in the Proxmox API", method, path)
	}
	if err := checkSegments(segments, operation.Path); err != nil {
		return Request{}, err
	}
	// Without its value, PUT network/{iface} would apply the whole network.
	if method != http.MethodGet && strings.HasSuffix(path, "/") {
		if longer, _, ok := catalog.Match(method, path+"0"); ok {
			return Request{}, refuse("the path %q reads as %s with an empty value: give the value, or drop the last slash", path, longer.Path)
		}
	}

	all := url.Values{}
	maps.Copy(all, params)
	for name, value := range pathValues {
		if all.Has(name) && (len(all[name]) != 1 || all.Get(name) != value) {
			return Request{}, refuse("%s is in the path and, with another value, in the parameters: give it once", name)
		}
		all.Set(name, value)
	}
	for name, values := range all {
		if len(values) > 1 && takesOneValue(operation, name) {
			return Request{}, refuse("%s takes one value, and has %d: give it once", name, len(values))
		}
	}
	return Request{Operation: operation, Params: all}, nil
}

var percentEscape = lazy.Regexp(`%[0-9A-Fa-f]{2}`)

// pathSegments splits a path and then decodes it, which is how it looks to a
// reader. Proxmox does the two the other way round.
func pathSegments(path string) ([]string, error) {
	if strings.ContainsAny(path, "?#") {
		return nil, refuse("the path holds a ? or a #: give parameters apart from it")
	}
	var segments []string
	for escaped := range strings.SplitSeq(strings.TrimPrefix(strings.TrimSuffix(path, "/"), "/"), "/") {
		segment, err := url.PathUnescape(escaped)
		switch {
		case err != nil || percentEscape().MatchString(segment):
			return nil, refuse("the path %q is encoded wrongly or twice: percent-encode each value once", path)
		case strings.ContainsFunc(segment, unicode.IsControl):
			return nil, refuse("the path %q holds a control character", path)
		case slices.Contains(strings.Split(segment, "/"), "") || hasDotSegment(segment):
			return nil, refuse("the path %q has an empty or relative part, which would change its route", path)
		}
		segments = append(segments, segment)
	}
	return segments, nil
}

// hasDotSegment also finds the dots that follow a storage's name: local:../x.
func hasDotSegment(path string) bool {
	parts := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == ':' })
	return slices.Contains(parts, "..") || slices.Contains(parts, ".")
}

// checkSegments refuses a segment that is more than one part of the template.
func checkSegments(segments []string, template string) error {
	parts := strings.Split(strings.TrimPrefix(template, "/"), "/")
	for i, segment := range segments {
		part := parts[min(i, len(parts)-1)]
		forbidden := "/?#"
		switch part {
		case "{volume}", "{cidr}":
			forbidden = "?#"
		case "{userid}", "{upid}": // directories make names such as ann#EXT#@entra
			forbidden = "/"
		}
		if strings.ContainsAny(segment, forbidden) {
			return refuse("the path value %q holds one of %s, which would change the route", segment, forbidden)
		}
	}
	return nil
}

func takesOneValue(operation *spec.Operation, name string) bool {
	if operation.Params == nil {
		return false
	}
	schema, ok := operation.Params.Property(name)
	return ok && schema.Type != "" && schema.Type != "array" && !strings.HasSuffix(schema.Format, "list")
}

// Route returns the method and the path's template: "GET /nodes/{node}/status".
func (r Request) Route() string {
	return r.Operation.Method + " " + r.Operation.Path
}

// Guest returns the kind ("qemu" or "lxc") and the VMID of the guest that the
// request addresses or creates.
func (r Request) Guest() (kind string, vmid int64, ok bool) {
	below, _ := strings.CutPrefix(r.Operation.Path, "/nodes/{node}/")
	kind, _, _ = strings.Cut(below, "/")
	if vmid = parseVMID(r.Params.Get("vmid")); vmid == 0 || kind != "qemu" && kind != "lxc" {
		return "", 0, false
	}
	return kind, vmid, true
}

// GeneralRoute is [Request.Route] with VMs and containers alike: "POST guests"
// creates a guest, and "POST guest/clone" clones one.
func (r Request) GeneralRoute() string {
	route, _ := anyKind(r.Route())
	return route
}
