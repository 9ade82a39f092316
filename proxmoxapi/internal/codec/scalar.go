package codec

import (
	"fmt"
	"math"
	"math/big"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"unicode"
)

// A coding is a second encoding that Proxmox applies to some strings.
type coding int

const (
	noCoding      coding = iota
	percentCoding        // a VM's SSH keys, a disk's model and serial
	byteCoding           // data to and from the guest agent
)

func (c coding) encode(s string) string {
	switch c {
	case percentCoding:
		// Proxmox refuses both a plus sign and what PathEscape leaves alone.
		return strings.ReplaceAll(url.QueryEscape(s), "+", "%20")
	case byteCoding:
		wire := make([]rune, len(s))
		for i := range len(s) {
			wire[i] = rune(s[i])
		}
		return string(wire)
	}
	return s
}

// decode undoes encode. It returns text that is not in this coding unchanged.
func (c coding) decode(wire string) string {
	switch c {
	case percentCoding:
		if s, err := url.PathUnescape(wire); err == nil {
			return s
		}
	case byteCoding:
		data := make([]byte, 0, len(wire))
		for _, r := range wire {
			if r > unicode.MaxLatin1 {
				return wire
			}
			data = append(data, byte(r))
		}
		return string(data)
	}
	return wire
}

// formatScalar writes a string, boolean or number as Proxmox reads it.
func formatScalar(v reflect.Value, c coding) (string, error) {
	switch {
	case v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface:
		return formatScalar(v.Elem(), c)
	case v.Kind() == reflect.String:
		return c.encode(v.String()), nil
	case v.Kind() == reflect.Bool && v.Bool():
		return "1", nil
	case v.Kind() == reflect.Bool:
		return "0", nil
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10), nil
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10), nil
	case v.CanFloat() && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return "", fmt.Errorf("%v is not a number that Proxmox takes: give a finite one", v)
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits()), nil
	}
	return "", fmt.Errorf("a value of kind %s cannot be sent: give a string, a number or a boolean", v.Kind())
}

// parseScalar stores text in v if it means a value of v's type exactly, and
// otherwise leaves v alone.
func parseScalar(text string, v reflect.Value, c coding) bool {
	switch v.Kind() {
	case reflect.Pointer:
		return fill(v, func(elem reflect.Value) bool { return parseScalar(text, elem, c) })
	case reflect.String:
		v.SetString(strings.Clone(c.decode(text))) // a kept name must not pin the whole body
		return true
	case reflect.Interface:
		v.Set(reflect.ValueOf(strings.Clone(text)))
		return true
	case reflect.Bool:
		b, ok := parseBool(text)
		if ok {
			v.SetBool(b)
		}
		return ok
	case reflect.Int, reflect.Int64:
		n, ok := parseInt(text)
		if ok = ok && !v.OverflowInt(n); ok {
			v.SetInt(n)
		}
		return ok
	case reflect.Float64:
		x, ok := parseFloat(text)
		if ok {
			v.SetFloat(x)
		}
		return ok
	}
	return false
}

// fill points ptr at a new value, if set succeeds on that value.
func fill(ptr reflect.Value, set func(reflect.Value) bool) bool {
	target := reflect.New(ptr.Type().Elem())
	ok := set(target.Elem())
	if ok {
		ptr.Set(target)
	}
	return ok
}

func parseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "1", "true", "yes", "on":
		return true, true
	case "0", "false", "no", "off":
		return false, true
	}
	return false, false
}

// parseInt also takes 2.0 and 1e+15, as Perl prints whole numbers.
func parseInt(text string) (int64, bool) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, true
	}
	// The bounds keep a huge exponent away from the exact arithmetic.
	x, ok := parseDecimal(text)
	if !ok || math.Abs(x) > math.MaxInt64 {
		return 0, false
	}
	if math.Abs(x) < 1 {
		mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
		return 0, !strings.ContainsAny(mantissa, "123456789")
	}
	exact, ok := new(big.Rat).SetString(text)
	if !ok || !exact.IsInt() || !exact.Num().IsInt64() {
		return 0, false
	}
	return exact.Num().Int64(), true
}

// parseFloat refuses an integer that a float64 would change.
func parseFloat(text string) (float64, bool) {
	x, ok := parseDecimal(text)
	if ok && math.Abs(x) >= 1<<53 && !strings.ContainsAny(text, ".eE") {
		digits := strings.TrimLeft(text, "+-0")
		ok = digits == strconv.FormatFloat(math.Abs(x), 'f', 0, 64) || digits == strconv.FormatFloat(math.Abs(x), 'f', -1, 64)
	}
	return x, ok
}

// parseDecimal is ParseFloat without NaN, Inf, hexadecimal and underscores.
func parseDecimal(text string) (float64, bool) {
	if strings.Trim(text, "0123456789+-.eE") != "" {
		return 0, false
	}
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil
}
