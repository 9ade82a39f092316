package spec

import (
	"net/http"
	"strings"
)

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

// Catalog returns what is known of the product without a host's description: [Embedded]
// for Proxmox VE, and for the others only the reads that follow a task or make a report.
func (p Product) Catalog() *Catalog {
	if p == PVE {
		return Embedded()
	}
	var operations []*Operation
	for path := range strings.FieldsSeq(everyProductsReads + " " + ownReads[p]) {
		params := &Schema{Type: "object", Properties: map[string]*Schema{}}
		for part := range strings.SplitSeq(path, "/") {
			if name := strings.Trim(part, "{}"); name != part {
				params.Properties[name] = &Schema{Type: "string"}
			}
		}
		operations = append(operations, &Operation{Product: p, Method: http.MethodGet, Path: path, Params: params, Result: &Schema{}})
	}
	c := newCatalog(operations)
	c.product = p
	return c
}

const everyProductsReads = "/version /nodes/{node}/tasks/{upid}/log /nodes/{node}/tasks/{upid}/status"

var ownReads = map[Product]string{
	PBS: `/access/permissions /status/datastore-usage /admin/datastore /admin/gc /admin/verify /admin/sync /admin/prune
		/admin/datastore/{store}/namespace /admin/datastore/{store}/snapshots`,
	PDM: `/resources/list /pve/remotes/{remote}/tasks/{upid}/log /pve/remotes/{remote}/tasks/{upid}/status
		/pbs/remotes/{remote}/tasks/{upid}/log /pbs/remotes/{remote}/tasks/{upid}/status`,
}
