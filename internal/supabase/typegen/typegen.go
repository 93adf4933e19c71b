// Package typegen writes a database's schemas as the TypeScript type Database, in the shape that supabase-js takes.
package typegen

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/base/value"
	"pgtrial/internal/record/table"
	"pgtrial/internal/world"
)

var (
	//go:embed catalog.sql
	catalogSQL string
	//go:embed helpers.ts.txt
	helpers string
)

// catalog is the result of catalog.sql.
type catalog struct {
	Schemas []schema
	Types   map[uint32]pgType
}

type schema struct {
	Name      string
	Relations []relation
	Functions []function
}

type relation struct {
	Name           string
	View, Writable bool
	Fields         []field
	Keys           []struct {
		Name, Target  string
		Columns       []string
		TargetColumns []string `json:"target_columns"`
		OneToOne      bool     `json:"one_to_one"`
	}
}

// field is a column or a parameter.
type field struct {
	Name               string
	Type               uint32
	Nullable, Optional bool
	Fixed              bool // no client can give it a value
}

type function struct {
	Name            string
	Returns         uint32
	Set             bool
	Params, Results []field
}

type pgType struct {
	Schema, Name  string
	Base, Element uint32
	Labels        []string // nil unless it is an enum
	Fields        []field
	Composite     bool // and not the row of a table
}

// TypeScript returns the source of a module.
func TypeScript(ctx context.Context, w *world.World, schemas []string) (string, error) {
	var c catalog
	if err := (world.Neutral{World: w}).Inspect(ctx, &c, catalogSQL, value.Text(schemas)); err != nil {
		return "", err
	}
	var database, constants []string
	for _, s := range c.Schemas {
		var tables, views, enums, labels, composites []string
		for _, r := range s.Relations {
			if r.View {
				views = append(views, member(r.Name, c.relation(r)))
			} else {
				tables = append(tables, member(r.Name, c.relation(r)))
			}
		}
		for _, t := range slices.SortedFunc(maps.Values(c.Types), func(a, b pgType) int { return strings.Compare(a.Name, b.Name) }) {
			if t.Schema == s.Name && t.Labels != nil {
				enums, labels = append(enums, member(t.Name, union(t.Labels))), append(labels, member(t.Name, value.Text(t.Labels))+",")
			} else if t.Schema == s.Name && t.Composite {
				composites = append(composites, member(t.Name, c.row(t.Fields)))
			}
		}
		database = append(database, member(s.Name, block(
			member("Tables", group(tables)), member("Views", group(views)), member("Functions", group(c.functions(s))),
			member("Enums", group(enums)), member("CompositeTypes", group(composites)))))
		constants = append(constants, member(s.Name, block(member("Enums", block(labels...))+","))+",")
	}
	const json = "string | number | boolean | null | { [key: string]: Json | undefined } | Json[]"
	return fmt.Sprintf("export type Json = %s\n\nexport type Database = %s\n\n%s\nexport const Constants = %s as const\n",
		json, block(database...), helpers, block(constants...)), nil
}

var identifier = regexp.MustCompile(`^[A-Za-z_$][\w$]*$`)

func key(name string) string {
	if identifier.MatchString(name) {
		return name
	}
	return quote(name)
}

func quote(text string) string {
	raw, _ := table.Marshal(text) // a string always encodes
	return string(raw)
}

func member(name, is string) string { return key(name) + ": " + is }

func block(members ...string) string {
	if len(members) == 0 {
		return "{}"
	}
	return "{\n  " + strings.ReplaceAll(strings.Join(members, "\n"), "\n", "\n  ") + "\n}"
}

// group is a block that, when it is empty, has no keys at all.
func group(members []string) string {
	if members == nil {
		return "{ [_ in never]: never }"
	}
	return block(members...)
}

func union(labels []string) string {
	texts := make([]string, len(labels))
	for i, label := range labels {
		texts[i] = quote(label)
	}
	return either(texts)
}

func either(types []string) string {
	if len(types) == 0 {
		return "never"
	}
	return strings.Join(types, " | ")
}

// fields writes an object. optional says which of its members may be left out.
func (c catalog) fields(fields []field, optional func(field) bool, writing bool) string {
	var members []string
	for _, f := range fields {
		name, is := key(f.Name), c.name(f.Type)
		if writing && f.Fixed {
			is = "never"
		} else if f.Nullable && is != "unknown" {
			is += " | null"
		}
		if optional(f) {
			name += "?"
		}
		members = append(members, name+": "+is)
	}
	return block(members...)
}

func (c catalog) row(fields []field) string {
	return c.fields(fields, func(field) bool { return false }, false)
}

func (c catalog) relation(r relation) string {
	members := []string{member("Row", c.row(r.Fields))}
	if r.Writable {
		members = append(members,
			member("Insert", c.fields(r.Fields, func(f field) bool { return f.Nullable || f.Optional || f.Fixed }, true)),
			member("Update", c.fields(r.Fields, func(field) bool { return true }, true)))
	}
	var keys []string
	for _, k := range r.Keys {
		keys = append(keys, block(
			member("foreignKeyName", quote(k.Name)), member("columns", value.Text(k.Columns)), member("isOneToOne", value.Text(k.OneToOne)),
			member("referencedRelation", quote(k.Target)), member("referencedColumns", value.Text(k.TargetColumns))))
	}
	return block(append(members, member("Relationships", "["+strings.Join(keys, ", ")+"]"))...)
}

// functions lists those that the Data API can call by the names of their parameters. Overloads make a union.
func (c catalog) functions(s schema) (members []string) {
	overloads := map[string][]string{}
	for _, f := range s.Functions {
		if len(f.Params) > 1 && slices.ContainsFunc(f.Params, func(p field) bool { return p.Name == "" }) {
			continue
		}
		args, returns := "never", c.name(f.Returns)
		if f.Params != nil {
			args = c.fields(f.Params, func(p field) bool { return p.Optional }, false)
		}
		if len(f.Results) > 1 || len(f.Results) == 1 && f.Set {
			returns = c.row(f.Results)
		}
		if f.Set {
			returns = arrayOf(returns)
		}
		overloads[f.Name] = append(overloads[f.Name], block(member("Args", args), member("Returns", returns)))
	}
	for _, name := range slices.Sorted(maps.Keys(overloads)) {
		members = append(members, member(name, either(overloads[name])))
	}
	return members
}

var scalars = map[string]string{
	"boolean":   "bool",
	"number":    "int2 int4 int8 float4 float8 numeric",
	"string":    "bytea bpchar varchar text citext name uuid date time timetz timestamp timestamptz interval vector",
	"Json":      "json jsonb",
	"undefined": "void",

	"Record<string, unknown>": "record",
}

func arrayOf(item string) string {
	if strings.Contains(item, " | ") && !strings.HasPrefix(item, "{") {
		item = "(" + item + ")"
	}
	return item + "[]"
}

// name is the TypeScript for a type of PostgreSQL's.
func (c catalog) name(oid uint32) string {
	t := c.Types[oid]
	listed := slices.ContainsFunc(c.Schemas, func(s schema) bool { return s.Name == t.Schema })
	for name, types := range scalars {
		if slices.Contains(strings.Fields(types), t.Name) && (t.Schema == "pg_catalog" || t.Name == "citext" || t.Name == "vector") {
			return name
		}
	}
	switch {
	case t.Base != 0:
		return c.name(t.Base)
	case t.Element != 0:
		return arrayOf(c.name(t.Element))
	case t.Labels != nil && listed:
		return fmt.Sprintf(`Database[%s]["Enums"][%s]`, quote(t.Schema), quote(t.Name))
	case t.Labels != nil:
		return union(t.Labels)
	case t.Composite && listed:
		return fmt.Sprintf(`Database[%s]["CompositeTypes"][%s]`, quote(t.Schema), quote(t.Name))
	case t.Fields != nil:
		return c.row(t.Fields)
	}
	return "unknown"
}
