package migrations

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/world/sqltext"
)

// script reads one file that psql would run: a dump, or Rails' structure.sql.
func (r *reader) script(name string) error {
	f, err := r.file(name)
	if err != nil {
		return err
	}
	f.Text = upward(f.Text, anyUp, anyDown)
	parts, err := r.psql(f, path.Dir(name), nil)
	r.add(parts...)
	return err
}

var psqlInclude = regexp.MustCompile(`(?m)^[ \t]*\\(?P<command>ir|i|include_relative|include)[ \t]+'?(?P<file>[^'\n;]*[^'\s;])'?[ \t;]*$`)

// psql does what psql does to a script before the server sees it: it includes files, and fills in the variables that
// have a value. \i looks in dir, where psql would be started.
func (r *reader) psql(f File, dir string, variables map[string]string) ([]File, error) {
	parts, err := r.include(f, psqlInclude, nil, func(from string, m []string) string {
		if beside := path.Join(path.Dir(from), m[2]); m[1] == "ir" || m[1] == "include_relative" {
			return beside
		} else if found := r.above(dir, strings.Count(r.relative(dir), "/")+1, m[2]); found != "" {
			return found
		}
		return path.Join(dir, m[2])
	})
	if len(variables)+len(r.options.Placeholders) > 0 {
		for i := range parts {
			parts[i].Text = r.fillVariables(parts[i].Text, variables)
		}
	}
	return parts, err
}

// maxParts bounds files that each include the next many times.
const maxParts = 10_000

// include cuts f at each line that matches pattern, and puts the file that the line names between the parts.
func (r *reader) include(f File, pattern *regexp.Regexp, open []string, resolve func(from string, match []string) string) (parts []File, err error) {
	text, from, start := f.Text, path.Join(r.root, f.Path), 0
	open = append(open, from)
	for _, span := range pattern.FindAllStringIndex(text, -1) {
		place := fmt.Sprintf("%s:%d", f.Shown, textfile.Line(text, span[0]))
		name := resolve(from, pattern.FindStringSubmatch(text[span[0]:span[1]]))
		switch {
		case !isSQL(name):
			return nil, fmt.Errorf("%s: only a .sql file can be included, and this is %s", place, r.shown(name))
		case slices.Contains(open, name):
			return nil, fmt.Errorf("%s: %s includes itself", place, r.shown(name))
		case len(parts) > maxParts:
			return nil, fmt.Errorf("%s: more than %d files are included", place, maxParts)
		}
		read, err := r.file(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", place, err)
		}
		inner := f
		inner.Path, inner.Shown, inner.Text = read.Path, read.Shown, read.Text
		within, err := r.include(inner, pattern, open, resolve)
		if err != nil {
			return nil, err
		}
		f.Text = blank(text[:start]) + text[start:span[0]]
		parts, start = append(append(parts, f), within...), span[1]
	}
	f.Text = blank(text[:start]) + text[start:]
	parts = append(parts, f)
	if len(parts) > 1 {
		parts = slices.DeleteFunc(parts, func(part File) bool { return strings.TrimSpace(part.Text) == "" })
	}
	return parts, nil
}

var psqlVariable = regexp.MustCompile(`^:(?:(\w+)|'(\w+)'|"(\w+)")`)

// fillVariables replaces :name, :'name' and :"name" outside strings and comments.
func (r *reader) fillVariables(text string, variables map[string]string) string {
	var filled strings.Builder
	done := 0
	for at, token := range sqltext.PlacedTokens(text) {
		if token != ":" || at < done || at > 0 && text[at-1] == ':' {
			continue
		}
		m := psqlVariable.FindStringSubmatch(text[at:])
		if m == nil {
			continue
		}
		value, ok := r.given(m[1]+m[2]+m[3], variables)
		switch {
		case !ok:
			continue
		case m[2] != "":
			value = quote.SQL(value)
		case m[3] != "":
			value = identifier(value)
		}
		filled.WriteString(text[done:at] + value)
		done = at + len(m[0])
	}
	return filled.String() + text[done:]
}

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// setting returns a statement that changes a setting, to go at the start of a file's first line.
func setting(name, value string) string {
	return fmt.Sprintf("select set_config(%s, %s, false); ", quote.SQL(name), quote.SQL(value))
}
