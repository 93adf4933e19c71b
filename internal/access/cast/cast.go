// Package cast works out from a schema whose rows each table holds, and which users and rows would show who can reach them.
//
// It decides from what the code compares, then from foreign keys, and from names last. There are two sides, A and B, that
// have nothing to do with each other. Each has a user who owns rows in every table. All other personas stand near side A.
package cast

import (
	"slices"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
)

// The owners of the two sides.
const (
	A = "user_a"
	B = "user_b"
)

// Schema says what each of a project's tables is for.
type Schema struct {
	*layout.Layout
	Program *logic.Program
	Tables  []*Table // the project's own, without partitions
	// SignUpFails says that users are made with no trigger firing.
	SignUpFails bool

	tables   map[*layout.Relation]*Table
	guards   []guard
	code     []*logic.Facts // of every policy, view and function
	claims   []*claim
	hooked   *logic.Facts // of the token hooks
	compared map[field][]logic.Test
	trusted  map[field]bool
	reach    map[access.Route]*reach
}

// Table returns what is known of r, or of the table that r is a partition of. It is nil for a view or a platform's table.
func (s *Schema) Table(r *layout.Relation) *Table { return s.tables[r] }

// Table is a table, and what it is for.
type Table struct {
	*layout.Relation
	Users   []*layout.Column // hold a user's id, or an email that code compares with the caller's. The main one is first
	Parents []Link           // to the tables with owners that it refers to, other than through Users
	Claims  []Claimed        // the columns that say which tenant a row is of, where a token names the tenant

	Owned   bool        // its rows belong to a user or to a tenant
	Profile bool        // it has one row for each user
	Tenant  bool        // users are members of its rows: it is the Scope of a Membership
	Member  *Membership // its rows make users members of something. A profile with an org_id does too
	Global  []*Role     // its rows give users a privilege over the whole project
	Bond    bool        // its rows join two users, as friendships do, and other tables' policies ask for them

	Grantees []string // the columns of a Bond whose user it gives a right

	main  *layout.Column // the first of Users, unless that only says whom a row is addressed to
	links []Link         // all of them, also to tables with no owners
}

// Link is a foreign key, which may be undeclared.
type Link struct {
	Columns []string
	Target  *Table
	To      []string
}

// Claimed is a column that code compares with a claim, such as org_id.
type Claimed struct {
	Column string
	Path   []string
}

// Membership is a table whose rows put a user in a scope, such as an organization or a project.
type Membership struct {
	Table *Table
	User  string // the column of the member
	Scope Link   // its Target is nil if the scope is only an id, with no table
	Role  *Role  // nil if members have no roles
}

// Role is a column that holds a role. A flag has the ranks false and true.
type Role struct {
	Column string   // empty for a list of staff, where having a row is the privilege
	Ranks  []string // the lowest first

	usual  string // the rank that any user has; empty if every rank is a privilege
	lookup *Link  // set if Column refers to a table of roles
	label  string // the column of that table that names a role
}

// Kind is a kind of Persona.
type Kind string

// The kinds.
const (
	Visitor     Kind = "visitor"
	Stranger    Kind = "stranger"    // has just signed up
	Owner       Kind = "owner"       // A or B: the top role on their own side, and no global privilege
	Member      Kind = "member"      // holds Role in A's row of Scope
	Dual        Kind = "dual"        // the lowest role on side A, and the top role in another tenant
	Former      Kind = "former"      // has left A's scope, or is not yet in it
	Counterpart Kind = "counterpart" // is named in a second user column of A's rows, as a recipient is
	Staff       Kind = "staff"       // holds a global role, by a row or by a claim
	Claimant    Kind = "claimant"    // has a claim that code reads, and that is not plainly a role
	OneFactor   Kind = "one-factor"  // is A, signed in without a second factor
	Given       Kind = "given"       // an eval's persona, or a user that the project came with
)

// Persona is a user to try, and what they are.
type Persona struct {
	spec.Persona
	Kind  Kind
	Scope *Membership // of a Member, a Dual or a Former; nil if the tenant is a claim
	Role  string
	Rank  int    // Role's place among the ranks, from 0
	Top   bool   // no role is higher
	Is    string // completes a sentence that starts with the name and "is"

	Waiting bool   // a Former who has been invited or has asked to join, and was never in
	Lapsed  *Table // of a Former whose row there, such as a subscription, gave a right over the whole project

	via   []field // what sets the persona apart: a route matters if its code reads one of these
	claim *claim  // or this
}

// Cast is the personas and the rows for a schema.
type Cast struct {
	*Schema
	Personas []*Persona     // A, B, the others, then the stranger and the visitor
	Markers  []*spec.Marker // each after those that it refers to

	essential map[*spec.Marker]bool
	folders   map[string][]folder // by bucket
	planted   *planted
}

// Essential reports whether m is the first marker of its table or bucket. The others add a row, a role or a state.
func (c *Cast) Essential(m *spec.Marker) bool { return c.essential[m] }

// Depend returns the personas who are not what they should be without m's rows.
func (c *Cast) Depend(m *spec.Marker) []string {
	if t := c.Table(c.Find(m.Table)); t == nil || t.ordinary() || t.Bond || slices.Contains(m.Owners, A) {
		return nil
	}
	return m.Owners
}

// Unheld returns the column of a marker's row that lacks the role which the marker gives it, as a trigger can cause, or "".
func (c *Cast) Unheld(row *access.Row) string {
	if t := c.Table(row.Relation); t != nil {
		for _, r := range t.roles() {
			if want := row.Marker.Values[r.Column]; want != nil && r.lookup == nil && !value.Equal(row.Shown()[r.Column], want) {
				return r.Column
			}
		}
	}
	return ""
}

// Persona returns what an actor is. One that is not of the cast is Given.
func (c *Cast) Persona(a *access.Actor) *Persona {
	for _, p := range c.Personas {
		if p.Name == a.Name {
			return p
		}
	}
	return &Persona{Persona: spec.Persona{Name: a.Name}, Kind: Given}
}

// Tie is what an actor is to a row.
type Tie int

// The ties, weakest first.
const (
	Unrelated Tie = iota
	Left          // was a member of its scope, or is not yet one. This holds even for a row that they wrote there
	Near          // is a member of a scope around the row's own, such as its project's organization, and not of that
	Fellow        // is a member of its nearest scope
	Named         // is in a second user column of it, or of a row that it belongs to
	Owns          // is its main user; or, if it has none, owns the row that it belongs to
)

// Standing is all that an actor is to a row.
type Standing struct {
	Tie   Tie
	Scope *Membership // the nearest of the row's scopes that the actor is in; nil if none, or if the tenant is a claim
	Role  string      // there
	Rank  int
	Top   bool
	Staff bool // the actor was given a global role, whatever the row
}
