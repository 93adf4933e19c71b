// Package schemadiff writes the migration that turns one database's schema into another's, for supabase db diff.
//
// The catalog gives each object the SQL that makes it, drops it and alters it, and the objects that it needs. What cannot be
// altered is dropped and made again, along with all that needs it. A renamed object is a dropped one and a new one.
package schemadiff

import (
	"context"
	_ "embed"
	"fmt"
	"slices"

	"pgtrial/internal/base/value"
	"pgtrial/internal/world"
)

// kinds are in the order in which objects are made, where none needs another.
var kinds = []string{
	"schema", "extension", "type", "sequence", "function", "table", "column", "default", "identity", "ownership", "constraint", "view",
	"index", "trigger", "policy", "membership", "privileges", "other",
}

type object struct {
	Kind   string
	Key    string // as DROP and COMMENT name it, such as "policy p on public.notes"
	Schema string
	Parent string   // the key of the table, view or column that it belongs to
	Needs  []string // keys

	Fixed        string // the part of its definition that cannot be altered
	Create, Drop string
	Settings     []setting
	Grants       []grant

	// Of a type:
	Labels []string // quoted
	Aside  string   // the name that it has while it is being replaced
	// Of a table or a view:
	Options   map[string]string
	Partition bool
	// Of a column:
	Name, Type, Collation, Definition string

	Alter string // the start of a statement that alters a column or default privileges
	On    string // what its privileges are granted on, if that is not itself
}

// setting is something of an object that can be altered.
type setting struct {
	Name, SQL string
	Implied   bool // Create leaves the object with this value
}

// Schema is the objects of a project, in one database.
type Schema struct {
	objects []*object
	byKey   map[string]*object
}

//go:embed objects.sql
var objectsSQL string

// Read reads a world's schema. Of the platform's own schemas it takes only policies and triggers.
func Read(ctx context.Context, w *world.World) (*Schema, error) {
	var objects []*object
	if err := (world.Neutral{World: w}).Inspect(ctx, &objects, objectsSQL, value.Text(w.PlatformSchemas())); err != nil {
		return nil, fmt.Errorf("reading the schema: %w", err)
	}
	for _, o := range objects {
		o.Needs = slices.DeleteFunc(append(o.Needs, o.Parent), func(key string) bool { return key == o.Key || key == "" })
	}
	return newSchema(objects), nil
}

func newSchema(objects []*object) *Schema {
	slices.SortStableFunc(objects, func(a, b *object) int { return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind) })
	s := &Schema{objects: objects, byKey: map[string]*object{}}
	for _, o := range objects {
		s.byKey[o.Key] = o
	}
	return s
}

// Within returns s in the named schemas, and rest in all others.
func (s *Schema) Within(names []string, rest *Schema) *Schema {
	inside := func(o *object) bool { return slices.Contains(names, o.Schema) }
	return newSchema(slices.Concat(
		slices.DeleteFunc(slices.Clone(s.objects), func(o *object) bool { return !inside(o) }),
		slices.DeleteFunc(slices.Clone(rest.objects), inside)))
}

// children returns the objects of some kinds that belong to o.
func (s *Schema) children(o *object, kinds ...string) []*object {
	return slices.DeleteFunc(slices.Clone(s.objects), func(c *object) bool { return c.Parent != o.Key || !slices.Contains(kinds, c.Kind) })
}

// ordered returns the objects, each after those that it needs. One that is whole also needs all that its columns and their
// defaults do, since one statement makes or drops them all.
func (s *Schema) ordered(whole func(*object) bool) (ordered []*object) {
	seen := map[*object]bool{}
	var visit, visitNeeds func(*object)
	visitNeeds = func(o *object) {
		for _, key := range o.Needs {
			if needed := s.byKey[key]; needed != nil && (o.Kind != "default" || key != o.Parent || !whole(needed)) {
				visit(needed)
			}
		}
		if (o.Kind == "table" || o.Kind == "column") && whole(o) {
			for _, part := range s.children(o, "column", "default") {
				visitNeeds(part)
			}
		}
	}
	visit = func(o *object) {
		if !seen[o] {
			seen[o] = true
			visitNeeds(o)
			ordered = append(ordered, o)
		}
	}
	for _, o := range s.objects {
		visit(o)
	}
	return ordered
}
