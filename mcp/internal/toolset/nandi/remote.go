package nandi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

const (
	codeNoDocker          = "DOCKER_NOT_AVAILABLE"
	codeBadDockerName     = "INVALID_CONTAINER_NAME"
	codeUnknownDiagnostic = "DIAGNOSTIC_COMMAND_NOT_ALLOWED"
)

const inspectionLimit = 20 * time.Second

var (
	diagnosticCommands = []string{"uname -a", "uptime", "df -h", "free -m", "docker ps --format '{{.Names}} {{.Status}}'"}
	dockerName         = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$`)
	dockerMissing      = lazy.Regexp(`docker: (command )?not found`)
)

func offerRemote() {
	offer("remote",
		planned("pve_run_remote_diagnostic", "Run a diagnostic in a container",
			"Run one of five read-only commands in a running container, over SSH.", planDiagnostic).
			risk(safety.Low).executes().idempotent().also("runRemoteDiagnostic"),
		custom("pve_ssh_batch_diagnostics", "Check the SSH login",
			"Check that the entry host takes commands over SSH, and show its key file modes, login shell and sshd settings.", checkSSH).
			idempotent().also("sshBatchDiagnostics"),
	)
	offerAdvanced("remote",
		planned("pve_exec_in_container", "Run a command in a container",
			"Run a shell command as root in a running container, over SSH. A non-zero exit is an error that holds the output.", planRemoteCommand).
			risk(safety.High).gated().also("execInContainer"),
		planned("pve_docker_ps_in_container", "List Docker containers",
			"List the Docker containers that run inside an LXC container, over SSH.",
			func(ctx context.Context, c *reader.View, p *plan.Builder, in remoteTarget) error {
				return in.inspect(ctx, c, p, "docker ps")
			}).risk(safety.Low).executes().idempotent().also("dockerPsInContainer"),
		planned("pve_docker_logs_in_container", "Read a Docker log",
			"Read the end of a Docker container's log inside an LXC container, over SSH. Many programs log to stderr.", planDockerLogs).
			risk(safety.Low).executes().idempotent().also("dockerLogsInContainer"),
	)
}

type remoteTarget struct {
	CTID int64 `json:"ctid" jsonschema:"exclusiveMinimum=0" jsonschema_description:"ID of the container, on any node."`
}

type diagnosticIn struct {
	remoteTarget
	Command string `json:"command" jsonschema_description:"Exactly one of: uname -a, uptime, df -h, free -m, docker ps --format '{{.Names}} {{.Status}}'"`
}

func planDiagnostic(ctx context.Context, c *reader.View, p *plan.Builder, in diagnosticIn) error {
	if !slices.Contains(diagnosticCommands, in.Command) {
		return fail(codeUnknownDiagnostic, "Use exactly one of: "+strings.Join(diagnosticCommands, ", "), "That command is not one of the diagnostics.")
	}
	return in.inspect(ctx, c, p, in.Command)
}

type dockerLogsIn struct {
	remoteTarget
	ContainerName string `json:"containerName" jsonschema_description:"Name or ID of the Docker container."`
	Tail          int64  `json:"tail,omitempty" jsonschema:"minimum=1,maximum=2000" jsonschema_description:"Number of lines. Default 200."`
}

func planDockerLogs(ctx context.Context, c *reader.View, p *plan.Builder, in dockerLogsIn) error {
	if !dockerName().MatchString(in.ContainerName) {
		return fail(codeBadDockerName, "Give a name or ID from pve_docker_ps_in_container.",
			"A Docker name has up to 128 letters, digits, dots, dashes and underscores, and starts with a letter or digit.")
	}
	return in.inspect(ctx, c, p, fmt.Sprintf("docker logs --tail %d %s", cmp.Or(in.Tail, 200), in.ContainerName))
}

type remoteCommandIn struct {
	remoteTarget
	Command        string `json:"command" jsonschema_description:"Command line, for a bash login shell, or sh where there is no bash."`
	TimeoutSeconds int64  `json:"timeoutSeconds,omitempty" jsonschema:"minimum=1,maximum=600" jsonschema_description:"Seconds until the command is ended. Default 40."`
}

func planRemoteCommand(ctx context.Context, c *reader.View, p *plan.Builder, in remoteCommandIn) error {
	return in.run(ctx, c, p, ops.Exec{Line: in.Command, Timeout: time.Duration(cmp.Or(in.TimeoutSeconds, 40)) * time.Second})
}

// inspect runs a line that we wrote, and that changes nothing.
func (in remoteTarget) inspect(ctx context.Context, c *reader.View, p *plan.Builder, line string) error {
	return in.run(ctx, c, p, ops.Exec{Line: line, Timeout: inspectionLimit, ReadOnly: true})
}

func (in remoteTarget) run(ctx context.Context, c *reader.View, p *plan.Builder, command ops.Exec) error {
	g, err := ops.Container(ctx, c, in.CTID)
	if command.Shell = "login"; err != nil {
		return err
	}
	return command.Record(ctx, c, p.Report(remoteReport(none{})), g)
}

type remoteOutput struct {
	Stdout    string `json:"stdout"`
	Node      string `json:"node"`
	Route     string `json:"route"`
	Stderr    string `json:"stderr,omitempty"`
	ExitCode  int    `json:"exitCode,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
}

var remoteReport = ops.Reporter("nandi-command", func(_ context.Context, _ *reader.View, _ none, outcome plan.Outcome) (string, error) {
	ran, limit := outcome.Last().Output, outcome.Last().Command.Timeout
	stdout, stderr, cut := text.Streams(ran.Stdout, ran.Stderr)
	out := remoteOutput{Stdout: stdout, Node: ran.Node, Route: ran.Route, Stderr: stderr, ExitCode: ran.ExitCode, Truncated: cut || ran.Truncated}
	const notFound = 127
	switch {
	case ran.TimedOut:
		return "", fail(codeTimeout, "It may have done part of its work, so look before you repeat it.",
			"The command was told to end after %s.", limit).with(out)
	case ran.ExitCode == notFound && dockerMissing().Match(ran.Stderr):
		return "", fail(codeNoDocker, "Choose a container that runs Docker.", "The container has no docker command.").with(out)
	case ran.ExitCode != 0:
		return "", fail(codeCommandFailed, "Its output is in error.details.", "The command exited with %d.", ran.ExitCode).with(out)
	}
	return text.JSON(out)
})

// An sshCheck is a command whose output, or the lines of it that match, is the finding.
type sshCheck struct {
	name, advice string
	args         []string
	keep         lazy.Pattern
}

var sshChecks = []sshCheck{
	{name: "batch_echo", advice: "The host does not run commands for this login.", args: []string{"echo", "batch-ok"}},
	{
		name: "authorized_keys_permissions", advice: "A key login needs .ssh/authorized_keys, writable by its owner only.",
		args: []string{"stat", "-L", "-c", "%a %n", ".ssh", ".ssh/authorized_keys"},
	},
	{name: "shell", advice: "The user needs a login shell.", args: []string{"printenv", "SHELL"}},
	{
		name: "sshd_batch_related", advice: "Only root can read the settings of sshd.", args: []string{"/usr/sbin/sshd", "-T"},
		keep: lazy.Regexp(`(?m)^(pubkeyauthentication|passwordauthentication|permitrootlogin|authorizedkeysfile) .*`),
	},
}

type sshFinding struct {
	Check  string `json:"check"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

// checkSSH answers with findings even if it cannot log in, since that is what it is asked.
func checkSSH(ctx context.Context, call *tool.Call, _ struct{}) (answer, error) {
	outcome, err := call.Run(ctx, func(p *plan.Builder) error {
		for _, check := range sshChecks {
			p.Summary("Check the SSH login").Add(plan.Step{AnyExit: true, Command: &plan.Command{
				Command: sshexec.Command{Args: check.args, Timeout: inspectionLimit / 2}, Fixed: true, Level: safety.Low, Tier: safety.ReadOnly,
			}})
		}
		return nil
	})
	if err != nil {
		return answer{}, err
	}
	if errors.Is(outcome.Err, sshexec.ErrDisabled) {
		return answer{}, outcome.Err
	}
	findings, failure := make([]sshFinding, len(sshChecks)), outcome.Err
	for i, check := range sshChecks {
		switch ran := outcome.Results[i].Output.Result; {
		case ran.Route != "":
			findings[i] = check.finding(ran)
		case failure != nil:
			findings[i], failure = sshFinding{Check: check.name, Detail: failure.Error()}, nil
		default:
			findings[i] = sshFinding{Check: check.name, Detail: "Not checked, since an earlier check did not end."}
		}
	}
	return answer{Data: findings}, nil
}

func (c sshCheck) finding(ran sshexec.Result) sshFinding {
	output := string(ran.Stdout)
	switch {
	case ran.TimedOut:
		return sshFinding{Check: c.name, Detail: "The host did not answer in time."}
	case ran.ExitCode != 0:
		return sshFinding{Check: c.name, Detail: c.advice + " stderr=" + text.Shorten(strings.TrimSpace(string(ran.Stderr)), 1000)}
	case c.keep != nil:
		output = strings.Join(c.keep().FindAllString(output, -1), "\n")
	}
	return sshFinding{Check: c.name, OK: true, Detail: cmp.Or(strings.TrimSpace(output), "ok")}
}
