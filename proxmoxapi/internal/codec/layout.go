// Package codec turns the generated structs into what Proxmox reads, and its answers into them.
package codec

import (
	"encoding"
	"iter"
	"reflect"
	"strconv"
	"strings"
	"sync"
)

// A layout says how a generated struct maps to Proxmox's keys. It comes from
// the json tags, which name the keys, and these options of the pve tags:
//
//	indexed         a map[int]T holds the keys net0, net1 and so on
//	default         the key of a property string that may go unnamed
//	named           with default: written with its name all the same
//	alias=a|b       other names of this key
//	keyalias=k:a|b  the same, and the name used becomes the value of key k
//	object          a property string that Proxmox returns as a JSON object
//	percent         percent-encoded on the wire
//	bytes           one byte in each code point on the wire
//	rust            on Extra: Backup Server and Datacenter Manager, which have real
//	                booleans in JSON and quotes in property strings
type layout struct {
	fields     []*field
	byKey      map[string]*field
	byPrefix   map[string]*field // the indexed ones
	byAlias    map[string]*field
	defaultKey *field
	extra      int  // the index of Extra, or -1
	isProperty bool // the struct is a property string
	rust       bool
}

// A field is one key of a layout, or one family of indexed keys.
type field struct {
	index    int
	key      string
	optional bool
	indexed  bool
	named    bool
	object   bool
	coding   coding
	rust     bool // as its layout is

	nameKey     string // the k of keyalias
	nameAliases []string
}

var layouts sync.Map // reflect.Type to *layout

func layoutOf(t reflect.Type) *layout {
	l, ok := layouts.Load(t)
	if !ok {
		l, _ = layouts.LoadOrStore(t, newLayout(t))
	}
	return l.(*layout)
}

func newLayout(t reflect.Type) *layout {
	l := &layout{
		byKey:      map[string]*field{},
		byPrefix:   map[string]*field{},
		byAlias:    map[string]*field{},
		extra:      -1,
		isProperty: t.Implements(reflect.TypeFor[encoding.TextMarshaler]()),
	}
	for sf := range t.Fields() {
		key, jsonOptions, _ := strings.Cut(sf.Tag.Get("json"), ",")
		if key == "-" || key == "" {
			if sf.Name == "Extra" {
				l.extra, l.rust = sf.Index[0], sf.Tag.Get("pve") == "rust"
			}
			continue
		}
		f := &field{index: sf.Index[0], key: key, optional: strings.Contains(jsonOptions, "omit")}
		for option := range strings.SplitSeq(sf.Tag.Get("pve"), ",") {
			l.applyOption(f, option)
		}
		l.fields = append(l.fields, f)
		if f.indexed {
			f.key = strings.TrimSuffix(key, "[n]")
			l.byPrefix[f.key] = f
		} else {
			l.byKey[key] = f
		}
	}
	for _, f := range l.fields {
		f.rust = l.rust
	}
	return l
}

func (l *layout) applyOption(f *field, option string) {
	switch name, value, _ := strings.Cut(option, "="); name {
	case "indexed":
		f.indexed = true
	case "default":
		l.defaultKey = f
	case "named":
		f.named = true
	case "object":
		f.object = true
	case "percent":
		f.coding = percentCoding
	case "bytes":
		f.coding = byteCoding
	case "keyalias":
		f.nameKey, value, _ = strings.Cut(value, ":")
		f.nameAliases = strings.Split(value, "|")
		fallthrough
	case "alias":
		for alias := range strings.SplitSeq(value, "|") {
			l.byAlias[alias] = f
		}
	}
}

// family finds the indexed field that a key such as net3 belongs to. As in
// Proxmox, net03 belongs to none.
func (l *layout) family(key string) (f *field, n int) {
	prefix := strings.TrimRight(key, "0123456789")
	digits := key[len(prefix):]
	n, err := strconv.Atoi(digits)
	if err != nil || strconv.Itoa(n) != digits {
		return nil, 0
	}
	return l.byPrefix[prefix], n
}

// keys yields the wire keys of f with their values, given the struct's field.
func (f *field) keys(v reflect.Value) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		if !f.indexed {
			yield(f.key, v)
			return
		}
		for n, member := range v.Seq2() {
			if !yield(f.key+strconv.FormatInt(n.Int(), 10), member) {
				return
			}
		}
	}
}

// extraOf returns the Extra field of the struct v, or nil if it has none.
func extraOf[M any](l *layout, v reflect.Value) (extra M) {
	if l.extra >= 0 {
		extra, _ = reflect.TypeAssert[M](v.Field(l.extra))
	}
	return extra
}

// setExtra stores the Extra field of the struct v, if it has one.
func (l *layout) setExtra(v reflect.Value, extra any) {
	if l.extra >= 0 {
		v.Field(l.extra).Set(reflect.ValueOf(extra))
	}
}
