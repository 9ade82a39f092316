package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/runner"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/transport"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// Patience is how long a call waits for its tasks. The shortest time limit
// among clients is a minute.
const Patience = 45 * time.Second

// A Site is one cluster, with all that stands between a tool and it.
type Site struct {
	*cluster.Cluster
	Gate   *gate.Gate
	Runner *runner.Runner
}

// A Host is what the tools of one server share.
type Host struct {
	Sites     []*Site
	Tier      safety.Tier // of all who call this server
	Log       *slog.Logger
	Patience  time.Duration
	WholeData bool // no model reads the results, so CSV and JSON are not paged

	tools     map[string]Tool
	calls     inFlight
	slowReads sync.Map // by job
}

// serve answers every failure as a result, which the model sees, and never as
// a protocol error.
func (h *Host) serve(ctx context.Context, t Tool, req *sdk.CallToolRequest) *sdk.CallToolResult {
	call := h.newCall(ctx, t, req)
	result, err := h.run(ctx, call, req)
	h.Log.DebugContext(ctx, "call", "tool", t.Name, "took", time.Since(call.Started), "ok", err == nil && !result.IsError)

	if question, ok := errors.AsType[*gate.Question](err); ok {
		return ask(question)
	}
	if offer, ok := errors.AsType[*Offer](err); ok {
		result = t.dialect().Offer(call, offer)
	} else if err != nil {
		result = t.dialect().Failure(call, err)
	}
	if call.needsHeading(err) {
		result.Text = call.site.Heading(result.Text)
	}
	content := []sdk.Content{&sdk.TextContent{Text: h.safe(result.Text)}}
	if result.Data != "" {
		content = slices.Insert(content, 0, sdk.Content(&sdk.TextContent{Text: h.mask(text.Plain(result.Data))}))[:lo.Ternary(result.Text == "", 1, 2)]
	}
	if result.PNG != nil {
		content = append(content, &sdk.ImageContent{Data: result.PNG, MIMEType: "image/png"})
	}
	return &sdk.CallToolResult{Content: content, IsError: result.IsError}
}

// Offers reports whether a tool is on.
func (h *Host) Offers(name string) bool {
	_, ok := h.tools[name]
	return ok
}

// Read answers a resource with the text of a read tool.
func (h *Host) Read(ctx context.Context, from *sdk.ReadResourceRequest, name string, args map[string]any) (string, error) {
	encoded, err := json.Marshal(args)
	if err != nil {
		return "", err
	}
	req := &sdk.CallToolRequest{Session: from.Session, Extra: from.Extra, Params: &sdk.CallToolParamsRaw{Name: name, Arguments: encoded}}
	result, err := h.run(ctx, h.newCall(ctx, h.tools[name], req), req)
	return h.safe(result.Text), err
}

func (h *Host) safe(result string) string {
	return text.Fit(h.mask(text.Plain(result)), text.MaxResult)
}

func (h *Host) newCall(ctx context.Context, t Tool, req *sdk.CallToolRequest) *Call {
	c := &Call{Tool: t, Started: time.Now(), Patience: h.Patience, WholeData: h.WholeData, host: h}
	c.Origin = plan.Origin{Tool: t.Name, Caller: plan.Caller{Tier: h.Tier}, AlwaysAsks: t.AlwaysAsks, AnyCategory: t.dialect().AnyCategory}
	c.Session, c.CanAsk, c.Progress, c.Deadline = req.Session, canAsk(req), progressOf(ctx, req), c.Started.Add(h.Patience)
	if client := req.ClientInfo(); client != nil {
		c.Caller.Client = text.Shorten(text.Line(client.Name), 64)
	}
	var stateless bool
	if c.Caller.Name, stateless = transport.CallerOf(ctx); stateless {
		c.Session = c.Caller.Client // an approval takes two requests, and they have nothing else in common
	}
	return c
}

// mask takes the first cluster's word, since each knows the secrets of all.
func (h *Host) mask(s string) string { return h.Sites[0].Mask(s) }

func (h *Host) run(ctx context.Context, call *Call, req *sdk.CallToolRequest) (result Result, err error) {
	t := call.Tool
	defer h.recovering(ctx, t, &err)
	caller := call.Caller.Name
	if err := h.calls.enter(caller); err != nil {
		return Result{}, err
	}
	defer h.calls.leave(caller)
	if ctx = reader.RememberSilence(ctx); t.Most == safety.Low && t.change == nil {
		ctx = reader.MayShare(ctx)
	}

	if call.args, err = parseArguments(t.schema(), req.Params.Arguments); err != nil {
		return Result{}, err
	}
	call.Args, call.Confirmed = call.args.json, call.args.confirm
	parts, err := h.route(ctx, call, req.Params.RequestState)
	switch {
	case err != nil:
		return Result{}, err
	case t.Reach == Merged:
		call.site, call.parts = parts[0].site, lo.Map(parts, func(p part, _ int) *Call { return p.Call })
		return t.custom(ctx, call, call.Args)
	case len(parts) > 1:
		return h.sideBySide(ctx, call, parts)
	}
	*call = *parts[0].Call
	switch {
	case parts[0].err != nil:
		return Result{}, parts[0].err
	case !call.args.dryRun && (req.Params.RequestState != "" || len(req.Params.InputResponses) > 0):
		approved, err := call.site.Gate.Answer(ctx, call.Call, req.Params.RequestState, answerOf(req))
		return call.word(call.start(ctx, approved, err))
	case t.change != nil:
		return call.Change(ctx, func(b *plan.Builder) error { return t.change(ctx, call.View, b, call.Args) })
	}
	return t.custom(ctx, call, call.Args)
}

// recovering is deferred, and turns a panic into an error.
func (h *Host) recovering(ctx context.Context, t Tool, err *error) {
	if cause := recover(); cause != nil {
		h.Log.ErrorContext(ctx, "panic", "tool", t.Name, "cause", h.mask(fmt.Sprint(cause)), "stack", string(debug.Stack()))
		*err = fmt.Errorf("%s hit a bug in proxmox-mcp: please report it with the server's log", t.Name)
	}
}

func progressOf(ctx context.Context, req *sdk.CallToolRequest) func(string) {
	token := req.Params.GetProgressToken()
	if token == nil {
		return func(string) {}
	}
	var sent atomic.Int64
	return func(message string) {
		// A client that has gone misses only a courtesy.
		_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: float64(sent.Add(1)), Message: message})
	}
}
