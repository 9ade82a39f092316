package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/param"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

var apiRead = tool.Custom("api_read", "GET any low-risk endpoint of the Proxmox API, as JSON.", read).Titled("Read from the API")

type readIn struct {
	Path   string         `json:"path" jsonschema_description:"Such as /nodes/pve1/status."`
	Params map[string]any `json:"params,omitempty"`
	Fields tool.List      `json:"fields,omitempty" jsonschema_description:"Comma list of keys to keep."`
	Filter tool.List      `json:"filter,omitempty" jsonschema_description:"Comma list of key=x, key!=x, key~part, key>n, key<n."`
	tool.Page
}

// An answer has the shape of Proxmox's own, with what is needed to read on.
type answer struct {
	Data       any    `json:"data"`
	Total      int64  `json:"total,omitempty"`
	Changes    string `json:"changes,omitempty"`
	NextCursor string `json:"next_cursor,omitempty"`
	Note       string `json:"note,omitempty"`

	// Data is made from these, as far as it is shown.
	schema *spec.Schema
	whole  entry
	list   []entry // nil for anything else
	fields []string
}

func read(ctx context.Context, call *tool.Call, in readIn) (tool.Result, error) {
	conditions, err := parseFilter(in.Filter.Items())
	if err != nil {
		return tool.Result{}, err
	}
	req, operation, err := requestFor(ctx, call.View, http.MethodGet, in.Path, in.Params)
	if err != nil {
		return tool.Result{}, err
	}
	reply, err := call.View.Chosen.Do(ctx, req)
	if _, risky := errors.AsType[*reader.NotAReadError](err); risky {
		err = fmt.Errorf("%w: send it with api_write, which gets the user's approval", err)
	}
	if err != nil {
		return tool.Result{}, err
	}
	a := answerOf(operation, reply)
	if err := a.narrow(conditions, in.Fields.Items()); err != nil {
		return tool.Result{}, err
	}
	if a.list != nil && len(a.list)+len(conditions) == 0 {
		a.Note = "Proxmox leaves out what the token may not see."
	}
	encoded, err := a.page(in.Page)
	return tool.Result{Text: encoded}, err
}

func answerOf(operation *spec.Operation, reply proxmoxapi.Response) answer {
	a := answer{schema: operation.Result, whole: entry(reply.Data), Total: reply.Total, Changes: text.Shorten(reply.Changes, 8000)}
	if json.Unmarshal(reply.Data, &a.list) == nil {
		sortList(a.list)
	}
	return a
}

// page encodes the part of the answer that was asked for and that fits.
func (a answer) page(page tool.Page) (string, error) {
	const room = text.MaxResult - 2000
	offset, err := page.Offset()
	if err != nil {
		return "", err
	}
	entries, next, _ := tool.Paginate(a.list, page, len(a.list))
	shown := []any{}
	for size := 0; len(shown) < len(entries) && size <= room; {
		shown = append(shown, keep(entries[len(shown)].decoded(), a.fields))
		size += len(plain(shown[len(shown)-1])) + len(",")
	}
	if a.Data, a.NextCursor = shown, next; a.list == nil {
		a.Data = keep(param.Readable(a.schema, a.whole.decoded()), a.fields)
	}
	changes, _ := text.JSON(a.Changes)
	var cut bool
	if a.Data, cut = text.FitJSON(a.Data, room-len(changes)); cut {
		a.Note = "Cut to fit: ask for less with fields, filter or the endpoint's own parameters."
		if kept, _ := a.Data.([]any); offset+len(kept) < len(a.list) {
			a.NextCursor, a.Note = strconv.Itoa(offset+len(kept)), "Cut to fit: go on from next_cursor, or ask for less with fields and filter."
		}
	}
	if a.NextCursor != "" && a.Total == 0 {
		a.Total = int64(len(a.list))
	}
	return text.JSON(a)
}
