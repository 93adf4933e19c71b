package access

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// This file puts observations into words. Nothing reads these words back.

// String returns the actor as a sentence names them.
func (a *Actor) String() string {
	switch a.Name {
	case spec.Anon:
		return "a signed-out visitor"
	case spec.Stranger:
		return "a signed-in stranger"
	}
	return a.Name
}

// about names the row in a sentence whose subject is a.
func (r *Row) about(a *Actor) string {
	switch {
	case r.Seeded && r.Owner == nil:
		return "a seeded row of " + r.Relation.Short()
	case r.Owner == nil:
		return "a row of " + r.Relation.Short()
	case r.Bucket() != "":
		return r.whose(a) + " file in the bucket " + r.Bucket()
	}
	return r.whose(a) + " row in " + r.Relation.Short()
}

func (r *Row) whose(a *Actor) string {
	if r.Owner == a {
		return "their own"
	}
	return r.Owner.Name + "'s"
}

// Sentence describes an observation of a marker row, as in "ben can read ann's row in notes, through search()".
func (o Observation) Sentence() string {
	deed := o.deed()
	if o.Indirect() {
		deed += ", through " + o.Via
	}
	if t := o.Trace; t != nil && t.State != nil {
		deed += ", " + t.State.String()
	}
	if t := o.Trace; t != nil && len(t.Before) > 0 {
		deed += ", by way of " + t.way()
	}
	failure := ""
	if !o.Response.OK() {
		failure = ": " + o.Response.Reason()
	}
	switch o.Outcome {
	case Done:
		return fmt.Sprintf("%s can %s", o.Actor, deed)
	case Refused:
		return fmt.Sprintf("%s cannot %s%s", o.Actor, deed, failure)
	}
	return fmt.Sprintf("whether %s can %s is not known%s", o.Actor, deed, failure)
}

// deed is the part of Sentence that follows "can".
func (o Observation) deed() string {
	row, create := o.Row.about(o.Actor), "create a row in "+o.Relation.Short()
	switch {
	case o.Own && o.Moved == nil:
		return create + " that refers to one of " + o.Owner.Name + "'s"
	case o.Action == spec.Create && o.Owner != nil && o.Owner != o.Actor:
		return create + " as " + o.Owner.Name + "'s"
	case o.Action == spec.Create:
		return create
	case o.Basis == Doubled:
		return "read both " + row + " and a second like it"
	case o.Basis == Collided:
		return fmt.Sprintf("learn the %s of %s, since a unique key refuses the same value in their own", o.Column, row)
	case o.Column != "":
		return fmt.Sprintf("%s the column %s of %s", o.Action, o.Column, row)
	case o.Moved != nil && o.Owner == nil:
		return fmt.Sprintf("move %s to where %s is", o.Moved.about(o.Actor), o.Row.Marker.Name)
	case o.Moved != nil:
		return fmt.Sprintf("move %s into %s's account", o.Moved.about(o.Actor), o.Owner.Name)
	case o.Basis == Inferred:
		return "learn of " + row
	}
	return string(o.Action) + " " + row
}

// String says when the state holds, as in "once its status is archived".
func (s *State) String() string {
	switch {
	case s.Use != nil:
		return fmt.Sprintf("once %s has used %s", s.Use.Actor, s.Use.short())
	case s.Gone != nil:
		if len(s.Gone) == 1 {
			return fmt.Sprintf("once %s is gone", s.Gone[0].about(nil))
		}
		tables := slices.Compact(each(s.Gone, func(r *Row) string { return r.Relation.Short() }))
		return fmt.Sprintf("once %d rows in %s are gone", len(s.Gone), strings.Join(tables, " and "))
	case s.Copies > 0:
		return fmt.Sprintf("once %s has %d more rows like %s", s.Row.Relation.Short(), s.Copies, s.Row.about(nil))
	}
	var terms []string
	for _, column := range slices.Sorted(maps.Keys(s.Values)) {
		terms = append(terms, column+" = "+table.Cut(value.Text(s.Values[column]), 100))
	}
	return fmt.Sprintf("once %s has %s", s.Row.about(nil), strings.Join(terms, " and "))
}

// How names the trace's steps, as in "by a write to profiles and then a call of spend()".
func (t *Trace) How() string {
	return "by " + (&Trace{Before: append(slices.Clone(t.Before), t)}).way()
}

// way names the steps before t, as in "a write to profiles".
func (t *Trace) way() string {
	var steps []string
	for _, step := range t.Before {
		switch {
		case step.SignUp:
			steps = append(steps, "what they sign up with")
		case step.Metadata != nil:
			steps = append(steps, "their own user_metadata")
		case step.Header != nil:
			steps = append(steps, "a request header")
		case step.Function != nil:
			steps = append(steps, "a call of "+step.short())
		default:
			steps = append(steps, "a write to "+step.short())
		}
	}
	return strings.Join(steps, " and then ")
}

// Steps returns the trace's state and requests, a line each.
func (t *Trace) Steps() (lines []string) {
	if s := t.State; s != nil && s.Use != nil {
		lines = append(lines, fmt.Sprintf("(as %s) %s", s.Use.Actor.Name, table.Cut(s.Use.Request.String(), 1000)))
	} else if s != nil {
		lines = append(lines, "("+s.String()+")")
	}
	if preamble := t.Actor.Preamble(); preamble != "" {
		lines = append(lines, preamble)
	}
	for _, step := range append(slices.Clone(t.Before), t) {
		if step.Learned != nil {
			lines = append(lines, step.Learned.String())
		}
		for _, name := range slices.Sorted(maps.Keys(step.Header)) {
			lines = append(lines, fmt.Sprintf("send the header %s: %s", name, step.Header[name]))
		}
		if step.Header == nil {
			lines = append(lines, table.Cut(step.Request.String(), 1000))
		}
	}
	if t.readBack != nil {
		lines = append(lines, table.Cut(t.readBack.Request.String(), 1000))
	}
	return lines
}

// Exhibit returns the trace's requests and its last response, under a sentence.
func (t *Trace) Exhibit(says string) record.Exhibit {
	last := t.Response
	if t.readBack != nil {
		last = t.readBack.Response
	}
	return record.Exhibit{Says: says, Persona: t.Actor.Name, Request: strings.Join(t.Steps(), ", then "), Response: last.String()}
}

// Exhibit returns the observation's request, response and stored row, under a sentence.
func (o Observation) Exhibit(says string) record.Exhibit {
	e := record.Exhibit{Says: says, Persona: o.Actor.Name, Request: table.Cut(o.Request.String(), 1000), Response: o.Response.String()}
	if o.Trace != nil {
		e.Request = o.Trace.Exhibit(says).Request
	}
	if o.Stored != nil {
		e.Stored = table.Cut(value.Text(o.Stored), 1000)
	}
	return e
}

// The results of a record.Cell.
const (
	All        = "all"
	Some       = "some"
	None       = "none"
	Unmeasured = "unmeasured"
)

// Result says how much of a whole relation the action reached: All, Some, None or Unmeasured.
func (o Observation) Result() string {
	switch {
	case o.Outcome == Unknown:
		return Unmeasured
	case o.Outcome == Refused:
		return None
	case (o.Basis == Counted || o.Basis == Sampled) && o.Reached == o.Total:
		return All
	}
	return Some
}

// Cell returns an observation of a whole relation as a cell of the access matrix.
func (o Observation) Cell() record.Cell { return o.cell(o.Result(), o.detail()) }

func (o Observation) cell(result, detail string) record.Cell {
	relation, action := o.Relation.String(), o.Action.SQL()
	return record.Cell{Relation: relation, Persona: o.Actor.Name, Action: action, Result: result, Detail: detail}
}

// NeverWritten is the reason for an observation whose basis is ReadOnly.
const NeverWritten = "an attached database is never written to"

var fixedDetails = map[Basis]string{
	OneRow:        "1 of the rows that were tried",
	OwnRowsOnly:   "only as their own",
	NotWritable:   "the view cannot be written",
	NoColumn:      "it has no column that can be set",
	NoRows:        "it has no rows",
	NoVisibleRows: "it has no rows that the login can see",
	ReadOnly:      NeverWritten,
	NotTried:      "nobody could be signed up",
}

func (o Observation) detail() string {
	switch {
	case o.Basis == Denied, o.Basis == Failed && o.Request.SQL != "":
		return o.Response.Message
	case o.Basis == Failed:
		return o.Response.String()
	case o.Basis == Counted:
		return fmt.Sprintf("%d of %d rows", o.Reached, o.Total)
	case o.Basis == AtLeast:
		return fmt.Sprintf("at least %d rows", o.Reached)
	case o.Basis == PerCaller && o.Reached == 0:
		return "0 rows, of a view that depends on who asks"
	case o.Basis == PerCaller:
		return fmt.Sprintf("%d, of a view that depends on who asks", o.Reached)
	case o.Basis == Sampled && o.Reached == o.Total:
		return fmt.Sprintf("each of %d rows that were tried", o.Total)
	case o.Basis == Sampled:
		return fmt.Sprintf("%d of %d rows that were tried", o.Reached, o.Total)
	case o.Basis == Unreadable:
		return "it cannot be read past RLS: " + o.ReadError
	case o.Basis == TooManyRows:
		return fmt.Sprintf("it fails for all rows at once, and for each of the first %d: %s", o.Total, o.Response.Message)
	}
	return fixedDetails[o.Basis]
}

// Summarize returns one cell for the observations that Log.Rows gave. ok is false if there are none.
func Summarize(rows []Observation) (_ record.Cell, ok bool) {
	var done []string
	refusal := ""
	for _, o := range rows {
		switch {
		case o.Outcome == Unknown:
			return o.cell(Unmeasured, o.Request.String()+" gave "+o.Response.String()), true
		case o.Outcome == Done:
			done = append(done, strings.TrimSuffix(o.Row.about(o.Actor), " in "+o.Relation.Short()))
		case refusal == "":
			refusal = o.Response.Message
		}
	}
	switch {
	case len(rows) == 0:
		return record.Cell{}, false
	case len(done) == 0:
		return rows[0].cell(None, refusal), true
	case len(done) == len(rows):
		return rows[0].cell(All, ""), true
	}
	return rows[0].cell(Some, strings.Join(slices.Compact(done), ", ")), true
}

// Matrix returns a cell for each relation, actor and action that Direct has tried.
func (e *Engine) Matrix() (cells []record.Cell) {
	for _, r := range e.Layout.Relations {
		for _, a := range e.Users.Actors {
			for _, action := range spec.Actions {
				if c, ok := Summarize(e.Log.Rows(a, action, r)); ok {
					cells = append(cells, c)
				}
			}
		}
	}
	return cells
}
