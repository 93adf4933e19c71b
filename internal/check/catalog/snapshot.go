package catalog

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/base/value"
)

//go:embed objects.sql
var objectsSQL string

// How is what happened to an object, or to rows.
type How string

// The three ways to change.
const (
	Added   How = "added"
	Removed How = "removed"
	Altered How = "altered"
)

// Change is one difference from a snapshot. Whatever was added or removed along with an object, such as a table's columns,
// grants, policies and rows, is part of that object's change.
type Change struct {
	Kind string // one of Kinds
	// Name is qualified and unquoted: public.notes, public.notes.title for a column,
	// policy, constraint, trigger or rule, and public.add(integer, integer). A
	// grant, a comment, rls and rows have the name of their object.
	Name string
	// On is the table or view that the object belongs to. It is empty for a
	// table or view itself, and for what has none.
	On            string
	How           How
	Says          string
	Before, After string // definitions, or an example row
	// Harmless is set if all data stays, and every guarantee about it: an index is added, say, or a column made NOT NULL.
	Harmless bool
}

// Kinds returns the values of Change.Kind.
func Kinds() []string {
	return strings.Fields(`schema table view column constraint index policy rls trigger rule grant function type sequence
		extension role setting publication comment rows database statistics operator cast collation conversion search server blob`)
}

// Snapshot is a database's catalog, with enough of its data to tell whether that changes.
type Snapshot struct {
	objects   map[identity]*object
	tables    map[string]*table
	sequences map[string]*sequence
	server    string   // differs between two worlds
	nextXID   string   // rows written since have this transaction id, or a later one
	passwords []string // those that the project's SQL states
}

// Take makes a snapshot of the whole database.
func Take(ctx context.Context, db Database) (*Snapshot, error) {
	s, tables, err := readCatalog(ctx, db)
	if err != nil {
		return nil, err
	}
	if err := readRows(ctx, db, tables, ""); err != nil {
		return nil, err
	}
	s.passwords = db.StatedPasswords()
	return s, nil
}

// HasRelation reports whether there is a table or a view with this qualified name.
func (s *Snapshot) HasRelation(name string) bool {
	for _, o := range s.objects {
		if o.On == name {
			return true
		}
	}
	return false
}

// Size counts the project's own objects and rows. Both are 0 in a fresh database.
func (s *Snapshot) Size() (objects, rows int) {
	for _, o := range s.objects {
		if o.Own {
			objects++
		}
	}
	for _, t := range s.tables {
		if t.Own {
			rows += t.content.All.Count
		}
	}
	return objects, rows
}

// Changes compares the database as it is now with the snapshot, by name and
// definition. They are sorted by name, then by kind.
func (s *Snapshot) Changes(ctx context.Context, db Database) ([]Change, error) {
	now, tables, err := readCatalog(ctx, db)
	if err != nil {
		return nil, err
	}
	changes := slices.Concat(onlyIn(now, s, Added), onlyIn(s, now, Removed))
	for id, before := range s.objects {
		if after, ok := now.objects[id]; ok {
			if before.Kind == "role" && samePassword(before.secret, after.secret, s.passwords) {
				after.secret = before.secret
			}
			changes = append(changes, before.changes(after, now)...)
		}
	}
	sameWorld := now.server == s.server
	for name, before := range s.sequences {
		if after, ok := now.sequences[name]; ok {
			changes = append(changes, before.changes(after, sameWorld)...)
		}
	}

	tables = slices.DeleteFunc(tables, func(t *table) bool { return s.tables[t.Name] == nil || t.Log && !sameWorld })
	for _, t := range tables {
		t.narrowTo(s.tables[t.Name])
	}
	if err := readRows(ctx, db, tables, s.nextXID); err != nil {
		return nil, err
	}
	for _, t := range tables {
		changes = append(changes, slices.DeleteFunc(s.tables[t.Name].changes(t), func(c Change) bool { return t.Log && c.How == Added })...)
	}
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.On, b.On),
			cmp.Compare(a.How, b.How), cmp.Compare(a.Says, b.Says))
	})
	return changes, nil
}

// readCatalog returns a snapshot without the tables' rows, and its tables in order, for readRows.
func readCatalog(ctx context.Context, db Database) (*Snapshot, []*table, error) {
	var found struct {
		Objects   []*object           `json:"objects"`
		Parts     [][2]string         `json:"parts"` // the ids of a part and of its whole
		Comments  map[string]string   `json:"comments"`
		Tables    []*table            `json:"tables"`
		NextXID   string              `json:"next_xid"`
		Details   map[string][]string `json:"details"`
		Sequences []*sequence         `json:"sequences"`
		Server    string              `json:"server"`
	}
	logins, err := db.Logins(ctx)
	if err != nil {
		return nil, nil, err
	}
	if err := db.Inspect(ctx, &found, objectsSQL, list(db.PlatformSchemas()), value.Text(logins)); err != nil {
		return nil, nil, fmt.Errorf("reading the catalog: %w", err)
	}
	s := &Snapshot{objects: map[identity]*object{}, tables: map[string]*table{}, nextXID: found.NextXID, server: found.Server}
	if s.sequences, err = readSequences(ctx, db, found.Sequences); err != nil {
		return nil, nil, err
	}
	byID := map[string]*object{}
	for _, o := range found.Objects {
		o.comment, o.details = found.Comments[o.ID], found.Details[o.ID]
		switch o.Kind {
		case "role":
			o.secret = logins[o.name()].Verifier
		case "server":
			o.secret, o.Definition = o.Definition, ""
		}
		o.ACL = slices.DeleteFunc(o.ACL, func(item string) bool { // a grant to a role of pgtrial's own
			_, known := logins[holderOf(item)]
			return !known && holderOf(item) != ""
		})
		s.objects[o.identity()], byID[o.ID] = o, o
		if o.Kind == "column" || o.Kind == "rls" {
			found.Parts = append(found.Parts, [2]string{o.ID, o.ID[:strings.LastIndex(o.ID, "/")] + "/0"})
		}
	}
	for _, pair := range found.Parts {
		if part, whole := byID[pair[0]], byID[pair[1]]; part != nil && whole != nil {
			part.wholes = append(part.wholes, whole)
		}
	}
	for _, t := range found.Tables {
		s.tables[t.Name] = t
	}
	return s, found.Tables, nil
}
