// Package audit finds out who can do what in a project that has stated no rules.
// It makes rows for two unrelated users, has the access engine try everything, and names what looks wrong.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/coverage"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/locate"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// The two unrelated users that rows are made for.
const (
	Owner = cast.A
	Other = cast.B
)

// Options are an audit's inputs.
type Options struct {
	Config project.Config
	// Functions are the Edge Functions to call. If it is nil, they are the world's own.
	Functions *functions.Store
	// Users are the emails of the project's users to show. If it is nil, one is chosen for each pattern of access.
	Users []string
	// Intended maps the id of a finding to the reason that it is no fault, and how far.
	Intended map[string]spec.Intent
	// Files are the project's SQL, in which findings are placed.
	Files []sqltext.File
	// Fixes has a fix looked for, and tried, for each fault.
	Fixes bool
	// Again starts another world like the first, so that two can be searched at once. It may be nil.
	Again func(context.Context) (*world.World, error)
	// Progress is told how far the search is, by one goroutine at a time. It may be nil.
	Progress func(done, total int)

	// An eval's personas, sign-up metadata and markers, which are made along with the audit's own.
	Personas []spec.Persona
	SignUp   map[string]any
	Markers  []*spec.Marker
	// Pair makes only Owner and Other, with one row each in a table.
	Pair bool
	// Inherit is for a world that holds the users and rows of another audit. It is called once the cast is known and before
	// anyone is signed in, and returns personas to sign in besides. It may be nil.
	Inherit func(*Fixture) []spec.Persona
}

// Report is what an audit found.
type Report struct {
	Relations []string // the matrix's rows, with their schemas
	Personas  []string // its columns
	Cells     []record.Cell
	Findings  []Finding                 // worst first
	Cast      []Persona                 // all who were tried
	Coverage  *coverage.Summary         // nil for an attached database
	Untried   []access.Untried          // the Edge Functions that were not measured
	Skipped   []record.SkippedStatement // by --keep-going
	Notes     []string

	withheld []string // the ids of the holes that may come from those
	faults   []fault
}

// Persona says what one of the users who were tried is.
type Persona struct {
	Name string    `json:"cast"`
	Kind cast.Kind `json:"is_kind"`
	Is   string    `json:"is"`
}

// auditor turns a fixture's observations into findings.
type auditor struct {
	*Fixture
	report  Report
	judge   *judge
	tracker *coverage.Tracker

	actors    []*access.Actor           // whose access to whole relations was counted
	asSeeded  map[*layout.Relation]bool // the relation had only the project's own rows when it was counted
	undecided []*access.Trace           // requests whose outcome is unknown
	probed    probes
}

// Run audits a writable world, and leaves it changed. A named user who is not found is a world.UserError.
func Run(ctx context.Context, w *world.World, o Options) (*Report, error) {
	shares, closeAll, err := runShares(ctx, w, o)
	defer closeAll()
	if err != nil {
		return nil, err
	}
	a := shares[0]
	matrices := []matrix{a.matrix()}
	for _, other := range shares[1:] {
		a.report.Findings = append(a.report.Findings, other.report.Findings...)
		a.report.Untried = append(a.report.Untried, other.report.Untried...)
		a.report.Coverage.Branches += other.report.Coverage.Branches
		a.report.Coverage.Unreached = append(a.report.Coverage.Unreached, other.report.Coverage.Unreached...)
		matrices = append(matrices, other.matrix())
	}
	slices.SortStableFunc(a.report.Coverage.Unreached, func(x, y coverage.Gap) int { return cmp.Compare(x.Table, y.Table) })
	slices.SortStableFunc(a.report.Untried, func(x, y access.Untried) int { return cmp.Compare(x.Name, y.Name) })
	var seeded []string
	for _, actor := range a.Seeded {
		seeded = append(seeded, actor.Name)
	}
	a.report.fill(matrices, matrixRelations(a.Layout), a.columns(), seeded, o.Users == nil)
	for _, p := range a.Cast.Personas {
		if a.Users.Actor(p.Name) != nil {
			a.report.Cast = append(a.report.Cast, Persona{p.Name, p.Kind, p.Is})
		}
	}
	if party := a.Users.ThirdParty; party != nil && !party.Sole {
		a.report.addRow("auth.third_party", "nothing was tried as a user of "+party.Name)
	}
	if app := a.Layout.Application; app != nil && app.MayOwn {
		a.report.addRow("plain.role", "the SQL names no role, and one that owns the tables passes their policies; "+
			"set plain.role, and plain.owner if that role also runs the migrations")
	}
	a.findFailedSignUp()
	a.report.unmeasure(w.Skipped(), a.Layout.Schemas)
	a.report.withhold(w.Skipped())
	a.report.finish(o.Intended, a.Cast.Schema, false)
	advise(ctx, shares, a.report.Findings, o)
	return &a.report, a.failure()
}

// run is the whole of a partial audit. See Fixture for only.
func run(ctx context.Context, w *world.World, o Options, only []string) (*auditor, error) {
	f, err := open(ctx, w, o, only, share{of: 1})
	if err != nil {
		return nil, err
	}
	defer f.Close()
	a := try(ctx, f, o)
	a.report.finish(o.Intended, f.Cast.Schema, true)
	return a, a.failure()
}

// try makes the rows, counts, searches, and lists the holes of f's share of the routes.
func try(ctx context.Context, f *Fixture, o Options) *auditor {
	a := &auditor{Fixture: f, asSeeded: map[*layout.Relation]bool{}, probed: probes{}}
	// A table that has rows is counted before any are added, so that the numbers are those that psql would show.
	a.count(ctx, []string{spec.Anon, spec.Stranger}, func(r *layout.Relation) bool { return f.seeds[r].Count > 0 })
	f.plant(ctx)
	a.count(ctx, a.columns(), func(*layout.Relation) bool { return true })

	a.judge = newJudge(ctx, f)
	a.tracker = coverage.New(f.Engine, func(r *layout.Relation, _ spec.Action) bool { return slices.Contains(f.relations, r) })
	a.search(ctx, o.Progress)
	a.report.Findings, a.undecided = a.judge.findings(ctx), a.judge.undecided
	a.report.Untried = slices.DeleteFunc(f.untriedFunctions(), func(u access.Untried) bool { return !f.mine(access.Route{Function: u.Function}) })
	for _, r := range f.relations {
		a.findInCounts(ctx, a.judge, r)
	}
	if f.partial() {
		a.findStrictly()
	}
	a.report.Coverage, a.report.Notes = new(a.tracker.Finish(ctx, locate.New(o.Files))), f.Notes
	a.addUntried(o)
	return a
}

func (a *auditor) failure() error {
	if a.Err() != nil {
		return fmt.Errorf("the database could not be tried: %w", a.Err())
	}
	return nil
}

// columns returns the personas of the matrix. It has the members and the staff, unless they would make it too large to read.
func (a *auditor) columns() []string {
	const mostRoles, mostRelations = 4, 50
	var roles []string
	for _, p := range a.Cast.Personas {
		if (p.Kind == cast.Member || p.Kind == cast.Staff) && a.Users.Actor(p.Name) != nil {
			roles = append(roles, p.Name)
		}
	}
	if len(roles) > mostRoles || len(matrixRelations(a.Layout)) > mostRelations || a.partial() {
		roles = nil
	}
	return append([]string{spec.Anon, spec.Stranger, Owner}, roles...)
}

// count has the named actors and the seeded users try each wanted relation as a whole, unless they already have.
func (a *auditor) count(ctx context.Context, names []string, wanted func(*layout.Relation) bool) {
	a.actors = nil
	for _, name := range names {
		if actor := a.Users.Actor(name); actor != nil {
			a.actors = append(a.actors, actor)
		}
	}
	a.actors = append(a.actors, a.Seeded...)
	for _, r := range a.relations {
		if !wanted(r) {
			continue
		}
		contents := a.DB.Contents(ctx, r)
		for _, actor := range a.actors {
			if a.Log.Whole(actor, spec.Read, r).Basis == access.NotTried && a.Err() == nil {
				a.Count(ctx, actor, contents)
				a.asSeeded[r] = a.asSeeded[r] || contents.Count == a.seeds[r].Count
			}
		}
	}
}

func (a *auditor) matrix() matrix {
	return matrix{log: a.Log, relations: a.relations, actors: a.actors, obstacles: a.Obstacles, probed: a.probed}
}
