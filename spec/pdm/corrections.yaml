# What the API description of Proxmox Datacenter Manager leaves out or gets wrong. ../corrections.yaml explains the format.
format: 1

words: [OK, PBS, PVE, RRD, UPID]

fields:
  numa[n]: NUMANode

units:
  mem, maxmem, maxdisk: bytes
  uptime: seconds
  starttime, endtime: seconds since 1970

operations:
  # An upgraded connection is no JSON.
  ? GET ~/vncwebsocket, GET /pbs/remotes/{remote}/nodes/{node}/vncwebsocket, GET /pve/remotes/{remote}/nodes/{node}/vncwebsocket,
    GET /pve/remotes/{remote}/lxc/{vmid}/vncwebsocket, GET /pve/remotes/{remote}/qemu/{vmid}/vncwebsocket
  : {hand-written: true}

  POST /access/openid/auth-url: {task: false}
  POST /pbs/probe-tls, POST /pve/probe-tls, POST /remotes/remote/{id}/probe-certificate: {result: any}
  GET /pve/remotes/{remote}/cluster-nextid: {result: integer}
