# What Proxmox's API description leaves out or gets wrong, and how its names are spelled in Go.
# `make generate` lays this file over every merged release. The sections apply in this order:
#
#   formats     A named format that is really a property string: its shape.
#   below       A path prefix, then parameters and result fields of any operation below it. These entries only
#               name and annotate: one that would add a field or change its type does not apply.
#   operations  "METHOD path", then any of:
#                 params: {name: shape}   only for parameters that the release has
#                 result: shape
#                 task: false             the string that this write returns is not a UPID
#                 name: GoName            in place of the derived method name
#                 hand-written: true      generate no method
#   units       The unit of a result's number with that key, where Proxmox names none.
#
# In a path, ~ stands for /nodes/{node}. A key may list several operations or fields, with commas between them.
#
# A shape is laid over what Proxmox declares, so it says only what differs. It is one of:
#
#   [shape]          A list of that.
#   {field: shape}   An object with these fields added or changed, or a property string with these keys. An added
#                    field is optional. "$" holds words for the object itself, and "$values" the shape of its other
#                    keys. An object with nothing but "$values" is a Go map.
#   words            Applied from left to right:
#     string, integer, number, boolean, object, any, nothing, property-string      set the type
#     TypeName       Applies that entry of "types". An object or property string also takes the name, and all that
#                    share a name share one Go struct, with the fields of all. A type may contain itself.
#     replace        Forgets what Proxmox declares.
#     drop           Removes the field. since=9.1 removes it from earlier releases.
#     required, optional, default-key, enum=a|b, min=0, max=9, default=x, format=x, pattern=x, requires=key
#     params-of=POST:/storage   Adds that operation's parameters, except delete, as optional fields.
#     max-index=31   The highest n of a family such as net[n].
#     encoding=      percent: the text is percent-encoded. bytes: each code point is one byte. object: this property
#                    string arrives as a JSON object, which is implied where Proxmox declares an object.
#                    named: this default key is written with its name all the same.
#
# The spec pins the Go names and types that it has once given out, so an edit here adds to the client but does not
# change it. docs/regenerating.md says how to lift the pins.
format: 1

units:
  mem, maxmem, maxdisk, memtotal, memused, swaptotal, swapused, maxswap, roottotal, rootused, total-bytes, used-bytes: bytes
  uptime: seconds
  starttime, endtime, ctime, snaptime, last_sync, last_try, next_sync, next-run, notafter, notbefore: seconds since 1970

# Words that Go names spell in another way than with one capital. Digits may follow a word.
words: [
  ACL, ACME, ACMEDomain, ACPI, ACR, AIO, AltNames, AMD, API, APIToken, APIVersion, APLInfo, AppID, APT, ARCSize, ARP,
  ASN, AuthID, AuthKey, AuthSupported, AutoCreate, AW, BalloonInfo, BGP, BIOS, BlockSize, BlockStat, BlueStore,
  BootDisk, BPS, BuildCommit, BusNum, BWLimit, CA, CAA, CAPath, CDROM, CephX, CertKey, CheckTime, CICustom, CID, CIDR,
  CIFS, CIPassword, CIType, CIUpgrade, CIUser, CloudInit, ClusterName, CMode, CPU, CPUInfo, CPULimit, CPUs, CPUType,
  CPUUnits, CRM, CRS, CRUSH, CSNP, CT, CTime, DB, DBDev, DBus, DevNum, DevPath, DHCP, DirExists, DirID, DiskRead,
  DiskWrite, DN, DNS, DNSZone, DNSZonePrefix, DP, DPort, DRAID, DriveName, DumpDir, EAB, EBGP, ECProfile, EFIDisk,
  EFIType, EndCursor, EndTime, ExitCode, ExitNodes, ExitStatus, ExtractConfig, FD, FilePath, FirstName, FolderSharing,
  FP, FreeMem, FRR, FS, FSFreeze, FSID, FSInfo, FSMap, FSTrim, GID, GlusterFS, GMT, GPT, GroupID, GW, HA, HashPSPool,
  HAState, HB, HealthOnly, HG, HMAC, HostNodes, HostPCI, HotStandby, HTTP, HugePages, HV, HVM, HWAddr, ICMP, ID, IDE,
  IDList, IGD, InfluxDBProto, InfoPage, InitGPT, IO, IOMMUGroup, IONice, IOPS, IOThread, IOWait, IP, IPAM, IPAMs,
  IPConfig, IPFilter, IPs, IPSet, IPVersion, ISCSI, ISCSIProvider, ISIS, ISO, IVShmem, JobNum, KB, KeepAttrs,
  KeepHugePages, KID, KRBD, KSM, KVersion, KVM, LastEntries, LastName, LDAP, LinkNumber, LIO, LoadAvg, LocalTime,
  LockWait, LRM, LV, LVCount, LVM, LVMThin, LXC, MAC, MACAddr, MACFilter, MailNotification, ManageURL, MasterKey,
  MaxCPU, MaxDisk, MaxFiles, MaxMem, MaxSwap, MBps, MD5Sum, MDev, MDS, MemAvailable, MemHost, MemTotal, MemUsed, MgrMap,
  MHz, MigrateAll, MigratedFrom, MIMEType, MonHost, MonID, MonMap, MountOptions, MountPoint, MoveTo, MP, MS, MTime, MTU,
  MTunnel, MTunnelWebSocket, ND, NDP, NetIn, NetOut, NewID, NextDueDate, NextHop, NextHops, NextID, NF, NFS, NFTables,
  NICs, NoBackfill, NoCheck, NoCOW, NodeID, NoDelete, NodeList, NoDown, NoFailback, NoIn, NoMatch, NoOut, NoPGChange,
  NoRebalance, NoRecover, NoScrub, NoSizeChange, NoSmurfs, NotAfter, NotBefore, NoTierAgent, NoUp, NoWriteCache, NS,
  NUMA, ObjectStore, OCI, OpenID, OS, OSD, OSDEncrypted, OSDID, OSDMap, OSDs, OSDType, OSInfo, OSTemplate, OSType, OTel,
  OTP, OVS, PBS, PCI, PCIe, PEM, PG, PGMap, PGP, PGs, PhysDev, PID, PluginType, PoolID, PressureCPUFull,
  PressureCPUSome, PressureIOFull, PressureIOSome, PressureMemoryFull, PressureMemorySome, PrivSep, ProdID, ProductName,
  PruneBackups, PStart, PubKey, PVE, PVEVersion, QMPStatus, RAdv, RAIDLevel, RAM, RateLimit, RegDate, RepoID, RError,
  ReverseDNS, ReverseMaskV6, ReverseV6Mask, RNG, RO, RoleID, ROMBar, ROMFile, RootFS, RootTotal, RootUsed, RP, RPM, RRD,
  RRDData, RT, RunningCPU, RunningMachine, RW, RX, SafeRemove, SAN, SATA, SaveVM, SCSI, SCSIBlock, SCSIHW, SDN,
  SearchDomain, SecAuth, SecureBoot, SendKey, ServerID, SEV, SHA512Sum, SID, SkipLock, SkipSMART, SKU, SMART, SMBIOS,
  SMBVersion, SMP, SMT, SMTP, SnapState, SnapTime, SNAT, SpiceProxy, SpiceShell, SPort, SSD, SSH, SSHKeys,
  SSL, SSLVersion, StartAll, StartCursor, StartDate, StartTime, StateStorage, StateURI, StatusFilter, StatusMsg,
  StdExcludes, StepSize, StopAll, StopWait, STP, SuspendAll, SvcNodeIP, SwapTotal, SwapUsed, SYNFlood, SysName,
  TargetStorage, TCP, TCPFlags, TDF, TDX, TermProxy, TFA, TG, ThinPool, TLS, TmpDir, ToDisk, TokenID, TOS, TOTP, TPG,
  TPMState, TTL, TTY, TunnelIP, TX, TypeFilter, U2F, UGID, UID, UnitFile, UPID, URI, URL, USB, USBPath, UserFilter,
  UserID, UserInfo, UTC, UUID, VCPUs, VendID, VG, VGA, VGName, VideoStreaming, VIDs, VIOMMU, VirtioFS, VLAN, VLANAware,
  VLANs, VM, VMGenID, VMID, VMs, VMState, VMStateStorage, VMType, VNC, VNCProxy, VNCShell, VNCTicket, VNCWebSocket,
  VNet, VNets, VolID, VolName, VRF, VXLAN, WakeOnLAN, WAL, WALDev, WebAuthn, WebSocket, WError, WipeDisk, WWN, ZFS,
]

# Go names of fields, by wire name or by Type.wire-name.
fields:
  numa[n]: NUMANodes # beside numa
  QemuNet.macaddr: MAC
  LXCNet.hwaddr: MAC
  LogLine.n: Number
  LogLine.t: Text
  nodeep-scrub: NoDeepScrub
  caaIdentities: CAAIdentities
  blfsdev: BlueFSDev

types:
  # Property strings whose keys Proxmox declares
  ACMEConfig: property-string
  ACMEDomain: property-string
  BandwidthLimits: property-string
  CephErasureCoding: property-string
  ClusterCRS: property-string
  ClusterHA: property-string
  ClusterLink: property-string
  ClusterMigration: property-string
  ClusterNextID: property-string
  ClusterNotify: property-string
  ClusterReplication: property-string
  ClusterTagAccess: property-string
  ClusterTagStyle: property-string
  ClusterU2F: property-string
  ClusterWebAuthn: property-string
  DirMapping: property-string
  FabricInterface: property-string
  FirewallLogRateLimit: property-string
  LXCDevice: property-string
  LXCFeatures: property-string
  LXCMountPoint: property-string
  LXCNet: property-string
  LXCUnusedVolume: property-string
  PCIMapping: property-string
  QemuAgent: property-string
  QemuAudio: property-string
  QemuDisk: property-string
  QemuEFIDisk: property-string
  QemuIVShmem: property-string
  QemuMachine: property-string
  QemuMemory: property-string
  QemuMeta: property-string
  QemuNet: property-string
  QemuNUMANode: property-string
  QemuSpiceEnhancements: property-string
  QemuTPMState: property-string
  QemuUnusedDisk: property-string
  QemuUSB: property-string
  QemuVGA: property-string
  QemuVirtioFS: property-string
  USBMapping: property-string
  WakeOnLAN: property-string
  ZFSDRAID: property-string

  # Property strings for which it gives only the name of a format
  BackupFleecing:
    $: property-string
    enabled: boolean default-key default=0
    storage: string format=pve-storage-id
  BackupPerformance:
    $: property-string
    max-workers: integer min=1 max=256 default=16
    pbs-entries-max: integer min=1 default=1048576
  DHCPRange:
    $: property-string
    start-address, end-address: string required format=ip
  PruneBackups:
    $: property-string
    keep-all: boolean
    keep-last, keep-hourly, keep-daily, keep-weekly, keep-monthly, keep-yearly: integer min=0
  QemuBoot:
    $: property-string
    legacy: string default-key pattern=[acdn]{1,4}
    order: string format=pve-qm-bootdev-list
  QemuCICustom:
    $: property-string
    meta, network, user, vendor: string format=pve-volume-id
  QemuCPU:
    $: property-string
    cputype: string default-key default=kvm64
    flags, reported-model: string
    guest-phys-bits: integer min=32 max=64 since=9.0
    hidden: boolean default=0
    hv-vendor-id: string pattern=[a-zA-Z0-9]{1,12}
    phys-bits: string format=pve-phys-bits
  QemuHostPCI:
    $: property-string
    host: string default-key
    mapping: string format=pve-configid
    driver: string enum=vfio|keep default=vfio since=9.1
    legacy-igd, pcie, x-vga: boolean default=0
    mdev: string pattern=[^/\.:]+
    rombar: boolean default=1
    romfile: string pattern=[^,;]+
    device-id, vendor-id, sub-device-id, sub-vendor-id: string pattern=0x[0-9a-fA-F]{4}
  QemuIPConfig:
    $: property-string
    ip: string format=pve-ipv4-config
    gw: string format=ipv4 requires=ip
    ip6: string format=pve-ipv6-config
    gw6: string format=ipv6 requires=ip6
  QemuRNG:
    $: property-string
    source: string default-key required enum=/dev/urandom|/dev/random|/dev/hwrng
    max_bytes: integer default=1024
    period: integer default=1000
  QemuSEV:
    $: property-string
    type: string default-key required enum=std|es|snp
    allow-smt: boolean default=1
    kernel-hashes, no-debug, no-key-sharing: boolean default=0
  QemuSMBIOS:
    $: property-string
    uuid: string pattern=[a-fA-F0-9]{8}(?:-[a-fA-F0-9]{4}){3}-[a-fA-F0-9]{12}
    base64: boolean
    family, manufacturer, product, serial, sku, version: string pattern=[A-Za-z0-9+/]+={0,2}
  QemuTDX:
    $: property-string
    type: string default-key required enum=tdx
    attestation: boolean required default=1
    vsock-cid: integer min=2 default=2
    vsock-port: integer min=0 default=4050
  QemuWatchdog:
    $: property-string
    model: string default-key enum=i6300esb|ib700 default=i6300esb
    action: string enum=reset|shutdown|poweroff|pause|debug|none
  RealmSyncOptions:
    $: property-string
    enable-new: boolean default=1
    full, purge: boolean
    remove-vanished: string
    scope: string enum=users|groups|both
  RealmTFA:
    $: property-string
    type: string required enum=yubico|oath
    digits: integer min=6 max=8 default=6
    id, key, url: string
    step: integer min=10 default=30
  RemoteEndpoint:
    $: property-string
    apitoken, host: string required
    fingerprint: string
    port: integer
  Startup:
    $: property-string
    order: integer default-key min=0 encoding=named # Proxmox stores the text as it comes
    up, down: integer min=0

  # Results. Their undeclared fields come from Proxmox's handlers, from recorded answers, and for the guest agent
  # from QEMU's protocol reference.
  DirectoryEntry: # each directory names its children in one of these
    cmd, id, method, name, subdir, type: string
  LogLine: object
  RRDImage: object
  Version:
    console, keyboard: string

  # Cluster
  ClusterResource:
    host-arch: string
  ClusterStatusEntry: object
  ClusterLogEntry:
    id, msg, node, tag, user: string
    pid, pri, time, uid: integer
  ClusterOptions:
    $: params-of=PUT:/cluster/options
    allowed-tags, registered-tags: [string]
    crs, ha, migration, next-id, notify, replication, tag-style, u2f, webauthn: encoding=object
    user-tag-access: replace UserTagAccess
  UserTagAccess: {user-allow: string, user-allow-list: [string]}
  CorosyncNode:
    name, node: string
    nodeid, quorum_votes: integer
    ring0_addr, ring1_addr, ring2_addr, ring3_addr, ring4_addr, ring5_addr, ring6_addr, ring7_addr: replace string
  CorosyncTotem:
    cluster_name, ip_version, link_mode, secauth: string
    config_version, version: integer
    interface: {$values: CorosyncLink}
  CorosyncLink:
    knet_link_priority, linknumber: integer
  QDeviceStatus:
    Algorithm, Echo reply, Last poll call, Model, QNetd host, State, Tie-breaker: string
  Pool:
    members: [ClusterResource]
  MetricServer:
    $: params-of=POST:/cluster/metrics/server/{id}
    token: drop
  MetricSample: object
  MappingCheck:
    message, severity: string
  MappedDir:
    $: replace params-of=POST:/cluster/mapping/dir
    digest, type: string
    checks: [MappingCheck]
  MappedPCI:
    $: replace params-of=POST:/cluster/mapping/pci
    digest, type: string
    checks: [MappingCheck]
  MappedUSB:
    $: replace params-of=POST:/cluster/mapping/usb
    digest, type: string
    errors: [MappingCheck]
  ACMEAccount:
    account: ACMERegistration
  ACMERegistration: {contact: [string], createdAt: string, orders: string, status: string}
  ACMEPlugin: object
  GotifyEndpoint: object
  SendmailEndpoint: object
  SMTPEndpoint: object
  WebhookEndpoint: object
  NotificationMatcher: object

  # Tasks
  TaskEntry:
    id, node, status, tokenid, type, user: string
    endtime, pid, pstart, starttime: integer
    saved: boolean
  TaskStatus:
    tokenid: string

  # Access
  Realm:
    $: params-of=POST:/access/domains
    check-connection, password: drop
    digest: string
  RealmSyncJob:
    $: params-of=POST:/cluster/jobs/realm-sync/{id}
    type: string
  Ticket:
    NeedTFA: boolean
    cap: {$: replace, $values: {$values: boolean}}
  ACLEntry: object
  APIToken: object
  TFAEntry: object

  # Nodes
  NodeEntry:
    id, type: string
    disk, maxdisk: integer
  NodeStatus:
    kversion: string
    idle, wait: number
    uptime: integer
    loadavg: [number]
    boot-info: NodeBootInfo
    cpuinfo: NodeCPUInfo
    current-kernel: NodeKernel
    ksm: {shared: integer}
    memory, swap: NodeMemory
    rootfs: NodeRootFS
  NodeBootInfo: object
  NodeCPUInfo:
    family, flags, vendor: string
    hvm: boolean
    mhz: number
    user_hz: integer
  NodeKernel: object
  NodeMemory:
    free, total, used: integer
  NodeRootFS: object
  NodeConfig: object
  NodeService: object
  NodeRRDPoint:
    time: integer
    arcsize, cpu, iowait, loadavg, maxcpu, memavailable, memtotal, memused, netin, netout: number
    roottotal, rootused, swaptotal, swapused: number
    pressurecpusome, pressureiofull, pressureiosome, pressurememoryfull, pressurememorysome: number
  NetworkInterface:
    altnames: [string]
    bridge_fd, bridge_stp: string
  Appliance:
    architecture, description, headline, infopage, location, maintainer, manageurl, md5sum, os, package: string
    section, sha512sum, source, template, type, version: string
  APTPackage: object
  APTSources:
    errors: [APTFileError]
    files: [APTFile]
    infos: [APTRepositoryInfo]
    standard-repos: [APTStandardRepository]
  APTFile:
    repositories: [APTRepository]
  APTFileError: object
  APTRepository:
    Options: [APTOption]
  APTOption: object
  APTRepositoryInfo: object
  APTStandardRepository: object
  Subscription: object
  Certificate: object
  PCIDevice: object
  USBDevice: object
  Disk:
    by_id_link, type: string
    db, journals, rpm, wal: integer
    bluestore, osdencrypted: boolean
    wearout: number # "N/A" where it is unknown
  DiskSMART:
    attributes: [SMARTAttribute]
    wearout: number
  SMARTAttribute:
    fail, flags, id, name, raw: string
    normalized, threshold, value, worst: integer
  LVMVolumeGroup:
    lvcount: integer
    children: [LVMPhysicalVolume]
  LVMPhysicalVolume: object
  ZFSPool: object
  ZFSDevice:
    leaf: boolean
    children: [ZFSDevice]

  # Guests
  QemuConfig:
    snapstate: string
  LXCConfig:
    parent, snapstate: string
    snaptime: integer
  QemuStatus:
    balloon, balloon_min, disk, freemem, shares: integer
  LXCStatus:
    type: string
    pid, swap: integer
    pressurecpufull: number
  GuestHA: {managed: boolean, group: string, state: string}
  QemuBalloonInfo:
    actual, free_mem, last_update, major_page_faults, max_mem, minor_page_faults, total_mem: integer
    mem_swapped_in, mem_swapped_out: integer
  QemuBlockStats:
    rd_bytes, rd_merged, rd_operations, rd_total_time_ns: integer
    wr_bytes, wr_merged, wr_operations, wr_total_time_ns, wr_highest_offset: integer
    unmap_bytes, unmap_merged, unmap_operations, unmap_total_time_ns: integer
    flush_operations, flush_total_time_ns, idle_time_ns: integer
    failed_flush_operations, failed_rd_operations, failed_unmap_operations, failed_wr_operations: integer
    invalid_flush_operations, invalid_rd_operations, invalid_unmap_operations, invalid_wr_operations: integer
  QemuNetStats:
    netin, netout: integer
  QemuProxmoxSupport:
    backup-access-api, backup-fleecing, backup-max-workers, pbs-masterkey, query-bitmap-info: boolean
    pbs-dirty-bitmap, pbs-dirty-bitmap-migration, pbs-dirty-bitmap-savevm: boolean
    pbs-library-version: string
  GuestRRDPoint:
    time: integer
    cpu, disk, diskread, diskwrite, maxcpu, maxdisk, maxmem, mem, memhost, netin, netout: number
    pressurecpufull, pressurecpusome, pressureiofull, pressureiosome, pressurememoryfull, pressurememorysome: number
  PendingChange: object
  Snapshot:
    digest, snapstate: string
    running: boolean
  LXCInterface:
    ip-addresses: [GuestIPAddress]
  GuestIPAddress:
    ip-address, ip-address-type: string
    prefix: integer
  MigrationBlockers:
    blocking-ha-resources: [HABlocker]
    unavailable-resources, unavailable_storages: [string]
  QemuLocalDisk:
    drivename: string
    is_attached, is_cloudinit, is_tpmstate, is_vmstate, referenced_in_pending, replicate, shared: boolean
    referenced_in_snapshot: {$values: boolean}
  ConsoleProxy: object
  MigrationTunnel: object
  SpiceConnection:
    ca, host-subject, release-cursor, secure-attention, title, toggle-fullscreen: string
    delete-this-file: boolean

  # Guest agent
  AgentReply: # of a command that has nothing to say, or of any command
    result: any
  AgentInfo:
    version: string
    supported_commands: [AgentCommand]
  AgentCommand: {name: string, enabled: boolean, success-response: boolean}
  AgentExecStatus: object
  AgentFilesystem:
    mountpoint, name, type: string
    total-bytes, total-bytes-privileged, used-bytes: integer
    disk: [AgentDisk]
  AgentDisk:
    bus-type, dev, serial: string
    bus, target, unit: integer
    pci-controller: {bus: integer, domain: integer, function: integer, slot: integer}
  AgentHostName: {host-name: string}
  AgentInterface:
    hardware-address, name: string
    ip-addresses: [GuestIPAddress]
    statistics:
      rx-bytes, rx-dropped, rx-errs, rx-packets, tx-bytes, tx-dropped, tx-errs, tx-packets: integer
  AgentMemoryBlock: {phys-index: integer, online: boolean, can-offline: boolean}
  AgentMemoryBlockInfo: {size: integer}
  AgentOSInfo:
    id, kernel-release, kernel-version, machine, name, pretty-name, variant, variant-id, version, version-id: string
  AgentTimezone: {zone: string, offset: integer}
  AgentTrim: {paths: [AgentTrimmedPath]}
  AgentTrimmedPath: {path: string, error: string, minimum: integer, trimmed: integer}
  AgentUser: {user: string, domain: string, login-time: number}
  AgentVCPU: {logical-id: integer, online: boolean, can-offline: boolean}

  # Storage and backup
  StorageConfig:
    $: params-of=POST:/storage
    password: drop
    digest: string
  StorageChange: object
  StorageStatus: object
  StorageVolume:
    content, subtype: string
    approximate-size: integer
  StorageRRDPoint: {time: integer, total: number, used: number}
  ImportWarning: object
  ImportDisk: {volid: string, size: integer} # an EFI disk is a bare 1
  ImportNet: {model: string, macaddr: string}
  BackupJob:
    $: params-of=POST:/cluster/backup
    digest, type: string
    next-run: integer
    fleecing: BackupFleecing encoding=object
    performance: BackupPerformance encoding=object
    prune-backups: PruneBackups encoding=object
  BackupGuest:
    children: [BackupVolume]
  BackupVolume: object

  # High availability and replication
  HAResource:
    $: params-of=POST:/cluster/ha/resources
    digest: string
  HAGroup:
    $: params-of=POST:/cluster/ha/groups
    digest: string
  HARule:
    affinity, comment, digest, nodes, resources, type: string
    disable, strict: boolean
    order: integer
    errors: {$values: [string]}
  HABlocker: {cause: string, sid: string}
  HAMove:
    blocking-resources: [HABlocker]
    comigrated-resources: [string]
  HAStatusEntry:
    comment, group, type: string
  HAManagerStatus:
    manager_status: HAManager
    lrm_status: {$values: HALocalManager}
    quorum: {node: string, quorate: boolean}
  HAManager:
    master_node: string
    timestamp: integer
    disarm: {mode: string, state: string}
    node_request: {$values: {maintenance: boolean}}
    node_status: {$values: string}
    service_status: {$values: HAService}
  HAService:
    maintenance_node, node, state, target, uid: string
    cmd, failed_nodes: [string]
    running: boolean
  HALocalManager:
    mode, state: string
    timestamp: integer
    results: {$values: HACommandResult}
  HACommandResult: {sid: string, state: string, exit_code: integer}
  ReplicationJob:
    $: params-of=POST:/cluster/replication
    guest, jobnum: integer
  ReplicationStatus:
    $: params-of=POST:/cluster/replication
    error, vmtype: string
    fail_count, guest, jobnum, last_sync, last_try, next_sync, pid: integer
    duration: number

  # Firewall
  FirewallRule:
    digest: string
    errors: {$values: string}
  FirewallAlias:
    cidr, comment, digest, name: string
    ipversion: integer
  FirewallIPSet: object
  FirewallIPSetEntry:
    cidr, comment, digest: string
    nomatch: boolean
  FirewallRef: object
  GuestFirewallOptions:
    digest: string

  # Software-defined networks. "pending" holds the values that are not yet applied.
  SDNController:
    $: params-of=POST:/cluster/sdn/controllers
    lock-token: drop
    digest, state: string
    pending: replace SDNController
  SDNZone:
    $: params-of=POST:/cluster/sdn/zones
    lock-token: drop
    digest, state: string
    pending: replace SDNZone
  SDNVNet:
    $: params-of=POST:/cluster/sdn/vnets
    lock-token: drop
    digest, state: string
    pending: replace SDNVNet
  SDNSubnet:
    $: params-of=POST:/cluster/sdn/vnets/{vnet}/subnets
    lock-token: drop
    cidr, digest, id, network, state, zone: string
    mask: integer
    dhcp-range: [encoding=object]
    pending: SDNSubnet
  SDNDNS:
    $: params-of=POST:/cluster/sdn/dns
    lock-token: drop
    digest: string
  SDNIPAM:
    $: params-of=POST:/cluster/sdn/ipams
    lock-token: drop
    digest: string
  SDNAddress:
    hostname, ip, mac, subnet, vnet, zone: string
    gateway: boolean
    vmid: integer
  SDNFabric: object
  SDNFabricNode: object

  # Ceph
  CephStatus:
    fsid: string
    election_epoch, quorum_age: integer
    quorum: [integer]
    quorum_names: [string]
    health: CephHealth
    fsmap: CephFSMap
    mgrmap: CephMgrMap
    monmap: CephMonMap
    osdmap: CephOSDMap
    pgmap: CephPGMap
  CephHealth:
    status: string
    checks: {$values: CephHealthCheck}
  CephHealthCheck:
    severity: string
    muted: boolean
    summary: CephHealthMessage
    detail: [CephHealthMessage]
  CephHealthMessage: {message: string, count: integer}
  CephFSMap:
    epoch, id, in, max, up, up:standby: integer
    by_rank: [CephFSRank]
  CephFSRank: {name: string, status: string, filesystem_id: integer, gid: integer, rank: integer}
  CephMgrMap:
    active_addr, active_change, active_name: string
    active_gid, epoch: integer
    available: boolean
    modules: [string]
    services: {$values: string}
    standbys: [CephMgrStandby]
  CephMgrStandby: {name: string, gid: integer}
  CephMonMap:
    created, fsid, min_mon_release_name, modified: string
    epoch, min_mon_release: integer
    stretch_mode: boolean
    quorum: [integer]
    mons: [CephMonMapEntry]
  CephMonMapEntry:
    addr, name, public_addr: string
    priority, rank, weight: integer
  CephOSDMap:
    epoch, num_in_osds, num_osds, num_remapped_pgs, num_up_osds, osd_in_since, osd_up_since: integer
  CephPGMap:
    bytes_avail, bytes_total, bytes_used, data_bytes, num_objects, num_pgs, num_pools: integer
    read_bytes_sec, read_op_per_sec, write_bytes_sec, write_op_per_sec: integer
    pgs_by_state: [CephPGState]
  CephPGState: {state_name: string, count: integer}
  CephCRUSHNode: # a bucket or an OSD
    blfsdev, ceph_version, ceph_version_short, dbdev, device_class, host, name, osdtype, status, type: string
    version, waldev: string
    bytes_used, id, pgs, total_space: integer
    apply_latency_ms, commit_latency_ms, crush_weight, percent_used, reweight: number
    in, leaf: boolean
    children: [CephCRUSHNode]
  CephDaemon:
    ceph_version, ceph_version_short, host, name: string
    direxists, service: boolean
  CephDaemonMetadata:
    addr, addrs, ceph_release, ceph_version, ceph_version_short, hostname, name: string
    mem_swap_kb, mem_total_kb: integer
  CephOSDMetadata:
    back_addr, ceph_release, ceph_version, ceph_version_short, device_id, front_addr, hostname: string
    osd_data, osd_objectstore: string
    id, mem_swap_kb, mem_total_kb: integer
  CephNodeVersion:
    buildcommit: string
    version: CephVersion
  CephVersion: {str: string, parts: [integer]}
  CephPool:
    application_metadata: {$values: {$values: string}}
    autoscale_status: CephAutoscaleStatus
  CephAutoscaleStatus:
    pg_autoscale_mode, pool_name: string
    crush_root_id, pg_num_final, pg_num_ideal, pg_num_target, pool_id, subtree_capacity, target_bytes: integer
    actual_capacity_ratio, actual_raw_used, bias, capacity_ratio, effective_target_ratio, logical_used: number
    raw_used, raw_used_rate, target_ratio: number
    bulk, would_adjust: boolean

formats:
  backup-fleecing: BackupFleecing
  backup-performance: BackupPerformance
  proxmox-remote: RemoteEndpoint
  prune-backups: PruneBackups
  pve-qemu-sev-fmt: QemuSEV
  pve-qemu-tdx-fmt: QemuTDX
  pve-qm-boot: QemuBoot
  pve-qm-cicustom: QemuCICustom
  pve-qm-hostpci: QemuHostPCI
  pve-qm-ipconfig: QemuIPConfig
  pve-qm-rng: QemuRNG
  pve-qm-smbios1: QemuSMBIOS
  pve-qm-watchdog: QemuWatchdog
  pve-sdn-dhcp-range: DHCPRange
  pve-startup-order: Startup
  pve-tfa-config: RealmTFA
  pve-vm-cpu-conf: QemuCPU
  realm-sync-options: RealmSyncOptions
  urlencoded: encoding=percent # SSH keys, and a disk's model and serial

below:
  /cluster/config:
    link[n]: ClusterLink max-index=7
  /cluster/firewall:
    log_ratelimit: FirewallLogRateLimit
  /cluster/mapping/dir:
    map: [DirMapping]
  /cluster/mapping/pci:
    map: [PCIMapping]
  /cluster/mapping/usb:
    map: [USBMapping]
  /cluster/options:
    bwlimit: BandwidthLimits
    crs: ClusterCRS
    ha: ClusterHA
    migration: ClusterMigration
    next-id: ClusterNextID
    notify: ClusterNotify
    replication: ClusterReplication
    tag-style: ClusterTagStyle
    u2f: ClusterU2F
    user-tag-access: ClusterTagAccess
    webauthn: ClusterWebAuthn
  /cluster/sdn/fabrics:
    interfaces: [FabricInterface]
  /storage:
    bwlimit: BandwidthLimits
  ~/ceph/pool:
    erasure-coding: CephErasureCoding
  ~/config:
    acme: ACMEConfig
    acmedomain[n]: ACMEDomain max-index=5
    wakeonlan: WakeOnLAN
  ~/disks/zfs:
    draid-config: ZFSDRAID
  ~/lxc:
    dev[n]: LXCDevice max-index=255
    features: LXCFeatures
    mp[n]: LXCMountPoint max-index=255
    net[n]: LXCNet max-index=31
    rootfs: LXCMountPoint
    unused[n]: LXCUnusedVolume max-index=255
  ~/qemu:
    agent: QemuAgent
    audio0: QemuAudio
    efidisk0: QemuEFIDisk
    hostpci[n]: max-index=15
    ide[n]: QemuDisk max-index=3
    ipconfig[n]: max-index=31
    ivshmem: QemuIVShmem
    machine, runningmachine: QemuMachine
    memory: QemuMemory
    meta: QemuMeta
    net[n]: QemuNet max-index=31
    numa[n]: QemuNUMANode max-index=7
    parallel[n]: max-index=2
    sata[n]: QemuDisk max-index=5
    scsi[n]: QemuDisk max-index=30
    serial[n]: max-index=3
    spice_enhancements: QemuSpiceEnhancements
    tpmstate0: QemuTPMState
    unused[n]: QemuUnusedDisk max-index=255
    usb[n]: QemuUSB max-index=13
    vga: QemuVGA
    virtio[n]: QemuDisk max-index=15
    virtiofs[n]: QemuVirtioFS max-index=9
  ~/qemu/{vmid}/agent:
    content, err-data, input-data, out-data, password: encoding=bytes

operations:
  POST ~/storage/{storage}/upload: {hand-written: true} # multipart

  POST /access/openid/auth-url: {task: false}
  POST /cluster/sdn/lock: {task: false}
  POST ~/qemu/{vmid}/monitor: {task: false}
  POST ~/replication/{id}/schedule_now: {task: false}
  POST ~/storage/{storage}/content: {task: false}
  POST ~/wakeonlan: {task: false}

  # Results that many areas share
  ? GET /access, GET /access/openid, GET /cluster, GET /cluster/acme, GET /cluster/backup-info,
    GET /cluster/bulk-action, GET /cluster/bulk-action/guest, GET /cluster/ceph, GET /cluster/config,
    GET /cluster/firewall, GET /cluster/ha, GET /cluster/ha/status, GET /cluster/jobs, GET /cluster/mapping,
    GET /cluster/metrics, GET /cluster/notifications, GET /cluster/notifications/endpoints, GET /cluster/sdn,
    GET /cluster/sdn/fabrics, GET /cluster/sdn/vnets/{vnet}/firewall, GET ~, GET ~/apt, GET ~/capabilities,
    GET ~/capabilities/qemu, GET ~/ceph, GET ~/ceph/cfg, GET ~/ceph/osd/{osdid}, GET ~/ceph/pool/{name},
    GET ~/certificates, GET ~/certificates/acme, GET ~/disks, GET ~/firewall, GET ~/hardware,
    GET ~/hardware/pci/{pci-id-or-mapping}, GET ~/replication/{id}, GET ~/scan, GET ~/sdn, GET ~/sdn/fabrics/{fabric},
    GET ~/sdn/vnets/{vnet}, GET ~/sdn/zones/{zone}, GET ~/services/{service}, GET ~/storage/{storage},
    GET ~/tasks/{upid}, GET ~/qemu/{vmid}/agent, GET ~/qemu/{vmid}, GET ~/qemu/{vmid}/firewall,
    GET ~/qemu/{vmid}/snapshot/{snapname}, GET ~/qemu/{vmid}/status, GET ~/lxc/{vmid}, GET ~/lxc/{vmid}/firewall,
    GET ~/lxc/{vmid}/snapshot/{snapname}, GET ~/lxc/{vmid}/status
  : result: [DirectoryEntry]
  ? GET ~/ceph/log, GET ~/firewall/log, GET ~/replication/{id}/log, GET ~/syslog, GET ~/tasks/{upid}/log,
    GET ~/qemu/{vmid}/firewall/log, GET ~/lxc/{vmid}/firewall/log
  : result: [LogLine]
  GET ~/rrd, GET ~/storage/{storage}/rrd, GET ~/qemu/{vmid}/rrd, GET ~/lxc/{vmid}/rrd: {result: RRDImage}
  GET /version, GET ~/version: {result: Version}

  # Cluster
  GET /cluster/resources: {result: [ClusterResource]}
  GET /cluster/status: {result: [ClusterStatusEntry]}
  GET /cluster/log: {result: [ClusterLogEntry]}
  GET /cluster/options: {result: ClusterOptions}
  GET /cluster/config/join: {result: {nodelist: [CorosyncNode], totem: CorosyncTotem}}
  GET /cluster/config/nodes: {result: [CorosyncNode]}
  GET /cluster/config/totem: {result: CorosyncTotem}
  GET /cluster/config/qdevice: {result: QDeviceStatus}
  GET /pools: {result: [Pool]}
  GET /pools/{poolid}: {result: Pool}
  GET /cluster/metrics/server: {result: [MetricServer]}
  GET /cluster/metrics/server/{id}: {result: MetricServer}
  GET /cluster/mapping/dir: {result: [MappedDir]}
  GET /cluster/mapping/dir/{id}: {result: MappedDir}
  GET /cluster/mapping/pci: {result: [MappedPCI]}
  GET /cluster/mapping/pci/{id}: {result: MappedPCI}
  GET /cluster/mapping/usb: {result: [MappedUSB]}
  GET /cluster/mapping/usb/{id}: {result: MappedUSB}
  GET /cluster/metrics/export: {result: {data: [MetricSample]}}
  GET /cluster/acme/account: {result: [{name: string}]}
  GET /cluster/acme/account/{name}: {result: ACMEAccount}
  GET /cluster/acme/plugins: {result: [ACMEPlugin]}
  GET /cluster/acme/plugins/{id}: {result: ACMEPlugin}
  GET /cluster/notifications/endpoints/gotify: {result: [GotifyEndpoint]}
  GET /cluster/notifications/endpoints/gotify/{name}: {result: GotifyEndpoint}
  GET /cluster/notifications/endpoints/sendmail: {result: [SendmailEndpoint]}
  GET /cluster/notifications/endpoints/sendmail/{name}: {result: SendmailEndpoint}
  GET /cluster/notifications/endpoints/smtp: {result: [SMTPEndpoint]}
  GET /cluster/notifications/endpoints/smtp/{name}: {result: SMTPEndpoint}
  GET /cluster/notifications/endpoints/webhook: {result: [WebhookEndpoint]}
  GET /cluster/notifications/endpoints/webhook/{name}: {result: WebhookEndpoint}
  GET /cluster/notifications/matchers: {result: [NotificationMatcher]}
  GET /cluster/notifications/matchers/{name}: {result: NotificationMatcher}

  # Tasks
  GET /cluster/tasks, GET ~/tasks: {result: [TaskEntry]}
  GET ~/tasks/{upid}/status: {result: TaskStatus}

  # Access. Privileges are maps: by name, and before that by path. In permissions, true means that it propagates.
  GET /access/permissions: {result: {$values: {$values: boolean}}}
  GET /access/roles/{roleid}: {result: {$: replace, $values: boolean}}
  GET /access/acl: {result: [ACLEntry]}
  GET /access/domains: {result: [{default: boolean}]}
  GET /access/domains/{realm}: {result: Realm}
  GET /cluster/jobs/realm-sync: {result: [RealmSyncJob]}
  GET /cluster/jobs/realm-sync/{id}: {result: RealmSyncJob}
  POST /access/ticket, POST /access/openid/login: {result: Ticket}
  GET /access/users: {result: [{tokens: [APIToken]}]}
  GET /access/users/{userid}: {result: {tokens: {$values: APIToken}}}
  GET /access/users/{userid}/token: {result: [APIToken]}
  GET /access/users/{userid}/token/{tokenid}, PUT /access/users/{userid}/token/{tokenid}: {result: APIToken}
  POST /access/users/{userid}/token/{tokenid}: {result: {info: APIToken}}
  GET /access/tfa: {result: [{entries: [TFAEntry]}]}
  GET /access/tfa/{userid}: {result: [TFAEntry]}
  GET /access/tfa/{userid}/{id}: {result: TFAEntry}

  # Nodes
  GET /nodes: {result: [NodeEntry]}
  GET ~/status: {result: NodeStatus}
  GET ~/config: {result: NodeConfig}
  GET ~/rrddata: {result: [NodeRRDPoint]}
  GET ~/services: {result: [NodeService]}
  GET ~/services/{service}/state: {result: NodeService}
  GET ~/network: {result: [NetworkInterface]}
  GET ~/network/{iface}: {result: NetworkInterface}
  GET ~/netstat: {result: [{dev: string, in: integer, out: integer, vmid: integer}]}
  GET ~/apt/repositories: {result: APTSources}
  GET ~/subscription: {result: Subscription}
  GET ~/aplinfo: {result: [Appliance]}
  GET ~/apt/update, GET ~/apt/versions: {result: [APTPackage]}
  GET ~/certificates/info: {result: [Certificate]}
  POST ~/certificates/custom: {result: Certificate}
  POST ~/execute: {result: [{status: integer, data: any, message: string, errors: {$values: string}}]}
  GET ~/hardware/pci: {result: [PCIDevice]}
  GET ~/hardware/usb: {result: [USBDevice]}
  GET ~/disks/list: {result: [Disk]}
  GET ~/disks/smart: {result: DiskSMART}
  GET ~/disks/lvm: {result: {children: [LVMVolumeGroup]}}
  GET ~/disks/zfs: {result: [ZFSPool]}
  GET ~/disks/zfs/{name}: {result: {leaf: boolean, children: [ZFSDevice]}}

  # Guests
  GET ~/qemu/{vmid}/config, GET ~/qemu/{vmid}/snapshot/{snapname}/config: {result: QemuConfig}
  GET ~/lxc/{vmid}/config, GET ~/lxc/{vmid}/snapshot/{snapname}/config: {result: LXCConfig}
  GET ~/qemu: {result: [QemuStatus]}
  GET ~/qemu/{vmid}/status/current:
    result:
      $: QemuStatus
      ballooninfo: QemuBalloonInfo
      blockstat: {$values: QemuBlockStats}
      ha: GuestHA
      nics: {$values: QemuNetStats}
      proxmox-support: QemuProxmoxSupport
  GET ~/lxc: {result: [LXCStatus]}
  GET ~/lxc/{vmid}/status/current: {result: {$: LXCStatus, ha: GuestHA}}
  GET ~/qemu/{vmid}/rrddata, GET ~/lxc/{vmid}/rrddata: {result: [GuestRRDPoint]}
  GET ~/qemu/{vmid}/pending, GET ~/lxc/{vmid}/pending, GET ~/qemu/{vmid}/cloudinit: {result: [PendingChange]}
  GET ~/qemu/{vmid}/snapshot, GET ~/lxc/{vmid}/snapshot: {result: [Snapshot]}
  GET ~/lxc/{vmid}/interfaces: {result: [LXCInterface]}
  GET ~/qemu/{vmid}/migrate:
    result:
      allowed_nodes, local_resources, mapped-resources: [string]
      local_disks: [QemuLocalDisk]
      mapped-resource-info: {$values: {name: string, live-migration: boolean}}
      not_allowed_nodes: {$: replace, $values: MigrationBlockers}
  GET ~/lxc/{vmid}/migrate: {result: {not-allowed-nodes: {$: replace, $values: MigrationBlockers}}}
  ? POST ~/termproxy, POST ~/vncshell, POST ~/qemu/{vmid}/termproxy, POST ~/qemu/{vmid}/vncproxy,
    POST ~/lxc/{vmid}/termproxy, POST ~/lxc/{vmid}/vncproxy
  : result: ConsoleProxy
  POST ~/spiceshell, POST ~/qemu/{vmid}/spiceproxy, POST ~/lxc/{vmid}/spiceproxy: {result: SpiceConnection}
  POST ~/qemu/{vmid}/mtunnel, POST ~/lxc/{vmid}/mtunnel: {result: MigrationTunnel}

  # Guest agent
  ? POST ~/qemu/{vmid}/agent, POST ~/qemu/{vmid}/agent/ping, POST ~/qemu/{vmid}/agent/set-user-password,
    POST ~/qemu/{vmid}/agent/shutdown, POST ~/qemu/{vmid}/agent/suspend-disk, POST ~/qemu/{vmid}/agent/suspend-hybrid,
    POST ~/qemu/{vmid}/agent/suspend-ram
  : result: AgentReply
  GET ~/qemu/{vmid}/agent/exec-status: {result: AgentExecStatus}
  GET ~/qemu/{vmid}/agent/file-read: {result: {bytes-read: integer}}
  POST ~/qemu/{vmid}/agent/fsfreeze-freeze, POST ~/qemu/{vmid}/agent/fsfreeze-thaw: {result: {result: integer}}
  POST ~/qemu/{vmid}/agent/fsfreeze-status: {result: {result: string}}
  POST ~/qemu/{vmid}/agent/fstrim: {result: {result: AgentTrim}}
  GET ~/qemu/{vmid}/agent/get-fsinfo: {result: {result: [AgentFilesystem]}}
  GET ~/qemu/{vmid}/agent/get-host-name: {result: {result: AgentHostName}}
  GET ~/qemu/{vmid}/agent/get-memory-block-info: {result: {result: AgentMemoryBlockInfo}}
  GET ~/qemu/{vmid}/agent/get-memory-blocks: {result: {result: [AgentMemoryBlock]}}
  GET ~/qemu/{vmid}/agent/get-osinfo: {result: {result: AgentOSInfo}}
  GET ~/qemu/{vmid}/agent/get-time: {result: {result: integer}}
  GET ~/qemu/{vmid}/agent/get-timezone: {result: {result: AgentTimezone}}
  GET ~/qemu/{vmid}/agent/get-users: {result: {result: [AgentUser]}}
  GET ~/qemu/{vmid}/agent/get-vcpus: {result: {result: [AgentVCPU]}}
  GET ~/qemu/{vmid}/agent/info: {result: {result: AgentInfo}}
  GET ~/qemu/{vmid}/agent/network-get-interfaces: {result: {result: [AgentInterface]}}

  # Storage and backup
  GET /storage: {result: [StorageConfig]}
  GET /storage/{storage}: {result: StorageConfig}
  POST /storage, PUT /storage/{storage}: {result: StorageChange}
  GET ~/storage: {result: [StorageStatus]}
  GET ~/storage/{storage}/status: {result: StorageStatus}
  GET ~/storage/{storage}/content: {result: [StorageVolume]}
  GET ~/storage/{storage}/content/{volume}: {result: StorageVolume}
  GET ~/storage/{storage}/rrddata: {result: [StorageRRDPoint]}
  GET ~/storage/{storage}/import-metadata:
    result:
      create-args: QemuConfig
      disks: {$values: ImportDisk}
      net: {$values: ImportNet}
      warnings: [ImportWarning]
  GET /cluster/backup: {result: [BackupJob]}
  GET /cluster/backup/{id}: {result: BackupJob}
  GET /cluster/backup/{id}/included_volumes: {result: {children: [BackupGuest]}}

  # High availability and replication
  GET /cluster/ha/resources: {result: [HAResource]}
  GET /cluster/ha/resources/{sid}: {result: HAResource}
  GET /cluster/ha/groups: {result: [HAGroup]}
  GET /cluster/ha/groups/{group}: {result: HAGroup}
  GET /cluster/ha/rules: {result: [HARule]}
  GET /cluster/ha/rules/{rule}: {result: HARule}
  POST /cluster/ha/resources/{sid}/migrate, POST /cluster/ha/resources/{sid}/relocate: {result: HAMove}
  GET /cluster/ha/status/current: {result: [HAStatusEntry]}
  GET /cluster/ha/status/manager_status: {result: HAManagerStatus}
  GET /cluster/replication: {result: [ReplicationJob]}
  GET /cluster/replication/{id}: {result: ReplicationJob}
  GET ~/replication: {result: [ReplicationStatus]}
  GET ~/replication/{id}/status: {result: ReplicationStatus}

  # Firewall
  ? GET /cluster/firewall/rules, GET ~/qemu/{vmid}/firewall/rules, GET ~/lxc/{vmid}/firewall/rules,
    GET ~/firewall/rules, GET /cluster/sdn/vnets/{vnet}/firewall/rules, GET /cluster/firewall/groups/{group}
  : result: [FirewallRule]
  ? GET /cluster/firewall/rules/{pos}, GET ~/qemu/{vmid}/firewall/rules/{pos}, GET ~/lxc/{vmid}/firewall/rules/{pos},
    GET ~/firewall/rules/{pos}, GET /cluster/sdn/vnets/{vnet}/firewall/rules/{pos},
    GET /cluster/firewall/groups/{group}/{pos}
  : result: FirewallRule
  GET /cluster/firewall/aliases, GET ~/qemu/{vmid}/firewall/aliases, GET ~/lxc/{vmid}/firewall/aliases:
    result: [FirewallAlias]
  ? GET /cluster/firewall/aliases/{name}, GET ~/qemu/{vmid}/firewall/aliases/{name},
    GET ~/lxc/{vmid}/firewall/aliases/{name}
  : result: FirewallAlias
  GET /cluster/firewall/ipset, GET ~/qemu/{vmid}/firewall/ipset, GET ~/lxc/{vmid}/firewall/ipset:
    result: [FirewallIPSet]
  GET /cluster/firewall/ipset/{name}, GET ~/qemu/{vmid}/firewall/ipset/{name}, GET ~/lxc/{vmid}/firewall/ipset/{name}:
    result: [FirewallIPSetEntry]
  ? GET /cluster/firewall/ipset/{name}/{cidr}, GET ~/qemu/{vmid}/firewall/ipset/{name}/{cidr},
    GET ~/lxc/{vmid}/firewall/ipset/{name}/{cidr}
  : result: FirewallIPSetEntry
  GET /cluster/firewall/refs, GET ~/qemu/{vmid}/firewall/refs, GET ~/lxc/{vmid}/firewall/refs: {result: [FirewallRef]}
  GET ~/qemu/{vmid}/firewall/options, GET ~/lxc/{vmid}/firewall/options: {result: GuestFirewallOptions}
  GET /cluster/firewall/options, GET /cluster/sdn/vnets/{vnet}/firewall/options, GET ~/firewall/options:
    result: {digest: string}

  # Software-defined networks
  GET /cluster/sdn/controllers: {result: [SDNController]}
  GET /cluster/sdn/controllers/{controller}: {result: SDNController}
  GET /cluster/sdn/zones: {result: [SDNZone]}
  GET /cluster/sdn/zones/{zone}: {result: SDNZone}
  GET /cluster/sdn/vnets: {result: [SDNVNet]}
  GET /cluster/sdn/vnets/{vnet}: {result: SDNVNet}
  GET /cluster/sdn/vnets/{vnet}/subnets: {result: [SDNSubnet]}
  GET /cluster/sdn/vnets/{vnet}/subnets/{subnet}: {result: SDNSubnet}
  GET /cluster/sdn/dns: {result: [SDNDNS]}
  GET /cluster/sdn/dns/{dns}: {result: SDNDNS}
  GET /cluster/sdn/ipams: {result: [SDNIPAM]}
  GET /cluster/sdn/ipams/{ipam}: {result: SDNIPAM}
  GET /cluster/sdn/fabrics/fabric: {result: [SDNFabric]}
  GET /cluster/sdn/fabrics/fabric/{id}: {result: SDNFabric}
  GET /cluster/sdn/ipams/{ipam}/status: {result: [SDNAddress]}
  GET /cluster/sdn/fabrics/all:
    result: {fabrics: [SDNFabric], nodes: [{$: SDNFabricNode, interfaces: [FabricInterface]}]}
  GET /cluster/sdn/fabrics/node, GET /cluster/sdn/fabrics/node/{fabric_id}: {result: [SDNFabricNode]}
  GET /cluster/sdn/fabrics/node/{fabric_id}/{node_id}: {result: SDNFabricNode}

  # Ceph
  GET /cluster/ceph/status, GET ~/ceph/status: {result: CephStatus}
  GET /cluster/ceph/metadata:
    result:
      $: replace
      mds, mgr, mon: {$values: CephDaemonMetadata}
      node: {$values: CephNodeVersion}
      osd: [CephOSDMetadata]
  GET ~/ceph/osd: {result: {$: replace, flags: string, root: CephCRUSHNode}}
  GET ~/ceph/mgr, GET ~/ceph/mon: {result: [CephDaemon]}
  GET ~/ceph/mds: {result: [{$: CephDaemon, fs_name: string}]}
  GET ~/ceph/cfg/value: {result: {$values: {$values: string}}}
  GET ~/ceph/pool: {result: [CephPool]}
  GET ~/ceph/pool/{name}/status: {result: {application_list: [string], autoscale_status: CephAutoscaleStatus}}
