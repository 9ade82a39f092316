package mcps

import (
	"cmp"
	"context"
	"reflect"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A slug is the name of something that is being created.
type slug string

func (slug) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Pattern: `^[a-zA-Z0-9_\-]+$`}
}

type remark struct {
	Comment *string `json:"comment,omitempty" jsonschema:"maxLength=1024" jsonschema_description:"Free text."`
}

// removals is the delete argument of a tool that updates something.
type removals struct {
	Delete []string `json:"delete,omitempty" jsonschema_description:"Settings to remove, which then take their defaults."`
}

// dashed returns the settings under Proxmox's names, where those only differ in
// having dashes.
func (in removals) dashed() *string {
	return lo.EmptyableToPtr(strings.ReplaceAll(strings.Join(in.Delete, ","), "_", "-"))
}

// renamed replaces the arguments that Proxmox has another name for.
func (in removals) renamed(names map[string]string) removals {
	var out removals
	for _, name := range in.Delete {
		out.Delete = append(out.Delete, cmp.Or(names[name], name))
	}
	return out
}

func (in removals) joined() *string { return lo.EmptyableToPtr(strings.Join(in.Delete, ",")) }

var errNoSettings = tool.BadArgument("there is nothing to change: give at least one setting.")

// someSetting refuses an update whose parameters are all absent.
func someSetting(params any) error {
	if reflect.ValueOf(params).IsZero() {
		return errNoSettings
	}
	return nil
}

// A need is an argument that only some types of an object require.
type need struct{ argument, value string }

// needs refuses what Proxmox's handler would, before a person is asked.
func needs(kind string, all ...need) error {
	var missing []string
	for _, n := range all {
		if n.value == "" {
			missing = append(missing, n.argument)
		}
	}
	if len(missing) > 0 {
		return tool.BadArgument("type %s also needs %s.", kind, strings.Join(missing, ", "))
	}
	return nil
}

// numeral returns nothing for a number that was left out.
func numeral(n *int64) string {
	if n == nil {
		return ""
	}
	return strconv.FormatInt(*n, 10)
}

// staged makes a tool whose change has no effect until another tool applies it.
func staged[In any](applier, name, title, description string, fill func(context.Context, *reader.View, *plan.Builder, In) error) row {
	pending := "The change is pending until " + applier + " applies it."
	return planned(name, title, description+" "+pending, func(ctx context.Context, c *reader.View, p *plan.Builder, in In) error {
		return fill(ctx, c, p.Note("%s", pending), in)
	}).risk(safety.High)
}
