package sshexec

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// DefaultTimeout limits a [Command] that sets no Timeout.
const DefaultTimeout = time.Minute

// A Command is a program to run on a node, or in one of its containers.
type Command struct {
	// Node names the node. "" is the entry host.
	Node string `json:"node,omitempty"`
	// Container is the VMID of a container on Node. 0 runs on the node itself.
	Container int64 `json:"container,omitempty"`
	// Args are the program and its arguments, which arrive unchanged. No shell
	// reads them unless they name one, as in {"sh", "-c", script}.
	Args []string `json:"args"`
	// Stdin is all the input that the program gets.
	Stdin []byte `json:"stdin,omitempty"`
	// Timeout is how long the program may run. 0 means [DefaultTimeout].
	Timeout time.Duration `json:"timeout,omitempty"`
}

// A Result is what a command that started did.
type Result struct {
	// ExitCode is the program's status, 128 plus the signal that ended it, or -1 if it timed out.
	ExitCode int
	// Stdout and Stderr hold the start of each stream.
	Stdout, Stderr []byte
	// Truncated says that a stream was longer than [Config.MaxOutput].
	Truncated bool
	// TimedOut says that the time limit passed. The program was told to end, but may still run.
	TimedOut bool
	// Duration is how long the program ran.
	Duration time.Duration
	// Node is where it ran, and Route is "direct", or "hop" through the entry host.
	Node, Route string
}

// String returns the command as one would type it on its node.
func (c Command) String() string {
	if c.Container == 0 {
		return quote(c.Args...)
	}
	return quote("pct", "exec", strconv.FormatInt(c.Container, 10), "--") + " " + quote(c.Args...)
}

var (
	nodeName  = lazy.Regexp(`^[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?$`)
	plainWord = lazy.Regexp(`^[A-Za-z0-9_@+:,./-][A-Za-z0-9_@+:,./=-]*$`)
)

// Validate reports why the command cannot be sent. [Client.Run] calls it too.
func (c Command) Validate() error {
	switch {
	case c.Node != "" && !nodeName().MatchString(c.Node):
		return fmt.Errorf("%q is not a node's name", c.Node)
	case c.Container < 0:
		return fmt.Errorf("%d is not a container's VMID", c.Container)
	case len(c.Args) == 0 || c.Args[0] == "":
		return errors.New("the command is empty")
	case strings.Contains(strings.Join(c.Args, ""), "\x00"):
		return errors.New("a command cannot hold a NUL character: send such data on standard input")
	case c.Timeout < 0:
		return errors.New("a command's time limit cannot be negative")
	}
	return nil
}

// quote joins words into a line that a POSIX shell splits into the same words.
func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		assignment := i == 0 && strings.Contains(word, "=")
		if assignment || !plainWord().MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}
