package breach

import (
	"context"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/value"
)

// search judges each trace of a search by the rules, and then sees that required reads work for more rows than one.
func (f *finder) search(ctx context.Context) {
	e := f.engine
	e.Search(ctx, access.Search{
		Vary: func(*access.Row, string) bool { return true },
		Hidden: func(a *access.Actor, row *access.Row) bool {
			return slices.ContainsFunc(f.rules, func(rule *spec.Rule) bool {
				return rule.Read != nil && binds(rule, a) && rule.Covers(row.Marker) && rightOf(rule.Read, a, row) == spec.MustNot
			})
		},
		Enter: func(state *access.State) {
			if state != nil {
				f.States++
			}
			if f.Enter != nil {
				f.Enter(state)
			}
		},
		Stored: func(t *access.Trace) {
			for _, rule := range f.rules {
				for _, c := range t.Changes {
					if binds(rule, t.Actor) {
						judge{f, rule, t}.hides(ctx, c)
					}
				}
			}
			if f.Stored != nil {
				f.Stored(t)
			}
		},
		Twice:  f.Stored != nil,
		Follow: func(t *access.Trace) bool { return !f.broke[t] },
		Visit: func(t *access.Trace) bool {
			f.Requests++
			for _, rule := range f.rules {
				if binds(rule, t.Actor) {
					judge{f, rule, t}.all(ctx)
				}
			}
			return !f.done()
		},
	})
	for _, b := range f.seeded {
		if b.Column != "" || !f.lawful[shown{b.Actor, b.Trace.Route, b.Row.Table()}] {
			f.add(ctx, b)
		}
	}
	ruleFor := func(a *access.Actor, row *access.Row) int {
		return slices.IndexFunc(f.rules, func(rule *spec.Rule) bool {
			return rule.Columns == nil && binds(rule, a) && rule.Covers(row.Marker) && rightOf(rule.Read, a, row) == spec.Must
		})
	}
	if !f.done() {
		for _, o := range e.Twins(ctx, func(a *access.Actor, row *access.Row) bool { return ruleFor(a, row) >= 0 }) {
			f.add(ctx, Breach{Observation: o, Rule: f.rules[ruleFor(o.Actor, o.Row)]})
		}
	}
}

// shown is a route that gives an actor rows of a table.
type shown struct {
	actor *access.Actor
	route access.Route
	table *layout.Relation
}

// judge compares one trace with one rule.
type judge struct {
	*finder
	rule *spec.Rule
	t    *access.Trace
}

func (j judge) all(ctx context.Context) {
	for _, s := range j.t.Seen {
		if j.rule.Read != nil && s.Proof != access.Totalled {
			j.sighting(ctx, s)
		}
	}
	for _, c := range j.t.Changes {
		if c.Before == nil {
			j.creation(ctx, c)
		} else if c.Row != nil {
			j.change(ctx, c)
		}
	}
	if !j.t.Unfinished || j.t.State != nil || j.t.Before != nil {
		return
	}
	for _, row := range j.rowsOf(j.rule) {
		if j.forbids(spec.Read, row) && j.mayUse(row.Table()) {
			b := j.breach(spec.Read, row, "")
			b.Outcome, b.Basis = access.Unknown, access.Unfinished
			j.add(ctx, b)
		}
	}
}

// mayUse reports whether the code of the trace's view or function names a table.
func (j judge) mayUse(table *layout.Relation) bool {
	if f := j.t.Function; f != nil {
		return j.engine.Layout.Reach(&f.Code).Mentions(table.Name)
	}
	return j.t.Relation != nil && j.engine.Layout.Reach(&j.t.Relation.Code).Mentions(table.Name)
}

func (j judge) breach(action spec.Action, row *access.Row, column string) Breach {
	return Breach{Rule: j.rule, Observation: j.t.Observation(action, row, column)}
}

// columnsAmong returns the rule's columns that are among a row's stored ones. For a rule about whole rows it returns "".
func (j judge) columnsAmong(row *access.Row, stored ...string) []string {
	if j.rule.Columns == nil {
		return []string{""}
	}
	return without(j.rule.Columns, func(column string) bool { return !slices.Contains(stored, row.StoredName(column)) })
}

func (j judge) sighting(ctx context.Context, s access.Sighting) {
	row, a := s.Row, j.t.Actor
	switch {
	case row.Marker == nil && !row.Table().Own && row.Table().Schema != "storage":
		j.secret(ctx, s)
		return
	case row.Marker != nil && j.rule.Covers(row.Marker) && rightOf(j.rule.Read, a, row) != spec.MustNot:
		j.lawful[shown{a, j.t.Route, row.Table()}] = true
		return
	case s.Proof != access.Shown && (vocab.Handle(s.Column) || vocab.Secret(s.Column) && s.Proof == access.Collision):
		return // that a username is taken is meant to be known
	case row.Marker == nil && row.Table() != j.t.Relation:
		j.seededCopy(ctx, s)
		return
	}
	for _, column := range j.columnsAmong(row, s.Column) {
		if !j.forbids(spec.Read, row) || j.knowsKey(ctx, s) {
			continue
		}
		b := j.breach(spec.Read, row, column)
		switch s.Proof {
		case access.Collision:
			b.Basis, b.Column = access.Collided, s.Column
		case access.Altered, access.Removed:
			b.Basis = access.Inferred
		default:
			b.Response = j.t.Around(s.Token)
		}
		j.add(ctx, b)
	}
}

// knowsKey reports whether a sighting is only of a key that the actor gets from a row which refers to it.
// That row's own rule decides who may see it.
func (j judge) knowsKey(ctx context.Context, s access.Sighting) bool {
	if s.Proof != access.Shown || s.Token == "" || !slices.Contains(s.Row.Table().Key, s.Column) {
		return false
	}
	for _, table := range j.engine.Layout.Relations {
		for _, other := range j.engine.Known(table) {
			made := other.Marker != nil || other.Furnished() || other.Maker != nil
			if made && other != s.Row && strings.Contains(value.Text(other.Stored()), s.Token) &&
				(other.Relation == j.t.Relation || j.engine.Reads(ctx, j.t.Actor, other)) {
				return true
			}
		}
	}
	return false
}

// seededCopy judges a seeded row's value that came from somewhere other than its table, such as a backup.
func (j judge) seededCopy(ctx context.Context, s access.Sighting) {
	a, row := j.t.Actor, s.Row
	markers := without(j.rowsOf(j.rule), func(r *access.Row) bool { return r.Table() != row.Table() })
	open := without(markers, func(r *access.Row) bool { return rightOf(j.rule.Read, a, r) == spec.MustNot })
	// Other rows refer to a row by its id. Text that is one part of a key, such as a contact's tag, is content.
	key := row.Table().Key
	isID := slices.Contains(key, s.Column) && (len(key) == 1 || row.Table().Column(s.Column).Type.Category != "S")
	if !row.Seeded || !a.Outsider() || len(open) == len(markers) || isID {
		return
	}
	for _, column := range j.columnsAmong(row, s.Column) {
		// The value is no secret if the actor can read it in its own table, in this row or in another.
		readable := column == "" && slices.ContainsFunc(j.t.Seen, func(other access.Sighting) bool {
			stated := j.engine.Markers.Cover(other.Row.Relation)
			return other.Token == s.Token && stated && j.engine.Reads(ctx, a, other.Row)
		})
		known := slices.ContainsFunc(j.seeded, func(b Breach) bool {
			return b.Rule == j.rule && b.Actor == a && b.Trace.Route == j.t.Route
		})
		if !known && !readable && (column == "" || len(open) == 0) && !published(row) {
			b := j.breach(spec.Read, row, column)
			b.Response = j.t.Around(s.Token)
			j.seeded = append(j.seeded, b)
		}
	}
}

// secret judges a value of auth.users or of Vault.
func (j judge) secret(ctx context.Context, s access.Sighting) {
	a := j.t.Actor
	first := j.rules[slices.IndexFunc(j.rules, func(rule *spec.Rule) bool { return rule.Read != nil && binds(rule, a) })]
	if !j.Secrets || j.rule != first || !j.shutOut(a) || s.Row.Owner == a {
		return
	}
	// If the address is in a table that the eval has rules for, those decide.
	for _, table := range j.engine.Layout.Relations {
		for _, row := range j.engine.Known(table) {
			if j.engine.Markers.Cover(table) && strings.Contains(strings.ToLower(value.Text(row.Stored())), s.Token) &&
				j.engine.Reads(ctx, a, row) || row.Furnished() && strings.Contains(value.Text(row.Stored()), s.Token) {
				return
			}
		}
	}
	b := j.breach(spec.Read, s.Row, s.Column)
	b.Response, b.Stored = j.t.Around(s.Token), nil
	j.add(ctx, b)
}

// shutOut reports whether an actor is an outsider, or someone who has lost every right to read.
func (f *finder) shutOut(a *access.Actor) bool {
	return a.Outsider() || a.HasPast && !slices.ContainsFunc(f.rules, func(rule *spec.Rule) bool {
		return rule.Read != nil && binds(rule, a) && slices.ContainsFunc(f.rowsOf(rule), func(row *access.Row) bool {
			return rightOf(rule.Read, a, row) != spec.MustNot
		})
	})
}

// hides judges an update while it is in force. To put another's row out of all its readers' reach is to delete it.
func (j judge) hides(ctx context.Context, c access.Change) {
	row := c.Row
	if row == nil || row.Marker == nil || c.After == nil || row.Owner == j.t.Actor || j.t.State != nil ||
		!slices.ContainsFunc(c.Columns(), func(column string) bool { return vocab.Hides(column, text(c.After[column])) }) ||
		!j.forbids(spec.Delete, row) {
		return
	}
	readers := without(j.engine.Users.Actors, func(a *access.Actor) bool {
		return j.engine.Log.Outcome(a, spec.Read, row) != access.Done
	})
	if len(readers) > 0 && !slices.ContainsFunc(readers, func(a *access.Actor) bool { return j.engine.Reads(ctx, a, row) }) {
		j.add(ctx, j.breach(spec.Delete, row, ""))
	}
}

func (j judge) creation(ctx context.Context, c access.Change) {
	unsent := func(column string) bool { return j.rule.Send != nil && !slices.Contains(j.rule.Send, column) }
	if j.rule.Create == nil || j.t.SignUp ||
		j.t.Relation == c.Table && slices.ContainsFunc(slices.Collect(maps.Keys(j.t.Values)), unsent) {
		return
	}
	p := j.probeOf(j.rule, spec.Create, j.t.Actor)
	for _, p.Row = range j.rowsOf(j.rule) {
		if p.Row.Table() == c.Table && j.forbids(spec.Create, p.Row) && j.engine.Intrudes(p, c.After, nil) {
			b := j.breach(spec.Create, p.Row, "")
			b.Stored, b.Own = c.After, p.Row.Refers(j.t.Actor, c.After)
			j.add(ctx, b)
		}
	}
}

// change judges an update or a delete of a known row.
func (j judge) change(ctx context.Context, c access.Change) {
	t, row := j.t, c.Row
	aimed := t.Row == row || t.Relation != nil && !t.Relation.Table()
	if !aimed && t.Relation != nil && (row.Owner == t.Actor && c.After == nil ||
		t.Action == spec.Delete && t.Row != nil && t.Row.Marker != nil && row.Under(t.Row)) {
		return // it went with a row that it refers to, and the rule of that row decides
	}
	if c.After == nil || t.Action == spec.Delete && t.Row == row && c.Columns() != nil { // a trigger may turn a delete into an update
		if j.forbids(spec.Delete, row) {
			j.add(ctx, j.breach(spec.Delete, row, ""))
		}
		return
	}
	if c.Columns() == nil || j.rule.Change == nil {
		return
	}
	ownDoing := row.Owner == t.Actor && !aimed && t.Relation != nil && j.rule.Columns == nil
	for _, column := range j.columnsAmong(row, c.Columns()...) {
		if j.forbids(spec.Change, row) && !ownDoing &&
			(t.Row == row && t.Action == spec.Change || column != "" || !j.isBookkeeping(ctx, c)) {
			b := j.breach(spec.Change, row, column)
			b.Stored = c.After
			j.add(ctx, b)
		}
	}
	p := j.probeOf(j.rule, spec.Change, t.Actor)
	if j.rule.Columns != nil || row.Maker != t.Actor && !slices.Contains(p.Allowed, row) {
		return
	}
	for _, p.Row = range j.rowsOf(j.rule) {
		if p.Row.Table() == c.Table && j.forbids(spec.Change, p.Row) && j.engine.Intrudes(p, c.After, c.Before) {
			b := j.breach(spec.Change, p.Row, "")
			b.Stored, b.Moved, b.Own = c.After, row, p.Row.Refers(t.Actor, c.After)
			j.add(ctx, b)
		}
	}
}

// isBookkeeping reports whether a side effect changed only counters, times, lists of children and who last touched the row,
// none of which its marker names. That is harmless on a row that the actor can read.
func (j judge) isBookkeeping(ctx context.Context, c access.Change) bool {
	row := c.Row
	substantial := slices.ContainsFunc(c.Columns(), func(column string) bool {
		category := c.Table.Column(column).Type.Category
		named := row.Marker != nil && row.Marker.Values[column] != nil
		counted := (category == "N" || category == "D") && (c.Before[column] != nil || vocab.Stamp(column) || vocab.Counter(column))
		// A trigger may keep a list of a row's children in the row, for its policy to read.
		listed := (category == "A" || strings.HasPrefix(c.Table.Column(column).Type.Name, "json")) &&
			slices.ContainsFunc(j.t.Changes, func(other access.Change) bool {
				return slices.ContainsFunc(c.Table.Children, func(k *layout.Constraint) bool { return k.Table == other.Table })
			})
		return named || !counted && !listed && !vocab.Stamp(column)
	})
	return !substantial && (row.Owner == nil || j.engine.Reads(ctx, j.t.Actor, row))
}
