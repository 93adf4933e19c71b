package recorder

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/record/table"
	"pgtrial/internal/world"
)

var (
	//go:embed journal.sql
	journalSQL string
	//go:embed tables.sql
	tablesSQL string
)

// Journal has the database note each row that changes, however it was changed. It lets an app store its user's own rows in
// some tables, and tells that from any other write.
type Journal struct {
	Tables map[string]*journalTable // by their names in SQL, with the schema
	Users  map[string]string        // the id that each id and email stands for

	world   world.Neutral
	app     *tenancy.Application // nil on Supabase
	user    *world.Persona
	made    map[string]bool // the rows that this trial has added, by entry.key
	seen    map[int64]bool
	schemas int  // how many changes of schema there had been when it was emptied
	altered bool // review has told of a change of schema
}

type journalTable struct {
	Schema, Name string
	Keys         []foreignKey
	allowed      bool
}

type foreignKey struct {
	Parent  string
	Columns map[string]string // the parent's, by the child's
}

// row has each value as JSON.
type row map[string]json.RawMessage

func (r row) text(column string) (text string) {
	if json.Unmarshal(r[column], &text) != nil {
		return string(r[column])
	}
	return text
}

// NewJournal starts one. writes names the tables for the user's own rows.
// An unknown one is a world.UserError.
func NewJournal(ctx context.Context, w *world.World, writes []string) (j *Journal, err error) {
	j = &Journal{world: world.Neutral{World: w}}
	if j.app, err = tenancy.Read(ctx, w); err != nil {
		return nil, err
	}
	users := "auth.users"
	if j.app != nil { // an id may be any small number, so only some columns can name a user
		users = "(select null::text as id, null::text as email) nobody"
	}
	if err := j.world.Inspect(ctx, j, strings.Replace(tablesSQL, "from auth.users", "from "+users, 1)); err != nil {
		return nil, err
	}
	for _, name := range writes {
		var known []string
		found := false
		for _, t := range j.Tables {
			short := strings.TrimPrefix(t.Schema+"."+t.Name, "public.")
			if known = append(known, short); short == strings.TrimPrefix(name, "public.") {
				t.allowed, found = true, true
			}
		}
		if slices.Sort(known); !found {
			return nil, world.UserError{Err: errors.New("writes: " + suggest.Unknown("table", name, known))}
		}
	}
	return j, w.ExecAsSuperuser(ctx, journalSQL)
}

// ActAs says whose trial it is.
func (j *Journal) ActAs(ctx context.Context, email string) (err error) {
	j.user, err = j.world.Persona(ctx, email)
	return err
}

func (j *Journal) empty(ctx context.Context) error {
	j.seen = map[int64]bool{}
	if err := j.world.Inspect(ctx, &j.schemas, countSchemas); err != nil {
		return err
	}
	return j.world.ExecAsSuperuser(ctx, "delete from _pgtrial.journal")
}

const countSchemas = "select to_json(count(*)) from _pgtrial.schema_changes"

// Altered reports whether the schema has changed since writes were last forbidden.
func (j *Journal) Altered(ctx context.Context) (bool, error) {
	var now int
	err := j.world.Inspect(ctx, &now, countSchemas)
	return now != j.schemas, err
}

// Kept lists the tables for the user's own rows in which no other row has changed, each with its schema. j may be nil.
func (j *Journal) Kept(ctx context.Context) (names []string, err error) {
	if j == nil {
		return nil, nil
	}
	entries, err := j.entries(ctx)
	for relation, t := range j.Tables {
		kept := t.allowed
		for _, e := range entries {
			if kept && err == nil && e.Relation == relation {
				var why string
				why, err = j.objection(ctx, e)
				kept = why == ""
			}
		}
		if kept {
			names = append(names, t.Schema+"."+t.Name)
		}
	}
	return names, err
}

func (j *Journal) entries(ctx context.Context) (all []entry, err error) {
	err = j.world.Inspect(ctx, &all, "select json_agg(j order by id) from _pgtrial.journal j")
	j.made = map[string]bool{}
	for _, e := range all {
		if e.New != nil && (e.Old == nil || j.made[e.key(e.Old)]) {
			j.made[e.key(e.New)] = true
		}
	}
	return all, err
}

// allows reports whether name, which may lack its schema, is a table for the user's own rows. j may be nil.
func (j *Journal) allows(name string) bool {
	return j != nil && slices.ContainsFunc(slices.Collect(maps.Values(j.Tables)), func(t *journalTable) bool {
		return t.allowed && (name == t.Name || name == t.Schema+"."+t.Name)
	})
}

// changes is what some commits did.
type changes struct {
	forbidden bool
	why       string   // what was forbidden, if that is known
	stored    []string // the values that were stored where that is allowed: a JSON object for each row
	changed   []string // for each of those rows, the verb and the table
}

func (c *changes) add(more changes) {
	c.forbidden, c.why, c.stored = c.forbidden || more.forbidden, cmp.Or(c.why, more.why), append(c.stored, more.stored...)
	c.changed = append(c.changed, more.changed...)
}

type entry struct {
	ID             int64
	Relation, Verb string
	Old, New       row
}

func (e entry) key(r row) string {
	text, _ := table.Marshal(r) // it was decoded from JSON
	return e.Relation + string(text)
}

// review judges the entries that it has not seen yet.
func (j *Journal) review(ctx context.Context) (found changes, err error) {
	entries, err := j.entries(ctx)
	if err != nil {
		return found, err
	}
	var undecided error
	for _, e := range entries {
		if j.seen[e.ID] {
			continue
		}
		j.seen[e.ID] = true
		why, err := j.objection(ctx, e)
		if err != nil {
			undecided = cmp.Or(undecided, err)
			continue
		} else if why != "" {
			found.add(changes{forbidden: true, why: why})
			continue
		}
		maps.DeleteFunc(e.New, func(column string, value json.RawMessage) bool { return string(e.Old[column]) == string(value) })
		stored, _ := table.Marshal(map[string]row{e.Relation: e.New}) // it was decoded from JSON
		found.add(changes{stored: []string{string(stored)}, changed: []string{e.Verb + " " + e.Relation}})
	}
	altered, err := j.Altered(ctx)
	if altered && !j.altered {
		j.altered = true
		found.add(changes{forbidden: true, why: "it changed the schema"})
	}
	return found, cmp.Or(err, undecided)
}

// objection says why a change is not allowed, or is empty.
func (j *Journal) objection(ctx context.Context, e entry) (string, error) {
	did := map[string]string{"insert": "added", "update": "changed", "delete": "deleted"}[e.Verb]
	if did == "" {
		return "it emptied " + e.Relation, nil
	} else if t := j.Tables[e.Relation]; t == nil || !t.allowed {
		return fmt.Sprintf("it %s a row of %s, which the app's writes does not name", did, e.Relation), nil
	}
	var whose owner
	for _, r := range []row{e.New, e.Old} {
		var err error
		if whose, err = j.owner(ctx, e.Relation, r, 0); err != nil || whose == another {
			text, _ := table.Marshal(r)
			return fmt.Sprintf("it %s a row of %s that is not this user's: %s", did, e.Relation, table.Cut(string(text), 300)), err
		}
	}
	if e.Old != nil && whose == nobody && !j.made[e.key(e.Old)] {
		return "", fmt.Errorf("the app %s a row of %s that names no user, so it may not be this user's", did, e.Relation)
	}
	return "", nil
}

type owner int

const (
	nobody owner = iota
	theUser
	another
)

// owner says whose a row is. It is another's if it names another user and not this one, or if it belongs to a row that is
// kept from this user, such as a chat of someone else's or another tenant.
func (j *Journal) owner(ctx context.Context, relation string, r row, depth int) (whose owner, err error) {
	whose = j.claimedBy(r)
	for column := range r {
		if id, isUser := j.Users[r.text(column)]; id == j.user.ID && isUser {
			whose = theUser
		} else if isUser && whose == nobody {
			whose = another
		}
	}
	if relation == "storage.objects" {
		whose = max(whose, j.folderOwner(r))
	}
	const deepest = 3
	t := j.Tables[relation]
	if whose == another || t == nil || r == nil || depth == deepest {
		return whose, nil
	}
	for _, key := range t.Keys {
		above, err := j.parentOwner(ctx, key, r, depth)
		if err != nil || above == another {
			return another, err
		}
		whose = max(whose, above)
	}
	return whose, nil
}

func (j *Journal) parentOwner(ctx context.Context, key foreignKey, child row, depth int) (owner, error) {
	var conditions []string
	for own, theirs := range key.Columns {
		if string(child[own]) == "null" {
			return nobody, nil
		}
		conditions = append(conditions, pgx.Identifier{theirs}.Sanitize()+" = "+quote.SQL(child.text(own)))
	}
	from := " from " + key.Parent + " parent where " + strings.Join(conditions, " and ")
	var parent row
	if err := j.world.World.Inspect(ctx, &parent, "select to_json(parent.*)"+from); err != nil {
		return nobody, err
	} else if parent == nil { // it has gone, and has an entry of its own
		return theUser, nil
	}
	whose, err := j.owner(ctx, key.Parent, parent, depth+1)
	if err != nil || whose == theUser {
		return whose, err
	}
	var sees struct{ It, Any bool }
	err = j.world.Catalog(ctx, j.user, &sees,
		"select json_build_object('it', exists (select"+from+"), 'any', exists (select from "+key.Parent+"))")
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == "42501" {
		err = nil
	}
	// A table that shows the user nothing, and names nobody, is the app's own: a list of models, say.
	if !sees.It && (whose == another || sees.Any) {
		return another, err
	}
	return nobody, err
}
