package shell

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
)

// Exit statuses.
const (
	notFound   = 127
	terminated = 128 + 15
	died       = 255 // of ssh, and of Proxmox's own programs
)

// A process is where a program runs, and its streams. It holds the cluster's lock.
type process struct {
	*Host
	ctx context.Context
	pid int
	// pause lets time pass, and reports whether the process lives on.
	pause func(time.Duration) bool

	node  *model.Node
	guest *model.Guest // nil on the node itself

	dir    string
	env    []string // as name=value, where the last one wins
	shells int      // above this process

	args           []string // the program's name first
	stdin          io.Reader
	stdout, stderr io.Writer

	utf8 bool // a Windows console writes that, and not its own code page
}

// A program returns its exit status.
type program func(p process, args ...string) int

// The programs, by where they are installed. Their files fill these in.
var everywhere, onNodes, inGuests = map[string]program{}, map[string]program{}, map[string]program{}

func install(where, programs map[string]program) { maps.Copy(where, programs) }

func (p process) run(args ...string) int {
	p.args = args
	ran, installed := Ran{Node: p.node.Name, Args: args}, onNodes
	if p.guest != nil {
		ran.Container, installed = p.guest.ID, inGuests
	}
	p.History = append(p.History, ran)
	for _, programs := range []map[string]program{installed, everywhere} {
		if program := programs[path.Base(args[0])]; program != nil {
			return program(p, args[1:]...)
		}
	}
	return p.notSimulated()
}

func (p process) name() string {
	if p.guest != nil {
		return p.guest.Name()
	}
	return p.node.Name
}

// input returns what is left of standard input.
func (p process) input() string {
	data, _ := io.ReadAll(p.stdin)
	return string(data)
}

// print prints a text as it is, and succeeds.
func (p process) print(text string) int {
	fmt.Fprint(p.stdout, text)
	return 0
}

// say prints a line and succeeds.
func (p process) say(format string, args ...any) int {
	fmt.Fprintf(p.stdout, format+"\n", args...)
	return 0
}

// fail prints a line on standard error and returns the status.
func (p process) fail(status int, format string, args ...any) int {
	fmt.Fprintf(p.stderr, format+"\n", args...)
	return status
}

func (p process) notSimulated() int {
	return p.fail(notFound, "pvesim: the command %q is not simulated", strings.Join(p.args, " "))
}

// only makes a program that knows one set of arguments.
func only(known string, run func(process) int) program {
	return func(p process, args ...string) int {
		if strings.Join(args, " ") != known {
			return p.notSimulated()
		}
		return run(p)
	}
}

// operands returns the arguments that are not options.
func operands(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

// hasOption finds a one-letter option, also among others, as in -rf.
func hasOption(args []string, letter string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.Contains(arg, letter)
	})
}

func statusOf(ok bool) int {
	if ok {
		return 0
	}
	return 1
}
