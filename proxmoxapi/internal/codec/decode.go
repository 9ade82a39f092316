package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Proxmox does not hold its answers to their declared types, so decoding goes
// by meaning: 4 and "4" are the same, and so are 1 and true. Whatever a
// struct's fields cannot express stays in its Extra: an unknown key, a value
// of another type, and a "" or null that would look like an absent key.

// wholeValue is the key under which Extra keeps, as a json.RawMessage, an
// answer or a list entry that is not an object at all.
const wholeValue = "data"

// UnmarshalResult replaces *ptr with data. Null and no data leave it alone.
func UnmarshalResult(data []byte, ptr any) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	if !gjson.ValidBytes(data) {
		return errors.New("not valid JSON")
	}
	src, v := gjson.ParseBytes(data), reflect.ValueOf(ptr).Elem()
	if src.Type == gjson.Null {
		return nil
	}
	if v.Kind() == reflect.Struct && layoutOf(v.Type()).isProperty {
		return decodeProperty(src, v)
	}
	v.SetZero()
	if !decodeEntry(src, v, noCoding) && !isEmpty(src) {
		return fmt.Errorf("%s does not fit %s", describe(src), v.Type())
	}
	return nil
}

// decodeEntry is decodeValue where no enclosing struct would keep a misfit.
func decodeEntry(src gjson.Result, v reflect.Value, c coding) bool {
	if decodeValue(src, v, c) {
		return true
	}
	if v.Kind() != reflect.Struct {
		return false
	}
	l := layoutOf(v.Type())
	if l.isProperty || l.extra < 0 {
		return false
	}
	l.setExtra(v, map[string]any{wholeValue: json.RawMessage(src.Raw)})
	return true
}

// decodeValue stores src in v if it fits, and otherwise leaves v alone.
func decodeValue(src gjson.Result, v reflect.Value, c coding) bool {
	switch v.Kind() {
	case reflect.Interface:
		if value := untyped(src); value != nil {
			v.Set(reflect.ValueOf(value))
		}
		return true
	case reflect.Pointer:
		return fill(v, func(elem reflect.Value) bool { return decodeValue(src, elem, c) })
	case reflect.Struct:
		l := layoutOf(v.Type())
		if l.isProperty {
			blank := src.Type == gjson.String && strings.TrimSpace(src.Str) == ""
			return !blank && decodeProperty(src, v) == nil
		}
		return src.IsObject() && decodeStruct(src, v, l)
	case reflect.Slice:
		return decodeSlice(src, v, c)
	case reflect.Map:
		return src.IsObject() && decodeMap(src, v, c)
	}
	text, ok := scalarText(src)
	return ok && parseScalar(text, v, c)
}

func decodeStruct(src gjson.Result, v reflect.Value, l *layout) bool {
	var extra map[string]any
	for name, value := range src.ForEach {
		key := stringOf(name)
		if decodeKey(key, value, v, l) {
			continue
		}
		if extra == nil {
			extra = map[string]any{}
		}
		extra[strings.Clone(key)] = untyped(value)
	}
	if extra != nil {
		l.setExtra(v, extra)
	}
	return true
}

// decodeKey reports whether a field of the struct v now shows the key's value.
func decodeKey(key string, src gjson.Result, v reflect.Value, l *layout) bool {
	if f := l.byKey[key]; f != nil {
		target := v.Field(f.index)
		unparsed := f.object && src.Type == gjson.String // as older releases send it
		return decodeValue(src, target, f.coding) && !target.IsZero() && !unparsed
	}
	f, n := l.family(key)
	if f == nil {
		return false
	}
	members := v.Field(f.index)
	member := reflect.New(members.Type().Elem()).Elem()
	if !decodeValue(src, member, f.coding) {
		return false
	}
	if members.IsNil() {
		members.Set(reflect.MakeMap(members.Type()))
	}
	members.SetMapIndex(reflect.ValueOf(n), member)
	return true
}

// decodeSlice takes a lone value as a list of one, as Proxmox itself does.
func decodeSlice(src gjson.Result, v reflect.Value, c coding) bool {
	entries, decode := []gjson.Result{src}, decodeValue
	if src.IsArray() {
		entries, decode = src.Array(), decodeEntry
	} else if isEmpty(src) {
		return false
	}
	list := reflect.MakeSlice(v.Type(), len(entries), len(entries))
	for i, entry := range entries {
		if !decode(entry, list.Index(i), c) {
			return false
		}
	}
	v.Set(list)
	return true
}

func decodeMap(src gjson.Result, v reflect.Value, c coding) bool {
	entries := reflect.MakeMap(v.Type())
	for name, value := range src.ForEach {
		key, entry := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		if !parseScalar(stringOf(name), key, noCoding) || !decodeEntry(value, entry, c) {
			return false
		}
		entries.SetMapIndex(key, entry)
	}
	v.Set(entries)
	return true
}

// decodeProperty takes a property string as text, as a number (memory, agent),
// or as the object into which some endpoints parse it.
func decodeProperty(src gjson.Result, v reflect.Value) error {
	if text, ok := scalarText(src); ok {
		return parseProperty(strings.Clone(text), v)
	}
	if !src.IsObject() {
		return fmt.Errorf("%s is not a property string", describe(src))
	}
	var pairs []pair
	for name, value := range src.ForEach {
		text, ok := scalarText(value)
		if !ok {
			return fmt.Errorf("%s is %s, which a property string cannot hold", name.Raw, describe(value))
		}
		pairs = append(pairs, pair{stringOf(name), text})
	}
	return setProperty(pairs, v)
}

// scalarText returns a string, number or boolean in wire form.
func scalarText(src gjson.Result) (string, bool) {
	switch src.Type {
	case gjson.String:
		return stringOf(src), true
	case gjson.Number:
		return src.Raw, true
	case gjson.True:
		return "1", true
	case gjson.False:
		return "0", true
	}
	return "", false
}

// stringOf leaves broken UTF-8 and \u escapes to encoding/json, so that a
// field and Extra treat them alike.
func stringOf(src gjson.Result) string {
	if utf8.ValidString(src.Raw) && !strings.Contains(src.Raw, `\u`) {
		return src.Str
	}
	var s string
	_ = json.Unmarshal([]byte(src.Raw), &s) // the document is valid
	return s
}

// untyped decodes as encoding/json does into an any, with numbers kept exact
// as json.Number.
func untyped(src gjson.Result) (value any) {
	switch src.Type {
	case gjson.Null:
		return nil
	case gjson.String:
		return strings.Clone(stringOf(src))
	case gjson.Number:
		return json.Number(strings.Clone(src.Raw))
	}
	dec := json.NewDecoder(strings.NewReader(src.Raw))
	dec.UseNumber()
	_ = dec.Decode(&value) // the document is valid
	return value
}

// isEmpty reports whether src is one of Perl's ways to say nothing.
func isEmpty(src gjson.Result) bool {
	if src.Type == gjson.JSON {
		for range src.ForEach {
			return false
		}
		return true
	}
	return src.Type == gjson.Null || src.Raw == `""`
}

// describe names the type of src and not its value, which may be a secret.
func describe(src gjson.Result) string {
	switch {
	case src.IsObject():
		return "an object"
	case src.IsArray():
		return "a list"
	case src.IsBool():
		return "a boolean"
	}
	return "a " + strings.ToLower(src.Type.String())
}
