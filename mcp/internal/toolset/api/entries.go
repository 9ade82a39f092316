package api

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/tidwall/gjson"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
)

// An entry is one of a list, still encoded and within its reply, so that a long list is never decoded whole.
type entry []byte

func (e *entry) UnmarshalJSON(value []byte) error {
	*e = value
	return nil
}

func (e entry) decoded() any { return lo.Must(text.Decode[any](e)) }

// sortList orders a list that Proxmox gives in any order, so that its pages
// neither overlap nor leave gaps. Logs, rules and tasks keep their own order.
func sortList(list []entry) {
	allHave := func(key string) bool {
		return lo.EveryBy(list, func(e entry) bool { return gjson.GetBytes(e, key).Exists() })
	}
	key, found := lo.Find([]string{"volid", "vmid", "id", "userid", "storage", "iface", "sid", "poolid", "roleid", "groupid"}, allHave)
	if !found || slices.ContainsFunc([]string{"upid", "pos", "n", "time", "order"}, allHave) {
		return
	}
	keyed := lo.Map(list, func(e entry, _ int) lo.Entry[string, entry] {
		value := gjson.GetBytes(e, key)
		return lo.Entry[string, entry]{Key: lo.Ternary(value.Type == gjson.Number, strings.Repeat("0", max(20-len(value.Raw), 0)), "") + value.String(), Value: e}
	})
	slices.SortStableFunc(keyed, func(a, b lo.Entry[string, entry]) int { return cmp.Compare(a.Key, b.Key) })
	for i, e := range keyed {
		list[i] = e.Value
	}
}
