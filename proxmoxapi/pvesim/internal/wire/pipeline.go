package wire

import (
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"path"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/validate"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

var apiPath = lazy.Regexp(`^/api2/+([a-z][a-z0-9]+)(/.*)?\n?$`)

// A call is one request on its way through the server, in Proxmox's order:
// framing, authentication, body, route, permission, forwarding, validation, handler.
type call struct {
	*Config
	in   *incoming
	seen Exchange

	format   string // json or extjs; empty outside the API
	byToken  bool
	isUpload bool
	upload   *Upload
}

// exchange reads and answers one request. An error means that the connection
// ends without an answer.
func (s *Server) exchange(in *incoming) (*reply, error) {
	c := &call{Config: &s.config, in: in}
	out, err := in.readHead()
	c.seen.Method, c.seen.Path = in.method, in.path
	if out == nil && err == nil {
		out, err = c.answer()
	}
	if out != nil {
		out = out.sendable()
		c.seen.Status = out.status
		if out.status != http.StatusOK {
			c.seen.Message = strings.TrimSuffix(out.message, "\n")
		}
	}
	if c.Observe != nil && (out != nil || in.method != "") {
		c.Lock.Lock()
		defer c.Lock.Unlock()
		c.Observe(c.seen)
	}
	return out, err
}

func (c *call) answer() (*reply, error) {
	if refusal := c.in.checkFraming(); refusal != nil {
		return refusal, nil
	}
	if strings.HasPrefix(c.in.path, "/api2") {
		match := apiPath().FindStringSubmatch(c.in.path)
		if match == nil {
			return textReply(http.StatusNotImplemented, "no such uri"), nil
		}
		c.format, c.seen.Path = match[1], "/"+strings.TrimPrefix(match[2], "/")
		if refusal := c.locked(c.authenticate); refusal != nil {
			return refusal, nil
		}
	}
	if c.in.length() > 0 && c.isUpload {
		return c.answerUpload()
	}
	if refusal := c.in.checkBody(); refusal != nil {
		return refusal, nil
	}
	body := make([]byte, c.in.length())
	if _, err := io.ReadFull(c.in.body, body); err != nil {
		return nil, err
	}
	if c.format == "" {
		return c.locked(c.staticFile), nil
	}
	params, err := c.in.params(body)
	if err != nil {
		return textReply(http.StatusInternalServerError, err.Error()+"\n"), nil
	}
	return c.dispatch(params), nil
}

// locked runs a step under the lock. A panic becomes an answer, so that it
// fails the request's own test.
func (c *call) locked(step func() *reply) (out *reply) {
	c.Lock.Lock()
	defer c.Lock.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			out = textReply(http.StatusInternalServerError, fmt.Sprintf("the simulator panicked: %v\n%s", cause, debug.Stack()))
		}
	}()
	return step()
}

func (c *call) staticFile() *reply {
	content, exists := c.Static[c.in.path]
	if !exists || c.in.method != http.MethodGet {
		return textReply(http.StatusInternalServerError, fmt.Sprintf("no such file '%s'\n", c.in.path))
	}
	if extension := path.Ext(c.in.path); extension != ".js" {
		return contentReply(mime.TypeByExtension(extension), content)
	}
	return contentReply("application/javascript", content)
}

// dispatch takes an API request whose parameters are decoded.
func (c *call) dispatch(params Params) *reply {
	if c.format != "json" && c.format != "extjs" {
		return textReply(http.StatusNotImplemented, fmt.Sprintf("no formatter for uri %s, %s", c.seen.Path, c.format))
	}
	delete(params, "_dc") // the web interface's cache buster
	c.seen.Params = params
	op, inPath, found := c.Catalog.Match(c.in.method, (&url.URL{Path: c.seen.Path}).EscapedPath())
	if !found {
		return unknownRouteReply(c.format, c.in.method, c.seen.Path)
	}
	c.seen.Route = op.Path
	var fault Fault
	if c.Intercept != nil {
		fault = c.Intercept(op.Method, op.Path, inPath["node"])
	}
	return fault.around(func() *reply { return c.handle(op, inPath, params) })
}

func (c *call) handle(op *spec.Operation, inPath map[string]string, params Params) *reply {
	return c.locked(func() *reply {
		result, err := c.run(op, inPath, params)
		if err != nil {
			failure := asError(err)
			c.seen.Fields = failure.Fields
			return errorReply(c.format, failure)
		}
		return resultReply(c.format, result)
	})
}

func (c *call) run(op *spec.Operation, inPath map[string]string, params Params) (any, error) {
	for _, name := range slices.Sorted(maps.Keys(inPath)) {
		if value, repeated := params[name]; repeated && validate.Text(value) != inPath[name] {
			c.seen.Invalid = true
			return nil, BadParam(name, "duplicate parameter (already defined in URI) with conflicting values!")
		}
		params[name] = inPath[name]
	}
	if c.byToken && op.NoToken {
		return nil, Forbidden(fmt.Sprintf("URI '%s' not available with API token, need proper ticket.\n", c.seen.Path))
	}
	if err := c.caller().permit(op.Permissions, params); err != nil {
		return nil, err
	}
	if err := c.forward(op, params); err != nil {
		return nil, err
	}
	if faults := validate.Params(c.Version, op.Params, params); faults != nil {
		c.seen.Invalid = true
		return nil, BadParams(faults)
	}
	route := op.Method + " " + op.Path
	handler := c.Handlers[route]
	if handler == nil {
		return nil, NotModelled(route)
	}
	request := &Request{Params: maps.Clone(params), Op: op, Caller: c.caller(), Upload: c.upload}
	if inPath["node"] == "localhost" {
		request.Params["node"] = c.Backend.LocalNode()
	}
	if c.upload != nil {
		request.Params["filename"] = NormalizeFilename(params.String("filename"))
	}
	return handler(request)
}

func (c *call) caller() Caller {
	return Caller{ID: c.seen.Caller, db: c.Access, pools: c.Backend.PoolsOf}
}

// forward tells whether the node that must answer can be reached.
func (c *call) forward(op *spec.Operation, params Params) error {
	if op.ProxyTo == "" {
		return nil
	}
	node := validate.Text(params[op.ProxyTo])
	if !validate.Truthy(node) {
		return BadParam(op.ProxyTo, "proxyto parameter does not exist")
	}
	if node == "localhost" || node == c.Backend.LocalNode() {
		return nil
	}
	switch known, online := c.Backend.NodeState(node); {
	case !known:
		return fmt.Errorf("hostname lookup '%s' failed - failed to get address info for: %[1]s: Name or service not known", node)
	case !online:
		return ErrRefused
	case c.Silent != nil && c.Silent(node):
		return ErrTimedOut
	}
	return nil
}
