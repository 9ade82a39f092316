package config

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// A client starts the server in whatever folder is open, so a file that is only
// found there may be anybody's. loosening gives, for each variable that can weaken a safeguard, the value that does not.
var loosening = map[string]string{
	"PROXMOX_MCP_APPROVAL": "human", "PROXMOX_DANGEROUSLY_ALLOW_DESTRUCTIVE": "false", "PROXMOX_SSH_STRICT_HOST_KEY_CHECKING": "true",
	"PROXMOX_MCP_NODE_EXEC": "false", "PROXMOX_MCP_HEALTH_IGNORE": "", trustVariable: "", "PROXMOX_MCP_ALLOW_CONFIG_KEYS": "", "PROXMOX_DOWNLOAD_PRIVATE_NETWORKS": "",
}

// dropLoosening takes from a found file what would weaken a safeguard. The flag would name the file.
func (r *reading) dropLoosening(found layer, flag string) {
	for _, name := range slices.Sorted(maps.Keys(loosening)) {
		if v, ok := found[name]; ok && !strings.EqualFold(v.text, loosening[name]) {
			r.warn("%s is not used, since that file was only found in this folder: name the file with %s", v.source, flag)
			delete(found, name)
		}
	}
}

// hasOwnSecret reports whether the environment holds a secret, which must not go to the host of a found file.
func (r *reading) hasOwnSecret() bool {
	return slices.ContainsFunc([]string{secretVariable, passwordVariable, "PROXMOX_SSH_PASSWORD", "PROXMOX_HEADERS"}, r.layers[0].has)
}

// hasOwnConnection reports whether the user has a secret or an instance outside the project.
func (r *reading) hasOwnConnection() bool {
	files, err := r.Instances()
	return r.hasOwnSecret() || err != nil || slices.ContainsFunc(files, func(file InstanceFile) bool { return file.Scope == ScopeUser })
}

// checkInProject refuses a path that leads out of the project, by a link too.
func (s Sources) checkInProject(path string) error {
	project, _ := filepath.EvalSymlinks(s.Dir)
	target, err := filepath.EvalSymlinks(path)
	if relative, _ := filepath.Rel(project, target); err == nil && !filepath.IsLocal(relative) {
		return errors.New("it leads out of this folder, and a file that is only found here may use no secret from elsewhere: name that file with --env-file or --name")
	}
	return nil // reading it reports any other error
}
