package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/internal/version"
	"github.com/proxmoxmcp/proxmox-mcp/mcp"
)

func (a *App) callCommand() *cobra.Command {
	var demo, asJSON, exitCode bool
	cmd := &cobra.Command{
		Use:   "call TOOL [key=value...]",
		Short: "Run one tool from the shell, asking for approval on the terminal",
		Example: "  proxmox-mcp call --demo guest_list status=running sort=memory limit=5\n" +
			"  proxmox-mcp call guest_power guests=web-01 action=reboot\n" +
			"  proxmox-mcp call api_read path=/cluster/resources params.type=storage\n" +
			"  proxmox-mcp call guest_list fields=os,ip format=csv > guests.csv\n" +
			"  proxmox-mcp call guest_update --help",
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.completeCall,
		RunE: func(cmd *cobra.Command, args []string) error {
			var answered string
			arguments, err := parsePairs(args[1:])
			if err == nil && exitCode && (args[0] != "cluster_health" || arguments["check"] != nil) {
				err = errors.New("--exit-code is only for the whole report of cluster_health")
			}
			if err == nil {
				err = a.withServer(demo, a.adjustForCall, func(server *mcp.Server) (err error) {
					answered, err = a.call(cmd.Context(), server, args[0], arguments, asJSON)
					return err
				})
			}
			if exitCode {
				return a.healthStatus(answered, err)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&demo, "demo", false, demoFlagUsage)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object, with ok and text, and data where the tool has any")
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "for cluster_health: exit with 0 if healthy, 1 for warnings, 2 if critical and 3 if unknown")
	a.addSettingsFlags(cmd)
	general := cmd.HelpFunc()
	cmd.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if !a.toolHelp(cmd.Flags().Arg(0)) {
			general(cmd, args)
		}
	})
	return cmd
}

func (a *App) adjustForCall(settings *config.Settings) {
	// The process ends with the call, so nothing could go on as a job.
	settings.Hooks.Patience, settings.Hooks.WholeData = 365*24*time.Hour, true
	settings.Hooks.OpenPage = func(string) error { return errors.New("call asks on its terminal") }
	if settings.LogLevel == slog.LevelInfo {
		settings.LogLevel = slog.LevelWarn
	}
	if a.Terminal && settings.Approval == config.ApprovalConfirm {
		settings.Approval = config.ApprovalAuto
	}
}

// parsePairs leaves every value a string, which the server reads by the tool's
// schema. A key with a dot sets a member of an object.
func parsePairs(pairs []string) (map[string]any, error) {
	arguments := map[string]any{}
	for i, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("argument %d is not key=value", i+1)
		}
		into := arguments
		if outer, inner, nested := strings.Cut(key, "."); nested {
			if arguments[outer] == nil {
				arguments[outer] = map[string]any{}
			}
			if into, ok = arguments[outer].(map[string]any); !ok {
				return nil, fmt.Errorf("%s is given both whole and by its members", outer)
			}
			key = inner
		}
		if into[key] != nil {
			return nil, fmt.Errorf("%s is given twice: write a list as JSON, or with commas where the tool takes that", key)
		}
		into[key] = value
	}
	return arguments, nil
}

func (a *App) call(ctx context.Context, server *mcp.Server, name string, arguments map[string]any, asJSON bool) (string, error) {
	if asJSON && name == "guest_list" && arguments["format"] == nil {
		arguments["format"] = "json"
	}
	var shown string
	options := &sdk.ClientOptions{ProgressNotificationHandler: func(_ context.Context, req *sdk.ProgressNotificationClientRequest) {
		if line := req.Params.Message; line != shown { // notifications are handled one at a time
			shown = line
			fmt.Fprintln(a.Err, time.Now().Format(time.TimeOnly), line)
		}
	}}
	if a.Terminal {
		options.ElicitationHandler = func(ctx context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			fmt.Fprintf(a.Err, "%s\n\n", req.Params.Message)
			return answer(a.confirm(ctx, "Apply this plan?")), nil
		}
	}
	serverEnd, clientEnd := sdk.NewInMemoryTransports()
	go server.Serve(ctx, serverEnd) //nolint:errcheck // the client sees any failure
	session, err := newClient("proxmox-mcp call", options).Connect(ctx, clientEnd, nil)
	if err != nil {
		return "", err
	}
	defer session.Close()

	result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: arguments, Meta: sdk.Meta{"progressToken": name}})
	if err != nil {
		return "", unknownTool(ctx, session, name, err)
	}
	text := textOf(result)
	if plan, _, waits := strings.Cut(text, "\nplan_apply {"); waits && result.IsError {
		// The plan ends with this process, so the advice to apply it does not hold.
		text = plan[:strings.LastIndex(plan, "\n\n")] + "\n\nRun this command in a terminal to be asked."
	}
	switch {
	case asJSON:
		fmt.Fprintln(a.Out, jsonOf(text, !result.IsError))
	case len(result.Content) == 2 && arguments["format"] == "csv": // the notes are no part of the file
		fmt.Fprintln(a.Out, textOf(&sdk.CallToolResult{Content: result.Content[:1]}))
		fmt.Fprintln(a.Err, textOf(&sdk.CallToolResult{Content: result.Content[1:]}))
	default:
		fmt.Fprintln(a.Out, text)
	}
	server.Drain(ctx)
	if result.IsError {
		return text, errReported
	}
	return text, nil
}

var healthHeadline = lazy.Regexp(`(?m)^(?:\[[\w.-]+\] )?(?:NO ANSWER|(Healthy: )?(\d+) critical, (\d+) warning)`)

// healthStatus gives the exit codes that monitoring plugins use, by the worst of the clusters' headlines.
func (a *App) healthStatus(report string, err error) error {
	headlines := healthHeadline().FindAllStringSubmatch(report, -1)
	counts := func(part int) bool {
		return slices.ContainsFunc(headlines, func(h []string) bool { return h[part] != "" && h[part] != "0" })
	}
	switch {
	case err != nil && !errors.Is(err, errReported):
		fmt.Fprintln(a.Out, "Unknown:", err)
	case counts(2):
		return exitStatus(2)
	case counts(3):
		return exitStatus(1)
	case len(headlines) > 0 && !slices.ContainsFunc(headlines, func(h []string) bool { return h[1] == "" }):
		return nil
	}
	return exitStatus(3)
}

// jsonOf wraps a result for a script. One that is JSON itself becomes data.
func jsonOf(result string, ok bool) string {
	out := struct {
		OK   bool            `json:"ok"`
		Text string          `json:"text,omitempty"`
		Data json.RawMessage `json:"data,omitempty"`
	}{OK: ok, Text: result}
	if json.Valid([]byte(result)) {
		out.Text, out.Data = "", json.RawMessage(result)
	}
	return lo.Must(text.JSON(out))
}

func unknownTool(ctx context.Context, session *sdk.ClientSession, name string, cause error) error {
	var names []string
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil || tool.Name == name {
			return cause
		}
		names = append(names, tool.Name)
	}
	return fmt.Errorf("%q is not among the tools that are on: %s", name, strings.Join(names, ", "))
}

func newClient(name string, options *sdk.ClientOptions) *sdk.Client {
	return sdk.NewClient(&sdk.Implementation{Name: name, Version: version.String()}, options)
}

func answer(yes bool) *sdk.ElicitResult {
	if !yes {
		return &sdk.ElicitResult{Action: "decline"}
	}
	return &sdk.ElicitResult{Action: "accept", Content: map[string]any{"approve": true}}
}

func textOf(result *sdk.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		if text, ok := content.(*sdk.TextContent); ok {
			parts = append(parts, text.Text)
		}
	}
	return strings.Join(parts, "\n")
}
