package codec

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
)

// MarshalResult writes a result as Proxmox does: under its keys, with its
// booleans, and without the keys that it did not send.
func MarshalResult(v any) ([]byte, error) {
	value, err := wireValue(reflect.ValueOf(v), &field{})
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// wireValue turns v, which is f or a part of it, into what encoding/json
// writes in Proxmox's form.
func wireValue(v reflect.Value, f *field) (any, error) {
	switch v.Kind() {
	case reflect.Interface:
		return v.Interface(), nil
	case reflect.Pointer:
		if v.IsNil() {
			return nil, nil
		}
		return wireValue(v.Elem(), f)
	case reflect.Struct:
		l := layoutOf(v.Type())
		if l.isProperty && !f.object {
			return formatProperty(v)
		}
		return wireObject(v, l)
	case reflect.Slice:
		return wireList(v, f)
	case reflect.Map:
		return wireMap(v, f)
	}
	if v.Kind() == reflect.Bool && f.rust {
		return v.Bool(), nil
	}
	text, err := formatScalar(v, f.coding)
	if v.Kind() == reflect.String {
		return text, err
	}
	return json.Number(text), err
}

// wireObject lets a field that is set win over the same key in Extra.
func wireObject(v reflect.Value, l *layout) (any, error) {
	object := map[string]any{}
	maps.Copy(object, extraOf[map[string]any](l, v))
	for key, value := range extraOf[map[string]string](l, v) {
		object[key] = value
	}
	for _, f := range l.fields {
		if v.Field(f.index).IsZero() {
			continue
		}
		for key, value := range f.keys(v.Field(f.index)) {
			form := *f
			if _, cameAsText := object[key].(string); cameAsText {
				form.object = false
			}
			var err error
			if object[key], err = wireValue(value, &form); err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	if whole, ok := object[wholeValue].(json.RawMessage); ok && len(object) == 1 {
		return whole, nil
	}
	return object, nil
}

func wireList(v reflect.Value, f *field) (_ []any, err error) {
	list := make([]any, v.Len())
	for i := range list {
		if list[i], err = wireValue(v.Index(i), f); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func wireMap(v reflect.Value, f *field) (_ map[string]any, err error) {
	object := make(map[string]any, v.Len())
	for key, value := range v.Seq2() {
		if object[fmt.Sprint(key)], err = wireValue(value, f); err != nil {
			return nil, err
		}
	}
	return object, nil
}
