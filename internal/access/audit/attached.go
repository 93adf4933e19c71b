package audit

import (
	"context"
	"fmt"
	"slices"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
)

// Attached audits a database that must not be changed. It measures only reads, of the rows that are there.
func Attached(ctx context.Context, w *world.World, o Options) (*Report, error) {
	db := world.Neutral{World: w}
	l, err := layout.Read(ctx, db, project.API{Schemas: []string{"public"}}, []string{"anon", "authenticated"})
	if err != nil {
		return nil, fmt.Errorf("reading the schema: %w", err)
	}
	s := cast.Read(l, logic.New(l))
	emails, notes, err := chooseUsers(ctx, db, s, o.Users)
	if err != nil {
		return nil, err
	}
	m := matrix{relations: matrixRelations(l), actors: []*access.Actor{{Name: spec.Anon}, {Name: spec.Stranger}}}
	for _, email := range emails {
		m.actors = append(m.actors, &access.Actor{Name: email, Email: email})
	}
	if m.log, err = access.CountReadOnly(ctx, w, m.actors, m.relations); err != nil {
		return nil, err
	}

	const onlyReads = "Only reads were measured, in SQL and on the rows that are there, since " + access.NeverWritten +
		". Functions were not called."
	report := &Report{Notes: append([]string{onlyReads}, notes...)}
	for _, a := range m.actors {
		for _, r := range m.relations {
			report.findInRead(s, m.log.Whole(a, spec.Read, r))
		}
	}
	report.fill([]matrix{m}, m.relations, []string{spec.Anon, spec.Stranger}, emails, o.Users == nil)
	report.finish(o.Intended, s, false)
	return report, nil
}

func (r *Report) findInRead(s *cast.Schema, o access.Observation) {
	rel := o.Relation
	says := fmt.Sprintf("%s can read %d rows of %s", o.Actor, o.Reached, rel.Short())
	switch {
	case o.Response.Code == access.PolicyRecursion:
		r.addRecursion(rel, o)
	case o.Outcome != access.Done || !o.Actor.Outsider():
	case rel.Table() && (s.Table(rel) == nil || s.Table(rel).Owned):
		r.add(Read, rel.String(), o.Exhibit(says))
	case !rel.Table() && slices.ContainsFunc(s.Tables, func(t *cast.Table) bool { return exposes(s, rel, t) }):
		r.add(Bypass, rel.String(), o.Exhibit(says+", a view of rows that belong to users"))
	}
}

// exposes reports whether a view has the user's id or a text column of a table that RLS keeps to its owners.
// With no marker rows to look for, the names of the columns are the only sign.
func exposes(s *cast.Schema, view *layout.Relation, t *cast.Table) bool {
	shown := func(c *layout.Column) bool {
		return (slices.Contains(t.Users, c) || c.Type.Category == "S") && view.Column(c.Name) != nil
	}
	return t.RLS && t.Owned && slices.Contains(s.Program.View(view).Relations, t.Relation) && slices.ContainsFunc(t.Columns, shown)
}
