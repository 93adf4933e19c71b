package cast

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
)

const anything = "$" + spec.Any

// addRows adds the markers of every table. Profiles and memberships come first, because a trigger may ask for them.
func (b *builder) addRows() {
	for _, t := range b.Tables {
		b.seatEveryone(t)
	}
	for _, wanted := range []func(*Table) bool{
		func(t *Table) bool { return t.Profile && t.Member != nil },
		func(t *Table) bool { return t.Profile && t.Parents == nil },
		func(t *Table) bool { return t.Member != nil },
		func(*Table) bool { return true },
	} {
		for _, t := range b.Tables {
			if wanted(t) {
				b.visit(t)
			}
		}
	}
}

// seatEveryone gives each persona a profile, if other rows need one to refer to, or if its role is the usual one.
func (b *builder) seatEveryone(t *Table) {
	referred := slices.ContainsFunc(t.Children, func(k *layout.Constraint) bool {
		child := b.Table(k.Table)
		return child != nil && child.isUser(k.Columns[0]) && (b.seats[child] != nil || b.partner[child] != nil) &&
			(!b.madeAtSignUp(t) || !t.isUser(k.To[0]))
	})
	if !t.Profile || t.restricted() || !referred {
		return
	}
	for _, p := range b.Personas {
		if p.Kind == Owner || p.Kind == Stranger || p.Kind == Visitor || p.Same != "" {
			continue
		}
		s := seat{name: "others", side: A}
		if m := t.Member; m != nil {
			if s.role, s.rank = m.Role, m.ranks()[0]; !t.Column(m.Scope.Columns[0]).NotNull {
				s.values = map[string]any{m.Scope.Columns[0]: nil}
			}
		}
		b.seat(p, t, s)
	}
}

// visit adds t's markers, after those that they refer to. Its first is nil while that is being made, which breaks a cycle
// of foreign keys.
func (b *builder) visit(t *Table) {
	if _, started := b.first[t]; started {
		return
	}
	b.first[t] = nil
	for _, k := range t.links {
		if k.Target.Owned && b.follows(t, &k) {
			b.visit(k.Target)
		}
	}
	var first *spec.Marker
	if !t.restricted() {
		if first = b.marker(t, t.Short(), &seat{}); t.Owned {
			first.Owners = []string{A, B}
		}
		b.first[t] = first
		b.offer(t, first, slices.MinFunc)
	}
	for _, s := range b.seats[t] {
		if t.ordinary() && t.collides(slices.DeleteFunc(settled(t, first), func(name string) bool {
			return name == t.main.Name
		})) {
			continue
		}
		m := b.marker(t, t.Short()+"_"+s.name, s)
		if m.Owners = s.holders; first == nil {
			first, m.Owners = m, s.holders[:1]
		}
	}
	if b.first[t] = first; first == nil {
		return
	}
	b.essential[first] = true
	if t.Owned && t.ordinary() && !b.Pair && !b.Few && !t.collides(settled(t, first)) {
		second := b.marker(t, t.Short()+"_2", &seat{})
		second.Owners = first.Owners
		b.offer(t, second, slices.MaxFunc)
	}
}

// offer gives an invitation the lowest role, which its holder might exceed, or the highest, which another might take.
func (b *builder) offer(t *Table, m *spec.Marker, choose func([]string, func(a, b string) int) string) {
	for _, c := range t.Columns {
		if labels := b.labels(t, c); vocab.Invitation(t.Name) && roleName(c.Name) && len(labels) > 1 && t.link(c.Name) == nil {
			m.Values[c.Name] = typed(c, choose(labels, func(x, y string) int { return vocab.Rank(x) - vocab.Rank(y) }))
		}
	}
}

// Vary returns a marker like m with some other values, or nil if m's table cannot hold both. It is not added to the cast.
func (c *Cast) Vary(m *spec.Marker, name string, values map[string]any) *spec.Marker {
	t := c.Table(c.Find(m.Table))
	if t != nil && t.collides(settled(t, m)) {
		return nil
	}
	other := &spec.Marker{Name: name, Table: m.Table, Owners: m.Owners, Values: maps.Clone(m.Values)}
	maps.Copy(other.Values, values)
	return other
}

// settled returns the columns in which a second row like m's could not differ.
func settled(t *Table, m *spec.Marker) (columns []string) {
	for _, c := range t.Columns {
		if key, _ := t.Reference(c.Name); key != nil || m.Values[c.Name] != nil && m.Values[c.Name] != anything {
			columns = append(columns, c.Name)
		}
	}
	return columns
}

// collides reports whether two rows that agree in these columns may break a unique index.
func (t *Table) collides(columns []string) bool {
	return slices.ContainsFunc(t.keys(), func(k *layout.Constraint) bool { return within(k.Columns, columns) })
}

// follows reports whether t's rows get a link. An optional one is left out if it may lead back, unless it is a membership's.
func (b *builder) follows(t *Table, k *Link) bool {
	return t.Column(k.Columns[len(k.Columns)-1]).NotNull || t.Member != nil && t.Member.Scope.Target == k.Target ||
		!leadsTo(k.Target, t, 0)
}

func leadsTo(from, to *Table, depth int) bool {
	return from == to || depth < 4 && slices.ContainsFunc(from.links, func(k Link) bool {
		return k.Target != from && from.Column(k.Columns[0]).NotNull && leadsTo(k.Target, to, depth+1)
	})
}

// marker adds a marker for a seat in t. The zero seat is the row of A and of B.
func (b *builder) marker(t *Table, name string, s *seat) *spec.Marker {
	m := &spec.Marker{Table: t.Short(), Values: map[string]any{}}
	content := 0
	for _, c := range t.Columns {
		value, spare := b.value(t, c, s.side)
		if key, _ := t.Reference(c.Name); value == nil && key == nil && c.Type.Category == "S" && !c.Default && !c.Fixed &&
			(b.namesFile(t, c) || (content == 0 || content == 1 && !c.NotNull) && isContent(c.Name)) {
			value, content = anything, content+1
		}
		if value == nil && c.Required() {
			value = anything
		}
		if value != nil {
			m.Values[c.Name] = value
		}
		if spare {
			m.Spare = append(m.Spare, c.Name)
		}
	}
	if t.Member != nil || t.Bond || t.Global != nil {
		maps.Copy(m.Values, b.inForce(t))
	}
	for _, r := range t.Global {
		if c := t.Column(r.Column); c != nil && r.Ranks != nil && (c.Required() || !t.Profile) {
			m.Values[c.Name] = b.roleValue(t, r, cmp.Or(r.usual, r.Ranks[0]))
		}
	}
	if member := t.Member; member != nil && member.Role != nil {
		m.Values[member.Role.Column] = b.roleValue(t, member.Role, member.top())
	}
	if s.role != nil {
		m.Values[s.role.Column] = b.roleValue(t, s.role, s.rank)
	}
	for column, value := range s.values {
		m.Values[column], m.Spare = value, slices.DeleteFunc(m.Spare, func(name string) bool { return name == column })
	}
	m.Name, b.Markers = b.name(name, "_row"), append(b.Markers, m)
	return m
}

func isContent(column string) bool {
	return has(column, "name", "username", "title", "body", "content", "text", "desc", "description", "subject", "message",
		"note", "label")
}

// namesFile reports whether code compares a column with the name of a stored file.
func (b *builder) namesFile(t *Table, c *layout.Column) bool {
	return slices.ContainsFunc(b.compared[t.field(c.Name)], func(test logic.Test) bool { return isFileName(test.Right) })
}

// value returns a reference for a column that ties a row to a user or a tenant, or nil. side is empty for the owner's own.
// A spare value is dropped if the table refuses the row.
func (b *builder) value(t *Table, c *layout.Column, side string) (value any, spare bool) {
	k, whose := t.link(c.Name), cmp.Or(side, spec.Owner)
	switch {
	case c.Fixed && t.claimed(c.Name) == nil && !b.IsUserID(t.Relation, c.Name):
		return nil, false
	case c == t.main && side != "" && k != nil && len(k.Columns) == 1 && !k.Target.isUser(k.To[0]):
		return anything, false // the engine finds the owner's profile, whichever marker made it
	case c == t.main:
		return b.user(t, c, spec.Owner), false
	case t.isUser(c.Name) && b.partner[t] != nil && b.namesAnother(t, c):
		return b.user(t, c, b.partner[t].Name), true
	case t.isUser(c.Name) && t.Profile && b.holdsEmail(t, c):
		return b.user(t, c, spec.Owner), true
	case t.isUser(c.Name):
		if c.NotNull && (k == nil || has(c.Name, "by")) || b.asked(t.field(c.Name)) && !vocab.Spent(c.Name, A) {
			return b.user(t, c, whose), true
		}
		return nil, false
	case k != nil && k.Target == t && b.first[t] != nil && side == "": // the second row is the child of the first
		return b.reference(k, c.Name, ""), true
	case k != nil && k.Target.Owned && b.follows(t, k):
		value = b.reference(k, c.Name, side)
		return value, value != nil && !c.NotNull && (t.Member == nil || t.Member.Scope.Target != k.Target)
	case t.claimed(c.Name) != nil && !c.Generated:
		return "$" + strings.Join(append([]string{whose, spec.Token}, t.claimed(c.Name)...), "."), false
	case t.Member != nil && t.Member.Scope.Target == nil && t.Member.Scope.Columns[0] == c.Name:
		if side == "" {
			return anything, false
		}
		return b.reference(&Link{[]string{c.Name}, t, []string{c.Name}}, c.Name, side), false
	}
	return nil, false
}

// user returns a reference to a persona, as a user column holds one.
func (b *builder) user(t *Table, c *layout.Column, who string) any {
	var value any = "$" + who
	switch k := t.link(c.Name); {
	case k != nil && k.Target.restricted():
		value = b.reference(k, c.Name, who)
	case k != nil && len(k.Columns) == 1 && b.first[k.Target] == nil && !t.Bond && !b.madeAtSignUp(k.Target):
		return anything // in a cycle, the engine makes the profile
	case k != nil && len(k.Columns) == 1 && !k.Target.isUser(k.To[0]):
		value = cmp.Or(b.reference(k, c.Name, who), any(anything))
	case b.holdsEmail(t, c):
		value = "$" + who + ".email"
	}
	if c.Type.Element != nil {
		return []any{value}
	}
	return value
}

// reference returns a reference to a side's row of a link's target, or nil to leave the column to the engine.
func (b *builder) reference(k *Link, column, side string) any {
	parent, to := b.first[k.Target], k.To[slices.Index(k.Columns, column)]
	if parent == nil || !referable(to) {
		return nil
	}
	parts := []string{side, parent.Name, to}
	if side == "" || side == spec.Owner || k.Target.restricted() {
		parts = parts[1:]
	} else if i := slices.IndexFunc(b.Markers, func(m *spec.Marker) bool {
		return m.Table == parent.Table && slices.Contains(m.Owners, side) && !slices.Contains(b.Given, m)
	}); i >= 0 {
		parts[1] = b.Markers[i].Name
	} else {
		return nil
	}
	if slices.Equal(k.Target.Key, []string{to}) {
		parts = parts[:len(parts)-1]
	}
	return "$" + strings.Join(parts, ".")
}

// roleValue returns what a role's column holds for a rank. A row of a table of roles gets a marker, since its id may vary.
func (b *builder) roleValue(t *Table, r *Role, rank string) any {
	if r.lookup == nil {
		return typed(t.Column(r.Column), rank)
	}
	key := r.lookup.Target.Short() + "_" + rank
	if b.roles[key] == nil {
		m := &spec.Marker{Name: b.name(key, "_row"), Table: r.lookup.Target.Short(),
			Values: map[string]any{r.label: literal(rank)}}
		b.roles[key], b.Markers = m, append(b.Markers, m)
	}
	return "$" + b.roles[key].Name
}
