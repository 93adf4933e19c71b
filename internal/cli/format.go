package cli

import (
	"slices"
	"strings"

	"pgtrial/internal/base/suggest"
)

// formatAliases let a word that one command takes for a format be used with the others.
var formatAliases = map[string]string{"markdown": "md", "text": "table", "table": "text"}

// chooseFormat returns the one of known that --format means.
func chooseFormat(given string, known ...string) (string, error) {
	for _, format := range []string{given, formatAliases[given]} {
		if slices.Contains(known, format) {
			return format, nil
		}
	}
	return "", mistakef("--format: %s Known: %s", suggest.Unknown("format", given, known), strings.Join(known, ", "))
}
