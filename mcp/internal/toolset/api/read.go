package api

import (
	"context"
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
	a, err := answerOf(operation, reply)
	if err != nil {
		return tool.Result{}, err
	}
	if a.Note, err = a.narrow(conditions, in.Fields.Items()); err != nil {
		return tool.Result{}, err
	}
	if list, ok := a.Data.([]any); ok && len(list) == 0 && len(conditions) == 0 && a.Note == "" {
		a.Note = "Proxmox leaves out what the token may not see."
	}
	encoded, err := a.page(in.Page)
	return tool.Result{Text: encoded}, err
}

func answerOf(operation *spec.Operation, reply proxmoxapi.Response) (answer, error) {
	data, err := text.DecodeJSON(reply.Data)
	sortList(data)
	return answer{Data: param.Readable(operation.Result, data), Total: reply.Total, Changes: text.Shorten(reply.Changes, 8000)}, err
}

// page encodes the part of the answer that was asked for and that fits.
func (a answer) page(page tool.Page) (string, error) {
	list, isList := a.Data.([]any)
	offset, err := page.Offset()
	if err != nil {
		return "", err
	}
	if isList {
		if a.Data, a.NextCursor, err = tool.Paginate(list, page, len(list)); err != nil {
			return "", err
		}
	}
	const room = text.MaxResult - 2000
	if a.NextCursor == "" {
		if whole, err := text.JSON(a); len(whole) <= room {
			return whole, err
		}
	}
	changes, _ := text.JSON(a.Changes)
	var cut bool
	if a.Data, cut = text.FitJSON(a.Data, room-len(changes)); cut {
		a.Note = "Cut to fit: ask for less with fields, filter or the endpoint's own parameters."
		if kept, _ := a.Data.([]any); isList && offset+len(kept) < len(list) {
			a.NextCursor, a.Note = strconv.Itoa(offset+len(kept)), "Cut to fit: go on from next_cursor, or ask for less with fields and filter."
		}
	}
	if a.NextCursor != "" && a.Total == 0 {
		a.Total = int64(len(list))
	}
	return text.JSON(a)
}
