// Package schema is the Data API's schema cache: its settings, and what
// the exposed schemas hold. Grants and policies are not in it; PostgreSQL
// enforces those on every request.
package schema

import "slices"

// Schema is read-only once it is loaded.
type Schema struct {
	// Version changes whenever anything here might have.
	Version string
	Config  Config

	Tables        map[Name]*Table
	Functions     map[Name][]*Function
	Relationships map[Name][]*Relationship // by the table that they start from
	// Converters holds the function, as SQL, of each implicit cast between a
	// domain and json or text, by source and target type.
	Converters map[[2]string]string
	// RoleSettings are each role's ALTER ROLE ... SET, which SET ROLE does not apply.
	RoleSettings map[string]map[string]string
	// Unfiltered says that some function may UPDATE or DELETE with no WHERE clause.
	Unfiltered bool
	// Unsafe names the functions that turn safeupdate.enabled off.
	Unsafe []string
	// Sealed says that a request's role may not call set_config, as in a task's world.
	Sealed bool
}

// Config is PostgREST's configuration, as far as Supabase lets a project set it.
type Config struct {
	Schemas    []string
	SearchPath []string
	MaxRows    int64 // 0 for no limit
	AnonRole   string
	Audience   string
	PreRequest Name // empty for none
	Aggregates bool
	Plans      bool
	Rollback   bool // transactions end in a rollback
	TxOverride bool // Prefer: tx= is honoured
	Unsafe     bool // safeupdate.enabled is off
}

// Name is a schema-qualified name.
type Name struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
}

func (n Name) String() string { return n.Schema + "." + n.Name }

// Table is a table or a view.
type Table struct {
	Name       Name     `json:"name"`
	View       bool     `json:"view"`
	Columns    []Column `json:"columns"`
	PrimaryKey []string `json:"-"`
	// Events has the bits of pg_relation_is_updatable.
	Events int `json:"events"`
}

// The bits of Table.Events.
const (
	Updatable  = 4
	Insertable = 8
	Deletable  = 16
)

// Column finds a column. It returns nil if there is none, or t is nil.
func (t *Table) Column(name string) *Column {
	if t != nil {
		if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
			return &t.Columns[i]
		}
	}
	return nil
}

// Column is a column. Its types and default are SQL, as the catalog prints them.
type Column struct {
	Name     string `json:"name"`
	Number   int    `json:"number"`
	Type     string `json:"type"`
	BaseType string `json:"base_type"` // under all its domains
	Default  string `json:"default"`
}

// Function is one overload of a function that can be called by name.
type Function struct {
	Name     Name    `json:"name"`
	Params   []Param `json:"params"`
	Returns  Name    `json:"returns"` // the type
	Set      bool    `json:"set"`
	Row      bool    `json:"row"` // it returns columns, and not a bare value
	Volatile bool    `json:"volatile"`
	// Settings are its own SET clauses that must hold before its statement starts.
	Settings map[string]string `json:"settings"`
}

// Void reports whether f returns nothing.
func (f *Function) Void() bool { return !f.Set && f.Returns == Name{"pg_catalog", "void"} }

// Param is an input parameter.
type Param struct {
	Name     string `json:"name"`
	Type     string `json:"type"` // SQL
	Required bool   `json:"required"`
	Variadic bool   `json:"variadic"`
}

// Cardinality is the kind of a relationship. The values are as errors give them.
type Cardinality string

// The kinds. A computed relationship is one of the first two.
const (
	OneToMany  Cardinality = "one-to-many"
	ManyToOne  Cardinality = "many-to-one"
	OneToOne   Cardinality = "one-to-one"
	ManyToMany Cardinality = "many-to-many"
)

// Relationship is a way from the rows of one table to those of another.
type Relationship struct {
	From, To         Name
	FromView, ToView bool
	Cardinality      Cardinality

	// One that follows a foreign key, in either direction:
	Constraint             string
	FromColumns, ToColumns []string
	// A many-to-many one: from From to the junction table, and from that to To.
	Into, Onward *Relationship
	// A computed one: a function of From's row.
	Function *Name
}

// ToOne reports whether a row has at most one related row.
func (r *Relationship) ToOne() bool { return r.Cardinality == ManyToOne || r.Cardinality == OneToOne }
