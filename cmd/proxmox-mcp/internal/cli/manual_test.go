package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

const repository = "../../../.."

// eachInManual calls check with every match of the pattern's first group, in every page.
func eachInManual(t *testing.T, pattern string, check func(page, found string)) {
	t.Helper()
	top, _ := filepath.Glob(repository + "/*.md")
	docs, _ := filepath.Glob(repository + "/docs/*.md")
	matches := 0
	for _, page := range append(top, docs...) {
		content, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(strings.ReplaceAll(string(content), "\\\n", ""), -1) {
			check(page, match[1])
			matches++
		}
	}
	if matches == 0 {
		t.Errorf("nothing in the manual matches %s", pattern)
	}
}

func TestTheManualNamesOnlyToolsThatExist(t *testing.T) {
	tools, err := mcp.Tools(config.Tools{Toolsets: []string{"all"}, Tier: safety.Full, ModuleMode: config.ModuleAdvanced, NodeExec: true})
	if err != nil {
		t.Fatal(err)
	}
	known, firstWords := map[string]bool{}, map[string]bool{}
	for _, tool := range tools {
		first, _, _ := strings.Cut(tool.Name, "_")
		firstWords[first] = true
		for _, name := range slices.Concat(tool.Required, tool.Optional, []string{tool.Name}) {
			known[name] = true
		}
	}
	ofProxmox := []string{"move_disk", "move_volume", "remove_job"}
	eachInManual(t, "`([a-z]+(?:_[a-z]+)+)[` ]", func(page, name string) {
		if first, _, _ := strings.Cut(name, "_"); firstWords[first] && !known[name] && !slices.Contains(ofProxmox, name) {
			t.Errorf("%s names %s, which is no tool and no argument", page, name)
		}
	})
}

func TestTheManualsCommandsExist(t *testing.T) {
	eachInManual(t, "(?m)(?:^|`)proxmox-mcp ([a-z][^`#|>\n]*)", func(page, line string) {
		words := strings.Fields(line)
		cmd, rest, err := (&App{}).rootCommand().Find(words)
		if err == nil && cmd.HasParent() {
			cmd.InitDefaultHelpFlag()
			err = cmd.ParseFlags(rest)
		}
		isProse := !strings.Contains(line, "--") && len(words) > 5
		if err != nil && !isProse && words[0] != "completion" {
			t.Errorf("%s has `proxmox-mcp %s`: %v", page, line, err)
		}
	})

	makefile, err := os.ReadFile(repository + "/Makefile")
	if err != nil {
		t.Fatal(err)
	}
	eachInManual(t, "(?m)(?:^|`|=1 )make ([a-z0-9-]+)", func(page, target string) {
		if !strings.Contains(string(makefile), "\n"+target+":") {
			t.Errorf("%s has `make %s`", page, target)
		}
	})
}

// The manual is also read in an unpacked archive, which has no source code.
func TestTheManualsLinksLeadSomewhereInAnArchive(t *testing.T) {
	packed := regexp.MustCompile(`files: \[(.*)]`).FindSubmatch(lo.Must(os.ReadFile(repository + "/.goreleaser.yaml")))[1]
	files := lo.FlatMap(strings.Split(string(packed), ", "), func(pattern string, _ int) []string {
		return lo.Must(filepath.Glob(filepath.Join(repository, strings.Trim(pattern, `"`))))
	})
	eachInManual(t, `]\(([^):]+)\)`, func(page, link string) {
		name, anchor, _ := strings.Cut(link, "#")
		file := filepath.Join(filepath.Dir(page), cmp.Or(name, filepath.Base(page)))
		content, _ := os.ReadFile(file)
		heading := regexp.MustCompile(`(?im)^#+ ` + strings.ReplaceAll(anchor, "-", ",?[- ]") + `$`)
		if !slices.Contains(files, file) || anchor != "" && !heading.Match(content) {
			t.Errorf("%s links to %s", page, link)
		}
	})
}

func TestTheREADMEsVariablesAreASoundConfiguration(t *testing.T) {
	eachInManual(t, `(?m)^claude mcp add proxmox (-e .*)`, func(page, line string) {
		line = strings.NewReplacer(`"$SECRET"`, "11111111-1111-4111-8111-111111111111", `"$FINGERPRINT"`, strings.Repeat("AB:", 31)+"AB").Replace(line)
		env := map[string]string{}
		for _, pair := range regexp.MustCompile(`-e (\w+)=(\S+)`).FindAllStringSubmatch(line, -1) {
			env[pair[1]] = pair[2]
		}
		var out strings.Builder
		app := &App{Lookup: func(name string) (string, bool) { return env[name], env[name] != "" }, Out: &out, Err: &out, Dir: t.TempDir()}
		if app.Run(t.Context(), []string{"check-config"}) != 0 || !strings.Contains(out.String(), "read-only") {
			t.Errorf("%s: %s", page, out.String())
		}
	})
}
