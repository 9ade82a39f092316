package setup

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/clients"
	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/mcp"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// Options are the command's flags. A zero value was not given.
type Options struct {
	Service, Host string
	Port          int

	User, Realm, TokenName string
	TokenID, Secret        string

	Fingerprint, CAFile string
	TrustFirstUse       bool
	Insecure            bool
	Failover            bool
	Offline             bool

	SSH                          bool
	SSHHost, SSHUser, SSHKeyPath string
	SSHPort                      int
	SSHFingerprint               string

	Name, Scope, Clients, AddTo          string
	Tier, Toolsets, ModuleMode, Approval string
	Protect, Trust                       string
}

func (o Options) wantsSSH() bool {
	return o.SSH || o.SSHPort != 0 || o.SSHHost+o.SSHUser+o.SSHKeyPath+o.SSHFingerprint != ""
}

func (o Options) givesToken() bool { return o.User+o.TokenName+o.TokenID+o.Secret != "" }

// choices are what goes into the clients' files.
type choices struct {
	service  config.Service
	name     string
	scope    config.Scope
	clients  []clients.Client
	tier     safety.Tier
	toolsets []string
	mode     config.ModuleMode
	approval config.Approval
}

// choices reads the flags that need no cluster, and reports every mistake at once.
func (o Options) choices() (choices, error) {
	c := choices{scope: config.ScopeProject, tier: safety.ReadOnly}
	var mistakes []error
	check := func(flag, text string, take func(string) error) {
		if text = config.Tidy(text); text == "" {
			return
		}
		if err := take(text); err != nil {
			mistakes = append(mistakes, fmt.Errorf("%s: %w", flag, err))
		}
	}
	check("--service", o.Service, c.takeService)
	check("--name", o.Name, c.takeName)
	check("--scope", o.Scope, into(&c.scope))
	check("--clients", cmp.Or(o.Clients, defaultClients), c.takeClients)
	check("--tier", o.Tier, into(&c.tier))
	check("--toolsets", cmp.Or(config.Tidy(o.Toolsets), "core"), func(text string) (err error) {
		c.toolsets, err = ParseToolsets(text)
		return err
	})
	check("--module-mode", o.ModuleMode, into(&c.mode))
	check("--protect", o.Protect, into(new(config.Selectors)))
	check("--trust", o.Trust, into(new(config.Selectors)))
	check("--approval", o.Approval, into(&c.approval))
	return c, errors.Join(mistakes...)
}

const defaultClients = clients.ClaudeCode + ", " + clients.VSCode

func into(target encoding.TextUnmarshaler) func(string) error {
	return func(text string) error { return target.UnmarshalText([]byte(text)) }
}

func (c *choices) takeService(text string) error {
	if err := c.service.UnmarshalText([]byte(text)); err != nil || c.service.Product() != spec.PMG {
		return err
	}
	return errors.New("a Mail Gateway has no tokens, so setup cannot store its login: see docs/products.md")
}

func (c *choices) takeName(text string) (err error) {
	c.name, err = config.ParseInstanceName(text)
	return err
}

func (c *choices) takeClients(text string) (err error) {
	if c.clients = nil; !strings.EqualFold(text, "none") {
		c.clients, err = clients.Parse(text)
	}
	return err
}

// ParseToolsets reads a comma list of toolsets.
func ParseToolsets(text string) ([]string, error) {
	var toolsets config.List[string]
	if err := toolsets.UnmarshalText([]byte(strings.ToLower(text))); err != nil {
		return nil, err
	}
	_, err := mcp.Tools(config.Tools{Toolsets: toolsets})
	return toolsets, err
}

// token puts together as much of the token as the flags give, in whichever of them it stands.
func (o Options) token() (token config.Token, err error) {
	user, realm, name := config.Tidy(o.User), strings.TrimPrefix(config.Tidy(o.Realm), "@"), config.Tidy(o.TokenName)
	id := o.TokenID
	switch {
	case id != "":
	case strings.Contains(name, "!"):
		id = name
	case user != "" && name != "":
		if !strings.Contains(user, "@") || realm != "" && !strings.HasSuffix(user, "@"+realm) {
			user += "@" + cmp.Or(realm, "pve")
		}
		id = user + "!" + name
	case strings.Contains(user, "!"):
		id = user
	}
	if id != "" {
		if token, err = parseID(id); err != nil {
			return token, fmt.Errorf("--token-id, or --proxmox-user and --token-name: %w", err)
		}
	}
	if o.Secret != "" {
		if token, err = withSecret(token, o.Secret); err != nil {
			return token, fmt.Errorf("--token-file or --token-secret: %w", err)
		}
	}
	return token, nil
}

func parseID(text string) (config.Token, error) {
	token, err := config.ParseToken(text)
	if err != nil {
		return token, errors.New("it is not a token's ID: write it as user@realm!name")
	}
	return token, nil
}

// withSecret takes a secret alone, a line that holds one, or a whole token.
func withSecret(token config.Token, text string) (config.Token, error) {
	if whole, err := config.ParseToken(text); err == nil {
		switch {
		case whole.Secret == "":
			return token, errors.New("it is a token's ID: give the secret that Proxmox showed when the token was made")
		case token.Name != "" && whole.ID() != token.ID():
			return token, fmt.Errorf("it is the secret of %s, not of %s", whole.ID(), token.ID())
		}
		return whole, config.CheckSecret(whole.Secret)
	}
	joined, err := config.ParseToken("any@pve!any " + config.Tidy(text))
	if err != nil || joined.Secret == "" {
		return token, errors.New("it holds no secret: give the one that Proxmox showed when the token was made")
	}
	token.Secret = joined.Secret
	return token, config.CheckSecret(token.Secret)
}

// conflicts names the flags that cannot work, alone or together.
func (o Options) conflicts() error {
	var mistakes []error
	refuse := func(wrong bool, mistake string) {
		if wrong {
			mistakes = append(mistakes, errors.New(mistake))
		}
	}
	refuse(o.Port < 0 || o.Port > 65535, "--proxmox-port: use a port from 1 to 65535, usually 8006")
	refuse(o.SSHPort < 0 || o.SSHPort > 65535, "--ssh-port: use a port from 1 to 65535, usually 22")
	refuse(o.AddTo != "" && o.Toolsets+o.ModuleMode+o.Approval != "", "--add-to: the entry keeps its toolsets and approval mode, so leave those flags out")
	refuse(o.Insecure && o.Fingerprint+o.CAFile != "", "--allow-insecure-tls: leave it out, since the certificate can be checked")
	refuse(o.Offline && (o.Failover || o.TrustFirstUse || o.SSHFingerprint != ""),
		"--skip-connectivity: --failover, --trust-on-first-use and --ssh-fingerprint need a connection")
	return errors.Join(mistakes...)
}
