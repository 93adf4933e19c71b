package mutant

import (
	"context"
	_ "embed"
	"fmt"
	"reflect"
	"strings"

	"pgtrial/internal/base/value"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/world"
)

// Schema is the part of a database's catalog that a mutant can change.
type Schema struct {
	Relations []*relation `json:"relations"`
	Functions []*function `json:"functions"`

	app *tenancy.Application // nil on Supabase
}

// Equal reports whether two schemas are the same.
func (s *Schema) Equal(other *Schema) bool { return reflect.DeepEqual(s, other) }

type object struct {
	OID    uint32 `json:"oid"`
	Schema string `json:"schema"`
	Name   string `json:"name"`
	SQL    string `json:"sql"`
}

// short leaves out the schema public.
func (o object) short() string { return strings.TrimPrefix(o.Schema+"."+o.Name, "public.") }

type relation struct {
	object
	Kind     string   `json:"kind"` // pg_class.relkind
	Own      bool     `json:"own"`  // false for storage.objects, where only the policies are the project's
	RLS      bool     `json:"rls"`
	Invoker  string   `json:"invoker"` // the value of security_invoker, if it is on
	Grants   []grant  `json:"grants"`
	Policies []policy `json:"policies"`
}

// stored reports whether r is a table, and not a view.
func (r *relation) stored() bool { return r.Kind == "r" || r.Kind == "p" }

// conditions returns the USING and WITH CHECK clauses of all r's policies.
func (r *relation) conditions() (sql string) {
	for _, p := range r.Policies {
		sql += p.Using + ";" + p.Check + ";"
	}
	return sql
}

type grant struct {
	Role      string `json:"role"`
	Privilege string `json:"privilege"`
	Whole     bool   `json:"whole"`
	Columns   string `json:"columns"`
}

type policy struct {
	Name       string   `json:"name"`
	SQL        string   `json:"sql"`
	Permissive bool     `json:"permissive"`
	Command    string   `json:"command"`
	Roles      []string `json:"roles"`
	Using      string   `json:"using"`
	Check      string   `json:"check"`
	Comment    string   `json:"comment"`
}

// create returns CREATE POLICY with a line for each clause, so that a diff shows the one that changed.
func (p policy) create(on *relation) string {
	sql := fmt.Sprintf("create policy %s on %s", p.SQL, on.SQL)
	if !p.Permissive {
		sql += " as restrictive"
	}
	sql += fmt.Sprintf("\n  for %s to %s", p.Command, strings.Join(p.Roles, ", "))
	if p.Using != "" {
		sql += "\n  using (" + p.Using + ")"
	}
	if p.Check != "" {
		sql += "\n  with check (" + p.Check + ")"
	}
	return sql
}

// replace returns SQL that puts p in place of the policy with the same name.
func (p policy) replace(on *relation) string {
	sql := fmt.Sprintf("drop policy if exists %s on %s;\n%s;", p.SQL, on.SQL, p.create(on))
	if p.Comment != "" {
		sql += fmt.Sprintf("\ncomment on policy %s on %s is %s;", p.SQL, on.SQL, p.Comment)
	}
	return sql
}

type function struct {
	object
	Definition string   `json:"definition"`
	Trigger    bool     `json:"trigger"`
	Callers    []string `json:"callers"` // those of anon, authenticated and public that hold a grant
}

//go:embed schema.sql
var schemaSQL string

// Read reads a world's schema. It has only pg_catalog on the search path, so that every name comes with its schema.
func Read(ctx context.Context, w *world.World) (*Schema, error) {
	app, err := tenancy.Read(ctx, w)
	if err != nil {
		return nil, err
	}
	s := &Schema{app: app}
	return s, world.Neutral{World: w}.Inspect(ctx, s, schemaSQL, value.Text(w.PlatformSchemas()), value.Text(s.clientRoles()))
}
