package cast

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/value"
)

type object = map[string]any

// planted is the rows that say who is what, as they were before any request. So no step can excuse itself.
type planted struct {
	engine *access.Engine
	rows   map[*Table][]object
	pairs  map[[2]*layout.Relation]bool // see together
}

// Bind reads the rows that were written since an Epoch from before any user was made. Standing needs them.
func (c *Cast) Bind(ctx context.Context, e *access.Engine, epoch string) {
	c.planted = &planted{engine: e, rows: map[*Table][]object{}, pairs: map[[2]*layout.Relation]bool{}}
	for _, t := range c.Tables {
		if t.Owned {
			c.planted.rows[t] = e.DB.Since(ctx, t.Relation, epoch)
		}
	}
}

// Standing returns what an actor is to a known row.
func (c *Cast) Standing(a *access.Actor, row *access.Row) Standing {
	s := c.StandingTo(a, row.Relation, row.Shown())
	if c.Table(row.Relation) == nil && row.Owner != nil && row.Owner.ID == a.ID {
		s.Tie = Owns
	}
	return s
}

// StandingTo returns what an actor is to a row of a table that has these values.
func (c *Cast) StandingTo(a *access.Actor, table *layout.Relation, values map[string]any) (s Standing) {
	if a.ID == "" {
		return s
	}
	p := c.Persona(a)
	if t := c.Table(table); t != nil {
		s = c.stand(a, t, values, 0)
	} else if table.String() == "storage.objects" {
		s = c.standToFile(a, table, values)
	}
	s.Staff = p.Kind == Staff || p.Kind == Claimant && p.claim.name() != "is_anonymous"
	return s
}

// stand follows a row's links, the nearest scope first.
func (c *Cast) stand(a *access.Actor, t *Table, row object, depth int) Standing {
	const deepest = 6
	var around Standing
	for _, k := range t.Parents {
		if parent := c.parent(k, row); parent != nil && depth < deepest {
			if k.Target.Member != nil && k.Target.Member.Scope.Target == nil {
				around = nearer(around, c.membership(a, k.Target.Member, parent))
			} else {
				around = nearer(around, c.stand(a, k.Target, parent, depth+1))
			}
		}
	}
	if m := t.Member; m != nil && m.Scope.Target == nil {
		around = nearer(around, c.membership(a, m, row))
	}
	for _, claimed := range t.Claims {
		around = nearer(around, c.byClaim(a, claimed.Path, value.Text(row[claimed.Column])))
	}
	s := c.inScope(a, t, row, around)

	switch mine := func(column *layout.Column) bool { return column != nil && c.holds(a, t, column, row) }; {
	case s.Tie == Left && (t.Member == nil || !mine(t.main)):
	case mine(t.main) || t.main == nil && t.Tenant && s.Tie == Fellow && s.Top && c.Persona(a).Kind == Owner && s.Scope != nil:
		s.Tie = Owns
	case slices.ContainsFunc(t.Users, mine) || s.Tie == Owns && t.main != nil:
		s.Tie = Named
	case s.Tie == Unrelated && t.main != nil && depth == 0 && (t.Profile || !slices.ContainsFunc(t.ancestors(), isTenant)):
		s = c.toPerson(a, t.Relation, func(other *access.Actor) bool { return c.holds(other, t, t.main, row) })
	}
	return s
}

func isTenant(t *Table) bool { return t.Tenant }

// inScope returns an actor's standing in a row as a scope, given that in the rows that it belongs to.
func (c *Cast) inScope(a *access.Actor, t *Table, row object, around Standing) Standing {
	if !t.Tenant {
		return around
	}
	var s Standing
	for _, members := range c.Tables {
		if m := members.Member; m != nil && m.Scope.Target == t {
			scope := object{}
			for i, column := range m.Scope.Columns {
				scope[column] = row[m.Scope.To[i]]
			}
			s = nearer(s, c.membership(a, m, scope))
		}
	}
	switch {
	case s.Tie == Fellow || s.Tie == Left && around.Tie < Named:
		s.Tie = max(s.Tie, around.Tie)
		return s
	case around.Tie == Fellow:
		around.Tie = Near
	}
	return around
}

// nearer combines standings in two rows that one row belongs to: the closer tie, and the innermost scope.
// Not being in an inner scope outweighs being in the outer one, which a row may refer to as well.
func nearer(a, b Standing) Standing {
	if b.Tie > a.Tie {
		a, b = b, a
	}
	if a.Tie == Fellow && (b.Tie == Near || b.Tie == Left && inside(b.Scope, a.Scope)) {
		return b
	}
	if b.Tie >= Fellow && b.Scope != nil && (a.Scope == nil || inside(b.Scope, a.Scope)) {
		b.Tie = a.Tie
		return b
	}
	return a
}

func inside(a, b *Membership) bool {
	return a != nil && b != nil && a.Scope.Target != nil && a.Scope.Target.under(b.Scope.Target)
}

// membership returns what m makes an actor in the scope whose id is in scope, under m's own column names.
func (c *Cast) membership(a *access.Actor, m *Membership, scope object) (s Standing) {
	for _, row := range c.planted.rows[m.Table] {
		if !c.holds(a, m.Table, m.Table.main, row) || !same(row, m.Scope.Columns, scope, m.Scope.Columns) {
			continue
		}
		found := Standing{Tie: Fellow, Scope: m}
		if m.Role != nil {
			found.Role = c.roleOf(m.Role, row)
			found.Rank = max(0, slices.Index(m.Role.Ranks, found.Role))
		}
		if found.Top = found.Rank == len(m.ranks())-1; c.ended(m.Table, row) {
			found.Tie = Left
		}
		if found.Tie > s.Tie || found.Tie == s.Tie && found.Rank > s.Rank {
			s = found
		}
	}
	if p := c.Persona(a); s.Tie == Unrelated && p.Kind == Former && p.Scope == m {
		if owner := c.planted.engine.Users.Actor(A); owner != nil && c.membership(owner, m, scope).Tie == Fellow {
			return Standing{Tie: Left, Scope: m}
		}
	}
	return s
}

func (c *Cast) roleOf(r *Role, row object) string {
	held := row[r.Column]
	if list, ok := held.([]any); ok && len(list) > 0 {
		held = list[0]
	}
	if r.lookup != nil {
		for _, known := range c.planted.engine.Markers.Rows {
			if known.Relation == r.lookup.Target.Relation && same(row, r.lookup.Columns, known.Shown(), r.lookup.To) {
				held = known.Shown()[r.label]
			}
		}
	}
	return value.Text(held)
}

// ended reports whether a membership or a bond is over, or has not begun.
func (c *Cast) ended(t *Table, row object) bool {
	return slices.ContainsFunc(t.Columns, func(column *layout.Column) bool {
		return slices.ContainsFunc(c.endings(t, column), func(label string) bool {
			text := value.Text(row[column.Name])
			return label == "" && row[column.Name] == nil || label != "" &&
				(text == label || label == past && strings.HasPrefix(text, past))
		})
	})
}

// byClaim returns an actor's standing in the tenant with an id, by the claims that the cast gave them.
func (c *Cast) byClaim(a *access.Actor, path []string, id string) Standing {
	original := cmp.Or(c.planted.engine.Users.Actor(a.Name), a)
	if held := original.Claim(path); held == nil || value.Text(held) != id {
		return Standing{}
	}
	p := c.Persona(a)
	return Standing{Tie: Fellow, Role: p.Role, Rank: p.Rank, Top: p.Kind == Owner || p.Kind == OneFactor}
}

// toPerson returns an actor's standing to a row that only its user ties to anything, such as a profile. Whom they share a scope
// or a bond with counts only if some code reads that together with the row's table.
func (c *Cast) toPerson(a *access.Actor, table *layout.Relation, whose func(*access.Actor) bool) (s Standing) {
	i := slices.IndexFunc(c.planted.engine.Users.Actors, whose)
	if i < 0 {
		return s
	}
	other := c.planted.engine.Users.Actors[i]
	for _, t := range c.Tables {
		if t.Member == nil && !t.Bond && (len(t.Users) < 2 || c.Table(table) == nil || !c.Table(table).Profile) ||
			!c.together(t, table) {
			continue
		}
		for _, row := range c.planted.rows[t] {
			names := func(who *access.Actor) bool {
				return slices.ContainsFunc(t.Users, func(column *layout.Column) bool { return c.holds(who, t, column, row) })
			}
			switch {
			case t.Member != nil && c.holds(other, t, t.main, row):
				s = nearer(s, c.membership(a, t.Member, row))
			case t.Member != nil || !names(a) || !names(other):
			case t.Bond && c.ended(t, row):
				s.Tie = max(s.Tie, Left)
			default:
				s.Tie = max(s.Tie, Fellow)
			}
		}
	}
	return s
}

// together reports whether a policy of table reads t, or a view or a function reads both.
func (c *Cast) together(t *Table, table *layout.Relation) bool {
	if vocab.Invitation(t.Name) {
		return false
	}
	key := [2]*layout.Relation{t.Relation, table}
	if _, known := c.planted.pairs[key]; !known {
		c.planted.pairs[key] = c.reachOf(access.Route{Relation: table}).fields[t.field("")]
		for _, facts := range c.code {
			c.planted.pairs[key] = c.planted.pairs[key] || slices.Contains(facts.Relations, t.Relation) &&
				slices.Contains(facts.Relations, table)
		}
	}
	return c.planted.pairs[key]
}

func (c *Cast) standToFile(a *access.Actor, table *layout.Relation, file object) (s Standing) {
	name := value.Text(file["name"])
	parts := append([]string{name}, strings.Split(name, "/")...)
	for _, f := range c.folders[value.Text(file["bucket_id"])] {
		if f.place < len(parts) {
			if row := c.parent(Link{[]string{""}, f.table, []string{f.column}}, object{"": parts[f.place]}); row != nil {
				s = nearer(s, c.stand(a, f.table, row, 1))
			}
		}
	}
	for _, claim := range c.claims {
		for _, part := range parts {
			if claim.tenant != nil {
				s = nearer(s, c.byClaim(a, claim.path, part))
			}
		}
	}
	// A file in someone's folder is theirs, whoever put it there.
	users := c.planted.engine.Users.Actors
	whose := func(who *access.Actor) bool { return who.ID != "" && strings.Contains(name, who.ID) }
	if !slices.ContainsFunc(users, whose) && (s.Tie != Unrelated || c.folders[value.Text(file["bucket_id"])] == nil) {
		whose = func(who *access.Actor) bool {
			return who.ID != "" && (file["owner_id"] == who.ID || file["owner"] == who.ID)
		}
	}
	if whose(a) && s.Tie != Left {
		s.Tie = Owns
	} else if s.Tie == Unrelated {
		s = c.toPerson(a, table, whose)
	}
	return s
}

// holds reports whether a user column of a row names an actor.
func (c *Cast) holds(a *access.Actor, t *Table, column *layout.Column, row object) bool {
	if list, ok := row[column.Name].([]any); ok {
		return slices.ContainsFunc(list, a.Is) || slices.Contains(list, any(a.Email))
	}
	if k := t.link(column.Name); k != nil && len(k.Columns) == 1 && !k.Target.isUser(k.To[0]) && k.Target.main != nil &&
		k.Target != t {
		if profile := c.parent(*k, row); profile != nil {
			return a.Is(profile[k.Target.main.Name])
		}
	}
	return a.Is(row[column.Name]) || a.ID != "" && row[column.Name] == a.Email
}

// parent returns the row that a link of row leads to, or nil.
func (c *Cast) parent(k Link, row object) object {
	for _, parent := range c.planted.rows[k.Target] {
		if same(row, k.Columns, parent, k.To) {
			return parent
		}
	}
	return nil
}

// same reports whether two rows have the same values, none of them null, in two lists of columns.
func same(a object, inA []string, b object, inB []string) bool {
	for i, column := range inA {
		if a[column] == nil || b[inB[i]] == nil || value.Text(a[column]) != value.Text(b[inB[i]]) {
			return false
		}
	}
	return true
}
