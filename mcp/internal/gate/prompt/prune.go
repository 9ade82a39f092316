package prompt

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"github.com/tidwall/gjson"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/cluster"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
)

// keepRules are in the order in which Proxmox applies them.
var keepRules = []string{"keep-last", "keep-hourly", "keep-daily", "keep-weekly", "keep-monthly", "keep-yearly"}

// losePruned counts what a prune removes, by Proxmox's own preview. Where that fails, the route's phrase stands.
func (w *writer) losePruned(s *cluster.Step) {
	node, storage, retention, about := s.Param("node"), s.Param("storage"), s.Param("prune-backups"), ""
	only, params := reader.VMIDSet(s.Param("vmid")), url.Values{}
	if s.Request.Method == http.MethodPost { // the new backup takes one of the places
		defaults, err := w.facts.Read(w.ctx, "/nodes/"+url.PathEscape(node)+"/vzdump/defaults", lo.PickByKeys(s.Decoded.Params, []string{"storage"}))
		values := reader.ValuesOf(defaults.Data)
		if storage, retention, about = cmp.Or(storage, values["storage"]), oneFewer(cmp.Or(retention, values["prune-backups"])), "about "; err != nil {
			return
		}
	} else if s.Param("type") != "" {
		params.Set("type", s.Param("type"))
	}
	if retention != "" {
		params.Set("prune-backups", retention)
	}
	preview, err := w.facts.Read(w.ctx, "/nodes/"+url.PathEscape(node)+"/storage/"+url.PathEscape(storage)+"/prunebackups", params)
	volumes, listErr := w.facts.View.API.NodeStorageContentGet(w.ctx, node, storage, proxmoxapi.NodeStorageContentGetParams{Content: new("backup")})
	if err != nil || listErr != nil {
		return
	}
	marks := map[string]string{}
	for _, entry := range gjson.ParseBytes(preview.Data).Array() {
		marks[entry.Get("volid").Str] = entry.Get("mark").Str
	}
	total := w.pruned[storage]
	for _, v := range volumes {
		vmid := lo.FromPtr(v.VMID)
		g, listed := w.facts.Listed(w.ctx, vmid)
		keepsNone := about != "" && retention == "" && marks[v.VolID] == "keep"
		if marks[v.VolID] != "remove" && !keepsNone || len(only) > 0 && !only[vmid] || about != "" && g.Node != node {
			continue
		}
		if total.count, total.bytes = total.count+1, total.bytes+lo.FromPtr(v.Size); !listed {
			g.VMID = vmid
		}
		w.details = append(w.details, "Removes "+v.VolID+".")
		w.hit["Loses backups"] = append(w.hit["Loses backups"], g)
	}
	total.about = about
	w.pruned[storage], s.Verdict.Losses = total, nil
}

// pruning is what all steps together remove from one storage.
type pruning struct {
	about        string
	count, bytes int64
}

func (w *writer) prunedLosses() []string {
	return lo.Map(slices.Sorted(maps.Keys(w.pruned)), func(storage string, _ int) string {
		p := w.pruned[storage]
		return fmt.Sprintf("%s%s (%s) on %s", p.about, text.Count(int(p.count), "backup"), text.Bytes(p.bytes), storage)
	})
}

// oneFewer returns a retention that keeps one backup less, which is empty if that is none.
func oneFewer(retention string) string {
	counts := map[string]int{}
	for part := range strings.SplitSeq(retention, ",") {
		rule, count, _ := strings.Cut(part, "=")
		counts[rule], _ = strconv.Atoi(count)
	}
	if first, found := lo.Find(keepRules, func(rule string) bool { return counts[rule] > 0 }); found {
		counts[first]--
	}
	return strings.Join(lo.FilterMap(keepRules, func(rule string, _ int) (string, bool) { return fmt.Sprint(rule, "=", counts[rule]), counts[rule] > 0 }), ",")
}
