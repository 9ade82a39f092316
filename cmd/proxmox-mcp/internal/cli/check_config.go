package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp"
)

const errBadConfig = exitStatus(2)

type configReport struct {
	OK       bool             `json:"ok"`
	Mistakes []string         `json:"mistakes"`
	Warnings []string         `json:"warnings"`
	Settings *configSummary   `json:"settings,omitempty"`
	Others   []*configSummary `json:"others,omitempty"` // of the further clusters
}

// A configSummary holds no secret.
type configSummary struct {
	Source      string   `json:"source"`
	EnvFile     string   `json:"env_file,omitempty"`
	Hosts       []string `json:"hosts"`
	User        string   `json:"user"`
	Login       string   `json:"login"`
	Certificate string   `json:"certificate"`
	Toolsets    []string `json:"toolsets"`
	Tools       int      `json:"tools"`
	Tier        string   `json:"tier"`
	Approval    string   `json:"approval"`
	SSH         string   `json:"ssh"`
	Transport   string   `json:"transport"`
	TimeoutMS   int      `json:"timeout_ms"`
	Retries     int      `json:"retry_max"`
	RetryBaseMS int      `json:"retry_base_ms"`
	JobStore    string   `json:"job_store"`
	JobTTLHours int      `json:"job_ttl_hours"`
	LogLevel    string   `json:"log_level"`
	StateDir    string   `json:"state_dir"`
}

func (a *App) checkConfigCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "check-config",
		Short:   "Check the settings without contacting Proxmox",
		Long:    "Check the settings without contacting Proxmox, and show what a server would use. With mistakes it exits with 2.",
		Example: "  proxmox-mcp check-config\n  proxmox-mcp check-config --env-file lab.env --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			report := a.checkConfig()
			if !asJSON {
				a.printConfigReport(report)
			} else if err := a.printJSON(report); err != nil {
				return err
			}
			if !report.OK {
				return errBadConfig
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	a.addSettingsFlags(cmd)
	return cmd
}

// checkConfig builds the server, so that it finds what a start would find.
func (a *App) checkConfig() configReport {
	settings, mistakes := a.sources().Load()
	var log bytes.Buffer
	server, err := mcp.FromSettings(settings, slog.New(slog.NewJSONHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn})))
	report := configReport{Mistakes: []string{}, Warnings: messagesOf(&log)}
	if err != nil {
		report.Warnings = append(report.Warnings, settings.Warnings...)
	} else {
		err = server.Close()
	}
	tools, toolsErr := mcp.Tools(settings.Offered())
	for _, mistake := range config.Split(config.Join(mistakes, errors.Join(err, toolsErr))) {
		report.Mistakes = append(report.Mistakes, mistake.Error())
	}
	if report.OK = len(report.Mistakes) == 0; report.OK {
		all := lo.Map(settings.All(), func(one config.Settings, _ int) *configSummary { return summarizeConfig(one, len(tools)) })
		report.Settings, report.Others = all[0], all[1:]
	}
	return report
}

func messagesOf(log *bytes.Buffer) []string {
	messages := []string{}
	var record struct{ Msg string }
	for decoder := json.NewDecoder(log); decoder.Decode(&record) == nil; {
		messages = append(messages, record.Msg)
	}
	return messages
}

func summarizeConfig(s config.Settings, tools int) *configSummary {
	summary := &configSummary{
		Source: s.Origin.String(), EnvFile: s.Origin.EnvFile, User: s.User, Login: "token " + s.Token().ID(), Certificate: certificateCheck(s.Connection),
		Toolsets: s.Toolsets, Tools: tools, Tier: s.Tier.String(), Approval: string(s.ApprovalMode()), SSH: sshLogin(s),
		TimeoutMS: int(s.TimeoutMS), Retries: int(s.Retries), RetryBaseMS: int(s.RetryBaseMS),
		JobStore: string(s.JobStore), JobTTLHours: int(time.Duration(s.JobTTLHours).Hours()),
		LogLevel: strings.ToLower(s.LogLevel.String()), StateDir: s.StateDir,
	}
	if summary.Transport = string(s.HTTP.Transport); s.HTTP.Enabled() {
		summary.Transport += " on " + s.HTTP.Address() + lo.Ternary(s.HTTP.Issuer == "", "", ", with OAuth by "+s.HTTP.Issuer)
	}
	if s.Password != "" {
		summary.Login = "password"
	}
	for _, host := range s.Hosts() {
		summary.Hosts = append(summary.Hosts, net.JoinHostPort(host.Name, strconv.Itoa(host.Port)))
	}
	return summary
}

func certificateCheck(c config.Connection) string {
	switch {
	case c.Fingerprint != "":
		return "pinned by fingerprint"
	case c.CAFile != "":
		return "checked against " + c.CAFile
	case bool(c.VerifySSL):
		return "checked against the system's authorities"
	}
	return "not checked"
}

func sshLogin(s config.Settings) string {
	if shell, err := s.Shell(nil); err != nil || !shell.Configured() {
		return "off"
	}
	ssh := s.SSH.Config(s.Host, nil)
	with := "the agent or a usual key"
	if ssh.Password != "" {
		with = "a password"
	}
	return fmt.Sprintf("%s@%s with %s", ssh.Entry.User, net.JoinHostPort(ssh.Entry.Address, strconv.Itoa(ssh.Entry.Port)), cmp.Or(ssh.KeyFile, with))
}

func (a *App) printConfigReport(report configReport) {
	if s := report.Settings; s == nil {
		fmt.Fprintf(a.Err, "[FAIL] The configuration has mistakes:\n\n%s\n", indent(strings.Join(report.Mistakes, "\n"), "  "))
	} else {
		fmt.Fprint(a.Out, "[OK] Configuration is valid.\n\n")
		for _, row := range [][2]string{
			{"Proxmox", s.User + "@" + strings.Join(s.Hosts, ", ")}, {"From", s.Source}, {"Env file", s.EnvFile},
			{"Login", s.Login}, {"Certificate", s.Certificate},
			{"Toolsets", fmt.Sprintf("%s (%d tools)", strings.Join(s.Toolsets, ", "), s.Tools)}, {"Tier", s.Tier}, {"Approval", s.Approval},
			{"Transport", s.Transport}, {"SSH", s.SSH}, {"Timeout", fmt.Sprintf("%dms", s.TimeoutMS)}, {"Retry max", fmt.Sprintf("%d (base %dms)", s.Retries, s.RetryBaseMS)},
			{"Job store", s.JobStore}, {"Job TTL", fmt.Sprintf("%dh", s.JobTTLHours)}, {"Log level", s.LogLevel}, {"State folder", s.StateDir},
		} {
			if row[1] != "" {
				fmt.Fprintf(a.Out, "  %s: %s\n", row[0], row[1])
			}
		}
		for _, other := range report.Others {
			fmt.Fprintf(a.Out, "\n  Also: %s@%s, tier %s, certificate %s\n  From: %s\n", other.User, strings.Join(other.Hosts, ", "), other.Tier, other.Certificate, other.Source)
		}
	}
	for _, warning := range report.Warnings {
		fmt.Fprintln(a.Err, "[WARN]", warning)
	}
}
