package audit

import (
	"context"
	"slices"

	"pgtrial/internal/access"
	"pgtrial/internal/access/coverage"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/locate"
	"pgtrial/internal/access/spec"
)

// Focus is a part of a project to search.
type Focus struct {
	Routes func(access.Route) bool
	Varied func(*layout.Relation) bool // the tables whose rows are put in states
	Actors func(*access.Actor) bool
	// States are tried besides the audit's own. They may make rows someone else's, so what happens in them is not judged.
	States []*access.State
	// Hidden is Search.Hidden. It must hold for each row that is a stranger's to the actor.
	Hidden func(*access.Actor, *access.Row) bool
	// Covered picks the tables whose branches are tracked, and Exact is that of coverage.Tracker.
	Covered, Exact func(*layout.Relation) bool
	Progress       func(done, total int)
}

// Examination is what a search of a Focus showed.
type Examination struct {
	Routes    []access.Route // that were searched
	AllRoutes int
	Traces    []*access.Trace
	Holes     []Hole
	Unreached []coverage.Gap
}

// Hole is a finding before it is grouped with others of its cause.
type Hole struct {
	Finding
	Trace *access.Trace // nil if no request of the search shows it
}

// Examine searches a part of the project. It can be called once, and leaves the fixture limited to that part.
func (f *Fixture) Examine(ctx context.Context, o Focus, files *locate.Index) (x Examination) {
	x.Routes, x.AllRoutes = f.Narrow(ctx, o.Routes)
	f.share.within = o.Routes
	f.relations = slices.DeleteFunc(f.relations, func(r *layout.Relation) bool { return !o.Routes(access.Route{Relation: r}) })
	f.Cast.Bind(ctx, f.Engine, f.Epoch)
	for _, r := range f.relations { // inherited rows were there when the fixture opened, and are no seeds
		if seeds := f.seeds[r]; r.Table() {
			seeds.Count = f.DB.Contents(ctx, r).Count - len(f.DB.Since(ctx, r, f.Epoch))
			f.seeds[r] = seeds
		}
	}

	j := newJudge(ctx, f)
	tracker := coverage.New(f.Engine, func(r *layout.Relation, _ spec.Action) bool { return o.Covered(r) })
	tracker.Exact = o.Exact
	s := f.searchOf(ctx, j)
	s.Hidden, s.Progress = o.Hidden, o.Progress
	s.States = slices.DeleteFunc(s.States, func(state *access.State) bool { return !o.Varied(state.Row.Table()) })
	s.States = append(s.States, o.States...)
	s.Vary = func(row *access.Row, column string) bool { return o.Varied(row.Table()) && f.Cast.Varies(row, column) }
	s.Actors = func(route access.Route) []*access.Actor {
		return slices.DeleteFunc(f.actorsOf(route), func(a *access.Actor) bool { return !o.Actors(a) })
	}
	s.Enter = func(state *access.State) {
		j.enter(state)
		tracker.Look(ctx, state)
	}
	s.Follow = func(t *access.Trace) bool { return f.Cast.Follows(t) && !slices.Contains(o.States, t.State) }
	s.Visit = func(t *access.Trace) bool {
		if x.Traces = append(x.Traces, t); slices.Contains(o.States, t.State) {
			return true
		}
		// The judge takes a reply that depends on a row for a leak, so it sees only the experiments that it would have made.
		seen := t.Seen
		t.Seen = slices.DeleteFunc(slices.Clone(seen), func(s access.Sighting) bool {
			return s.Proof != access.Shown && s.Proof != access.Collision && !j.hidden(t.Actor, s.Row)
		})
		j.visit(ctx, t)
		t.Seen = seen
		return true
	}
	f.Search(ctx, s)
	for _, finding := range j.findings(ctx) {
		x.Holes = append(x.Holes, Hole{Finding: finding})
	}
	for i, h := range j.holes() {
		x.Holes[i].Trace = h.trace
	}
	x.Unreached = tracker.Finish(ctx, files).Unreached
	return x
}

// Grave reports whether the hole would fail an audit, unless it is intended.
func (h Hole) Grave() bool { return fails(h.Severity) }

// Worse reports whether h has a higher severity than other.
func (h Hole) Worse(other Hole) bool { return grade(h.Severity) < grade(other.Severity) }

// Group makes one finding of the holes that have one cause, and marks those that are intended.
func (f *Fixture) Group(holes []Hole) []Finding {
	var r Report
	for _, h := range holes {
		r.Findings = append(r.Findings, h.Finding)
	}
	r.finish(f.intended, f.Cast.Schema, false)
	return r.Findings
}

// Place returns where the cause of a finding was written.
func (f *Fixture) Place(finding Finding, files *locate.Index) locate.Place {
	if finding.Blame.Part == "" {
		return locate.Place{}
	}
	return finding.Blame.place(files, f.Layout, f.Program)
}

// IsBug reports whether a request failed on something that the project's code needs, and not on what was asked for.
func IsBug(t *access.Trace) bool { return isBug(t) }
