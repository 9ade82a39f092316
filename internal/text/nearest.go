package text

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest returns " Did you mean a, b?" with the names nearest to a mistyped
// one, or nothing where none is near.
func Suggest(typed string, names []string) string {
	type candidate struct {
		name     string
		distance int
	}
	typed = strings.ToLower(Head(typed, 200))
	var near []candidate
	for _, name := range names {
		lower := strings.ToLower(name)
		distance := levenshtein.ComputeDistance(typed, lower)
		if name != "" && (distance <= max(2, len(typed)/3) || len(typed) > 2 && strings.Contains(lower, typed)) {
			near = append(near, candidate{name, distance})
		}
	}
	slices.SortFunc(near, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.name, b.name))
	})
	near = slices.Compact(near)
	if len(near) == 0 {
		return ""
	}
	var best []string
	for _, c := range near[:min(len(near), 3)] {
		best = append(best, Line(c.name))
	}
	return " Did you mean " + strings.Join(best, ", ") + "?"
}
