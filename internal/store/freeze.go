package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// A Freeze stops every change, or those to one cluster. It is a file of its own,
// so that it works when the database does not, and its mere presence counts.
type Freeze struct {
	Version int       `json:"version"`
	Since   time.Time `json:"since"`
	By      string    `json:"by"`
	Reason  string    `json:"reason,omitempty"`

	// Cluster is empty for all. Its addresses reach servers that know it by no name, or by another.
	Cluster   string   `json:"-"`
	Addresses []string `json:"addresses,omitempty"`
}

// Covers reports whether the freeze binds a cluster. One that has lost its addresses binds all.
func (f Freeze) Covers(name string, addresses []string) bool {
	return len(f.Addresses) == 0 || f.Cluster == name || lo.Some(f.Addresses, addresses)
}

// String says what is frozen, and what ends that.
func (f Freeze) String() string {
	what, flag := "all changes", ""
	if f.Cluster != "" {
		what, flag = "changes to "+f.Cluster, " --name "+f.Cluster
	}
	return fmt.Sprintf("%s are frozen%s until a person runs `proxmox-mcp unfreeze%s`", what, lo.Ternary(f.Reason == "", "", " ("+f.Reason+")"), flag)
}

func (s *State) freezeFile(cluster string) string {
	return s.file("freeze" + lo.Ternary(cluster == "", "", "-"+cluster) + ".json")
}

// Freeze stops changes on every server that shares this state.
func (s *State) Freeze(f Freeze) error {
	if s.dir == "" {
		return errors.New("there is no state folder that running servers would see: set PROXMOX_MCP_STATE_DIR here and for them")
	}
	f.Version, f.Since = 1, time.Now().UTC().Truncate(time.Second)
	content, err := json.Marshal(f)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(s.freezeFile(f.Cluster), append(content, '\n'), 0o600)
}

// Unfreeze ends the freeze of one cluster or, with no name, that of all.
func (s *State) Unfreeze(cluster string) error { return os.Remove(s.freezeFile(cluster)) }

var freezeName = lazy.Regexp(`^freeze(?:-(.+))?\.json$`)

// Freezes returns those that are in force.
func (s *State) Freezes() (freezes []Freeze, err error) {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		if name := freezeName().FindStringSubmatch(entry.Name()); name != nil {
			freeze := Freeze{Cluster: name[1]}
			content, _ := os.ReadFile(s.file(entry.Name()))
			_ = json.Unmarshal(content, &freeze) // an unreadable or damaged file freezes all the same
			freezes = append(freezes, freeze)
		}
	}
	return freezes, lo.Ternary(errors.Is(err, fs.ErrNotExist), nil, err)
}
