// Package audit finds out who can do what in a project of which nothing has been stated.
// It makes rows for two unrelated users, tries everything, and names what looks wrong.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
)

// Options shape a survey.
type Options struct {
	Config project.Config
	// Users are the emails of the project's users to show. With none, one is chosen for each pattern of access.
	Users []string
	// Intended gives the reasons that findings, by their ids, are no fault.
	Intended map[string]string
	// Besides are made along with the survey's own users and rows.
	Besides Cast

	strict bool // for RunOn
}

// Cast is an eval's personas and markers.
type Cast struct {
	Personas []spec.Persona
	SignUp   map[string]any
	Markers  []*spec.Marker
}

// Ground is a world with the rows that a survey made.
type Ground struct {
	*access.Lab
	Markers []*spec.Marker // those that could be written
	Epoch   string         // from before any user or row was made
	Seeded  []*access.Actor
}

// Report is what a survey found.
type Report struct {
	Relations []string // with their schemas, in the matrix's order
	Personas  []string
	Cells     []record.Cell
	Findings  []Finding // worst first
	Notes     []string
}

// OwnerColumn is what the matrix calls a user for whom rows were made.
const OwnerColumn = "owner"

type surveyor struct {
	Options
	Ground
	plan    *plan
	shown   []*layout.Relation
	seeds   map[*layout.Relation]access.Stock // what the project came with
	tallies map[*access.Actor]map[*layout.Relation][]access.Tally
	report  Report

	only      []string                  // the tables and buckets to try; nil for all
	asSeeded  map[*layout.Relation]bool // it had only the project's own rows when its census was taken
	undecided []access.Breach           // probes whose failure does not show whether the action is allowed
}

func open(ctx context.Context, w *world.World, o Options) (*surveyor, error) {
	var notes []string
	if hook := o.Config.Auth.TokenHook; hook != nil {
		var exists bool
		if err := w.Inspect(ctx, &exists, "select to_json(to_regprocedure($1) is not null)", Quote(hook...)+"(jsonb)"); err != nil {
			return nil, err
		} else if !exists {
			o.Config.Auth.TokenHook = nil
			notes = append(notes, fmt.Sprintf("The project's settings name the token hook %s, which does not exist, so on Supabase nobody could sign in. Here it is left out.", Quote(hook...)))
		}
	}
	personas := slices.Clone(o.Besides.Personas)
	for _, name := range []string{Owner, Other} {
		if !slices.ContainsFunc(personas, func(p spec.Persona) bool { return p.Name == name }) {
			personas = append(personas, spec.Persona{Name: name})
		}
	}
	goesOn := IntendedRoutes(o.Intended)
	if o.strict { // a gate may accept any one finding, which must hide no other
		goesOn = func(spec.Action, string) bool { return true }
	}
	lab, err := access.Open(ctx, w, access.Options{Config: o.Config, Personas: personas, SignUp: o.Besides.SignUp, Survey: true, SelfSigned: o.strict, Intended: goesOn})
	if err != nil {
		return nil, err
	}
	s := &surveyor{
		Options: o, Ground: Ground{Lab: lab, Epoch: lab.Epoch(ctx)}, plan: newPlan(lab.Layout), shown: shown(lab.Layout),
		seeds: map[*layout.Relation]access.Stock{}, tallies: map[*access.Actor]map[*layout.Relation][]access.Tally{}, asSeeded: map[*layout.Relation]bool{},
	}
	s.report.Notes, s.plan.order = notes, slices.Clone(o.Besides.Markers)
	for _, r := range s.shown {
		if r.Table() {
			s.seeds[r] = lab.Stock(ctx, r)
		}
	}
	if err := s.admit(ctx, world.Neutral{World: w}); err != nil {
		lab.Close()
		return nil, err
	}
	return s, nil
}

// Lay makes the users and the rows of a survey, and tries nothing. The caller closes the ground.
func Lay(ctx context.Context, w *world.World, o Options) (_ *Ground, notes []string, err error) {
	s, err := open(ctx, w, o)
	if err != nil {
		return nil, nil, err
	}
	s.SignIn(ctx)
	s.plant(ctx)
	return &s.Ground, s.report.Notes, nil
}

// Run surveys a writable world, and leaves it changed. A user that is not found is a world.UserError.
func Run(ctx context.Context, w *world.World, o Options) (*Report, error) {
	s, err := open(ctx, w, o)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	s.tabulate(s.try(ctx))
	if s.Err() != nil {
		return nil, fmt.Errorf("the database could not be tried: %w", s.Err())
	}
	s.report.settle(o.Intended, s.plan)
	return &s.report, nil
}

// try makes the users and the rows, takes the census and makes the findings. It returns those who were tried.
func (s *surveyor) try(ctx context.Context) (everyone []*access.Actor) {
	s.SignIn(ctx)
	present := func(names ...string) (actors []*access.Actor) {
		for _, name := range names {
			if a := s.Actor(name); a != nil {
				actors = append(actors, a)
			}
		}
		return actors
	}

	// A table that has rows is measured on those alone, as someone with psql would find it.
	outsiders := slices.Concat(present(spec.Anon, spec.Stranger), s.Seeded)
	s.count(ctx, outsiders, func(r *layout.Relation) bool { return s.seeds[r].Count > 0 })
	s.plant(ctx)
	everyone = slices.Concat(present(spec.Anon, spec.Stranger, Owner), s.Seeded)
	s.count(ctx, everyone, func(*layout.Relation) bool { return true })

	s.find(ctx, everyone)
	return everyone
}

// shown are the matrix's relations.
func shown(l *layout.Layout) (relations []*layout.Relation) {
	for _, r := range l.Relations {
		if r.Exposed && r.Own && len(r.Columns) > 0 {
			relations = append(relations, r)
		}
	}
	slices.SortFunc(relations, func(a, b *layout.Relation) int {
		return cmp.Or(slices.Index(l.Schemas, a.Schema)-slices.Index(l.Schemas, b.Schema), cmp.Compare(a.Name, b.Name))
	})
	if objects := l.Find("storage.objects"); objects != nil {
		relations = append(relations, objects)
	}
	return relations
}

func (s *surveyor) note(format string, args ...any) {
	s.report.Notes = append(s.report.Notes, fmt.Sprintf(format, args...))
}

// admit signs in the project's own users.
func (s *surveyor) admit(ctx context.Context, db layout.Inspector) error {
	emails, note, err := candidates(ctx, db, s.plan, s.Users)
	if note != "" {
		s.note("%s", note)
	}
	for _, email := range emails {
		switch a, obstacle := s.Admit(ctx, email); {
		case obstacle == nil:
			s.Seeded = append(s.Seeded, a)
		case s.Users != nil && s.Err() == nil:
			return world.UserError{Err: fmt.Errorf("%s", obstacle.Says)}
		default:
			s.note("%s.", obstacle.Says)
		}
	}
	return err
}

func (s *surveyor) plant(ctx context.Context) {
	markers := s.plan.all(s.buckets(ctx))
	s.Plant(ctx, markers)

	for _, m := range markers {
		if !slices.ContainsFunc(s.Unfit, func(o access.Obstacle) bool { return o.Marker == m }) && slices.ContainsFunc(s.Rows, func(r *access.Row) bool { return r.Marker == m }) {
			s.Markers = append(s.Markers, m)
		}
	}
	for _, o := range s.Unfit {
		if o.Marker == nil && !slices.ContainsFunc(s.report.Notes, func(note string) bool {
			return strings.Contains(note, "cannot be signed up") || strings.Contains(note, "cannot sign in")
		}) {
			s.note("%s.", o.Says)
		} else if o.Marker != nil && !o.Follows && s.seeds[s.Layout.Find(o.Marker.Table)].Count == 0 {
			s.note("No rows could be made for %s; --rows can supply some. %s.", o.Marker.Table, o.Says)
		}
	}
}
