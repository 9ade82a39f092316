package bootstrap_test

import (
	"bufio"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/cli"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

// standIns pass each call of pveum and pvesh to the test, as a line on descriptor 3.
const standIns = `
pveum() { echo "$*" >&3; read -r code reply <&4; printf '%s\n' "$reply"; return "$code"; }
pvesh() { pveum "$@"; }
`

// pveumCalls gives the request behind each subcommand, with its arguments in place of %s.
var pveumCalls = map[string]string{
	"get":               "GET %s", // of pvesh
	"user list":         "GET /access/users",
	"user add":          "POST /access/users?userid=%s",
	"user token list":   "GET /access/users/%s/token",
	"user token add":    "POST /access/users/%s/token/%s",
	"user token modify": "PUT /access/users/%s/token/%s",
	"role list":         "GET /access/roles",
	"role add":          "POST /access/roles?roleid=%s",
	"role modify":       "PUT /access/roles/%s",
	"role delete":       "DELETE /access/roles/%s",
	"acl modify":        "PUT /access/acl?path=%s",
	"acl delete":        "PUT /access/acl?delete=1&path=%s",
}

// answer serves the stand-ins until the shell ends.
func (n *node) answer(calls, replies *os.File) {
	defer calls.Close()
	defer replies.Close()
	root := n.as(pvesim.TokenID, pvesim.TokenSecret)
	for lines := bufio.NewScanner(calls); lines.Scan(); {
		if reply, err := root.Do(n.Context(), pveumRequest(strings.Fields(lines.Text()))); err != nil {
			fmt.Fprintf(replies, "255 %q\n", err)
		} else {
			fmt.Fprintf(replies, "0 %s\n", reply.Data)
		}
	}
}

func pveumRequest(args []string) proxmoxapi.Request {
	call := ""
	for words := 1; call == ""; words++ {
		if call = pveumCalls[strings.Join(args[:words], " ")]; call != "" {
			args = args[words:]
		}
	}
	for strings.Contains(call, "%s") {
		call, args = strings.Replace(call, "%s", args[0], 1), args[1:]
	}
	method, target, _ := strings.Cut(call, " ")
	path, query, _ := strings.Cut(target, "?")
	params, _ := url.ParseQuery(query)
	for ; len(args) > 0; args = args[2:] {
		if args[0] != "--output-format" {
			params.Set(strings.TrimPrefix(args[0], "--"), args[1])
		}
	}
	return proxmoxapi.Request{Method: method, Path: path, Params: params}
}

// A node is a simulated cluster with a root shell.
type node struct {
	*testing.T
	sim    *pvesim.Sim
	home   string
	secret string // the last that a script showed
}

func newNode(t *testing.T, options ...pvesim.Option) *node {
	if _, err := exec.LookPath("sh"); err != nil || runtime.GOOS == "windows" {
		t.Skip("the script needs sh")
	}
	n := &node{T: t, sim: pvesim.New(options...), home: t.TempDir()}
	n.must(n.sim.Start())
	t.Cleanup(n.sim.Close)
	return n
}

func (n *node) must(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

// command runs proxmox-mcp on a machine with only these variables.
func command(t *testing.T, env map[string]string, args ...string) (out, errOut string, code int) {
	var stdout, stderr strings.Builder
	app := cli.App{Lookup: lookup(env), Dir: t.TempDir(), Out: &stdout, Err: &stderr}
	code = app.Run(t.Context(), args)
	return stdout.String(), stderr.String(), code
}

func lookup(env map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) { return env[name], env[name] != "" }
}

var shownSecret = regexp.MustCompile(`"value":"([^"]+)"`)

// paste runs what bootstrap prints, and returns what the shell said.
func (n *node) paste(flags ...string) string {
	n.Helper()
	script, complaint, code := command(n.T, nil, append([]string{"bootstrap"}, flags...)...)
	if code != 0 {
		n.Fatal(complaint)
	}
	shell := exec.CommandContext(n.Context(), "sh")
	shell.Stdin, shell.Env = strings.NewReader(standIns+script), []string{"PATH=" + os.Getenv("PATH"), "HOME=" + n.home}
	calls, callsEnd, err := os.Pipe()
	n.must(err)
	defer callsEnd.Close()
	repliesEnd, replies, err := os.Pipe()
	n.must(err)
	defer repliesEnd.Close()
	shell.ExtraFiles = []*os.File{callsEnd, repliesEnd}
	go n.answer(calls, replies)
	out, err := shell.CombinedOutput()
	if err != nil {
		n.Fatalf("%v: %s", err, out)
	}
	if match := shownSecret.FindSubmatch(out); match != nil {
		n.secret = string(match[1])
	}
	return string(out)
}

const defaultToken = "mcp@pve!assistant"

func (n *node) as(token, secret string) *proxmoxapi.Client {
	api, err := proxmoxapi.New(n.sim.URL(), proxmoxapi.WithFingerprint(n.sim.Fingerprint()), proxmoxapi.WithToken(token, secret))
	n.must(err)
	return api
}

func (n *node) env(tier string) map[string]string {
	return map[string]string{
		"PROXMOX_HOST": n.sim.URL(), "PROXMOX_TLS_FINGERPRINT": n.sim.Fingerprint(), "PROXMOX_TOKEN_NAME": defaultToken, "PROXMOX_TOKEN_VALUE": n.secret,
		"PVE_ACCESS_TIER": tier, "PROXMOX_MCP_STATE_DIR": n.TempDir(),
	}
}

func contains(t *testing.T, text string, want ...string) {
	t.Helper()
	for _, part := range want {
		if part, unwanted := strings.CutPrefix(part, "!"); strings.Contains(text, part) == unwanted {
			t.Errorf("contains %q = %t in:\n%s", part, unwanted, text)
		}
	}
}
