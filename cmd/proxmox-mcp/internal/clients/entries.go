package clients

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

// InstanceVariable names the instance file in an entry's environment.
const InstanceVariable = "NANDI_PROXMOX_CONFIG"

// An Entry is one server in a client's file.
type Entry struct {
	Name    string
	Command string // "" for a server that is reached by URL
	Args    []string
	Env     map[string]string
	// NeedsDesktop has Codex pass on the variables without which no approval page can open.
	NeedsDesktop bool
}

// IsProxmox reports whether the entry starts this server, or one that it replaces.
func (e Entry) IsProxmox() bool {
	words := slices.Concat([]string{program(e.Command)}, e.Args, slices.Collect(maps.Keys(e.Env)))
	return e.Command != "" && slices.ContainsFunc(words, mentionsProxmox)
}

// program returns a command's file name, on whichever system it was written.
func program(command string) string { return command[strings.LastIndexAny(command, `/\`)+1:] }

func mentionsProxmox(text string) bool { return strings.Contains(strings.ToLower(text), "proxmox") }

// A File is a client's configuration file that exists.
type File struct {
	Client  Client
	Scope   Scope
	Path    string
	Entries []Entry // all its servers, by name
	Err     error   // why it could not be read
}

// Find reads the files that the clients have, a project's before the user's.
func Find(p Places, clients []Client) []File {
	var found []File
	for _, c := range clients {
		for _, scope := range []Scope{Project, User} {
			file := File{Client: c, Scope: scope, Path: c.Path(p, scope)}
			if file.Path == "" || scope == Project && file.Path == c.Path(p, User) {
				continue
			}
			text, err := os.ReadFile(file.Path)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if file.Err = err; err == nil {
				file.Entries, file.Err = c.Entries(text)
			}
			found = append(found, file)
		}
	}
	return found
}

// Serving returns the entries of an instance: those that name its file, and
// a Proxmox entry that bears its name.
func (f File) Serving(name, instanceFile string) []Entry {
	instance, _ := os.Stat(instanceFile)
	return slices.DeleteFunc(slices.Clone(f.Entries), func(e Entry) bool {
		named, _ := os.Stat(e.Env[InstanceVariable])
		return !os.SameFile(instance, named) && (e.Name != f.Client.Key(name) || !e.IsProxmox())
	})
}

// Entries returns the servers in the text of the client's file, by name.
func (c Client) Entries(text []byte) ([]Entry, error) {
	doc, err := c.open(text)
	if err != nil {
		return nil, err
	}
	return c.entriesOf(doc)
}

// entriesOf takes any shape of entry, since other servers' are not ours to judge.
func (c Client) entriesOf(doc document) ([]Entry, error) {
	root, err := doc.decode()
	if err != nil {
		return nil, err
	}
	servers, ok := root[c.servers].(map[string]any)
	if !ok && root[c.servers] != nil {
		return nil, fmt.Errorf("%q does not hold servers by name", c.servers)
	}
	var entries []Entry
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		fields, _ := servers[name].(map[string]any)
		if len(fields) == 0 {
			continue
		}
		entry := Entry{Name: name, Env: map[string]string{}, NeedsDesktop: fields["env_vars"] != nil}
		entry.Command, _ = fields["command"].(string)
		args, _ := fields["args"].([]any)
		for _, arg := range args {
			entry.Args = append(entry.Args, fmt.Sprint(arg))
		}
		env, _ := fields["env"].(map[string]any)
		for variable, value := range env {
			if value != nil {
				entry.Env[variable] = fmt.Sprint(value)
			}
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// Merge returns the text of the client's file with the entry in it. All else
// stays as it is, also what the user has added to an earlier entry of that name.
func (c Client) Merge(text []byte, entry Entry) ([]byte, error) {
	doc, err := c.open(text)
	if err != nil {
		return nil, err
	}
	if old, ok := doc.(*jsonDocument); ok && c.ID == VSCode {
		old.unwrap("mcp") // the shape of settings.json, which mcp.json does not take
	}
	entry.Name = c.Key(entry.Name)
	earlier, found, err := c.entryNamed(doc, entry.Name)
	if err != nil {
		return nil, err
	}
	ours := earlier.Command == entry.Command || mentionsProxmox(program(earlier.Command))
	if found && !ours && !earlier.IsProxmox() {
		return nil, fmt.Errorf("it has another server named %q: choose a different --name", entry.Name)
	}
	if ours && len(earlier.Args) > len(entry.Args) && slices.Equal(earlier.Args[:len(entry.Args)], entry.Args) {
		entry.Args = earlier.Args
	}

	set := func(value string, path ...string) {
		if err == nil {
			err = doc.set(append([]string{c.servers, entry.Name}, path...), value)
		}
	}
	if c.typed {
		set(quote("stdio"), "type")
	}
	if earlier.Command != entry.Command {
		set(quote(entry.Command), "command")
	}
	if !slices.Equal(earlier.Args, entry.Args) {
		set("["+strings.Join(quoteAll(entry.Args), ", ")+"]", "args")
	}
	if c.toml && entry.NeedsDesktop && !earlier.NeedsDesktop {
		set(`["BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "HTTPS_PROXY", "NO_PROXY", "PROXMOX_HEADERS"]`, "env_vars")
	}
	for _, variable := range slices.Sorted(maps.Keys(entry.Env)) {
		if earlier.Env[variable] != entry.Env[variable] {
			set(quote(entry.Env[variable]), "env", variable)
		}
	}
	if err != nil {
		return nil, err
	}
	if merged, _, err := c.entryNamed(doc, entry.Name); err != nil || !merged.holds(entry) {
		return nil, fmt.Errorf("the entry %q is written in a way that cannot be edited safely", entry.Name)
	}
	return doc.bytes(), nil
}

// Snippet returns a file of the client's that holds the entry alone.
func (c Client) Snippet(entry Entry) string {
	text, _ := c.Merge(nil, entry) // only what a file already holds can fail
	return string(text)
}

func (c Client) entryNamed(doc document, name string) (entry Entry, found bool, err error) {
	entries, err := c.entriesOf(doc)
	if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == name }); i >= 0 {
		return entries[i], true, nil
	}
	return Entry{}, false, err
}

func (e Entry) holds(other Entry) bool {
	for variable, value := range other.Env {
		if e.Env[variable] != value {
			return false
		}
	}
	return e.Command == other.Command && slices.Equal(e.Args, other.Args)
}

// quote writes a string as both JSON and TOML take it.
func quote(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}

func quoteAll(texts []string) []string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return quoted
}
