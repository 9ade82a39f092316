package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// A scene is one thing that a user asks, and the call that an assistant would
// make. Only these are scripted: every answer comes from the server.
type scene struct {
	request string
	call    string // as for the call command
	decline bool
}

var scenes = []scene{
	{request: "How is the cluster doing?", call: "cluster_overview"},
	{request: "Why is web-01 slow?", call: "guest_diagnose guest=web-01"},
	{request: "What failed last night?", call: "task_list status=failed since=24h"},
	{request: "Make me a Debian VM called app-01.", call: "guest_create name=app-01 from=debian-13-template"},
	{request: "Start staging-web.", call: "guest_power guests=staging-web action=start"},
	{request: "Which running guests would not come back after a power cut?", call: "guest_list status=running filter=autostart=no fields=node,tags"},
	{request: "Snapshot the web servers.", call: "snapshot_create guests=web-* name=before-upgrade"},
	{request: "Delete old-wiki.", call: "guest_delete guest=old-wiki", decline: true},
	{request: "Wrong one. Delete test-restore.", call: "guest_delete guest=test-restore"},
}

func (a *App) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Play a short MCP conversation with a simulated cluster",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.demo(cmd.Context()) },
	}
}

func (a *App) demo(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	stateDir, err := os.MkdirTemp("", "proxmox-mcp-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stateDir)

	// The user's own settings, such as a tier, would change the story.
	server := exec.CommandContext(ctx, self, "run", "--demo")
	server.Env = append(slices.DeleteFunc(os.Environ(), isSetting), "PROXMOX_MCP_STATE_DIR="+stateDir, "LOG_LEVEL=warn")
	server.Stderr = a.Err

	stage := &stage{app: a, styled: a.styled()}
	session, err := newClient("demo", &sdk.ClientOptions{ElicitationHandler: stage.ask}).Connect(ctx, &sdk.CommandTransport{Command: server}, nil)
	if err != nil {
		return err
	}
	defer session.Close()

	stage.print(faint, "A real MCP conversation over stdio, with a simulated cluster. The user's lines and\nthe choice of tool are scripted, and all else is the server's own.")
	for _, stage.scene = range scenes {
		if err := stage.play(ctx, session); err != nil {
			return err
		}
	}
	stage.print(faint, "\nTo have your own conversation with this cluster:")
	stage.print("", "  claude mcp add proxmox-demo -- "+self+" --demo")
	return nil
}

func isSetting(variable string) bool {
	return slices.ContainsFunc([]string{"PROXMOX_", "PVE_", "MCP_", "NANDI_", "LOG_"}, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}

// The styles of a terminal.
const (
	bold   = "1"
	faint  = "2"
	yellow = "33"
	cyan   = "36"
)

func (a *App) styled() bool {
	file, ok := a.Out.(*os.File)
	plain, _ := a.Lookup("NO_COLOR")
	return ok && plain == "" && term.IsTerminal(int(file.Fd()))
}

type stage struct {
	app    *App
	styled bool
	scene  scene
}

func (s *stage) print(style, text string) {
	if s.styled && style != "" {
		text = "\x1b[" + style + "m" + text + "\x1b[0m"
	}
	fmt.Fprintln(s.app.Out, text)
}

func (s *stage) play(ctx context.Context, session *sdk.ClientSession) error {
	s.print(bold, "\n> "+s.scene.request+"\n")
	s.print(cyan, "  "+s.scene.call+"\n")
	words := strings.Fields(s.scene.call)
	arguments, err := parsePairs(words[1:])
	if err != nil {
		return err
	}
	result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: words[0], Arguments: arguments})
	if err != nil {
		return err
	}
	s.print("", indent(textOf(result), "  "))
	if result.IsError != s.scene.decline {
		return fmt.Errorf("%s did not end as the demo expects", words[0])
	}
	return nil
}

func (s *stage) ask(_ context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	reply := "yes"
	if s.scene.decline {
		reply = "no"
	}
	s.print(yellow, "  ┌ The server asks you, not the model:\n"+indent(req.Params.Message, "  │ ")+"\n  └ Apply this plan? "+reply+"\n")
	return answer(!s.scene.decline), nil
}
