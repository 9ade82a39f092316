package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/param"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// A configEdit is what guest_update sets and removes, in wire form.
type configEdit struct {
	guest   reader.Guest
	schema  *spec.Schema
	present reader.Values

	set   url.Values
	unset []string
}

func newConfigEdit(c *reader.View, g reader.Guest, present reader.Values) *configEdit {
	operation, _, _ := c.Catalog().Match(http.MethodPut, g.Path()+"/config")
	return &configEdit{guest: g, schema: operation.Params, present: present, set: url.Values{}}
}

// What people call a key that Proxmox names otherwise. Each holds only where the typed name means nothing.
var (
	configSynonyms = map[string][]string{
		"name": {"hostname"}, "hostname": {"name"}, "notes": {"description"}, "ssh_keys": {"sshkeys"}, "user": {"ciuser"},
		"mac": {"macaddr", "hwaddr"}, "vlan": {"tag"}, "gateway": {"gw"},
	}
	// notConfig are parameters of the request, and no part of a config.
	notConfig = []string{"node", "vmid", "delete", "digest", "force", "revert", "skiplock"}
)

func properName(typed string, exists func(string) bool) (string, bool) {
	typed = strings.ToLower(strings.TrimSpace(typed))
	for _, name := range append([]string{typed}, configSynonyms[typed]...) {
		if exists(name) {
			return name, true
		}
	}
	return typed, false
}

func (e *configEdit) key(typed string) (string, *spec.Schema, error) {
	key, ok := properName(typed, func(name string) bool {
		_, known := e.schema.Property(name)
		return known && !slices.Contains(notConfig, name)
	})
	if !ok {
		var names []string
		for name := range e.schema.Properties {
			if !slices.Contains(notConfig, name) {
				names = append(names, strings.Replace(name, "[n]", "0", 1))
			}
		}
		return "", nil, tool.BadArgument("a %s has no config key %.40q.%s api_describe lists them, for PUT %s/config.",
			e.guest.Kind.Noun(), typed, text.Suggest(key, names), e.guest.Path())
	}
	schema, _ := e.schema.Property(key)
	return key, schema, nil
}

// read leaves out what is so already. A null or an empty value removes its key.
func (e *configEdit) read(in guestUpdateIn) error {
	wishes := map[string]any{}
	maps.Copy(wishes, in.Set)
	for _, typed := range in.Unset.Items() {
		if wishes[typed] != nil {
			return tool.BadArgument("%.40q is in both set and unset.", typed)
		}
		wishes[typed] = nil
	}
	if in.AddTags+in.RemoveTags != "" {
		tags, err := e.tags(in)
		if err != nil {
			return err
		}
		if lo.HasKey(wishes, "tags") {
			return tool.BadArgument("give tags in set or unset, or give add_tags and remove_tags.")
		}
		wishes["tags"] = tags
	}
	var seen []string
	for _, typed := range slices.Sorted(maps.Keys(wishes)) {
		key, schema, err := e.key(typed)
		if err != nil {
			return err
		}
		if slices.Contains(seen, key) {
			return tool.BadArgument("%s is given twice.", key)
		}
		seen = append(seen, key)
		value, err := e.value(key, schema, wishes[typed])
		if _, worded := errors.AsType[*tool.ArgumentError](err); err != nil && !worded {
			err = tool.BadArgument("%s %v.", key, err)
		}
		switch {
		case err != nil:
			return err
		case value == e.present[key]:
		case value == "":
			e.unset = append(e.unset, key)
		default:
			e.set.Set(key, value)
		}
	}
	if lock := e.present["lock"]; lock != "" && !slices.Contains(e.unset, "lock") && len(wishes)+len(in.Resize)+len(in.Move) > 0 {
		return fmt.Errorf("%s is locked (%s). Try again when that has ended", e.guest, lock)
	}
	return nil
}

// tags returns the guest's own with some added and removed. Proxmox takes two that differ only in case for one.
func (e *configEdit) tags(in guestUpdateIn) (string, error) {
	added, badAdded := in.AddTags.Tags()
	removed, badRemoved := in.RemoveTags.Tags()
	among := func(tags []string) func(string, int) bool {
		return func(tag string, _ int) bool {
			return slices.ContainsFunc(tags, func(t string) bool { return strings.EqualFold(t, tag) })
		}
	}
	if both := lo.Filter(added, among(removed)); len(both) > 0 {
		return "", tool.BadArgument("the tag %s is in both add_tags and remove_tags.", both[0])
	}
	present := reader.ListItems(e.present["tags"])
	tags := lo.UniqBy(lo.Reject(slices.Concat(present, added), among(removed)), strings.ToLower)
	return lo.Ternary(slices.Equal(tags, present), e.present["tags"], strings.Join(tags, ";")), cmp.Or(badAdded, badRemoved)
}

func (e *configEdit) value(key string, schema *spec.Schema, value any) (string, error) {
	if value == nil || value == "" {
		return "", nil
	}
	if typed, _ := value.(string); strings.HasPrefix(typed, "{") && schema.Keys != nil {
		value = tool.UnwrapJSON(value)
	}
	object, isObject := value.(map[string]any)
	list, isList := value.([]any)
	typed, isString := value.(string)
	switch {
	case isObject && schema.Keys != nil:
		return e.merge(key, schema, object)
	case isString && (strings.HasPrefix(key, "net") || e.holdsDisk(key)) && schema.Keys != nil:
		return e.device(key, schema, typed)
	case slices.Contains([]string{"memory", "balloon", "swap"}, key) && !strings.Contains(typed, "="):
		mib, err := tool.Size(fmt.Sprint(value)).Memory()
		return strconv.FormatInt(mib, 10), err
	case isList && key == "sshkeys":
		var lines string
		for _, item := range list {
			lines += fmt.Sprintln(item)
		}
		value = lines
	}
	values, err := param.Values(schema, value)
	return strings.Join(values, ","), err
}

func (e *configEdit) holdsDisk(key string) bool {
	return slices.ContainsFunc(e.present.Disks(), func(d reader.Disk) bool { return d.Key == key })
}

func (e *configEdit) merge(key string, schema *spec.Schema, object map[string]any) (string, error) {
	changes := map[string]any{}
	for typed, value := range object {
		name, _ := properName(typed, func(name string) bool { return schema.Keys[name] != nil })
		changes[name] = value
	}
	for ip, gateway := range map[string]string{"ip": "gw", "ip6": "gw6"} { // it belongs to the fixed address that goes
		if address, given := changes[ip]; given && !strings.Contains(fmt.Sprint(address), "/") && !lo.HasKey(changes, gateway) {
			changes[gateway] = nil
		}
	}
	present := e.present[key]
	if present == "" && strings.HasPrefix(key, "net") { // the one key that a new NIC must have
		present = map[reader.Kind]string{reader.VM: "virtio", reader.Container: "name=eth" + key[len("net"):]}[e.guest.Kind]
	}
	merged, err := param.Merge(schema, present, changes)
	if was, now := param.Keys(schema, present), param.Keys(schema, merged); err == nil && e.holdsDisk(key) && was["size"] != now["size"] {
		return "", errors.New("does not grow by its key size, which only describes it: use resize")
	}
	return merged, err
}

// device takes a NIC or a disk as a string. One that does not say which device
// it is, or a NIC without a bridge, only changes keys. A whole NIC still keeps its MAC.
func (e *configEdit) device(key string, schema *spec.Schema, typed string) (string, error) {
	given := param.Keys(schema, typed)
	if given["bridge"] == "" && strings.HasPrefix(key, "net") || given["model"]+given["name"]+given["file"]+given["volume"]+given[""] == "" {
		changes := map[string]any{}
		for name, value := range given {
			changes[name] = value
		}
		return e.merge(key, schema, changes)
	}
	present := param.Keys(schema, e.present[key])
	for _, mac := range configSynonyms["mac"] {
		if present[mac] != "" && given[mac] == "" {
			typed += "," + mac + "=" + present[mac]
		}
	}
	if maps.Equal(param.Keys(schema, typed), present) {
		return e.present[key], nil
	}
	return typed, nil
}

func (e *configEdit) keys() []string {
	return append(slices.Sorted(maps.Keys(e.set)), e.unset...)
}

func (e *configEdit) record(ctx context.Context, p *plan.Builder) error {
	if len(e.keys()) == 0 {
		return nil
	}
	var unset *string
	if len(e.unset) > 0 {
		unset = new(strings.Join(e.unset, ","))
	}
	// Work on a VM's volumes can outlast a request, so it goes in a task.
	touchesDrive := slices.ContainsFunc(e.keys(), func(key string) bool {
		schema, _ := e.schema.Property(key)
		return schema.Keys["file"] != nil
	})
	switch g, step := e.guest, p.Step("change the config"); {
	case g.Kind == reader.Container:
		return step.LXCConfigPut(ctx, g.Node, g.VMID, proxmoxapi.LXCConfigPutParams{Delete: unset, Extra: e.set})
	case touchesDrive:
		_, err := step.QemuConfigPost(ctx, g.Node, g.VMID, proxmoxapi.QemuConfigPostParams{Delete: unset, Extra: e.set})
		return err
	default:
		return step.QemuConfigPut(ctx, g.Node, g.VMID, proxmoxapi.QemuConfigPutParams{Delete: unset, Extra: e.set})
	}
}
