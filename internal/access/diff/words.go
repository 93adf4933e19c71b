package diff

import (
	"cmp"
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

// This file groups differences into changes, and puts those into words.

// when names a difference's setting, without made-up values.
func (d *difference) when() string {
	var parts []string
	switch s := d.shown().State; {
	case s == nil:
	case s.Values != nil:
		parts = append(parts, s.Row.Table().String())
		for _, name := range slices.Sorted(maps.Keys(s.Values)) {
			parts = append(parts, name+"="+access.Blur(value.Text(s.Values[name])))
		}
	default:
		parts = append(parts, s.String())
	}
	if d.tier() == 2 {
		parts = append(parts, "after "+d.trace.Before[0].Route.String())
	}
	return strings.Join(parts, " ")
}

// fact says who did what to whose row, in words that are the same in each run.
func (d *difference) fact() string {
	return fmt.Sprintln(d.trace.Actor.Name, d.verb, d.trace.Route, d.when(), d.at, d.bucket, d.value, d.standing().Tie)
}

// standing returns what the actor is to the row.
func (d *difference) standing() cast.Standing {
	actor := d.trace.Actor
	if d.at.side != d.by {
		actor = d.by.actor(actor)
	}
	switch at := d.at; {
	case d.stands != nil:
	case d.verb == call:
		d.stands = &cast.Standing{}
	case at.row != nil:
		d.stands = new(at.side.Cast.Standing(actor, at.row))
	default:
		d.stands = new(at.side.Cast.StandingTo(actor, at.table, at.change.After))
	}
	return *d.stands
}

// persona returns what an actor is, by whichever side's cast has them.
func (c *comparison) persona(s *side, a *access.Actor) *cast.Persona {
	switch {
	case a == nil:
		return &cast.Persona{}
	case a.Name == newcomer:
		return &cast.Persona{Kind: cast.Given, Is: "a user who signs up afterwards"}
	case s.Cast.Persona(a).Kind == cast.Given && s.actor(a) != nil:
		return s.other.Cast.Persona(s.actor(a))
	}
	return s.Cast.Persona(a)
}

// farthest lists the kinds of persona, with those first whose access says most.
var farthest = []cast.Kind{
	cast.Visitor, cast.Stranger, cast.Former, cast.OneFactor, cast.Member, cast.Counterpart, cast.Owner, cast.Given, cast.Claimant,
	cast.Staff, cast.Dual,
}

// compareDifferences puts first the difference that best stands for others.
func (c *comparison) compareDifferences(a, b *difference) int {
	rank := func(d *difference) []int {
		p, tie := c.persona(d.by, d.trace.Actor), d.standing().Tie
		distance := slices.Index(farthest, p.Kind)
		if p.Kind == cast.Owner && tie == cast.Unrelated && d.verb != call {
			distance = slices.Index(farthest, cast.Former)
		}
		made := 0
		if d.row == nil && d.verb != spec.Create {
			made = 1
		}
		return []int{d.tier() / 2, made, distance, p.Rank, d.tier(), int(tie), len(d.trace.Before)}
	}
	return slices.Compare(rank(a), rank(b))
}

// reportDifferences makes a change of all that one kind of user gains, or loses, on one route.
func (c *comparison) reportDifferences(all []*difference) {
	type group struct {
		by            *side
		fresh, way    bool
		route, bucket string
	}
	type action struct {
		group
		verb  spec.Action
		table string
	}
	ranks := slices.Clone(all)
	slices.SortStableFunc(ranks, c.compareDifferences)
	var order []action
	actions := map[action][]*difference{}
	for _, d := range ranks {
		key := action{group: group{by: d.by, fresh: d.fresh, route: d.trace.Route.String(), bucket: d.bucket}, verb: d.verb}
		switch {
		case d.verb != call:
			key.table = d.table.String()
		case slices.ContainsFunc(all, func(other *difference) bool {
			return other.by == d.by && other.trace.Route == d.trace.Route && other.verb != call
		}):
			continue
		default:
			key.table, key.route, key.fresh = key.route, "", d.counter == nil
		}
		if d.tier() == 2 && !slices.ContainsFunc(actions[key], func(simple *difference) bool {
			return simple.trace.Actor == d.trace.Actor || simple.trace.Actor.Outsider()
		}) {
			key.group = group{by: d.by, way: true, route: d.trace.Before[0].Route.String()}
		}
		order, actions[key] = add(order, key), append(actions[key], d)
	}
	type subject struct {
		group
		who, when string
	}
	var subjects []subject
	clauses := map[subject][][]*difference{}
	for _, key := range order {
		top := actions[key][0]
		s := subject{group: key.group, who: c.subject(top)}
		if !key.way {
			s.when = top.when()
		}
		subjects, clauses[s] = add(subjects, s), append(clauses[s], actions[key])
	}
	slices.SortStableFunc(subjects, func(a, b subject) int { return clauses[a][0][0].tier()/2 - clauses[b][0][0].tier()/2 })
	for _, s := range subjects {
		c.reportClauses(s.who, clauses[s])
	}
}

// reportClauses makes one change. Each clause is the differences of one verb and table, with the best first.
func (c *comparison) reportClauses(who string, clauses [][]*difference) {
	verbs := append(slices.Clone(spec.Actions), call)
	slices.SortStableFunc(clauses, func(a, b []*difference) int {
		return slices.Index(verbs, a[0].verb) - slices.Index(verbs, b[0].verb)
	})
	top := clauses[0][0]
	t := top.trace
	change := Change{Kind: Gained, Object: t.Route.String(), Persona: t.Actor.Name, Steps: top.shown().Steps(), After: reply(t)}
	if change.Before = "there is no such " + top.missing(); top.counter != nil {
		change.Before = reply(top.counter)
	}
	if top.bucket != "" && t.Relation != nil && t.Relation.String() == files {
		change.Object = spec.BucketPrefix + top.bucket
	}
	var facts, done, others []string
	for _, d := range slices.Concat(clauses...) {
		facts, done = append(facts, d.fact()), add(done, string(d.verb))
		change.Personas = add(change.Personas, d.trace.Actor.Name)
		change.Fails = change.Fails || d.by.isHead && !d.fresh && d.verb != call
		if p := c.persona(d.by, d.trace.Actor); d.verb == top.verb && d.table == top.table && d.tier() <= top.tier() &&
			p.Kind != cast.Dual {
			others = add(others, c.subject(d))
		}
	}
	can := "can now"
	if !top.by.isHead {
		change.Kind, change.Before, change.After, can = Lost, change.After, change.Before, "can no longer"
	} else if top.fresh || top.verb == call && top.counter == nil {
		can = "can"
	}
	if !t.Actor.Outsider() {
		who = some(others, 3)
	}
	change.Says = sentence(top.how()+who+" "+can+" "+what(clauses)) + c.contrast(top)
	c.blameNode(&change, c.scope.node(top.by, t.Route), t.Action)
	if change.Cause == "" && top.tier() == 2 {
		c.blameNode(&change, c.scope.node(top.by, t.Before[0].Route), t.Before[0].Action)
	}
	c.add(change, strings.Join(done, "+")+":"+change.Object, facts...)
}

// reply returns a response, and what was stored. A write that reaches no row has the same status as one that does.
func reply(t *access.Trace) string {
	var stored []string
	for _, c := range t.Changes {
		switch columns := c.Columns(); {
		case c.Before == nil:
			stored = add(stored, "adds a row to "+c.Table.Short())
		case c.After == nil:
			stored = add(stored, "deletes from "+c.Table.Short())
		case columns != nil:
			stored = add(stored, "changes "+some(columns, 3)+" in "+c.Table.Short())
		}
	}
	text := t.Exhibit("").Response
	if stored != nil {
		return text + " (it " + some(stored, 3) + ")"
	} else if t.Response.OK() && t.Action != spec.Read && (t.Relation != nil || len(t.Items()) == 0) {
		return text + " (it changes nothing)"
	}
	return text
}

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
			if t.Actor.ID != "" && s.Values[name] == t.Actor.ID {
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

// reportBroken makes a change of the requests that break with one error.
func (c *comparison) reportBroken(all []*difference) {
	slices.SortStableFunc(all, func(a, b *difference) int {
		own := func(d *difference) int { return slices.Index([]string{cast.A}, d.trace.Actor.Name) }
		return cmp.Or(a.tier()-b.tier(), own(b)-own(a))
	})
	var errors []string
	groups := map[string][]*difference{}
	for _, d := range all {
		text := d.counter.Response.Code + " " + access.Blur(d.counter.Response.Message)
		errors, groups[text] = add(errors, text), append(groups[text], d)
	}
	for _, text := range errors {
		top := groups[text][0]
		change := Change{
			Kind: Broken, Fails: true, Object: top.counter.Route.String(), Persona: top.counter.Actor.Name, Steps: top.counter.Steps(),
			Before: reply(top.trace), After: top.counter.Response.String(),
		}
		var routes, facts []string
		for _, d := range groups[text] {
			routes, change.Personas = add(routes, short(d.counter.Route.String())), add(change.Personas, d.counter.Actor.Name)
			facts = append(facts, fmt.Sprint(d.counter.Route, d.counter.Action, d.counter.Response.Code))
		}
		change.Says = fmt.Sprintf("Requests to %s that worked now fail: %s.", some(routes, 3),
			strings.TrimSuffix(table.Cut(wording.OneLine(top.counter.Response.Reason()), 200), "."))
		c.blame(&change, top.counter.Route, top.counter.Action)
		c.add(change, change.Object, facts...)
	}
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
