// Package tool turns plain Go functions into MCP tools. Its one wrapper makes
// the schema, checks the arguments, takes a change through the gate, recovers
// a panic and bounds the result.
package tool

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// A Tool is made by [Read], [Change] or [Custom].
type Tool struct {
	Name        string
	Title       string
	Description string

	// Least and Most are the range of risk that a call can have, and Tier the
	// lowest that offers the tool. They label and hide it. What a call may do
	// is decided from its requests alone.
	Least, Most safety.Level
	Tier        safety.Tier
	Categories  []safety.Category // none means that it belongs to all

	// AlwaysAsks holds the tool for approval whatever it sends, and Prompts
	// has the client show its own prompt before each call.
	AlwaysAsks, Prompts bool
	TakesConfirm        bool
	Idempotent          bool

	AliasFor string         // the tool that filters know this one by
	Advanced bool           // hidden in the module mode core
	OnNodes  bool           // hidden without PROXMOX_MCP_NODE_EXEC
	Meta     map[string]any // published as _meta
	Dialect  *Dialect       // nil means [Native]

	// Reach and Products say which of several clusters a call goes to.
	Reach    Reach
	Products []spec.Product // besides Proxmox VE
	// Several is set where a server has more than one cluster, and adds the arguments for that.
	Several bool

	// Listed is its schema, where that was made beforehand.
	Listed json.RawMessage

	input  reflect.Type
	change func(context.Context, *reader.View, *plan.Builder, json.RawMessage) error
	custom func(context.Context, *Call, json.RawMessage) (Result, error)
}

// A Result is what a tool answers.
type Result struct {
	Text    string
	Data    string // CSV or JSON, which comes first and by itself. The tool keeps it within the size limit.
	PNG     []byte
	IsError bool
}

// Read makes a tool that only reads.
func Read[In any](name, description string, read func(context.Context, *reader.View, In) (string, error)) Tool {
	return Custom(name, description, func(ctx context.Context, call *Call, in In) (Result, error) {
		answer, err := read(ctx, call.View, in)
		return Result{Text: answer}, err
	})
}

// Change makes a tool whose handler fills a plan. It cannot write: approval,
// sending and waiting belong to the gate.
func Change[In any](name, description string, fill func(context.Context, *reader.View, *plan.Builder, In) error) Tool {
	return Tool{
		Name: name, Description: description, input: reflect.TypeFor[In](),
		Least: safety.Medium, Most: safety.Destructive, Tier: safety.Full,
		change: func(ctx context.Context, view *reader.View, p *plan.Builder, args json.RawMessage) error {
			in, err := decode[In](args)
			if err != nil {
				return err
			}
			return fill(ctx, view, p, in)
		},
	}
}

// Custom makes a tool that needs more than the cluster, such as jobs or the
// history. It is rated as a read until [Tool.Risks] says otherwise.
func Custom[In any](name, description string, handle func(context.Context, *Call, In) (Result, error)) Tool {
	return Tool{
		Name: name, Description: description, input: reflect.TypeFor[In](),
		Least: safety.Low, Most: safety.Low, Tier: safety.ReadOnly, Idempotent: true,
		custom: func(ctx context.Context, call *Call, args json.RawMessage) (Result, error) {
			in, err := decode[In](args)
			if err != nil {
				return Result{}, err
			}
			return handle(ctx, call, in)
		},
	}
}

func decode[In any](args json.RawMessage) (In, error) {
	in, err := text.Decode[In](args)
	if err != nil {
		err = BadArgument("%v.", err)
	}
	return in, err
}

// Titled sets the name that people see.
func (t Tool) Titled(title string) Tool {
	t.Title = title
	return t
}

// Risks sets the range of risk, and the lowest tier that offers the tool.
func (t Tool) Risks(least, most safety.Level, tier safety.Tier) Tool {
	t.Least, t.Most, t.Tier = least, most, tier
	t.Idempotent = t.Idempotent && most == safety.Low
	return t
}

// In sets the categories, any of which offers the tool.
func (t Tool) In(categories ...safety.Category) Tool {
	t.Categories = categories
	return t
}

// Gated reports whether every call needs approval.
func (t Tool) Gated() bool { return t.AlwaysAsks || t.Least >= safety.High }

func (t Tool) dialect() *Dialect {
	if t.Dialect == nil {
		return Native
	}
	return t.Dialect
}

// Reaching sets which of several clusters a call goes to, and the products other than Proxmox VE that it serves.
func (t Tool) Reaching(reach Reach, also ...spec.Product) Tool {
	t.Reach, t.Products = reach, also
	return t
}

// Serves reports whether the tool works on a product.
func (t Tool) Serves(product spec.Product) bool {
	return product == spec.PVE || slices.Contains(t.Products, product)
}
