package mutant

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/supabase/database"
)

// Schema is all of a database's catalog that a mutant can change.
type Schema struct {
	Relations []*relation `json:"relations"`
	Functions []*function `json:"functions"`
}

// Equal reports whether nothing of that differs.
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
	Kind     string   `json:"kind"` // as pg_class has it
	Own      bool     `json:"own"`  // the other is storage.objects, of which only the policies are the project's
	RLS      bool     `json:"rls"`
	Invoker  string   `json:"invoker"` // the value of security_invoker, if it is on
	Grants   []grant  `json:"grants"`
	Policies []policy `json:"policies"`
}

func (r *relation) table() bool { return r.Kind == "r" || r.Kind == "p" }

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

// create has a line for each clause, so that a diff shows the one that changed.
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

// replace is SQL that makes p the policy of its name.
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
	Types      []string `json:"types"`   // of its parameters
	Callers    []string `json:"callers"` // the clients' roles that hold a grant
}

//go:embed schema.sql
var schemaSQL string

// Read needs a db with only pg_catalog on its search path, so that every name comes with its schema.
func Read(ctx context.Context, db layout.Inspector) (*Schema, error) {
	theirs, _ := json.Marshal(database.Schemas) // only strings
	s := &Schema{}
	return s, db.Inspect(ctx, s, schemaSQL, string(theirs))
}
