package core

import "github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/drill"

func init() { offer(drill.Tool()) }
