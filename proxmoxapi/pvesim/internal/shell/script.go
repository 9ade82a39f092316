package shell

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// maxShells bounds their nesting. With that and no loops, every script ends.
const maxShells = 8

// A script is one shell's state. It knows lists, pipes, conditions, variables,
// command substitution and redirection.
type script struct {
	text      string
	dir       string
	variables []string // as name=value, where the last one wins
	exported  []string
	status    int
	exited    bool
	streams   *process // those that a bare exec has redirected
}

func (p process) script(text string, arguments ...string) int {
	if p.shells++; p.shells > maxShells {
		return p.notSimulated()
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return p.fail(2, "sh: syntax error: %v", err)
	}
	s := script{text: text, dir: p.dir, exported: p.env}
	s.variables = append([]string{"HOME=/root", "USER=root", "SHELL=/bin/bash", "PATH=/usr/sbin:/usr/bin", "$=" + strconv.Itoa(p.pid)}, p.env...)
	for i, argument := range arguments {
		s.variables = append(s.variables, strconv.Itoa(i)+"="+argument)
	}
	return s.list(p, file.Stmts...)
}

func (s *script) list(p process, statements ...*syntax.Stmt) int {
	for _, statement := range statements {
		if p.ctx.Err() != nil {
			return terminated
		}
		if !s.exited {
			s.status = s.statement(p, statement)
		}
	}
	return s.status
}

// subshell runs statements whose variables and exit stay their own.
func (s *script) subshell(p process, statements ...*syntax.Stmt) int {
	sub := *s
	return sub.list(p, statements...)
}

func (s *script) unknown(p process, node syntax.Node) int {
	s.exited, p.args = true, []string{s.text[node.Pos().Offset():node.End().Offset()]}
	return p.notSimulated()
}

func (s *script) statement(p process, statement *syntax.Stmt) int {
	if p.dir = s.dir; s.streams != nil {
		p.stdin, p.stdout, p.stderr = s.streams.stdin, s.streams.stdout, s.streams.stderr
	}
	for _, redirection := range statement.Redirs {
		if status := s.redirect(&p, redirection); status != 0 {
			return status
		}
	}
	switch {
	case statement.Background:
		p.pause = func(time.Duration) bool { return true }
		sub := *s
		sub.command(p, statement)
		return 0
	case statement.Negated:
		return statusOf(s.command(p, statement) != 0)
	}
	return s.command(p, statement)
}

func (s *script) command(p process, statement *syntax.Stmt) int {
	switch command := statement.Cmd.(type) {
	case nil:
		return 0
	case *syntax.CallExpr:
		return s.call(p, command)
	case *syntax.DeclClause:
		if command.Variant.Value == "export" {
			assigned := s.assignments(p, command.Args)
			s.variables, s.exported = slices.Concat(s.variables, assigned), slices.Concat(s.exported, assigned)
			return 0
		}
	case *syntax.Block:
		return s.list(p, command.Stmts...)
	case *syntax.Subshell:
		return s.subshell(p, command.Stmts...)
	case *syntax.BinaryCmd:
		return s.binary(p, command)
	case *syntax.IfClause:
		for clause := command; clause != nil; clause = clause.Else {
			if len(clause.Cond) == 0 || s.list(p, clause.Cond...) == 0 {
				return s.list(p, clause.Then...)
			}
		}
		return 0
	}
	return s.unknown(p, statement)
}

func (s *script) binary(p process, command *syntax.BinaryCmd) int {
	switch command.Op {
	case syntax.Pipe:
		var pipe bytes.Buffer
		writer, reader := p, p
		writer.stdout, reader.stdin = &pipe, &pipe
		s.subshell(writer, command.X)
		return s.subshell(reader, command.Y)
	case syntax.AndStmt, syntax.OrStmt:
		if succeeded := s.list(p, command.X) == 0; succeeded == (command.Op == syntax.AndStmt) {
			return s.list(p, command.Y)
		}
		return s.status
	}
	return s.unknown(p, command)
}

// expansion has no way to list a folder, so patterns stay as they are.
func (s *script) expansion(p process) *expand.Config {
	variables := expand.ListEnviron(append([]string{"?=" + strconv.Itoa(s.status), "PWD=" + s.dir}, s.variables...)...)
	return &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			if user, ok := strings.CutPrefix(name, "HOME "); ok { // or ~user would be looked up on the real machine
				return "/home/" + user
			}
			return variables.Get(name).String()
		}),
		CmdSubst: func(w io.Writer, substitution *syntax.CmdSubst) error {
			p.stdout = w
			s.subshell(p, substitution.Stmts...)
			return nil
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "/dev/fd/63", nil },
	}
}

func (s *script) call(p process, call *syntax.CallExpr) int {
	args, err := expand.Fields(s.expansion(p), call.Args...)
	if err != nil {
		return s.unknown(p, call)
	}
	assigned := s.assignments(p, call.Assigns)
	if len(args) == 0 {
		s.variables = slices.Concat(s.variables, assigned)
		return 0
	}
	p.env = slices.Concat(s.exported, assigned)
	switch args[0] {
	case "cd":
		s.dir = p.path(cmp.Or(cmp.Or(args[1:]...), "/root"))
		return 0
	case "exit":
		if s.exited = true; len(args) == 1 {
			return s.status
		}
		status, err := strconv.Atoi(args[1])
		if err != nil {
			return p.fail(2, "sh: exit: %s: numeric argument required", args[1])
		}
		return status & 0xff
	case "eval":
		return p.script(strings.Join(args[1:], " "))
	case "exec":
		if len(args) > 1 {
			s.exited, args = true, args[1:]
		} else {
			s.streams = &p
			return 0
		}
	}
	return p.run(args...)
}

// assignments returns each as name=value. What cannot be expanded is empty.
func (s *script) assignments(p process, all []*syntax.Assign) (assigned []string) {
	for _, a := range all {
		if a.Name != nil && !a.Naked {
			value, _ := expand.Literal(s.expansion(p), a.Value)
			assigned = append(assigned, a.Name.Value+"="+value)
		}
	}
	return assigned
}

func (s *script) redirect(p *process, r *syntax.Redirect) (status int) {
	fields, err := expand.Fields(s.expansion(*p), r.Word)
	target := strings.Join(fields, " ")
	stream := &p.stdout
	if r.N != nil && r.N.Value == "2" {
		stream = &p.stderr
	}
	writes := r.Op == syntax.RdrOut || r.Op == syntax.AppOut
	switch {
	case err != nil:
		return s.unknown(*p, r)
	case r.Op == syntax.DplOut && target == "1":
		*stream = p.stdout
	case r.Op == syntax.DplOut && target == "2":
		*stream = p.stderr
	case writes && target == "/dev/null":
		*stream = io.Discard
	case r.Op == syntax.RdrIn && target == "/dev/null":
		p.stdin = strings.NewReader("")
	case writes:
		*stream = p.create(target, r.Op == syntax.AppOut)
	case r.Op == syntax.RdrIn && p.guest != nil:
		var text string
		text, status = p.read([]string{target})
		p.stdin = strings.NewReader(text)
	case r.Op == syntax.Hdoc:
		text, _ := expand.Document(s.expansion(*p), r.Hdoc) // what cannot be expanded is empty
		p.stdin = strings.NewReader(text)
	default:
		return s.unknown(*p, r)
	}
	return status
}
