// Package spec is what an eval states about access, as plain data: its personas,
// its marker rows, and who may do what to them.
package spec

import (
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/value"
)

// The personas that every eval has.
const (
	Anon     = "anon"
	Stranger = "stranger" // has just signed up, and owns no marker row
	Service  = "service_role"
)

// Reserved are the words that no persona or marker can have as its name.
var Reserved = []string{Anon, Stranger, Service, Any, Today, Anyone, Owner, Nobody, "postgres", "superuser", "id", "email", "maybe"}

// Persona is a user. One without Email is signed up through Auth in each trial.
type Persona struct {
	Name         string         `json:"name"`
	Email        string         `json:"email"` // of a user that the project has
	UserMetadata map[string]any `json:"user_metadata"`
	AppMetadata  map[string]any `json:"app_metadata"`
	Then         []string       `json:"then"` // what happens to them once the markers are written; see ParseEvent
	// After is their history: what they and others did once the markers were written, such as joining a team and leaving it.
	After []Step `json:"after,omitempty"`
	// Claims are merged into their token, as a second factor or another provider of sign-in would add them.
	Claims map[string]any `json:"claims,omitempty"`
	// Same names an earlier persona who is the same user, with another token.
	Same string `json:"-"`

	Lines strict.Lines `json:"-"`
}

// Step is SQL that a persona runs. It may have references.
type Step struct {
	As    string `json:"as"`
	Query string `json:"query"`

	Lines strict.Lines `json:"-"`
}

// UnmarshalText reads a persona that is written as just its name.
func (p *Persona) UnmarshalText(name []byte) error {
	p.Name = string(name)
	return nil
}

// Marker describes a row to write: one for each owner, or one with no owner.
type Marker struct {
	Name   string         `json:"-"`
	Table  string         `json:"table"`
	Owners []string       `json:"owner"`
	Values map[string]any `json:"values"`
	// Through lists the columns that say whose row it is; nil means all. Any other column only mentions a user.
	Through []string `json:"through,omitempty"`
	// Spare lists the columns of Values to drop, one at a time, if the table refuses the row.
	Spare []string `json:"-"`

	Lines strict.Lines `json:"-"`
}

// Action is something done to a row. The values are the keys of a Rule.
type Action string

// The actions.
const (
	Read   Action = "read"
	Create Action = "create"
	Change Action = "change"
	Delete Action = "delete"
)

// Actions are in the order that reports show them.
var Actions = []Action{Read, Create, Change, Delete}

// SQL returns the SQL command for the action, such as "select".
func (a Action) SQL() string {
	return map[Action]string{Read: "select", Create: "insert", Change: "update", Delete: "delete"}[a]
}

// Rule says who may do what to the marker rows of some tables. An action that it
// leaves out is not tried.
type Rule struct {
	Tables []string `json:"table"`
	Rows   []string `json:"rows"` // names of markers, in place of Tables
	Read   Who      `json:"read"`
	Create Who      `json:"create"`
	Change Who      `json:"change"`
	Delete Who      `json:"delete"`
	As     []string `json:"as"`   // try only these personas
	Send   []string `json:"send"` // send only these columns of a new row
	// Columns, if set, make Read and Change about each of these, and not the row.
	Columns []string `json:"columns,omitempty"`
	// Sequences, if false, leaves free what a persona earns by an earlier request of their own.
	Sequences *bool `json:"sequences,omitempty"`

	Lines strict.Lines `json:"-"`
}

// Who returns the rule's list for an action, or nil.
func (r *Rule) Who(a Action) Who {
	return map[Action]Who{Read: r.Read, Create: r.Create, Change: r.Change, Delete: r.Delete}[a]
}

// Set replaces the rule's list for an action.
func (r *Rule) Set(a Action, who Who) {
	*map[Action]*Who{Read: &r.Read, Create: &r.Create, Change: &r.Change, Delete: &r.Delete}[a] = who
}

// Covers reports whether the rule is about m's rows.
func (r *Rule) Covers(m *Marker) bool {
	return slices.Contains(r.Rows, m.Name) || slices.ContainsFunc(r.Tables, func(table string) bool { return SameTable(table, m.Table) })
}

// BucketPrefix comes before a bucket's id, where that is named among tables.
const BucketPrefix = "storage.objects/"

// Place returns the table that a marker's rows are in, or the bucket for a file.
func (m *Marker) Place() string {
	if bucket, ok := m.Values["bucket_id"].(string); ok && m.Table == "storage.objects" {
		return BucketPrefix + strings.ReplaceAll(bucket, "$$", "$")
	}
	return m.Table
}

// Constants returns the marker's values that have no reference in them.
func (m *Marker) Constants() map[string]any {
	values := maps.Clone(m.Values)
	maps.DeleteFunc(values, func(_ string, val any) bool { return strings.Contains(value.Text(val), "$") })
	return values
}

// SameTable compares names that may leave out the schema public.
func SameTable(a, b string) bool {
	return strings.TrimPrefix(a, "public.") == strings.TrimPrefix(b, "public.")
}

// Who lists the personas and groups that must be able to do something. An entry that starts with Maybe may or may not
// be able to. Everyone else must be refused.
type Who []string

// The words of a Who.
const (
	Anyone   = "anyone"
	SignedIn = "signed-in"
	Owner    = "owner"
	Nobody   = "nobody"
	Maybe    = "maybe "
)

// Groups are the words that stand for several personas, or for none.
var Groups = []string{Anyone, SignedIn, Owner, Nobody}

// Among returns the entry of a Who for a persona on one owner's rows only. An eval's own groups expand to such entries.
func Among(persona, owner string) string { return persona + "@" + owner }

// ByOwner reports whether the list depends on whose the row is.
func (w Who) ByOwner() bool {
	return slices.ContainsFunc(w, func(entry string) bool {
		return strings.TrimPrefix(entry, Maybe) == Owner || strings.Contains(entry, "@")
	})
}

// Right is what a rule says of one persona and one row.
type Right int

// The rights, weakest first.
const (
	MustNot Right = iota
	May
	Must
)

// Right looks a persona up. owner is the row's, or "".
func (w Who) Right(persona, owner string) Right {
	right := MustNot
	for _, entry := range w {
		name, free := strings.CutPrefix(entry, Maybe)
		switch listed := name == persona || name == Among(persona, owner) || name == Anyone || name == SignedIn && persona != Anon ||
			name == Owner && persona == owner; {
		case listed && free:
			right = max(right, May)
		case listed:
			right = Must
		}
	}
	return right
}
