package mcps

import (
	"context"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerNodeCerts() {
	offer("nodes",
		read("list_node_certificates", "Certificates", "List a node's certificates with their names, issuers and expiry.", onNode((*api.Client).NodeCertificatesInfoGet)),
		planned("delete_node_certificate", "Delete certificate", "Delete a node's uploaded or ACME certificate and its key. The node goes back to the cluster's own, which clients may not trust.", deleteCertificate).
			risk(safety.Destructive).gated(),
	)
}

type deleteCertificateIn struct {
	node
	CertName string `json:"certname" jsonschema_description:"pveproxy-ssl.pem, or custom for the same. No other can be deleted."`
	Restart  *bool  `json:"restart,omitempty" jsonschema_description:"Restart the web server, so that it takes effect now."`
	Force    bool   `json:"force,omitempty" jsonschema_description:"Refused when true: there is nothing to force."`
}

func deleteCertificate(ctx context.Context, _ *reader.View, p *plan.Builder, in deleteCertificateIn) error {
	if in.Force {
		return noEquivalent("force", "leave it out")
	}
	if name := strings.TrimSuffix(in.CertName, ".pem"); name != "pveproxy-ssl" && name != "custom" {
		return tool.BadArgument("certname must be pveproxy-ssl.pem: Proxmox deletes no other, and `pvecm updatecerts --force` on the node renews its own.")
	}
	answerWith(p, in)
	return p.API.NodeCertificatesCustomDelete(ctx, in.Node, api.NodeCertificatesCustomDeleteParams{Restart: in.Restart})
}
