package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestSourceVersions(t *testing.T) {
	for _, tc := range []struct{ sources, given, want string }{
		{"a/pve-8.4.js pve-9.10.js", "", "[8.4 9.10]"},
		{"pve-docs_9.1.2-apidoc.js", "", "[9.1]"},
		{"pve-9.1.js", "9.2.3", "[9.2]"},
		{"pve-9.1.js https://pve.example.com:8006", "9.2", "[9.1 9.2]"},
		{"9.1/apidoc.js", "", "VERSION="},
		{"https://10.1.2.3:8006", "", "VERSION="},
		{"apidoc-10.1.2.3.js", "", "VERSION="},
		{"a.js b.js", "9.2", "b.js: its name does not say"},
		{"", "9.2", "belongs to no description"},
		{"a.js", "nine", "not a release number"},
	} {
		versions, err := sourceVersions(strings.Fields(tc.sources), tc.given)
		wantText(t, fmt.Sprint(versions, err), tc.want)
	}
}

func TestReadSourceFromANode(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc(apidocPath, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, smallAPI) })
	node := httptest.NewUnstartedServer(mux)
	node.Config.ErrorLog = log.New(io.Discard, "", 0)
	node.StartTLS()
	defer node.Close()
	pin := fingerprint(node.Certificate())
	ca := workspace{t, t.TempDir()}.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: node.Certificate().Raw})))

	for _, tc := range []struct {
		path  string
		trust trust
		want  string
	}{
		{"", trust{fingerprint: strings.ToLower(pin)}, "<nil>"},
		{"/#v1:0", trust{caFile: ca}, "<nil>"},
		{"/pve-docs/api-viewer/index.html", trust{caFile: ca}, "<nil>"},
		{apidocPath, trust{}, "PROXMOX_TLS_FINGERPRINT=" + pin},
		{"", trust{fingerprint: "AB:CD"}, "fingerprint is " + pin},
		{"/other.js", trust{caFile: ca}, "404"},
	} {
		_, _, err := readSource(t.Context(), node.URL+tc.path, tc.trust)
		wantText(t, fmt.Sprint(err), tc.want)
	}
}
