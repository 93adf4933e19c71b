package diff

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/value"
)

// inherit opens HEAD with BASE's users and rows in the parts of its own cast. The rest of that cast is made, and copied back.
// user_a's rows are given HEAD's new links and columns. user_b's stay as the migrations left them, since real rows would too.
func (c *comparison) inherit(ctx context.Context, d *deployed) (err error) {
	base, head := c.base, c.head
	base.rows, head.rows, base.actors, head.actors = rowPairs{}, rowPairs{}, map[string]string{}, map[string]string{}
	head.migrated = d.read(ctx, d.catalog.userData(), since(d.epoch))
	planting := d.now(ctx)
	if err := c.addRows(ctx, d.store); err != nil {
		return fmt.Errorf("the extra rows fit neither BASE nor HEAD: %w", err)
	}

	var heirs, unclaimed []*access.Heir
	o := c.auditOptions(c.Head)
	o.Inherit = func(f *audit.Fixture) []spec.Persona {
		others := c.inheritUsers(ctx, f.Cast)
		heirs, unclaimed = c.inheritRows(f)
		f.Epoch = d.epoch
		f.Inherit(d.epoch, heirs)
		return others
	}
	if head.Fixture, err = audit.Prepare(ctx, d.World, o); err != nil {
		return err
	}
	for _, h := range unclaimed {
		taken := slices.ContainsFunc(head.Known(head.Layout.Find(h.Marker.Table)), func(r *access.Row) bool {
			return len(r.Table().Key) > 0 && having(r.Stored(), r.Table().Key) == having(h.Stored, r.Table().Key)
		})
		if !taken {
			head.Adopt(ctx, h)
		}
	}
	for _, h := range slices.Concat(heirs, unclaimed) {
		c.pair(h.From, h.Row)
	}
	c.copyBack(ctx, d.read(ctx, d.catalog.tables(), since(planting)))
	return nil
}

func (c *comparison) pair(base, head *access.Row) {
	if base != nil && head != nil {
		c.base.rows[base], c.head.rows[head] = head, base
	}
}

// inheritUsers gives HEAD's personas the users who were the same on BASE, and returns BASE's other personas.
func (c *comparison) inheritUsers(ctx context.Context, now *cast.Cast) (others []spec.Persona) {
	n := c.base.names
	was := filter(c.base.Cast.Personas, func(p *cast.Persona) bool { return c.base.Users.Actor(p.Name) != nil })
	pairs := pairUp(was, now.Personas,
		func(p, q *cast.Persona) bool { return p.Name == q.Name },
		func(p, q *cast.Persona) bool {
			return p.Kind == q.Kind && p.Scope != nil && q.Scope != nil && n.objects[p.Scope.Table.String()] == q.Scope.Table.String() &&
				slices.Contains([]string{p.Role, n.labels[p.Role]}, q.Role) && p.Kind != cast.Former
		})
	for _, p := range was {
		a, q := c.base.Users.Actor(p.Name), cmp.Or(pairs[p], &cast.Persona{Persona: spec.Persona{Name: p.Name}})
		if c.base.actors[p.Name], c.head.actors[q.Name] = q.Name, p.Name; a.ID == "" {
			continue
		}
		if q.AppMetadata != nil && c.Head.Plain == nil {
			c.head.store.must(ctx, nil, fmt.Sprintf("update auth.users set raw_app_meta_data = %s || raw_app_meta_data where id = %s",
				quote.SQL(value.Text(q.AppMetadata)), quote.SQL(a.ID)))
		}
		claims := row{}
		maps.Copy(claims, p.Claims)
		maps.Copy(claims, q.Claims)
		if q.Email = a.Email; len(claims) > 0 {
			q.Claims = claims
		}
		others = append(others, q.Persona)
	}
	return others
}

// inheritRows finds BASE's marker rows in HEAD, and the markers of HEAD's cast that they can stand for.
func (c *comparison) inheritRows(f *audit.Fixture) (heirs, unclaimed []*access.Heir) {
	unclaimed = c.base.heirs(c.base.Markers.Rows, f.Layout, c.head.migrated)
	// Rows that make someone something keep their parts, even if HEAD's cast has other roles for them.
	for _, exactly := range []bool{true, false} {
		for _, m := range f.Cast.Markers {
			to := f.Layout.Find(m.Table)
			t := f.Cast.Table(to)
			for _, owner := range append(slices.Clone(m.Owners), "")[:max(1, len(m.Owners))] {
				i := slices.IndexFunc(unclaimed, func(h *access.Heir) bool {
					return h.Owner == owner && spec.SameTable(h.Marker.Table, m.Table) && (agree(h.Marker, m) || !exactly && placing(t))
				})
				if i < 0 || slices.ContainsFunc(heirs, func(h *access.Heir) bool { return h.Marker == m && h.Owner == owner }) {
					continue
				}
				h := unclaimed[i]
				if owner != cast.B && (f.Cast.Essential(m) || placing(t)) && t != nil {
					h.Renew = renewable(h, h.Marker, m, c.base.names.values(h.From.Table().String(), to, h.From.Stored()))
				}
				h.Marker, heirs, unclaimed = m, append(heirs, h), slices.Delete(unclaimed, i, i+1)
			}
		}
	}
	return heirs, unclaimed
}

// placing reports whether a table's rows say what their users are.
func placing(t *cast.Table) bool {
	return t != nil && (t.Profile || t.Tenant || t.Bond || t.Member != nil || t.Global != nil)
}

// agree reports whether two markers have the same constants where both have one, and for a file the same kind of name.
func agree(was, now *spec.Marker) bool {
	old := was.Constants()
	for column, val := range now.Constants() {
		if had, both := old[column]; both && value.Text(had) != value.Text(val) {
			return false
		}
	}
	return now.Table != files || was.Values["name"] == now.Values["name"]
}

// renewable returns the columns that a marker may set in an inherited row. What a migration wrote there must stay.
func renewable(h *access.Heir, was, now *spec.Marker, before row) func(string) bool {
	return func(column string) bool {
		old, existed := before[column]
		if !existed {
			return h.Stored[column] == nil || h.Owner == cast.A
		}
		return same(old, h.Stored[column]) && value.Text(was.Values[column]) != value.Text(now.Values[column])
	}
}

// heirs finds rows of s among those that the other side stores. Each has its own marker, in the other side's names.
func (s *side) heirs(rows []*access.Row, other *layout.Layout, stored tables) (heirs []*access.Heir) {
	for _, table := range s.Layout.Relations {
		id := table.String()
		to, own := other.Find(s.names.objects[id]), filter(rows, func(r *access.Row) bool { return r.Table() == table })
		if to == nil || !to.Table() {
			continue
		}
		var renamed []row
		for _, r := range own {
			renamed = append(renamed, s.names.values(id, to, r.Stored()))
		}
		places := pairRows(renamed, stored[to.String()], to.Key)
		for i, r := range own {
			if at, found := places[i]; found {
				heirs = append(heirs, s.heir(r, to, stored[to.String()][at]))
			}
		}
	}
	return heirs
}

func (s *side) heir(r *access.Row, to *layout.Relation, stored row) *access.Heir {
	id := r.Table().String()
	h := &access.Heir{From: r, Stored: stored, Columns: s.names.columns[id]}
	h.Marker = &spec.Marker{Name: "inherited " + r.Marker.Name, Table: to.Short(), Values: s.names.values(id, to, r.Marker.Values)}
	if r.Owner != nil {
		h.Owner = s.actors[r.Owner.Name]
		h.Marker.Owners = []string{h.Owner}
	}
	return h
}

// copyBack gives BASE the users and rows that HEAD's cast has written, as far as BASE has a place for them.
// Someone with a role that BASE does not allow has the lowest role there.
func (c *comparison) copyBack(ctx context.Context, written tables) {
	base, head := c.base, c.head
	added := tables{}
	for id, rows := range written {
		o, to := head.store.catalog.byID[id], base.store.catalog.byID[head.names.objects[id]]
		earlier := map[string]row{}
		for _, r := range head.migrated[id] {
			earlier[having(r, o.Key)] = r
		}
		for _, r := range rows {
			was := earlier[having(r, o.Key)]
			if was == nil || o.Key == nil {
				added[id] = append(added[id], r)
			} else if links := head.names.values(id, nil, relinked(head.Layout, id, was, r)); len(links) > 0 && to != nil {
				base.store.asOwner(ctx, nil, base.store.unchecked(updateSQL(to, links, having(head.names.values(id, nil, r), to.Key))))
			}
		}
	}
	base.store.receive(ctx, added, head.names, false, func(table string) row {
		lowest := row{}
		if t := base.Cast.Table(base.Layout.Find(table)); t != nil && t.Member != nil && t.Member.Role != nil {
			if column := t.Column(t.Member.Role.Column); slices.Contains(access.Labels(column), t.Member.Role.Ranks[0]) {
				lowest[column.Name] = t.Member.Role.Ranks[0]
			}
		}
		return lowest
	})
	base.store.followSequences(ctx, head.store)

	for _, a := range head.Users.Actors {
		if p := head.Cast.Persona(a); head.actors[a.Name] == "" && a.ID != "" {
			// A claim that only HEAD's code reads means nothing to BASE.
			persona := spec.Persona{Name: "new " + a.Name, Email: a.Email, Claims: p.Claims}
			if _, obstacle := base.Users.Admit(ctx, persona); obstacle == nil {
				head.actors[a.Name], base.actors[persona.Name] = persona.Name, a.Name
			}
		}
	}
	stored := base.store.read(ctx, base.store.catalog.userData(), since(base.store.epoch))
	for r := range base.rows {
		if id, key := r.Table().String(), r.Table().Key; key != nil {
			taken := having(r.Stored(), key)
			stored[id] = slices.DeleteFunc(stored[id], func(other row) bool { return having(other, key) == taken })
		}
	}
	single := filter(head.Markers.Rows, func(r *access.Row) bool { return head.rows[r] == nil })
	for _, h := range head.heirs(single, base.Layout, stored) {
		base.Adopt(ctx, h)
		c.pair(h.Row, h.From)
	}
}

// relinked returns the links to users and to other rows in which two versions of a row differ.
func relinked(l *layout.Layout, id string, was, now row) row {
	links, table := row{}, l.Find(id)
	for name, val := range now {
		if table != nil && table.Own && !same(was[name], val) {
			if key, _ := table.Reference(name); key != nil || l.NamesUser(table, table.Column(name)) {
				links[name] = val
			}
		}
	}
	return links
}

// newcomer is a persona who signs up on each side by itself.
const newcomer = "newcomer"

// addLatecomers writes a row through each side's own triggers and defaults, where those may differ, and likewise signs up a user.
// All other rows have been through those of one side only.
func (c *comparison) addLatecomers(ctx context.Context) {
	base, head := c.base, c.head
	for _, m := range head.Cast.Markers {
		table, owner := head.Layout.Find(m.Table), head.Users.Actor(cast.A)
		t, n, to := head.Cast.Table(table), c.scope.node(head, route{Relation: table}), head.relation(table)
		if t == nil || !t.Owned || placing(t) || !head.Cast.Essential(m) || to == nil || owner == nil || n.depth < deep ||
			len(table.Triggers) == 0 && !n.changed(defaultPart, triggerPart) {
			continue
		}
		if m = head.Cast.Vary(m, "late "+m.Name, nil); m == nil {
			continue
		}
		if r := head.Add(ctx, m, owner); r != nil {
			values := maps.Clone(r.Sent())
			for _, name := range table.Key {
				values[name] = r.Stored()[name]
			}
			if stored := base.Insert(ctx, to, head.actor(owner), head.names.values(table.String(), to, values)); stored != nil {
				h := head.heir(r, to, stored)
				base.Adopt(ctx, h)
				c.pair(h.Row, r)
			}
		}
	}
	base.store.followSequences(ctx, head.store)

	if !c.scope.affects(head, route{}) || base.Users.Actor(spec.Stranger) == nil {
		return
	}
	p := spec.Persona{Name: newcomer, Email: newcomer + "@pgtrial.test"}
	p.Claims = c.persona(head, head.Users.Actor(spec.Stranger)).Claims
	user, obstacle := base.Users.Enrol(ctx, p, nil)
	if obstacle != nil {
		return
	}
	if _, obstacle = head.Users.Enrol(ctx, p, user); obstacle == nil {
		base.actors[newcomer], head.actors[newcomer] = newcomer, newcomer
		return
	}
	change := Change{
		Kind: Broken, Fails: true, Object: "auth.users", Says: "Signing up worked, and now fails.",
		Steps: []string{"POST /auth/v1/signup"}, Before: "200", After: strings.TrimPrefix(obstacle.Says, "a new user cannot sign up: "),
	}
	c.blame(&change, route{}, "")
	c.add(change, "sign-up")
}

// pairKnownRows pairs the rows without markers that both sides' searches know, and notes what only one side knows.
func (c *comparison) pairKnownRows() {
	for _, table := range c.base.Layout.Relations {
		to := c.base.relation(table)
		if to == nil {
			continue
		}
		single := func(s *side, r *layout.Relation) (rows []*access.Row, stored []row) {
			rows = filter(s.Known(r), func(known *access.Row) bool { return s.rows[known] == nil })
			for _, known := range rows {
				if stored = append(stored, known.Stored()); !s.isHead {
					stored[len(stored)-1] = s.names.values(r.String(), to, known.Stored())
				}
			}
			return rows, stored
		}
		was, before := single(c.base, table)
		now, after := single(c.head, to)
		for i, j := range pairRows(before, after, to.Key) {
			if was[i].Owner == nil && now[j].Owner == nil || was[i].Owner != nil && c.base.actor(was[i].Owner) == now[j].Owner {
				c.pair(was[i], now[j])
			}
		}
	}
	c.base.learnKeys()
	c.head.learnKeys()
}
