package nandi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// paging is the argument that reaches the rest of a list that was cut.
type paging struct {
	Start int64 `json:"start,omitempty" jsonschema:"minimum=0" jsonschema_description:"Entries to skip. A cut result gives it as meta.nextStart."`
}

func (p paging) first() int64 { return p.Start }

type pager interface{ first() int64 }

type nodeListIn struct {
	nodeIn
	paging
}

func allOnCluster[T, Params any](method func(*api.Client, context.Context, ...Params) ([]T, error)) typedCall[paging, []T] {
	return func(ctx context.Context, c *api.Client, _ paging) ([]T, error) { return method(c, ctx) }
}

func allOnNode[T, Params any](method func(*api.Client, context.Context, string, ...Params) ([]T, error)) typedCall[nodeListIn, []T] {
	return func(ctx context.Context, c *api.Client, in nodeListIn) ([]T, error) { return method(c, ctx, in.Node) }
}

// where keeps the entries of a list that match.
func where[In, T any](get typedCall[In, []T], matches func(T) bool) typedCall[In, []T] {
	return func(ctx context.Context, c *api.Client, in In) ([]T, error) {
		entries, err := get(ctx, c, in)
		return slices.DeleteFunc(entries, func(entry T) bool { return !matches(entry) }), err
	}
}

// list makes a row of a list that may be too long for one result.
func list[In pager, T any](name, title, description string, get typedCall[In, []T]) row {
	return listOrExplain(name, title, description, get, nil)
}

// listOrExplain is [list] for one that Proxmox filters by privilege without a
// word. blind says why entries may be missing from it, or nothing.
func listOrExplain[In pager, T any](name, title, description string, get typedCall[In, []T],
	blind func(context.Context, *reader.View, In, []T) string,
) row {
	return custom(name, title, description, func(ctx context.Context, call *tool.Call, in In) (answer, error) {
		t := tap{Doer: call.View.API}
		entries, err := get(ctx, api.Over(&t), in)
		if err != nil {
			return answer{}, err
		}
		a, err := pageOf(entries, in.first())
		a.Pending = t.reply.Changes
		if blind != nil {
			a.note(blind(ctx, call.View, in, entries))
		}
		return a, err
	})
}

// pageOf answers with a list from start on. One that needs several results is
// sorted, since Proxmox's order differs from call to call.
func pageOf[T any](entries []T, start int64) (answer, error) {
	encoded, err := text.JSON(append([]T{}, entries...))
	if err != nil {
		return answer{}, err
	}
	if start == 0 && len(encoded) <= maxData {
		return answer{Data: json.RawMessage(encoded)}, nil
	}
	var all []json.RawMessage
	if err := json.Unmarshal([]byte(encoded), &all); err != nil {
		return answer{}, err
	}
	keys := make(map[string]string, len(all))
	for _, entry := range all {
		keys[string(entry)] = sortKey(entry)
	}
	slices.SortFunc(all, func(a, b json.RawMessage) int { return cmp.Compare(keys[string(a)], keys[string(b)]) })
	total := int64(len(all))
	return answer{Data: all[min(start, total):], Paged: true, Start: start, Total: total}, nil
}

// sortKey begins with what identifies an entry, since its figures change between calls.
func sortKey(entry json.RawMessage) string {
	values := reader.ValuesOf(entry)
	number := cmp.Or(values["pos"], values["vmid"])
	return fmt.Sprintf("%12s %s %s", number, cmp.Or(values["volid"], values["id"], values["userid"], values["iface"]), entry)
}

// window makes a row of a list of which Proxmox sends a part, given start.
func window[In pager, Out any](name, title, description string, get typedCall[In, Out]) row {
	return custom(name, title, description, func(ctx context.Context, call *tool.Call, in In) (answer, error) {
		a, err := verbatim(ctx, call.View, get, in)
		a.Paged, a.Start = true, in.first()
		return a, err
	})
}

// hiddenGuests explains a list without guests, where privileges are the cause.
func hiddenGuests[In, T any](ctx context.Context, c *reader.View, _ In, guests []T) string {
	if len(guests) > 0 {
		return ""
	}
	return c.HiddenGuests(ctx)
}
