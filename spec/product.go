package spec

import "net/http"

// A Product is one of Proxmox's servers. The zero value is Proxmox VE.
type Product int

// The products whose API descriptions can be read.
const (
	PVE Product = iota // Proxmox VE
	PBS                // Proxmox Backup Server
	PMG                // Proxmox Mail Gateway
	PDM                // Proxmox Datacenter Manager
)

// String returns the product's full name.
func (p Product) String() string {
	switch p {
	case PBS:
		return "Proxmox Backup Server"
	case PMG:
		return "Proxmox Mail Gateway"
	case PDM:
		return "Proxmox Datacenter Manager"
	default:
		return "Proxmox VE"
	}
}

// Catalog returns what is known of the product without a host's description:
// [Embedded] for Proxmox VE, and for the others only how to follow a task.
func (p Product) Catalog() *Catalog {
	if p == PVE {
		return Embedded()
	}
	var operations []*Operation
	for _, path := range []string{"/nodes/{node}/tasks/{upid}/log", "/nodes/{node}/tasks/{upid}/status"} {
		params := &Schema{Type: "object", Properties: map[string]*Schema{"node": {Type: "string"}, "upid": {Type: "string"}}}
		operations = append(operations, &Operation{Product: p, Method: http.MethodGet, Path: path, Params: params, Result: &Schema{}})
	}
	c := newCatalog(operations)
	c.product = p
	return c
}
