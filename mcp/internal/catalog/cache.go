package catalog

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

const cacheFormat = 1

// A cacheFile holds a header line and then a host's file as it came. The empty
// path keeps nothing.
type cacheFile string

// The version comes from the host, and becomes a part of a file's name.
var plainVersion = lazy.Regexp(`^[\w.+~-]{1,64}$`)

func cacheFor(stateDir string, product spec.Product, version string) cacheFile {
	if stateDir == "" || !plainVersion().MatchString(version) {
		return ""
	}
	name := strings.ToLower(string(config.ServiceOf(product)))
	return cacheFile(filepath.Join(stateDir, "apidoc", name+"-"+version+".cache"))
}

func header(src []byte) []byte {
	return fmt.Appendf(nil, "proxmox-mcp apidoc %d sha256:%x", cacheFormat, sha256.Sum256(src))
}

// read returns nil for a file that is absent, damaged or of another format.
func (f cacheFile) read() []byte {
	content, err := os.ReadFile(string(f))
	first, src, _ := bytes.Cut(content, []byte("\n"))
	if err != nil || !bytes.Equal(first, header(src)) {
		return nil
	}
	return src
}

func (f cacheFile) write(src []byte) error {
	if f == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return err
	}
	return config.WriteFile(string(f), slices.Concat(header(src), []byte("\n"), src), 0o600)
}
