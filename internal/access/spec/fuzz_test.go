package spec

import (
	"slices"
	"strings"
	"testing"

	"pgtrial/internal/world/sqltext"
)

func FuzzReferences(f *testing.F) {
	f.Add("$ann.note.title and ${ben}s $$ '$owner.email' $tag$ $any $note.a.b", `it's \'; --`)
	scope := Scope{Personas: []string{"ann", "ben"}, Markers: []*Marker{{Name: "note", Owners: []string{"ann", "ben"}}}, Self: "ann"}
	f.Fuzz(func(t *testing.T, text, value string) {
		lookup := func(r Ref) (any, error) {
			if r.Builtin == "" && !slices.Contains(scope.Personas, r.Persona) || r.Marker != "" && r.Marker != "note" {
				t.Fatalf("there is no %+v", r)
			}
			return value, nil
		}
		_, _ = scope.Expand([]any{text}, lookup)
		_, _ = scope.SQL(text, lookup)
		if plain, err := scope.Expand(strings.ReplaceAll(text, "$", "$$"), lookup); err != nil || plain != text {
			t.Fatalf("with its signs doubled it becomes %q, %v", plain, err)
		}
		if sql, err := scope.SQL("select $ann, '$note'", lookup); err != nil || len(slices.Collect(sqltext.Tokens(sql))) != 4 {
			t.Fatalf("the value changes the statement: %s, %v", sql, err)
		}
	})
}
