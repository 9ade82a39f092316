package api

import (
	"path"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

func (s *server) routeURLs() { s.handleNode("GET /query-url-metadata", urlMetadata) }

var urlFileName = lazy.Regexp(`^[^?]+/([^?/]*)(?:\?.*)?$`)

// urlMetadata connects to nothing. It describes the file that download-url would store.
func urlMetadata(r *wire.Request, _ *model.Node) (any, error) {
	result := struct {
		Filename string `json:"filename,omitempty"`
		Size     int64  `json:"size"`
		MIMEType string `json:"mimetype"`
	}{Size: downloadSize, MIMEType: "application/octet-stream"}
	if match := urlFileName().FindStringSubmatch(r.String("url")); match != nil {
		result.Filename = match[1]
	}
	if path.Ext(result.Filename) == ".iso" {
		result.MIMEType = "application/x-iso9660-image"
	}
	return result, nil
}
