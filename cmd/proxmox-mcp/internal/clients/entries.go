package clients

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// An entry names its clusters or, as nandi-proxmox-mcp did, the file of one.
const (
	ClustersVariable = "PROXMOX_MCP_CLUSTERS"
	InstanceVariable = "NANDI_PROXMOX_CONFIG"
)

// An Entry is one server in a client's file.
type Entry struct {
	Name    string
	Command string // "" for a server that is reached by URL
	Args    []string
	Env     map[string]string
	// Inherits are the variables that Codex is to pass on. It passes hardly any by itself.
	Inherits []string
}

// Clusters returns the names that the entry lists.
func (e Entry) Clusters() []string {
	return strings.Fields(strings.ToLower(strings.ReplaceAll(e.Env[ClustersVariable], ",", " ")))
}

// IsProxmox reports whether the entry starts this server, or one that it replaces.
func (e Entry) IsProxmox() bool {
	words := slices.Concat([]string{program(e.Command)}, e.Args, slices.Collect(maps.Keys(e.Env)))
	return e.Command != "" && slices.ContainsFunc(words, mentionsProxmox)
}

// program returns a command's file name, on whichever system it was written.
func program(command string) string { return command[strings.LastIndexAny(command, `/\`)+1:] }

func mentionsProxmox(text string) bool { return strings.Contains(strings.ToLower(text), "proxmox") }

// Entries returns the servers in the text of the client's file, by name.
func (c Client) Entries(text []byte) ([]Entry, error) {
	doc, err := c.open(text)
	if err != nil {
		return nil, err
	}
	entries, err := c.entriesOf(doc)
	return entries, cmp.Or(err, c.check(doc))
}

// entriesOf takes any shape of entry, since other servers' are not ours to judge.
func (c Client) entriesOf(doc document) ([]Entry, error) {
	root, err := doc.decode()
	if err != nil {
		return nil, err
	}
	servers := root
	for _, key := range c.servers {
		inner, ok := servers[key].(map[string]any)
		if !ok && servers[key] != nil {
			return nil, fmt.Errorf("%q does not hold servers by name", key)
		}
		servers = inner
	}
	var entries []Entry
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		fields, _ := servers[name].(map[string]any)
		if len(fields) == 0 {
			continue
		}
		entry := Entry{Name: name, Env: map[string]string{}, Args: texts(fields["args"]), Inherits: texts(fields["env_vars"])}
		entry.Command, _ = fields["command"].(string)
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

func texts(decoded any) (all []string) {
	items, _ := decoded.([]any)
	for _, item := range items {
		all = append(all, fmt.Sprint(item))
	}
	return all
}

// Merge returns the text of the client's file with the entry in it. All else
// stays as it is, also what the user has added to an earlier entry of that name.
func (c Client) Merge(text []byte, entry Entry) ([]byte, error) {
	doc, err := c.open(text)
	if err != nil {
		return nil, err
	}
	if err := c.check(doc); err != nil {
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
			err = doc.set(slices.Concat(c.servers, []string{entry.Name}, path), value)
		}
	}
	if c.typed {
		set(quote("stdio"), "type")
	}
	if earlier.Command != entry.Command {
		set(quote(entry.Command), "command")
	}
	if !slices.Equal(earlier.Args, entry.Args) {
		set(list(entry.Args), "args")
	}
	if c.toml && !lo.Every(earlier.Inherits, entry.Inherits) {
		set(list(lo.Union(earlier.Inherits, entry.Inherits)), "env_vars")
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
	return lo.Map(texts, func(text string, _ int) string { return quote(text) })
}

func list(texts []string) string { return "[" + strings.Join(quoteAll(texts), ", ") + "]" }
