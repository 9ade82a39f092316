package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

func (e *exam) ssh(ctx context.Context) []Finding {
	s := e.settings.SSH
	asked := e.Container != 0 || slices.Contains(e.Checks, "remote-op")
	switch {
	case s.Strategy == sshexec.Disabled && e.Container == 0:
		return []Finding{skip("SSH is disabled. Only commands in containers and a few node tools need it")}
	// A key that merely lies in ~/.ssh does not say that SSH is wanted.
	case !asked && e.settings.Hooks.SSH == nil && cmp.Or(s.Host, s.KeyFile, s.Password) == "":
		return []Finding{skip("SSH is not set up. Only commands in containers and a few node tools need it. To try your default keys, add --check ssh")}
	}
	shell, err := e.settings.Shell(e.api)
	if err == nil {
		defer shell.Close()
		err = runNothing(ctx, shell, sshexec.Command{})
	}
	if err != nil {
		return []Finding{red(fmt.Sprintf("Check %s and the port, user and key beside it. `proxmox-mcp bootstrap --new-ssh-key` makes a key and prints how to authorise it. "+
			"SSH is optional: without its settings only commands in containers and a few node tools fail.", e.setting("PROXMOX_SSH_HOST", "sshHost")), "%v", err)}
	}
	online, _, err := e.members(ctx)
	if err != nil {
		return []Finding{red(tryAgain, "%v", err)}
	}
	findings := eachNode(ctx, online, "ran a command over SSH", func(ctx context.Context, node string) (string, error) {
		return "Say where that node is in " + e.setting("PROXMOX_SSH_HOST_OVERRIDES", "sshNodes") + ", or check that the entry host can run `ssh " + node + "`.",
			runNothing(ctx, shell, sshexec.Command{Node: node})
	})
	return append(findings, e.container(ctx, shell))
}

func (e *exam) container(ctx context.Context, shell *sshexec.Client) Finding {
	if e.Container == 0 {
		return skip("no command was tried in a container. To try one, add --ctid with its VMID")
	}
	resources, err := e.api.ClusterResourcesGet(ctx)
	if err != nil {
		return red(tryAgain, "%v", err)
	}
	at := slices.IndexFunc(resources, func(r proxmoxapi.ClusterResource) bool {
		return r.Type == "lxc" && r.VMID != nil && *r.VMID == e.Container
	})
	if at < 0 {
		return red("Give --ctid the VMID of a running container that the token may see.", "the token sees no container %d", e.Container)
	}
	if err := runNothing(ctx, shell, sshexec.Command{Node: resources[at].Node, Container: e.Container}); err != nil {
		return red("Start the container, and log in over SSH as root, since pct needs it.", "container %d on %s: %v", e.Container, resources[at].Node, err)
	}
	return green("container %d on %s ran a command", e.Container, resources[at].Node)
}

// runNothing runs true where the command says.
func runNothing(ctx context.Context, shell *sshexec.Client, command sshexec.Command) error {
	command.Args, command.Timeout = []string{"true"}, patience
	result, err := shell.Run(ctx, command)
	switch {
	case err != nil:
		return err
	case result.TimedOut:
		return errors.New("the command did not end")
	case result.ExitCode != 0:
		return fmt.Errorf("exit code %d: %.300s", result.ExitCode, strings.TrimSpace(string(result.Stderr)))
	}
	return nil
}
