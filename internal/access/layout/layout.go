// Package layout reads a database's relations and functions from the catalog,
// in enough detail to make rows for them and to try every route to those rows.
package layout

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/supabase/project"
)

// Inspector runs a query that returns one JSON value, and decodes it.
type Inspector interface {
	Inspect(ctx context.Context, into any, sql string, args ...string) error
	// PlatformSchemas are those that are not the project's.
	PlatformSchemas() []string
}

// Served is what the Data API serves: config.toml's settings, unless the database overrides them.
type Served struct {
	Schemas []string
	MaxRows int
	// Application is set on plain PostgreSQL, which has no API. Schemas are then those that its role may use.
	Application *tenancy.Application `json:"-"`
}

const settingsSQL = `select json_object_agg(split_part(setting, '=', 1), substr(setting, strpos(setting, '=') + 1) order by setdatabase)
from pg_db_role_setting, unnest(setconfig) as setting where setrole = to_regrole('authenticator')`

// ReadServed applies the database's settings to config.
func ReadServed(ctx context.Context, db Inspector, config project.API) (Served, error) {
	if app, err := tenancy.Read(ctx, db); err != nil {
		return Served{}, err
	} else if app != nil {
		return Served{Schemas: app.Schemas, Application: app}, nil
	}
	var settings map[string]string
	err := db.Inspect(ctx, &settings, settingsSQL)
	served := Served{Schemas: config.Schemas, MaxRows: config.MaxRows}
	if list := strings.FieldsFunc(settings["pgrst.db_schemas"], func(r rune) bool { return r == ',' || r == ' ' }); len(list) > 0 {
		served.Schemas = list
	}
	if n, err := strconv.Atoi(settings["pgrst.db_max_rows"]); err == nil {
		served.MaxRows = n
	}
	return served, err
}

// Layout is a database's schema. It is not safe for concurrent use.
type Layout struct {
	Served
	Relations []*Relation      `json:"relations"`
	Functions []*Function      `json:"functions"`
	Types     map[uint32]*Type `json:"types"`

	byOID  map[uint32]*Relation
	byName map[string]*Relation
	code   map[string][]*Code // of functions and views, by name
	caller *regexp.Regexp     // see callerPattern
}

// Relation is a table or a view.
type Relation struct {
	OID       uint32 `json:"oid"`
	Schema    string `json:"schema"`
	Name      string `json:"name"`
	Kind      string `json:"kind"` // pg_class.relkind
	Own       bool   `json:"own"`  // the project's, and not the platform's or an extension's
	Exposed   bool   `json:"exposed"`
	Partition bool   `json:"partition"`
	BySQL     bool   `json:"-"`       // requests to it are statements, since there is no API
	RLS       bool   `json:"rls"`     // it is on, and binds the users' role
	Unbound   bool   `json:"unbound"` // it is on, and a plain application's role bypasses it or owns the table
	Invoker   bool   `json:"invoker"` // a view with security_invoker
	Events    int    `json:"events"`  // the bits of pg_relation_is_updatable
	Code             // a view's query

	Parents     []uint32         `json:"parents"` // that it inherits from, or is a partition of
	Columns     []*Column        `json:"columns"`
	Constraints []*Constraint    `json:"constraints"`
	Indexes     []*Constraint    `json:"indexes"` // the unique ones
	Policies    []*Policy        `json:"policies"`
	Triggers    []Trigger        `json:"triggers"`
	Grants      map[string]Grant `json:"grants"` // by role

	Key      []string      `json:"-"` // the primary key
	Foreign  []*Constraint `json:"-"`
	Children []*Constraint `json:"-"` // the foreign keys that refer to it
}

// The bits of Relation.Events.
const (
	Updatable  = 4
	Insertable = 8
	Deletable  = 16
)

// Column is a column, or a function's parameter.
type Column struct {
	Name      string `json:"name"`
	TypeOID   uint32 `json:"type"`
	SQL       string `json:"sql"` // its type, as SQL
	Modifier  int    `json:"modifier"`
	NotNull   bool   `json:"not_null"`
	Default   bool   `json:"default"`
	Fixed     bool   `json:"fixed"` // it cannot be written
	Generated bool   `json:"generated"`
	FromUID   bool   `json:"from_uid"` // its default is auth.uid()
	Sequence  string `json:"sequence"` // its own, if that ascends and has room for large values
	// DefaultSQL is its default, or the expression that generates it.
	DefaultSQL string `json:"default_sql"`

	Type   *Type    `json:"-"` // the base type, if the column's is a domain
	Domain string   `json:"-"`
	Checks []string `json:"-"` // the source of each check that it is in
}

// Required reports whether a new row must give it a value.
func (c *Column) Required() bool { return c.NotNull && !c.Default && !c.Fixed }

// Type is a data type.
type Type struct {
	Name       string   `json:"name"`
	Category   string   `json:"category"` // pg_type.typcategory
	Base       uint32   `json:"base"`
	Modifier   int      `json:"modifier"`
	Required   bool     `json:"required"`
	ElementOID uint32   `json:"element"`
	Relation   uint32   `json:"relation"`
	Labels     []string `json:"labels"`
	Checks     []string `json:"checks"`

	Element *Column `json:"-"`
}

// Constraint is a key, a check or a unique index.
type Constraint struct {
	Name      string   `json:"name"`
	Kind      string   `json:"kind"` // pg_constraint.contype
	Columns   []string `json:"columns"`
	Source    string   `json:"source"`
	TargetOID uint32   `json:"target"`
	To        []string `json:"to"`

	Table, Target *Relation `json:"-"`
}

// Policy is a row level security policy.
type Policy struct {
	Name       string   `json:"name"`
	Command    string   `json:"command"` // pg_policy.polcmd
	Permissive bool     `json:"permissive"`
	Roles      []string `json:"roles"`   // "public" stands for all
	Members    []string `json:"members"` // the roles that it binds as members of those
	Using      string   `json:"using"`
	Check      string   `json:"check"` // empty if the policy has none, and Using then serves
	Code                // both
}

// Binds reports whether the policy names a role, or is for all roles.
func (p *Policy) Binds(role string) bool {
	return slices.Contains(p.Roles, role) || slices.Contains(p.Members, role) || slices.Contains(p.Roles, "public")
}

// Trigger is one of the project's triggers.
type Trigger struct {
	Name     string `json:"name"`
	Function uint32 `json:"function"`
	Later    bool   `json:"later"` // it fires on an update or a delete

	Insert, Update, Delete bool

	Timing  string   `json:"timing"`  // before, after or instead
	Columns []string `json:"columns"` // of UPDATE OF
	When    string   `json:"when"`
}

// Grant lists the columns that a role holds each privilege on.
type Grant struct {
	Select, Insert, Update []string
	Delete                 bool
}

// Function is one of the project's functions.
type Function struct {
	OID        uint32    `json:"oid"`
	Schema     string    `json:"schema"`
	Name       string    `json:"name"`
	Signature  string    `json:"signature"`
	BySQL      bool      `json:"-"` // as of a Relation
	Exposed    bool      `json:"exposed"`
	Volatility string    `json:"volatility"` // pg_proc.provolatile
	Definer    bool      `json:"definer"`
	Returns    uint32    `json:"returns"` // the relation whose rows it returns, or 0
	Callers    []string  `json:"callers"` // roles
	Params     []*Column `json:"params"`
	Language   string    `json:"language"`
	Result     string    `json:"result"`      // the type that it returns, as SQL: boolean, void, trigger, record
	Set        bool      `json:"set"`         // it returns any number of those
	Outputs    []string  `json:"outputs"`     // the names of its OUT parameters, or of RETURNS TABLE
	SearchPath string    `json:"search_path"` // if it sets one
	Edge       *Edge     `json:"-"`           // nil unless it is an Edge Function
	Code
}

// String is the name with its schema, as in public.search().
func (f *Function) String() string {
	if f.Edge != nil {
		return f.Signature
	}
	return f.Schema + "." + f.Name + "()"
}

// Short leaves out the schema public.
func (f *Function) Short() string { return strings.TrimPrefix(f.String(), "public.") }

//go:embed layout.sql
var layoutSQL string

// Read reads the layout, with the privileges of roles.
func Read(ctx context.Context, db Inspector, config project.API, roles []string) (*Layout, error) {
	served, err := ReadServed(ctx, db, config)
	if err != nil {
		return nil, err
	}
	l := &Layout{Served: served, byOID: map[uint32]*Relation{}, byName: map[string]*Relation{}, code: map[string][]*Code{}}
	if err := db.Inspect(ctx, l, layoutSQL, list(served.Schemas), list(db.PlatformSchemas())); err != nil {
		return nil, err
	}
	for _, t := range l.Types {
		if t.ElementOID != 0 {
			t.Element = &Column{TypeOID: t.ElementOID, Modifier: -1}
			l.resolve(t.Element)
		}
	}
	for _, r := range l.Relations {
		l.byOID[r.OID], l.byName[r.String()] = r, r
		if r.Source != "" {
			l.code[strings.ToLower(r.Name)] = append(l.code[strings.ToLower(r.Name)], &r.Code)
		}
		for _, c := range r.Columns {
			l.resolve(c)
		}
	}
	for _, f := range l.Functions {
		l.code[strings.ToLower(f.Name)] = append(l.code[strings.ToLower(f.Name)], &f.Code)
		for _, p := range f.Params {
			l.resolve(p)
		}
	}
	for _, r := range l.Relations {
		l.link(r)
	}
	if l.Application != nil {
		l.markDirect()
	}
	_, err = l.RereadGrants(ctx, db, roles)
	return l, err
}

// list writes a query's argument.
func list[T string | uint32](items []T) string {
	text, _ := json.Marshal(append([]T{}, items...)) // only strings and numbers
	return string(text)
}

func (l *Layout) resolve(c *Column) {
	for c.Type = l.Types[c.TypeOID]; c.Type.Base != 0; c.Type = l.Types[c.Type.Base] {
		c.Domain, c.NotNull = cmp.Or(c.Domain, c.Type.Name), c.NotNull || c.Type.Required
		c.Modifier, c.Checks = max(c.Modifier, c.Type.Modifier), append(c.Checks, c.Type.Checks...)
	}
}

func (l *Layout) link(r *Relation) {
	for _, k := range r.Constraints {
		switch k.Table, k.Target = r, l.byOID[k.TargetOID]; {
		case k.Kind == "p":
			r.Key = k.Columns
		case k.Kind == "f" && k.Target != nil:
			r.Foreign, k.Target.Children = append(r.Foreign, k), append(k.Target.Children, k)
		case k.Kind == "c":
			for _, name := range k.Columns {
				if c := r.Column(name); c != nil {
					c.Checks = append(c.Checks, k.Source)
				}
			}
		}
	}
	for _, index := range r.Indexes {
		_, keys, _ := strings.Cut(index.Source, " USING ")
		keys, _, _ = strings.Cut(keys, " WHERE ")
		index.Columns = r.Named(&Code{Source: keys})
	}
}

// String is the name with its schema, unquoted.
func (r *Relation) String() string { return r.Schema + "." + r.Name }

// Short leaves out the schema public.
func (r *Relation) Short() string { return strings.TrimPrefix(r.String(), "public.") }

// SQL is the name, quoted.
func (r *Relation) SQL() string { return pgx.Identifier{r.Schema, r.Name}.Sanitize() }

// Quoted is the name with quotes only where they are needed.
func (r *Relation) Quoted() string { return Quote(r.Schema, r.Name) }

// Table reports whether it stores rows that can be written.
func (r *Relation) Table() bool { return r.Kind == "r" || r.Kind == "p" }

// Column returns the named column, or nil.
func (r *Relation) Column(name string) *Column {
	if i := slices.IndexFunc(r.Columns, func(c *Column) bool { return c.Name == name }); i >= 0 {
		return r.Columns[i]
	}
	return nil
}

// Reference returns the foreign key that a column is in, the shortest first, and
// the column that it refers to.
func (r *Relation) Reference(column string) (key *Constraint, to string) {
	for _, k := range r.Foreign {
		if i := slices.Index(k.Columns, column); i >= 0 && (key == nil || len(k.Columns) < len(key.Columns)) {
			key, to = k, k.To[i]
		}
	}
	return key, to
}

// Find returns the relation of a name that may leave out the schema public, or nil.
func (l *Layout) Find(name string) *Relation { return cmp.Or(l.byName[name], l.byName["public."+name]) }

// ByOID returns a relation, or nil.
func (l *Layout) ByOID(oid uint32) *Relation { return l.byOID[oid] }

// Lineage returns r and all that it inherits from or is a partition of: the
// relations in which a row of r appears.
func (l *Layout) Lineage(r *Relation) []*Relation {
	line := []*Relation{r}
	for _, oid := range r.Parents {
		if parent := l.byOID[oid]; parent != nil {
			line = append(line, l.Lineage(parent)...)
		}
	}
	return line
}

// Users is the table auth.users. An attached database may have none.
func (l *Layout) Users() *Relation {
	if l.Application != nil { // a table of that name is the project's own
		return nil
	}
	return l.byName["auth.users"]
}

var userColumn = regexp.MustCompile(`(?i)^(?:user|owner|author|creator)(?:_?id)?$|^created_by$`)

// NamesUser reports whether a column is meant for a user's id. A foreign key decides that, as in HoldsUser.
// Without one, a default of auth.uid(), a policy that compares the two, or the column's name does.
func (l *Layout) NamesUser(r *Relation, c *Column) bool {
	if key, _ := r.Reference(c.Name); key != nil || l.IsUserID(r, c.Name) {
		return l.IsUserID(r, c.Name) || l.HoldsUser(r, c.Name)
	}
	if app := l.Application; app != nil {
		return !app.TenantsOnly() && !c.Generated && (c.FromUID || userColumn.MatchString(c.Name) &&
			(c.Type.Name == "uuid" && app.UserID == "" || c.Type.Category == "N" && app.UserID == tenancy.Number))
	}
	if c.Type.Name != "uuid" && c.Type.Category != "S" || c.Generated {
		return false
	}
	if c.FromUID || c.Type.Name == "uuid" && userColumn.MatchString(c.Name) {
		return true
	}
	guards := r.Guards()
	if !guards.Mentions(c.Name) || !guards.Mentions("uid") {
		return false
	}
	// PostgreSQL prints the table's own columns in a policy without the table's name.
	name, uid := `[( ]\(*"?`+regexp.QuoteMeta(c.Name)+`"?(?:\)::\w+)?`, `\(*(?: SELECT \(*)?auth\.uid\(\)(?:[^=\n]{0,24}?)`
	return regexp.MustCompile(name + ` = ` + uid + `|` + uid + ` =` + name + `\)`).MatchString(guards.Source)
}

// HoldsUser reports whether a column's foreign key leads to auth.users.id, perhaps through a table of profiles.
func (l *Layout) HoldsUser(r *Relation, column string) bool {
	for range 5 {
		key, to := r.Reference(column)
		if key == nil {
			return false
		}
		if r, column = key.Target, to; r == l.Users() {
			return column == "id"
		} else if l.IsUserID(r, column) {
			return true
		}
	}
	return false
}
