package audit

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
)

// Fixture is an engine with the users and the rows of an audit.
type Fixture struct {
	*access.Engine
	Cast    *cast.Cast
	Config  project.Config  // without the token hook, if that does not exist
	Epoch   string          // from before any user or row was made
	Seeded  []*access.Actor // users that the project came with
	Written []*spec.Marker  // the markers whose rows could be written
	Notes   []string

	casting   cast.Options
	intended  map[string]spec.Intent
	only      []string           // the tables and buckets of a partial audit; nil for the whole project
	relations []*layout.Relation // the matrix's, in this share
	share     share
	seeds     map[*layout.Relation]access.Contents // what the project came with
	authNoted bool                                 // a note says that Auth refused a user
}

// Prepare makes the users and the rows of an audit, and tries nothing. The caller checks Err, and closes the fixture.
func Prepare(ctx context.Context, w *world.World, o Options) (*Fixture, error) {
	f, err := open(ctx, w, o, nil, share{of: 1})
	if err == nil {
		f.plant(ctx)
	}
	return f, err
}

// open reads what the project came with, and signs in the users.
func open(ctx context.Context, w *world.World, o Options, only []string, part share) (_ *Fixture, err error) {
	f := &Fixture{Config: o.Config, intended: o.Intended, only: only, share: part, seeds: map[*layout.Relation]access.Contents{}}
	if err := f.dropMissingHook(ctx, w); err != nil {
		return nil, err
	}
	f.Engine, err = access.Open(ctx, w, access.Options{
		Config: f.Config, Functions: o.Functions, Personas: o.Personas, SignUp: o.SignUp, GuessSignUp: true, NamedEmails: true,
		Derived: true, FillOptional: true, AnyUsers: only == nil,
	})
	if err != nil {
		return nil, err
	}
	f.Epoch = f.DB.Epoch(ctx)
	f.makeCast(ctx, o)
	for _, r := range matrixRelations(f.Layout) {
		if f.covers(r.String()) && f.mine(access.Route{Relation: r}) {
			f.relations = append(f.relations, r)
		}
		if r.Table() {
			f.seeds[r] = f.DB.Contents(ctx, r)
		}
	}
	if err := f.signInSeeded(ctx, w, o.Users); err != nil {
		f.Close()
		return nil, err
	}
	if f.SignIn(ctx); f.Users.Bypassed != nil {
		f.note("A trigger on auth.users fails, so the users were made without its triggers.")
		// The personas are the same. Their rows are not, since no trigger has made any.
		f.Cast.Schema.SignUpFails = true
		f.Cast = cast.New(f.Cast.Schema, f.casting)
	}
	if party := f.Users.ThirdParty; party != nil {
		f.note("%s", party.Note())
	}
	return f, nil
}

func (f *Fixture) makeCast(ctx context.Context, o Options) {
	f.casting = cast.Options{
		Buckets: f.buckets(ctx), Given: o.Markers, Pair: o.Pair, Texts: func(sql string) []string { return f.DB.Texts(ctx, sql) },
	}
	f.casting.OnlyClaims = f.Users.OnlyClaims()
	for _, p := range o.Personas {
		f.casting.Taken = append(f.casting.Taken, p.Name)
	}
	f.Cast = cast.New(cast.Read(f.Layout, f.Program), f.casting)
	var others []spec.Persona
	if o.Inherit != nil {
		others = o.Inherit(f)
	}
	f.Users.Add(append(f.Cast.Users(), others...))
}

// FewCast returns a cast of the project that is small enough to write to an eval's file. None of it is planted.
func (f *Fixture) FewCast() *cast.Cast {
	o := f.casting
	o.Pair, o.Few = false, true
	return cast.New(f.Cast.Schema, o)
}

func (f *Fixture) partial() bool { return f.only != nil }

// covers reports whether the audit is about a table or a bucket.
func (f *Fixture) covers(name string) bool { return !f.partial() || among(name, f.only) }

func (f *Fixture) note(format string, args ...any) {
	f.Notes = append(f.Notes, fmt.Sprintf(format, args...))
}

func (f *Fixture) dropMissingHook(ctx context.Context, w *world.World) error {
	hook, exists := layout.Quote(f.Config.Auth.TokenHook...), false
	if f.Config.Auth.TokenHook == nil {
		return nil
	}
	err := w.Inspect(ctx, &exists, "select to_json(to_regprocedure($1) is not null)", hook+"(jsonb)")
	if err == nil && !exists {
		f.Config.Auth.TokenHook = nil
		f.note("The project's settings name the token hook %s, which does not exist, so on Supabase nobody could sign in. "+
			"Here it is left out.", hook)
	}
	return err
}

func (f *Fixture) signInSeeded(ctx context.Context, w *world.World, named []string) error {
	emails, notes, err := chooseUsers(ctx, world.Neutral{World: w}, f.Cast.Schema, named)
	f.Notes = append(f.Notes, notes...)
	for _, email := range emails {
		switch a, obstacle := f.Users.SignInSeeded(ctx, email); {
		case obstacle == nil:
			f.Seeded = append(f.Seeded, a)
		case named != nil && f.Err() == nil:
			return world.UserError{Err: errors.New(obstacle.Says)}
		default:
			f.noteUser(obstacle)
		}
	}
	return err
}

func (f *Fixture) noteUser(o *access.Obstacle) {
	f.note("%s.", o.Says)
	f.authNoted = f.authNoted || o.Cause == access.AuthRefused
}

// plant writes the cast's rows, and notes what could not be made.
func (f *Fixture) plant(ctx context.Context) {
	f.Plant(ctx, f.Cast.Markers)
	if f.Config.Auth.TokenHook != nil || f.Cast.ReadsClaims() {
		f.Users.Refresh(ctx)
	}
	f.Cast.Bind(ctx, f.Engine, f.Epoch)
	for _, m := range f.Cast.Markers {
		if f.Planted(m) {
			f.Written = append(f.Written, m)
		}
	}
	for _, row := range f.Markers.Rows {
		if column := f.Cast.Unheld(row); column != "" && row.Owner != nil {
			f.note("The project's code keeps %s's %s.%s at %s, so they were tried with that.",
				row.Owner.Name, row.Marker.Table, column, value.Text(row.Shown()[column]))
		}
	}
	for _, o := range f.Obstacles {
		switch {
		case o.Marker == nil && !f.authNoted: // Auth refuses every user for the same reason
			f.noteUser(&o)
		case o.Cause != access.RowRefused:
		case !f.Cast.Essential(o.Marker):
			if names := f.Cast.Depend(o.Marker); names != nil {
				f.note("%s could not be given their place: %s.", strings.Join(names, ", "), o.Says)
			}
		case f.seeds[f.Layout.Find(o.Marker.Table)].Count == 0:
			f.note("No rows could be made for %s; --rows can supply some. %s.", o.Marker.Table, o.Says)
		}
	}
}

// buckets returns the buckets to put files in.
func (f *Fixture) buckets(ctx context.Context) (buckets []string) {
	if f.Layout.Application != nil {
		return nil
	}
	if !f.partial() {
		return f.DB.Texts(ctx, "select id from storage.buckets order by id")
	}
	for _, name := range f.only {
		if bucket, ok := strings.CutPrefix(name, spec.BucketPrefix); ok {
			buckets = append(buckets, bucket)
		}
	}
	return buckets
}
