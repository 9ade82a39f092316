# What the API description of Proxmox Backup Server leaves out or gets wrong. ../corrections.yaml explains the format.
format: 1

words: [GC, NS, OK, RRD, S3, UPID]

units:
  backup-time, last-backup, starttime, endtime, last-run-endtime, next-run: seconds since 1970

types:
  LogLine: {n: integer, t: string}
  SyncAttributes: property-string
  SyncDefaults: property-string
  DatastoreNotify: property-string
  DatastoreTuning: property-string
  MaintenanceMode: property-string

# What is read can be changed and written back.
below:
  /config/access: {sync-attributes: SyncAttributes, sync-defaults-options: SyncDefaults}
  /config/datastore: {notify: DatastoreNotify, tuning: DatastoreTuning, maintenance-mode: MaintenanceMode}

operations:
  # Files and upgraded connections are no JSON.
  ? GET /admin/datastore/{store}/download, GET /admin/datastore/{store}/download-decoded,
    GET /admin/datastore/{store}/pxar-file-download, POST /admin/datastore/{store}/upload-backup-log,
    GET ~/vncwebsocket, GET /backup, GET /reader
  : {hand-written: true}

  # These start a task, and declare no result.
  ? POST /admin/prune/{id}/run, POST /admin/sync/{id}/run, POST /admin/verify/{id}/run, POST /pull, POST /push,
    POST /tape/backup/{id}, PUT ~/network, POST ~/certificates/acme/certificate, PUT ~/certificates/acme/certificate,
    POST ~/services/{service}/reload, POST ~/services/{service}/restart, POST ~/services/{service}/start,
    POST ~/services/{service}/stop, POST /config/datastore, DELETE /config/datastore/{name}, POST /config/acme/account,
    PUT /config/acme/account/{name}, DELETE /config/acme/account/{name}
  : {result: string, task: true}

  POST /access/openid/auth-url, POST /admin/datastore/{store}/namespace, POST /config/tape-encryption-keys: {task: false}

  GET /admin/datastore/{store}/notes, GET /admin/datastore/{store}/group-notes: {result: string}
  GET /access/permissions: {result: {$values: {$values: boolean}}}
  GET /admin/datastore/{store}/protected: {result: boolean}
  GET /admin/datastore/{store}/active-operations: {result: {read: integer, write: integer}}
  GET /admin/datastore/{store}/snapshots:
    result: [{files: [{filename: string, size: integer, crypt-mode: string}]}]
  GET ~/tasks/{upid}/log: {result: [LogLine]}
