package doctor

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"runtime"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/store"
	"github.com/proxmoxmcp/proxmox-mcp/mcp"
)

// starts returns why a server with these settings would not start. It contacts nothing.
func starts(settings config.Settings, mistakes error) error {
	server, err := mcp.FromSettings(settings, slog.New(slog.DiscardHandler))
	if err == nil {
		err = server.Close()
	}
	return errors.Join(mistakes, err)
}

func (e *exam) config(context.Context) Finding {
	s := e.settings
	if err := starts(s, e.mistakes); err != nil {
		if s.Host == "" && e.mistakes == nil {
			return red("Run `proxmox-mcp setup`, or set PROXMOX_HOST and PROXMOX_TOKEN.",
				"no cluster is set up, and PROXMOX_HOST is not set")
		}
		return red("Correct each of those, or run `proxmox-mcp setup` again.", "the server would not start with %s:\n%v", e.origin, err)
	}
	for address := range strings.SplitSeq(s.Host, ",") {
		if _, err := config.ParseHost(address); err == nil { // a browser's URL may hold a comma
			e.hosts = append(e.hosts, strings.TrimSpace(address))
		}
	}
	f := green("from %s: tier %s, toolsets %s, approval %s", e.origin, s.Tier, strings.Join(s.Toolsets, ","), s.ApprovalMode())
	if s.SkipApproval {
		f = f.note("PROXMOX_DANGEROUSLY_ALLOW_DESTRUCTIVE is on, so nothing asks for approval.")
	}
	if file := s.Origin.Instance; file != nil && runtime.GOOS != "windows" {
		if info, err := os.Stat(file.Path); err == nil && info.Mode().Perm()&0o077 != 0 {
			f = f.note("Other users may read the secret. Run: chmod 600 %s", file.Path)
		}
	}
	return f
}

func (e *exam) state(ctx context.Context) Finding {
	const elsewhere = "Set PROXMOX_MCP_STATE_DIR to a folder that you may write to."
	dir := e.settings.StateDir
	if dir == "" {
		return red(elsewhere, "there is no home folder, so the history would be lost, and freeze and approve could not reach the server")
	}
	if err := writable(dir); err != nil {
		return red(elsewhere, "the history cannot be written: %v", err)
	}
	state := store.New(dir)
	defer state.Close()
	if _, err := state.Verify(ctx); err != nil {
		return red("Keep state.db of that folder as evidence, and move it away with its -wal and -shm files. A new history then begins.", "the history in %s: %v", dir, err)
	}
	f := green("%s can be written, and its history is intact", dir)
	freezes, _ := state.Freezes() // the folder has just been read
	for _, freeze := range freezes {
		f = f.note("Frozen: %s.", freeze)
	}
	return f
}

func writable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	probe, err := os.CreateTemp(dir, "doctor")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}
