package config

import (
	"cmp"
	"encoding"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// Load is [Sources.Load] for an environment alone.
func Load(lookup Lookup) (Settings, error) {
	return Sources{Lookup: lookup}.Load()
}

// Load reads the settings and reports every mistake at once. What the connection
// lacks is left to [Connection.Client], since not every command needs one.
func (s Sources) Load() (Settings, error) {
	settings, found := s.load()
	return settings, found.err()
}

// Tools returns which tools a server would offer, whatever else is mistaken.
func (s Sources) Tools() (Tools, error) {
	settings, found := s.load()
	return settings.Offered(), found.about(append(namesIn[Tools](), envFileFlag)...).err()
}

// StateDir returns the folder that a server would use. A mistake in another
// setting must not stand in the way of a freeze.
func (s Sources) StateDir() (string, error) {
	settings, found := s.load()
	blocking := found.about("PROXMOX_MCP_STATE_DIR")
	if s.EnvFile != "" {
		blocking = append(blocking, found.about(envFileFlag)...)
	}
	if len(blocking) == 0 && settings.StateDir == "" {
		return "", errors.New("there is no home folder, so set PROXMOX_MCP_STATE_DIR to the folder that the server uses")
	}
	return settings.StateDir, blocking.err()
}

// checks hold the text of a variable to more than its type does.
var checks = map[string]func(text string) error{
	hostVariable: checkHosts, userVariable: checkUser, nameVariable: checkTokenName, secretVariable: CheckSecret,

	tierVariable: func(text string) error { return new(safety.Tier).UnmarshalText([]byte(text)) }, protectVariable: checkSelectors, trustVariable: checkSelectors,
	"PROXMOX_TLS_FINGERPRINT": func(text string) error { return tryClient("localhost", proxmoxapi.WithFingerprint(text)) },
	"PROXMOX_CA_FILE":         func(text string) error { return tryClient("localhost", proxmoxapi.WithCAFile(text)) },

	"PROXMOX_DOWNLOAD_ALLOWED_SCHEMES": func(text string) error { return safety.URLGuard{Schemes: items(text)}.Validate() },
	"PROXMOX_DOWNLOAD_ALLOWED_HOSTS":   func(text string) error { return safety.URLGuard{AllowedHosts: items(text)}.Validate() },
}

func items(text string) (list List[string]) {
	_ = list.UnmarshalText([]byte(text)) // its field reports an empty list
	return list
}

func (r *reading) settings() (Settings, mistakes) {
	values := r.merged()
	values.adaptToService(len(r.several) == 0)
	if r.Toolset != "" && !values.has("PROXMOX_MCP_TOOLSETS") {
		values["PROXMOX_MCP_TOOLSETS"] = value{text: r.Toolset}
	}
	for name, check := range checks {
		if v, ok := values[name]; ok && v.err == nil {
			v.err = check(v.text)
			values[name] = v
		}
	}

	var settings Settings
	values.decode(&settings)
	found := slices.Concat(r.mistakes, values.mistakes())
	if across := settings.HTTP.check(); across != nil {
		found = append(found, mistake{cause: across})
	}

	if settings.Password == "" && slices.ContainsFunc(r.layers, func(l layer) bool { return l.has(passwordVariable) }) {
		r.warn("PROXMOX_PASSWORD is not used, since there is a token")
	}
	if settings.Password != "" {
		settings.TokenName = ""
	}
	r.instance.route(&settings.SSH)
	settings.StateDir = cmp.Or(settings.StateDir, r.DefaultStateDir())
	settings.Origin, settings.Warnings = r.origin, r.warnings
	settings.mistakes = found.about(append(namesIn[Connection](), envFileFlag)...)
	return settings, found
}

// decode fills the settings, and marks every value that its field refuses. That field keeps its default.
func (l layer) decode(target *Settings) {
	for _, variable := range Variables() {
		if variable.field == nil {
			continue
		}
		field := reflect.ValueOf(target).Elem().FieldByIndex(variable.field)
		v, given := l[variable.Name]
		if given && v.err == nil {
			v.err = setField(field, v.text)
			l[variable.Name] = v
		}
		if !given || v.err != nil {
			lo.Must0(setField(field, variable.Default))
		}
	}
}

func setField(field reflect.Value, text string) error {
	field.SetZero()
	if own, ok := field.Addr().Interface().(encoding.TextUnmarshaler); ok && text != "" {
		return own.UnmarshalText([]byte(text))
	}
	if text != "" {
		field.SetString(text)
	}
	return nil
}

func (l layer) mistakes() mistakes {
	var found mistakes
	for _, variable := range Variables() {
		if v := l[variable.Name]; v.err != nil {
			for _, err := range Split(v.err) {
				found = append(found, mistake{variable.Name, v.source, withoutValue(err, variable, v.text)})
			}
		}
	}
	return found
}

// DefaultStateDir returns "" for a user without a home folder. XDG_STATE_HOME
// comes last: many clients keep it from the servers that they start, which a
// freeze from the shell would then miss.
func (s Sources) DefaultStateDir() string {
	under := func(variable string, below ...string) string {
		base, _ := s.Lookup(variable)
		if info, err := os.Stat(base); !filepath.IsAbs(base) || variable == "HOME" && (err != nil || !info.IsDir() || base == "/") {
			return ""
		}
		return filepath.Join(base, filepath.Join(below...), "proxmox-mcp")
	}
	usual := under("HOME", ".local", "state")
	switch runtime.GOOS {
	case "windows":
		usual = under("LOCALAPPDATA")
	case "darwin":
		usual = under("HOME", "Library", "Application Support")
	}
	if dir := cmp.Or(usual, under("XDG_STATE_HOME")); dir != "" || s.AccountHome == nil {
		return dir
	}
	// A server that is started with a bare environment must still see the shell's freeze.
	home := s.AccountHome()
	env := map[string]string{"HOME": home, "LOCALAPPDATA": filepath.Join(home, "AppData", "Local")}
	return Sources{Lookup: func(name string) (string, bool) { return env[name], true }}.DefaultStateDir()
}
