package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// InstanceFolder holds the instance files, in a project or in the home folder.
const InstanceFolder = ".nandi-proxmox-mcp"

// The first releases of nandi-proxmox-mcp knew one instance.
const (
	legacyFile = "config.json"
	legacyName = "nandi-proxmox-mcp"
)

// A Scope says whether an instance belongs to a project or to the user.
type Scope string

const (
	ScopeProject Scope = "project"
	ScopeUser    Scope = "user"
)

func (s *Scope) UnmarshalText(text []byte) error {
	return oneOf(s, text, ScopeProject, ScopeUser)
}

// An InstanceFile says where an instance is. Its name is also the server's key in a client's configuration.
type InstanceFile struct {
	Name  string `json:"name"`
	Scope Scope  `json:"scope"`
	Path  string `json:"path"`
}

var (
	instanceName = lazy.Regexp(`^[a-z0-9][a-z0-9._-]{0,63}$`)
	notInName    = lazy.Regexp(`[^a-z0-9._-]+`)
)

// ParseInstanceName returns a name in lower case, or says what a name may hold.
func ParseInstanceName(text string) (string, error) {
	name := strings.ToLower(Tidy(text))
	if !instanceName().MatchString(name) {
		return "", fmt.Errorf("%q is not an instance name: use up to 64 letters, digits, dots, dashes and underscores, and begin with a letter or digit", text)
	}
	return name, nil
}

// SuggestInstanceName makes a name of the first candidate that gives one, such as a cluster's name.
func SuggestInstanceName(candidates ...string) string {
	for _, candidate := range candidates {
		name := strings.Trim(notInName().ReplaceAllString(strings.ToLower(candidate), "-"), "._-")
		if name != "" {
			return name[:min(len(name), 64)]
		}
	}
	return "proxmox"
}

// InstanceFile returns where an instance of this name and scope belongs.
func (s Sources) InstanceFile(name string, scope Scope) (InstanceFile, error) {
	name, err := ParseInstanceName(name)
	if err != nil {
		return InstanceFile{}, err
	}
	base := s.base(scope)
	if base == "" {
		return InstanceFile{}, fmt.Errorf("there is no folder for the scope %s: choose the other one, or set HOME", scope)
	}
	if legacy := filepath.Join(base, InstanceFolder, legacyFile); scope == ScopeProject && (name+".json" == legacyFile || name == legacyName && exists(legacy)) {
		return InstanceFile{Name: legacyName, Scope: scope, Path: legacy}, nil
	}
	return InstanceFile{Name: name, Scope: scope, Path: filepath.Join(base, InstanceFolder, name+".json")}, nil
}

func (s Sources) base(scope Scope) string {
	if scope == ScopeUser {
		return s.Home()
	}
	return s.Dir
}

// Instances lists the project's instances, and then the user's.
func (s Sources) Instances() ([]InstanceFile, error) {
	files := []InstanceFile{}
	for _, scope := range []Scope{ScopeProject, ScopeUser} {
		if s.base(scope) == "" || scope == ScopeProject && s.Dir == s.Home() {
			continue
		}
		folder := filepath.Join(s.base(scope), InstanceFolder)
		entries, err := os.ReadDir(folder)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return nil, fmt.Errorf("look for instances: %w", err)
		}
		for _, entry := range entries {
			if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok && !entry.IsDir() && instanceName().MatchString(strings.ToLower(name)) {
				files = append(files, InstanceFile{Name: nameOfFile(entry.Name()), Scope: scope, Path: filepath.Join(folder, entry.Name())})
			}
		}
	}
	return files, nil
}

func nameOfFile(path string) string {
	if filepath.Base(path) == legacyFile {
		return legacyName
	}
	return strings.TrimSuffix(filepath.Base(path), ".json")
}

// ErrNoInstance says that nothing has been set up.
var ErrNoInstance = errors.New("there is no instance: run proxmox-mcp setup")

// FindInstance returns the instance of this name, or with no name the only one.
// The user's instances come first, so that no project can take their place.
func (s Sources) FindInstance(name string) (InstanceFile, error) {
	files, err := s.Instances()
	if err != nil {
		return InstanceFile{}, err
	}
	if len(files) == 0 {
		return InstanceFile{}, ErrNoInstance
	}
	slices.SortStableFunc(files, func(a, b InstanceFile) int { return strings.Compare(string(b.Scope), string(a.Scope)) })
	wanted := func(file InstanceFile) bool { return strings.EqualFold(file.Name, Tidy(name)) }
	if name == "" {
		files = slices.DeleteFunc(slices.Clone(files), func(file InstanceFile) bool { return file.Scope != files[0].Scope })
		wanted = func(file InstanceFile) bool { return len(files) == 1 || filepath.Base(file.Path) == legacyFile }
	}
	if i := slices.IndexFunc(files, wanted); i >= 0 {
		return files[i], nil
	}
	var list strings.Builder
	for _, file := range files {
		fmt.Fprintf(&list, "\n  %s (%s)", file.Name, file.Path)
	}
	if name != "" {
		return InstanceFile{}, fmt.Errorf("no instance is named %q: there are%s", name, &list)
	}
	return InstanceFile{}, fmt.Errorf("there are several instances: choose one with --name, or set NANDI_PROXMOX_CONFIG to its path%s", &list)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
