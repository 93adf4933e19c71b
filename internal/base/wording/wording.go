// Package wording has the small pieces of English that many messages share.
package wording

import (
	"fmt"
	"strings"
)

// Count returns a number with its noun, as in "1 row" or "2 rows".
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// First returns the first n items, followed by "and 3 more" if three were left out. It does not change items.
func First(items []string, n int) []string {
	if len(items) <= n {
		return items
	}
	return append(items[:n:n], fmt.Sprintf("and %d more", len(items)-n))
}

// OneLine trims text, and replaces each run of white space in it with one space.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
