// Package suggest finds the name that a person probably meant.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

var separators = strings.NewReplacer("_", "", "-", "")

// Nearest returns the known name closest to name, or "" if none is known.
// Letter case and word separators do not count, and a name that contains the
// other is nearer than its length alone would make it.
func Nearest(name string, known []string) string {
	const longest = 200 // bounds the quadratic distance on junk input
	typed := separators.Replace(strings.ToLower(name[:min(len(name), longest)]))
	best, bestCost := "", 0
	for _, candidate := range known {
		c := separators.Replace(strings.ToLower(candidate))
		cost := 3 * levenshtein.ComputeDistance(typed, c)
		if min(len(typed), len(c)) >= 3 && (strings.Contains(c, typed) || strings.Contains(typed, c)) {
			cost /= 3
		}
		if best == "" || cost < bestCost {
			best, bestCost = candidate, cost
		}
	}
	return best
}

// Unknown describes a name that is not among known, with the nearest that is.
func Unknown(kind, name string, known []string) string {
	if len(known) == 0 {
		return fmt.Sprintf("unknown %s %q", kind, name)
	}
	return fmt.Sprintf("unknown %s %q; did you mean %q?", kind, name, Nearest(name, known))
}
