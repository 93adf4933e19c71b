package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
)

// This file surveys only the part of a project that an eval's access rules say nothing of.
// A table is named as in public.notes, and a bucket as in storage.objects/avatars.

// Stated names the tables and buckets that rules are about.
func Stated(markers []*spec.Marker, rules []*spec.Rule) (names []string) {
	for _, m := range markers {
		if slices.ContainsFunc(rules, func(rule *spec.Rule) bool { return rule.Covers(m) }) {
			names = append(names, m.Place())
		}
	}
	return names
}

// Unstated lists the tables and buckets in which RunOn could find something, less those in stated. It changes nothing.
// It also leaves out a table that has one of markers, is nobody's and is not served: the eval knows of it, and lets functions be its doors.
func Unstated(ctx context.Context, w *world.World, api project.API, stated []string, markers []*spec.Marker) (names []string, err error) {
	db := world.Neutral{World: w}
	served, err := layout.ReadServed(ctx, db, api)
	if err != nil {
		return nil, err
	}
	l, err := layout.Load(ctx, db, served, nil)
	if err != nil {
		return nil, err
	}
	if l.Find("storage.buckets") != nil {
		err = db.Inspect(ctx, &names, "select json_agg($1 || id order by id) from storage.buckets", spec.BucketPrefix)
	}
	p := newPlan(l)
	for _, r := range p.tables {
		if r.Exposed || p.owned[r] || !slices.ContainsFunc(markers, func(m *spec.Marker) bool { return spec.SameTable(m.Table, r.String()) }) {
			names = append(names, r.String())
		}
	}
	if len(access.AccountReaders(l)) > 0 {
		names = append(names, Accounts)
	}
	return slices.DeleteFunc(names, func(name string) bool { return among(name, stated) }), err
}

func among(name string, names []string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return spec.SameTable(name, other) })
}

// RunOn is a strict Run, for the rows of the named tables and buckets alone, by whatever view or function they are reached. untried
// has a sentence for each of them of which no finding is no evidence. The project's own users are not tried.
func RunOn(ctx context.Context, w *world.World, o Options, names []string) (findings []Finding, untried []string, err error) {
	o.Users, o.strict = []string{}, true
	s, err := open(ctx, w, o)
	if err != nil {
		return nil, nil, err
	}
	defer s.Close()
	s.only = names
	s.shown = slices.DeleteFunc(s.shown, func(r *layout.Relation) bool { return !among(r.String(), names) })
	everyone := s.try(ctx)
	if s.Err() != nil {
		return nil, nil, fmt.Errorf("the database could not be tried: %w", s.Err())
	}
	s.report.settle(o.Intended, s.plan)
	for _, name := range names {
		if why := s.whyUntried(name, everyone); why != "" {
			untried = append(untried, fmt.Sprintf("%s could not be tried: %s", name, why))
		}
	}
	return s.report.Findings, untried, nil
}

// whyUntried is empty if all that a visitor and a stranger can do to the table or bucket was measured.
func (s *surveyor) whyUntried(name string, everyone []*access.Actor) string {
	obstacle := func(of func(*spec.Marker) bool) string {
		if i := slices.IndexFunc(s.Unfit, func(o access.Obstacle) bool { return of(o.Marker) }); i >= 0 {
			return s.Unfit[i].Says
		}
		return ""
	}
	if why := obstacle(func(m *spec.Marker) bool { return m == nil }); why != "" {
		return why
	}
	for _, b := range s.undecided {
		if spec.SameTable(b.Row.Marker.Place(), name) {
			return b.Says
		}
	}
	for _, a := range []*access.Actor{s.Actor(spec.Anon), s.Actor(spec.Stranger)} {
		for _, cell := range s.cells(a, everyone) {
			if cell.Relation == name && cell.Result == access.Unmeasured {
				return cell.Detail
			}
		}
	}
	// The cells are of the table itself. With no row of ours in it, nothing shows what a view or a function gives away.
	if r := s.Layout.Find(name); r == nil || s.hasSideDoor(r) {
		return obstacle(func(m *spec.Marker) bool { return spec.SameTable(m.Place(), name) })
	}
	return ""
}

// hasSideDoor reports whether the code of some exposed view or function names r.
func (s *surveyor) hasSideDoor(r *layout.Relation) bool {
	names := func(code *layout.Code) bool { return s.Layout.Reach(code).Mentions(r.Name) }
	return slices.ContainsFunc(s.Layout.Relations, func(v *layout.Relation) bool { return v.Exposed && !v.Table() && names(&v.Code) }) ||
		slices.ContainsFunc(s.Layout.Functions, func(f *layout.Function) bool { return f.Exposed && names(&f.Code) })
}

// buckets are those to put files in.
func (s *surveyor) buckets(ctx context.Context) (buckets []string) {
	for _, name := range s.only {
		if bucket, ok := strings.CutPrefix(name, spec.BucketPrefix); ok {
			buckets = append(buckets, bucket)
		}
	}
	if s.only == nil {
		for _, row := range s.Query(ctx, nil, "select id from storage.buckets order by id").Rows {
			buckets = append(buckets, *row[0])
		}
	}
	return buckets
}
