package counterfactual

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"pgtrial/internal/base/prose"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/value"
	"pgtrial/internal/world"
)

//go:embed hidden.sql
var hiddenSQL string

type relation struct {
	Schema, Name  string
	RLS, Readable bool
	Columns       []string // those that the user cannot select
	Query         string   // of a materialized view
	Keys          []string // those of its primary key
}

func (r relation) String() string { return r.Schema + "." + r.Name }
func (r relation) sql() string    { return pgx.Identifier{r.Schema, r.Name}.Sanitize() }

// removal takes away one table's hidden rows or the values of one hidden column, or refreshes a materialized view without them.
type removal struct {
	table  relation
	column string
	keep   string // a condition on the rows that the user may see
	stale  bool   // the view would change at a refresh even if nothing were removed
}

// rank puts columns after rows, since an update moves the rows by which the other removals know what to keep.
func (r removal) rank(named bool) int {
	switch {
	case r.table.Query != "":
		return 3
	case r.column != "":
		return 2
	case named:
		return 0
	}
	return 1
}

// hidden is what one user cannot see in a world.
type hidden struct {
	Tables   []relation
	Windows  []string   // the views and functions that show this user rows past their own rights
	Stored   []relation // the materialized views that this user cannot read
	Spared   []string   // the platform's relations that hide rows from this user, and from which none is removed
	removals []removal

	world *world.World
	// Rows are read and deleted through the API's connections, which are open and have their caches filled. Only a change to
	// the catalog needs the owner's session.
	pool           *pgxpool.Pool
	session        *world.Session
	overseer, role string // role is the user's, quoted
	path           string // SQL that sets a user's search path
	user           world.User
	become         string // SQL that acts as them
}

// describe asks the catalog what the user is denied.
func (h *hidden) describe(ctx context.Context, email string) (err error) {
	w := h.world
	if h.user, err = w.SignIn(ctx, email); err != nil {
		return err
	}
	about := w.Platform().Describe(w.Server())
	if h.pool, err = w.Pool(ctx, about.Roles.App); err != nil {
		return err
	}
	if h.overseer, err = w.Overseer(ctx); err != nil {
		return err
	}
	h.role = pgx.Identifier{h.user.Role}.Sanitize()
	h.path = "set local search_path = " + cmp.Or(h.user.SearchPath, about.SearchPath) + "; "
	h.become = h.path
	for _, settings := range []map[string]string{about.Settings, h.user.Settings} {
		for name, text := range settings {
			h.become += "set local " + pgx.Identifier{name}.Sanitize() + " = " + quote.SQL(text) + "; "
		}
	}
	return h.ask(ctx, h.role, h, strings.ReplaceAll(hiddenSQL, "($1)", "("+quote.SQL(value.Text(h.world.PlatformSchemas()))+")"))
}

// ask decodes the one value of a query, which runs as role with the user's settings.
func (h *hidden) ask(ctx context.Context, role string, into any, sql string) error {
	result, err := h.run(ctx, h.become+"set local role "+role+"; "+sql)
	if err != nil {
		return fmt.Errorf("reading as %s: %w", role, err)
	}
	return json.Unmarshal(result.Rows[0][0], into)
}

// among returns a condition for each table, which holds for the rows that role sees in it. id names a row.
func (h *hidden) among(ctx context.Context, role string, tables []relation, id func(relation) string) (conditions []string, err error) {
	queries := []string{"null::text"}
	for _, t := range tables {
		queries = append(queries, "(select coalesce(array_agg("+id(t)+"), '{}')::text from "+t.sql()+")")
	}
	var ids []string
	if err := h.ask(ctx, role, &ids, "select to_json(array["+strings.Join(queries, ", ")+"])"); err != nil {
		return nil, err
	}
	for i, t := range tables {
		conditions = append(conditions, id(t)+" = any ("+quote.SQL(ids[i+1])+"::text[])")
	}
	return conditions, nil
}

// find asks the database what the user can see, before anything is removed: a policy may depend on a hidden row.
func (h *hidden) find(ctx context.Context, start Start) error {
	var guarded []relation // those in which the user sees some rows
	for _, t := range h.Tables {
		if h.plan(t, h.user); !t.Readable || !t.RLS {
			continue
		}
		if len(t.Columns) > 0 && t.rowID() == byPlace {
			if err := h.alter(ctx, "grant select (tableoid, ctid) on "+t.sql()+" to "+h.role); err != nil {
				return err
			}
		}
		guarded = append(guarded, t)
	}
	visible, err := h.among(ctx, h.role, guarded, relation.rowID)
	if err != nil {
		return err
	}
	for i, t := range guarded {
		h.removals = append(h.removals, removal{table: t, keep: visible[i] + " or " + cmp.Or(start[t.String()], "false")})
	}
	for _, view := range h.Stored {
		h.removals = append(h.removals, removal{table: view, stale: h.isStale(ctx, view)})
	}
	return nil
}

// byPlace names a row for as long as nothing updates it.
const byPlace = "tableoid::text || ctid::text"

// rowID returns SQL that names a row of r. A grant of some columns does not cover byPlace, and to grant more makes the API read
// the schema again. So then the key is used, if the user can read it.
func (r relation) rowID() string {
	if len(r.Columns) == 0 || r.key() == "" {
		return byPlace
	}
	return r.key()
}

// key returns SQL that names a row by its primary key, or "" if the user cannot read one.
func (r relation) key() string {
	var key []string
	for _, column := range r.Keys {
		if !slices.Contains(r.Columns, column) {
			key = append(key, pgx.Identifier{column}.Sanitize())
		}
	}
	if len(key) == 0 || len(key) < len(r.Keys) {
		return ""
	}
	return "row(" + strings.Join(key, ", ") + ")::text"
}

// plan adds the removals that the user's privileges call for.
func (h *hidden) plan(t relation, user world.User) {
	switch {
	case !t.Readable && !slices.Contains(h.world.PlatformSchemas(), t.Schema):
		h.removals = append(h.removals, removal{table: t, keep: "false"})
	case !t.Readable && t.String() == "auth.users": // Auth gives each user their own
		h.removals = append(h.removals, removal{table: t, keep: "id::text = " + quote.SQL(user.ID)})
	case !t.Readable && t.Schema == "auth":
		h.removals = append(h.removals, removal{table: t, keep: "user_id::text = " + quote.SQL(user.ID)})
	case !t.Readable:
		h.removals = append(h.removals, removal{table: t, keep: "false"})
	default:
		for _, column := range t.Columns {
			if !slices.Contains(t.Keys, column) { // a key cannot be emptied
				h.removals = append(h.removals, removal{table: t, column: column})
			}
		}
	}
}

// run runs statements in one transaction, and returns the last one's result.
func (h *hidden) run(ctx context.Context, sql string) (*pgconn.Result, error) {
	conn, err := h.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	results, err := conn.Conn().PgConn().Exec(ctx, "set local statement_timeout = 0; "+sql).ReadAll()
	if err != nil {
		return nil, err
	}
	return results[len(results)-1], nil
}

// alter runs sql as the owner.
func (h *hidden) alter(ctx context.Context, sql string) (err error) {
	if h.session == nil {
		path := h.world.Platform().Describe(h.world.Server()).OwnerSearchPath
		if h.session, err = h.world.Session(ctx, map[string]string{"search_path": path, "statement_timeout": "0"}); err != nil {
			return err
		}
	}
	_, err = h.session.Exec(ctx, sql)
	return err
}

// freeze fixes the rows that the user sees. A server may act as the user, and a policy that consults a hidden table would
// otherwise give it another reply once that is empty.
func (h *hidden) freeze(ctx context.Context) error {
	for _, r := range h.removals {
		if r.column != "" || !r.table.Readable || slices.Contains(h.world.PlatformSchemas(), r.table.Schema) {
			continue
		}
		for _, kind := range []string{"permissive", "restrictive"} {
			policy := fmt.Sprintf("create policy pgtrial_%s on %s as %[1]s for select to %[3]s using (%s)",
				kind, r.table.sql(), h.role, r.keep)
			if err := h.alter(ctx, policy); err != nil {
				return fmt.Errorf("%s: %w", r.table, err)
			}
		}
	}
	return nil
}

// remove reports whether there was anything to remove. No trigger fires, and no foreign key cascades.
func (h *hidden) remove(ctx context.Context, r removal) (bool, error) {
	if r.table.Query != "" {
		return true, h.alter(ctx, "refresh materialized view "+r.table.sql())
	}
	change := "delete from " + r.table.sql() + " where not (" + r.keep + ")"
	if column := (pgx.Identifier{r.column}).Sanitize(); r.column != "" {
		// Its hidden rows have gone, and the update would move the others out from under a frozen policy.
		loosen := "alter table " + r.table.sql() + " disable row level security, alter " + column + " drop not null"
		if err := h.alter(ctx, loosen); err != nil {
			return false, err
		}
		change = "update " + r.table.sql() + " set " + column + " = null where true" // safeupdate wants a condition
	}
	result, err := h.run(ctx, "set local role "+h.overseer+"; set local session_replication_role = replica; "+change)
	return err == nil && result.CommandTag.RowsAffected() > 0, err
}

// isStale reports whether a materialized view has other rows than its query gives. So it is if the query cannot be run.
func (h *hidden) isStale(ctx context.Context, view relation) bool {
	rows := func(from string) string { return "(select array_agg(r::text order by r::text) from " + from + " as r)" }
	query := "(" + strings.TrimSuffix(view.Query, ";") + ")"
	result, err := h.run(ctx, h.path+"set local role "+h.overseer+"; select "+rows(view.sql())+" is distinct from "+rows(query))
	return err != nil || string(result.Rows[0][0]) == "t"
}

// columnUsedBy returns a hidden column that a request names, or a hidden key that its reply has. To empty a column does not change
// a reply that was empty because of its values, and a key cannot be emptied.
func (h *hidden) columnUsedBy(s suspect) string {
	for _, t := range h.Tables {
		for _, column := range t.Columns {
			if t.Readable && s.names(t.Name) && (s.names(column) || slices.Contains(t.Keys, column) && s.steady[column] > 0) {
				return t.String() + "." + column
			}
		}
	}
	return ""
}

// givenThrough returns a window that sql names, or "".
func (h *hidden) givenThrough(sql string) string { return firstNamed(h.Windows, sql) }

func firstNamed(names []string, sql string) string {
	sql = strings.ToLower(strings.ReplaceAll(sql, `"`, ""))
	if i := slices.IndexFunc(names, func(name string) bool {
		return prose.Find(sql, strings.ToLower(name), prose.WholeWord) != nil
	}); i >= 0 {
		return names[i]
	}
	return ""
}

func (h *hidden) close() {
	if h.session != nil {
		h.session.End()
	}
}
