package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

const (
	formType = "application/x-www-form-urlencoded"
	jsonType = "application/json"
)

var (
	typeSeparator = lazy.Regexp(`\s*[;,]\s*`)
	boundaryParam = lazy.Regexp(`[;,]\s*boundary\s*=\s*([^\s;,]+)`)
	percentEscape = lazy.Regexp(`%[0-9a-fA-F]{2}`)
)

// mediaType is the content type without its parameters. Its case matters.
func (in *incoming) mediaType() string { return typeSeparator().Split(in.get("Content-Type"), 2)[0] }

// checkBody refuses a body that Proxmox would not read.
func (in *incoming) checkBody() *reply {
	switch media := in.mediaType(); {
	case in.length() == 0:
	case !in.takesBody():
		return textReply(http.StatusNotImplemented, fmt.Sprintf("Unexpected content for method '%s'", in.method))
	case in.length() > maxBody:
		return textReply(http.StatusNotImplemented, "for data too large")
	case media != "" && media != formType && media != jsonType:
		return textReply(statusUnsupported, fmt.Sprintf("upload 'Content-Type '%s' not implemented", in.get("Content-Type")))
	}
	return nil
}

func (in *incoming) takesBody() bool {
	return in.method == http.MethodPost || in.method == http.MethodPut
}

// params decodes the body and the query, which has the last word.
func (in *incoming) params(body []byte) (Params, error) {
	var params Params
	if in.takesBody() && in.mediaType() == jsonType {
		var err error
		if params, err = decodeJSON(body); err != nil {
			return nil, err
		}
	} else {
		params = decodeForm(string(body))
	}
	maps.Copy(params, decodeForm(in.query))
	return params, nil
}

// unescape resolves percent escapes, and leaves malformed ones as they are.
func unescape(text string) string {
	return percentEscape().ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[1:], 16, 8)
		return string([]byte{byte(code)})
	})
}

// decodeForm differs from url.ParseQuery: a semicolon separates pairs, a second
// = ends the value, and a key without = is null. A repeated key makes an array.
func decodeForm(form string) Params {
	params := Params{}
	form = strings.TrimRight(strings.ReplaceAll(form, ";", "&"), "&")
	if form == "" || form == "0" {
		return params
	}
	for pair := range strings.SplitSeq(strings.ReplaceAll(form, "+", " "), "&") {
		key, rest, hasValue := strings.Cut(pair, "=")
		key = unescape(key)
		if !hasValue {
			params[key] = nil
			continue
		}
		value, _, _ := strings.Cut(rest, "=")
		value = strings.ToValidUTF8(unescape(value), string(utf8.RuneError))
		switch earlier := params[key].(type) {
		case string:
			params[key] = []any{earlier, value}
		case []any:
			params[key] = append(earlier, value)
		default:
			params[key] = value
		}
	}
	return params
}

func decodeJSON(body []byte) (Params, error) {
	if !utf8.Valid(body) {
		return nil, errors.New("malformed UTF-8 character in JSON string")
	}
	if syntax, malformed := errors.AsType[*json.SyntaxError](json.Unmarshal(body, new(json.RawMessage))); malformed {
		before := string(body[syntax.Offset:min(int(syntax.Offset)+20, len(body))])
		if before == "" {
			before = "(end of string)"
		}
		return nil, fmt.Errorf("malformed JSON string, neither tag, array, object, number, string or atom, "+
			"at character offset %d (before %q)", syntax.Offset, before)
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	var params map[string]any
	if err := decoder.Decode(&params); err != nil {
		return nil, errors.New("Not a HASH reference") //nolint:staticcheck // Perl's words
	}
	if params == nil {
		return Params{}, nil
	}
	spellNumbers(params)
	return params, nil
}

// spellNumbers turns numbers into the text that Perl gives them: 2.0 is "2", and 1e15 is "1e+15".
func spellNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		if !strings.ContainsAny(value.String(), ".eE") {
			return value.String()
		}
		number, _ := value.Float64()
		return strconv.FormatFloat(number, 'g', 15, 64)
	case []any:
		for i := range value {
			value[i] = spellNumbers(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = spellNumbers(value[key])
		}
	}
	return value
}
