package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/record/table"
)

// This file groups differences into changes.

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
