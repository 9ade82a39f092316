package safety

import (
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// returnsSecret reports whether the caller asked to create a credential that
// Proxmox shows only once.
func returnsSecret(req Request) bool {
	if req.Operation.Method == http.MethodGet || req.Operation.Method == http.MethodDelete {
		return false
	}
	switch req.Route() {
	case "POST /access/users/{userid}/token/{tokenid}", "POST /access/ticket", "POST /access/openid/login", "POST /cluster/sdn/lock":
		return true
	case "POST /access/users/{userid}/token/{token-name}": // Backup Server's
		return true
	case "PUT /access/users/{userid}/token/{tokenid}", "PUT /access/users/{userid}/token/{token-name}":
		return isTrue(req.Params.Get("regenerate"))
	case "POST /access/tfa/{userid}":
		return req.Params.Get("type") == "recovery"
	case "POST /storage", "PUT /storage/{storage}", "POST /config/pbs", "PUT /config/pbs/{remote}":
		return req.Params.Get("encryption-key") == "autogen"
	}
	consoles := []string{"vncproxy", "vncshell", "termproxy", "spiceproxy", "spiceshell", "mtunnel"}
	return slices.Contains(consoles, path.Base(req.Operation.Path))
}

// A finder locates the secrets in a value.
type finder func(value string) []span

// routeSecrets lists the names that are secret only on some routes. Each route
// is a part of the path, and has no placeholder before its end, so that it is
// also found in a real path.
var routeSecrets = []struct {
	route, name string
	find        finder
	base64      bool
}{
	{route: "/access/domains", name: "tfa", find: property("key")},
	{route: "/access/openid/login", name: "code", find: whole},
	{route: "/access/tfa", name: "value", find: whole},
	{route: "/access/tfa", name: "recovery", find: whole},
	{route: "/access/users", name: "keys", find: whole},
	{route: "/access/users", name: "value", find: whole},
	{route: "/acme/plugins", name: "data", find: whole, base64: true},
	{route: "/certificates/custom", name: "key", find: whole},
	{route: "/config/fetchmail", name: "pass", find: whole},
	{route: "encryption-keys", name: "data", find: whole},
	{route: "encryption-keys", name: "key", find: whole},
	{route: "/endpoints/webhook", name: "body", find: whole},
	{route: "/endpoints/webhook", name: "header", find: allButName, base64: true},
	{route: "/endpoints/webhook", name: "secret", find: allButName, base64: true},
	{route: "/endpoints/webhook", name: "url", find: allButHost},
	{route: "/quarantine/link", name: "link", find: allButHost},
	{route: "/restore-key", name: "key", find: whole},
	{route: "/sdn/dns", name: "key", find: whole},
	{route: "/sdn/lock", name: "", find: whole}, // the whole reply
	{route: "/subscription", name: "key", find: whole},
}

// finderFor returns nil where a name does not mark its value as secret.
func finderFor(route, name string) (find finder, base64 bool) {
	name = plainName(name)
	for _, rule := range routeSecrets {
		if rule.name == name && strings.Contains(route, rule.route) {
			return rule.find, rule.base64
		}
	}
	switch {
	case name == "token" && strings.HasPrefix(route, "/cluster/config"): // a timeout of Corosync's
		return nil, false
	case name == "env" || strings.HasPrefix(name, "lxc.environment"):
		return variableValues, false
	case name == "target-endpoint":
		return property("apitoken"), false
	case isSecretName(name):
		return func(value string) []span { return secretPart(name, value) }, false
	}
	return nil, false
}

func plainName(name string) string {
	return strings.ReplaceAll(strings.ToLower(name), "_", "-")
}

var (
	secretEndings = []string{
		"password", "passwd", "passphrase", "-pass", "-pwd", "password-base64", "password-hash",
		"secret", "token", "token-value", "ticket", "authorization", "otel-headers", "tfa-challenge", "keyring", "-psk",
		"apikey", "api-key", "authkey", "auth-key", "client-key", "encryption-key", "hmac-key",
		"presharedkey", "preshared-key", "privatekey", "private-key", "secretkey", "secret-key", "secret-access-key",
	}
	secretNames = []string{"otp", "totp", "psk", "bindpw"}
	lookAlikes  = []string{"nopasswd", "chpasswd", "generate-password"}
)

// isSecretName reports whether a plain name marks a secret wherever it stands.
func isSecretName(name string) bool {
	hasEnding := slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
	return hasEnding && !slices.Contains(lookAlikes, name) || slices.Contains(secretNames, name)
}

var (
	tokenID        = lazy.Regexp(`^[^\s@]+@[\w.-]+![\w.-]+(?:[=:]|$)`)
	keyPlaceholder = lazy.Regexp(`^(?:autogen|1|(?:[[:xdigit:]]{2}:){7,}[[:xdigit:]]{2})$`)
	webhookHost    = lazy.Regexp(`^\w+://[^/?#]*/?`)
	webhookName    = lazy.Regexp(`^name=[\w-]*(?:,value=|,|$)|^value=`)
)

// secretPart spares what stands under a secret's name and is none.
func secretPart(name, value string) []span {
	switch {
	case strings.HasSuffix(name, "token"):
		return []span{{len(tokenID().FindString(value)), len(value)}}
	case name == "encryption-key" && keyPlaceholder().MatchString(value), // Proxmox lists the key's fingerprint
		name == "keyring" && strings.HasPrefix(value, "/"): // ceph.conf has its path
		return nil
	}
	return whole(value)
}

func whole(value string) []span { return []span{{0, len(value)}} }

// allButHost is for webhooks, whose path is often their credential.
func allButHost(value string) []span {
	return []span{{len(webhookHost().FindString(value)), len(value)}}
}

// allButName is for a webhook's "name=X,value=Y".
func allButName(value string) []span {
	end := len(value)
	if name := strings.LastIndex(value, ",name="); name >= 0 && strings.HasPrefix(value, "value=") {
		end = name
	}
	return []span{{len(webhookName().FindString(value)), end}}
}

// property finds one key's value in a property string.
func property(key string) finder {
	pattern := lazy.Regexp(`(?:^|,)\s*` + key + `=([^,]*)`)
	return func(value string) (spans []span) {
		for _, at := range matchSpans(pattern, value) {
			spans = append(spans, shifted(secretPart(key, at.of(value)), at.from)...)
		}
		return spans
	}
}

var (
	variable       = lazy.Regexp(`([^=\x00]*)=([^\x00]*)`)
	plainVariables = []string{"HOME", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "LD_PRELOAD", "PATH", "PGID", "PUID", "SHELL", "TERM", "TZ", "USER"}
)

// variableValues finds the values in a container's NUL-separated environment.
func variableValues(list string) (spans []span) {
	for _, at := range variable().FindAllStringSubmatchIndex(list, -1) {
		if !slices.Contains(plainVariables, list[at[2]:at[3]]) {
			spans = append(spans, span{at[4], at[5]})
		}
	}
	return spans
}
