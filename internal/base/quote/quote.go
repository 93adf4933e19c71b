// Package quote writes text so that SQL or a shell reads it as text. For a name in SQL, use pgx.Identifier.
package quote

import "strings"

// SQL returns text as a string literal. It relies on standard_conforming_strings, which is on by default.
func SQL(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Shell returns text as one word of a POSIX shell.
func Shell(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
