package access

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
)

// This file says when two steps are the same, and when they did the same.

// key is the same for two steps that differ only in made-up values.
func (s *searcher) key(step Step) string {
	values := object{}
	for name, val := range step.Values {
		values[name] = s.abstract(val)
	}
	if step.Action == spec.Create && step.Row != nil && step.Row.Bucket() == "" {
		step.Row = nil // it is only where the values came from
	}
	return fmt.Sprint(step.Route.String(), step.Action, step.Row.name(), step.Request.Path, step.SignUp,
		step.Header, value.Text([]any{values, step.Metadata}))
}

// likeness is the same for two steps that do the same to rows of one kind.
func (s *searcher) likeness(step Step) string {
	row := step.Row
	if step.Row = nil; row == nil || row.Maker != nil {
		return ""
	}
	return s.kind(row) + s.key(step)
}

// name stands for a row in a key.
func (r *Row) name() string {
	switch {
	case r == nil:
		return ""
	case r.Maker != nil:
		return "new " + r.table.Name
	}
	return fmt.Sprint("#", r.index)
}

// abstract returns a value without its made-up parts, but with the users and the known rows that it names.
func (e *Engine) abstract(val any) string {
	text := value.Text(val)
	if user := e.userWith(text); user != nil {
		return "@" + user.Name
	}
	named := each(e.index.tokens.in(strings.ToLower(text)), func(s Sighting) string { return s.Row.name() })
	for _, table := range e.Layout.Relations {
		if len(named) > 0 || len(text) != len(uuid.Nil.String()) {
			break
		}
		// A row that a trigger or a step made has no token.
		if row := find(e.Markers.known[table], func(r *Row) bool {
			return len(table.Key) == 1 && r.stored[table.Key[0]] == text
		}); row != nil {
			named = append(named, row.name())
		}
	}
	for _, a := range e.Users.Actors {
		if a.ID != "" && len(text) > len(a.ID) && strings.Contains(text, a.ID) {
			named = append(named, "@"+a.Name)
		}
	}
	return blur(text) + strings.Join(named, "")
}

var (
	madeUp = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f-]{27}|(?:[bdfghjklmnprstvz][aeiou][bdfghjklmnprstvz]){4}|\d{7,}`)
	moment = regexp.MustCompile(`\d{4}-\d\d-\d\d(?:T[\d:.]+(?:Z|\+00:00)?)?`)
)

// blur returns text without its random parts. Of a time it keeps whether that is long past, recent or to come.
func blur(text string) string {
	if len(text) < 7 {
		return text
	}
	return madeUp.ReplaceAllString(moment.ReplaceAllStringFunc(text, func(when string) string {
		now := time.Now().UTC()
		if when > now.Add(10*time.Minute).Format(time.RFC3339) {
			return "future"
		} else if when < now.AddDate(-1, 0, 0).Format(time.DateOnly) {
			return "past"
		}
		return "recent"
	}), "*")
}

// effects lists what a trace did, in terms that are the same when it is done again.
func (s *searcher) effects(t *Trace) (effects []string) {
	route := t.Route.String() + " "
	for _, seen := range t.Seen {
		effects = append(effects, fmt.Sprint(route, spec.Read, seen.Row.name(), seen.Column, seen.Proof))
	}
	if t.onlyInRequests() {
		effects = append(effects, fmt.Sprint(t.Header, t.Metadata))
	}
	for _, c := range head(t.Changes, 50) {
		prefix := route + c.Table.String() + c.Row.name()
		// Of a value, only what code can tell from another matters.
		describe := func(column string) string {
			key, _ := c.Table.Reference(column)
			was, isNumber := c.Before[column].(json.Number)
			if now, ok := c.After[column].(json.Number); isNumber && ok && key == nil {
				before, _ := was.Float64() // both are numbers
				after, _ := now.Float64()
				return fmt.Sprint(" ", column, after > before)
			} else if key != nil || len(s.index.tests[place{c.Table, column}]) > 0 ||
				len(s.index.readers[place{c.Table, column}]) > 0 || c.Table == s.Layout.Users() {
				return " " + column + "=" + s.abstract(c.After[column])
			}
			return " " + column
		}
		switch {
		case c.After == nil:
			effects = append(effects, prefix+" deleted")
		case c.Before == nil:
			effects = append(effects,
				prefix+strings.Join(each(c.Table.Columns, func(col *layout.Column) string { return describe(col.Name) }), ""))
		default:
			effects = append(effects, each(c.Columns(), func(column string) string { return prefix + describe(column) })...)
		}
	}
	return effects
}
