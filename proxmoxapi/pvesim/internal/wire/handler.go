package wire

import (
	"fmt"
	"net/http"
)

// A Handler does the work of one operation. Its result becomes the answer's
// data, unless it is a [Paged], a [Staged], a [Download] or a [Socket]. An error that is
// not an [*Error] becomes a 500 with that text.
type Handler func(*Request) (any, error)

// Paged is a result with the size of the whole list beside it.
type Paged struct {
	Data  any
	Total int
}

// Staged is a result with a diff of edits that are not applied yet.
type Staged struct {
	Data    any
	Changes string
}

// A Download is a result that is sent as it is, without the JSON envelope.
type Download struct {
	ContentType string
	Filename    string
	Body        []byte
}

// An Error is an answer other than 200.
type Error struct {
	Status  int
	Message string            // without the final newline
	Fields  map[string]string // what is wrong with each parameter
}

func (e *Error) Error() string { return e.Message }

// The answers for a node that could not be reached, and for one that went
// silent, which leaves open whether it did the work. Neither has a body.
var (
	ErrRefused  = &Error{Status: 595, Message: "Connection refused"}
	ErrTimedOut = &Error{Status: 596, Message: "Connection timed out"}
)

// BadParam is the 400 that blames one parameter.
func BadParam(name, format string, args ...any) error {
	return BadParams(map[string]string{name: fmt.Sprintf(format, args...)})
}

// BadParams is the 400 that blames several parameters.
func BadParams(fields map[string]string) error {
	return &Error{Status: http.StatusBadRequest, Message: "Parameter verification failed.", Fields: fields}
}

// Forbidden is the 403 of a failed permission check. The detail may be empty.
func Forbidden(detail string) error {
	message := "Permission check failed"
	if detail != "" {
		message += " (" + detail + ")"
	}
	return &Error{Status: http.StatusForbidden, Message: message}
}

// NotModelled is the 501 for something that Proxmox does and the simulator does not.
func NotModelled(what string) error {
	return &Error{Status: http.StatusNotImplemented, Message: "the simulator does not model " + what}
}
