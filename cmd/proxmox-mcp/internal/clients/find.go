package clients

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
)

// A File is a client's configuration file that exists, or one project's part of it.
type File struct {
	Client  Client
	Scope   Scope
	Project string // the folder that it is for
	Path    string
	Entries []Entry // all its servers, by name
	Err     error   // why the client cannot read it
}

// Find reads the files that the clients have: those of the project, which may lie above the folder, before the user's.
func Find(p Places, clients []Client) (found []File) {
	folders := lo.Uniq(append([]string{p.Project}, config.Upwards(p.Project, p.Home())...))
	for _, c := range clients {
		own := c.userFiles(p)
		for _, folder := range folders {
			if c.ID == ClaudeCode { // where claude mcp add writes by default
				local := c
				local.servers = []string{"projects", filepath.ToSlash(folder), "mcpServers"}
				found = append(found, lo.Filter(read(File{Client: local, Scope: Project, Project: folder, Path: own[0]}), func(f File, _ int) bool { return len(f.Entries) > 0 && f.Err == nil })...)
			}
			if path := under(folder, c.projectFile); c.projectFile != "" && !slices.Contains(own, path) {
				found = append(found, read(File{Client: c, Scope: Project, Project: folder, Path: path})...)
			}
		}
		for _, path := range own {
			found = append(found, read(File{Client: c, Scope: User, Project: p.Project, Path: path})...)
		}
	}
	return found
}

// read fills in a file, and returns nothing for one that does not exist.
func read(file File) []File {
	text, err := os.ReadFile(file.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if file.Err = err; err == nil {
		file.Entries, file.Err = file.Client.Entries(text)
	}
	return []File{file}
}

// Serving returns the entries of a cluster: those that name it or its file, and a Proxmox entry that bears its name.
func (f File) Serving(name, instanceFile string) []Entry {
	instance, _ := os.Stat(instanceFile)
	return lo.Filter(f.Entries, func(e Entry, _ int) bool {
		named, _ := os.Stat(e.Env[InstanceVariable])
		return os.SameFile(instance, named) || slices.Contains(e.Clusters(), name) || e.Name == f.Client.Key(name) && e.IsProxmox()
	})
}
