package text

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// MaxResult is the most that any tool result holds, in bytes.
const MaxResult = 40_000

// Fit cuts text to limit bytes at a line's end, and says how to get the rest.
func Fit(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	const room = 200 // for the closing line
	kept := Head(s, limit-room)
	if end := strings.LastIndexByte(kept, '\n'); end > len(kept)/2 {
		kept = kept[:end]
	}
	return fmt.Sprintf("%s\n[Cut: %d more bytes. Narrow the request, or page with limit and cursor where the tool has them.]",
		kept, len(s)-len(kept))
}

// JSON encodes a value compactly, leaving <, > and & readable.
func JSON(value any) (string, error) {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return escapeInvisible(strings.TrimSuffix(b.String(), "\n")), err
}

// escapeInvisible spells out what encoding/json lets through, such as C1
// controls and direction marks, so that cleaning a result loses none of it.
func escapeInvisible(encoded string) string {
	if !strings.ContainsFunc(encoded, invisible) {
		return encoded
	}
	var b strings.Builder
	for _, r := range encoded {
		switch {
		case !invisible(r):
			b.WriteRune(r)
		case r > 0xFFFF:
			r -= 0x10000
			fmt.Fprintf(&b, `\u%04x\u%04x`, 0xD800+r>>10, 0xDC00+r&0x3FF)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}

// Decode keeps every number exact, also where the type is any. Nothing gives the zero value.
func Decode[T any](encoded []byte) (value T, err error) {
	if len(bytes.TrimSpace(encoded)) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(encoded))
		decoder.UseNumber()
		err = decoder.Decode(&value)
	}
	return value, err
}

// Reshape returns a value as the maps and slices of its JSON.
func Reshape[T any](value any) (T, error) {
	encoded, err := json.Marshal(value)
	reshaped, decodeErr := Decode[T](encoded)
	return reshaped, cmp.Or(err, decodeErr)
}

// FitJSON shrinks a decoded value until it encodes to about limit bytes and no
// more, and reports whether it had to. Lists and objects lose their last
// entries, and strings their end, so what is left is still JSON.
func FitJSON(value any, limit int) (fitted any, cut bool) {
	if size(value) <= limit {
		return value, false
	}
	switch value := value.(type) {
	case string:
		// Escapes make the encoded string longer than the string itself.
		kept := Head(value, limit)
		for kept != "" && size(kept+"…") > limit {
			kept = Head(kept, len(kept)*9/10)
		}
		return kept + "…", true
	case []any:
		return fitList(value, limit), true
	case map[string]any:
		return fitObject(value, limit), true
	}
	return nil, true
}

// leastUseful is the room below which a shrunken value would say nothing.
const leastUseful = 16

func fitList(list []any, limit int) []any {
	room := limit - len("[]")
	for i, entry := range list {
		if room -= size(entry) + len(","); room >= 0 {
			continue
		}
		if i > 0 || limit < leastUseful {
			return list[:i]
		}
		first, _ := FitJSON(entry, limit-len("[]"))
		return []any{first}
	}
	return list
}

// fitObject keeps small members whole and shares the rest among large ones.
func fitObject(object map[string]any, limit int) map[string]any {
	sizes := make(map[string]int, len(object))
	for key, member := range object {
		sizes[key] = size(member)
	}
	keys := slices.Sorted(maps.Keys(object))
	slices.SortStableFunc(keys, func(a, b string) int { return sizes[a] - sizes[b] })

	fitted, room := map[string]any{}, limit-len("{}")
	for i, key := range keys {
		room -= size(key) + len(":,")
		share := min(room, max(room/(len(keys)-i), 200))
		if share < min(sizes[key], leastUseful) {
			break
		}
		fitted[key], _ = FitJSON(object[key], share)
		room -= size(fitted[key])
	}
	return fitted
}

func size(value any) int {
	encoded, _ := JSON(value) // a decoded value always encodes
	return len(encoded)
}
