package create

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// ociShape takes a reference with a registry or a tag. A bare word is more likely a part of a file's name.
var ociShape = lazy.Regexp(`^(?:([\w-]+(?:(?:\.[\w-]+)+(?::\d+)?|:\d+))/)?([a-z\d][a-z\d._/-]*)(?::(\w[\w.-]*))?(@\w+:\w+)?$`)

// ociReference returns from in full, if it names an image in a registry.
func (c *creation) ociReference() (string, bool) {
	scheme, typed, hasScheme := strings.Cut(strings.TrimSpace(c.From), "://")
	parts := ociShape().FindStringSubmatch(cmp.Or(typed, scheme))
	if parts == nil || hasScheme && scheme != "docker" && scheme != "oci" || !hasScheme && parts[1]+parts[3] == "" ||
		slices.ContainsFunc(c.resources.Storages, func(s reader.Storage) bool { return strings.EqualFold(s.ID, reader.StorageOf(c.From)) && !hasScheme }) {
		return "", false
	}
	registry, name := cmp.Or(parts[1], "docker.io"), parts[2]
	if registry == "docker.io" && !strings.Contains(name, "/") {
		name = "library/" + name
	}
	return registry + "/" + name + ":" + cmp.Or(parts[3], "latest") + parts[4], true
}

func ociFile(reference string) string {
	return strings.NewReplacer("/", "_", ":", "_").Replace(reference)
}

// ociSource finds the nodes that have the image, and a place for it on the others.
func (c *creation) ociSource(ctx context.Context, reference string) (source, error) {
	s := source{form: ociImage, kind: reader.Container, name: reference, volumes: map[string]string{}, missing: map[string]reader.Storage{}}
	if strings.Contains(reference, "@") {
		return s, tool.BadArgument("Proxmox pulls an OCI image by its tag only: leave out the digest.")
	}
	storages, err := c.resources.StoragesFor(string(osTemplate), c.Node, "")
	files, _ := c.files(ctx, "") // where one is unread, Proxmox refuses to overwrite it
	name := ociFile(reference) + ".tar"
	present, _ := lo.Find(files, func(file source) bool { return file.name == name })
	maps.Copy(s.volumes, present.volumes)
	shared, local := lo.FilterReject(storages, func(s reader.Storage, _ int) bool { return s.Shared })
	for _, storage := range slices.Concat(shared, local) {
		if s.volumes[storage.Node] == "" {
			s.volumes[storage.Node], s.missing[storage.Node] = storage.ID+":vztmpl/"+name, storage
		}
	}
	return s, err
}

// pull has an OCI image fetched, once for all the guests that can reach it there.
func (c *creation) pull(ctx context.Context) error {
	if c.source.form != ociImage {
		return nil
	}
	c.plan.Note("It runs the image's own command. The image's volumes are plain folders on its root disk.")
	storage, missing := c.source.missing[c.guest.Node]
	place := storage.ID + "/" + lo.Ternary(storage.Shared, "", storage.Node)
	if !missing {
		c.plan.Note("The image was fetched earlier. For a newer one of that tag, delete %s first.", c.source.volumes[c.guest.Node])
	}
	if !missing || c.pulled[place] {
		return nil
	}
	c.pulled[place] = true
	_, err := c.root.Step("pull %s to %s on %s", c.source.name, storage.ID, storage.Node).NodeStorageOCIRegistryPullPost(ctx, storage.Node, storage.ID,
		proxmoxapi.NodeStorageOCIRegistryPullPostParams{Reference: c.source.name, Filename: new(ociFile(c.source.name))})
	return err
}
