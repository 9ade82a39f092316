package safety

import (
	"encoding/json"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// MaskReply returns the data of the request's reply without its secrets, and
// all else byte for byte. Data that is not JSON is masked whole.
func (r Request) MaskReply(data json.RawMessage) json.RawMessage {
	masker := jsonMasker{route: r.Operation.Path}
	find, _ := finderFor(masker.route, "")
	return masker.mask(data, find)
}

// MaskJSON masks the secrets at any depth of a JSON value, such as a tool's
// arguments. A name such as "key", which is secret only on some routes, is
// judged by the value's member "path".
func MaskJSON(value json.RawMessage) json.RawMessage {
	masker := jsonMasker{route: "/" + strings.TrimPrefix(gjson.GetBytes(value, "path").Str, "/"), arguments: true}
	return masker.mask(value, nil)
}

// Each level is scanned once more, so what lies deeper than any reply of
// Proxmox's is masked unread.
const maxJSONDepth = 64

// A jsonMasker copies a document only from its first secret on.
type jsonMasker struct {
	route     string
	arguments bool

	finders map[string]finder // by name, since a list repeats its names
	source  string
	masked  []byte
	done    int // how much of the source is in masked
}

func (m *jsonMasker) mask(data json.RawMessage, find finder) json.RawMessage {
	if len(data) == 0 {
		return data
	}
	if !gjson.ValidBytes(data) {
		return json.RawMessage(jsonString(Mask))
	}
	m.source, m.finders = unsafe.String(&data[0], len(data)), map[string]finder{} // only read, and a reply can be large
	m.visit(gjson.Parse(m.source), "", find, 0)
	if m.masked == nil {
		return data
	}
	return append(m.masked, m.source[m.done:]...)
}

func (m *jsonMasker) finderFor(name string) finder {
	find, known := m.finders[name]
	if !known {
		find, _ = finderFor(m.route, name)
		m.finders[name] = find
	}
	return find
}

func (m *jsonMasker) visit(value gjson.Result, name string, find finder, depth int) {
	switch {
	case value.Type == gjson.String:
		m.maskValue(value, value.Str, secretsIn(value.Str, find))
	case value.Type == gjson.Number && find != nil:
		m.maskValue(value, value.Raw, find(value.Raw))
	case value.Type != gjson.JSON:
	case depth > maxJSONDepth:
		m.replace(value, Mask)
	case value.IsArray():
		m.visitArray(value, name, find, depth+1)
	default:
		m.visitObject(value, find != nil && m.arguments, depth+1)
	}
}

func (m *jsonMasker) visitArray(array gjson.Result, name string, find finder, depth int) {
	array.ForEach(func(_, item gjson.Result) bool {
		m.visit(item, name, find, depth)
		if name == "lxc" && item.Type == gjson.String { // a container's raw settings are [name, value] pairs
			find = m.finderFor(item.Str)
		}
		return true
	})
}

// In a reply an object is never secret as a whole, since its name may be one
// that a user chose, such as that of a token or a pool.
func (m *jsonMasker) visitObject(object gjson.Result, allSecret bool, depth int) {
	object.ForEach(func(key, member gjson.Result) bool {
		find := m.finderFor(key.Str)
		switch {
		case allSecret:
			find = whole
		case find == nil && (key.Str == "value" || key.Str == "pending" || key.Str == "old" || key.Str == "new"):
			find = m.finderForSetting(object)
		}
		m.visit(member, key.Str, find, depth)
		return true
	})
}

// finderForSetting is for the rows of pending changes and of Ceph's settings,
// which hold a name in one member and its value in another.
func (m *jsonMasker) finderForSetting(row gjson.Result) finder {
	for _, member := range []string{"key", "name"} {
		if name := row.Get(member).Str; name != "" {
			return m.finderFor(name)
		}
	}
	return nil
}

func (m *jsonMasker) maskValue(value gjson.Result, text string, spans []span) {
	if masked := maskSpans(text, spans); masked != text {
		m.replace(value, masked)
	}
}

func (m *jsonMasker) replace(value gjson.Result, text string) {
	m.masked = append(append(m.masked, m.source[m.done:value.Index]...), jsonString(text)...)
	m.done = value.Index + len(value.Raw)
}

// jsonString quotes a text without escaping it for HTML.
func jsonString(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(quoted.String(), "\n")
}
