package model

import (
	"crypto/sha1"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// A Config is a set of keys with their values as Proxmox stores them.
type Config map[string]string

// Keys returns the keys in order.
func (c Config) Keys() []string { return slices.Sorted(maps.Keys(c)) }

// On reports whether a switch is set.
func (c Config) On(key string) bool { return IsOn(c[key]) }

// Int returns a key's number, or the fallback if it has none.
func (c Config) Int(key string, fallback int64) int64 {
	if n, err := strconv.ParseInt(c[key], 10, 64); err == nil {
		return n
	}
	return fallback
}

// String returns the text of a configuration file.
func (c Config) String() string {
	var text strings.Builder
	if notes := strings.TrimSuffix(c["description"], "\n"); notes != "" {
		fmt.Fprintf(&text, "#%s\n", strings.ReplaceAll(notes, "\n", "\n#"))
	}
	for _, key := range c.Keys() {
		if key != "description" {
			fmt.Fprintf(&text, "%s: %s\n", key, c[key])
		}
	}
	return text.String()
}

// Digest returns the checksum that makes a write conditional.
func Digest(parts ...any) string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendln(nil, parts...)))
}

// IsOn reads a boolean in any spelling that a property string allows.
func IsOn(value string) bool {
	return slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(value))
}

// Family returns a key without its index: net for net0.
func Family(key string) string { return strings.TrimRight(key, "0123456789") }

// SplitList splits a list at commas, semicolons and spaces.
func SplitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(",; \t\n\x00", r) })
}

// NormalTags returns tags as Proxmox stores them.
func NormalTags(tags string) string {
	list := SplitList(strings.ToLower(tags))
	slices.Sort(list)
	return strings.Join(slices.Compact(list), ";")
}

// Props is a parsed property string. The unnamed value has the key "".
type Props map[string]string

// ParseProps parses "value,key=value". A value under one of the names counts as
// the unnamed one.
func ParseProps(text string, names ...string) Props {
	props := Props{}
	for part := range strings.SplitSeq(text, ",") {
		key, value, named := strings.Cut(part, "=")
		switch {
		case part == "":
		case !named:
			props[""] = part
		case slices.Contains(names, key):
			props[""] = value
		default:
			props[key] = value
		}
	}
	return props
}

// Format returns the unnamed value, then the leading keys, then the rest in order.
func (p Props) Format(leading ...string) string {
	var parts []string
	if p[""] != "" {
		parts = append(parts, p[""])
	}
	for _, key := range leading {
		parts = append(parts, key+"="+p[key])
	}
	for _, key := range Config(p).Keys() {
		if key != "" && !slices.Contains(leading, key) {
			parts = append(parts, key+"="+p[key])
		}
	}
	return strings.Join(parts, ",")
}

var (
	sizePattern = lazy.Regexp(`^(\d+(?:\.\d+)?)([KMGT]?)$`)
	sizeUnits   = map[string]int64{"": 1, "K": KiB, "M": MiB, "G": GiB, "T": TiB}
)

// ParseSize reads a size such as 32G. It returns 0 for anything else.
func ParseSize(text string) int64 {
	match := sizePattern().FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	n, _ := strconv.ParseFloat(match[1], 64)
	return int64(n * float64(sizeUnits[match[2]]))
}

// FormatSize writes a size in the largest unit that divides it.
func FormatSize(size int64) string {
	for _, unit := range []string{"T", "G", "M", "K"} {
		if size > 0 && size%sizeUnits[unit] == 0 {
			return strconv.FormatInt(size/sizeUnits[unit], 10) + unit
		}
	}
	return strconv.FormatInt(size, 10)
}
