package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// A value is what one source gives for a variable. An invalid value still
// overrides lower-priority sources, and is reported unless a higher one hides it.
type value struct {
	text   string
	source string // its name in a message
	err    error
}

// A layer holds the variables of one source, under their main spellings.
type layer map[string]value

// A place is a source of variables.
type place struct {
	lookup    Lookup
	describe  func(variable string) string
	dir, home string // where a relative path starts, and one with ~
}

func (p place) read() layer {
	l := layer{}
	for _, variable := range Variables() {
		for _, name := range []string{variable.Name, variable.Also} {
			if name == "" {
				continue
			}
			raw, isSet := p.lookup(name)
			// An empty instance path must not fall back to some other cluster.
			if Tidy(raw) == "" && (!isSet || name != instanceVariable) {
				continue
			}
			text, err := p.take(variable, raw)
			l.give(variable.Name, value{text, p.describe(name), err})
		}
	}
	l.foldInsecureTLS()
	l.foldCredentials()
	return l
}

// give sets a variable, which may have been given in another spelling already.
func (l layer) give(variable string, v value) {
	switch old, isSet := l[variable]; {
	case !isSet || v.err != nil && old.err == nil:
		l[variable] = v
	case old.err == nil && old.text != v.text:
		old.err = fmt.Errorf("it disagrees with %s: remove one of the two, or make them agree", v.source)
		l[variable] = old
	}
}

func (l layer) has(variable string) bool {
	_, ok := l[variable]
	return ok
}

func (l layer) drop(variables ...string) {
	maps.DeleteFunc(l, func(name string, _ value) bool { return slices.Contains(variables, name) })
}

var (
	placeholder      = lazy.Regexp(`\$\{[^}]*\}|^\$[A-Z_]{2,}(/|$)|^%[A-Za-z_]+%`)
	wholePlaceholder = lazy.Regexp(`^\$\{[A-Za-z_][\w.:-]*\}$`)
	secretLike       = lazy.Regexp(`(?i)(^|[=:,\s])` + uuidPattern + `($|[,\s])|@[\w.-]+![\w.-]+[=:]|APIToken=|-----BEGIN`)

	errPlaceholder = errors.New("it holds a placeholder like ${NAME} that nothing has expanded: set that variable where the client starts, or write the value itself")
)

// take returns a variable's text as it was meant.
func (p place) take(variable Variable, raw string) (string, error) {
	text := Tidy(raw)
	switch {
	case variable.Kind == KindSystem:
		return raw, nil
	case strings.ContainsRune(raw, unicode.ReplacementChar):
		return "", errors.New("it is in an encoding that cannot be told for sure: save it as UTF-8")
	case variable.Kind == KindPassword && !wholePlaceholder().MatchString(text):
		return strings.TrimRight(raw, "\r\n"), nil
	case placeholder().MatchString(text):
		return "", errPlaceholder
	case variable.Kind == KindSecret:
		return text, nil
	case secretLike().MatchString(text):
		return "", errors.New("it holds what looks like a secret, which does not belong here: a token goes into PROXMOX_TOKEN")
	case variable.Kind == KindPath:
		return p.resolve(text), CheckPath(text)
	case strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }):
		return "", errors.New("it holds a control character: type it again")
	case variable.OneOf != "":
		return text, oneOf(new(string), []byte(text), strings.Split(variable.OneOf, ", ")...)
	case variable.Range != "":
		return text, inRange(text, variable.Range)
	}
	return text, nil
}

// resolve reads a leading ~, since no shell has seen a client's configuration.
func (p place) resolve(path string) string {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path)+"/", "~/"); ok && p.home != "" {
		return filepath.Join(p.home, rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.dir, path)
}

func inRange(text, limits string) error {
	from, to, _ := strings.Cut(limits, "..")
	least, _ := strconv.Atoi(from)
	most, _ := strconv.Atoi(to)
	if number, err := strconv.Atoi(text); err != nil || number < least || number > most {
		return fmt.Errorf("use a whole number from %d to %d", least, most)
	}
	return nil
}

// foldInsecureTLS turns nandi-proxmox-mcp's one switch into the two of proxmox-mcps.
func (l layer) foldInsecureTLS() {
	given, ok := l["PROXMOX_ALLOW_INSECURE_TLS"]
	if !ok {
		return
	}
	var insecure, verify Bool
	given.err = cmp.Or(given.err, insecure.UnmarshalText([]byte(given.text)))
	if other, ok := l["PROXMOX_VERIFY_SSL"]; ok && other.err == nil {
		other.err = verify.UnmarshalText([]byte(other.text))
		if other.err == nil {
			other.text = strconv.FormatBool(bool(verify))
		}
		l["PROXMOX_VERIFY_SSL"] = other
	}
	if given.err == nil {
		given.text = strconv.FormatBool(!bool(insecure))
	}
	l.give("PROXMOX_VERIFY_SSL", given)
	l.drop("PROXMOX_ALLOW_INSECURE_TLS")
	if insecure {
		l["PROXMOX_DEV_MODE"] = value{text: "true", source: given.source}
	}
}
