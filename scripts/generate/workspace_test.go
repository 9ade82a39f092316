package main

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const repository = "../.."

var specFile, correctionsFile = pve.specFile(), pve.correctionsFile()

// A workspace is a copy of the files that the generator reads and writes.
type workspace struct {
	*testing.T
	root string
}

func newWorkspace(t *testing.T) workspace {
	t.Helper()
	w := workspace{t, t.TempDir()}
	names, err := fs.Glob(os.DirFS(repository), clientDir+"/*.go")
	w.must(err)
	for _, name := range append(names, specFile, correctionsFile, riskFile) {
		src, err := os.ReadFile(filepath.Join(repository, name))
		w.must(err)
		w.write(name, string(src))
	}
	return w
}

func (w workspace) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w workspace) write(name, content string) string {
	w.Helper()
	file := filepath.Join(w.root, name)
	w.must(os.MkdirAll(filepath.Dir(file), 0o755))
	w.must(os.WriteFile(file, []byte(content), 0o644))
	return file
}

func (w workspace) files() map[string]string {
	w.Helper()
	names, err := fs.Glob(os.DirFS(w.root), "*/*")
	w.must(err)
	files := map[string]string{}
	for _, name := range names {
		src, err := os.ReadFile(filepath.Join(w.root, name))
		w.must(err)
		files[name] = string(src)
	}
	return files
}

func (w workspace) options(sources ...string) options {
	return options{root: w.root, module: repository, sources: sources}
}

// build makes Proxmox VE's spec.
func (w workspace) build(names ...string) (*builtSpec, error) {
	sources, err := readSources(w.Context(), w.options(names...))
	if err != nil {
		return nil, err
	}
	return buildSpec(w.options(), pve, sources[pve])
}

// generate returns what the run printed.
func (w workspace) generate(sources ...string) string {
	w.Helper()
	if testing.Short() {
		w.Skip("runs oapi-codegen")
	}
	var out strings.Builder
	w.must(run(w.Context(), w.options(sources...), &out))
	return out.String()
}

// compile builds the real client package with the workspace's generated files.
func (w workspace) compile() {
	w.Helper()
	module, err := filepath.Abs(repository)
	w.must(err)
	replace := map[string]string{}
	for name := range w.files() {
		if strings.HasSuffix(name, generatedSuffix) {
			replace[filepath.Join(module, name)] = filepath.Join(w.root, name)
		}
	}
	overlay, err := json.Marshal(object{"Replace": replace})
	w.must(err)
	cmd := exec.CommandContext(w.Context(), "go", "build", "-overlay", w.write("overlay.json", string(overlay)), "./"+clientDir)
	cmd.Dir = module
	if out, err := cmd.CombinedOutput(); err != nil {
		w.Fatalf("%v\n%s", err, out)
	}
}

// surface maps each generated method and field to its type, as the code has it.
func (w workspace) surface() map[string]string {
	w.Helper()
	surface := map[string]string{}
	for name, src := range w.files() {
		if !strings.HasSuffix(name, generatedSuffix) {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, src, parser.SkipObjectResolution)
		w.must(err)
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				receiver := strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*")
				surface[receiver+"."+node.Name.Name] = types.ExprString(node.Type)
			case *ast.ValueSpec:
				surface[node.Names[0].Name] = types.ExprString(node.Values[0])
			case *ast.TypeSpec:
				for _, field := range node.Type.(*ast.StructType).Fields.List {
					surface[node.Name.Name+"."+field.Names[0].Name] = types.ExprString(field.Type)
				}
			}
			return true
		})
	}
	return surface
}

func (w workspace) wantSurface(want map[string]string) {
	w.Helper()
	got := w.surface()
	for name, signature := range want {
		if got[name] != signature {
			w.Errorf("%s is %q, want %q", name, got[name], signature)
		}
	}
}

func (w workspace) wantFiles(want map[string]string) {
	w.Helper()
	got := w.files()
	if len(got) != len(want) {
		w.Errorf("there are %d files, want %d", len(got), len(want))
	}
	for name, content := range want {
		if got[name] != content {
			w.Errorf("%s changed", name)
		}
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.2000s", part, text)
		}
	}
}
