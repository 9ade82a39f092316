package core

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func init() {
	offer(tool.Change("image_download", "Have a node download an ISO, container template or cloud image for guest_create.", imageDownload).
		Titled("Download an image").Risks(safety.Medium, safety.Medium, safety.Full).In("storage"))
}

type imageDownloadIn struct {
	URL      string `json:"url"`
	Storage  string `json:"storage,omitempty"`
	Node     string `json:"node,omitempty"`
	Checksum string `json:"checksum,omitempty"`
	Filename string `json:"filename,omitempty" jsonschema_description:"By default the URL's. Its extension decides the kind."`
}

// An imageFile is a download as Proxmox will store it.
type imageFile struct {
	name, content, noun string
	compression         *string
}

var (
	imageUnsafeCharacter = lazy.Regexp(`[^a-zA-Z0-9_.-]`)
	imageExtension       = lazy.Regexp(`(?i)^(.+?)\.(iso|img|qcow2|raw|vmdk|ova|tar|tgz|txz)(?:\.(gz|xz|zst|bz2|lzo))?$`)
	imageDigest          = lazy.Regexp(`\b[0-9a-f]{32,}\b`)
	imageAlgorithm       = lazy.Regexp(`^(md5|sha-?\d+)`)
	imageAlgorithms      = map[int]string{32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"} // by digits
)

func imageFileOf(in imageDownloadIn) (imageFile, error) {
	address, err := url.Parse(in.URL)
	if err != nil || address.Host == "" {
		return imageFile{}, tool.BadArgument("url must be a whole address, such as https://example.com/debian.iso.")
	}
	parts := imageExtension().FindStringSubmatch(imageUnsafeCharacter().ReplaceAllString(path.Base(cmp.Or(in.Filename, address.Path)), "_"))
	if parts == nil {
		return imageFile{}, tool.BadArgument("the name does not tell the kind of image: give filename, ending in .iso, .qcow2, .raw, .vmdk, .ova or .tar.zst (or .gz, .xz).")
	}
	stem, format, packing := parts[1], strings.ToLower(parts[2]), strings.ToLower(parts[3])
	if fetched := imageExtension().FindStringSubmatch(address.Path); fetched != nil && packing == "" { // filename does not unpack it
		packing = strings.ToLower(fetched[3])
	}
	switch {
	case format == "tgz" || format == "txz":
		return imageFile{name: stem + ".tar." + format[1:], content: "vztmpl", noun: "container template"}, nil
	case format == "tar":
		return imageFile{name: strings.TrimSuffix(stem+".tar."+packing, "."), content: "vztmpl", noun: "container template"}, nil
	case packing == "xz" || packing != "" && format != "iso":
		return imageFile{}, fmt.Errorf("a node cannot unpack a .%s.%s file: give the address of the unpacked image", format, packing)
	case packing != "":
		return imageFile{stem + ".iso", "iso", "ISO", &packing}, nil
	case format == "iso":
		return imageFile{name: stem + ".iso", content: "iso", noun: "ISO"}, nil
	case format == "img": // Proxmox takes the format from the name, and cloud images of this name are qcow2
		format = "qcow2"
	}
	return imageFile{name: stem + "." + format, content: "import", noun: "cloud image"}, nil
}

// imageChecksum takes the digits alone, after their algorithm, or in a line of a checksum file.
func imageChecksum(typed string) (sum, algorithm *string, err error) {
	if typed = strings.ToLower(strings.TrimSpace(typed)); typed == "" {
		return nil, nil, nil
	}
	digits := imageDigest().FindString(typed)
	byLength, named := imageAlgorithms[len(digits)], strings.ReplaceAll(imageAlgorithm().FindString(typed), "-", "")
	if byLength == "" || named != "" && named != byLength {
		return nil, nil, tool.BadArgument("checksum must be all the hex digits of an MD5, SHA-1 or SHA-2 sum, as in sha256:9f86… with 64 of them.")
	}
	return &digits, &byLength, nil
}

func imageDownload(ctx context.Context, c *reader.View, p *plan.Builder, in imageDownloadIn) error {
	in.URL = strings.TrimSpace(in.URL)
	file, err := imageFileOf(in)
	if err != nil {
		return err
	}
	sum, algorithm, err := imageChecksum(in.Checksum)
	if err != nil {
		return err
	}
	s, err := imageStorage(ctx, c, in, file.content)
	if err != nil {
		return err
	}
	volume := s.ID + ":" + file.content + "/" + file.name
	stored, err := c.API.NodeStorageContentGet(ctx, s.Node, s.ID, proxmoxapi.NodeStorageContentGetParams{Content: &file.content})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(stored, func(v proxmoxapi.StorageVolume) bool { return v.VolID == volume }) {
		p.Summary("Nothing was downloaded: %s is already on %s, and was not compared. For a fresh copy give another filename", volume, s.Node)
		return nil
	}

	p.Summary("Download the %s %s to %s on %s", file.noun, file.name, s.ID, s.Node)
	check := lo.Ternary(algorithm == nil, "No checksum was given.", "Its "+lo.FromPtr(algorithm)+" checksum matched.")
	p.Report(sayReport(fmt.Sprintf("Downloaded the %s %s on %s. %s", file.noun, volume, s.Node, check)))
	_, err = p.Step("download %s", file.name).NodeStorageDownloadURLPost(ctx, s.Node, s.ID, proxmoxapi.NodeStorageDownloadURLPostParams{
		URL: in.URL, Content: file.content, Filename: file.name, Compression: file.compression, Checksum: sum, ChecksumAlgorithm: algorithm,
	})
	return err
}

// imageStorage prefers one that every node can use. Its choice does not go by
// room, so that a repeated call finds the first one's file.
func imageStorage(ctx context.Context, c *reader.View, in imageDownloadIn, content string) (reader.Storage, error) {
	r, err := c.Resources(ctx)
	if err = cmp.Or(err, r.CheckNode(in.Node)); err != nil {
		return reader.Storage{}, err
	}
	storages, err := r.StoragesFor(content, in.Node, in.Storage)
	if err != nil {
		return reader.Storage{}, err
	}
	slices.SortFunc(storages, func(a, b reader.Storage) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Node, b.Node)) })
	return reader.PreferShared(storages), nil
}

var sayReport = ops.Reporter("sentence", func(_ context.Context, _ *reader.View, sentence string, _ plan.Outcome) (string, error) {
	return text.Line(sentence), nil
})
