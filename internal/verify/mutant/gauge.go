package mutant

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/world"
)

// Finding is a mutant, and what it changes.
type Finding struct {
	Mutant
	Effects []Effect
	// Doubt says why no effect could have been seen. With neither, the mutant is equivalent.
	Doubt string
}

// Equivalent reports whether the mutant changes nothing that anyone can do.
func (f Finding) Equivalent() bool { return len(f.Effects) == 0 && f.Doubt == "" }

// Table is the relation that is most likely to show the mutant.
func (f Finding) Table() string {
	for _, e := range f.Effects {
		if e.Action != call {
			return e.On
		}
	}
	return f.target.short()
}

// gauge finds what each persona can do, with SQL such as the Data API would run for them. That
// is a second opinion: it shares no probe with the access check, and so none of its oversights.
type gauge struct {
	*access.Lab
	schema *Schema
	conn   *pgconn.PgConn
	epoch  string
	actors []*access.Actor // those with the fewest rights first
	stocks map[*layout.Relation]*stock
	tried  []*attempt // with what each gave before any change
	err    error

	suffices func(Effect) bool
}

// mostSeeded of the project's own users are tried, besides those that the eval names.
const mostSeeded = 4

// Find makes every mutant of a writable world, and measures each. It leaves users and rows
// behind, and the catalog as it was. Of o's markers it takes the rows, and no rule about them.
//
// Once a mutant has an effect of which suffices is true, and nothing could change what it Says, the rest are not looked for.
func Find(ctx context.Context, w *world.World, schema *Schema, o audit.Options, suffices func(Effect) bool) ([]Finding, error) {
	ground, _, err := audit.Lay(ctx, w, o)
	if err != nil {
		return nil, err
	}
	defer ground.Close()
	if ground.Err() != nil {
		return nil, ground.Err()
	}
	session, err := w.Session(ctx, map[string]string{"statement_timeout": "8s", "timezone": "UTC", "standard_conforming_strings": "on", "jit": "off"})
	if err != nil {
		return nil, err
	}
	defer session.End()
	g := &gauge{Lab: ground.Lab, schema: schema, conn: session.PgConn(), epoch: ground.Epoch, suffices: suffices, stocks: map[*layout.Relation]*stock{}}
	g.cast(ground)

	// One transaction, so that the clock stands still.
	g.must(ctx, "begin; set constraints all immediate; savepoint parent; savepoint attempt")
	g.survey(ctx)
	var findings []Finding
	for _, m := range schema.mutants(g.Layout.Schemas) {
		if f, applies := g.measure(ctx, m); applies {
			findings = append(findings, f)
		}
	}
	g.must(ctx, "rollback")
	return findings, g.err
}

func (g *gauge) cast(ground *audit.Ground) {
	names := []string{spec.Anon, spec.Stranger}
	for _, p := range g.Personas {
		if p.Name != audit.Other { // who is much like the survey's first user, and is there to have rows
			names = append(names, p.Name)
		}
	}
	for _, name := range names {
		if a := g.Actor(name); a != nil {
			g.actors = append(g.actors, a)
		}
	}
	most := len(g.actors) + mostSeeded
	for _, a := range ground.Seeded {
		if len(g.actors) < most && !slices.ContainsFunc(g.actors, func(other *access.Actor) bool { return other.ID == a.ID }) {
			g.actors = append(g.actors, a)
		}
	}
}

// exec returns the project's refusal of sql, if any. A failure of ours is kept.
func (g *gauge) exec(ctx context.Context, sql string) ([]*pgconn.Result, *pgconn.PgError) {
	if g.err != nil {
		return nil, &pgconn.PgError{}
	}
	results, err := g.conn.Exec(ctx, sql).ReadAll()
	if err == nil {
		return results, nil
	}
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || access.Ours(refusal.Code) {
		g.err, refusal = err, &pgconn.PgError{}
	}
	return nil, refusal
}

// must runs SQL of our own, and returns the rows of its last statement.
func (g *gauge) must(ctx context.Context, sql string) [][][]byte {
	results, refusal := g.exec(ctx, sql)
	if refusal == nil {
		return results[len(results)-1].Rows
	}
	if g.err == nil {
		g.err = fmt.Errorf("measuring the mutants: %w", refusal)
	}
	return nil
}

// measure reports false for a change that the database refuses, or that has nothing to act on.
func (g *gauge) measure(ctx context.Context, m Mutant) (f Finding, applies bool) {
	f.Mutant = m
	target := g.Layout.ByOID(m.target.OID)
	s := g.stocks[target]
	if m.kind == emptied {
		f.Effects = []Effect{{On: m.target.short(), Action: vanish}}
		return f, s != nil && s.seeded > 0
	}
	defer g.must(ctx, "rollback to parent; savepoint attempt")
	if _, refusal := g.exec(ctx, "rollback to parent; "+m.SQL+"; savepoint attempt"); refusal != nil {
		return f, false
	}
	if m.kind == viewAdded || m.kind == functionAdded {
		f.Effects = g.exposes(s)
	} else {
		f.Effects = g.compare(ctx, m)
	}
	if len(f.Effects) == 0 && s != nil && target.Table() && len(s.rows) == 0 {
		f.Doubt = "no row could be made for " + target.Short()
	}
	// A view of a table that is open to all shows nothing private.
	return f, !f.Equivalent() || m.kind != viewAdded && m.kind != functionAdded
}

// exposes is the effect of showing a whole table to everyone.
func (g *gauge) exposes(s *stock) (effects []Effect) {
	if s == nil {
		return nil
	}
	for _, a := range g.actors {
		i := slices.IndexFunc(g.tried, func(at *attempt) bool { return at.actor == a && at.stock == s && at.action == spec.Read })
		for _, r := range s.rows {
			if i < 0 || g.tried[i].gave[r] == "" || len(s.Grants[a.Role()].Select) < len(s.Columns) {
				effects = append(effects, effect(a, s, spec.Read, r, Gained))
			}
		}
	}
	return effects
}

// compare makes again those attempts that the mutant might bear on.
func (g *gauge) compare(ctx context.Context, m Mutant) (effects []Effect) {
	near := g.near(m.target)
	gravest := func(e Effect) bool { return e.Column == "" && (e.How == Gained || m.narrows) }
	// What is said of the mutant's own table says enough, where there is anything to say.
	for _, own := range []bool{true, false} {
		for i, at := range g.tried {
			if i > 0 && at.actor != g.tried[i-1].actor && slices.ContainsFunc(effects, gravest) && slices.ContainsFunc(effects, g.suffices) {
				break
			}
			switch {
			case own != (at.oid() == m.target.OID), !near[at.oid()]:
			case m.role != "" && at.actor.Role() != m.role:
			case m.action != "" && (own && at.action != m.action || at.action == spec.Read):
			default:
				effects = append(effects, at.differences(g.run(ctx, at))...)
			}
		}
		if effects != nil {
			break
		}
	}
	return effects
}

// near is the relations and functions whose code seems to lead to target, and target itself.
func (g *gauge) near(target object) map[uint32]bool {
	near, names := map[uint32]bool{target.OID: true}, []string{target.Name, "execute"}
	add := func(oid uint32, name string, code ...*layout.Code) {
		if !near[oid] && slices.ContainsFunc(code, func(c *layout.Code) bool { return slices.ContainsFunc(names, c.Mentions) }) {
			near[oid], names = true, append(names, name)
		}
	}
	for known := 0; known < len(near); {
		known = len(near)
		for _, r := range g.Layout.Relations {
			add(r.OID, r.Name, &r.Code, r.Guards(), g.Layout.Fired(r))
		}
		for _, f := range g.Layout.Functions {
			add(f.OID, f.Name, &f.Code)
		}
	}
	if g.Layout.ByOID(target.OID) == nil { // a function, which any table's default or check may call
		for _, r := range g.Layout.Relations {
			near[r.OID] = true
		}
	}
	return near
}
