package validate

const (
	storageIDPattern = `(?i:[a-z][\w.-]*[a-z0-9])`
	volumeIDPattern  = storageIDPattern + `:.+`
	contentPattern   = `images|rootdir|vztmpl|iso|backup|snippets|import|none`
	badVolumeID      = "unable to parse volume ID '{}'"
	badDiskSize      = "value does not look like a valid disk size: {}"
)

var (
	storageIDSyntax = matching(storageIDPattern, "storage ID '{}' contains illegal characters")
	storageID       = all(matching(`(?s)..+`, "storage ID '{}' cannot be shorter than 2 characters"), storageIDSyntax)
)

// version8Formats replace those of the same name on Proxmox VE 8.
var version8Formats = map[string]format{
	"pve-storage-id": storageIDSyntax,
	"storage-pair":   idMapping(storageIDSyntax),
	"disk-size":      matching(`\d+(\.\d+)?[KMGT]?`, badDiskSize),
}

var storageFormats = map[string]format{
	"pve-storage-id": storageID,
	"storage-pair":   idMapping(storageID),
	"disk-size":      matching(`\d+(\.\d+)?([KMGT](iB)?)?`, badDiskSize),

	"pve-volume-id":                  matching(volumeIDPattern, badVolumeID),
	"pve-volume-id-or-absolute-path": matching(`(?s:/.*)|`+volumeIDPattern, badVolumeID),
	"pve-volume-id-or-qm-path":       matching(`none|cdrom|(?s:/.*)|`+volumeIDPattern, badVolumeID),

	"pve-storage-zfs-blocksize": matching(`(?i)|512|1024|2048|4096|8192|16384|32768|65536|131072|262144|524288|1048576|2097152|4194304|8388608|16777216|`+
		`(1|2|4|8|16|32|64|128|256|512|1024|2048|4096|8192|16384)k|(1|2|4|8|16)m`, "value '{}' is not a valid ZFS blocksize"),
	"pve-storage-content": matching(contentPattern, "invalid content type '{}'"),
	"pve-storage-options": matching(`\S+`, "invalid options '{}'"),
	"pve-storage-vgname":  matching(`(?i)[a-z0-9][\w.-]*[a-z0-9]`, "lvm name '{}' contains illegal characters"),
	"pve-storage-server":  satisfying(isHost, unlike("server name or IP address")),
	"pve-storage-path":    matching(`(?s)/[^;()].*`, unlike("absolute path")),
	"pve-storage-path-in-property-string": matching(`(?s)/[^;,=()].*`,
		"Value does not look like a valid absolute path. These symbols are currently not allowed in path: ;,=()"),
	"pve-storage-portal-dns": satisfying(
		either(whole(`([a-zA-Z0-9.-]+|\[[a-zA-Z0-9.:-]+\])(:\d+)?|[0-9a-fA-F]*:[0-9a-fA-F:]+\.\d+`), isIPv6),
		unlike("portal address")),
	"pve-dir-override": all(
		matching(`[a-z]+=(\.?[^.]+)+`, "invalid override '{}'"),
		matching(`(`+contentPattern+`)=.*`, "invalid override '{}'")),
}
