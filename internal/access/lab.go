// Package access measures what personas can do to rows, by trying. It signs them up,
// writes marker rows, and sends requests to the Data API. Each request is undone
// once the stored rows have been looked at, so none affects another.
package access

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
)

// Options say who a lab is for.
type Options struct {
	Config   project.Config
	Personas []spec.Persona
	// SignUp is the user_metadata that every new user is made with. It may hold $any. A
	// Survey fills it in, if it turns out to be needed.
	SignUp map[string]any
	// Survey is for a project of which nobody has said what it should allow. Its personas
	// have plain emails, and fewer guesses are made.
	Survey bool
	// SelfSigned lets a user add to a table that is nobody's, if its policy makes them put their own id or email in the row.
	SelfSigned bool
	// Hasty has Judge stop at the first breach that is certain.
	Hasty bool
	// Intended is optional. It reports whether the user has accepted that a view or a function lets others do an action.
	// Such a breach is marked, and the search goes on, so that it hides no other.
	Intended func(action spec.Action, via string) bool
}

// Lab is a world that an agent has finished with. It is not safe for concurrent use.
//
// A failure of ours is kept, and Err returns it. What was found after one means nothing.
type Lab struct {
	Layout *layout.Layout
	// Actors are the personas in order, then the stranger and the visitor.
	Actors []*Actor
	Rows   []*Row
	// Unfit is what the project did to stop a user or a marker row from being made.
	Unfit []Obstacle

	Options
	world    *world.World
	api      *supabase.API
	db       *world.Session
	overseer string
	service  *Actor
	roles    []string // besides the usual ones
	markers  []*spec.Marker
	err      error

	stored  map[*layout.Relation][]*Row   // by the table that holds them
	counts  map[*layout.Relation]int      // of all rows, in those tables
	written map[*layout.Relation][]object // every row that the making of markers wrote

	author    *Actor // owns the rows that markers need, and that are nobody's
	looks     map[look]*sighting
	sweeps    map[*Actor][]*sighting
	impostors []*Actor
	escalated bool
	cells     map[cell]map[*Row]probe
}

// Obstacle is a reason that something could not be made.
type Obstacle struct {
	Marker  *spec.Marker // nil for a user
	Follows bool         // only from another obstacle
	record.Exhibit
}

// object is a row, with numbers as they were written.
type object = map[string]any

// statementTimeout is that of the role authenticated, for the project's code that our own SQL runs.
const statementTimeout = "8s"

// sessionSettings overrule any defaults that the project has set.
var sessionSettings = map[string]string{
	"role": "none", "search_path": "public, extensions", "statement_timeout": statementTimeout, "idle_session_timeout": "0", "timezone": "UTC",
	"default_transaction_read_only": "off", "standard_conforming_strings": "on", "session_replication_role": "origin", "row_security": "on",
}

// Open serves w's API. The caller closes the lab before the world.
func Open(ctx context.Context, w *world.World, o Options) (_ *Lab, err error) {
	l := &Lab{
		Options: o, world: w,
		stored: map[*layout.Relation][]*Row{}, counts: map[*layout.Relation]int{}, written: map[*layout.Relation][]object{},
		looks: map[look]*sighting{}, sweeps: map[*Actor][]*sighting{}, cells: map[cell]map[*Row]probe{},
	}
	if l.overseer, err = w.Overseer(ctx); err != nil {
		return nil, err
	}
	// Storage runs a caller's SQL under the same policies, so the Data API can stand in for it.
	if l.api, err = supabase.Serve(ctx, w, supabase.APIOptions{Config: &o.Config, Besides: []string{"storage"}, BodyBytes: 1 << 20}); err != nil {
		return nil, err
	}
	l.db, err = w.Session(ctx, sessionSettings)
	if err != nil {
		return nil, err
	}
	if l.readLayout(ctx); l.err != nil {
		l.Close()
		return nil, l.err
	}
	return l, nil
}

func (l *Lab) readLayout(ctx context.Context) {
	db := world.Neutral{World: l.world}
	served, err := layout.ReadServed(ctx, db, l.Config.API)
	if err == nil {
		l.Layout, err = layout.Load(ctx, db, served, usualRoles)
	}
	if err != nil {
		l.fault(fmt.Errorf("reading the schema: %w", err))
	}
}

var usualRoles = []string{"anon", "authenticated", spec.Service}

// Close ends the lab's own session.
func (l *Lab) Close() { l.db.End() }

// Err is the first failure of ours, or nil.
func (l *Lab) Err() error { return l.err }

func (l *Lab) fault(err error) {
	if l.err == nil {
		l.err = err
	}
}

// isOurs reports whether an error code is the machine's, and says nothing of the project.
func isOurs(code string) bool {
	return slices.ContainsFunc([]string{"08", "53", "57P", "58", "XX", "PGRST00"}, func(class string) bool { return strings.HasPrefix(code, class) }) && code != "53400"
}

// refusal returns err if it is the project's doing. Any other error is a fault.
func (l *Lab) refusal(err error) *pgconn.PgError {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if ok && !isOurs(pgErr.Code) {
		return pgErr
	}
	l.fault(err)
	return nil
}

// query runs statements, and decodes the one JSON value of the last.
func query(ctx context.Context, conn *pgconn.PgConn, into any, sql string) error {
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil || into == nil {
		return err
	}
	if rows := results[len(results)-1].Rows; len(rows) > 0 && rows[0][0] != nil {
		return decode(rows[0][0], into)
	}
	return nil
}

func decode(text []byte, into any) error {
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	return dec.Decode(into)
}

// literal quotes text whatever the session's settings.
func literal(text string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, "'", "''", "\x00", "").Replace(text) + "'"
}
