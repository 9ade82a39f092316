package mcps

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

const (
	maxHeader = 2000
	// maxBlock leaves room for the header, its remark on a cut, and the fences.
	maxBlock = text.MaxResult - 2*maxHeader
)

// A partial is data with something to say about what it leaves out.
type partial struct {
	data    any
	notes   []string
	keepEnd bool // a list that is too long loses its start, as a log should
}

// result words a success: one header line, then the data as fenced JSON.
func result(header string, data any) (tool.Result, error) {
	rendered, err := render(header, data)
	return tool.Result{Text: rendered}, err
}

func render(header string, data any) (string, error) {
	p, ok := data.(partial)
	if !ok {
		p = partial{data: data}
	}
	if list := reflect.ValueOf(p.data); list.Kind() == reflect.Slice && list.Len() == 0 {
		p.data = []any{}
	}
	for _, note := range p.notes {
		header = strings.TrimSpace(header + " " + note)
	}
	header = text.Shorten(text.Line(header), maxHeader)
	block, err := indent(p.data)
	if err == nil && len(block) > maxBlock {
		var remark string
		block, remark, err = shrink(block, p.keepEnd)
		header += " " + remark
	}
	return header + "\n```json\n" + block + "\n```", err
}

func indent(data any) (string, error) {
	compact, err := text.JSON(data)
	if err != nil {
		return "", err
	}
	var indented bytes.Buffer
	err = json.Indent(&indented, []byte(compact), "", "  ")
	return indented.String(), err
}

// shrink cuts JSON to the size of a result, and says what it cut.
func shrink(block string, keepEnd bool) (shrunk, remark string, err error) {
	whole, err := text.Decode[any]([]byte(block))
	list, _ := whole.([]any)
	if keepEnd {
		slices.Reverse(list)
	}
	var kept []any
	// The limit counts compact JSON, so it falls until the indented form fits.
	for limit := maxBlock; err == nil && len(block) > maxBlock; limit = limit * 9 / 10 {
		fitted, _ := text.FitJSON(whole, limit)
		if kept, _ = fitted.([]any); keepEnd && kept != nil {
			kept = slices.Clone(kept)
			slices.Reverse(kept)
			fitted = kept
		}
		block, err = indent(fitted)
	}
	const advice = "Narrow the request to see the rest."
	switch {
	case len(kept) == len(list):
		return block, "Cut to fit: long lists and texts lack their end. " + advice, err
	case keepEnd:
		return block, fmt.Sprintf("Cut to fit: these are the last %d of %d entries. %s", len(kept), len(list), advice), err
	}
	return block, fmt.Sprintf("Cut to fit: these are the first %d of %d entries. %s", len(kept), len(list), advice), err
}

// identifying are the arguments that say what a call is about. None is a secret.
var identifying = []string{
	"node", "vmid", "source_vmid", "target_vmid", "target_node", "target", "name", "snapname", "storage", "volid", "filename",
	"disk", "volume", "iface", "service", "group", "sid", "poolid", "id", "zone", "vnet", "subnet", "controller", "upid", "job_id",
}

// targetOf returns the identifying arguments of a call.
func targetOf(args json.RawMessage) map[string]any {
	var all map[string]any
	_ = json.Unmarshal(args, &all) // checked arguments are an object
	target := map[string]any{}
	for _, name := range identifying {
		if value, _ := all[name].(string); value != "" {
			target[name] = value
		}
	}
	return target
}

// describeTarget gives "node=pve1, vmid=100", or nothing.
func describeTarget(args json.RawMessage) string {
	target := targetOf(args)
	var pairs []string
	for _, name := range identifying {
		if value, ok := target[name]; ok {
			pairs = append(pairs, text.Shorten(text.Line(fmt.Sprint(name, "=", value)), 200))
		}
	}
	return strings.Join(pairs, ", ")
}

func headline(title string, args json.RawMessage) string {
	if target := describeTarget(args); target != "" {
		return title + " (" + target + ")"
	}
	return title
}
