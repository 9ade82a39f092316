package mcps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerImage() {
	offer("templates",
		gather("list_isos", "ISO images", "List the ISO images on every storage, a shared one once.", listImages("iso")).in("templates", "storage"),
		gather("list_templates", "Container templates", "List the container templates on every storage, a shared one once.", listImages("vztmpl")).in("templates", "storage"),
		change("download_iso", "Download an image", "Have a node download an ISO image or a container template from a public address.", downloadImage).in("templates", "storage"),
		planned("delete_iso", "Delete an image", "Delete an ISO image or a container template.", deleteImage).risk(safety.Destructive).gated().in("templates", "storage"),
	)
}

func listImages(content string) func(context.Context, *reader.View, scanIn) (partial, error) {
	return func(ctx context.Context, c *reader.View, in scanIn) (partial, error) {
		storages, err := in.storages(ctx, c, content)
		if err != nil {
			return partial{}, err
		}
		return scan(ctx, c, storages, api.NodeStorageContentGetParams{Content: &content})
	}
}

type downloadImageIn struct {
	storageIn
	URL       string `json:"url" jsonschema:"format=uri"`
	Filename  string `json:"filename" jsonschema_description:"Name to save it under, such as debian.iso."`
	Checksum  string `json:"checksum,omitempty" jsonschema_description:"Hex digest that the file must have."`
	Algorithm string `json:"checksum_algorithm,omitempty" jsonschema:"enum=md5,enum=sha1,enum=sha256,enum=sha512,default=sha256"`
	Content   string `json:"content,omitempty" jsonschema:"enum=iso,enum=vztmpl,default=iso" jsonschema_description:"vztmpl for a container template."`
}

func downloadImage(ctx context.Context, c *api.Client, in downloadImageIn) (api.UPID, error) {
	params := api.NodeStorageDownloadURLPostParams{URL: in.URL, Filename: in.Filename, Content: cmp.Or(in.Content, "iso")}
	if in.Checksum != "" { // Proxmox takes both or neither
		params.Checksum, params.ChecksumAlgorithm = &in.Checksum, new(cmp.Or(in.Algorithm, "sha256"))
	}
	return c.NodeStorageDownloadURLPost(ctx, in.Node, in.Storage, params)
}

type deleteImageIn struct {
	storageIn
	Filename string `json:"filename" jsonschema_description:"Name of the file, such as debian.iso, or its volume ID."`
}

// deleteImage looks the file up, so that it cannot be made to delete a disk.
func deleteImage(ctx context.Context, c *reader.View, p *plan.Builder, in deleteImageIn) error {
	var names []string
	for _, content := range []string{"iso", "vztmpl"} {
		volumes, err := c.API.NodeStorageContentGet(ctx, in.Node, in.Storage, api.NodeStorageContentGetParams{Content: &content})
		if err != nil {
			return err
		}
		for _, volume := range volumes {
			inStorage := strings.TrimPrefix(volume.VolID, in.Storage+":")
			name := strings.TrimPrefix(inStorage, content+"/")
			if slices.Contains([]string{volume.VolID, inStorage, name}, in.Filename) {
				return in.deleteVolume(ctx, p, volume.VolID)
			}
			names = append(names, name)
		}
	}
	return fmt.Errorf("%s on %s has no ISO image or container template %q.%s", in.Storage, in.Node, in.Filename, text.Suggest(in.Filename, names))
}
