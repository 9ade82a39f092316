package main

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	structSuffix = regexp.MustCompile(`(Params|Result|Entry)$`)
	symbolWords  = strings.NewReplacer("+", " plus ", "*", " any ", "!", " not ")
)

func valueOwner(value string) string { return "the value " + compact(value) }

// addConstants names each value of a text field's enum: the struct, the field and the value.
// They are untyped, so the fields stay strings and take the values of newer releases too.
func (b *builder) addConstants() {
	for _, name := range sortedKeys(b.uses) {
		st := b.api.structs[name]
		for _, wire := range sortedKeys(st.Fields) {
			field, forms := st.Fields[wire], b.uses[name].fields[wire]
			if forms == nil || !strings.HasSuffix(field.Type, "string") {
				continue
			}
			s := widen(alternatives(forms))
			for i, value := range cmp.Or(s.Items, s).Enum {
				constant := b.addConstant(st, structSuffix.ReplaceAllString(name, "")+field.Name, value)
				if i == 0 {
					doc, deprecated, _ := strings.Cut(field.Doc, "\n\n")
					field.Doc = paragraphs(doc+" Constants: ["+constant+"] and the like.", deprecated)
				}
			}
		}
	}
}

func (b *builder) addConstant(st *goStruct, prefix, value string) string {
	name := prefix + cmp.Or(b.fixes.goName(symbolWords.Replace(value)), "Empty")
	for ; cmp.Or(b.handWritten[name], b.owners[name]) != ""; name += "Value" {
		if b.owners[name] == valueOwner(value) { // pinned, or shared by a call's parameters and its result
			return name
		}
	}
	if st.Constants == nil {
		st.Constants = map[string]string{}
	}
	st.Constants[name], b.owners[name] = value, valueOwner(value)
	return name
}
