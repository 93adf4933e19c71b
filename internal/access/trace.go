package access

import (
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
)

// Route is something that requests can be sent to: a table, a view or a function. The zero Route is Auth.
type Route struct {
	Relation *layout.Relation
	Function *layout.Function
}

func (r Route) String() string {
	switch {
	case r.Function != nil:
		return r.Function.String()
	case r.Relation != nil:
		return r.Relation.String()
	}
	return "auth"
}

func (r Route) short() string { return strings.TrimPrefix(r.String(), "public.") }

// Step is one thing that an actor does.
type Step struct {
	Actor *Actor
	Route
	Action spec.Action    // on a Relation; empty for a call
	Row    *Row           // the row that it aims at, or that it is a copy of; may be nil
	Values map[string]any // the columns or the arguments that it sends
	// Metadata and Header are set, in place of all the above, by a step that changes the actor's user_metadata or the
	// headers of their later requests.
	Metadata map[string]any
	Header   map[string]string
	SignUp   bool // the actor starts a new account with Metadata

	Request Request
	Learned *Request // the read that gave the actor a secret which the step sends
}

// Change is one row that a request inserted, updated or deleted, itself or through a trigger, a function or a cascade.
type Change struct {
	Table         *layout.Relation
	Before, After map[string]any // nil for an insert, and for a delete
	Row           *Row           // nil unless it is a marker row, a sampled seeded row, or one that a step made
}

// Sighting is a value of a known row that was in a reply, and that the actor had not sent.
type Sighting struct {
	Row    *Row
	Column string // of the row's table; empty if the row was recognized as a whole, by its key
	Token  string
	Proof  Proof
}

// Proof is how a reply is known to tell of a row.
type Proof int

// The proofs.
const (
	Shown     Proof = iota // the reply has the row's key, or one of its tokens
	Altered                // the reply changes when the row's values do, as a search, a sum or an error message may
	Removed                // the reply names the row's owner or was asked about them, and changes when the row is gone
	Totalled               // the reply is about nobody, and changes when the row is gone, as a count over all users does
	Collision              // a write fails on a unique key, with a value that was copied from the row
)

// State is a condition that rows were put in before an actor's steps. It is not the actor's doing.
type State struct {
	Row    *Row
	Values map[string]any // the columns that were set, past RLS
	Copies int            // or the number of rows like Row that were added
	Gone   []*Row         // or the rows that were removed: those below Row, others like it, or Row itself
	Use    *Step          // or an ordinary request of the row's owner
}

// Trace is one request of the search, with all that led to it and all that came of it.
type Trace struct {
	State  *State   // nil for the rows as they were planted
	Before []*Trace // the earlier steps of the same actor, whose changes are in force
	Step
	Response Response
	Changes  []Change
	Seen     []Sighting // with what the actor can read back of the rows that the request wrote
	// Unfinished says that the request timed out, or had more pages than are read.
	Unfinished bool

	keys     []string // by which the search knows the step again
	rows     []any    // of every page
	text     string   // the same, or the error, in lower case
	readBack *result  // the read that showed some of Seen, if the reply did not
}

// Observation returns the trace as an action that was done to a row. column is empty for the whole row.
func (t *Trace) Observation(action spec.Action, row *Row, column string) Observation {
	return Observation{
		Actor: t.Actor, Action: action, Relation: row.Relation, Row: row, Owner: row.Owner, Column: column, Outcome: Done,
		Request: t.Request, Response: t.Response, Stored: row.stored, Trace: t, Via: t.short(),
	}
}

// Around returns the response that showed a token, with only the rows that have it.
func (t *Trace) Around(token string) Response {
	if t.readBack != nil && !has(t.text, token) {
		return t.readBack.Response
	}
	shown := t.Response
	rows := filter(t.rows, func(item any) bool { return token != "" && has(strings.ToLower(textOf(item)), token) })
	if len(rows) > 0 && len(rows) < len(t.rows) {
		shown.Body = []byte(strings.TrimSuffix(value.Text(rows), "]") + ", …]")
	}
	return shown
}
