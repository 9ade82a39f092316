package clients

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
)

// A jsonDocument is a JSON object, which may have comments and trailing commas.
type jsonDocument struct {
	source
	root   hujson.Value
	indent string // one level of it
}

// The parser quotes what it stumbles over, which may be a secret.
var literalInError = lazy.Regexp(`(?s)^hujson: |(invalid literal).*`)

func openJSON(content []byte) (*jsonDocument, error) {
	src, err := newSource(content)
	if err != nil {
		return nil, err
	}
	doc := &jsonDocument{source: src, indent: "  "}
	if hujson.Extra(doc.text + "\n").IsValid() { // nothing but comments
		doc.endLine()
		doc.text += "{}" + doc.newline
	}
	if err := doc.parse(); err != nil {
		return nil, err
	}
	object, ok := doc.root.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("it is not a JSON object")
	}
	if len(object.Members) > 0 {
		doc.indent = cmp.Or(doc.indentAt(object.Members[0].Name.StartOffset), doc.indent)
	}
	return doc, nil
}

func (d *jsonDocument) parse() (err error) {
	// The line break ends a comment on the last line.
	if d.root, err = hujson.Parse([]byte(d.text + "\n")); err != nil {
		return fmt.Errorf("it is not valid JSON: %s", literalInError().ReplaceAllString(err.Error(), "$1"))
	}
	return nil
}

func (d *jsonDocument) decode() (map[string]any, error) {
	standard := d.root.Clone()
	standard.Standardize()
	return text.Decode[map[string]any](standard.Pack())
}

// member returns the last of that name, which is the one that clients use.
func member(parent hujson.Value, name string) (hujson.ObjectMember, bool) {
	if object, ok := parent.Value.(*hujson.Object); ok {
		for _, m := range slices.Backward(object.Members) {
			if m.Name.Value.(hujson.Literal).String() == name {
				return m, true
			}
		}
	}
	return hujson.ObjectMember{}, false
}

// reach returns the value at a path. It makes the objects on the way, and an
// absent or null value becomes initial.
func (d *jsonDocument) reach(path []string, initial string) (hujson.Value, error) {
	if len(path) == 0 {
		return d.root, nil
	}
	parentPath, name := path[:len(path)-1], path[len(path)-1]
	parent, err := d.reach(parentPath, "{}")
	if err != nil {
		return parent, err
	}
	switch m, found := member(parent, name); {
	case parent.Value.Kind() != '{':
		return parent, fmt.Errorf("%q is not an object", strings.Join(parentPath, "."))
	case !found:
		d.add(parent, quote(name)+": "+initial)
	case m.Value.Value.Kind() == 'n':
		d.splice(m.Value.StartOffset, m.Value.EndOffset, initial)
	default:
		return m.Value, nil
	}
	if err := d.parse(); err != nil {
		return parent, err
	}
	return d.reach(path, initial)
}

func (d *jsonDocument) set(path []string, value string) error {
	old, err := d.reach(path, value)
	if err != nil {
		return err
	}
	d.splice(old.StartOffset, old.EndOffset, value)
	return d.parse()
}

// extend appends to the list at a path those strings that it lacks, and counts them.
func (d *jsonDocument) extend(path, texts []string) (added int, err error) {
	list, err := d.reach(path, "[]")
	if err != nil {
		return 0, err
	}
	array, ok := list.Value.(*hujson.Array)
	if !ok {
		return 0, fmt.Errorf("%q is not a list", strings.Join(path, "."))
	}
	missing := slices.DeleteFunc(slices.Clone(texts), func(text string) bool {
		return slices.ContainsFunc(array.Elements, func(element hujson.Value) bool {
			literal, _ := element.Value.(hujson.Literal)
			return literal.String() == text
		})
	})
	if len(missing) > 0 {
		d.add(list, quoteAll(missing)...)
	}
	return len(missing), d.parse()
}

// add appends items to an object or a list, laid out as its last one is.
func (d *jsonDocument) add(container hujson.Value, items ...string) {
	var lastHead, last hujson.Value // a member's name and value, or an element twice
	switch c := container.Value.(type) {
	case *hujson.Object:
		if n := len(c.Members); n > 0 {
			lastHead, last = c.Members[n-1].Name, c.Members[n-1].Value
		}
	case *hujson.Array:
		if n := len(c.Elements); n > 0 {
			lastHead, last = c.Elements[n-1], c.Elements[n-1]
		}
	}
	closer := container.EndOffset - 1
	contentEnd := len(strings.TrimRight(d.text[:closer], " \t\r\n"))
	at := min(d.lineEnd(contentEnd), closer) // after any comment that follows the last item
	lines := func(indent string) string {
		return d.newline + indent + strings.Join(items, ","+d.newline+indent)
	}

	switch outer := d.indentAt(container.StartOffset); {
	case last.Value == nil && at == closer:
		d.splice(contentEnd, closer, lines(outer+d.indent)+d.newline+outer)
	case last.Value == nil:
		d.splice(at, at, lines(outer+d.indent))
	case !bytes.ContainsAny(lastHead.BeforeExtra, "\r\n"):
		d.splice(last.EndOffset, last.EndOffset, ", "+strings.Join(items, ", "))
	case last.AfterExtra != nil: // it has a trailing comma
		d.splice(at, at, lines(d.indentAt(lastHead.StartOffset))+",")
	default:
		d.splice(at, at, lines(d.indentAt(lastHead.StartOffset)))
		d.splice(last.EndOffset, last.EndOffset, ",")
	}
}

// unwrap moves the members of a top-level object up in its place, with their
// comments, unless one of their names is taken.
func (d *jsonDocument) unwrap(name string) {
	wrapper, _ := member(d.root, name)
	object, ok := wrapper.Value.Value.(*hujson.Object)
	if !ok || len(object.Members) == 0 {
		return
	}
	for _, m := range object.Members {
		if _, taken := member(d.root, m.Name.Value.(hujson.Literal).String()); taken {
			return
		}
	}
	first, last := object.Members[0].Name, object.Members[len(object.Members)-1].Value
	outer, inner := d.indentAt(wrapper.Name.StartOffset), d.indentAt(first.StartOffset)
	var moved string
	for _, extra := range []hujson.Extra{wrapper.Name.AfterExtra, wrapper.Value.BeforeExtra, first.BeforeExtra, last.AfterExtra, object.AfterExtra} {
		if comment := strings.TrimSpace(string(extra)); comment != "" {
			moved += comment + d.newline + inner
		}
	}
	moved += d.text[first.StartOffset:last.EndOffset]

	before := *d
	d.splice(wrapper.Name.StartOffset, wrapper.Value.EndOffset, strings.ReplaceAll(moved, d.newline+inner, d.newline+outer))
	if d.parse() != nil {
		*d = before
	}
}
