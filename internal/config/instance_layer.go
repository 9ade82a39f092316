package config

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

// Settings returns the settings of a server that is started with this instance, stored in file.
func (i Instance) Settings(file InstanceFile, lookup Lookup) (Settings, error) {
	r := Sources{Lookup: lookup}.readEnvironment()
	r.addInstance(i, file, true)
	settings, found := r.settings()
	return settings, found.err()
}

// layer returns the instance as variables, which messages call by their keys.
func (i Instance) layer(path, home string) layer {
	texts, keys := map[string]string{}, map[string]string{}
	set := func(variable, key, text string) { texts[variable], keys[variable] = text, key }
	number := func(n int) string {
		if n == 0 {
			return ""
		}
		return strconv.Itoa(n)
	}
	set(hostVariable, "proxmoxHost", i.Host)
	if len(i.FailoverHosts) > 0 && Tidy(i.Host) != "" {
		set(hostVariable, "proxmoxHost or failoverHosts", Tidy(i.Host)+","+strings.Join(i.FailoverHosts, ","))
	}
	set("PROXMOX_PORT", "proxmoxPort", number(i.Port))
	set(userVariable, "proxmoxUser", i.User)
	set(realmVariable, "proxmoxRealm", i.Realm)
	set(nameVariable, "tokenName", i.TokenName)
	set(secretVariable, "tokenSecret", i.TokenSecret)
	set(passwordVariable, "password", i.Password)
	set(serviceVariable, "service", i.Service)
	set("PROXMOX_HEADERS", "headers", i.Headers)
	set("PROXMOX_TLS_FINGERPRINT", "tlsFingerprints", strings.Join(i.TLSFingerprints, ","))
	set("PROXMOX_CA_FILE", "caFile", i.CAFile)
	set("PROXMOX_ALLOW_INSECURE_TLS", "allowInsecureTls", strconv.FormatBool(i.AllowInsecureTLS))
	set(tierVariable, "accessTier", i.AccessTier)
	set(protectVariable, "protect", strings.Join(i.Protect, ","))
	set(trustVariable, "trust", strings.Join(i.Trust, ","))
	set("PROXMOX_SSH_HOST", "sshHost", i.SSHHost)
	set("PROXMOX_SSH_PORT", "sshPort", number(i.SSHPort))
	set("PROXMOX_SSH_USER", "sshUser", i.SSHUser)
	set("PROXMOX_SSH_KEY_FILE", "sshKeyPath", i.SSHKeyPath)
	set("PROXMOX_SSH_KNOWN_HOSTS_FILE", "sshKnownHostsFile", i.SSHKnownHostsFile)

	describe := func(variable string) string { return strings.TrimSuffix(keys[variable]+" in "+path, " in ") }
	l := place{lookup: lookupIn(texts), describe: describe, dir: filepath.Dir(path), home: home}.read()
	for _, required := range []string{hostVariable, userVariable, nameVariable, secretVariable}[:lo.Ternary(i.Password == "", 4, 2)] {
		if !l.has(required) {
			l[required] = value{source: describe(required), err: errors.New("it is missing: add it, or run proxmox-mcp setup")}
		}
	}
	return l
}

// route adds what no variable can say.
func (i Instance) route(ssh *SSH) {
	ssh.Strategy = i.SSHStrategy
	ssh.NodeName, ssh.Nodes = Tidy(i.SSHNodeName), map[string]sshexec.Host{}
	for name, node := range i.SSHNodes {
		ssh.Nodes[name] = sshexec.Host{Address: Tidy(node.Host), Port: node.Port, User: Tidy(node.User)}
	}
}
