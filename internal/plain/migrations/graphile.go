package migrations

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/jsonc"

	"pgtrial/internal/world/sqltext"
)

var graphileSettings = []string{".gmrc", ".gmrc.js", ".gmrc.cjs", ".gmrc.mjs"}

// gmrc is the part of graphile-migrate's settings that decides what is applied.
type gmrc struct {
	PgSettings   map[string]any
	Placeholders map[string]string

	AfterReset, BeforeAllMigrations, AfterAllMigrations, BeforeCurrent, AfterCurrent actions
}

// action is a hook: a file of SQL, or a command.
type action struct {
	File, Command string
	Root, Shadow  bool
}

// actions is written as one action or a list. Each is an object, or a file's name with ! in front for Root.
type actions []action

func (list *actions) UnmarshalJSON(data []byte) error {
	var items []json.RawMessage
	if json.Unmarshal(data, &items) != nil {
		items = []json.RawMessage{data}
	}
	for _, item := range items {
		var a action
		if json.Unmarshal(item, &a.File) == nil {
			a.File, a.Root = strings.CutPrefix(a.File, "!")
		} else if json.Unmarshal(item, &a) != nil {
			return fmt.Errorf("%s is not an action", item)
		}
		*list = append(*list, a)
	}
	return nil
}

var (
	graphileName    = regexp.MustCompile(`^[0-9]+(?:-.*)?\.sql$`)
	graphileInclude = regexp.MustCompile(`(?m)^--![ \t]*include[ \t]+(.*\.sql)[ \t]*$`)
	noTransaction   = regexp.MustCompile(`^(?:--! [A-Z].*\n)*\s*--!\s*no-transaction\b`)
)

// graphile reads what `graphile-migrate reset` applies, and then the current migration.
func (r *reader) graphile(dir string) error {
	settings, err := r.gmrc(dir)
	if err != nil {
		return err
	}
	current := func() error { return r.graphileFolder(dir, "current") }
	if name := path.Join(dir, "current.sql"); r.exists(name) {
		if r.exists(path.Join(dir, "current")) {
			return fmt.Errorf("%s has both current.sql and the folder current; graphile-migrate allows only one", r.shown(dir))
		}
		current = func() error { return r.graphileFile(dir, name, true) }
	}
	for _, step := range []func() error{
		r.hooks(dir, settings.AfterReset), r.hooks(dir, settings.BeforeAllMigrations),
		func() error { return r.graphileFolder(dir, "committed") },
		r.hooks(dir, settings.AfterAllMigrations), r.hooks(dir, settings.BeforeCurrent), current, r.hooks(dir, settings.AfterCurrent),
	} {
		if err := step(); err != nil {
			return err
		}
	}
	r.fillPlaceholders(settings.Placeholders)
	var first strings.Builder
	for _, name := range slices.Sorted(maps.Keys(settings.PgSettings)) {
		first.WriteString(setting(name, fmt.Sprint(settings.PgSettings[name])))
	}
	for i, f := range r.source.Files {
		r.source.Files[i].Text = first.String() + f.Text
	}
	return nil
}

func (r *reader) gmrc(dir string) (settings gmrc, err error) {
	name := r.above(path.Dir(dir), 2, graphileSettings...)
	if path.Base(name) != ".gmrc" {
		if name != "" {
			r.note("%s is a program, so it was not read. Its settings and hooks are missing, except afterReset.sql.", r.shown(name))
		}
		if r.exists(path.Join(dir, "afterReset.sql")) {
			settings.AfterReset = actions{{File: "afterReset.sql", Root: true}}
		}
		return settings, nil
	}
	text, err := r.text(name)
	if err != nil {
		return settings, err
	}
	err = decodeJSON(r.shown(name), fromJSON5(text), &settings)
	return settings, err
}

var json5Token = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|//.*|/\*(?s:.*?)\*/|[A-Za-z_$][\w$]*\s*:`)

// fromJSON5 rewrites comments, trailing commas, single quotes and bare keys as JSON, and keeps the lines.
func fromJSON5(text string) string {
	return string(jsonc.ToJSON([]byte(json5Token.ReplaceAllStringFunc(text, func(token string) string {
		switch token[0] {
		case '"', '/':
			return token
		case '\'':
			return `"` + strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`).Replace(token[1:len(token)-1]) + `"`
		}
		return strconv.Quote(strings.TrimRight(token, ": \t\n")) + blank(token) + ":"
	}))))
}

func (r *reader) hooks(dir string, list actions) func() error {
	return func() error {
		for _, a := range list {
			switch {
			case a.Shadow: // only for the database in which migrations are tried
			case a.File == "":
				r.note("graphile-migrate runs the command %q, and pgtrial runs none.", a.Command)
			default:
				f, err := r.file(path.Join(dir, a.File))
				if err != nil {
					return err
				}
				f.Transaction, f.Superuser, f.Hook = true, a.Root, true
				r.add(f)
			}
		}
		return nil
	}
}

func (r *reader) graphileFolder(dir, folder string) error {
	if !r.exists(path.Join(dir, folder)) {
		return nil
	}
	files, _, err := r.list(path.Join(dir, folder))
	slices.SortFunc(files, naturally)
	for _, name := range files {
		if graphileName.MatchString(path.Base(name)) {
			if err := r.graphileFile(dir, name, folder == "current"); err != nil {
				return err
			}
		}
	}
	r.skipSQL(files, "graphile-migrate applies only files that are named <number>.sql or <number>-<name>.sql")
	return err
}

func (r *reader) graphileFile(dir, name string, current bool) error {
	f, err := r.file(name)
	if err != nil {
		return err
	}
	if f.Hook = current; !current {
		f = named(f, stem(name))
	}
	f.Transaction = !noTransaction.MatchString(f.Text)
	parts, err := r.include(f, graphileInclude, nil, func(_ string, m []string) string { return path.Join(dir, "fixtures", m[1]) })
	r.add(parts...)
	return err
}

var (
	graphilePlaceholder = regexp.MustCompile(`:+[A-Z][0-9A-Z_]+\b`)
	namesRole           = regexp.MustCompile(`(?i)\b(?:to|from|role)\s+(?:[\w":]+\s*,\s*)*"?$`)
)

// fillPlaceholders replaces each :NAME that the settings list, even in a string, as graphile-migrate does.
// A :NAME in the place of a role is one too, in case the settings could not be read.
func (r *reader) fillPlaceholders(settings map[string]string) {
	known := map[string]bool{"DATABASE_NAME": true, "DATABASE_OWNER": true}
	values := map[string]string{"DATABASE_NAME": "postgres", "DATABASE_OWNER": "database_owner"}
	for key, value := range settings {
		name := strings.TrimPrefix(key, ":")
		if known[name] = true; value != "!ENV" {
			values[name] = value
		}
	}
	roles := map[string]bool{}
	for _, f := range r.source.Files {
		code := sqltext.WithoutComments(f.Text)
		for _, span := range graphilePlaceholder.FindAllStringIndex(code, -1) {
			if namesRole.MatchString(code[max(0, span[0]-200):span[0]]) {
				roles[code[span[0]+1:span[1]]] = true
			}
		}
	}
	for i, f := range r.source.Files {
		r.source.Files[i].Text = graphilePlaceholder.ReplaceAllStringFunc(f.Text, func(token string) string {
			name := strings.TrimLeft(token, ":")
			if _, given := r.given(name, nil); !given && !known[name] && !roles[name] {
				return token
			}
			value := r.placeholder(name, values)
			switch {
			case name == "DATABASE_OWNER":
				r.source.Owner = value
			case roles[name] && !slices.Contains(r.source.Roles, value):
				r.source.Roles = append(r.source.Roles, value)
			}
			return token[:len(token)-len(name)-1] + value
		})
	}
}
