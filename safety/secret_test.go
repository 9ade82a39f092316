package safety

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

var looksSecret = regexp.MustCompile(`(?i)pass|pwd|secret|token|key|ticket|otp\b|tfa|cred|auth|header|recovery|private|psk|challenge|endpoint|^(env|data|body|value|code)$`)

// notSecret maps each name that only looks secret to the paths where that is so.
var notSecret = map[string]string{
	"Key":             "/apt/repositories",
	"authid":          "",
	"author":          "",
	"authsupported":   "",
	"certkey":         "", // a file's path
	"challenge":       "/access/tfa",
	"config-keys":     "",
	"data":            "/hosts$|/execute$",
	"endpoint":        "/sdn/fabrics/",
	"public_key":      "",
	"full-tokenid":    "",
	"key":             "/sendkey$|/pending$|/cloudinit$|/import-metadata$|/route-maps/",
	"keyboard":        "",
	"master-pubkey":   "",
	"public-key-type": "",
	"secauth":         "",
	"ssh-public-keys": "",
	"sshkeys":         "",
	"target-endpoint": "", // but for its apitoken
	"tfa":             "", // but for its key
	"tokenid":         "",
	"tokens":          "",
	"value":           "/matcher-field-values$|/cfg/db$|/pending$|/cloudinit$|/import-metadata$|/route-maps/", // unless its row names a secret
	"webauthn":        "",
}

// eachTextField calls visit for every text in a schema, with the member that
// holds it and, inside a property string, its key.
func eachTextField(schema *spec.Schema, member string, depth int, visit func(member, key string)) {
	if schema == nil || depth > 8 {
		return
	}
	if schema.Type == "string" || schema.Type == "" {
		visit(member, "")
	}
	for key, inner := range schema.Keys {
		if inner.Type == "string" {
			visit(member, key)
		}
	}
	for name, inner := range schema.Properties {
		eachTextField(inner, name, depth+1, visit)
	}
	for _, inner := range slices.Concat(schema.OneOf, []*spec.Schema{schema.Items, schema.Values}) {
		eachTextField(inner, member, depth+1, visit)
	}
}

func TestEverySecretLookingNameInTheSpecIsMaskedOrReviewed(t *testing.T) {
	used := map[string]bool{}
	for _, op := range spec.Embedded().Operations() {
		route := op.Method + " " + op.Path
		for schema, mask := range map[*spec.Schema]func(member, value string) string{
			op.Params: func(member, value string) string { return requestOn(route, member, value).MaskedParams().Get(member) },
			op.Result: func(member, value string) string {
				data, _ := json.Marshal(map[string]string{member: value})
				return string(requestOn(route).MaskReply(data))
			},
		} {
			eachTextField(schema, "", 0, func(member, key string) {
				name, value := member, "A=s3cret"
				if key != "" {
					name, value = key, key+"=s3cret"
				}
				if !looksSecret.MatchString(name) || !strings.Contains(mask(member, value), "s3cret") {
					return
				}
				paths, reviewed := notSecret[name]
				if used[name] = true; !reviewed || !regexp.MustCompile(paths).MatchString(op.Path) {
					t.Errorf("%s: mask %s, or list it in notSecret", route, name)
				}
			})
		}
	}
	for name := range notSecret {
		if !used[name] {
			t.Errorf("%s is in notSecret, but is masked or gone", name)
		}
	}
}

func TestReturnsSecret(t *testing.T) {
	for _, op := range spec.Embedded().Operations() {
		hasTicket := op.Method == http.MethodPost && op.Result != nil && op.Result.Properties["ticket"] != nil
		if got := returnsSecret(Request{Operation: op}); hasTicket && !got || got && op.Method != http.MethodPost {
			t.Errorf("%s %s: got %t", op.Method, op.Path, got)
		}
	}
	for want, requests := range map[bool][]Request{
		true: {
			requestOn("POST /access/users/{userid}/token/{tokenid}"), requestOn("POST /cluster/sdn/lock"),
			requestOn("POST /nodes/{node}/spiceshell"), requestOn("POST /nodes/{node}/qemu/{vmid}/spiceproxy"),
			requestOn("POST /access/tfa/{userid}", "type", "recovery"), requestOn("PUT /storage/{storage}", "encryption-key", "autogen"),
		},
		false: {
			requestOn("PUT /access/users/{userid}/token/{tokenid}"), requestOn("POST /access/tfa/{userid}", "type", "totp"),
			requestOn("POST /storage", "encryption-key", "{}"), requestOn("POST /cluster/config/nodes/{node}"),
		},
	} {
		for _, req := range requests {
			if returnsSecret(req) != want {
				t.Errorf("%s %v: want %t", req.Route(), req.Params, want)
			}
		}
	}
}
