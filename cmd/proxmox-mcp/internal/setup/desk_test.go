package setup

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/clients"
	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

const labFile = "home/.config/proxmox-mcp/instances/lab.json"

// A desk is a home folder and a project, with a cluster to set up.
type desk struct {
	*testing.T
	Machine
	root   string
	sim    *pvesim.Sim
	screen strings.Builder
	typed  []string // the answers still to give
}

func newDesk(t *testing.T, options ...pvesim.Option) *desk {
	d := &desk{T: t, root: t.TempDir(), sim: pvesim.New(options...)}
	d.must(d.sim.Start())
	t.Cleanup(d.sim.Close)
	d.must(os.Mkdir(d.path("project"), 0o700))
	d.must(os.Mkdir(d.path("home"), 0o700))
	t.Setenv("HOME", d.path("home")) // for git
	lookup := func(name string) (string, bool) {
		if name == "HOME" {
			return d.path("home"), true
		}
		return "", false
	}
	d.Machine = Machine{
		Sources: config.Sources{Lookup: lookup, Dir: d.path("project")}, Places: clients.Places{Project: d.path("project"), OS: "linux", Lookup: lookup},
		Program: "/bin/proxmox-mcp", Out: &d.screen,
	}
	return d
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatalf("%v\n%s", err, &d.screen)
	}
}

func (d *desk) path(name string) string { return filepath.Join(d.root, name) }

func (d *desk) put(name, text string) {
	d.must(os.MkdirAll(filepath.Dir(d.path(name)), 0o700))
	d.must(os.WriteFile(d.path(name), []byte(text), 0o600))
}

// files returns every file's text and every folder, by path.
func (d *desk) files() map[string]string {
	files := map[string]string{}
	d.must(fs.WalkDir(os.DirFS(d.root), ".", func(name string, _ fs.DirEntry, err error) error {
		text, _ := os.ReadFile(d.path(name))
		files[name] = string(text)
		return err
	}))
	return files
}

func (d *desk) instance() config.Instance {
	d.Helper()
	instance, err := config.ReadInstance(d.path(labFile))
	d.must(err)
	return instance
}

// flags are enough to set up the cluster as lab.
func (d *desk) flags() Options {
	return Options{Host: d.sim.URL(), TokenID: pvesim.TokenID, Secret: pvesim.TokenSecret, Fingerprint: d.sim.Fingerprint(), Name: "lab"}
}

func (d *desk) run(flags Options) error { return Run(d.Context(), d.Machine, flags) }

// refuses checks that a run fails for the right reason, and changes nothing.
func (d *desk) refuses(flags Options, want ...string) {
	d.Helper()
	before := d.files()
	err := d.run(flags)
	if err == nil || strings.Contains(err.Error()+d.screen.String(), pvesim.TokenSecret) {
		d.Fatalf("got %v\n%s", err, &d.screen)
	}
	d.has(err.Error(), want...)
	if diff := cmp.Diff(before, d.files()); diff != "" {
		d.Errorf("the failure left:\n%s", diff)
	}
}

func (d *desk) has(text string, want ...string) {
	d.Helper()
	for _, part := range want {
		if !strings.Contains(text, part) {
			d.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// types puts a person at the desk, who leaves after these answers.
func (d *desk) types(answers ...string) { d.Person, d.typed = d, answers }

func (d *desk) Ask(ctx context.Context, prompt string) (string, error) {
	answer, err := d.AskSecret(ctx, prompt)
	fmt.Fprintln(&d.screen, answer)
	return answer, err
}

func (d *desk) AskSecret(_ context.Context, prompt string) (answer string, err error) {
	if d.screen.WriteString(prompt); len(d.typed) == 0 {
		return "", ErrNoAnswer
	}
	answer, d.typed = d.typed[0], d.typed[1:]
	return answer, nil
}
