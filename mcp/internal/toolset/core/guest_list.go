package core

import "github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/fleet"

func init() { offer(fleet.Tool()) }
