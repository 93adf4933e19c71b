package diff

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
)

// difference is a deed that a request did on one side, and not on the other.
type difference struct {
	deed
	at      target
	by      *side
	trace   *access.Trace
	counter *access.Trace  // the same request on the other side; nil if it has no such route or column
	setting setting        // the other side's
	stands  *cast.Standing // see standing
}

// tier is 0 for a single request, 1 for one in a state, and 2 for a sequence.
func (d *difference) tier() int {
	if d.trace.Before != nil {
		return 2
	} else if d.shown().State != nil {
		return 1
	}
	return 0
}

// shown returns the trace that has the whole setting. Only one side has a state of a column that the other lacks.
func (d *difference) shown() *access.Trace {
	if d.trace.State == nil && d.counter != nil && d.counter.State != nil {
		return d.counter
	}
	return d.trace
}

// judged holds what compareAccess has found so far.
type judged struct {
	*comparison
	differences []*difference
	broken      []*difference
	readable    map[reading]map[deed]target
}

// reading is a request for all of a relation.
type reading struct {
	state    *access.State
	last     *access.Trace
	actor    *access.Actor
	relation *layout.Relation
}

// compareAccess reports the access that is gained and lost, and the requests that break.
func (c *comparison) compareAccess(ctx context.Context, batches []*batch) {
	j := &judged{comparison: c, readable: map[reading]map[deed]target{}}
	c.findDerived()
	deeds := map[*access.Trace]map[deed]target{}
	list := func(s *side, traces []*access.Trace) {
		for _, t := range traces {
			deeds[t] = s.deeds(t)
			s.remember(t, deeds[t])
		}
	}
	list(c.base, c.base.Traces)
	list(c.head, c.head.Traces)
	for _, b := range batches {
		if b.whole {
			list(b.origin.other, b.repeats)
		}
	}
	c.unchanged, c.repeats = map[*access.Trace]bool{}, map[*access.Trace]*access.Trace{}
	var all []*difference
	for _, b := range batches {
		s := b.origin
		for i, t := range b.traces {
			var repeat *access.Trace
			if b.places[i] >= 0 && b.places[i] < len(b.repeats) {
				repeat = b.repeats[b.places[i]]
			}
			if c.repeats[t] = repeat; deeds[repeat] == nil {
				deeds[repeat] = s.other.deeds(repeat)
			}
			found := len(all)
			for d, at := range deeds[t] {
				// In another setting, only what the setting gave can be compared.
				given := s.planted[t.Actor][d] == nil && (d.row != nil || d.verb == spec.Create)
				if _, both := deeds[repeat][d]; !both && (b.whole || given) {
					all = append(all, &difference{deed: d, at: at, by: s, trace: t, counter: repeat, setting: b.setting})
				}
			}
			for d, at := range deeds[repeat] {
				if _, both := deeds[t][d]; !both && b.whole {
					own := setting{t.State, t.Before}
					all = append(all, &difference{deed: d, at: at, by: s.other, trace: repeat, counter: t, setting: own})
				}
			}
			c.unchanged[t] = b.whole && len(all) == found && len(deeds[t]) > 0
			// The order of a map must not choose the request that is shown.
			slices.SortFunc(all[found:], func(a, b *difference) int {
				return cmp.Or(cmp.Compare(a.verb, b.verb), cmp.Compare(a.at.String(), b.at.String()), cmp.Compare(a.value, b.value))
			})
			if !s.isHead && b.whole && repeat != nil && len(deeds[t]) > 0 && t.Response.OK() && !repeat.Response.OK() && !lacked(repeat) {
				j.broken = append(j.broken, &difference{by: s, trace: t, counter: repeat})
			}
		}
	}
	works := map[string]bool{}
	for t, done := range deeds {
		if t != nil && t.Response.OK() && len(done) > 0 && c.head.owns(t) {
			works[fmt.Sprint(t.Route, t.Action)] = true
		}
	}
	j.broken = filter(j.broken, func(d *difference) bool {
		return breaks(d.counter, works[fmt.Sprint(d.counter.Route, d.counter.Action)])
	})
	slices.SortStableFunc(all, func(a, b *difference) int { return a.tier() - b.tier() })
	j.sift(ctx, all, deeds)
	c.reportDifferences(j.differences)
	c.reportBroken(j.broken)
}

func (s *side) owns(t *access.Trace) bool { return slices.Contains(s.Users.Actors, t.Actor) }

// breaks reports whether a request met a fault, and not a refusal. works says that another like it succeeds.
func breaks(t *access.Trace, works bool) bool {
	code := t.Response.Code
	switch class := code[:min(2, len(code))]; {
	case t.Request.ToFunction():
		return !works && t.Response.Status >= http.StatusInternalServerError
	case code == noPrivilege:
		return !works && audit.IsBug(t) && !strings.HasSuffix(t.Response.Message, "schema "+t.Relation.Schema)
	case code == notNullViolation:
		return !slices.Contains(slices.Collect(maps.Values(t.Values)), nil)
	case code == foreignKeyViolation && t.Action == spec.Delete:
		return false
	case class == "22" || class == "23": // the values that were sent may be at fault
		return !works && (class == "22" || code == foreignKeyViolation)
	case code == "PGRST203" || code == "P0002" || code == "P0003":
		return code == "PGRST203" || !works
	default:
		return slices.Contains([]string{"0A", "20", "21", "25", "27", "2F", "38", "39", "3F", "42", "54", "55"}, class)
	}
}

// sift keeps the differences that are news.
func (j *judged) sift(ctx context.Context, all []*difference, deeds map[*access.Trace]map[deed]target) {
	type key struct {
		deed
		actor   *access.Actor
		route   route
		setting string
	}
	seen, failing := map[key]bool{}, map[*access.Trace]bool{}
	for _, b := range j.broken {
		failing[b.trace] = true
	}
	brokenRoute := func(d *difference) bool {
		return !d.by.isHead && d.counter != nil && !d.counter.Response.OK() && slices.ContainsFunc(j.broken, func(b *difference) bool {
			return b.counter.Route == d.counter.Route && b.counter.Response.Code == d.counter.Response.Code
		})
	}
	for _, d := range all {
		simple := key{d.deed, d.trace.Actor, d.trace.Route, ""}
		k := key{d.deed, d.trace.Actor, d.trace.Route, d.when()}
		if seen[simple] || seen[k] || lacked(d.counter) || failing[d.trace] || brokenRoute(d) || j.beside(d, deeds) {
			continue
		}
		if seen[k] = true; !j.already(ctx, d) {
			j.differences = append(j.differences, d)
		}
	}
}

// beside reports whether a difference says nothing of who may do what.
func (j *judged) beside(d *difference, deeds map[*access.Trace]map[deed]target) bool {
	t, s := d.trace, d.by
	onTable := t.Relation != nil && t.Relation.Table()
	effect := onTable && !d.at.direct && d.verb != spec.Read && d.at.side == s // of a trigger or a cascade
	code, wrote := "", false
	if d.counter != nil {
		code, wrote = d.counter.Response.Code, len(d.counter.Changes) > 0
	}
	could := s.other.planted[s.actor(t.Actor)]
	switch {
	case (d.fresh || !s.isHead || d.verb == call) && d.tier() == 2, d.fresh && (!s.isHead || effect || t.Function != nil):
		return true
	case d.row == nil && d.verb != spec.Create && d.verb != call && d.counter == nil: // the planted rows show the same
		return true
	case d.verb == call:
		return s.isHead && d.counter == nil && !t.Function.Definer || code != "" && code != noPrivilege
	case d.verb == spec.Change && d.storedAlike():
		return true
	case d.fresh && s.relation(d.at.table) == nil:
		return d.column != nil && d.verb != spec.Change
	case d.fresh && d.column != nil: // a new column is news only where its row was out of reach
		besides := filter(slices.Collect(maps.Keys(deeds[t])), func(other deed) bool { return !other.fresh })
		return d.verb == spec.Create || slices.ContainsFunc(slices.AppendSeq(besides, maps.Keys(could)), func(other deed) bool {
			return other.verb == d.verb && other.table == d.table && other.row == d.row
		})
	case d.verb == spec.Create && !d.at.direct && (wrote || onTable) && !placing(s.Cast.Table(d.at.table)):
		return true // a log or a notice
	case effect && (!wrote && code != foreignKeyViolation || !s.isHead):
		return true // it follows from the request, which is a difference itself
	case code == notNullViolation && s.isHead, code == foreignKeyViolation && s.namesLoneRow(t):
		return true
	case s.isHead && (strings.HasPrefix(code, "22") || code == checkViolation && s.sendsNewLabel(t)):
		return d.among(could) // only the value is new
	case d.value != "" && d.verb == spec.Create: // where the whole row is refused, its values say no more
		_, created := deeds[d.counter][d.plain()]
		return !created && could[d.plain()] == nil
	}
	return false
}

// among reports whether deeds has this one with any value, done to any row of the same owner's.
func (d deed) among(deeds map[deed][]route) bool {
	for other := range deeds {
		if other.row != nil && d.row != nil && other.row.Owner == d.row.Owner {
			other.row = d.row
		}
		if other == d.plain() {
			return true
		}
	}
	return false
}

// storedAlike reports whether the other side's request reached the row too, and found the value there already.
func (d *difference) storedAlike() bool {
	s, to := d.by, d.by.column(d.at.table, d.at.column)
	return d.counter != nil && to != nil && d.at.change != nil && slices.ContainsFunc(d.counter.Changes, func(c access.Change) bool {
		return c.Table == s.relation(d.at.table) && (c.Row == s.rows[d.at.row] || d.row == nil) && c.After != nil &&
			same(c.After[to.Name], s.names.value(to, d.at.change.After[d.at.column]))
	})
}

func (s *side) namesLoneRow(t *access.Trace) bool {
	for name, val := range t.Values {
		for _, table := range s.Layout.Relations {
			if !s.lone[keyOf(table, val)] {
				continue
			}
			if t.Relation == nil {
				return true
			} else if key, _ := t.Relation.Reference(name); key != nil && key.Target == table {
				return true
			}
		}
	}
	return false
}

// sendsNewLabel reports whether a request stored a label that the other side does not list.
func (s *side) sendsNewLabel(t *access.Trace) bool {
	for _, c := range t.Changes {
		for name, val := range c.After {
			if to := s.column(c.Table, name); to != nil && access.Labels(to) != nil && !same(c.Before[name], val) &&
				slices.Contains(access.Labels(c.Table.Column(name)), value.Text(val)) &&
				!slices.Contains(access.Labels(to), value.Text(s.names.value(to, val))) {
				return true
			}
		}
	}
	return false
}

// already reports whether the actor can do the deed on the other side too, in some other way.
func (j *judged) already(ctx context.Context, d *difference) bool {
	s, other, t := d.by, d.by.other, d.trace
	actor := s.actor(t.Actor)
	if d.fresh || d.verb == call || d.row == nil && d.verb != spec.Create {
		return false
	}
	// A function may want an id that cannot be guessed, so it stands in only for another function.
	replaced := t.Function != nil && d.counter == nil
	if replaced && other.planted[actor][d.deed] != nil {
		return true
	}
	if moved := d.deed; d.at.side == other && d.verb != spec.Read {
		moved.fresh = true // as its column is, where it came from
		return moved.among(other.planted[actor]) || d.tier() > 0 && moved.among(other.later[actor])
	}
	if (replaced && d.tier() > 0 || d.tier() == 2 && len(d.setting.before) < len(t.Before)) && other.later[actor][d.deed] != nil {
		return true
	}
	if d.verb == spec.Read {
		return slices.ContainsFunc(j.showing(d), func(r *layout.Relation) bool {
			for shown := range j.read(ctx, other, reading{d.setting.state, nil, actor, r}, d.setting.before) {
				if shown.row == d.row && shown.table == d.table && (d.column == nil || shown.column == d.column) {
					return true
				}
			}
			return false
		})
	}
	table, c := s.relation(d.at.table), d.at.change
	if d.at.direct && d.counter != nil || c == nil || table == nil || !served(route{Relation: table}) {
		return false
	}
	step := access.Step{Actor: actor, Route: route{Relation: table}, Action: d.verb, Row: s.rows[d.at.row]}
	var ways []row
	switch d.verb {
	case spec.Delete:
		ways = []row{nil}
	case spec.Change:
		ways = []row{{d.at.column: c.After[d.at.column]}, {}}
		for _, name := range c.Columns() {
			ways[1][name] = c.After[name]
		}
	default:
		ways = []row{maps.Clone(c.After)}
	}
	return slices.ContainsFunc(ways, func(values row) bool {
		step.Values = s.values(d.at.table, values)
		maps.DeleteFunc(step.Values, func(name string, _ any) bool {
			return table.Column(name).Fixed || d.verb == spec.Create && !slices.Contains(table.Grants[actor.Role].Insert, name)
		})
		traces, _ := other.Repeat(ctx, d.setting.state, d.setting.before, []access.Step{step}, nil)
		if len(traces) == 0 {
			return false
		}
		_, did := other.deeds(traces[0])[d.deed]
		return did
	})
}

// showing returns the other side's tables and views that may show what a difference read.
func (j *judged) showing(d *difference) (relations []*layout.Relation) {
	s, other := d.by, d.by.other
	table := d.at.table
	if d.at.side == s {
		table = s.relation(table)
	}
	relations = []*layout.Relation{table}
	for _, r := range s.runs(d.trace.Route).Relations {
		relations = add(relations, s.relation(r))
	}
	for _, r := range other.Layout.Relations {
		if !r.Table() && slices.Contains(other.Program.View(r).Relations, table) {
			relations = add(relations, r)
		}
	}
	if !s.isHead && d.column != nil { // a migration may have moved it
		relations = add(relations, filter(other.Layout.Relations, func(r *layout.Relation) bool { return other.relation(r) == nil })...)
	}
	return filter(relations, func(r *layout.Relation) bool { return r != nil && len(r.Columns) > 0 && served(route{Relation: r}) })
}

func (j *judged) read(ctx context.Context, s *side, r reading, before []*access.Trace) map[deed]target {
	if len(before) > 0 {
		r.last = before[len(before)-1]
	}
	if j.readable[r] == nil {
		step := access.Step{Actor: r.actor, Route: route{Relation: r.relation}, Action: spec.Read}
		traces, _ := s.Repeat(ctx, r.state, before, []access.Step{step}, hidden)
		j.readable[r] = s.deeds(first(traces, func(*access.Trace) bool { return true }))
	}
	return j.readable[r]
}

// findDerived notes the new columns that a migration fills from other tables, with values that no token can be traced in.
func (c *comparison) findDerived() {
	c.head.derived = map[place][]*layout.Relation{}
	for _, table := range filter(c.head.Layout.Relations, func(r *layout.Relation) bool { return r.Own && r.Table() }) {
		for _, s := range filter(c.edits, func(s statement) bool { return s.fills() && s.code.Mentions(table.Name) }) {
			sources := filter(c.base.Layout.Relations, func(r *layout.Relation) bool {
				return (r.Own && r.Table() || r == c.base.Layout.Users() && s.code.Mentions("auth")) && s.code.Mentions(r.Name) &&
					c.base.relation(r) != table
			})
			for _, column := range table.Columns {
				key, _ := table.Reference(column.Name)
				untraced := strings.ContainsAny(column.Type.Category, "NBE") || access.Labels(column) != nil ||
					s.code.Mentions(column.Name) && (column.Type.Category == "D" || strings.HasPrefix(column.Type.Name, "json"))
				if p := (place{table.String(), column.Name}); untraced && key == nil && !slices.Contains(table.Key, column.Name) &&
					c.head.column(table, column.Name) == nil && (c.head.relation(table) == nil || s.code.Mentions(column.Name)) {
					c.head.derived[p] = add(c.head.derived[p], sources...)
				}
			}
		}
	}
}

// compareBuckets reports the buckets that are made public or private. No policy guards a public one's files.
func (c *comparison) compareBuckets(ctx context.Context) {
	if c.Head.Plain != nil {
		return
	}
	read := func(s *side) (public map[string]bool) {
		s.store.must(ctx, &public, "select json_object_agg(id, coalesce(public, false)) from storage.buckets")
		return public
	}
	was, now := read(c.base), read(c.head)
	for _, id := range slices.Sorted(maps.Keys(now)) {
		public, existed := was[id]
		if public == now[id] {
			continue
		}
		before, after := c.base.PublicFile(ctx, id, ""), c.head.PublicFile(ctx, id, "")
		change := Change{
			Kind: Gained, Fails: existed, Object: spec.BucketPrefix + id, Personas: []string{spec.Anon}, Persona: after.Persona,
			Steps: []string{after.Request},
			After: after.Response, Cause: "the bucket " + id,
			Says: fmt.Sprintf("The new bucket %s is public, so anyone who has a file's address can download it.", id),
		}
		if existed {
			change.Before = before.Response
			change.Says = fmt.Sprintf("The bucket %s is now public, so anyone who has a file's address can download it.", id)
		}
		for is, was := range c.head.rows {
			change.Fails = change.Fails || is.Bucket() == id && was.Bucket() != id // a migration moved files to it
		}
		if public {
			change.Kind, change.Fails, change.Says = Lost, false, fmt.Sprintf("The bucket %s is no longer public.", id)
		}
		c.locate(&change, "buckets", id)
		c.placeBucket(&change, id)
		c.add(change, "download:"+change.Object, fmt.Sprint(existed))
	}
}
