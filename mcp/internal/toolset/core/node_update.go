package core

import "github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/update"

func init() { offer(update.Tool()) }
