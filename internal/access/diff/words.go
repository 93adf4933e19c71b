package diff

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/value"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/record/table"
)

// This file puts differences into words.

func (d *difference) missing() string {
	_, exists := d.by.route(d.trace.Route)
	switch r := d.trace.Relation; {
	case r == nil:
		return "function"
	case exists:
		return "column"
	case r.Table():
		return "table"
	}
	return "view"
}

// how starts a sentence with what a difference needs: earlier requests, a state, or another route than the table.
func (d *difference) how() (text string) {
	t := d.trace
	if n := len(t.Before); n > 0 {
		earlier := *t.Before[n-1]
		earlier.Before = t.Before[:n-1]
		text = "after " + strings.NewReplacer("their own user_metadata", "setting their own user_metadata",
			"what they sign up with", "signing up with chosen details").Replace(strings.TrimPrefix(earlier.How(), "by ")) + ", "
	} else if s := d.shown().State; s != nil && s.Values != nil {
		var terms []string
		for _, name := range slices.Sorted(maps.Keys(s.Values)) {
			is := stateOf(s.Values[name])
			if t.Actor.Is(s.Values[name]) {
				is = "their id"
			}
			terms = append(terms, fmt.Sprintf("%s.%s is %s", s.Row.Table().Short(), name, is))
		}
		text = "where " + strings.Join(terms, " and ") + ", "
	} else if s != nil {
		text = s.String() + ", "
	}
	if !d.at.direct && d.verb != call && t.Route != (route{}) {
		text += "through " + short(t.Route.String()) + ", "
	}
	return text
}

// stateOf words a value that a state sets, which may be made up.
func stateOf(val any) string {
	text := value.Text(val)
	words := map[string]string{"*": "set", "past": "long past", "recent": "just past", "future": "to come"}
	if blurred := access.Blur(text); blurred != text && words[blurred] != "" {
		return words[blurred]
	}
	return table.Cut(text, 40)
}

const othersRows = "other users' rows in "

// what returns the part of a sentence that follows "can".
func what(clauses [][]*difference) string {
	var objects, phrases []string
	verbs, shared := map[string][]string{}, map[string][]string{}
	for _, clause := range clauses {
		verb, object := detailed(clause)
		verbs[object], objects = add(verbs[object], verb), add(objects, object)
	}
	for _, object := range objects {
		phrase := some(verbs[object], len(spec.Actions)) + " "
		if rest, ok := strings.CutPrefix(object, othersRows); ok {
			phrase, object = phrase+othersRows, rest
		}
		phrases, shared[phrase] = add(phrases, phrase), append(shared[phrase], object)
	}
	var parts []string
	for _, phrase := range phrases {
		parts = append(parts, phrase+some(shared[phrase], 4))
	}
	if len(parts) == 2 {
		return parts[0] + ", and " + parts[1]
	}
	return some(parts, 3)
}

// detailed words one clause, with the columns and the values that it is about if it is not about whole rows.
func detailed(clause []*difference) (verb, object string) {
	const mostColumns = 3
	top := clause[0]
	if verb = string(top.verb); top.verb == call {
		return verb, short(top.trace.Route.String())
	}
	var columns, values []string
	whole := false
	for _, d := range clause {
		if d.trace.Actor != top.trace.Actor || d.when() != top.when() {
			continue
		}
		if whole = whole || d.column == nil && d.verb != spec.Create; d.column != nil {
			columns = add(columns, d.at.column)
		}
		if d.value != "" && d.value != anyValue {
			values = add(values, d.value)
		}
	}
	slices.Sort(columns)
	slices.Sort(values)
	could, others := top.by.other.planted[top.by.actor(top.trace.Actor)], false
	for d := range could {
		others = others || d.verb == top.verb && d.row == top.row && top.tier() == 0
	}
	partly := could[top.plain()] != nil && top.tier() == 0 && (top.verb == spec.Change || top.verb == spec.Create)
	switch object = top.object(); {
	case partly && top.verb == spec.Change && len(columns) == 1 && len(values) > 0:
		return "set", fmt.Sprintf("%s to %s in %s", columns[0], strings.Join(values, " or "), object)
	case partly:
		return verb, object + " with certain values"
	case whole || top.verb == spec.Create || len(columns) == 0 || len(columns) > mostColumns,
		top.verb == spec.Change && !others && top.at.direct && (len(columns) > 1 || top.fresh || top.tier() > 0):
		return verb, object
	}
	return verb, some(columns, mostColumns) + " in " + object
}

// object names the rows that a difference is about, from where its actor stands.
func (d *difference) object() string {
	if d.verb == call {
		return ""
	}
	s, t, name := d.standing(), d.at.side.Cast.Table(d.at.table), d.at.table.Short()
	if d.fresh && d.by.relation(d.at.table) == nil {
		name = "the new table " + name
	}
	rows := "rows in " + name
	if d.bucket == cast.SpareBucket {
		rows = "files"
	} else if d.bucket != "" {
		rows = "files in the bucket " + d.bucket
	}
	tenant := "tenant"
	if s.Scope != nil && s.Scope.Scope.Target != nil {
		tenant = strings.Join(vocab.Tokens(s.Scope.Scope.Target.Name), " ")
	}
	inTenant := s.Scope != nil && (s.Tie == cast.Fellow || s.Tie == cast.Owns && (t == nil || len(t.Users) == 0))
	switch {
	case t != nil && !t.Owned:
		return rows
	case inTenant && t != nil && s.Scope.Scope.Target == t:
		return "their own " + tenant
	case inTenant && t != nil && !d.fresh:
		return name + " of their " + tenant
	case inTenant:
		return "their " + tenant + "'s " + rows
	case s.Tie == cast.Owns || d.at.row != nil && d.at.row.Owner == d.trace.Actor:
		return "their own " + rows
	case s.Tie == cast.Named:
		return rows + " that name them"
	}
	return "other users' " + rows
}

func (c *comparison) subject(d *difference) string {
	if d.fresh && d.trace.Actor.Name == spec.Stranger && d.standing().Tie == cast.Owns {
		return "a user" // as for those who have rows there, so that one sentence tells of a private table
	}
	return c.who(d.by, d.trace.Actor, d.standing(), d.at.row != nil && d.at.row.Owner != nil && d.at.row.Marker != nil)
}

// who names the kind of user that an actor stands for, to a row that may be owned by someone.
func (c *comparison) who(s *side, a *access.Actor, standing cast.Standing, owned bool) string {
	p := c.persona(s, a)
	switch {
	case p.Kind == cast.Visitor:
		return "a signed-out visitor"
	case p.Kind == cast.Stranger:
		return "any signed-in user"
	case !slices.Contains([]cast.Kind{cast.Owner, cast.Member, cast.Dual}, p.Kind):
		return someone(p)
	}
	role, m := standing.Role, standing.Scope
	if m == nil && p.Kind != cast.Owner || p.Kind == cast.Member && p.Scope == m {
		role, m = p.Role, p.Scope
	}
	switch {
	case role == "true" && m != nil:
		role = strings.TrimPrefix(m.Role.Column, "is_")
	case m == nil && role == "" && standing.Tie == cast.Unrelated && owned:
		return "an unrelated user"
	case m == nil && role == "":
		role = "user"
	case role == "" || role == "false":
		role = "member"
	}
	if !noun.MatchString(role) {
		return "a member with the role " + role
	} else if strings.ContainsAny(role[:1], "aeioAEIO") {
		return "an " + role
	}
	return "a " + role
}

// noun matches a role that is a word for a person.
var noun = regexp.MustCompile(`(?i)(?:er|or|admin|guest|ant|ent|ee|ian|ist|lead)$`)

func someone(p *cast.Persona) string {
	switch {
	case p.Kind == cast.Counterpart:
		return "a user whom another's row names"
	case p.Kind == cast.Former:
		return "a former or future member"
	case p.Kind == cast.OneFactor:
		return "a user without a second factor"
	case strings.HasPrefix(p.Is, "a "):
		return p.Is
	}
	return "a user who is " + p.Is
}

// onRow reports whether deeds has this one with any value. For a change to someone else's row, any column will do.
func (d *difference) onRow(deeds map[deed][]route) bool {
	_, found := deeds[d.plain()]
	for other := range deeds {
		found = found || d.verb == spec.Change && other.verb == d.verb && other.row == d.row && d.standing().Tie < cast.Fellow
	}
	return found
}

// contrast returns a second sentence, which says who could do the same on the other side.
func (c *comparison) contrast(d *difference) string {
	s := d.by.other
	if !d.by.isHead || d.fresh || d.verb == call {
		return ""
	}
	var holders []string
	for _, a := range s.Users.Actors {
		switch kind := c.persona(s, a).Kind; {
		case kind == cast.Dual || !d.onRow(s.planted[a]):
		case d.row == nil || a.ID == d.trace.Actor.ID || d.tier() > 0:
			return " Before, they could not."
		case kind == cast.Owner && d.row.Owner == a && s.Cast.Standing(a, d.row).Scope == nil:
			holders = add(holders, "its owner")
		default:
			holders = add(holders, c.who(s, a, s.Cast.Standing(a, d.row), false))
		}
	}
	switch {
	case slices.Contains(holders, c.subject(d)):
		return " Before, they could not."
	case slices.Contains(holders, "any signed-in user"):
		return " Before, only signed-in users could."
	case holders != nil:
		return " Before, only " + some(holders, 3) + " could."
	case d.tier() > 0 || !c.scope.searches(s, route{Relation: d.table}) && served(route{Relation: d.table}):
		return " Before, they could not."
	}
	return " Before, nobody could."
}

// some lists the first n items, as in "a, b and c".
func some(items []string, n int) string {
	if len(items) > n {
		return strings.Join(wording.First(items, n), ", ")
	} else if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// sentence gives text its capital and its full stop. A name such as user_a keeps its case.
func sentence(text string) string {
	if word, _, _ := strings.Cut(text, " "); !strings.Contains(word, "_") {
		r, size := utf8.DecodeRuneInString(text)
		text = string(unicode.ToUpper(r)) + text[size:]
	}
	return text + "."
}
