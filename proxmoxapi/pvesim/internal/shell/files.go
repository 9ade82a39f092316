package shell

import (
	"cmp"
	"encoding/base64"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

// A node has only the files that commands wrote. Files have no folders or modes, so what sets those just succeeds.
func init() {
	install(everywhere, map[string]program{"cat": cat})
	install(inGuests, map[string]program{
		"ls": ls, "rm": rm, "tee": tee, "touch": touch, "test": test, "[": test,
		"sync": succeed, "mkdir": succeed, "chmod": succeed, "chown": succeed, "umask": succeed, "cp": cp, "base64": decodeBase64,
	})
}

// A fileSystem is that of a guest or a node.
type fileSystem interface {
	ReadFile(name string) ([]byte, bool)
	WriteFile(name string, data []byte)
}

func (p process) files() fileSystem {
	if p.guest != nil {
		return p.guest
	}
	return p.node
}

// An openFile appends to a file.
type openFile struct {
	fileSystem
	name string
}

func (f openFile) Write(data []byte) (int, error) {
	before, _ := f.ReadFile(f.name)
	f.WriteFile(f.name, append(before, data...))
	return len(data), nil
}

// create opens a file for writing, and empties it unless told to keep what it has.
func (p process) create(name string, keep bool) io.Writer {
	if _, exists := p.files().ReadFile(p.path(name)); !keep || !exists {
		p.files().WriteFile(p.path(name), nil)
	}
	return openFile{p.files(), p.path(name)}
}

func (p process) path(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(p.dir, name)
}

func (p process) noSuchFile(status int, name string) int {
	return p.fail(status, "%s: %s: No such file or directory", path.Base(p.args[0]), name)
}

// read returns the named files one after the other, or without names the input.
func (p process) read(names []string) (text string, status int) {
	switch {
	case len(names) == 0:
		return p.input(), 0
	case p.guest == nil && p.node.Files[p.path(names[0])] == nil:
		return "", p.notSimulated()
	}
	for _, name := range names {
		data, ok := p.files().ReadFile(p.path(name))
		if text += string(data); !ok {
			status = p.noSuchFile(1, name)
		}
	}
	return text, status
}

func cat(p process, args ...string) int {
	text, status := p.read(operands(args))
	p.print(text)
	return status
}

func ls(p process, args ...string) int {
	name := cmp.Or(cmp.Or(operands(args)...), ".")
	if _, isFile := p.guest.ReadFile(p.path(name)); isFile {
		return p.say("%s", name)
	}
	var entries []string
	for _, file := range append(p.guest.FileNames(), "/tmp/", "/root/") {
		if rest, ok := strings.CutPrefix(file, strings.TrimSuffix(p.path(name), "/")+"/"); ok {
			entry, _, _ := strings.Cut(rest, "/")
			entries = append(entries, entry+"\n")
		}
	}
	if entries == nil {
		return p.noSuchFile(2, name)
	}
	slices.Sort(entries)
	return p.print(strings.TrimPrefix(strings.Join(slices.Compact(entries), ""), "\n"))
}

func rm(p process, args ...string) (status int) {
	files := p.guest.System.Files
	for _, name := range operands(args) {
		before := len(files)
		maps.DeleteFunc(files, func(file string, _ []byte) bool {
			return file == p.path(name) || hasOption(args, "r") && strings.HasPrefix(file, p.path(name)+"/")
		})
		if len(files) == before && !hasOption(args, "f") {
			status = p.noSuchFile(1, name)
		}
	}
	return status
}

func tee(p process, args ...string) int {
	for _, name := range operands(args) {
		p.stdout = io.MultiWriter(p.stdout, p.create(name, hasOption(args, "a")))
	}
	return p.print(p.input())
}

func touch(p process, args ...string) int {
	for _, name := range operands(args) {
		p.create(name, true)
	}
	return 0
}

func test(p process, args ...string) int {
	if len(args) > 0 && args[len(args)-1] == "]" {
		args = args[:len(args)-1]
	}
	switch {
	case len(args) == 2 && (args[0] == "-f" || args[0] == "-e"):
		_, ok := p.guest.ReadFile(p.path(args[1]))
		return statusOf(ok)
	case len(args) == 2 && (args[0] == "-n" || args[0] == "-z"):
		return statusOf((args[1] == "") == (args[0] == "-z"))
	case len(args) == 3 && (args[1] == "=" || args[1] == "!="):
		return statusOf((args[0] == args[2]) == (args[1] == "="))
	}
	return p.notSimulated()
}

func cp(p process, args ...string) int {
	names := operands(args)
	if len(names) != 2 {
		return p.notSimulated()
	}
	text, status := p.read(names[:1])
	if status == 0 {
		p.guest.WriteFile(p.path(names[1]), []byte(text))
	}
	return status
}

func decodeBase64(p process, args ...string) int {
	if len(args) != 1 || args[0] != "-d" {
		return p.notSimulated()
	}
	data, err := base64.StdEncoding.DecodeString(p.input())
	if err != nil {
		return p.fail(1, "base64: invalid input")
	}
	return p.print(string(data))
}
