package core

import "github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/capacity"

func init() { offer(capacity.Tool()) }
