package codec

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A property string packs several keys into one value, as in
// "local-lvm:vm-100-disk-0,discard=on,size=32G". Proxmox VE has no quoting.

// unnamed is the key of a value that has none. Where the struct has no default
// key to receive it, Extra keeps it under this name.
const unnamed = ""

// MarshalProperty writes a struct as a property string.
func MarshalProperty(v any) ([]byte, error) {
	text, err := formatProperty(reflect.Indirect(reflect.ValueOf(v)))
	if err != nil {
		return nil, err
	}
	return []byte(text), nil
}

// PropertyString is for display, so it also shows what cannot be sent.
func PropertyString(v any) string {
	text, _ := formatProperty(reflect.Indirect(reflect.ValueOf(v)))
	return text
}

// UnmarshalProperty reads a property string into a struct.
func UnmarshalProperty(text []byte, ptr any) error {
	return parseProperty(string(text), reflect.ValueOf(ptr).Elem())
}

// formatProperty writes the leading value and then the other keys in
// alphabetical order. With an error it still returns the text.
func formatProperty(v reflect.Value) (string, error) {
	l := layoutOf(v.Type())
	values, err := propertyValues(l, v)
	keys := slices.Sorted(maps.Keys(values))
	for _, key := range keys {
		if err == nil {
			err = l.checkPair(key, values[key])
		}
		if l.rust && strings.ContainsAny(values[key], ",\"\\\n") {
			values[key] = `"` + escape.Replace(values[key]) + `"`
		}
	}
	var parts []string
	if lead := takeLead(l, values); lead != "" {
		parts = append(parts, lead)
	}
	for _, key := range keys {
		if value, ok := values[key]; ok {
			parts = append(parts, key+"="+value)
		}
	}
	return strings.Join(parts, ","), err
}

// propertyValues returns the keys that are set. A field wins over Extra.
func propertyValues(l *layout, v reflect.Value) (map[string]string, error) {
	values := map[string]string{}
	maps.Copy(values, extraOf[map[string]string](l, v))
	for _, f := range l.fields {
		value := v.Field(f.index)
		if value.IsZero() {
			continue
		}
		text, err := formatScalar(value, f.coding)
		if err != nil {
			return values, fmt.Errorf("%s: %w", f.key, err)
		}
		if text != "" { // Proxmox refuses an empty value, so it can only mean none
			values[f.key] = text
		}
	}
	return values, nil
}

// checkPair refuses what Proxmox would read as further keys. It does
// not repeat the value, which may be a secret.
func (l *layout) checkPair(key, value string) error {
	switch {
	case strings.ContainsAny(key, ",=\n"):
		return fmt.Errorf("the key %q in Extra holds a comma, an equals sign or a line break: give each key its own entry", key)
	case strings.ContainsAny(value, ",\n") && !l.rust:
		return fmt.Errorf("the value of %q holds a comma or a line break, which would start another key: set each key in its own field, and join a list with semicolons", key)
	case key == unnamed && !canGoUnnamed(value):
		return errors.New("the unnamed value in Extra is blank or holds an equals sign: give it a key")
	}
	return nil
}

func canGoUnnamed(value string) bool {
	return strings.TrimSpace(value) != "" && !strings.Contains(value, "=")
}

// takeLead removes and returns the part that Proxmox writes first: a NIC's
// "virtio=MAC", or the value of the default key.
func takeLead(l *layout, values map[string]string) string {
	if value, ok := values[unnamed]; ok {
		delete(values, unnamed)
		return value
	}
	for _, f := range l.fields {
		if name, value := values[f.nameKey], values[f.key]; value != "" && slices.Contains(f.nameAliases, name) {
			delete(values, f.nameKey)
			delete(values, f.key)
			return name + "=" + value
		}
	}
	if f := l.defaultKey; f != nil && canGoUnnamed(values[f.key]) {
		value := values[f.key]
		delete(values, f.key)
		if f.named {
			return f.key + "=" + value
		}
		return value
	}
	return ""
}

// parseProperty replaces the struct v, or leaves it alone and returns an error.
func parseProperty(text string, v reflect.Value) error {
	var pairs []pair
	parts := strings.Split(text, ",")
	rust := layoutOf(v.Type()).rust
	if rust {
		parts = quotedPart().FindAllString(text, -1)
	}
	for _, part := range parts {
		switch key, value, named := strings.Cut(part, "="); {
		case strings.TrimSpace(part) == "":
		case !named:
			pairs = append(pairs, pair{unnamed, part})
		case key == "":
			return errors.New("a part of the property string starts with an equals sign: write key=value")
		default:
			pairs = append(pairs, pair{key, value})
		}
	}
	for i, p := range pairs {
		if rust && len(p.value) > 1 && strings.HasPrefix(p.value, `"`) && strings.HasSuffix(p.value, `"`) {
			pairs[i].value = unescape.Replace(p.value[1 : len(p.value)-1])
		}
	}
	return setProperty(pairs, v)
}

var (
	quotedPart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)(?:[^,="]*=)?"(?:[^"\\]|\\.)*"|[^,]+`) })
	escape     = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	unescape   = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n")
)

type pair struct{ key, value string }

// setProperty is parseProperty for keys and values that are already apart.
func setProperty(pairs []pair, v reflect.Value) error {
	l := layoutOf(v.Type())
	values := make(map[string]string, len(pairs))
	for _, written := range pairs {
		if err := l.checkPair(written.key, written.value); err != nil {
			return err
		}
		for _, p := range l.resolve(written) {
			if _, repeated := values[p.key]; repeated {
				return fmt.Errorf("the property string sets %q twice: keep one", p.key)
			}
			values[p.key] = p.value
		}
	}

	v.SetZero()
	for key, value := range values {
		if f := l.byKey[key]; f != nil && value != "" && parseScalar(value, v.Field(f.index), f.coding) && !v.Field(f.index).IsZero() {
			delete(values, key)
		}
	}
	if len(values) > 0 {
		l.setExtra(v, values)
	}
	return nil
}

// resolve turns an alias or an unnamed value into the keys that it sets.
func (l *layout) resolve(p pair) []pair {
	f := l.byAlias[p.key]
	if p.key == unnamed {
		f = l.defaultKey
	}
	switch {
	case f == nil || l.byKey[p.key] != nil:
		return []pair{p}
	case slices.Contains(f.nameAliases, p.key):
		return []pair{{f.nameKey, p.key}, {f.key, p.value}}
	}
	return []pair{{f.key, p.value}}
}
