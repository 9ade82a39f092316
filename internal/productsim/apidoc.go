package productsim

import (
	"encoding/json"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// APIDoc makes up an apidoc.js. Each line is "METHOD /path name:type ... | description",
// where a name that ends in ? is optional.
func APIDoc(lines ...string) []byte {
	var tree []object
	for _, line := range lines {
		head, description, _ := strings.Cut(line, " | ")
		words := strings.Fields(head)
		properties := object{}
		for _, param := range words[2:] {
			name, kind, _ := strings.Cut(param, ":")
			name, optional := strings.CutSuffix(name, "?")
			properties[name] = object{"type": kind, "optional": optional, "description": "The made-up " + name + "."}
		}
		tree = append(tree, object{"path": words[1], "info": object{words[0]: object{
			"description": description, "permissions": object{"user": "all"},
			"parameters": object{"additionalProperties": false, "properties": properties},
		}}})
	}
	src, _ := json.Marshal(tree) // it holds only strings, booleans and maps
	return []byte("const apiSchema = " + string(src) + ";\nviewer([1]);\n")
}

// SmallAPIDoc describes the operations that the simulator has for a product.
func SmallAPIDoc(product spec.Product) []byte {
	lines := []string{
		"POST /access/ticket username:string password:string | Logs in.",
		"GET /version | Tells the build.",
		"GET /access/domains | Gives the realms.",
		"GET /nodes/{node}/tasks/{upid}/status | Tells how a task is doing.",
		"GET /nodes/{node}/tasks/{upid}/log start?:integer limit?:integer | Gives what a task wrote.",
	}
	if product == spec.PDM {
		return APIDoc(append(lines,
			"GET /resources/list max-age?:integer | Gives what the remotes have.",
			"POST /pve/remotes/{remote}/qemu/{vmid}/start | Starts a VM.",
			"POST /pve/remotes/{remote}/qemu/{vmid}/stop | Cuts a VM's power.",
			"GET /pve/remotes/{remote}/tasks/{upid}/status | Tells how a remote's task is doing.",
			"GET /pve/remotes/{remote}/tasks/{upid}/log start?:integer limit?:integer | Gives what it wrote.")...)
	}
	if product == spec.PBS {
		return APIDoc(append(lines,
			"GET /admin/datastore/{store}/snapshots ns?:string | Gives the backups that are kept.",
			"GET /admin/datastore/{store}/namespace | Gives the namespaces.",
			"GET /access/permissions | Tells what the login may do.",
			"GET /admin/datastore | Gives the stores.",
			"GET /status/datastore-usage | Tells how full each store is.",
			"GET /admin/gc | Tells how each store's clean-up went.",
			"GET /admin/verify | Gives the jobs that check.",
			"GET /admin/sync sync-direction?:string | Gives the jobs that copy.",
			"GET /admin/prune | Gives the jobs that thin out.",
			"POST /admin/datastore/{store}/prune-datastore keep-last?:integer dry-run?:boolean | Thins out old backups.",
			"GET /config/datastore/{name} | Gives the settings of a store.",
			"PUT /config/datastore/{name} comment?:string verify-new?:boolean | Edits the settings of a store.")...)
	}
	return APIDoc(append(lines,
		"GET /quarantine/spam | Gives the junk that is held back.",
		"GET /quarantine/content id:string | Gives one held message.",
		"POST /quarantine/content id:string action:string | Acts on a held message.",
		"POST /nodes/{node}/backup statistic?:boolean | Saves the settings.")...)
}
