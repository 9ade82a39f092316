package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/clients"
	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

var errNoHome = errors.New("its file is in the home folder, and there is none: set HOME")

// An edit is a change to one of a client's files.
type edit struct {
	what, path string
	change     func([]byte) ([]byte, error)
}

func (s *session) edits() ([]edit, error) {
	if s.flags.AddTo != "" {
		return s.joinEdits()
	}
	var edits []edit
	for _, c := range s.clients {
		edits = append(edits, edit{c.Name, c.Path(s.Places, s.scope), func(text []byte) ([]byte, error) { return c.Merge(text, s.entryFor(c)) }})
		if c.ID != clients.ClaudeCode {
			continue
		}
		rules, err := askRules(s.name, s.toolsets)
		if err != nil {
			return nil, err
		}
		edits = append(edits, s.rulesEdit(s.scope, rules, new(int)))
	}
	return edits, nil
}

// rehearse says why an edit cannot be made, and what to add by hand.
func (m Machine) rehearse(e edit) error {
	if e.path == "" {
		return fmt.Errorf("%s: %w", e.what, errNoHome)
	}
	text, err := readIfThere(e.path)
	if err == nil {
		_, err = e.change(text)
	}
	if err == nil {
		return nil
	}
	alone, _ := e.change(nil) // only what a file already holds can fail
	return fmt.Errorf("%s is left alone: %w\nThis is what to add to it by hand:\n%s", m.shown(e.path), err, strings.TrimSpace(string(alone)))
}

func (s *session) write(ctx context.Context) error {
	s.storeLimits()
	edits, err := s.edits()
	if err != nil {
		return err
	}
	s.heading("Files")
	var obstacles []error
	edits = slices.DeleteFunc(edits, func(e edit) bool {
		obstacle := s.rehearse(e)
		obstacles = append(obstacles, obstacle)
		return obstacle != nil
	})
	question := "Write them?"
	if err := errors.Join(obstacles...); s.mendable(ctx, err) {
		question = "Write these others?"
	} else if err != nil {
		return fmt.Errorf("%w\nNothing was written. Fix that, or leave the client out of --clients (none leaves out all), and run setup again", err)
	}
	if s.wizard {
		s.say("  %-24s %s", "The connection", s.shown(s.file.Path))
		for _, e := range edits {
			s.say("  %-24s %s", e.what, s.shown(e.path))
		}
		if yes, err := s.agree(ctx, question, true); !yes {
			return cmp.Or(err, ErrNoAnswer)
		}
	}

	var files batch
	ignored, err := s.writeInstance(ctx, &files)
	if err != nil {
		return files.abandon(err)
	}
	report := []string{fmt.Sprintf("Wrote %s, with the secret (mode 0600)", s.shown(s.file.Path))}
	if ignored {
		report = append(report, "git check-ignore confirms that git ignores it")
	}
	for _, e := range edits {
		changed, err := files.edit(e.path, s.modeOf(e.path), e.change)
		switch {
		case err != nil:
			return files.abandon(fmt.Errorf("write %s: %w", s.shown(e.path), err))
		case changed:
			report = append(report, fmt.Sprintf("Wrote %s (%s)", s.shown(e.path), e.what))
		default:
			report = append(report, fmt.Sprintf("%s is up to date (%s)", s.shown(e.path), e.what))
		}
	}
	for _, line := range report {
		s.good("%s", line)
	}
	s.conclude()
	return nil
}

// modeOf returns the mode of a new file. Only a project's are meant to be shared.
func (m Machine) modeOf(path string) fs.FileMode {
	if m.Places.Project != m.Places.Home() && strings.HasPrefix(path, m.Places.Project+string(filepath.Separator)) {
		return 0o644
	}
	return 0o600
}

// writeInstance stores the secret, once git is sure to pass it by.
func (s *session) writeInstance(ctx context.Context, files *batch) (ignored bool, err error) {
	_, err = files.edit(filepath.Join(filepath.Dir(s.file.Path), ".gitignore"), 0o600, func(text []byte) ([]byte, error) {
		if strings.HasSuffix("\n"+strings.TrimSpace(string(text)), "\n*") {
			return text, nil
		}
		return []byte(strings.TrimLeft(string(text)+"\n# The files here hold secrets.\n*\n", "\n")), nil
	})
	if err != nil {
		return false, err
	}
	if ignored, err = gitIgnores(ctx, resolve(s.file.Path)); err != nil {
		return false, err
	}
	if s.knownHosts != "" {
		s.instance.SSHKnownHostsFile = strings.TrimSuffix(s.file.Path, ".json") + ".known_hosts"
		if _, err := files.edit(s.instance.SSHKnownHostsFile, 0o600, s.withHostKey); err != nil {
			return false, err
		}
	}
	return ignored, files.replace(s.file.Path, 0o600, s.instance.Write)
}

// withHostKey replaces the entry host's line of a known hosts file, and keeps the other hosts'.
func (s *session) withHostKey(text []byte) ([]byte, error) {
	host, _, _ := strings.Cut(s.knownHosts, " ")
	others := slices.DeleteFunc(slices.Collect(strings.Lines(string(text))), func(line string) bool { return strings.HasPrefix(line, host+" ") })
	return []byte(s.knownHosts + strings.Join(others, "")), nil
}

// gitIgnores returns false and no error where there is no git or no repository.
func gitIgnores(ctx context.Context, path string) (bool, error) {
	git := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=false", "check-ignore", "--quiet", "--", filepath.Base(path))
	git.Dir = filepath.Dir(path)
	err := git.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return false, fmt.Errorf("git would commit the secret in %s\n"+
			"If it is tracked, remove it with git rm --cached, and revoke a token that was committed", path)
	}
	return err == nil, ctx.Err()
}

func (s *session) conclude() {
	s.say("\n%s is set up.", s.name)
	for _, file := range clients.Find(s.Places, s.clients) {
		for _, entry := range file.Serving(s.name, s.file.Path) {
			tier := safety.Full
			_ = tier.UnmarshalText([]byte(cmp.Or(entry.Env[tierVariable], "full"))) // doctor reports a mistyped one
			s.say("  %-15s tier %s, toolset %s%s", file.Client.Name, min(tier, s.tier), toolsetsOf(entry),
				lo.Ternary(len(entry.Clusters()) > 1, ", in the entry "+entry.Name+", which also serves "+strings.Join(lo.Without(entry.Clusters(), s.name), ", "), ""))
			if tier < s.tier && s.flags.AddTo != "" {
				s.warn("The entry's %s holds all its clusters to %s. To let each have its own tier, store one\nwith each by proxmox-mcp setup --name NAME --tier TIER, and remove that variable.", tierVariable, tier)
			}
			toolsets, _ := ParseToolsets(toolsetsOf(entry))
			tools, _ := mcp.Tools(config.Tools{Toolsets: toolsets, Tier: min(tier, s.tier), ModuleMode: config.ModuleMode(entry.Env[modeVariable])})
			for _, warning := range lo.Compact([]string{file.Client.Crowded(len(tools)), file.Client.Advice}) {
				s.warn("%s", warning)
			}
			if entry.Env["PROXMOX_TOKEN_VALUE"]+entry.Env["PROXMOX_TOKEN"] != "" {
				s.warn("The entry in %s still holds an earlier token: remove that variable.", s.shown(file.Path))
			}
		}
	}
	if strings.Contains(s.Program, "go-build") {
		s.warn("go run removes the program when it ends. Install it, and run: proxmox-mcp setup --name %s", s.name)
	}
	if len(s.clients) == 0 {
		s.say("Give your client this entry:\n%s", strings.TrimSpace(claudeCode.Snippet(s.entryFor(claudeCode))))
	} else {
		s.say(`Restart your client, allow the new server, and ask: "How is my cluster doing?"`)
	}
	s.say("To check everything: proxmox-mcp doctor --name %s", s.name)
}
