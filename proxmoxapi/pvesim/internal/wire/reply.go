package wire

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	statusUnsupported = 506 // Proxmox's answer to a protocol or content type that it does not know
	compressAbove     = 1024
)

// A reply is an answer that is ready to be sent.
type reply struct {
	status  int
	message string // its first line is the reason phrase
	header  http.Header
	body    []byte
	last    bool // the connection ends after it
	socket  Socket
	fault   Fault // keeps it from being sent whole
}

// textReply is an error that arose outside the API, and so has no JSON.
func textReply(status int, message string) *reply {
	return &reply{status: status, message: message, body: []byte(message)}
}

func contentReply(contentType string, body []byte) *reply {
	return &reply{status: http.StatusOK, header: http.Header{"Content-Type": {contentType}}, body: body}
}

// An envelope is the JSON around every result and error of the API.
type envelope struct {
	Data    any               `json:"data"`
	Total   int               `json:"total,omitempty"`
	Changes string            `json:"changes,omitempty"`
	Errors  map[string]string `json:"errors,omitempty"`
	Message string            `json:"message,omitempty"`

	// The extjs format answers 200 to everything, and has these instead.
	Success *int `json:"success,omitempty"`
	Status  int  `json:"status,omitempty,string"`
}

func resultReply(format string, result any) *reply {
	switch result := result.(type) {
	case Download:
		out := contentReply(result.ContentType, result.Body)
		if result.Filename != "" {
			out.header.Set("Content-Disposition", `attachment; filename="`+result.Filename+`"`)
		}
		return out
	case Socket:
		return &reply{status: http.StatusOK, socket: result}
	case Paged:
		return envelope{Data: result.Data, Total: result.Total}.reply(format, http.StatusOK)
	case Staged:
		return envelope{Data: result.Data, Changes: result.Changes}.reply(format, http.StatusOK)
	}
	return envelope{Data: result}.reply(format, http.StatusOK)
}

// asError gives an error without a status the 500 of Perl's die.
func asError(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return &Error{Status: http.StatusInternalServerError, Message: err.Error()}
}

func errorReply(format string, err *Error) *reply {
	if err.Status >= ErrRefused.Status {
		return &reply{status: err.Status, message: err.Message}
	}
	return envelope{Errors: err.Fields, Message: strings.TrimSuffix(err.Message, "\n") + "\n"}.reply(format, err.Status)
}

// unknownRouteReply has the one message without a final newline. Its body also
// shows each byte of the path as a character.
func unknownRouteReply(format, method, path string) *reply {
	message := fmt.Sprintf("Method '%s %s' not implemented", method, path)
	var widened []rune
	for _, b := range []byte(message) {
		widened = append(widened, rune(b))
	}
	out := envelope{Message: string(widened)}.reply(format, http.StatusNotImplemented)
	if out.message != "" {
		out.message = message
	}
	return out
}

func (e envelope) reply(format string, status int) *reply {
	message := e.Message
	if format == "extjs" {
		e.Success = new(1)
		if status != http.StatusOK {
			e.Success, e.Status = new(0), status
		}
		status, message = http.StatusOK, ""
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(e); err != nil {
		return textReply(http.StatusInternalServerError, "the simulator cannot encode its result: "+err.Error())
	}
	out := contentReply("application/json;charset=UTF-8", bytes.TrimSuffix(body.Bytes(), []byte("\n")))
	out.status, out.message = status, message
	return out
}

// sendable replaces a reply whose reason phrase would break the status line.
func (r *reply) sendable() *reply {
	if strings.Contains(r.reason(), "\r") {
		return &reply{status: http.StatusBadRequest}
	}
	return r
}

func (r *reply) reason() string {
	line, _, _ := strings.Cut(cmp.Or(r.message, http.StatusText(r.status)), "\n")
	return line
}

func (r *reply) bytes(in *incoming) []byte {
	date := time.Now().UTC().Format(http.TimeFormat)
	header := http.Header{
		"Cache-Control": {"max-age=0"},
		"Connection":    {"Keep-Alive"},
		"Date":          {date},
		"Expires":       {date},
		"Pragma":        {"no-cache"},
		"Server":        {"pve-api-daemon/3.0"},
	}
	maps.Copy(header, r.header)
	if r.last {
		header.Set("Connection", "close")
	}
	body, encoding := compress(r.body, in.get("Accept-Encoding"))
	if encoding != "" {
		header.Set("Content-Encoding", encoding)
	}
	if len(body) > 0 {
		header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	var out bytes.Buffer
	fmt.Fprintf(&out, "%s %d %s\r\n", in.protocol, r.status, r.reason())
	_ = header.Write(&out) // a buffer does not fail
	out.WriteString("\r\n")
	out.Write(body)
	return out.Bytes()
}

// compress goes by the mere occurrence of a word in Accept-Encoding, as Proxmox does.
func compress(body []byte, accepted string) (packed []byte, encoding string) {
	var out bytes.Buffer
	var packer io.WriteCloser
	switch {
	case len(body) <= compressAbove:
		return body, ""
	case strings.Contains(accepted, "gzip"):
		encoding = "gzip"
		packer, _ = gzip.NewWriterLevel(&out, gzip.BestSpeed)
	case strings.Contains(accepted, "deflate"):
		encoding = "deflate"
		packer, _ = zlib.NewWriterLevel(&out, zlib.BestSpeed)
	default:
		return body, ""
	}
	_, _ = packer.Write(body) // a buffer does not fail
	packer.Close()
	return out.Bytes(), encoding
}
