package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// NandiFolder holds the instance files of nandi-proxmox-mcp, in a project or in the home folder.
const NandiFolder = ".nandi-proxmox-mcp"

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
	if name == allClusters {
		return "", errors.New("all stands for every cluster: choose another name")
	}
	if !instanceName().MatchString(name) {
		return "", fmt.Errorf("%q cannot be a name: use up to 64 letters, digits, dots, dashes and underscores, and begin with a letter or digit", text)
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

// UserConfigDir is [os.UserConfigDir] for a given system and environment. It is "" without a home folder.
func UserConfigDir(system string, lookup Lookup) string {
	under := func(variable string, below ...string) string {
		base, _ := lookup(variable)
		return lo.Ternary(filepath.IsAbs(base), filepath.Join(base, filepath.Join(below...)), "")
	}
	switch system {
	case "windows":
		return cmp.Or(under("APPDATA"), under("USERPROFILE", "AppData", "Roaming"))
	case "darwin":
		return under("HOME", "Library", "Application Support")
	}
	return cmp.Or(under("XDG_CONFIG_HOME"), under("HOME", ".config"))
}

// InstanceDir returns the folder in which setup keeps instances, or "".
func (s Sources) InstanceDir() string {
	if base := UserConfigDir(runtime.GOOS, s.Lookup); base != "" {
		return filepath.Join(base, "proxmox-mcp", "instances")
	}
	return ""
}

// InstanceFile returns where the instance of this name is, or else where a new one belongs.
func (s Sources) InstanceFile(name string) (InstanceFile, error) {
	name, err := ParseInstanceName(name)
	if err != nil {
		return InstanceFile{}, err
	}
	if file, err := s.FindInstance(name); err == nil {
		return file, nil
	}
	if s.InstanceDir() == "" {
		return InstanceFile{}, errors.New("there is no home folder to keep the secret in: set HOME")
	}
	return InstanceFile{Name: name, Scope: ScopeUser, Path: filepath.Join(s.InstanceDir(), name+".json")}, nil
}

// Upwards returns a folder and those above it, as far as the top of its repository, and never the home folder.
func Upwards(dir, home string) (folders []string) {
	for dir != "" && dir != home {
		if folders = append(folders, dir); dir == filepath.Dir(dir) || exists(filepath.Join(dir, ".git")) {
			break
		}
		dir = filepath.Dir(dir)
	}
	return folders
}

// Instances lists the user's instances and then the project's, so that no project can take their place.
func (s Sources) Instances() ([]InstanceFile, error) {
	nandi := func(base string) string { return lo.Ternary(base == "", "", filepath.Join(base, NandiFolder)) }
	project, _ := lo.Find(Upwards(s.Dir, s.Home()), func(dir string) bool { return exists(nandi(dir)) })
	files := []InstanceFile{}
	for _, folder := range []InstanceFile{{Scope: ScopeUser, Path: s.InstanceDir()}, {Scope: ScopeUser, Path: nandi(s.Home())}, {Scope: ScopeProject, Path: nandi(project)}} {
		entries, err := os.ReadDir(folder.Path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return nil, fmt.Errorf("look for instances: %w", err)
		}
		for _, entry := range entries {
			if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok && !entry.IsDir() && instanceName().MatchString(strings.ToLower(name)) {
				path := filepath.Join(folder.Path, entry.Name())
				files = append(files, InstanceFile{Name: s.nameOfFile(path), Scope: folder.Scope, Path: path})
			}
		}
	}
	return files, nil
}

func (s Sources) nameOfFile(path string) string {
	if filepath.Base(path) == legacyFile && filepath.Dir(path) != s.InstanceDir() {
		return legacyName
	}
	return strings.TrimSuffix(filepath.Base(path), ".json")
}

// fileAt describes the instance file that a variable names.
func (s Sources) fileAt(path string) InstanceFile {
	own := slices.Contains([]string{s.InstanceDir(), filepath.Join(s.Home(), NandiFolder)}, filepath.Dir(path))
	return InstanceFile{Name: s.nameOfFile(path), Scope: lo.Ternary(own, ScopeUser, ScopeProject), Path: path}
}

var (
	// ErrNoInstance says that nothing has been set up.
	ErrNoInstance = errors.New("no cluster is set up: run proxmox-mcp setup")
	// ErrSeveralInstances says that one must be chosen.
	ErrSeveralInstances = errors.New("several clusters are set up")
)

// FindInstance returns the instance of this name, or with no name the only one.
func (s Sources) FindInstance(name string) (InstanceFile, error) {
	files, err := s.Instances()
	if err != nil {
		return InstanceFile{}, err
	}
	if len(files) == 0 {
		return InstanceFile{}, ErrNoInstance
	}
	wanted := func(file InstanceFile) bool { return strings.EqualFold(file.Name, Tidy(name)) }
	if name == "" {
		files = slices.DeleteFunc(slices.Clone(files), func(file InstanceFile) bool { return file.Scope != files[0].Scope })
		wanted = func(file InstanceFile) bool { return len(files) == 1 || file.Name == legacyName }
	}
	if i := slices.IndexFunc(files, wanted); i >= 0 {
		return files[i], nil
	}
	var list strings.Builder
	for _, file := range files {
		fmt.Fprintf(&list, "\n  %s (%s)", file.Name, file.Path)
	}
	if name != "" {
		return InstanceFile{}, fmt.Errorf("no cluster is set up under the name %q: there are%s", name, &list)
	}
	return InstanceFile{}, fmt.Errorf("%w: choose one with --name, or any with --clusters or PROXMOX_MCP_CLUSTERS%s", ErrSeveralInstances, &list)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
