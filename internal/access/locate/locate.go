// Package locate finds where in a project's files an object was last made or altered. It reads tokens and does not parse,
// so that it can look inside DO blocks and the SQL that they build.
package locate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/world/sqltext"
)

// Place is a line of a file. It is zero if that is not known.
type Place struct {
	File string
	Line int
}

// String is file:line, or "".
func (p Place) String() string {
	if p.File == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Index has the places of a project's objects. Its methods take names as schema.name, unquoted.
// A nil Index knows no place.
type Index struct {
	objects map[name]object
	buckets []mention // the texts in statements that write storage.buckets
	dynamic []mention // the words in DO blocks
}

type name struct {
	function     bool
	schema, name string
}

// object has the place of a relation or a function under the zero part, and those of its parts.
type object map[part]Place

type part struct{ kind, name string }

type mention struct {
	text string
	Place
}

// New indexes files, which are in the order that they are applied.
func New(files []sqltext.File) *Index {
	x := &Index{objects: map[name]object{}}
	for _, f := range files {
		for _, s := range sqltext.Script(f.Text) {
			x.read(s.SQL, Place{cmp.Or(f.Shown, f.Path), s.Line}, 0)
		}
	}
	return x
}

// Relation returns the place of a table or a view.
func (x *Index) Relation(relation string) Place { return x.find(false, relation, part{}) }

// Function returns the place of a function. Its name may end in "()". Of overloads, it gives the last.
func (x *Index) Function(function string) Place {
	function, _, _ = strings.Cut(function, "(")
	return x.find(true, function, part{})
}

// Policy returns the place of a policy.
func (x *Index) Policy(table, policy string) Place {
	return x.find(false, table, part{"policy", policy})
}

// Column returns the place of a column.
func (x *Index) Column(table, column string) Place {
	return x.find(false, table, part{"column", column})
}

// Trigger returns the place of a trigger.
func (x *Index) Trigger(table, trigger string) Place {
	return x.find(false, table, part{"trigger", trigger})
}

// RLS returns where a table's row level security was last turned on or off, or else the table's place.
func (x *Index) RLS(table string) Place { return x.find(false, table, part{kind: "rls"}) }

// Bucket returns where a bucket was last written.
func (x *Index) Bucket(id string) Place {
	if x == nil {
		return Place{}
	}
	return last(x.buckets, id)
}

// find falls back on a DO block that has a policy's or a trigger's name, then on the object, and then on a block that names that.
func (x *Index) find(function bool, qualified string, p part) Place {
	if x == nil {
		return Place{}
	}
	schema, bare, ok := strings.Cut(qualified, ".")
	if !ok {
		schema, bare = "public", qualified
	}
	exact, loose := x.objects[name{function, schema, bare}], x.objects[name{function, "public", bare}]
	if exact[part{}] != (Place{}) {
		loose = nil // only a search path can have put an unqualified name in another schema
	}
	var built Place
	if p.kind == "policy" || p.kind == "trigger" {
		built = cmp.Or(last(x.dynamic, p.name), last(x.dynamic, bare))
	}
	return cmp.Or(exact[p], loose[p], built, exact[part{}], loose[part{}], last(x.dynamic, bare))
}

func last(mentions []mention, text string) Place {
	for _, m := range slices.Backward(mentions) {
		if m.text == text {
			return m.Place
		}
	}
	return Place{}
}
