package spec

import (
	"cmp"
	"reflect"
	"slices"
)

// allOf flattens an object that is made of several parts into s.
func (r *apidocReader) allOf(at string, s *Schema, raw object) {
	s.Type = "object"
	parts := r.list(at+": allOf", raw["allOf"])
	if raw["properties"] != nil {
		parts = append(parts, object{"properties": raw["properties"], "additionalProperties": false})
	}
	for _, v := range parts {
		part := r.part(at, v)
		// A key is refused only if every part refuses it.
		s.Values = cmp.Or(s.Values, part.Values)
		for name, property := range part.Properties {
			if earlier := s.Properties[name]; earlier == nil || earlier.Optional && !property.Optional {
				s.setProperty(name, property)
			}
		}
	}
}

// variants flattens into s an object whose properties depend on the value of
// one of them, the type property.
func (r *apidocReader) variants(at string, s *Schema, raw object) {
	selector := s.TypeProperty
	s.Type, s.TypeProperty = "object", ""
	if selector == "" {
		r.skip(at, "oneOf has no type-property")
		return
	}
	if raw["properties"] != nil {
		r.members(at, s, raw)
	}

	variants := r.list(at+": oneOf", raw["oneOf"])
	forms := map[string][]*Schema{}
	var kinds []string
	for _, v := range variants {
		rawVariant, _ := v.(object)
		kind := text(cmp.Or(rawVariant["instance-type"], rawVariant["title"])) // Datacenter Manager has the latter
		if kind == "" {
			r.skip(at, "a variant of oneOf has no instance-type")
			continue
		}
		kinds = append(kinds, kind)
		variant := r.part(at, v)
		s.Values = cmp.Or(s.Values, variant.Values)
		for name, property := range variant.Properties {
			forms[name] = addForm(forms[name], property, selector, kind)
		}
	}
	for name, alternatives := range forms {
		property := alternatives[0]
		switch {
		case len(alternatives) > 1:
			property = &Schema{
				Type: commonType(alternatives), Description: property.Description, Optional: true,
				TypeProperty: selector, OneOf: alternatives,
			}
			if property.Type == "array" {
				property.Items = &Schema{}
			}
		case len(property.InstanceTypes) == len(variants) && !s.Optional:
			property.TypeProperty, property.InstanceTypes = "", nil
		}
		s.setProperty(name, property)
	}

	kind := r.schema(at+"."+selector, cmp.Or(raw["type-property-schema"], raw["typeSchema"]))
	kind.Type, kind.Optional = cmp.Or(kind.Type, "string"), s.Optional
	if kind.Enum == nil {
		kind.Enum = kinds
	}
	s.setProperty(selector, kind)
}

// flattenAlternatives gives an object the properties of all its alternatives,
// where no type property tells those apart. A property stays required only if
// each alternative requires it.
func flattenAlternatives(s *Schema) {
	for _, alternative := range s.OneOf {
		flattenAlternatives(alternative)
	}
	for _, alternative := range s.OneOf {
		s.Values = cmp.Or(s.Values, alternative.Values)
		for name, property := range alternative.Properties {
			property.Optional = slices.ContainsFunc(s.OneOf, func(other *Schema) bool {
				return other.Properties[name] == nil || other.Properties[name].Optional
			})
			s.setProperty(name, property)
		}
	}
	s.OneOf = nil
}

// addForm records that the variant called kind has the property in this form.
func addForm(forms []*Schema, property *Schema, selector, kind string) []*Schema {
	if property.TypeProperty != "" {
		// A schema holds one condition. Losing the inner one must not make
		// the property required where it was not.
		property.Optional = true
	}
	property.TypeProperty = selector
	for _, form := range forms {
		probe := *property
		probe.Description, probe.InstanceTypes = form.Description, form.InstanceTypes
		if reflect.DeepEqual(&probe, form) {
			form.InstanceTypes = append(form.InstanceTypes, kind)
			return forms
		}
	}
	property.InstanceTypes = []string{kind}
	return append(forms, property)
}

func (r *apidocReader) part(at string, v any) *Schema {
	part := r.schema(at, v)
	if part.Type != "object" && part.Type != "" || part.OneOf != nil {
		r.skip(at, "a part of allOf or oneOf is not a plain object")
	}
	return part
}

func commonType(alternatives []*Schema) string {
	differs := func(s *Schema) bool { return s.Type != alternatives[0].Type }
	if len(alternatives) == 0 || slices.ContainsFunc(alternatives, differs) {
		return ""
	}
	return alternatives[0].Type
}

func isScalar(variant any) bool {
	raw, _ := variant.(object)
	return raw["type"] == "string"
}
