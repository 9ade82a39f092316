// Package proxmoxapi is a typed client for the Proxmox VE API, with a method for
// each operation, generated from Proxmox's own description of it.
//
//	pve, err := proxmoxapi.New("pve.example.com",
//		proxmoxapi.WithToken("ops@pve!ci", secret),
//		proxmoxapi.WithFingerprint(fingerprint))
//	...
//	web, err := pve.Guest(ctx, "web-01")
//	...
//	err = web.Start(ctx)
//
// A [Guest] has the everyday jobs, and the generated methods have everything.
// The packages pbs and pdm are for Backup Server and Datacenter Manager.
//
// # Finding a method
//
// A method's name is its path and then its HTTP method. /nodes/{node} becomes
// Node, and is left out before Qemu and LXC. A path parameter at the end adds Item.
//
//	GET    /cluster/resources                ClusterResourcesGet
//	GET    /nodes/{node}/status              NodeStatusGet
//	PUT    /nodes/{node}/qemu/{vmid}/config  QemuConfigPut
//	DELETE /nodes/{node}/qemu/{vmid}         QemuItemDelete
//
// Optional parameters are pointers, so write new(true) or new(int64(4)). Indexed
// keys such as net0 are maps, and property strings are structs. What a result's
// type does not know is kept in its Extra field. [Client.Do] reaches endpoints
// that are newer than the methods.
//
// # Tasks
//
// A method that returns a [UPID] has only begun its work. [Client.Wait] follows
// the task, and returns a [*TaskError] if it fails.
//
// # Errors
//
// A failed request is an [*Error]. Proxmox answers 500 for most failures, so
// test for [ErrNotFound] and its siblings with [errors.Is].
//
// Reads are retried, and move to another address of the cluster if one fails. A
// write is never sent twice unless it cannot have arrived. When its answer is
// lost, the error is [ErrOutcomeUnknown].
//
// # Testing
//
// Package [github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim] is a simulated
// cluster, on which the examples run. [Over] puts the methods on a [Doer] of your own.
package proxmoxapi
