package setup

import (
	"crypto/ed25519"
	"encoding/pem"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/crypto/ssh"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

func TestNoCredentialIsSentBeforeTheCertificateIsTrusted(t *testing.T) {
	d := newDesk(t)
	flags := d.flags()
	flags.Fingerprint = ""
	d.refuses(flags, d.sim.Fingerprint(), "--tls-fingerprint", "--trust-on-first-use")
	flags.Fingerprint, flags.TrustFirstUse = strings.Repeat("ab", 32), true
	d.refuses(flags, "another certificate")
	flags.Fingerprint, flags.TrustFirstUse = "", false
	d.types("")
	d.refuses(flags, "not trusted")
	if sent := d.sim.Requests(); len(sent) > 0 {
		t.Fatalf("it sent %v", sent)
	}

	flags.TrustFirstUse = true
	d.must(d.run(flags))
	if got := d.instance(); !slices.Equal(got.TLSFingerprints, []string{d.sim.Fingerprint()}) || got.AllowInsecureTLS || got.SSHStrategy != sshexec.Disabled {
		t.Errorf("it wrote %+v", got)
	}
}

func TestAChangedCertificateIsNotAFirstUse(t *testing.T) {
	d := newDesk(t)
	flags := d.flags()
	flags.Fingerprint, flags.Offline = strings.Repeat("ab", 32), true
	d.must(d.run(flags))
	d.refuses(Options{Name: "lab", TrustFirstUse: true}, d.sim.Fingerprint())
	d.must(d.run(Options{Name: "lab", Fingerprint: d.sim.Fingerprint()}))
	if got := d.instance().TLSFingerprints; !slices.Equal(got, []string{d.sim.Fingerprint()}) {
		t.Errorf("it pins %v", got)
	}
}

func TestACAFileTakesThePlaceOfAPin(t *testing.T) {
	d := newDesk(t)
	d.put("project/ca.pem", string(d.sim.CertificatePEM()))
	flags := d.flags()
	flags.Fingerprint, flags.CAFile = "", "ca.pem"
	d.must(d.run(flags))
	if got := d.instance(); got.CAFile != d.path("project/ca.pem") || got.TLSFingerprints != nil {
		t.Errorf("it wrote %+v", got)
	}
}

func TestTheTokenInWhicheverFlagItStands(t *testing.T) {
	const secret = pvesim.TokenSecret
	for user, forms := range map[string][]Options{
		"mcp@pve": {
			{User: " mcp ", TokenName: "ai", Secret: `"` + secret + `"`},
			{User: "mcp@pve", Realm: "pve", TokenName: "ai", Secret: "│ value │ " + secret + " │"},
			{User: "mcp", TokenName: "mcp@pve!ai", Secret: secret + "\r\n"},
			{User: "mcp@pve!ai", Secret: "Secret: " + secret},
			{Secret: "PVEAPIToken=mcp@pve!ai=" + secret},
		},
		"me@example.com@sso": {{User: "me@example.com", Realm: "sso", TokenName: "ai", Secret: secret}},
	} {
		for _, flags := range forms {
			if got, err := flags.token(); err != nil || got != (config.Token{User: user, Name: "ai", Secret: secret}) {
				t.Errorf("%+v: got %+v, %v", flags, got, err)
			}
		}
	}
	for _, flags := range []Options{{TokenID: secret}, {Secret: "mcp@pve!ai"}, {TokenID: "mcp@pve!ai", Secret: "root@pam!ai=" + secret}} {
		if _, err := flags.token(); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%+v: got %v", flags, err)
		}
	}
}

func TestTheLoginIsChecked(t *testing.T) {
	d := newDesk(t, pvesim.Token{ID: "mcp@pve!blind"}, pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"})
	flags := d.flags()
	flags.TokenID = "mcp@pve!absent"
	d.refuses(flags, "refused the token mcp@pve!absent")
	flags.TokenID = "mcp@pve!blind"
	d.must(d.run(flags))
	d.has(d.screen.String(), "sees nothing", "bootstrap --user mcp@pve --token-name blind", "no failover")
}

func TestTheWizardAsksItsWayPastMistakes(t *testing.T) {
	d := newDesk(t, pvesim.Node{Name: "pve1"}, pvesim.Node{Name: "pve2"})
	answers := []string{
		"", d.sim.URL(), "maybe", "y", // the cluster
		"root", pvesim.TokenID, "11111111-1111-4111-8111-111111111111", "", pvesim.TokenSecret,
		"", "", "my lab", "Lab", "", // failover, scope, name, SSH
		"Full", "emacs", "Gemini CLI, claude code", "", // tier, clients, writing
	}
	d.types(answers[:len(answers)-1]...)
	d.refuses(Options{}, "nothing was written")
	d.types(answers...)
	d.must(d.run(Options{}))

	if got := d.instance(); !slices.Equal(got.FailoverHosts, []string{"192.0.2.12:8006"}) || got.TokenSecret != pvesim.TokenSecret || len(d.typed) > 0 {
		t.Errorf("it wrote %+v after\n%s", got, &d.screen)
	}
	d.has(d.files()["project/.gemini/settings.json"], `"PVE_ACCESS_TIER": "full"`, `"PROXMOX_MCP_TOOLSETS": "core"`)
	d.has(d.files()["project/.claude/settings.json"], `"mcp__lab__plan_apply"`)

	before := d.files()
	d.types("", "", "", "", "", "")
	d.must(d.run(Options{}))
	if diff := cmp.Diff(before, d.files()); diff != "" {
		t.Errorf("a second run with the usual answers changed:\n%s", diff)
	}
}

func TestASecondRunChangesOnlyWhatItIsTold(t *testing.T) {
	d := newDesk(t)
	flags := d.flags()
	flags.Clients, flags.Tier, flags.Toolsets = "all", "read-execute", "API, nandi"
	d.must(d.run(flags))
	before := d.files()
	d.must(d.run(flags))
	d.must(d.run(Options{Name: "lab"}))
	if diff := cmp.Diff(before, d.files()); diff != "" {
		t.Errorf("it changed:\n%s", diff)
	}
	d.must(d.run(Options{Name: "lab", Tier: "full"}))
	d.has(d.files()["project/.codex/config.toml"], `PVE_ACCESS_TIER = "full"`, `PROXMOX_MCP_TOOLSETS = "api,nandi"`)
}

func TestAddingAClientRaisesNoOthersTier(t *testing.T) {
	d := newDesk(t)
	flags := d.flags()
	flags.Tier, flags.Approval = "full", "human"
	d.must(d.run(flags))
	d.must(d.run(Options{Name: "lab", Clients: "vscode", Tier: "read-only"}))
	d.must(d.run(Options{Name: "lab", Clients: "vscode,cursor"}))
	d.has(d.files()["project/.vscode/mcp.json"], `"read-only"`)
	d.has(d.files()["project/.cursor/mcp.json"], `"read-only"`, `"human"`)
}

func TestTheLimitsAreStoredWithTheInstance(t *testing.T) {
	d := newDesk(t)
	flags := d.flags()
	flags.Protect, flags.Trust = "db-*, tag:prod", "tag:lab"
	d.must(d.run(flags))
	d.must(d.run(Options{Name: "lab", Trust: "none"}))
	if got := d.instance(); got.AccessTier != "read-only" || !slices.Equal(got.Protect, []string{"db-*", "tag:prod"}) || got.Trust != nil {
		t.Errorf("it stored %s, %v and %v", got.AccessTier, got.Protect, got.Trust)
	}
	d.refuses(Options{Name: "lab", Protect: "pool=lab"}, "--protect", "names no guests")
}

func TestAnotherClustersInstanceIsNotReplacedUnasked(t *testing.T) {
	d := newDesk(t)
	d.put("home/.config/proxmox-mcp/instances/pve1.json", `{"proxmoxHost": "other.invalid"}`)
	flags := d.flags()
	flags.Name = ""
	d.refuses(flags, "other.invalid", "--name pve1")
}

func TestTheSecretIsInOneFileThatGitIgnores(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	d := newDesk(t)
	git := func(args ...string) string {
		out, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", d.path("home")}, args...)...).Output()
		d.must(err)
		return string(out)
	}
	git("init")
	d.put(labFile, "{}")
	d.must(os.Chmod(d.path(labFile), 0o644))
	git("add", ".")
	d.refuses(d.flags(), "git rm --cached")

	git("rm", "-r", "--cached", ".")
	d.put("home/.config/proxmox-mcp/instances/.gitignore", "*\n!*.json")
	d.must(d.run(d.flags()))
	for name, text := range d.files() {
		if strings.Contains(text, pvesim.TokenSecret) != (name == labFile) {
			t.Errorf("%s holds:\n%s", name, text)
		}
	}
	if info, err := os.Stat(d.path(labFile)); err != nil || info.Mode() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
	if status := git("status", "--short"); status != "" {
		t.Errorf("git sees:\n%s", status)
	}
	d.has(d.screen.String(), "git check-ignore confirms")
}

func TestAFileThatCannotBeParsedIsLeftAlone(t *testing.T) {
	d := newDesk(t)
	d.put("project/.vscode/mcp.json", `{"servers": `)
	d.refuses(d.flags(), "mcp.json is left alone", `"type": "stdio"`, "--clients")
}

func TestAFailedWriteTakesBackTheOthers(t *testing.T) {
	d := newDesk(t)
	d.put(labFile, `{"tokenSecret": "old"}`)
	d.put("project/.mcp.json", "{}")
	d.must(os.Symlink("absent", d.path("project/.vscode")))
	d.refuses(d.flags(), ".vscode", "Nothing was written")
}

func TestLinksAndModesStay(t *testing.T) {
	d := newDesk(t)
	d.put("home/dotfiles/mcp.json", "{}")
	d.must(os.Chmod(d.path("home/dotfiles/mcp.json"), 0o640))
	d.must(os.Symlink("../home/dotfiles/mcp.json", d.path("project/.mcp.json")))
	d.must(os.Mkdir(d.path("project/.vscode"), 0o700))
	d.must(os.Symlink("../../home/dotfiles/new.json", d.path("project/.vscode/mcp.json")))
	d.must(d.run(d.flags()))
	d.has(d.files()["home/dotfiles/mcp.json"], `"lab"`)
	d.has(d.files()["home/dotfiles/new.json"], `"lab"`)
	if info, err := os.Stat(d.path("project/.mcp.json")); err != nil || info.Mode() != 0o640 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestPrintConfigWritesNothing(t *testing.T) {
	d := newDesk(t)
	before, flags := d.files(), d.flags()
	flags.Clients = "codex"
	var notes strings.Builder
	d.must(PrintConfig(d.Machine, flags, &notes))
	d.has(d.screen.String(), "[mcp_servers.lab]", `"read-only"`, `PROXMOX_MCP_CLUSTERS = "lab"`, "SSH_AUTH_SOCK")
	if !cmp.Equal(before, d.files()) || len(d.sim.Requests()) > 0 || strings.Contains(d.screen.String()+notes.String(), pvesim.TokenSecret) {
		t.Errorf("it printed %s, sent %v and left %v", &d.screen, d.sim.Requests(), d.files())
	}
}

func TestTheSSHHostKeyIsPinned(t *testing.T) {
	d := newDesk(t)
	public, private, err := ed25519.GenerateKey(nil)
	d.must(err)
	block, err := ssh.MarshalPrivateKey(private, "")
	d.must(err)
	d.put("home/key", string(pem.EncodeToMemory(block)))
	authorized, err := ssh.NewPublicKey(public)
	d.must(err)
	nodes, err := d.sim.StartSSH(string(ssh.MarshalAuthorizedKey(authorized)))
	d.must(err)
	t.Cleanup(nodes.Close)
	shown, _, _, _, err := ssh.ParseAuthorizedKey([]byte(nodes.HostKey()))
	d.must(err)

	flags := d.flags()
	flags.SSHHost = "root@" + nodes.Addr("pve1")
	d.refuses(flags, "--ssh-fingerprint", ssh.FingerprintSHA256(shown))
	flags.SSHFingerprint = ssh.FingerprintSHA256(authorized)
	d.refuses(flags, "not the one")
	flags.SSHFingerprint = "256 " + ssh.FingerprintSHA256(shown) + " root@pve1 (ED25519)"
	d.refuses(flags, "--ssh-key-path")
	flags.SSHKeyPath = "~/key.pub"
	d.must(d.run(flags))
	d.must(d.run(d.flags())) // which says nothing of SSH, and so keeps it
	d.must(d.run(Options{Name: "lab", SSH: true}))

	d.must(os.Remove(d.path("home/.config/proxmox-mcp/instances/lab.known_hosts")))
	d.types("y", "y", "", "absent", "", "n", "y", "", "", "y", "", "", "") // it refuses the key, and then trusts it
	d.must(d.run(Options{}))
	d.has(d.screen.String(), "no such file", "there was no login", "Try SSH again?")

	settings, err := d.Sources.Load()
	d.must(err)
	shell, err := settings.Shell(nil)
	d.must(err)
	defer shell.Close()
	result, err := shell.Run(t.Context(), sshexec.Command{Args: []string{"whoami"}})
	if err != nil || string(result.Stdout) != "root\n" || settings.SSH.NodeName != "pve1" || exists(d.path("home/.ssh")) {
		t.Errorf("got %+v, %v from %+v", result, err, settings.SSH)
	}
}
