package core

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

func init() {
	t := tool.Change("node_exec", "Run a shell command line as root on nodes, over SSH. It bypasses every guard, so use it only where no other tool will do.", nodeExec).
		Titled("Run a command on nodes").Risks(safety.High, safety.Destructive, safety.Full).In("remote")
	t.AlwaysAsks, t.OnNodes = true, true
	offer(t)
}

type nodeExecIn struct {
	Nodes   tool.List `json:"nodes" jsonschema_description:"Comma list, or *."`
	Command string    `json:"command"`
	Timeout tool.Span `json:"timeout,omitempty" jsonschema_description:"Default 15m."`
}

func nodeExec(ctx context.Context, c *reader.View, p *plan.Builder, in nodeExecIn) error {
	if len(c.Protected) > 0 {
		return fmt.Errorf("%w: node_exec is off while PROXMOX_MCP_PROTECT is set, since nothing could keep a command on a node from the protected guests", safety.ErrRefused)
	}
	limit, err := commandLimit(in.Timeout)
	if err != nil {
		return err
	}
	if len(in.Nodes.Items()) == 0 || strings.TrimSpace(in.Command) == "" {
		return tool.BadArgument("give nodes and command.")
	}
	r, err := c.Resources(ctx)
	if err != nil {
		return err
	}
	nodes, err := r.NodesNamed(in.Nodes.Items())
	if err != nil {
		return err
	}
	// One at a time, so that a command which breaks a node breaks only one.
	var names []string
	for _, n := range nodes {
		command := sshexec.Command{Node: n.Name, Args: []string{"sh", "-c", in.Command}, Timeout: limit}
		if err := command.Validate(); err != nil {
			return tool.BadArgument("%v.", err)
		}
		if !n.Reachable() {
			p.LeaveOut(n.Name, errors.New("it is offline"))
			continue
		}
		names = append(names, n.Name)
		p.Group(plan.Group{Label: n.Name}).Add(plan.Step{Label: "run the command on " + n.Name, AnyExit: true, Role: plan.Patch, Command: &plan.Command{
			Command: command, Line: in.Command, NodeWide: true, Reason: "it runs as root on the node, past every guard of this server",
		}})
	}
	if len(names) == 0 {
		return errors.New("none of these nodes is online")
	}
	p.Summary("Run a command as root on %s", text.Some(names, 12)).Report(execReport(limit))
	if len(names) > 1 {
		p.Detail("It takes one node at a time, and stops at the first failure.")
	}
	return nil
}
