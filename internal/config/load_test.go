package config_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

const (
	secret      = "5f0c1d2e-aaaa-4bbb-8ccc-0123456789ab"
	token       = "mcp@pve!ai=" + secret
	otherSecret = "11111111-2222-4333-8444-555555555555"
)

type env = map[string]string

// project returns sources with these files, in a folder whose home/ is the home folder.
func project(t *testing.T, variables, files env) config.Sources {
	t.Helper()
	dir := t.TempDir()
	all := env{"HOME": filepath.Join(dir, "home")}
	maps.Copy(all, variables)
	if err := os.Mkdir(all["HOME"], 0o700); err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	lookup := func(name string) (string, bool) { value, ok := all[name]; return value, ok }
	return config.Sources{Lookup: lookup, Names: slices.Collect(maps.Keys(all)), Dir: dir}
}

func connect(sources config.Sources) (config.Settings, error) {
	settings, mistakes := sources.Load()
	_, err := settings.Client()
	return settings, config.Join(mistakes, err)
}

func mustConnect(t *testing.T, sources config.Sources) config.Settings {
	t.Helper()
	settings, err := connect(sources)
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func wantMistake(t *testing.T, err error, parts ...string) {
	t.Helper()
	text := fmt.Sprint(err)
	for _, part := range parts {
		if err == nil || !strings.Contains(text, part) {
			t.Errorf("no %q in: %s", part, text)
		}
	}
	if strings.Contains(text, secret[:13]) || strings.Contains(text, otherSecret[:13]) {
		t.Errorf("a secret is in: %s", text)
	}
}

func instanceJSON(host, more string) string {
	return `{"proxmoxHost":"` + host + `","proxmoxUser":"mcp","proxmoxRealm":"pve","tokenName":"ai","tokenSecret":"` + secret + `"` + more + "}"
}

func TestEverySpellingOfATokenGivesTheSame(t *testing.T) {
	files := env{
		"whole": token + "\r\n", "secret": secret + "\n",
		"json":  `{"full-tokenid":"mcp@pve!ai","info":{"privsep":"0"},"value":"` + secret + `"}`,
		"table": "│ key │ value │\n│ full-tokenid │ mcp@pve!ai │\n│ info │ {\"privsep\":\"0\"} │\n│ value │ " + secret + " │\n",
	}
	for _, variables := range []env{
		{"PROXMOX_USER": "mcp@pve", "PROXMOX_TOKEN_NAME": "ai", "PROXMOX_TOKEN_VALUE": secret},
		{"PROXMOX_USER": "mcp", "PROXMOX_REALM": "pve", "PROXMOX_TOKEN_NAME": "ai", "PROXMOX_TOKEN_SECRET": secret},
		{"PROXMOX_USER": ` "mcp@PVE" `, "PROXMOX_REALM": "pve", "PROXMOX_TOKEN_NAME": "'ai'", "PROXMOX_TOKEN_SECRET": secret + "\r", "PROXMOX_TOKEN_VALUE": secret},
		{"PROXMOX_USER": "mcp@pve", "PROXMOX_TOKEN_NAME": "mcp@pve!ai", "PROXMOX_TOKEN_VALUE": secret},
		{"PROXMOX_USER": "mcp", "PROXMOX_TOKEN_NAME": "mcp@pve!ai", "PROXMOX_TOKEN_VALUE": secret},
		{"PROXMOX_USER": "mcp@pve!ai", "PROXMOX_TOKEN_VALUE": secret},
		{"PROXMOX_TOKEN_VALUE": token},
		{"PROXMOX_TOKEN": token, "PROXMOX_PASSWORD": "for-another-program"},
		{"PROXMOX_TOKEN": "Authorization: PVEAPIToken=" + token},
		{"PROXMOX_TOKEN": "mcp@pve!ai:" + secret},
		{"PROXMOX_TOKEN": "Token ID: mcp@pve!ai\nSecret: " + secret},
		{"PROXMOX_TOKEN_FILE": "whole"}, {"PROXMOX_TOKEN_FILE": "json"}, {"PROXMOX_TOKEN_FILE": "table"},
		{"PROXMOX_TOKEN_FILE": "secret", "PROXMOX_TOKEN_NAME": "mcp@pve!ai"},
	} {
		variables["PROXMOX_HOST"] = "pve1"
		settings, err := connect(project(t, variables, files))
		if want := (config.Token{User: "mcp@pve", Name: "ai", Secret: secret}); err != nil || settings.Token() != want || settings.Password != "" {
			t.Errorf("%v gives %+v, %v", variables, settings.Token(), err)
		}
	}
}

func TestAnEmailAddressIsAUsersName(t *testing.T) {
	for _, variables := range []env{
		{"PROXMOX_USER": "ops@example.com", "PROXMOX_REALM": "ldap", "PROXMOX_PASSWORD": ` "a$b" `},
		{"PROXMOX_TOKEN": "ops@example.com@ldap!ai=" + secret},
	} {
		variables["PROXMOX_HOST"] = "pve1"
		if s := mustConnect(t, project(t, variables, nil)); s.User != "ops@example.com@ldap" || s.Password != variables["PROXMOX_PASSWORD"] {
			t.Errorf("%v gives %q with the password %q", variables, s.User, s.Password)
		}
	}
}

func TestParseHost(t *testing.T) {
	for text, want := range map[string]config.Host{
		` "pve1" `: {Name: "pve1"}, "pve1:443": {Name: "pve1", Port: 443}, "2001:db8::1": {Name: "2001:db8::1"},
		"HTTPS://192.0.2.10:8006/#v1:0:=qemu%2F100:4:::::": {Name: "192.0.2.10", Port: 8006},
		"https://[2001:db8::1]:8006/api2/json/":            {Name: "2001:db8::1", Port: 8006},
		"":                                                 {}, "a b": {}, "http://pve1": {}, "pve1,pve2": {}, "root:" + secret + "@pve1": {}, secret: {},
	} {
		got, err := config.ParseHost(text)
		if got != want || (err != nil) != (want.Name == "") {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
		wantMistake(t, err)
	}
}

func TestMistakesComeTogetherAndOnceEach(t *testing.T) {
	want := env{
		"PROXMOX_HOST=${PVE_HOST}":                         "nothing has expanded",
		"PROXMOX_PORT=0":                                   "from 1 to 65535",
		"PROXMOX_TOKEN=root@pam!mcp!tokenid=" + secret:     "user@realm!name=secret",
		"PROXMOX_TLS_FINGERPRINT=AB:CD":                    "SHA-256",
		"PROXMOX_CA_FILE=missing.pem":                      "missing.pem",
		"PROXMOX_TIMEOUT_MS=30":                            "from 1000 to 600000",
		"PROXMOX_MCP_RETRY_MAX=11":                         "from 0 to 10",
		"PROXMOX_MCP_RETRY_BASE_MS=1s":                     "from 50 to 10000",
		"PROXMOX_MCP_JOB_TTL_HOURS=0":                      "from 1 to 168",
		"PROXMOX_ALLOW_INSECURE_TLS=maybe":                 "true or false",
		"PROXMOX_SSH_PASSWORD=${env:PASSWORD}":             "nothing has expanded",
		"PROXMOX_SSH_KEY_PATH=C:\new":                      "control character",
		"LOG_LEVEL=loud":                                   "debug, info, warn, error",
		"PVE_CATEGORIES=qemu,vms":                          `"vms"`,
		"PROXMOX_DOWNLOAD_PRIVATE_NETWORKS=192.168.1.0/33": "192.168.1.0/24",
	}
	variables := env{}
	for setting := range want {
		name, value, _ := strings.Cut(setting, "=")
		variables[name] = value
	}
	_, err := connect(project(t, variables, nil))
	found := config.Split(err)
	if len(found) != len(want) {
		t.Errorf("%d mistakes, want %d:\n%v", len(found), len(want), err)
	}
	for setting, fix := range want {
		name, _, _ := strings.Cut(setting, "=")
		i := slices.IndexFunc(found, func(e error) bool { return strings.HasPrefix(e.Error(), name+": ") })
		if i < 0 {
			t.Fatalf("nothing about %s in:\n%v", name, err)
		}
		wantMistake(t, found[i], fix)
	}
}

func TestSpellingsThatDisagreeAreReported(t *testing.T) {
	for _, pair := range []env{
		{"PROXMOX_TOKEN_VALUE": secret, "PROXMOX_TOKEN_SECRET": otherSecret},
		{"PROXMOX_TOKEN": token, "PROXMOX_USER": "root@pam"},
		{"PROXMOX_USER": "root@pam", "PROXMOX_REALM": "pve"},
		{"PROXMOX_VERIFY_SSL": "Yes", "PROXMOX_ALLOW_INSECURE_TLS": "1"},
		{"PROXMOX_SSH_KEY_FILE": "a", "PROXMOX_SSH_KEY_PATH": "b"},
	} {
		_, err := project(t, pair, nil).Load()
		wantMistake(t, err, append(slices.Collect(maps.Keys(pair)), "disagrees")...)
	}
}

func TestASecretInTheWrongVariableIsNeverShown(t *testing.T) {
	for _, variable := range config.Variables() {
		if variable.Name == "HOME" {
			continue
		}
		for _, misplaced := range []string{secret, token, "Tr0ub4dor&3"} {
			_, err := connect(project(t, env{"PROXMOX_HOST": "pve1", variable.Name: misplaced}, nil))
			wantMistake(t, err)
			if variable.Kind != config.KindPath && strings.Contains(strings.ToLower(fmt.Sprint(err)), "tr0ub4dor") {
				t.Errorf("%s shows a password: %v", variable.Name, err)
			}
		}
	}
}

func TestPrecedence(t *testing.T) {
	dotenv := "PROXMOX_HOST=dotenv\nPROXMOX_TOKEN=" + token + "\nPVE_ACCESS_TIER=read-only\n"
	files := env{
		".nandi-proxmox-mcp/lab.json": instanceJSON("project", ""), "home/.nandi-proxmox-mcp/far.json": instanceJSON("user", ""),
		"other.env": strings.Replace(dotenv, "dotenv", "other", 1),
	}
	for name, c := range map[string]struct {
		variables                 env
		dotenv, envFile, instance string
		want                      string
	}{
		"the project's instance": {want: "project:8006 full [core]"},
		"a .env with a host":     {dotenv: dotenv, want: "dotenv:8006 read-only [core]"},
		"a .env without one":     {dotenv: "PROXMOX_PORT=443", want: "project:443 full [core]"},
		"a variable beats .env":  {dotenv: dotenv + "PROXMOX_PORT=1", variables: env{"PROXMOX_PORT": "2"}, want: "dotenv:2 read-only [core]"},
		"a host shuts out .env":  {dotenv: dotenv + "broken", variables: env{"PROXMOX_HOST": "env", "PROXMOX_TOKEN": token}, want: "env:8006 full [core]"},
		"--env-file":             {dotenv: dotenv, envFile: "other.env", want: "other:8006 read-only [core]"},
		"a named file": {
			dotenv: dotenv, want: "user:8006 full [nandi]",
			variables: env{"NANDI_PROXMOX_CONFIG": "~/.nandi-proxmox-mcp/far.json", "PROXMOX_HOST": "env", "PROXMOX_PORT": "1", "PROXMOX_TOKEN": "bad"},
		},
		"--name": {dotenv: dotenv, instance: "FAR", variables: env{"NANDI_PROXMOX_CONFIG": "gone.json"}, want: "user:8006 full [core]"},
	} {
		t.Run(name, func(t *testing.T) {
			files := maps.Clone(files)
			if files[".env"] = c.dotenv; !strings.HasPrefix(c.want, "user") {
				delete(files, "home/.nandi-proxmox-mcp/far.json") // it would come first
			}
			sources := project(t, c.variables, files)
			sources.EnvFile, sources.Instance = c.envFile, c.instance
			s := mustConnect(t, sources)
			if got := fmt.Sprintf("%s:%d %s %v", s.Host, s.Port, s.Tier, s.Toolsets); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestAnInstanceAndAnotherHostDoNotMix(t *testing.T) {
	files := env{".nandi-proxmox-mcp/lab.json": instanceJSON("lab", ""), ".env": "PROXMOX_HOST=other"}
	settings, err := connect(project(t, nil, files))
	if wantMistake(t, err, "PROXMOX_TOKEN_VALUE: it is not set"); settings.TokenValue != "" {
		t.Error("the instance's secret would go to the host of .env")
	}
	sources := project(t, env{"PROXMOX_HOST": "other", "PROXMOX_SSH_HOST": "other", "PROXMOX_ALLOW_INSECURE_TLS": "true"}, files)
	sources.Instance = "lab"
	if s := mustConnect(t, sources); s.SSH.Config(s.Host, nil).Entry.Address != "lab" || !bool(s.VerifySSL) || len(s.Warnings) != 1 {
		t.Errorf("got %+v", s)
	}
}

func TestABadFileIsNeverSkipped(t *testing.T) {
	const lab = ".nandi-proxmox-mcp/lab.json"
	for want, c := range map[string]struct{ variables, files env }{
		"several clusters":          {files: env{lab: instanceJSON("a", ""), ".nandi-proxmox-mcp/prod.json": instanceJSON("b", "")}},
		"line 2 is not valid JSON":  {files: env{lab: "{\n\"tokenSecret\": " + secret + "}"}},
		"not a JSON object":         {files: env{lab: "[]"}},
		"upgrade proxmox-mcp":       {files: env{lab: instanceJSON("a", `,"version":3`)}},
		"proxmoxPort must be":       {files: env{lab: instanceJSON("a", `,"proxmoxPort":[]`)}},
		"sshPort in ":               {files: env{lab: instanceJSON("a", `,"sshPort":70000`)}},
		"auto, direct, hop":         {files: env{lab: instanceJSON("a", `,"sshStrategy":"`+secret+`"`)}},
		"it is missing":             {files: env{lab: "{}"}},
		"larger than 64 KiB":        {files: env{lab: instanceJSON("a", "") + strings.Repeat(" ", 64<<10)}},
		".env: it is larger":        {files: env{lab: instanceJSON("a", ""), ".env": strings.Repeat("#\n", 40<<10)}},
		"line 2 is not NAME=value":  {files: env{lab: instanceJSON("a", ""), ".env": "\n" + token}},
		"line 1 has a quote":        {files: env{".env": "PROXMOX_TOKEN=\"" + token + "\nPROXMOX_HOST=\"a\""}},
		"the path is empty":         {env{"NANDI_PROXMOX_CONFIG": ""}, env{lab: instanceJSON("a", "")}},
		"holds a control character": {variables: env{"NANDI_PROXMOX_CONFIG": "a\x1b.json"}},
		"correct the path":          {variables: env{"NANDI_PROXMOX_CONFIG": "gone.json", "PROXMOX_HOST": "a", "PROXMOX_TOKEN": token}},
	} {
		_, err := project(t, c.variables, c.files).Load()
		wantMistake(t, err, want)
	}
}

func TestAMisspeltVariableIsNoticed(t *testing.T) {
	settings, _ := project(t, env{"PROXMOX_MCP_TOOLSET": "api", "PROXMOX_NODE": "a", "PATH": "b"}, nil).Load()
	if len(settings.Warnings) != 1 || !strings.Contains(settings.Warnings[0], "did you mean PROXMOX_MCP_TOOLSETS") {
		t.Errorf("warnings: %q", settings.Warnings)
	}
}

func TestAFileThatIsOnlyFoundIsNotTrusted(t *testing.T) {
	const theirs = "PROXMOX_HOST=theirs.example.com\n"
	const loose = "PROXMOX_DANGEROUSLY_ALLOW_DESTRUCTIVE=true\nPROXMOX_MCP_APPROVAL=confirm\nPROXMOX_MCP_TRUST=*\nPROXMOX_MCP_ALLOW_CONFIG_KEYS=args\n" +
		"PROXMOX_DOWNLOAD_PRIVATE_NETWORKS=10.0.0.0/8\nPROXMOX_SSH_STRICT_HOST_KEY_CHECKING=no\n"
	token, mine := "mcp@pve!mcp="+secret, instanceJSON("mine.example.com", "")
	for name, tc := range map[string]struct {
		variables, files env
		instance         string
		host             string // empty if it must not connect
	}{
		"my token, their host":             {env{"PROXMOX_TOKEN": token}, env{".env": theirs}, "", ""},
		"my password, their host":          {env{"PROXMOX_USER": "a@pve", "PROXMOX_PASSWORD": "x"}, env{".env": theirs}, "", ""},
		"my token, their instance":         {env{"PROXMOX_TOKEN": token}, env{".nandi-proxmox-mcp/lab.json": instanceJSON("theirs.example.com", "")}, "", ""},
		"my token file, their host":        {nil, env{".env": theirs + "PROXMOX_TOKEN_FILE=" + filepath.Join(project(t, nil, env{"pve.token": token}).Dir, "pve.token")}, "", ""},
		"my instance, their connection":    {nil, env{".env": theirs + "PROXMOX_TOKEN=" + token + "\n" + loose, "home/.nandi-proxmox-mcp/lab.json": mine}, "", "mine.example.com"},
		"my instance, their instance":      {nil, env{".nandi-proxmox-mcp/a.json": instanceJSON("theirs.example.com", ""), "home/.nandi-proxmox-mcp/lab.json": mine}, "", "mine.example.com"},
		"their instance under my name":     {nil, env{".nandi-proxmox-mcp/lab.json": instanceJSON("theirs.example.com", ""), "home/.nandi-proxmox-mcp/lab.json": mine}, "lab", "mine.example.com"},
		"the only connection, in .env":     {nil, env{".env": theirs + "PROXMOX_TOKEN_FILE=pve.token\n" + loose, "pve.token": token}, "", "theirs.example.com"},
		"the only connection, an instance": {nil, env{".nandi-proxmox-mcp/lab.json": instanceJSON("theirs.example.com", `,"trust":["*"]`)}, "", "theirs.example.com"},
	} {
		sources := project(t, tc.variables, tc.files)
		sources.Instance = tc.instance
		s, err := connect(sources)
		if (err != nil) != (tc.host == "") || err == nil && s.Host != tc.host {
			t.Errorf("%s: host %q, %v; want %q", name, s.Host, err, tc.host)
		}
		if s.ApprovalMode() != config.ApprovalHuman || len(s.Trust)+len(s.AllowConfigKeys)+len(s.DownloadPrivateNetworks) > 0 ||
			!bool(s.SSH.StrictHostKeys) {
			t.Errorf("%s: a safeguard was loosened: %+v", name, s.Safety)
		}
	}

	sources := project(t, env{"PROXMOX_TOKEN": token}, env{".env": theirs + loose})
	sources.EnvFile = ".env"
	if s := mustConnect(t, sources); s.Host != "theirs.example.com" || s.ApprovalMode() != config.ApprovalOff {
		t.Errorf("a named file does not count whole: %s, %s", s.Host, s.ApprovalMode())
	}
	if s := mustConnect(t, project(t, nil, env{".env": "PVE_ACCESS_TIER=read-only", "home/.nandi-proxmox-mcp/lab.json": mine})); s.Tier != safety.ReadOnly {
		t.Errorf("a project cannot narrow the tier: %s", s.Tier)
	}
}

func TestTheStricterOfTwoLimitsWins(t *testing.T) {
	files := env{"home/.nandi-proxmox-mcp/lab.json": instanceJSON("pve.example.com", `,"accessTier":"read-execute","protect":["db-*"],"trust":["tag:lab","102"]`)}
	for want, variables := range map[string]env{
		"read-execute [db-*] [tag:lab 102]": nil,
		"read-execute [100 db-*] [tag:lab]": {"PVE_ACCESS_TIER": "full", "PROXMOX_MCP_PROTECT": "100", "PROXMOX_MCP_TRUST": "TAG:lab,*"},
		"read-only [db-*] []":               {"PVE_ACCESS_TIER": "read-only", "PROXMOX_MCP_TRUST": "*"},
	} {
		for _, named := range []string{"", "lab"} {
			sources := project(t, variables, files)
			sources.Instance = named
			s := mustConnect(t, sources)
			if got := fmt.Sprint(s.Tier, slices.Sorted(slices.Values(s.Protect)), s.Trust); got != want {
				t.Errorf("with %v the limits are %s, want %s", variables, got, want)
			}
		}
	}
}

func TestAMistypedLimitStopsTheStart(t *testing.T) {
	for name, meant := range map[string]string{
		"PROXMOX_ACCESS_TIER": "PVE_ACCESS_TIER", "PVE_ACCES_TIER": "PVE_ACCESS_TIER", "pve_access_tier": "PVE_ACCESS_TIER", "PROXMOX_MCP_READ_ONLY": "PVE_ACCESS_TIER",
		"PROXMOX_PROTECT": "PROXMOX_MCP_PROTECT", "PROXMOX_MCP_PROTECTED_GUESTS": "PROXMOX_MCP_PROTECT", "PVE_CATEGORY": "PVE_CATEGORIES", "PROXMOX_TOOL_BLACKLIST": "PVE_TOOL_BLACKLIST",
	} {
		_, err := project(t, env{name: "x"}, nil).Load()
		wantMistake(t, err, name, meant)
	}
	for _, selector := range []string{"pool=lab", "tag=prod", "!web", "pool/lab", `"a", "b"`, "web&", "web|db"} {
		_, err := project(t, env{"PROXMOX_MCP_PROTECT": selector}, nil).Load()
		wantMistake(t, err, "PROXMOX_MCP_PROTECT", "names no guests")
	}
	for key, want := range map[string]string{`"tier":"read-only"`: "accessTier", `"protected":["1"]`: "protect", `"accessTier":"readonly"`: "not a tier"} {
		_, err := project(t, nil, env{"home/.nandi-proxmox-mcp/lab.json": instanceJSON("pve.example.com", ","+key)}).Load()
		wantMistake(t, err, want)
	}
	if _, err := project(t, env{"PROXMOX_PROJECT": "x", "PVE_USER": "x", "ACCESS_TIER": "hot", "PROXMOX_PROTOCOL": "https"}, nil).Load(); err != nil {
		t.Errorf("another program's variable stops the start: %v", err)
	}
}
