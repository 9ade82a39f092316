package mcps

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/invopop/jsonschema"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

// A vmid is a guest's number, which these tools spell as a string of digits.
type vmid string

func (vmid) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Pattern: `^\d+$`}
}

// UnmarshalJSON refuses what [vmid.Int] could not return.
func (id *vmid) UnmarshalJSON(encoded []byte) error {
	var digits string
	if err := json.Unmarshal(encoded, &digits); err != nil {
		return err
	}
	const least, most = 100, 999_999_999
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || n < least || n > most {
		return fmt.Errorf("a VMID is a number from %d to %d", least, most)
	}
	*id = vmid(strconv.FormatInt(n, 10))
	return nil
}

// Int returns 0 for a VMID that was left out.
func (id vmid) Int() int64 {
	n, _ := strconv.ParseInt(string(id), 10, 64)
	return n
}

type none struct{}

type node struct {
	Node string `json:"node" jsonschema_description:"Name of the node."`
}

type guest struct {
	Node string `json:"node" jsonschema_description:"Node that hosts the guest."`
	VMID vmid   `json:"vmid" jsonschema_description:"ID of the guest, such as 100."`
}

func (in guest) as(kind reader.Kind) reader.Guest {
	return reader.GuestAt(kind, in.Node, in.VMID.Int())
}

// noEquivalent refuses an argument that proxmox-mcps took and Proxmox does not have.
func noEquivalent(argument, instead string) error {
	return tool.BadArgument("%s has no equivalent in Proxmox: %s.", argument, instead)
}
