package codec

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/oapi-codegen/runtime"
)

// expandPath replaces each {name} of a route with the next value, escaped.
func expandPath(route string, values []any) (string, error) {
	if want := strings.Count(route, "{"); want != len(values) {
		return "", fmt.Errorf("the route takes %d path values, not %d", want, len(values))
	}
	var path strings.Builder
	for _, value := range values {
		literal, rest, _ := strings.Cut(route, "{")
		name, rest, _ := strings.Cut(rest, "}")
		if err := checkPathValue(name, fmt.Sprint(value)); err != nil {
			return "", fmt.Errorf("%s %q %w", name, fmt.Sprint(value), err)
		}
		styled, err := runtime.StyleParamWithOptions("simple", false, name, value,
			runtime.StyleParamOptions{ParamLocation: runtime.ParamLocationPath})
		if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
		path.WriteString(literal + styled)
		route = rest
	}
	return path.String() + route, nil
}

// checkPathValue refuses a value that would reach another endpoint. Escaping
// is no protection: Proxmox decodes a path before it splits it and drops empty
// segments, so deleting the snapshot "" would be deleting something else.
func checkPathValue(name, value string) error {
	switch {
	case value == "":
		return errors.New("is empty, which would address another endpoint: give a value")
	case strings.ContainsFunc(value, isSpaceOrControl):
		return errors.New("holds a space or a control character, which Proxmox cannot route: remove it")
	case strings.Contains(value, "/") && name != "volume" && name != "cidr":
		return errors.New("holds a slash, which would address another endpoint: " + slashRemedy(name))
	}
	for segment := range strings.SplitSeq(value, "/") {
		if segment == "" || segment == "." || segment == ".." {
			return errors.New(`has an empty, "." or ".." segment: give the ID as Proxmox lists it`)
		}
	}
	return nil
}

func slashRemedy(name string) string {
	switch name {
	case "poolid":
		return "for a nested pool, call /pools with the poolid parameter"
	case "subnet":
		return "give the subnet's ID, such as zone-10.0.0.0-24"
	}
	return "give the ID alone"
}

func isSpaceOrControl(r rune) bool {
	return unicode.IsSpace(r) || unicode.IsControl(r)
}
