package undo

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// An edit is a PUT that writes old values back.
type edit struct {
	label   string
	request proxmoxapi.Request
}

func newEdit(path, format string, args ...any) *edit {
	return &edit{fmt.Sprintf(format, args...), proxmoxapi.Request{Method: http.MethodPut, Path: path, Params: url.Values{}}}
}

// list adds a key to a parameter that lists them, such as delete.
func (e *edit) list(param, key string) {
	e.request.Params.Set(param, strings.TrimPrefix(e.request.Params.Get(param)+","+key, ","))
}

func (e *edit) record(ctx context.Context, p *plan.Builder) error {
	if e == nil || len(e.request.Params) == 0 {
		return nil
	}
	return e.send(ctx, p)
}

func (e *edit) send(ctx context.Context, p *plan.Builder) error {
	_, err := p.Step("%s", e.label).Do(ctx, e.request)
	return err
}

var diskSize = lazy.Regexp(`,size=[^,]*`)

func (u *undo) configEdit(ctx context.Context, t *trail, now present) (*edit, error) {
	pending, err := u.view.Pending(ctx, now.Guest)
	if err != nil {
		return nil, err
	}
	e := newEdit(now.Path()+"/config", "restore the config of %s", t)
	keys := slices.Clone(t.written)
	if i := slices.Index(keys, "cdrom"); i >= 0 {
		keys[i] = "ide2"
	}
	if slices.ContainsFunc(keys, func(key string) bool { return t.before[key] != "" && now.config[key] == "" }) {
		keys = append(keys, "boot") // Proxmox takes a device that is removed out of the boot order
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		was, is := t.before[key], now.config[key]
		oldVolume, newVolume := volumeOf(key, was), volumeOf(key, is)
		switch {
		case safety.IsMasked(was):
			u.last("%s of %s held a secret, which the history does not keep", key, t)
		case was == is:
		case slices.ContainsFunc(pending, func(c proxmoxapi.PendingChange) bool { return c.Key == key && c.Value == was && newVolume == "" }):
			e.list("revert", key) // it never took effect
		case key == "template":
			u.last("%s has become a template", t)
		case oldVolume != "" && !holds(now.config, oldVolume):
			u.last("the deletion of the volume %s of %s", oldVolume, t)
		case strings.HasPrefix(key, "unused"): // it went because it was attached, and returns when it is detached
		case was == "":
			e.list("delete", key)
		case oldVolume != "" && oldVolume == newVolume: // it may have grown
			e.request.Params.Set(key, diskSize().ReplaceAllLiteralString(was, diskSize().FindString(is)))
		default:
			e.request.Params.Set(key, was)
		}
		if was != is && newVolume != "" && !holds(t.before, newVolume) && !strings.Contains(newVolume, "cloudinit") {
			u.plan.Note("The new volume %s is only detached, and stays with %s as an unused disk.", newVolume, t)
		}
	}
	if len(e.request.Params) > 0 && now.status.State != reader.Stopped {
		u.plan.Note("What %s cannot take while it runs stays pending until it restarts.", t)
	}
	return e, nil
}

// volumeOf returns the guest's own volume that a config value names, or nothing.
func volumeOf(key, value string) string {
	if strings.Contains(value, "-cloudinit") { // a CD drive, but with a volume of its own
		value = strings.Replace(value, ",media=cdrom", "", 1)
	}
	if disks := (reader.Values{key: value}).Disks(); len(disks) > 0 {
		return disks[0].Volume
	}
	return ""
}

func holds(config reader.Values, volume string) bool {
	for key, value := range config {
		if volumeOf(key, value) == volume {
			return true
		}
	}
	return false
}

func (u *undo) restoreObject(ctx context.Context, o *object) error {
	name := unescaped(o.path)
	if o.sent.Has("moveto") || o.sent.Has("rename") && o.after == nil {
		u.last("%s was moved or renamed, so its path no longer names it", name)
		return nil
	}
	if o.after == nil {
		return fmt.Errorf("%s: %w", name, errUnrecorded)
	}
	reply, err := u.view.API.Do(ctx, proxmoxapi.Request{Method: http.MethodGet, Path: o.path})
	if err != nil {
		return fmt.Errorf("%s is gone or cannot be read: %w", name, err)
	}
	if err := changedSince(name, reader.ValuesOf(o.after), reader.ValuesOf(reply.Data)); err != nil {
		return err
	}
	e, err := u.objectEdit(o, name)
	if err != nil {
		return err
	}
	record := func(p *plan.Builder) error { return e.record(ctx, p) }
	if err := u.plan.Refusal(ctx, record); err != nil {
		return err
	}
	return record(u.plan)
}

// objectEdit goes by all that differs, since a PUT may also drop what it was not sent.
func (u *undo) objectEdit(o *object, name string) (*edit, error) {
	before, after := reader.ValuesOf(o.before), reader.ValuesOf(o.after)
	changed, written := before.Differences(after), writtenKeys(o.sent)
	e := newEdit(o.path, "restore %s", name)
	param := func(key string) *spec.Schema {
		if schema, ok := o.operation.Params.Property(key); ok && !strings.Contains(o.operation.Path, "{"+key+"}") {
			return schema
		}
		return nil
	}
	set := func(key string) {
		e.request.Params[key] = wireValues(param(key), before[key])
		if param(key).Type == "array" {
			e.request.Arrays = append(e.request.Arrays, key)
		}
	}
	for _, key := range written {
		_, shownBefore := before[key]
		_, shownAfter := after[key]
		if safety.IsMasked(before[key]) || o.sent.Has(key) && !shownBefore && !shownAfter && !isDefault(param(key), o.sent.Get(key)) {
			u.last("%s of %s is secret or not shown by Proxmox, so its old value is not known", key, name)
		}
	}
	restores := false
	for _, key := range changed {
		schema, removal := param(key), param("delete")
		switch {
		case schema == nil || safety.IsMasked(before[key]) || restated(key, before, after):
			continue
		case before[key] != "":
			set(key)
		case removal != nil && removal.Type != "boolean":
			e.list("delete", key)
		case strings.HasSuffix(o.operation.Path, "/dns"): // it drops the servers that it is not sent
		case schema.Default != "":
			e.request.Params.Set(key, schema.Default)
		case schema.Type == "string" && len(schema.Enum) == 0 && schema.Pattern == "":
			e.request.Params.Set(key, "")
		default:
			u.last("%s of %s was unset, and Proxmox has no way to unset it", key, name)
			continue
		}
		restores = true
	}
	if !restores {
		return nil, nil
	}
	// What was sent along may be needed again, such as a type, or the address that an interface would otherwise lose.
	for key := range o.sent {
		switch schema := param(key); {
		case schema == nil || slices.Contains(steering, key) || slices.Contains(changed, key) || restated(key, before, after):
		case before[key] != "" && !safety.IsMasked(before[key]):
			set(key)
		case !schema.Optional:
			return nil, fmt.Errorf("%s cannot be written without %s, whose old value is not known", name, key)
		}
	}
	for _, cidr := range []string{"cidr", "cidr6"} {
		if strings.HasSuffix(o.operation.Path, "/network/{iface}") && before[cidr] != "" {
			set(cidr)
		}
	}
	return e, nil
}

// restated reports whether a key only repeats a part of an interface's CIDR. Proxmox refuses to be sent both.
func restated(key string, before, after reader.Values) bool {
	cidr, isPart := map[string]string{"address": "cidr", "netmask": "cidr", "address6": "cidr6", "netmask6": "cidr6"}[key]
	return isPart && before[cidr]+after[cidr] != ""
}

// isDefault reports whether Proxmox may have left a value out for saying nothing.
func isDefault(schema *spec.Schema, value string) bool {
	return schema == nil || value == "" || value == schema.Default
}

// wireValues turns a value as a GET shows it into the form that its PUT takes.
func wireValues(schema *spec.Schema, value string) []string {
	var items []json.RawMessage
	switch {
	case schema.Type == "boolean" && (value == "true" || value == "false"):
		return []string{map[string]string{"true": "1", "false": "0"}[value]}
	case schema.Type == "string" && schema.Format == "" && schema.Keys == nil: // free text, whatever it looks like
	case strings.HasPrefix(value, "{") && json.Valid([]byte(value)):
		members := reader.ValuesOf(json.RawMessage(value))
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(members)) {
			member := members[key]
			if json.Unmarshal([]byte(member), &items) == nil {
				member = strings.Join(texts(items), ";")
			}
			pairs = append(pairs, key+"="+member)
		}
		return []string{strings.Join(pairs, ",")}
	case json.Unmarshal([]byte(value), &items) != nil:
	case schema.Type == "array":
		return texts(items)
	default:
		return []string{strings.Join(texts(items), ",")}
	}
	return []string{value}
}

func texts(items []json.RawMessage) []string {
	all := make([]string, len(items))
	for i, item := range items {
		if json.Unmarshal(item, &all[i]) != nil {
			all[i] = string(item)
		}
	}
	return all
}
