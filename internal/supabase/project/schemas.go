package project

import (
	"fmt"
	"path"
	"slices"

	"pgtrial/internal/base/textfile"
)

const defaultSchemaFolder = "schemas"

// schemas reads the declarative schema files, in the order in which they are first tried.
//
// The CLI's default diff engine, pg-delta, reads all of the schema folder. The older one reads
// schema_paths. A project may be written for either, so a file that either names is loaded.
func (r *reader) schemas() (err error) {
	c := r.project.Config
	var names []string
	for _, pattern := range c.schemaPaths {
		matches, err := r.match("db.migrations.schema_paths", pattern)
		if err != nil {
			return err
		}
		names = append(names, matches...)
	}
	if c.pgDelta || len(names) == 0 {
		first, all, err := r.schemaFolder(c.schemaFolder)
		if err != nil {
			return err
		}
		names = slices.Concat(first, names, all)
	}
	if r.project.Migrations, err = r.files(names); len(r.project.Migrations) > 0 {
		r.note("The project has no migrations, so its declarative schemas were loaded.")
	}
	for i := range r.project.Migrations {
		r.project.Migrations[i].Declared = true
	}
	return err
}

// schemaFolder lists a folder's SQL files, and those of them that pg-delta's manifest says to load first.
func (r *reader) schemaFolder(folder string) (first, all []string, err error) {
	found, err := r.has(folder)
	if found {
		all, err = r.walk(folder)
	}
	switch {
	case err != nil:
		return nil, nil, err
	case len(all) == 0 && folder != defaultSchemaFolder:
		return nil, nil, r.unmatched("experimental.pgdelta.declarative_schema_path", folder)
	}

	name := path.Join(folder, ".pgdelta-export.json")
	text, err := textfile.Read(r.fsys, path.Join(r.dir, name), r.shown(name), maxFileBytes)
	if err != nil {
		return nil, all, unlessMissing(err)
	}
	var manifest struct {
		LoadOrder []string `json:"loadOrder"`
	}
	if line, err := decodeJSON(text, &manifest); err != nil {
		return nil, nil, fmt.Errorf("%s:%d: %w", r.shown(name), line, err)
	}
	for _, listed := range manifest.LoadOrder {
		if _, exists := slices.BinarySearch(all, path.Join(folder, listed)); exists {
			first = append(first, path.Join(folder, listed))
		}
	}
	return first, all, nil
}
