package proxmoxapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxRequestBody is Proxmox's limit. Past it the server hangs up early, which
// would pass for a write of unknown outcome.
const maxRequestBody = 512 << 10

// An exchange is a request made ready for HTTP and, once it has succeeded, its answer.
type exchange struct {
	Request
	repeatable bool // arriving twice does no harm

	decodedPath string
	query       string
	outsideAPI  bool   // the path is a file's, beside /api2
	body        []byte // of a POST or PUT
	contentType string
	upload      *upload     // in place of body
	streamed    bool        // the answer goes to stream, not response
	upgrade     http.Header // asks for a WebSocket, whose answer is only in raw

	raw      *http.Response
	response Response
	stream   io.ReadCloser
}

func newExchange(req Request, p product) (*exchange, error) {
	// The errors leave the path out, as a query in it may hold a password.
	if !strings.HasPrefix(req.Path, "/") || strings.ContainsAny(req.Path, "?#") {
		return nil, errors.New("a request's path must begin with / and hold no ? or #: parameters go in Params")
	}
	decoded, err := url.PathUnescape(req.Path)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", req.Method, req.Path, err)
	}
	x := &exchange{Request: req, decodedPath: decoded, repeatable: req.Method == http.MethodGet}
	switch req.Method {
	case http.MethodGet, http.MethodDelete:
		x.query = req.Params.Encode()
	case http.MethodPost, http.MethodPut:
		if err := x.encodeBody(p); err != nil {
			return nil, fmt.Errorf("%s %s: %w", req.Method, req.Path, err)
		}
	default:
		return nil, fmt.Errorf("method %q is not GET, POST, PUT or DELETE", req.Method)
	}
	return x, nil
}

func (x *exchange) encodeBody(p product) (err error) {
	switch x.contentType = "application/json"; {
	case x.JSON != nil:
		x.body = x.JSON
	case p.takesForms:
		x.body, x.contentType = []byte(x.Params.Encode()), "application/x-www-form-urlencoded"
	default:
		x.body, err = jsonBody(x.Request)
	}
	if len(x.body) > maxRequestBody {
		return fmt.Errorf("the parameters take %d bytes, and Proxmox accepts %d at most", len(x.body), maxRequestBody)
	}
	return err
}

func jsonBody(req Request) ([]byte, error) {
	object := make(map[string]any, len(req.Params))
	for name, values := range req.Params {
		// JSON would swap the bad bytes for others without a word.
		if slices.ContainsFunc(values, func(v string) bool { return !utf8.ValidString(v) }) {
			return nil, fmt.Errorf("parameter %s is not valid UTF-8", name)
		}
		switch {
		case len(values) > 1 || slices.Contains(req.Arrays, name):
			object[name] = append([]string{}, values...) // never null
		case len(values) == 1:
			object[name] = values[0]
		}
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(object); err != nil {
		return nil, err
	}
	return body.Bytes(), nil
}

// node returns the node that the path names, if any.
func (x *exchange) node() string {
	rest, ok := strings.CutPrefix(x.decodedPath, "/nodes/")
	if !ok {
		return ""
	}
	node, _, _ := strings.Cut(rest, "/")
	return node
}

func (x *exchange) httpRequest(ctx context.Context, root url.URL, creds *credentials, dog *watchdog) *http.Request {
	if x.outsideAPI {
		root.Path = strings.TrimSuffix(root.Path, apiRoot)
	}
	target := root
	target.Path, target.RawPath, target.RawQuery = root.Path+x.decodedPath, root.EscapedPath()+x.Path, x.query
	req := &http.Request{Method: x.Method, URL: &target, Header: http.Header{"User-Agent": {"proxmoxapi"}}}
	maps.Copy(req.Header, x.upgrade)
	maps.Copy(req.Header, creds.header)
	// Proxmox refuses chunks, so a body always has a length.
	switch {
	case x.upload != nil:
		req.Header.Set("Content-Type", x.upload.contentType)
		req.Body, req.ContentLength = x.upload.body(dog), x.upload.length()
	case len(x.body) > 0:
		req.Header.Set("Content-Type", x.contentType)
		req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(x.body)), int64(len(x.body))
	}
	return req.WithContext(ctx)
}

// failed returns an error of this exchange that has no answer behind it.
func (x *exchange) failed(kind, cause error) *Error {
	return &Error{Method: x.Method, Path: x.Path, Message: cause.Error(), kind: kind, cause: cause}
}
