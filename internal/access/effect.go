package access

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/access/layout"
)

// effect is what a request did to the stored rows.
type effect struct {
	wrote     []*layout.Relation
	created   map[*layout.Relation][]object
	rewritten map[*Row]object // each marker row that has a new version, even an identical one
	deleted   map[*Row]bool

	// Of the rows that are not markers: one that was changed, and how many were deleted.
	otherChanged map[*layout.Relation]object
	otherDeleted map[*layout.Relation]int

	seen     bool  // by attempt.viewer
	readBack []any // for attempt.reread
}

// changed returns a marker row's new version, or nil if it does not differ.
func (e *effect) changed(r *Row) object {
	if now := e.rewritten[r]; now != nil && !reflect.DeepEqual(now, r.stored) {
		return now
	}
	return nil
}

// lockedSQL lists the relations that the transaction may have written to. A transaction without an id has written nothing.
const lockedSQL = `select case when pg_current_xact_id_if_assigned() is not null then (
  select json_agg(relation::bigint) from pg_locks
  where pid = pg_backend_pid() and locktype = 'relation' and mode in ('RowExclusiveLock', 'AccessExclusiveLock')) end`

// writtenTables returns the tables that conn's transaction may have written to, and their parents.
// The rest of the transaction bypasses RLS.
func (db *DB) writtenTables(ctx context.Context, conn *pgconn.PgConn, l *layout.Layout) (tables []*layout.Relation, err error) {
	var oids []uint32
	err = query(ctx, conn, &oids, db.pastRLS("set local timezone = 'UTC'; "+lockedSQL))
	slices.Sort(oids)
	for _, oid := range oids {
		if r := l.ByOID(oid); r != nil && r.Table() {
			for _, r := range l.Lineage(r) {
				if !slices.Contains(tables, r) {
					tables = append(tables, r)
				}
			}
		}
	}
	return tables, err
}

// newRowsSQL selects the rows of r that the open transaction has written.
func newRowsSQL(r *layout.Relation) string {
	return fmt.Sprintf(`select pg_catalog.json_agg(pg_catalog.to_jsonb(t.*))
		from (select * from %s where pg_catalog.age(xmin) <= 0 limit 200) t`, r.SQL())
}

// tableState is what a table holds, as the open transaction sees it.
type tableState struct {
	Count   int      `json:"count"`
	Markers []object `json:"markers"` // in the order that they were asked for; nil for one that is gone
	Touched []bool   `json:"touched"` // the transaction wrote that marker row
	New     []object `json:"new"`     // all that the transaction wrote
}

func tableStateSQL(r *layout.Relation, rows []*Row) string {
	var markers, touched []string
	for _, row := range rows {
		markers = append(markers, fmt.Sprintf("(select to_jsonb(t.*) from %s t where %s limit 1)", r.SQL(), row.where()))
		touched = append(touched, fmt.Sprintf("exists (select from %s t where %s and age(xmin) <= 0)", r.SQL(), row.where()))
	}
	return fmt.Sprintf(`select json_build_object('count', (select count(*) from %s),
		'markers', array[%s]::jsonb[], 'touched', array[%s]::boolean[], 'new', (%s))`,
		r.SQL(), strings.Join(markers, ", "), strings.Join(touched, ", "), newRowsSQL(r))
}

// readEffect fills in r's effect. It runs in the transaction of a request that has succeeded.
func (c *Client) readEffect(ctx context.Context, conn *pgconn.PgConn, a *Actor, r *result) (err error) {
	if r.wrote, err = c.db.writtenTables(ctx, conn, c.schema); err != nil {
		return err
	}
	r.created, r.rewritten, r.deleted = map[*layout.Relation][]object{}, map[*Row]object{}, map[*Row]bool{}
	r.otherChanged, r.otherDeleted = map[*layout.Relation]object{}, map[*layout.Relation]int{}
	for _, table := range r.wrote {
		count, hasMarkers := c.markers.counts[table]
		if !hasMarkers || r.noTables || r.only != nil && table != r.only {
			continue
		}
		rows := filter(c.markers.byTable[table], func(row *Row) bool { return !slices.Contains(r.without, row) })
		var now tableState
		if err := query(ctx, conn, &now, tableStateSQL(table, rows)); err != nil {
			return err
		}
		r.compare(table, rows, now, count-len(c.markers.byTable[table])+len(rows))
		if r.viewer != nil && len(now.New) > 0 && len(table.Key) > 0 {
			newRow := where(pick(now.New[0], table.Key), true)
			visible := fmt.Sprintf("select to_json(exists (select from %s t where %s))", table.SQL(), newRow)
			_ = c.db.refusal(query(ctx, conn, &r.seen, r.viewer.becomeSQL()+"; "+visible)) // a viewer who is refused sees nothing
			return nil
		}
	}
	for _, table := range r.wrote {
		if r.reread && table.Exposed && len(table.Grants[a.Role].Select) == len(table.Columns) {
			var rows []any
			if c.db.refusal(query(ctx, conn, &rows, a.becomeSQL()+"; "+newRowsSQL(table))) != nil {
				return nil //nolint:nilerr // a refusal is a result, and it ends the transaction
			}
			r.readBack = append(r.readBack, rows...)
		}
	}
	if r.then != nil {
		return r.then(ctx, conn)
	}
	return nil
}

// compare records what happened to a table that had count rows before, the marker rows among them.
func (e *effect) compare(table *layout.Relation, rows []*Row, now tableState, count int) {
	fresh := slices.DeleteFunc(now.New, func(o object) bool {
		return slices.ContainsFunc(now.Markers, func(marker object) bool { return reflect.DeepEqual(o, marker) })
	})
	grown := now.Count - count // not counting deleted markers
	for i, row := range rows {
		switch {
		case now.Markers[i] == nil && now.Count == count && len(fresh) > 0: // its key was changed
			e.rewritten[row], fresh = fresh[0], fresh[1:]
		case now.Markers[i] == nil:
			e.deleted[row] = true
			grown++
		case now.Touched[i]:
			e.rewritten[row] = now.Markers[i]
		}
	}
	switch {
	case grown > 0:
		e.created[table] = fresh
	case len(fresh) > 0:
		e.otherChanged[table] = fresh[0]
	}
	e.otherDeleted[table] = max(0, -grown)
}
