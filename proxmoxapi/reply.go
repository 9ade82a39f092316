package proxmoxapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

const (
	// The largest real reply is a guest's file of 16 MiB, at up to 6 bytes a byte.
	maxReply      = 128 << 20
	maxErrorReply = 1 << 20
	maxReason     = 2000
)

var (
	errReplyTooLarge = fmt.Errorf("the answer is larger than %d MiB: ask for less", maxReply>>20)
	errWebPage       = errors.New("the answer is a web page, not the Proxmox API: check the address and any proxy in front of it")
	errFile          = errors.New("the answer is a file, not JSON: use the method that ends in Stream")
	errNotEnvelope   = errors.New("the answer is cut short or is not from the Proxmox API")
)

// readResponse unwraps an answer with status 200.
func readResponse(resp *http.Response) (Response, error) {
	if resp.Header.Get("Content-Disposition") != "" || resp.Header.Get("Content-Type") == "application/octet-stream" {
		return Response{}, errFile
	}
	if resp.ContentLength > maxReply {
		return Response{}, errReplyTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReply+1))
	if err != nil {
		return Response{}, fmt.Errorf("the answer is cut short: %w", err)
	}
	if len(body) > maxReply {
		return Response{}, errReplyTooLarge
	}
	if !json.Valid(body) { // which also bounds its depth, for the quicker readers that follow
		if isHTML(resp, body) {
			return Response{}, errWebPage
		}
		return Response{}, errNotEnvelope
	}
	var reply Response
	for key, value := range gjson.Parse(unsafe.String(&body[0], len(body))).ForEach { // so that a large reply is held once
		switch key.Str {
		case "data":
			reply.Data = slices.Clip(body[value.Index : value.Index+len(value.Raw)])
		case "total":
			reply.Total = value.Int()
		case "changes":
			reply.Changes = strings.Clone(value.String())
		}
	}
	if reply.Data == nil {
		return Response{}, errNotEnvelope
	}
	return reply, nil
}

// jsonText returns a JSON string's value, nothing for null, and any other value's source.
func jsonText(raw json.RawMessage) string {
	var text string
	if json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}

func isHTML(resp *http.Response, body []byte) bool {
	return strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") || bytes.HasPrefix(bytes.TrimSpace(body), []byte("<"))
}

// refused judges an answer whose status is not 200.
func refused(x *exchange, resp *http.Response) *failure {
	e := readError(resp)
	e.Method, e.Path = x.Method, x.Path
	f := &failure{err: e, resendable: x.repeatable}
	switch status := resp.StatusCode; {
	case status == statusNoConnection:
		// Where no other node is named, it is this one's own daemon that is down.
		f.retry, f.endpointDown = true, x.node() == ""
	case status == http.StatusTooManyRequests:
		f.retry = true
	case status == http.StatusNotImplemented, status == http.StatusVariantAlsoNegotiates,
		status == http.StatusInternalServerError && !e.foreign:
		// Proxmox's own verdict, which stands.
	case status < http.StatusMultipleChoices, status >= http.StatusInternalServerError:
		// A gateway, or Proxmox acting as one, lost sight of the request.
		e.kind = silenceMeans(x.repeatable)
		f.retry = status != http.StatusInternalServerError
		f.endpointDown = f.retry && status < statusNoConnection
	}
	return f
}

func readError(resp *http.Response) *Error {
	// The status line has the reason too, so a body that breaks off is no loss.
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorReply))
	_, phrase, _ := strings.Cut(resp.Status, " ")
	e := &Error{Status: resp.StatusCode}

	var envelope struct {
		Message json.RawMessage
		Errors  map[string]json.RawMessage
	}
	switch {
	case resp.StatusCode/100 == 3:
		e.foreign = true
		e.Message = phrase + ": redirects are not followed, so give the API's own https:// address"
	case json.Valid(body):
		_ = json.Unmarshal(body, &envelope) // any part of another shape is left out
		e.Message = cmp.Or(strings.TrimSpace(jsonText(envelope.Message)), phrase)
	case isHTML(resp, body):
		e.foreign = true
		e.Message = phrase + ": " + errWebPage.Error()
	case bytes.HasPrefix(body, []byte("{")):
		e.Message = phrase
	default:
		e.Message = cmp.Or(strings.TrimSpace(string(body)), phrase)
	}
	if !json.Valid(body) && e.Message == http.StatusText(http.StatusInternalServerError) {
		e.foreign = true // Proxmox always gives a reason
	}

	for name, reason := range envelope.Errors {
		if e.Fields == nil {
			e.Fields = map[string]string{}
		}
		e.Fields[name] = strings.TrimSpace(jsonText(reason))
	}
	if match := missingPrivilege.FindStringSubmatch(e.Message); match != nil {
		e.ACLPath, e.Privilege = match[1], match[2]
	}
	return e
}

// sanitize hides secrets in the error's texts, and then bounds their length.
func (e *Error) sanitize(mask *strings.Replacer) {
	clean := func(text string) string {
		if text = mask.Replace(text); len(text) > maxReason {
			return strings.ToValidUTF8(text[:maxReason], "") + "..."
		}
		return text
	}
	e.Message = clean(e.Message)
	for name, reason := range e.Fields {
		e.Fields[name] = clean(reason)
	}
}
