// Package param converts between the JSON values that a caller gives and
// parameters as Proxmox takes them.
package param

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

// Values writes a JSON value as Proxmox takes it for this parameter. Its
// errors complete a sentence that starts with the parameter's name.
func Values(schema *spec.Schema, value any) ([]string, error) {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	element := schema
	if schema.Type == "array" {
		element = schema.Items
	}
	values := make([]string, len(list))
	for i, item := range list {
		var err error
		if values[i], err = wireValue(element, item); err != nil {
			return nil, err
		}
	}
	switch {
	case !isList || schema.Type == "array" || schema.Type == "":
		return values, nil
	case strings.HasSuffix(schema.Format, "-list"):
		return []string{strings.Join(values, ",")}, nil
	}
	return nil, errors.New("takes one value, not a list")
}

func wireValue(schema *spec.Schema, value any) (string, error) {
	if object, ok := value.(map[string]any); ok && schema.Keys != nil {
		return propertyString(schema, object)
	}
	s, err := Scalar(schema, value)
	switch {
	case err != nil:
		return "", err
	case len(schema.Enum) > 0 && !slices.Contains(schema.Enum, s):
		return "", fmt.Errorf("must be one of %s", strings.Join(schema.Enum, ", "))
	case schema.Encoding == "percent":
		return strings.ReplaceAll(url.QueryEscape(PlainKeys(s)), "+", "%20"), nil
	case schema.Encoding == "bytes":
		return widenBytes(s), nil
	}
	return s, nil
}

// Scalar writes a string, a number or a boolean.
func Scalar(schema *spec.Schema, value any) (string, error) {
	flag, isFlag := tool.AsBool(value)
	if _, isBool := value.(bool); isBool || isFlag && schema.Type == "boolean" {
		return map[bool]string{false: "0", true: "1"}[flag], nil
	}
	if schema.Type == "boolean" {
		return "", errors.New("must be true or false")
	}
	var s string
	switch value := value.(type) {
	case string:
		s = value
	case json.Number:
		// Proxmox refuses 1e6 and 2.0 for an integer.
		if s = value.String(); strings.ContainsAny(s, "eE") || schema.Type == "integer" && strings.Contains(s, ".") {
			f, _ := value.Float64()
			s = strconv.FormatFloat(f, 'f', -1, 64)
		}
	default:
		return "", errors.New("must be a string, a number or a boolean")
	}
	if _, err := strconv.ParseInt(s, 10, 64); schema.Type == "integer" && errors.Is(err, strconv.ErrSyntax) {
		return "", errors.New("must be a whole number")
	}
	return s, nil
}

// propertyString writes {"bridge": "vmbr0", "tag": 20} as bridge=vmbr0,tag=20.
func propertyString(schema *spec.Schema, object map[string]any) (string, error) {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if object[key] == nil {
			continue
		}
		value, err := Scalar(cmp.Or(schema.Keys[key], &spec.Schema{}), object[key])
		if err != nil {
			return "", fmt.Errorf("has the key %s, which %w", key, err)
		}
		if strings.ContainsAny(key, ",=") || strings.Contains(value, ",") {
			return "", fmt.Errorf("has a comma in its key %q, and Proxmox has no way to quote one", key)
		}
		pairs = append(pairs, key+"="+value)
	}
	return strings.Join(pairs, ","), nil
}

// widenBytes gives each byte a code point of its own, as the guest agent's calls want.
func widenBytes(s string) string {
	wide := make([]rune, len(s))
	for i := range len(s) {
		wide[i] = rune(s[i])
	}
	return string(wide)
}

// Readable undoes the encodings of a result's members, where that gives text.
func Readable(schema *spec.Schema, data any) any {
	object, ok := data.(map[string]any)
	if !ok || schema == nil {
		return data
	}
	for name, member := range schema.Properties {
		s, ok := object[name].(string)
		if !ok || member.Encoding != "bytes" {
			continue
		}
		var narrow []byte
		for _, r := range s {
			narrow = append(narrow, byte(r))
		}
		if utf8.Valid(narrow) && widenBytes(string(narrow)) == s {
			object[name] = string(narrow)
		}
	}
	return object
}

// PlainKeys decodes SSH keys that come URL-encoded, as a config shows them. A plain key always holds a space.
func PlainKeys(keys string) string {
	if plain, err := url.PathUnescape(keys); err == nil && !strings.Contains(keys, " ") {
		return plain
	}
	return keys
}
