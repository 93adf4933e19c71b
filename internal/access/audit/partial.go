package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
)

// A partial audit covers the tables and buckets that an eval's access rules leave out. It names a table as in
// public.notes, and a bucket as in storage.objects/avatars.
//
// It is stricter than a full audit, which lets anyone read a public bucket or a table that seems to have no owners.
// Ownership is only guessed, and a check must not pass on a wrong guess.

// Accounts is the name under which a partial audit tries the functions that read auth.users.
const Accounts = "auth.users"

// Stated returns the tables and buckets that rules are about.
func Stated(markers []*spec.Marker, rules []*spec.Rule) (names []string) {
	for _, m := range markers {
		if slices.ContainsFunc(rules, func(rule *spec.Rule) bool { return rule.Covers(m) }) {
			names = append(names, m.Place())
		}
	}
	return names
}

// Unstated returns the tables and buckets in which RunOn could find something, without those in stated. It changes nothing.
// It also leaves out an unexposed table without owners that has one of markers: the eval means functions to be the way to it.
func Unstated(ctx context.Context, w *world.World, api project.API, stated []string, markers []*spec.Marker) ([]string, error) {
	var names []string
	db := world.Neutral{World: w}
	l, err := layout.Read(ctx, db, api, nil)
	if err != nil {
		return nil, err
	}
	if l.Find("storage.buckets") != nil {
		err = db.Inspect(ctx, &names, "select json_agg($1 || id order by id) from storage.buckets", spec.BucketPrefix)
	}
	for _, r := range cast.Read(l, logic.New(l)).Tables {
		marked := slices.ContainsFunc(markers, func(m *spec.Marker) bool { return spec.SameTable(m.Table, r.String()) })
		if r.Exposed || r.Owned || !marked {
			names = append(names, r.String())
		}
	}
	if access.AddFunctions(l, supabase.FunctionsOf(w), ""); len(access.AccountReaders(l)) > 0 {
		names = append(names, Accounts)
	}
	return slices.DeleteFunc(names, func(name string) bool { return among(name, stated) }), err
}

func among(name string, names []string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return spec.SameTable(name, other) })
}

// RunOn audits the rows of the named tables and buckets, through whatever view or function they can be reached.
// It does not try the project's own users. untried has a sentence for each name that could not be fully measured.
func RunOn(ctx context.Context, w *world.World, o Options, names []string) (findings []Finding, untried []string, err error) {
	o.Users = []string{}
	a, err := run(ctx, w, o, append([]string{}, names...))
	if err != nil {
		return nil, nil, err
	}
	for _, name := range names {
		if why := a.whyUntried(name); why != "" {
			untried = append(untried, fmt.Sprintf("%s could not be tried: %s", name, why))
		}
	}
	return a.report.Findings, untried, nil
}

// findStrictly adds the findings that only a partial audit makes.
func (a *auditor) findStrictly() {
	for _, r := range a.relations {
		for _, actor := range a.Users.Actors {
			// This needs no key to recognize a row by. A stranger owns none of the rows that the project came with.
			o := a.Log.Whole(actor, spec.Read, r)
			others := o.Result() == access.All || o.Outcome == access.Done && (actor.Name == spec.Anon || a.asSeeded[r])
			if actor.Outsider() && others && !a.report.fails(Read, r.String()) {
				says := fmt.Sprintf("%s can read rows of %s that are not theirs", actor, r.Short())
				a.report.add(Read, r.String(), o.Exhibit(says))
			}
		}
	}
}

// EmailFindings returns the ids of the findings that RunOn would make for Accounts.
func EmailFindings(ctx context.Context, e *access.Engine) (ids []string) {
	for _, o := range e.EmailLeaks(ctx) {
		ids = append(ids, findingID(Bypass, qualified(o.Via)))
	}
	return ids
}

// whyUntried returns "" if all that the visitor and the stranger can do to a table or a bucket was measured.
func (a *auditor) whyUntried(name string) string {
	if why := obstacleOf(a.Obstacles, func(m *spec.Marker) bool { return m == nil }); why != "" {
		return why
	}
	for _, u := range a.report.Untried {
		if r := a.Layout.Find(pick(strings.HasPrefix(name, spec.BucketPrefix), "storage.objects", name)); r != nil && u.MayUse(a.Layout, r) {
			return u.String()
		}
	}
	for _, t := range a.undecided {
		if r := a.Layout.Find(name); r != nil && (t.Relation == r || slices.Contains(a.factsOf(t.Route).Relations, r)) {
			return fmt.Sprintf("%s by %s did not finish", t.Request, t.Actor)
		}
	}
	for _, outsider := range []string{spec.Anon, spec.Stranger} {
		for _, cell := range a.matrix().column(a.Users.Actor(outsider)) {
			if cell.Relation == name && cell.Result == access.Unmeasured {
				return cell.Detail
			}
		}
	}
	// The cells are of the table itself. Without a marker row, nothing shows what a view or a function gives away.
	if r := a.Layout.Find(name); r == nil || hasRoutes(a.Layout, r) {
		return obstacleOf(a.Obstacles, func(m *spec.Marker) bool { return spec.SameTable(m.Place(), name) })
	}
	return ""
}

// hasRoutes reports whether the code of an exposed view or function names r.
func hasRoutes(l *layout.Layout, r *layout.Relation) bool {
	names := func(code *layout.Code) bool { return l.Reach(code).Mentions(r.Name) }
	return slices.ContainsFunc(l.Relations, func(v *layout.Relation) bool { return v.Exposed && !v.Table() && names(&v.Code) }) ||
		slices.ContainsFunc(l.Functions, func(f *layout.Function) bool { return f.Exposed && names(&f.Code) })
}

// partialOnly reports whether id is a finding that RunOn could make where Run does not.
func partialOnly(s *cast.Schema, id string) bool {
	kind, object, _ := strings.Cut(id, ":")
	r := s.Find(object)
	if Kind(kind) == Read {
		return strings.HasPrefix(object, spec.BucketPrefix) || s.Table(r) != nil && !s.Table(r).Owned
	}
	var code *layout.Code
	if r != nil {
		code = &r.Code
	} else if i := slices.IndexFunc(s.Functions, func(f *layout.Function) bool { return f.String() == object }); i >= 0 {
		code = &s.Functions[i].Code
	}
	unowned := func(t *cast.Table) bool { return !t.Owned && s.Reach(code).Mentions(t.Name) }
	return Kind(kind) == Bypass && code != nil && (s.Reach(code).Mentions("users") || slices.ContainsFunc(s.Tables, unowned))
}
