package config_test

import (
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/samber/lo"
	"golang.org/x/text/encoding/unicode"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

func passwordFrom(t *testing.T, dotenv string) string {
	t.Helper()
	settings, err := project(t, nil, env{".env": dotenv}).Load()
	if err != nil {
		t.Errorf("%q: %v", dotenv, err)
	}
	return settings.Password
}

func TestDotenvValues(t *testing.T) {
	for line, want := range map[string]string{
		`PROXMOX_PASSWORD=a$B#c`: "a$B#c", `PROXMOX_PASSWORD=#a`: "#a", `PROXMOX_PASSWORD= # none`: "",
		`  export proxmox_password = a b # one # two`: "a b", `PROXMOX_PASSWORD="a #$B\new" # note`: `a #$B\new`,
		`PROXMOX_PASSWORD="a\"\\"`: `a"\`, `PROXMOX_PASSWORD='a\'`: `a\`, `PROXMOX_PASSWORD=a"b=c`: `a"b=c`,
		"PROXMOX_PASSWORD=a\nKEY=\"first\nPROXMOX_PASSWORD=b\nlast\"": "a",
	} {
		if got := passwordFrom(t, line); got != want {
			t.Errorf("%s gives %q, want %q", line, got, want)
		}
	}
}

func TestAnyPasswordSurvivesQuotes(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune(`aN_$#\"= (){}ü`)
	for range 100 {
		password := "x"
		for range random.IntN(12) {
			password += string(alphabet[random.IntN(len(alphabet))])
		}
		for _, quoted := range []string{"'" + password + "'", `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(password) + `"`} {
			if got := passwordFrom(t, "PROXMOX_PASSWORD="+quoted); got != password {
				t.Errorf("%s gives %q", quoted, got)
			}
		}
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	text := "PROXMOX_PASSWORD=grüß\r\n# a comment\r\n"
	saved := []string{"\ufeff" + text, strings.ReplaceAll(text, "\n", "")}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		saved = append(saved, lo.Must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)))
		_, err := project(t, nil, env{".env": lo.Must(unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String(text))}).Load()
		wantMistake(t, err, "without a byte order mark")
	}
	for _, file := range saved {
		if got := passwordFrom(t, file); got != "grüß" {
			t.Errorf("%q gives %q", file, got)
		}
	}
	_, err := project(t, nil, env{".env": "# caf\xe9\nPROXMOX_PASSWORD=gr\xfc\xdf"}).Load()
	wantMistake(t, err, "PROXMOX_PASSWORD in ", "UTF-8")
}

func TestAnInstanceIsWrittenAndServed(t *testing.T) {
	sources := project(t, nil, env{".nandi-proxmox-mcp/lab.json": instanceJSON("old", `,"note":{"a":1},"sshHost":"old"`)})
	file, err := sources.InstanceFile("Lab")
	if err != nil {
		t.Fatal(err)
	}
	pin := strings.Repeat("ab", 32)
	instance := config.Instance{
		Host: "pve1", Port: 443, FailoverHosts: []string{"pve2:8006"}, TLSFingerprints: []string{pin}, SSHKnownHostsFile: "lab.known_hosts",
		SSHStrategy: sshexec.Hop, SSHNodes: map[string]config.SSHNode{"pve2": {Host: "192.0.2.2", Port: 2222}},
	}
	instance.SetToken(config.Token{User: "ops@example.com@ldap", Name: "ai", Secret: secret})
	if err := instance.Write(file.Path); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(file.Path)
	if !strings.Contains(string(text), `"note"`) || !strings.Contains(string(text), `"version": 2`) || strings.Contains(string(text), "old") {
		t.Errorf("wrote %s", text)
	}
	if info, _ := os.Stat(file.Path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}

	s := mustConnect(t, sources)
	ssh := s.SSH.Config(s.Host, nil)
	got := []any{s.Hosts(), s.User, s.Fingerprint, *s.Origin.Instance, ssh.KnownHostsFile, ssh.Strategy, ssh.Nodes["pve2"]}
	want := []any{
		[]config.Host{{Name: "pve1", Port: 443}, {Name: "pve2", Port: 8006}}, "ops@example.com@ldap", pin, file,
		filepath.Join(filepath.Dir(file.Path), "lab.known_hosts"), sshexec.Hop, sshexec.Host{Address: "192.0.2.2", Port: 2222},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnInstanceThatCannotBeReadIsNotReplaced(t *testing.T) {
	for _, content := range []string{"{broken", `{"version":3}`} {
		path := filepath.Join(project(t, nil, env{"lab.json": content}).Dir, "lab.json")
		err := config.Instance{Host: "pve1"}.Write(path)
		if after, _ := os.ReadFile(path); err == nil || string(after) != content {
			t.Errorf("%s became %s (%v)", content, after, err)
		}
	}
}

func TestInstanceNames(t *testing.T) {
	sources := project(t, nil, env{".nandi-proxmox-mcp/config.json": "", ".nandi-proxmox-mcp/lab.json": ""})
	if file, err := sources.FindInstance(""); file.Name != "nandi-proxmox-mcp" {
		t.Errorf("found %+v, %v, not the file of old releases", file, err)
	}
	_, err := sources.FindInstance("prod")
	wantMistake(t, err, `"prod"`, "lab.json")
	for _, name := range []string{"", "all", "../lab", ".lab", "a/b", strings.Repeat("a", 65)} {
		if file, err := sources.InstanceFile(name); err == nil {
			t.Errorf("%q gives %s", name, file.Path)
		}
	}
	if got := config.SuggestInstanceName("", "!!", " Home Lab "); got != "home-lab" {
		t.Errorf("suggested %q", got)
	}
}

func TestAnInstanceEditedByHand(t *testing.T) {
	file := "\ufeff" + instanceJSON(" https://pve1/ ", `,"proxmoxPort":"443","sshPort":2222.0,"allowInsecureTls":"True","sshStrategy":"Hop"`)
	s := mustConnect(t, project(t, nil, env{".nandi-proxmox-mcp/lab.json": file}))
	if s.Hosts()[0] != (config.Host{Name: "pve1", Port: 443}) || s.SSH.Port != 2222 || s.VerifySSL || s.SSH.Strategy != sshexec.Hop {
		t.Errorf("got %+v", s)
	}
}

func TestAnInstanceOfFormat1OpensWholeAndIsWrittenAsFormat2(t *testing.T) {
	const released = "testdata/instance-2b6ff35.json"
	s := mustConnect(t, project(t, nil, env{".nandi-proxmox-mcp/lab.json": string(lo.Must(os.ReadFile(released)))}))
	if s.Host != "pve.example.com" || s.User != "mcp@pve" || s.TokenName != "mcp" || s.TokenValue == "" || s.Tier != safety.Full {
		t.Errorf("it gives %+v", s)
	}
	path, before := filepath.Join(t.TempDir(), "lab.json"), lo.Must(config.ReadInstance(released))
	lo.Must0(before.Write(path))
	var was, is map[string]any
	lo.Must0(errors.Join(json.Unmarshal(lo.Must(os.ReadFile(released)), &was), json.Unmarshal(lo.Must(os.ReadFile(path)), &is)))
	if was["version"] = 2.0; !maps.Equal(was, is) {
		t.Errorf("it was written as %v", is)
	}
}
