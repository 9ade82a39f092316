package mcps

import (
	"context"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerNodeAPT() {
	offer("nodes",
		change("node_apt_update", "Refresh package lists", "Fetch a node's package lists. Nothing is installed.",
			func(ctx context.Context, c *api.Client, in aptUpdateIn) (api.UPID, error) {
				return c.NodeAPTUpdatePost(ctx, in.Node, api.NodeAPTUpdatePostParams{Notify: in.Notify})
			}),
		gather("node_apt_versions", "Packages", "List the installed versions of Proxmox's main packages, or the updates that are waiting.", aptVersions),
		read("node_apt_repos_list", "Package repositories", "List a node's APT repositories by file, and the handles of the standard ones.",
			onNode((*api.Client).NodeAPTRepositoriesGet)),
		planned("node_apt_repos_change", "Change package repository", "Add a standard APT repository by handle, or switch one on or off by path, index and enabled.", changeRepository).
			risk(safety.High).gated(),
	)
}

type aptUpdateIn struct {
	node
	Notify *bool `json:"notify,omitempty" jsonschema_description:"Send a notification about new updates."`
}

type aptVersionsIn struct {
	node
	Upgradable bool `json:"upgradable,omitempty" jsonschema_description:"List the waiting updates instead. Needs Sys.Modify."`
}

type changeRepositoryIn struct {
	node
	Digest  string  `json:"digest,omitempty" jsonschema_description:"From node_apt_repos_list, to refuse if the files have changed since."`
	Handle  string  `json:"handle,omitempty" jsonschema_description:"Standard repository to add, such as no-subscription."`
	Path    string  `json:"path,omitempty" jsonschema_description:"File that holds the repository."`
	Index   *int64  `json:"index,omitempty" jsonschema_description:"Its place in that file, from 0."`
	Enabled *bool   `json:"enabled,omitempty" jsonschema_description:"Whether it is used."`
	Content *string `json:"content,omitempty" jsonschema_description:"Refused: Proxmox does not edit repository files."`
	Options *string `json:"options,omitempty" jsonschema_description:"Refused, like content."`
	Comment *string `json:"comment,omitempty" jsonschema_description:"Refused, like content."`
}

func aptVersions(ctx context.Context, c *reader.View, in aptVersionsIn) (partial, error) {
	if in.Upgradable {
		updates, err := c.API.NodeAPTUpdateGet(ctx, in.Node)
		refresh, _ := c.LastRefresh(ctx, in.Node) // unread, none can be seen
		return partial{data: updates, notes: []string{"Updates that are waiting: " + reader.ListsAge(refresh) + "."}}, err
	}
	installed, err := c.API.NodeAPTVersionsGet(ctx, in.Node)
	return partial{data: installed, notes: []string{"OldVersion is the installed one. For waiting updates, set upgradable."}}, err
}

func changeRepository(ctx context.Context, _ *reader.View, p *plan.Builder, in changeRepositoryIn) error {
	const instead = "it only adds standard repositories and switches others on or off, so edit the file on the node"
	answerWith(p, in)
	switch {
	case in.Content != nil:
		return noEquivalent("content", instead)
	case in.Options != nil:
		return noEquivalent("options", instead)
	case in.Comment != nil:
		return noEquivalent("comment", instead)
	case in.Handle != "" && in.Path == "" && in.Index == nil && lo.FromPtrOr(in.Enabled, true):
		return p.API.NodeAPTRepositoriesPut(ctx, in.Node, api.NodeAPTRepositoriesPutParams{Handle: in.Handle, Digest: lo.EmptyableToPtr(in.Digest)})
	case in.Handle == "" && in.Path != "" && in.Index != nil && in.Enabled != nil:
		return p.API.NodeAPTRepositoriesPost(ctx, in.Node, api.NodeAPTRepositoriesPostParams{
			Path: in.Path, Index: *in.Index, Enabled: in.Enabled, Digest: lo.EmptyableToPtr(in.Digest),
		})
	}
	return tool.BadArgument("give either handle, or path, index and enabled. node_apt_repos_list shows them.")
}
