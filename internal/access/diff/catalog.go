package diff

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/base/value"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
)

// catalog is a database's relations and functions at one moment, the platform's included.
type catalog struct {
	Objects    []*object
	Labels     map[uint32]string // of enums, by OID
	Sequences  []string
	Everywhere string   // the roles and settings that bear on every request
	PreRequest string   `json:"pre_request"` // the name of the function that runs before each request
	Defaults   []string // the clients' default privileges

	byID map[string]*object
}

// object is a relation or a function.
type object struct {
	OID          uint32
	ID           string // schema.name, or a function's signature
	Schema, Name string
	Kind         string // pg_class.relkind, or "function"
	Platform     bool
	Partition    bool
	Populated    bool // a materialized view that holds rows
	Shielded     bool // a function that runs as a role to which no policy applies
	Unnamed      bool // a function that an operator or a cast calls
	Columns      []column
	Key          []string
	Parents      []uint32 // that its foreign keys refer to
	Parts        []part
}

// column is a column, or a function's parameter.
type column struct {
	Number    int
	Name, SQL string
	Generated bool
}

// part is something of an object that a migration can change. Two parts are the same if their Kind and Text are.
type part struct {
	Kind    partKind
	Name    string
	Command string // of a policy, as pg_policy.polcmd
	Text    string
}

type partKind string

// The kinds of part that are told apart here. catalog.sql has more.
const (
	rlsPart      partKind = "rls"
	schemaPart   partKind = "schema"
	grantsPart   partKind = "grants"
	rolePart     partKind = "role" // what a role of the project's own may do
	policyPart   partKind = "policy"
	triggerPart  partKind = "trigger"
	columnPart   partKind = "column"
	defaultPart  partKind = "default"
	foreignPart  partKind = "foreign key"
	viewPart     partKind = "view"
	functionPart partKind = "function"
	rowsPart     partKind = "rows" // a digest of them
)

// guards reports whether the part only says who may use its object.
func (p part) guards() bool {
	return slices.Contains([]partKind{rlsPart, schemaPart, grantsPart, rolePart, policyPart}, p.Kind)
}

//go:embed catalog.sql
var catalogSQL string

func readCatalog(ctx context.Context, w *world.World, api project.API) (*catalog, error) {
	db := world.Neutral{World: w}
	served, err := layout.ReadServed(ctx, db, api)
	if err != nil {
		return nil, err
	}
	c := &catalog{byID: map[string]*object{}}
	err = db.Inspect(ctx, c, catalogSQL, value.Text(append([]string{}, served.Schemas...)), value.Text(w.PlatformSchemas()),
		access.Login(served), served.UserRole(), value.Text(served.ClientRoles()))
	for _, o := range c.Objects {
		c.byID[o.ID] = o
	}
	return c, err
}

// tables returns the relations that store rows. A partition's rows count as its parent's.
func (c *catalog) tables() []*object {
	return filter(c.Objects, func(o *object) bool { return (o.Kind == "r" || o.Kind == "p") && !o.Partition })
}

// userData returns the tables that hold what the project or its users have stored.
func (c *catalog) userData() []*object {
	return filter(c.tables(), func(o *object) bool {
		return !o.Platform || slices.Contains([]string{"auth.users", "storage.objects", "storage.buckets"}, o.ID)
	})
}

func (o *object) sql() string { return pgx.Identifier{o.Schema, o.Name}.Sanitize() }

// only is sql for a query of the rows that are the table's own.
func (o *object) only() string {
	if o.Kind == "r" {
		return "only " + o.sql()
	}
	return o.sql()
}

// qualified is the name that a report gives: public.notes, or public.search().
func (o *object) qualified() string {
	if o.Kind == "function" && !o.isEdge() {
		return o.Schema + "." + o.Name + "()"
	}
	return o.ID
}

func short(qualified string) string { return strings.TrimPrefix(qualified, "public.") }

func filter[T any](list []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !wanted(item) })
}

// first returns the first item that is wanted, or the zero value.
func first[T any](list []T, wanted func(T) bool) (item T) {
	if i := slices.IndexFunc(list, wanted); i >= 0 {
		return list[i]
	}
	return item
}

// add appends the items that list lacks.
func add[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
