package bootstrap_test

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
)

func send(t *testing.T, api *proxmoxapi.Client, request string) error {
	method, target, _ := strings.Cut(request, " ")
	path, query, _ := strings.Cut(target, "?")
	params, _ := url.ParseQuery(query)
	_, err := api.Do(t.Context(), proxmoxapi.Request{Method: method, Path: path, Params: params})
	return err
}

func (n *node) refuses(api *proxmoxapi.Client, requests ...string) {
	n.Helper()
	for _, request := range requests {
		if err := send(n.T, api, request); !errors.Is(err, proxmoxapi.ErrPermissionDenied) {
			n.Errorf("%s: got %v, want a refusal", request, err)
		}
	}
}

func TestRunningAgainKeepsTheSecretAndSetsThePrivileges(t *testing.T) {
	n := newNode(t, pvesim.VM{ID: 100}, pvesim.Backup{VMID: 100})
	contains(t, n.paste("--tier", "full"), "Copy the value")
	api := n.as(defaultToken, n.secret)
	n.must(send(t, api, "PUT /nodes/pve1/qemu/100/config?cores=2"))
	backups := func() int {
		volumes, err := api.NodeStorageContentGet(t.Context(), "pve1", "local")
		n.must(err)
		return len(volumes)
	}

	contains(t, n.paste("--with", "updates,backups"), "keeps its secret", "!value")
	n.must(send(t, api, "GET /nodes/pve1/apt/update"))
	n.must(send(t, api, "GET /nodes/pve1/status"))
	n.refuses(api, "PUT /nodes/pve1/qemu/100/config?cores=3", "PUT /cluster/options?keyboard=de", "POST /access/roles?roleid=mine")
	if backups() != 1 {
		t.Error("the opt-in does not show the backup")
	}

	n.paste()
	n.refuses(api, "GET /nodes/pve1/apt/update")
	if backups() != 0 {
		t.Error("the opt-in was not taken back")
	}
}

func TestOtherTokensAndTheUsersGroupsKeepTheirRights(t *testing.T) {
	n := newNode(t, pvesim.VM{ID: 100})
	n.paste("--tier", "full", "--with", "access", "--token-name", "wide")
	wide := n.as("mcp@pve!wide", n.secret)
	n.paste("--with", "updates")
	for _, request := range []string{
		"POST /access/groups?groupid=admins", "PUT /access/acl?path=/&groups=admins&roles=Administrator",
		"POST /access/users?userid=boss@pve&groups=admins", "POST /nodes/pve1/status?command=reboot",
	} {
		n.must(send(t, wide, request))
	}

	contains(t, n.paste("--user", "boss@pve"), "keeps its rights")
	held, err := wide.AccessPermissionsGet(t.Context(), proxmoxapi.AccessPermissionsGetParams{UserID: new("boss@pve")})
	if err != nil || !held["/"]["Permissions.Modify"] {
		t.Errorf("the user holds %v, %v", held["/"], err)
	}
	token := n.as("boss@pve!assistant", n.secret)
	n.must(send(t, token, "GET /nodes/pve1/qemu/100/config"))
	n.refuses(token, "POST /nodes/pve1/qemu/100/status/start")
}

func TestItMendsWhatDoctorFinds(t *testing.T) {
	n := newNode(t, pvesim.Token{ID: defaultToken})
	n.secret = pvesim.TokenSecret
	env := n.env("read-execute")
	report, _, _ := command(t, env, "doctor")
	_, fix, _ := strings.Cut(report, "fix: Run `proxmox-mcp bootstrap")
	flags, _, found := strings.Cut(fix, "`")
	if !found {
		t.Fatal(report)
	}
	n.paste(strings.Fields(flags)...)
	report, _, _ = command(t, env, "doctor")
	contains(t, report, "[GREEN] privileges", "![RED]", "!note:")
}

func TestItSaysWhatIsHidden(t *testing.T) {
	out, _, _ := command(t, nil, "bootstrap", "--with", "Updates")
	contains(t, out, "--with backups", "delete backups", "!--with updates", "change a node's network", "--with agent", "firewall log")
	out, _, _ = command(t, nil, "bootstrap", "--tier", "FULL")
	contains(t, out, "!--with backups", "--with access", "root@pam")
}

func TestBadValuesPrintNoScript(t *testing.T) {
	for _, flag := range [][2]string{
		{"--user", "a b"}, {"--user", "x'; reboot; '"}, {"--user", "-x"}, {"--user", ""}, {"--user", "a\nb"}, {"--user", strings.Repeat("a", 61)},
		{"--realm", "$(id)"}, {"--realm", "p"}, {"--token-name", "1st"}, {"--token-name", "a!b"},
		{"--tier", "admin"}, {"--with", "all"}, {"--ssh-key", "absent.pub"},
	} {
		if out, complaint, code := command(t, nil, "bootstrap", flag[0], flag[1]); code == 0 || out != "" || complaint == "" {
			t.Errorf("%q: exit code %d, %q", flag, code, complaint)
		}
	}
}

func TestSSHKeys(t *testing.T) {
	env := map[string]string{"HOME": t.TempDir()}
	private := filepath.Join(env["HOME"], ".ssh", "id_ed25519_proxmox")
	first, said, _ := command(t, env, "bootstrap", "--new-ssh-key")
	contains(t, said, "Made the SSH key "+private)
	second, said, _ := command(t, env, "bootstrap", "--new-ssh-key")
	contains(t, said, "already")
	if info, err := os.Stat(private); err != nil || info.Mode().Perm() != 0o600 || first != second {
		t.Errorf("the key changed, or has the wrong mode: %v, %v", info, err)
	}
	out, said, _ := command(t, env, "bootstrap", "--ssh-key", private)
	contains(t, out+said, "is a private key", "!pveum")

	n := newNode(t)
	public, err := os.ReadFile(private + ".pub")
	n.must(err)
	authorized := filepath.Join(n.home, ".ssh", "authorized_keys")
	n.must(os.Mkdir(filepath.Dir(authorized), 0o700))
	n.must(os.WriteFile(authorized, []byte("an unended line"), 0o600))
	n.must(os.WriteFile(private+".pub", []byte(strings.TrimSpace(string(public))+" it's mine\r\n"), 0o600))
	n.paste("--ssh-key", private+".pub")
	n.paste("--ssh-key", private+".pub")
	if got, _ := os.ReadFile(authorized); string(got) != "an unended line\n"+string(public) {
		t.Errorf("authorized_keys holds %q", got)
	}
}
