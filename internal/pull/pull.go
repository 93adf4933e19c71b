// Package pull turns an existing database into the files of a project. It only reads, and reads no row but the settings
// of Storage's buckets.
//
// pg_dump writes the schema. One query of the catalog adds what pg_dump leaves out, such as roles, and says which objects
// are Supabase's own. Secrets are taken out last, from all of the text.
package pull

import (
	"context"
	"fmt"
	"strings"

	"pgtrial/internal/base/wording"
)

// Options say what to pull.
type Options struct {
	URL string
	// PgDump returns the path of a pg_dump that can read a server of this major version.
	PgDump func(ctx context.Context, major int) (string, error)
	// APISchemas are the schemas that Supabase's Data API exposes. With nil they are worked out from the database.
	APISchemas []string
	// Secret is told the password, so that no message shows it.
	Secret func(string)
}

// Project is a database as files.
type Project struct {
	From     string // which database, with no password
	Supabase bool
	Files    []File
	Counts   string   // such as "3 tables, 5 policies, 1 role"
	Notes    []string // how the copy differs from the database

	apiSchemas []string
}

// File is a file to write.
type File struct {
	Path, Text string // the path is from the project's folder
	Settings   bool   // the user may have one already, which is then kept
}

// Read copies the database at o.URL.
func Read(ctx context.Context, o Options) (*Project, error) {
	source, err := parseURL(o.URL)
	if err != nil {
		return nil, err
	}
	o.Secret(source.Password)
	c, err := readCatalog(ctx, source)
	if err != nil {
		return nil, err
	}
	if !c.Supabase && o.APISchemas != nil {
		return nil, errNoAPI
	}
	program, err := o.PgDump(ctx, c.Major)
	if err != nil {
		return nil, err
	}
	entries, err := dump(ctx, program, source, c)
	if err != nil {
		return nil, err
	}
	w := &writer{catalog: c, project: &Project{From: source.String(), Supabase: c.Supabase}}
	if entries = w.withoutOutside(entries); c.Supabase {
		w.supabase(entries, o.APISchemas)
	} else {
		w.plain(entries, source.User)
	}
	w.removeSecrets(source)
	return w.project, nil
}

// writer makes a Project from what was read.
type writer struct {
	*catalog
	project *Project
	secrets []string // see standIn
}

func (w *writer) note(format string, args ...any) {
	w.project.Notes = append(w.project.Notes, fmt.Sprintf(format, args...))
}

// noteOf adds a note if there are names to list after it.
func (w *writer) noteOf(what string, names []string) {
	if len(names) > 0 {
		w.note("%s: %s.", what, strings.Join(wording.First(names, 8), ", "))
	}
}

// file adds a file of statements, unless there are none.
func (w *writer) file(path, comment string, statements []string) {
	if len(statements) > 0 {
		text := "-- " + comment + "\n-- Written by pgtrial pull.\n\n" + strings.Join(statements, ";\n\n") + ";\n"
		w.project.Files = append(w.project.Files, File{Path: path, Text: text})
	}
}

// dumpHeader is the comment by which a loader knows that a file needs the leniency of a dump.
const dumpHeader = "PostgreSQL database dump"

func (w *writer) plain(entries []entry, login string) {
	schema := statements(entries)
	roles := w.usedRoles(strings.Join(schema, "\n"))
	w.file(plainRoles, "Roles, without their passwords.", w.roleSQL(roles, entries))
	w.file(plainSchema, dumpHeader, schema)
	w.file(plainSettings, "Settings, and what must wait for the schema.", append(w.settingSQL(roles, entries), w.refreshSQL(entries)...))
	w.count(entries, len(roles))
	for _, r := range w.Roles {
		if r.Name == login && (r.Super || r.BypassRLS || owns(entries, login, "TABLE")) {
			w.note("DATABASE_URL logs in as %s, which is a superuser, bypasses row level security or owns tables. "+
				"If your application logs in so too, set plain.role to %[1]s in pgtrial.yaml.", login)
		}
	}
}

func (w *writer) count(entries []entry, roles int) {
	kinds := map[string]int{}
	for _, e := range entries {
		kinds[e.kind]++
	}
	policies := kinds["POLICY"]
	for _, t := range w.Tables {
		policies += len(t.Policies)
	}
	counts := []string{
		wording.Count(kinds["TABLE"], "table", "tables"), wording.Count(kinds["VIEW"]+kinds["MATERIALIZED VIEW"], "view", "views"),
		wording.Count(kinds["FUNCTION"], "function", "functions"), wording.Count(policies, "policy", "policies"),
		wording.Count(roles, "role", "roles"),
	}
	if w.Supabase {
		counts = append(counts, wording.Count(len(w.Buckets), "bucket", "buckets"))
	}
	w.project.Counts = strings.Join(counts, ", ")
}
