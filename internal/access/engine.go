// Package access finds out what users can do to rows, by trying.
//
// An Engine signs up actors (Users), writes marker rows for them (Markers), and sends requests to the Data API
// (Client). Each request is rolled back once its effect on the stored rows has been read, so no request affects another.
//
// The result is always an Observation, which says what happened and not whether it should have:
//
//   - Direct and Indirect try one action on one marker row.
//   - Count tries each action on a whole relation.
//   - CountReadOnly counts readable rows in SQL, in a database that must not be changed.
//
// The packages breach, audit and scaffold read the observations. The files guess*.go choose the values to send,
// and words.go turns observations into sentences.
package access

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
)

// Options are an engine's inputs. The zero value of each field after SignUp suits an eval that states its rules.
type Options struct {
	Config   project.Config
	Personas []spec.Persona
	// SignUp is the user_metadata of every new user. It may contain $any.
	SignUp map[string]any
	// GuessSignUp retries a failed sign-up with the keys that the triggers on auth.users read, if SignUp is nil.
	GuessSignUp bool
	// NamedEmails gives personas readable addresses, such as user-a@pgtrial.test, in place of random ones.
	NamedEmails bool

	Budget   Budget
	Criteria Criteria
}

// Budget limits the requests that are tried. The zero value stands for the largest budget.
type Budget struct {
	Guesses     int  // sets of arguments for one function, or of values for one relation
	Victims     int  // other users whose rows one actor aims at
	Escalations int  // rounds in which a stranger tries to gain rights
	RelatedOnly bool // take arguments only from tables that the parameter's name or the code mentions
}

var largestBudget = Budget{Guesses: 60, Victims: math.MaxInt, Escalations: 6}

// Criteria adjust what counts as having done an action. They are for markers and rules that were derived from a schema,
// where nobody has said what the application sends or what it means to allow.
type Criteria struct {
	// AnyInsert lets an allowed actor create a row with any values that work, and not only with the marker's columns.
	AnyInsert bool
	// VisibleIsOwned treats a forged row that a user can read as theirs, even if they can read other users' rows too.
	VisibleIsOwned bool
	// IgnoreComments disregards a row in the actor's own name that refers to a row which the actor can read.
	IgnoreComments bool
	// IgnoreCounters disregards a side effect that only changes a row's counters and timestamps.
	IgnoreCounters bool
	// IgnoreFunctionInserts disregards a row that a function adds to a table without owners, such as a log.
	IgnoreFunctionInserts bool
	// IgnoreSignedInserts disregards an insert into a table without owners, if the policy demands the caller's id or email.
	IgnoreSignedInserts bool
}

// Engine tries access in one writable world. It is not safe for concurrent use.
//
// Its methods return no errors. The first failure that is not the project's doing is kept for Err, and
// observations made after it mean nothing.
type Engine struct {
	Layout  *layout.Layout
	DB      *DB
	Users   *Users
	Markers *Markers
	Client  *Client

	Obstacles []Obstacle // from SignIn and Plant
	Log       Log        // what Direct and Count have observed

	criteria  Criteria
	guess     *guesser
	reader    *reader
	routes    *router
	escalator *escalator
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
	EventFailed                    // the persona's Then failed
	RowRefused                     // the table did not take the row, or did not keep it
	MissingParent                  // the row refers to a user or a row that has an obstacle of its own
)

// Open serves w's API and reads its schema. The caller closes the engine before the world.
func Open(ctx context.Context, w *world.World, o Options) (*Engine, error) {
	bypassRole, err := w.Overseer(ctx)
	if err != nil {
		return nil, err
	}
	// Storage runs a caller's SQL under the same policies as the Data API does, so the Data API can stand in for it.
	api, err := supabase.Serve(ctx, w, supabase.APIOptions{Config: &o.Config, Besides: []string{"storage"}, BodyBytes: 1 << 20})
	if err != nil {
		return nil, err
	}
	schema, err := layout.Read(ctx, world.Neutral{World: w}, o.Config.API, usualRoles)
	if err != nil {
		return nil, fmt.Errorf("reading the schema: %w", err)
	}
	session, err := w.Session(ctx, sessionSettings)
	if err != nil {
		return nil, err
	}

	db := &DB{session: session, bypassRole: bypassRole}
	gateway := &gateway{api: api, db: db}
	users := &Users{SignUp: o.SignUp, options: o, world: w, schema: schema, db: db, gateway: gateway}
	markers := &Markers{
		schema: schema, db: db, users: users,
		byTable: map[*layout.Relation][]*Row{}, counts: map[*layout.Relation]int{}, written: map[*layout.Relation][]object{},
	}
	client := &Client{schema: schema, db: db, gateway: gateway, markers: markers}
	guess := &guesser{budget: cmp.Or(o.Budget, largestBudget), schema: schema, users: users, markers: markers}
	reader := &reader{schema: schema, users: users, markers: markers, client: client, lists: map[listKey]*visit{}}
	routes := &router{reader: reader, guess: guess, visits: map[*Actor][]*visit{}}
	return &Engine{
		Layout: schema, DB: db, Users: users, Markers: markers, Client: client, Log: Log{},
		criteria: o.Criteria, guess: guess, reader: reader, routes: routes,
	}, nil
}

// SignIn makes the actors. One that the project does not let in is added to Obstacles.
func (e *Engine) SignIn(ctx context.Context) {
	e.Obstacles = append(e.Obstacles, e.Users.signInAll(ctx)...)
}

// Plant writes the markers' rows, and then applies each persona's Then. A marker must come after the markers that it
// refers to. One that the project does not take is added to Obstacles.
func (e *Engine) Plant(ctx context.Context, markers []*spec.Marker) {
	e.Obstacles = append(e.Obstacles, e.Markers.plantAll(ctx, markers)...)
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

// Close ends the engine's SQL session.
func (e *Engine) Close() { e.DB.session.End() }
