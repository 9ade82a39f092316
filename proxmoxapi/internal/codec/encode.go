package codec

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Request is a call in wire form. It converts to the client's own.
type Request struct {
	Method, Path string
	Params       url.Values
	Arrays       []string
	JSON         json.RawMessage
}

// NewRequest puts a typed call into wire form. params is nil, a params struct,
// or the slice of them that a variadic method received.
func NewRequest(method, route string, params any, pathValues ...any) (Request, error) {
	path, err := expandPath(route, pathValues)
	if err != nil {
		return Request{}, fmt.Errorf("%s %s: %w", method, route, err)
	}
	req := Request{Method: method, Path: path}
	if err := encodeParams(&req, params); err != nil {
		return Request{}, fmt.Errorf("%s %s: %w", method, path, err)
	}
	return req, nil
}

// encodeParams sets the parameters of req from a params struct.
func encodeParams(req *Request, params any) error {
	v := reflect.Indirect(reflect.ValueOf(params))
	if v.Kind() == reflect.Slice {
		if v.Len() > 1 {
			return fmt.Errorf("got %d %s values: set all parameters in one", v.Len(), v.Type().Elem().Name())
		}
		if v.Len() == 0 {
			return nil
		}
		v = v.Index(0)
	}
	if !v.IsValid() {
		return nil
	}

	l := layoutOf(v.Type())
	req.Params = url.Values{}
	nested := false
	for _, f := range l.fields {
		if isUnset(f, v.Field(f.index)) {
			continue
		}
		if l.rust && holdsObject(v.Field(f.index).Type()) {
			nested = true
			continue
		}
		for key, value := range f.keys(v.Field(f.index)) {
			if err := encodeParam(req, f, key, value); err != nil {
				return fmt.Errorf("parameter %s: %w", key, err)
			}
		}
	}
	for key, values := range extraOf[url.Values](l, v) {
		if req.Params.Has(key) {
			return fmt.Errorf("parameter %s is set both as a field and in Extra: remove one", key)
		}
		req.Params[key] = slices.Clone(values)
	}
	if nested {
		return encodeJSON(req, l, v)
	}
	return nil
}

// holdsObject reports whether a parameter is more than a form can carry.
func holdsObject(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		return holdsObject(t.Elem())
	case reflect.Struct:
		return !layoutOf(t).isProperty
	}
	return t.Kind() == reflect.Map && t.Key().Kind() == reflect.String
}

func encodeJSON(req *Request, l *layout, v reflect.Value) (err error) {
	body := map[string]any{}
	for key, values := range extraOf[url.Values](l, v) {
		if body[key] = values; len(values) == 1 {
			body[key] = values[0]
		}
	}
	for _, f := range l.fields {
		if !isUnset(f, v.Field(f.index)) {
			if body[f.key], err = wireValue(v.Field(f.index), f); err != nil {
				return fmt.Errorf("parameter %s: %w", f.key, err)
			}
		}
	}
	req.JSON, err = json.Marshal(body)
	return err
}

// isUnset reports whether a parameter stays off the wire. A required one that
// is 0, false or empty does not.
func isUnset(f *field, v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface:
		return v.IsNil()
	}
	return f.optional && v.IsZero()
}

func encodeParam(req *Request, f *field, key string, v reflect.Value) error {
	if f.indexed && strings.HasPrefix(key, f.key+"-") {
		return errors.New("the index is negative: count from 0")
	}
	if v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if v.Kind() != reflect.Slice {
		text, err := formatParam(v, f.coding)
		req.Params.Set(key, text)
		return err
	}
	texts := make([]string, v.Len())
	for i := range texts {
		var err error
		if texts[i], err = formatParam(v.Index(i), f.coding); err != nil {
			return fmt.Errorf("element %d: %w", i, err)
		}
	}
	req.Params[key] = texts
	req.Arrays = append(req.Arrays, key)
	return nil
}

func formatParam(v reflect.Value, c coding) (text string, err error) {
	if v.Kind() == reflect.Struct {
		text, err = formatProperty(v)
	} else {
		text, err = formatScalar(v, c)
	}
	if err == nil && !utf8.ValidString(text) {
		return "", errors.New("the text is not valid UTF-8 and would arrive changed: convert it first")
	}
	return text, err
}
