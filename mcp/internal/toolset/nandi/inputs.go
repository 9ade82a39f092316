package nandi

import (
	"context"
	"encoding"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// A flag is an optional argument that is 0 or 1.
type flag int64

func (flag) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "integer", Minimum: "0", Maximum: "1"}
}

// bool returns nil for a flag that was not given.
func (f *flag) bool() *bool {
	if f == nil {
		return nil
	}
	return new(*f == 1)
}

func (f *flag) or(fallback bool) bool {
	if f == nil {
		return fallback
	}
	return *f == 1
}

type none struct{}

type nodeIn struct {
	Node string `json:"node" jsonschema_description:"Name of the node."`
}

type guestIn struct {
	Node string `json:"node" jsonschema_description:"Node that the guest is on."`
	VMID int64  `json:"vmid" jsonschema:"exclusiveMinimum=0" jsonschema_description:"ID of the guest."`
}

func (in guestIn) as(kind reader.Kind) reader.Guest { return reader.GuestAt(kind, in.Node, in.VMID) }

func onCluster[Out, Params any](method func(*api.Client, context.Context, ...Params) (Out, error)) typedCall[none, Out] {
	return func(ctx context.Context, c *api.Client, _ none) (Out, error) { return method(c, ctx) }
}

func onNode[Out, Params any](method func(*api.Client, context.Context, string, ...Params) (Out, error)) typedCall[nodeIn, Out] {
	return func(ctx context.Context, c *api.Client, in nodeIn) (Out, error) { return method(c, ctx, in.Node) }
}

func onGuest[Out, Params any](method func(*api.Client, context.Context, string, int64, ...Params) (Out, error)) typedCall[guestIn, Out] {
	return func(ctx context.Context, c *api.Client, in guestIn) (Out, error) {
		return method(c, ctx, in.Node, in.VMID)
	}
}

// needsOne refuses an update that names nothing to change. settings is a struct of its optional arguments.
func needsOne[Settings comparable](settings Settings) error {
	var unset Settings
	if settings != unset {
		return nil
	}
	var names []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Settings]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	return tool.BadArgument("there is nothing to change: give at least one of %s.", strings.Join(names, ", "))
}

// removals collects the settings that were given as empty, which Proxmox takes only through delete.
type removals []string

func (r *removals) unlessEmpty(name string, value *string) *string {
	if value != nil && *value == "" {
		*r = append(*r, name)
		return nil
	}
	return value
}

func (r removals) list() *string {
	if len(r) == 0 {
		return nil
	}
	return new(strings.Join(r, ","))
}

// firstDevice reads a property string as device 0 of its kind, such as net0.
func firstDevice[T any, Text textOf[T]](name string, value *string) (map[int]T, error) {
	device, err := property[T, Text](name, value)
	if device == nil {
		return nil, err
	}
	return map[int]T{0: *device}, nil
}

type textOf[T any] interface {
	*T
	encoding.TextUnmarshaler
}

// property reads an optional argument that is one of Proxmox's property strings.
func property[T any, Text textOf[T]](name string, value *string) (*T, error) {
	if value == nil {
		return nil, nil
	}
	parsed := new(T)
	if err := Text(parsed).UnmarshalText([]byte(*value)); err != nil {
		return nil, tool.BadArgument("%s: %v.", name, err)
	}
	return parsed, nil
}
