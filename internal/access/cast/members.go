package cast

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access/vocab"
)

// ranks returns a membership's roles. One that has none has the one role "".
func (m *Membership) ranks() []string {
	if m.Role == nil {
		return []string{""}
	}
	return m.Role.Ranks
}

func (m *Membership) top() string { return m.ranks()[len(m.ranks())-1] }

// title is what someone with a role is called.
func (m *Membership) title(role string) string {
	switch role {
	case "true":
		return strings.TrimPrefix(m.Role.Column, "is_")
	case "", "false":
		return "member"
	}
	return role
}

// noun is what the scope is called.
func (m *Membership) noun() string {
	if m.Scope.Target == nil {
		return strings.Join(slices.DeleteFunc(vocab.Tokens(m.Scope.Columns[0]), func(w string) bool { return w == "id" }), " ")
	}
	return strings.Join(vocab.Tokens(m.Scope.Target.Name), " ")
}

// via is what code must read to tell a member from others.
func (m *Membership) via() []field {
	if m.Table.Profile {
		return []field{m.Table.field(m.Scope.Columns[0]), m.Table.field(cmp.Or(m.Role, &Role{Column: m.Scope.Columns[0]}).Column)}
	}
	return []field{m.Table.field("")}
}

// join makes p a member of a side's scope, and a member at the lowest role of the scopes around it.
func (b *builder) join(p *Persona, m *Membership, side, role string, values map[string]any) {
	name := m.title(role)
	if values != nil || side == B {
		name = p.Name
	}
	b.seat(p, m.Table, seat{name: name, side: side, role: m.Role, rank: role, values: values})
	if m.Scope.Target != nil {
		b.joinAround(p, m.Scope.Target, side)
	}
}

// joinAround makes p a member, at the lowest role, of the scopes that t's rows are in.
func (b *builder) joinAround(p *Persona, t *Table, side string) {
	for _, scope := range t.ancestors() {
		if m := b.mainMembership(scope); m != nil && m.Table != t && (side == B || !b.seated(p, m.Table)) {
			b.seat(p, m.Table, seat{name: m.title(m.ranks()[0]), side: side, role: m.Role, rank: m.ranks()[0]})
		}
	}
}

// mainMembership returns the usual way to be in a scope, or nil.
func (s *Schema) mainMembership(scope *Table) (found *Membership) {
	if !scope.Tenant {
		return nil
	}
	for _, t := range s.Tables {
		if m := t.Member; m != nil && m.Scope.Target == scope &&
			(found == nil || vocab.Membership(t.Name) && !vocab.Membership(found.Table.Name)) {
			found = m
		}
	}
	return found
}

func (b *builder) hasRoom() bool { return !b.Few || len(b.Personas) < 8 }

func (b *builder) addMembers(t *Table) {
	m := t.Member
	if m == nil {
		return
	}
	ranks := m.ranks()
	member := func(kind Kind, rank int, is string, words ...string) *Persona {
		p := Persona{Kind: kind, Scope: m, Role: ranks[rank], Rank: rank, Top: rank == len(ranks)-1, Is: is, via: m.via()}
		return b.add(p, words...)
	}
	place := fmt.Sprintf("%s's %s", A, m.noun())
	below := max(len(ranks)-2, 0) // the highest role that a second user can surely hold
	for rank, role := range ranks[:below+1] {
		p := member(Member, rank, fmt.Sprintf("in %s as %s (%s)", place, m.title(role), t.Short()), m.noun(), m.title(role))
		b.join(b.inTenant(p, A, false), m, A, role, nil)
	}

	// A partial index on the scope alone allows one owner.
	high := len(ranks) - 1
	if t.collides(append(slices.Clone(m.Scope.Columns), cmp.Or(m.Role, &Role{}).Column)) {
		high = below
	}
	outermost := m.Scope.Target == nil || !slices.ContainsFunc(m.Scope.Target.ancestors(), isTenant)
	if !b.Few && !t.collides([]string{m.User}) && (outermost || m.Role != nil) {
		is := fmt.Sprintf("in %s as %s, and in %s's as %s", place, m.title(ranks[0]), B, m.title(ranks[high]))
		p := b.inTenant(member(Dual, 0, is, m.noun(), "dual"), B, false)
		b.join(p, m, A, ranks[0], nil)
		b.join(p, m, B, ranks[high], nil)
	}

	ended := b.eachEnding(t, func(word, is string, values map[string]any) {
		p := member(Former, below, fmt.Sprintf("no longer or not yet in %s: %s", place, is), m.noun(), word)
		p.Waiting = waits(t, values)
		b.join(p, m, A, ranks[below], values)
	})
	if ended || b.Few || !outermost || t.Profile || m.Scope.Target == nil {
		return
	}
	var former *Persona
	for _, other := range b.Tables {
		if other.ordinary() && other.main != nil && b.asked(other.field(other.main.Name)) && other.under(m.Scope.Target) {
			if former == nil {
				former = member(Former, 0, "no longer in "+place+", and wrote rows there", m.noun(), "former")
				former.via = nil
			}
			former.via = append(former.via, other.field(other.main.Name))
			b.seat(former, other, seat{name: "former", side: A})
		}
	}
}

// eachEnding calls visit for each state in which a row of t has stopped counting, and reports whether there is one.
func (b *builder) eachEnding(t *Table, visit func(word, is string, values map[string]any)) bool {
	const mostEndings = 4
	n := 0
	for _, c := range t.Columns {
		for _, label := range b.endings(t, c) {
			word := strings.TrimPrefix(strings.TrimSuffix(c.Name, "_at"), "is_")
			if label == "" || label == "false" {
				word = "not " + word
			} else if vocab.Status(c.Name) {
				word = label
			}
			if n++; n <= mostEndings {
				visit(word, fmt.Sprintf("%s.%s is %s", t.Short(), c.Name, cmp.Or(label, "null")),
					map[string]any{c.Name: typed(c, label)})
			}
		}
	}
	return n > 0
}
