package config_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

const bearerOne, bearerTwo = "first-SECRET-0123456789", "other-SECRET#0123456789"

// loadHTTP opens no port. tokens, if any, is the text of the tokens file.
func loadHTTP(t *testing.T, tokens string, variables map[string]string) (*config.HTTP, error) {
	t.Helper()
	all := map[string]string{"MCP_TRANSPORT": "STREAMABLE"}
	maps.Copy(all, variables)
	if tokens != "" {
		all["MCP_AUTH_TOKENS_FILE"] = filepath.Join(t.TempDir(), "tokens")
		if err := os.WriteFile(all["MCP_AUTH_TOKENS_FILE"], []byte(tokens), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	settings, err := config.Load(func(name string) (string, bool) { return all[name], all[name] != "" })
	return &settings.HTTP, err
}

func TestHTTPAddress(t *testing.T) {
	for want, variables := range map[string]map[string]string{
		"127.0.0.1:8000": {"MCP_TRANSPORT": "SSE"},
		"127.0.0.1:3000": {"MCP_TRANSPORT": "Http"},
		"127.0.0.1:0":    {"MCP_TRANSPORT": "http", "MCP_PORT": "0"},
		"[::1]:8000":     {"MCP_HOST": "[::1]"},
		"LocalHost:81":   {"MCP_HOST": "LocalHost", "MCP_PORT": "81"},
		"0.0.0.0:8000":   {"MCP_HOST": "0.0.0.0", "MCP_AUTH_TOKEN": bearerOne},
	} {
		if h, err := loadHTTP(t, "", variables); err != nil || !h.Enabled() || h.Address() != want {
			t.Errorf("%v: %s, %v; want %s", variables, h.Address(), err, want)
		}
	}
	if h, err := loadHTTP(t, "", map[string]string{"MCP_TRANSPORT": "STDIO", "MCP_HOST": "0.0.0.0"}); err != nil || h.Enabled() {
		t.Errorf("on standard input: enabled = %t, %v", h.Enabled(), err)
	}
}

func TestHTTPMistakes(t *testing.T) {
	for _, tc := range [][3]string{
		{"MCP_TRANSPORT", "websocket", "stdio, streamable, http, sse"},
		{"MCP_HOST", "[]", "an address or a name"},
		{"MCP_HOST", "127.0.0.1:8000", "belongs in MCP_PORT"},
		{"MCP_PORT", "65536", "0 to 65535"},
		{"MCP_RATE_LIMIT_MAX", "0", "from 1"},
		{"MCP_AUTH_TOKEN", "SECRET", "shorter than 16"},
		{"MCP_AUTH_TOKEN", "Bearer " + bearerOne, "without the word Bearer"},
		{"MCP_AUTH_TOKEN", "${A_TOKEN_THAT_IS_NOT_SET}", "placeholder"},
		{"MCP_AUTH_TOKENS_FILE", filepath.Join(t.TempDir(), bearerOne), "cannot be read"},
		{"MCP_TLS_KEY_FILE", "key.pem", "needs both"},
		{"MCP_ALLOWED_HOSTS", "*.example.com", "in full"},
		{"MCP_ALLOWED_ORIGINS", "chat.example.com", "not an origin"},
	} {
		_, err := loadHTTP(t, "", map[string]string{tc[0]: tc[1]})
		if err == nil || !strings.Contains(err.Error(), tc[0]) || !strings.Contains(err.Error(), tc[2]) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s=%s: %v; want %q", tc[0], tc[1], err, tc[2])
		}
	}
}

func TestHTTPTokensFileAsPeopleTypeIt(t *testing.T) {
	h, err := loadHTTP(t, "\ufeff# name tier token\r\n\r\n  zoë\tRead-Only\u00a0\""+bearerOne+"\"  # laptop\r\nci full "+bearerTwo, nil)
	want := []config.BearerToken{{Name: "zoë", Tier: safety.ReadOnly, Secret: bearerOne}, {Name: "ci", Tier: safety.Full, Secret: bearerTwo}}
	if err != nil || !slices.Equal(h.Tokens, want) {
		t.Errorf("got %v, %v", h.Tokens, err)
	}
}

func TestHTTPTokensFileMistakesNameTheLineAndNoToken(t *testing.T) {
	for text, want := range map[string]string{
		"# nobody yet\n":                                 "lists no token",
		"\n" + bearerTwo:                                 "line 2: write three words",
		"ci " + bearerTwo + " full":                      "line 1: the second word is the tier",
		bearerTwo + " full ci":                           "line 1: the first word is the name",
		"ci full SECRET":                                 "line 1: the token is shorter",
		"ci full ${A_SECRET_THAT_IS_NOT_SET}":            "line 1: nothing expands",
		"Local full " + bearerTwo:                        "line 1: the name local",
		"ci full " + bearerOne:                           "line 1: it repeats the token of MCP_AUTH_TOKEN",
		"a full " + bearerTwo + "\rb full " + bearerTwo:  "line 2: it repeats the token of line 1",
		"a full " + bearerTwo + "\nA full x" + bearerTwo: "line 2: it repeats the name of line 1",
	} {
		_, err := loadHTTP(t, text, map[string]string{"MCP_AUTH_TOKEN": bearerOne})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: %v; want %q", text, err, want)
		}
	}
}
