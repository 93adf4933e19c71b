package migrations

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/world/sqltext"
)

var (
	composeFiles   = []string{"compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"}
	initMount      = regexp.MustCompile(`(?m)^[ \t]*-[ \t]*["']?(\.[^\s:"']*):/docker-entrypoint-initdb\.d\b`)
	makesRole      = regexp.MustCompile(`(?i)\bcreate\s+(?:role|user)\b`)
	makesDatabases = regexp.MustCompile(`(?is)\bcreate\s+database\b.*\bcreate\s+database\b`)
)

// addContainerRoles puts first the scripts with which Docker Compose makes the roles of a new database. They often hold
// what decides access: that the application's role bypasses row level security, or what it is granted by default.
func (r *reader) addContainerRoles(dir string) error {
	compose := r.above(dir, strings.Count(r.relative(dir), "/")+1, composeFiles...)
	if compose == "" || strings.HasPrefix(r.relative(compose), "../") {
		return nil
	}
	var names []string
	for _, m := range initMount.FindAllSubmatch(r.head(compose), -1) {
		name := path.Join(path.Dir(compose), string(m[1]))
		if within, _, err := r.list(name); err == nil {
			names = append(names, within...)
		} else {
			names = append(names, name)
		}
	}
	names = slices.Compact(names) // two services may mount the same
	for _, name := range names {
		if path.Ext(name) == ".sh" {
			r.note("%s sets up the database in %s, and is a program, so it was not run. If it gives a role attributes or grants, "+
				"put those in a file that plain.before names.", r.shown(name), r.shown(compose))
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !isSQL(name) || r.handled[name] || r.isBesides(name) || !r.exists(name) })
	var files []File
	var code string
	for _, name := range names {
		text, err := r.text(name)
		if err != nil {
			return err
		}
		code += sqltext.WithoutComments(text) + "\n"
		files = append(files, File{File: sqltext.File{Path: r.relative(name), Shown: r.shown(name), Text: text}, Superuser: true, Hook: true})
	}
	// Scripts that make tables are another copy of the schema, and those that make several databases serve other projects too.
	if !makesRole.MatchString(code) || createsTable.MatchString(code) || makesDatabases.MatchString(code) {
		return nil
	}
	for i, name := range names {
		r.handle(name)
		r.note("%s was applied first, as %s has it set up the database. plain.ignore in pgtrial.yaml leaves it out.",
			files[i].Shown, r.shown(compose))
	}
	r.source.Files = append(files, r.source.Files...)
	return nil
}
