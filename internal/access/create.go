package access

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/access/spec"
)

// write makes an attempt on row's table. A marker that merely stands in its way is
// removed, and it is made again: a conflict or a dependent row is no refusal.
func (l *Lab) write(ctx context.Context, a *Actor, req Request, row *Row, inTheWay ...*Row) *result {
	at := attempt{Request: req, only: row.home}
	if slices.ContainsFunc(inTheWay, func(r *Row) bool {
		return r.Owner != a && slices.ContainsFunc(r.links, func(k link) bool { return k.implicit })
	}) && (l.Survey || !l.shares(ctx, inTheWay[0].Owner, append([]*Row{row}, inTheWay...))) {
		at.viewer = inTheWay[0].Owner
	}
	for {
		r := l.try(ctx, a, at)
		switch {
		case r.Code == "23505" && len(at.without) < len(inTheWay):
			at.without = inTheWay[:len(at.without)+1]
		case r.Code == "23503" && req.Method != http.MethodPost && at.childless == nil && len(row.home.Children) > 0:
			at.childless = row
		default:
			return r
		}
	}
}

// shares reports whether a can read one of rows that is another's. That a sees a new row then does not make it theirs.
func (l *Lab) shares(ctx context.Context, a *Actor, rows []*Row) bool {
	return a != nil && slices.ContainsFunc(rows, func(r *Row) bool {
		return r.Owner != a && l.read(ctx, a, r, slices.DeleteFunc(slices.Clone(l.stored[r.home]), func(own *Row) bool { return own.Owner != a })).outcome == Done
	})
}

// post asks for nothing back: that would take the read policy too, and its refusal would hide an open insert.
func (l *Lab) post(ctx context.Context, a *Actor, like *Row, values object, alsoInTheWay ...*Row) *result {
	inTheWay := append([]*Row{like}, alsoInTheWay...)
	for _, other := range l.stored[like.home] {
		if other.Owner == like.Owner && !slices.Contains(inTheWay, other) {
			inTheWay = append(inTheWay, other)
		}
	}
	return l.write(ctx, a, on(http.MethodPost, like.Relation, values), like, inTheWay...)
}

// A policy can be stricter than the table, so a value that is unusual gives way to plainer ones.
const mostShifts = 3

// narrow keeps the columns that the rule sends, if it names any.
func (j *judge) narrow(values object) object {
	if j.stated.Send != nil {
		maps.DeleteFunc(values, func(column string, _ any) bool { return !slices.Contains(j.stated.Send, column) })
	}
	return values
}

// asSelf returns values with a in the place of row's owner.
func asSelf(values object, row *Row, a *Actor) object {
	return naming(values, row, a, func(k link) bool { return k.user == row.Owner })
}

// naming returns values with a in the place of the users that some of row's links lead to.
func naming(values object, row *Row, a *Actor, some func(link) bool) object {
	values = maps.Clone(values)
	for _, k := range row.links {
		if k.row == nil && some(k) && a != nil && a.ID != "" && !k.implicit {
			self := map[bool]string{true: a.Email, false: a.ID}[k.value == k.user.Email]
			values[k.column] = strings.ReplaceAll(spec.String(values[k.column]), k.value, self)
		}
	}
	return values
}

// create is for one who is allowed. It sends what the marker names and no more, as the application would.
func (j *judge) create(ctx context.Context, a *Actor, row *Row) probe {
	var first *result
	for shift := range mostShifts {
		values := j.narrow(j.another(row, shift))
		if !j.Survey && row.Owner != nil {
			maps.DeleteFunc(values, func(column string, _ any) bool { _, named := row.Marker.Values[column]; return !named })
		}
		// The member that row names is one already, and their rights may rest on that very row.
		variants := []object{values, asSelf(values, row, a), j.narrow(naming(values, row, j.Actor(spec.Stranger), row.mentions))}
		if j.Survey || row.Owner == nil {
			variants = slices.Concat(variants, []object{pick(values, row.Relation.Grants[a.role].Insert)}, j.pleasing(values, row, a))
		}
		for _, v := range distinct(variants) {
			r := j.post(ctx, a, row, v)
			if first == nil {
				first = r
			}
			for _, stored := range r.created[row.home] {
				if row.Owner != a || !slices.ContainsFunc(row.links, func(k link) bool { return !k.implicit && !row.mentions(k) && !row.holds(stored, k) }) {
					return probe{outcome: Done, result: r, stored: stored}
				}
			}
		}
		if len(row.samples) == 0 || len(row.Relation.Grants[a.role].Insert) == 0 {
			break
		}
	}
	return judged(first)
}

// forge is for one who is not allowed. It tries each way to have a row stored as if it were row.
func (j *judge) forge(ctx context.Context, a *Actor, row *Row) probe {
	insertable := row.Relation.Grants[a.role].Insert
	var first, failed *result
	for shift := range mostShifts {
		whole := j.narrow(j.another(row, shift))
		for _, v := range distinct(j.forgeries(whole, a, row, shift)) {
			if len(insertable) > 0 { // a column that is not granted would be the only reason to refuse
				v = maps.Clone(v)
				maps.DeleteFunc(v, func(column string, _ any) bool { return !slices.Contains(insertable, column) })
			}
			r := j.post(ctx, a, row, v, j.permitted(a, row)...)
			if r.Denied() && strings.Contains(r.Message, "sequence") {
				r = j.post(ctx, a, row, withIDs(v, row.Relation), j.permitted(a, row)...)
			}
			for _, stored := range r.created[row.home] {
				if j.lands(a, row, stored, nil, r.seen) && !j.onlyAsSelf(ctx, a, row, v, stored) {
					return probe{outcome: Done, result: r, stored: stored}
				}
			}
			if first == nil {
				first = r
			}
			if !r.OK() && !r.Denied() && failed == nil {
				failed = r
			}
			if len(insertable) == 0 {
				return judged(r)
			}
		}
		// Plainer values can matter only to a policy or a trigger that looks at them.
		guards := layout.Join(row.Relation.Guards("a"), j.Layout.Fired(row.home))
		if !slices.ContainsFunc(slices.Collect(maps.Keys(row.samples)), guards.Mentions) && failed == nil {
			break
		}
	}
	if failed == nil {
		return probe{outcome: Refused, result: first}
	}
	// The error is a refusal only if the row itself is good: someone allowed can store it.
	for _, control := range j.controls(row) {
		for shift := range mostShifts {
			if len(j.post(ctx, control, row, j.narrow(j.another(row, shift))).created[row.home]) > 0 {
				return probe{outcome: Refused, result: first}
			}
		}
	}
	if first.Denied() && j.stated.Send == nil && failed.Code != "42P17" { // the whole row was refused outright, and only a guess at another failed
		return probe{outcome: Refused, result: first}
	}
	return probe{result: failed}
}

// onlyAsSelf reports whether the insert policy took values only because stored has a's own id or email. See Options.SelfSigned.
func (j *judge) onlyAsSelf(ctx context.Context, a *Actor, row *Row, values, stored object) bool {
	if !j.SelfSigned || row.Owner != nil || a.ID == "" {
		return false
	}
	other, forged := j.victims(a)[0], maps.Clone(values)
	signed := slices.DeleteFunc(slices.Clone(row.Relation.Named(row.Relation.Guards("a"))), func(name string) bool { return stored[name] != a.ID && stored[name] != a.Email })
	if len(signed) == 0 || other.ID == "" {
		return false
	}
	for _, name := range signed {
		forged[name] = map[bool]string{true: other.ID, false: other.Email}[stored[name] == a.ID]
	}
	r := j.post(ctx, a, row, forged)
	return r.Denied() || r.OK() && !slices.ContainsFunc(r.created[row.home], func(now object) bool {
		return slices.ContainsFunc(signed, func(name string) bool { return now[name] != stored[name] })
	})
}

// judged is a result that stored nothing, where there is no control to compare it with.
func judged(r *result) probe {
	if r.OK() || r.Denied() {
		return probe{outcome: Refused, result: r}
	}
	return probe{result: r}
}

// controls are those who may do the action to row.
func (j *judge) controls(row *Row) []*Actor {
	return append(slices.DeleteFunc(slices.Clone(j.Actors), func(a *Actor) bool { return j.right(a, row) == spec.MustNot }), j.service)
}

func (j *judge) forgeries(whole object, a *Actor, row *Row, shift int) []object {
	marked := maps.Clone(whole)
	for _, k := range row.links {
		if k.implicit && !k.within && j.stated.Send == nil {
			marked[k.column] = k.value
		}
	}
	self := asSelf(whole, row, a)
	guest := j.narrow(naming(whole, row, a, func(k link) bool { return k.user != row.Owner })) // as one who shares it with themselves
	variants := slices.Concat([]object{whole, self, marked, guest}, j.pleasing(whole, row, a), j.pleasing(self, row, a), j.pleasing(guest, row, a))
	// A row of one's own, with one link at a time led to the other's.
	if own := j.permitted(a, row); len(own) > 0 && own[0].Relation == row.Relation {
		values := j.narrow(j.another(own[0], shift))
		for _, k := range row.links {
			variants = append(variants, j.narrow(relink(values, own[0], k)))
		}
	}
	return variants
}

// pleasing returns variants of values that an insert policy might ask for: the
// caller's id in a column, a flag the other way, a status that it names.
func (j *judge) pleasing(values object, row *Row, a *Actor) (variants []object) {
	guards := row.Relation.Guards("a")
	var columns []string
	var options [][]any
	var sizes []int
	for _, name := range row.Relation.Named(guards) {
		c := row.Relation.Column(name)
		if c.Fixed || slices.ContainsFunc(row.links, func(k link) bool { return k.column == name && !k.implicit }) {
			continue
		}
		var list []any
		switch {
		case c.Type.Category == "B":
			list = []any{true, false}
		case c.Type.Name == "uuid" && a.ID != "" && !slices.Contains(row.Relation.Key, name):
			list = []any{a.ID}
		case c.Type.Category == "S" && a.ID != "" && (guards.Mentions("uid") || guards.Mentions("jwt") || guards.Mentions("email")) && len(guards.Compared(name)) == 0:
			list = []any{a.ID, a.Email}
		}
		for _, constant := range guards.Compared(name) {
			if c.Type.Category == "S" || c.Type.Category == "N" || slices.Contains(c.Type.Labels, constant) {
				list = append(list, constant)
			}
		}
		if list != nil {
			// The last option leaves the column as it is.
			columns, options, sizes = append(columns, name), append(options, list), append(sizes, len(list)+1)
		}
	}
	const most = 12
	for choice := range sample.Choices(sizes) {
		v := maps.Clone(values)
		for i, name := range columns {
			if choice[i] < len(options[i]) {
				v[name] = options[i][choice[i]]
			}
		}
		if variants = append(variants, j.narrow(v)); len(variants) == most {
			break
		}
	}
	return variants
}

// withIDs gives the serial columns values, for a caller who may not use their sequences.
func withIDs(values object, r *layout.Relation) object {
	values = maps.Clone(values)
	for _, c := range r.Columns {
		if c.Sequence != "" && !c.Fixed {
			values[c.Name] = json.Number(strconv.Itoa(leastScattered - 1))
		}
	}
	return values
}

func distinct(variants []object) (kept []object) {
	for _, v := range variants {
		if !slices.ContainsFunc(kept, func(k object) bool { return reflect.DeepEqual(k, v) }) {
			kept = append(kept, v)
		}
	}
	return kept
}

// lands reports whether a row that a stored is one that a may not: it is in row's
// account. If it was moved, before is what it had been. seen says that row's owner can see it.
func (j *judge) lands(a *Actor, row *Row, stored, before object, seen bool) bool {
	permitted := j.permitted(a, row)
	anyOwner := j.who.ByOwner()
	if before == nil && (a.ID == "" || j.stated.Rows == nil && !anyOwner && len(permitted) == 0) {
		return true // a has no account of their own to put a row in
	}
	declared := slices.ContainsFunc(row.links, func(k link) bool { return !k.implicit && k.user == row.Owner })
	telling := false
	for _, k := range row.links {
		switch {
		case row.mentions(k), anyOwner && k.user != row.Owner: // anyone's own row may refer to that
		case slices.ContainsFunc(permitted, func(own *Row) bool { return own.holds(own.stored, k) }):
		case j.Survey && k.row != nil && j.signs(a, row, stored) && j.Tried(a, spec.Read, k.row) == Done:
			telling = true // a comment of one's own, on a post that one can read
		default:
			if telling = true; row.holds(stored, k) && (before == nil || !row.holds(before, k)) && (!k.implicit || !declared || seen) {
				return true
			}
		}
	}
	if telling || before != nil {
		return false
	}
	// No link tells row from those that a may make, so its plain values must.
	for column, value := range row.Marker.Values {
		if text := spec.String(value); len(permitted) > 0 && !strings.Contains(text, "$") && spec.String(stored[row.storedName(column)]) != text {
			return false
		}
	}
	return true
}

// signs reports whether stored names a in a column where row names its owner.
func (j *judge) signs(a *Actor, row *Row, stored object) bool {
	return slices.ContainsFunc(row.links, func(k link) bool {
		return row.Owner != nil && k.user == row.Owner && k.value == row.Owner.ID && spec.String(stored[row.storedName(k.column)]) == a.ID
	})
}
