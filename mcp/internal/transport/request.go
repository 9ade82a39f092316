package transport

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
)

func (h *handler) checkHeaderCount(r *http.Request) error {
	count := 1 // Host is kept apart
	for _, values := range r.Header {
		count += len(values)
	}
	if count > int(h.MaxHeaders) {
		return refuse(http.StatusRequestHeaderFieldsTooLarge, "Too many headers: MCP_MAX_HEADERS_COUNT allows %d.", h.MaxHeaders)
	}
	return nil
}

// hostOf returns "" for what is no host.
func hostOf(hostPort string) (name config.HostName) {
	if strings.ContainsAny(hostPort, ",/") || name.UnmarshalText([]byte(hostPort)) != nil {
		return ""
	}
	return name
}

func allowedHosts(opts Options) []config.HostName {
	hosts := slices.Clone(opts.AllowedHosts)
	for _, known := range append([]string{opts.Host, publicURL(opts.Audience).Host}, opts.KnownHosts...) {
		// A web page can reach this machine by the address that means all.
		if name := hostOf(known); name != "" && name != "0.0.0.0" && name != "::" {
			hosts = append(hosts, name)
		}
	}
	return hosts
}

func (h *handler) allows(name config.HostName) bool {
	return name.IsLoopback() || slices.Contains(h.hosts, name)
}

// checkHost keeps out a web page that has pointed its own name at this server.
func (h *handler) checkHost(r *http.Request) error {
	name := hostOf(r.Host)
	if own, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); h.allows(name) || ok && name != "" && name == hostOf(own.String()) {
		return nil
	}
	return refuse(http.StatusForbidden, "Forbidden: the server does not know itself by this Host. Add the name to MCP_ALLOWED_HOSTS.")
}

// checkOrigin keeps out every other web page. Only one that is listed may read answers.
func (h *handler) checkOrigin(w http.ResponseWriter, r *http.Request) error {
	sent := r.Header.Get("Origin")
	if sent == "" {
		return nil
	}
	var origin config.WebOrigin
	if origin.UnmarshalText([]byte(sent)) == nil {
		if slices.Contains(h.AllowedOrigins, origin) {
			share(w.Header(), r)
			return nil
		}
		scheme, host, _ := strings.Cut(string(origin), "://")
		_, _, noPort := net.SplitHostPort(host)
		if (scheme == "http" || scheme == "https") && (strings.EqualFold(host, r.Host) || noPort != nil && h.allows(hostOf(host))) {
			return nil
		}
	}
	return refuse(http.StatusForbidden, "Forbidden: this Origin may not call the server. Add it to MCP_ALLOWED_ORIGINS.")
}

func share(header http.Header, r *http.Request) {
	header.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	header.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate, Retry-After")
	if r.Method == http.MethodOptions {
		header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
		header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	}
}

// readBody takes in a POST whole, and leaves it to be read again. It returns
// the method of each message, which is empty for an answer.
func (h *handler) readBody(w *response, r *http.Request) ([]string, error) {
	if r.Method != http.MethodPost {
		return nil, nil
	}
	tooLarge := refuse(http.StatusRequestEntityTooLarge, "Request too large: MCP_MAX_BODY_SIZE_BYTES allows %d bytes.", h.MaxBodyBytes)
	if r.ContentLength > int64(h.MaxBodyBytes) {
		return nil, tooLarge
	}
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return nil, refuse(http.StatusUnsupportedMediaType, "Unsupported media type: send application/json.")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w.ResponseWriter, r.Body, int64(h.MaxBodyBytes)))
	switch _, overLimit := errors.AsType[*http.MaxBytesError](err); {
	case overLimit:
		return nil, tooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refuse(http.StatusRequestTimeout, "The request did not arrive within MCP_REQUEST_TIMEOUT_MS.")
	case err != nil || !json.Valid(body):
		return nil, &refusal{http.StatusBadRequest, codeParse, "Parse error: the body is not JSON."}
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return methodsOf(body)
}

func methodsOf(body []byte) ([]string, error) {
	invalid := &refusal{http.StatusBadRequest, codeInvalid, "Invalid request: the body is not a JSON-RPC 2.0 message."}
	var batch []json.RawMessage
	if json.Unmarshal(body, &batch) != nil {
		batch = []json.RawMessage{body}
	}
	if len(batch) == 0 {
		return nil, invalid
	}
	methods := make([]string, len(batch))
	for i, raw := range batch {
		message, err := jsonrpc.DecodeMessage(raw)
		if err != nil {
			return nil, invalid
		}
		if request, ok := message.(*jsonrpc.Request); ok {
			methods[i] = request.Method
		}
	}
	return methods, nil
}
