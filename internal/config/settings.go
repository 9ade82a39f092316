// Package config reads the server's settings from the environment, a .env file
// and instance files.
//
// A variable is a field with an env tag. Its other tags are explained at [Variable].
package config

import (
	"context"
	"log/slog"
	"net/netip"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// Settings is everything that can be configured.
type Settings struct {
	Connection `section:"Connection"`
	Tools      `section:"Tools"`
	Safety     `section:"Safety"`
	SSH        SSH `section:"SSH"`
	Jobs       `section:"Jobs"`
	Process    `section:"State and logs"`
	HTTP       HTTP `section:"HTTP"`

	Others []Settings // of the further clusters, if there are several

	ServerName string // what clients are told, if not proxmox-mcp
	Origin     Origin
	Warnings   []string // what was read, but may not be what was meant
	Hooks      Hooks
}

// Requests says how patient the client is with Proxmox.
type Requests struct {
	TimeoutMS   Number `env:"PROXMOX_TIMEOUT_MS, default=40000" range:"1000..600000" doc:"How long one try of a request may take, in milliseconds."`
	Retries     Number `env:"PROXMOX_MCP_RETRY_MAX, default=3" range:"0..10" doc:"How often a request is tried again after a temporary error. A write is repeated only if it cannot have arrived."`
	RetryBaseMS Number `env:"PROXMOX_MCP_RETRY_BASE_MS, default=200" range:"50..10000" doc:"The pause before the first retry, in milliseconds. It doubles each time."`
	Proxy       string `env:"HTTPS_PROXY" also:"https_proxy" kind:"secret" example:"http://proxy.example.com:3128" doc:"The proxy through which the API is reached. Proxmox's certificate is checked all the same."`
	NoProxy     string `env:"NO_PROXY" also:"no_proxy" example:"pve.example.com,192.0.2.0/24" doc:"A comma list of hosts, domains and networks that are reached directly."`
}

// Tools says which tools are offered.
type Tools struct {
	Toolsets   List[string]          `env:"PROXMOX_MCP_TOOLSETS, default=core" doc:"A comma list of core, api, mcps and nandi, or all."`
	Tier       safety.Tier           `env:"PVE_ACCESS_TIER, default=full" example:"read-only" doc:"The most that the assistant may do: read-only, read-execute or full."`
	Categories List[safety.Category] `env:"PVE_CATEGORIES" example:"qemu,lxc,backup" doc:"Allows only these categories, as a comma list."`
	Whitelist  List[string]          `env:"PVE_TOOL_WHITELIST" example:"guest_list,guest_get" doc:"Offers only these tools. It never lifts another limit."`
	Blacklist  List[string]          `env:"PVE_TOOL_BLACKLIST" example:"guest_delete" doc:"Hides these tools."`
	ModuleMode ModuleMode            `env:"PVE_MODULE_MODE, default=core" doc:"With advanced in place of core, the nandi toolset includes its advanced tools."`
	NodeExec   Bool                  `env:"PROXMOX_MCP_NODE_EXEC, default=false" doc:"Offers node_exec, which runs any command as root on nodes, past every guard but approval."`

	HealthIgnore List[string] `env:"PROXMOX_MCP_HEALTH_IGNORE" example:"firewall-off,guest-no-agent=tag:lab" doc:"Findings that cluster_health leaves out: codes, each for all or, after =, for the guests or node:NAME of a selector."`

	Products []spec.Product // of the clusters; none means one of Proxmox VE
}

// Safety says what needs approval, and what is refused.
type Safety struct {
	Approval     Approval `env:"PROXMOX_MCP_APPROVAL, default=human" doc:"Who approves. With human only a person can: in the client's form, on the approval page or with proxmox-mcp approve. With auto the assistant passes on the user's yes where the client cannot ask, and with confirm in every client."`
	SkipApproval Bool     `env:"PROXMOX_DANGEROUSLY_ALLOW_DESTRUCTIVE, default=false" doc:"Nothing asks for approval."`
	Browser      string   `env:"BROWSER" kind:"system" doc:"The command that opens the approval page. Without it, the desktop's browser."`
	LogMedium    Bool     `env:"PROXMOX_MCP_AUDIT_ONLY, default=false" doc:"Logs each change of medium risk. The change still runs."`

	Protect         Selectors    `env:"PROXMOX_MCP_PROTECT" example:"100,db-*,tag:prod" doc:"Guests that may not be changed, by VMID, name, pattern, tag or pool."`
	Trust           Selectors    `env:"PROXMOX_MCP_TRUST" example:"tag:lab" doc:"Guests on which changes of high risk run without approval. Destructive ones still ask."`
	AllowConfigKeys List[string] `env:"PROXMOX_MCP_ALLOW_CONFIG_KEYS" example:"hostpci,usb0" doc:"Guest config keys that need approval instead of being refused."`

	DownloadSchemes         List[string]  `env:"PROXMOX_DOWNLOAD_ALLOWED_SCHEMES" example:"https" doc:"The schemes that Proxmox may download by. Without it, http and https."`
	DownloadHosts           List[string]  `env:"PROXMOX_DOWNLOAD_ALLOWED_HOSTS" example:".debian.org" doc:"The only hosts that Proxmox may download from: names, .suffixes, addresses or networks."`
	DownloadPrivateNetworks List[Network] `env:"PROXMOX_DOWNLOAD_PRIVATE_NETWORKS" example:"192.168.1.0/24" doc:"Private networks that Proxmox may download from, such as a local mirror's."`
}

// Jobs says where jobs are kept.
type Jobs struct {
	JobStore    JobStore `env:"PROXMOX_MCP_JOB_STORE, default=memory" doc:"Where jobs are kept: memory, or sqlite to outlive a restart."`
	JobFile     string   `env:"PROXMOX_MCP_JOB_SQLITE_PATH, default=./proxmox-jobs.sqlite3" kind:"path" doc:"The file of the sqlite store."`
	JobTTLHours Hours    `env:"PROXMOX_MCP_JOB_TTL_HOURS, default=24" range:"1..168" doc:"How many hours a finished job is kept."`
}

// Process says where the program keeps its state, and what it logs.
type Process struct {
	StateDir  string     `env:"PROXMOX_MCP_STATE_DIR" kind:"path" example:"/var/lib/proxmox-mcp" doc:"The folder of the history, waiting approvals and the freeze. Without it, the user's state folder."`
	LogLevel  slog.Level `env:"LOG_LEVEL, default=info" oneof:"debug, info, warn, error" doc:"The least that is logged, always to standard error."`
	LogPretty Bool       `env:"LOG_PRETTY, default=false" doc:"Logs lines of text in place of JSON."`

	_ input `reads:"NANDI_DOCTOR_CTID" example:"101" doc:"The default of doctor --ctid, as in nandi-proxmox-mcp."`
}

// Hooks replace the outside world, for tests and the demo. No variable sets them.
type Hooks struct {
	WholeData   bool // CSV and JSON are not paged
	Now         func() time.Time
	Resolve     func(ctx context.Context, host string) ([]netip.Addr, error)
	OpenPage    func(link string) error
	Patience    time.Duration   // how long a call waits for its tasks
	LongestWait time.Duration   // caps how long a step waits for a state
	SSH         *sshexec.Config // in place of all that the settings say of SSH
}

// ApprovalMode returns the mode in force.
func (s Settings) ApprovalMode() Approval {
	if s.SkipApproval {
		return ApprovalOff
	}
	return s.Approval
}

// Policy returns the rules that no approval lifts.
func (s Settings) Policy() safety.Policy {
	urls := safety.URLGuard{Schemes: s.DownloadSchemes, AllowedHosts: s.DownloadHosts, Resolve: s.Hooks.Resolve}
	for _, network := range s.DownloadPrivateNetworks {
		urls.PrivateNetworks = append(urls.PrivateNetworks, netip.Prefix(network))
	}
	return safety.Policy{Tier: s.Tier, Categories: s.Categories, Protect: s.Protect, Trust: s.Trust, AllowConfigKeys: s.AllowConfigKeys, URLs: urls}
}
