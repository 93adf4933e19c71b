// Package access finds out what users can do to rows, by trying.
//
// An Engine signs up actors (Users), writes marker rows for them (Markers), and sends requests to the Data API and
// Storage (Client). Every request runs in a savepoint, and is undone once the rows that it changed have been read.
//
// The engine says what happened, and not whether it should have:
//
//   - Search tries every route, in each state of the rows and in sequences, and gives a Trace of each request.
//   - Direct tries one action on one marker row, with controls, and gives an Observation.
//   - Count tries each action on a whole relation.
//   - CountReadOnly counts readable rows in SQL, in a database that must not be changed.
//
// The packages breach, audit and scaffold read those. words.go turns them into sentences.
package access

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/platform"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/token"
	"pgtrial/internal/world"
)

// Options are an engine's inputs. The zero value of each field after SignUp suits an eval that states its rules.
type Options struct {
	Config    project.Config
	Functions *functions.Store // nil for the world's own
	Personas  []spec.Persona
	// SignUp is the user_metadata of every new user. It may contain $any.
	SignUp map[string]any
	// GuessSignUp retries a failed sign-up with the keys that the triggers on auth.users read, if SignUp is nil.
	GuessSignUp bool
	// AnyUsers is for a project that is taken as it is. A user whom a trigger refuses is stored without it, and users are
	// a third party's if only the schema says so.
	AnyUsers bool
	// NamedEmails gives personas readable addresses, such as user-a@pgtrial.test, in place of random ones.
	NamedEmails bool

	// FillOptional gives marker rows a value in each optional column that the project's code compares with nothing.
	FillOptional bool
	// Derived is for markers that were derived from a schema, where nobody has said what the application sends. An actor
	// may then insert with any values that work, and a row that a user can read counts as being in their account.
	Derived bool
}

// Engine tries access in one writable world. It is not safe for concurrent use.
//
// Its methods return no errors. The first failure that is not the project's doing is kept for Err, and
// observations made after it mean nothing.
type Engine struct {
	Layout  *layout.Layout
	Program *logic.Program
	DB      *DB
	Users   *Users
	Markers *Markers
	Client  *Client

	Obstacles []Obstacle // from SignIn and Plant
	Log       Log        // what Direct and Count have observed

	options Options
	reader  *reader
	index   *index // nil until the first search

	// What is in force:
	state   *State
	entered []Change // by state
	before  []*Trace
}

// Obstacle is something in the project that kept a user or a marker row from being made.
type Obstacle struct {
	Cause  Cause
	Marker *spec.Marker // nil for a user
	record.Exhibit
}

// Cause is the kind of an Obstacle.
type Cause int

// The causes.
const (
	UnknownUser   Cause = iota + 1 // the project has no user with that email
	AuthRefused                    // the user could not be signed up or signed in
	EventFailed                    // the persona's After or Then failed
	RowRefused                     // the table did not take the row, or did not keep it
	MissingParent                  // the row refers to a user or a row that has an obstacle of its own
)

// Open serves w's API and reads its schema. The caller closes the engine before the world.
func Open(ctx context.Context, w *world.World, o Options) (*Engine, error) {
	bypassRole, err := w.Overseer(ctx)
	if err != nil {
		return nil, err
	}
	api, err := serve(ctx, w, o)
	if err != nil {
		return nil, err
	}
	schema, err := layout.Read(ctx, world.Neutral{World: w}, o.Config.API, usualRoles)
	if err != nil {
		return nil, fmt.Errorf("reading the schema: %w", err)
	}
	if api.Functions != nil {
		AddFunctions(schema, api.Functions, w.Info.Project)
	}
	settings := maps.Clone(sessionSettings)
	settings["search_path"] = schema.SearchPath()
	session, err := w.Session(ctx, settings)
	if err != nil {
		return nil, err
	}

	db := &DB{session: session, bypassRole: bypassRole}
	tx, err := openTransaction(ctx, w, db, schema)
	if err != nil {
		session.End()
		return nil, err
	}
	gateway := &gateway{api: api, db: db}
	users := &Users{SignUp: o.SignUp, options: o, world: w, schema: schema, db: db, gateway: gateway}
	users.findThirdParty(ctx)
	markers := &Markers{
		schema: schema, program: logic.New(schema), db: db, tx: tx, users: users, epoch: db.Epoch(ctx),
		byTable: map[*layout.Relation][]*Row{}, known: map[*layout.Relation][]*Row{}, written: map[*layout.Relation][]object{},
	}
	client := &Client{schema: schema, db: db, tx: tx, gateway: gateway, transport: gateway, markers: markers}
	if users.markers = markers; schema.Application != nil {
		client.transport = &direct{schema: schema, program: markers.program, db: db}
	}
	reader := &reader{schema: schema, users: users, markers: markers, client: client, lists: map[listKey]*result{}}
	return &Engine{
		Layout: schema, Program: markers.program, DB: db, Users: users, Markers: markers, Client: client, Log: Log{},
		options: o, reader: reader,
	}, nil
}

// serve starts w's API. Plain PostgreSQL has none, so there it gives only the keys that sign the actors' claims.
func serve(ctx context.Context, w *world.World, o Options) (*supabase.API, error) {
	if platform.IsPlain(w) {
		// What the application is may have changed with SQL that was no migration.
		_, err := platform.Migrate(ctx, w, &project.Project{}, time.Minute)
		keys, keysErr := token.NewKeys()
		return &supabase.API{Keys: keys}, errors.Join(err, keysErr)
	}
	return supabase.Serve(ctx, w, supabase.APIOptions{Config: &o.Config, Functions: o.Functions, BodyBytes: 1 << 20})
}

// SignIn makes the actors. One that the project does not let in is added to Obstacles.
func (e *Engine) SignIn(ctx context.Context) {
	e.Obstacles = append(e.Obstacles, e.Users.signInAll(ctx)...)
}

// Plant writes the markers' rows, and then applies each persona's After and Then. A marker must come after the markers that it
// refers to. One that the project does not take is added to Obstacles.
func (e *Engine) Plant(ctx context.Context, markers []*spec.Marker) {
	e.Obstacles = append(e.Obstacles, e.Markers.plantAll(ctx, markers)...)
	e.Obstacles = append(e.Obstacles, e.applyHistories(ctx)...)
	e.Obstacles = append(e.Obstacles, e.Users.applyEvents(ctx)...)
	e.Obstacles = append(e.Obstacles, e.Markers.finish(ctx)...)
}

// Planted reports whether a marker has rows, and no obstacle.
func (e *Engine) Planted(m *spec.Marker) bool {
	return slices.ContainsFunc(e.Markers.Rows, func(r *Row) bool { return r.Marker == m }) &&
		!slices.ContainsFunc(e.Obstacles, func(o Obstacle) bool { return o.Marker == m })
}

// Err returns the first failure that was not the project's doing, or nil.
func (e *Engine) Err() error { return e.DB.err }

// Close ends the engine's SQL sessions, and removes its triggers.
func (e *Engine) Close() {
	e.Client.tx.close()
	e.DB.session.End()
}
