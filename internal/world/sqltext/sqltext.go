// Package sqltext holds files of SQL, and cuts SQL into tokens and statements without parsing it.
package sqltext

// File is a file of SQL. Its JSON is part of a project's hash, which stored runs hold, so its fields must not change.
type File struct {
	Shown   string `json:"-"` // its path, as messages give it
	Path    string // relative to the project's folder; empty for SQL that was never a file
	Version string // a migration's leading digits
	Title   string // the rest of a migration's name
	Text    string
	// Declared is set for a declarative schema file, which may depend on files that come after it.
	Declared bool `json:"-"`
}
