package productsim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/spec"
)

type fault struct{ name, reason string }

var textForms = map[string]*regexp.Regexp{
	"boolean": regexp.MustCompile(`(?i)^(1|on|yes|true|0|off|no|false)$`),
	"integer": regexp.MustCompile(`^[+-]?\d+$`),
}

// params decodes a request's parameters, and checks their names and types.
func (s *Server) params(r *http.Request, operation *spec.Operation, inPath map[string]string) (url.Values, *fault) {
	if err := r.ParseForm(); err != nil {
		return nil, &fault{"body", err.Error()}
	}
	params := r.Form
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		if f := s.addJSON(r, operation, params); f != nil {
			return nil, f
		}
	}
	for name, value := range inPath {
		params.Add(name, value)
	}
	for name, values := range params {
		schema, known := operation.Params.Property(name)
		switch {
		case !known && operation.Params.Values == nil:
			return nil, &fault{name, "schema does not allow additional properties."}
		case !known:
		case len(values) > 1 && schema.Type != "array":
			return nil, &fault{name, "duplicate parameter."}
		case textForms[schema.Type] != nil && !textForms[schema.Type].MatchString(values[0]):
			return nil, &fault{name, "Unable to parse " + schema.Type + " option."}
		}
	}
	for name, schema := range operation.Params.Properties {
		if !schema.Optional && !params.Has(name) {
			return nil, &fault{name, "parameter is missing and it is not optional."}
		}
	}
	return params, nil
}

// addJSON is strict for Backup Server, which reads text only from forms and queries.
func (s *Server) addJSON(r *http.Request, operation *spec.Operation, params url.Values) *fault {
	var body map[string]any
	decoder := json.NewDecoder(r.Body)
	decoder.UseNumber()
	if err := decoder.Decode(&body); err != nil {
		return &fault{"body", err.Error()}
	}
	for name, value := range body {
		schema, known := operation.Params.Property(name)
		if _, isText := value.(string); isText && known && s.product != spec.PMG && textForms[schema.Type] != nil {
			return &fault{name, "Expected " + schema.Type + " value."}
		}
		params.Add(name, fmt.Sprint(value))
	}
	return nil
}

func isOn(value string) bool {
	return slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(value))
}
