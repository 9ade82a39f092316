package runner

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/ops"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// download keeps a file from a backup as the step's output.
func (r *Run) download(ctx context.Context, s *cluster.Step, result *plan.Result) error {
	ctx, cancel := r.untilStopped(ctx)
	defer cancel()
	stream, err := r.runner.opts.Proxmox.NodeStorageFileRestoreStream(ctx, s.Param("node"), s.Param("storage"),
		proxmoxapi.NodeStorageFileRestoreDownloadGetParams{Volume: s.Param("volume"), FilePath: s.Param("filepath"), Tar: lo.EmptyableToPtr(s.On("tar"))})
	if err != nil {
		return err
	}
	defer stream.Close()
	if result.File, err = io.ReadAll(io.LimitReader(stream, ops.LargestFile+1)); len(result.File) > ops.LargestFile {
		return fmt.Errorf("the download is larger than %s, which is the limit", text.Bytes(ops.LargestFile))
	}
	return err
}

// input returns what a command is to read of an earlier download, which has been checked for its size.
func (r *Run) input(s *cluster.Step) string {
	file := r.Outcome().Results[s.ID-s.Input.Back].File
	return base64.StdEncoding.EncodeToString(file[s.Input.Offset:][:s.Input.Length])
}
