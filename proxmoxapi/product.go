package proxmoxapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// A product is how one of Proxmox's servers differs from the others on the wire.
type product struct {
	port       int
	cookie     string
	token      string // a format for a token's ID and secret; empty where there are no tokens
	apidocPath string

	// takesForms sends bodies as forms, in which every value is text. In JSON,
	// Backup Server refuses a string for a number or a boolean.
	takesForms bool
}

var (
	virtualEnvironment = product{8006, "PVEAuthCookie", "PVEAPIToken=%s=%s", "/pve-docs/api-viewer/apidoc.js", false}
	backupServer       = product{8007, "PBSAuthCookie", "PBSAPIToken=%s:%s", "/docs/api-viewer/apidoc.js", true}
	mailGateway        = product{8006, "PMGAuthCookie", "", "/pmg-docs/api-viewer/apidoc.js", true}
	datacenterManager  = product{8443, "PDMAuthCookie", "PDMAPIToken %s:%s", "/docs/api-viewer/apidoc.js", true}
)

// ForBackupServer makes a client for Proxmox Backup Server, by default on port
// 8007. The typed methods are those of Proxmox VE, and package pbs has its own.
func ForBackupServer() Option { return forProduct(backupServer) }

// ForDatacenterManager is like [ForBackupServer] for Proxmox Datacenter Manager, on port 8443, and package pdm.
func ForDatacenterManager() Option { return forProduct(datacenterManager) }

// ForMailGateway is like [ForBackupServer] for Proxmox Mail Gateway, on port
// 8006. It has no API tokens, so log in [WithPassword].
func ForMailGateway() Option { return forProduct(mailGateway) }

func forProduct(p product) Option {
	return func(s *settings) error {
		s.product = p
		return nil
	}
}

const maxAPIDoc = 32 << 20

// APIDoc returns the host's own description of its API, the file apidoc.js,
// which package spec reads. It sends credentials only if the host asks for
// them, and refuses a file over 32 MiB.
func (c *Client) APIDoc(ctx context.Context) ([]byte, error) {
	t, x, err := c.direct(Request{Method: http.MethodGet, Path: "/"})
	if err != nil {
		return nil, err
	}
	x.Path, x.decodedPath, x.outsideAPI, x.streamed = t.product.apidocPath, t.product.apidocPath, true, true
	if err = t.deliver(ctx, x, &credentials{}); errors.Is(err, ErrUnauthorized) {
		err = t.authenticate(ctx, x)
	}
	if err == nil && x.stream == nil {
		err = x.failed(nil, errWebPage)
	}
	if err != nil {
		return nil, err
	}
	defer x.stream.Close()
	src, err := io.ReadAll(io.LimitReader(x.stream, maxAPIDoc+1))
	if err != nil {
		return nil, err
	}
	if len(src) > maxAPIDoc {
		return nil, x.failed(nil, fmt.Errorf("the file is larger than %d MiB", maxAPIDoc>>20))
	}
	return src, nil
}
