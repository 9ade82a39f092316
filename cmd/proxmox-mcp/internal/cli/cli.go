// Package cli is the command line of proxmox-mcp.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"os/user"
	"strings"
	"syscall"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
)

// An App is the process as its commands see it.
type App struct {
	Name      string // the one that it was started by
	Lookup    config.Lookup
	Variables []string // the names in the environment
	In        io.Reader
	Out, Err  io.Writer
	Terminal  bool   // a person can answer on In
	Dir       string // the working folder
	// AccountHome looks up the home folder where the environment names none.
	AccountHome func() string

	program                     program
	envFile, instance, clusters string // from the flags of addSettingsFlags
}

// An exitStatus ends a command that has said what went wrong itself.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

const errReported = exitStatus(1)

// Main runs the command that the process was started with, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	// A client that has gone must not kill the server before it records its changes.
	signal.Ignore(syscall.SIGPIPE)

	app := &App{Name: os.Args[0], Lookup: os.LookupEnv, In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Terminal: term.IsTerminal(int(os.Stdin.Fd()))}
	app.Dir, _ = os.Getwd() // without one there is no project to look in
	app.AccountHome = func() string { account, _ := user.Current(); return lo.FromPtr(account).HomeDir }
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		app.Variables = append(app.Variables, name)
	}
	return app.Run(ctx, os.Args[1:])
}

// Run runs one command line, and returns its exit code.
func (a *App) Run(ctx context.Context, args []string) int {
	a.program = programNamed(a.Name)
	root := a.program.root(a)
	root.Use = strings.Replace(root.Use, root.Name(), a.program.name, 1)
	root.SilenceUsage, root.SilenceErrors = true, true
	a.addVersionFlag(root)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see %s --help", err, cmd.CommandPath())
	})
	root.SetArgs(append([]string{}, args...)) // nil would mean the process's own
	root.SetOut(a.Out)
	root.SetErr(a.Err)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	fmt.Fprintln(a.Err, a.program.errorPrefix, strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n", "\n  "))
	return 1
}

func (a *App) rootCommand() *cobra.Command {
	root := a.serveCommand()
	root.Use = "proxmox-mcp"
	root.Short = "Let an AI assistant run a Proxmox VE cluster, while a person keeps the last word"
	root.Long = root.Short + ".\n\nWithout a command it serves MCP on standard input and output."
	root.Example = "  proxmox-mcp demo      # see it work, with no cluster\n" +
		"  proxmox-mcp setup     # connect a cluster and an assistant\n" +
		"  proxmox-mcp doctor    # find out why something does not work\n" +
		"  proxmox-mcp call guest_list status=running"
	root.Args = nil // so that a misspelt command gets a suggestion
	root.AddCommand(
		a.serveCommand(), a.demoCommand(), a.callCommand(), a.versionCommand(),
		a.bootstrapCommand(), a.setupCommand(), a.doctorCommand(), a.hardenCommand(), a.listCommand(),
		a.checkConfigCommand(), a.printToolsCommand(),
	)
	for _, cmd := range []*cobra.Command{a.approveCommand(), a.freezeCommand(), a.unfreezeCommand(), a.historyCommand()} {
		a.addSettingsFlags(cmd) // they may name the state folder
		root.AddCommand(cmd)
	}
	return root
}

func (a *App) logger(settings config.Settings) *slog.Logger {
	options := &slog.HandlerOptions{Level: settings.LogLevel}
	if settings.LogPretty {
		return slog.New(slog.NewTextHandler(a.Err, options))
	}
	return slog.New(slog.NewJSONHandler(a.Err, options))
}
