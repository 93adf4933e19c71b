// Package sqltext holds files of SQL, and cuts SQL into tokens and statements without parsing it.
package sqltext

import (
	"strings"
)

// File is a file of SQL. Its JSON is part of a project's hash, which stored runs hold, so its fields must not change.
type File struct {
	Shown   string `json:"-"` // its path, as messages give it
	Path    string // relative to the project's folder; empty for SQL that was never a file
	Version string // a migration's leading digits
	Title   string // the rest of a migration's name
	Text    string
	// Declared is set for a declarative schema file, which may depend on files that come after it.
	Declared bool `json:"-"`
	// Autocommit is set if each statement is a transaction of its own, as in psql.
	Autocommit bool `json:",omitzero"`
}

// WithoutComments returns SQL with a space in place of each comment. Text in dollar quotes is taken for a function's body,
// and so for SQL too.
func WithoutComments(sql string) string { return withoutComments(sql, 2) }

// withoutComments looks depth levels into dollar quotes. The bound keeps the work linear.
func withoutComments(sql string, depth int) string {
	var code strings.Builder
	for sql != "" {
		n, significant := tokenLength(sql)
		switch token := sql[:n]; {
		case !significant && n > 1:
			code.WriteByte(' ')
		case token[0] == '$' && n > 1 && depth > 0:
			tag := dollarTag.FindString(token)
			code.WriteString(tag + withoutComments(strings.TrimSuffix(token[len(tag):], tag), depth-1) + tag)
		default:
			code.WriteString(token)
		}
		sql = sql[n:]
	}
	return code.String()
}
