package plan

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

var (
	// ErrStale marks a plan whose target is no longer what was approved.
	ErrStale = errors.New("has changed since the plan was made")
	// ErrDeclined is a person's no.
	ErrDeclined = errors.New("the plan was not approved, and nothing was changed. Do not try another way unless the user asks for it")
	// ErrStopped ends a run that was told to send nothing more.
	ErrStopped = errors.New("it was cancelled, and the remaining steps were not sent")
)

// A maskedError is its cause for errors.Is and errors.As, but prints no secret.
type maskedError struct {
	cause   error
	secrets []string
}

func (e maskedError) Error() string { return safety.MaskText(e.cause.Error(), e.secrets...) }
func (e maskedError) Unwrap() error { return e.cause }

// Masked hides secrets that Proxmox echoed. It also edits the errors inside,
// since results are made from their fields.
func Masked(err error, secrets []string) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*proxmoxapi.Error](err); ok {
		refusal.Message = safety.MaskText(refusal.Message, secrets...)
		for name, reason := range refusal.Fields {
			refusal.Fields[name] = safety.MaskText(reason, secrets...)
		}
	}
	if failure, ok := errors.AsType[*proxmoxapi.TaskError](err); ok {
		failure.Task.ExitStatus = safety.MaskText(failure.Task.ExitStatus, secrets...)
		for i, entry := range failure.Log {
			failure.Log[i] = safety.MaskText(entry, secrets...)
		}
	}
	return maskedError{err, secrets}
}

// Explain words an error as one line, followed by the end of the log where a
// task failed.
func Explain(err error) string {
	var d text.Doc
	if failure, ok := errors.AsType[*proxmoxapi.TaskError](err); ok {
		d.Line("Task %s failed: %s", failure.Task.UPID, failure.Task.ExitStatus)
		if len(failure.Log) > 1 { // the last line only repeats the exit status
			d.Quote(strings.Join(failure.Log, "\n"))
		}
		return d.String()
	}
	d.Line("%s", sentence(err.Error()))
	return d.String()
}

// sentence gives a Go error a full stop, and a capital unless it starts with a name.
func sentence(s string) string {
	if last, _ := utf8.DecodeLastRuneInString(s); unicode.IsLetter(last) {
		s += "."
	}
	word, _, _ := strings.Cut(s, " ")
	first, size := utf8.DecodeRuneInString(s)
	if s == "" || strings.ContainsAny(word, "_-./0123456789") {
		return s
	}
	return string(unicode.ToUpper(first)) + s[size:]
}
