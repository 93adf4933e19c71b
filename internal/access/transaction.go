package access

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/plain"
	"pgtrial/internal/supabase/rest"
	"pgtrial/internal/supabase/rest/query"
	"pgtrial/internal/world"
)

// transaction is the connection that every request runs on, and its stack of savepoints.
// Statements that only open or undo a savepoint wait, and go with the next request.
type transaction struct {
	session *rest.Session
	world   *world.World
	db      *DB
	schema  *layout.Layout

	levels   [][]func() // for each open savepoint, what puts the engine's own memory back
	waiting  []string
	requests int // that have been watched
	cleared  int // the same, when the log was last emptied
}

func openTransaction(ctx context.Context, w *world.World, db *DB, schema *layout.Layout) (*transaction, error) {
	if err := w.ExecAsSuperuser(ctx, watchSQL(schema, db.bypassRole)); err != nil {
		return nil, fmt.Errorf("watching the tables: %w", err)
	}
	session, err := connect(ctx, w, schema)
	return &transaction{session: session, world: w, db: db, schema: schema}, err
}

// Login is the role that a project's requests log in as, before they take their own.
func Login(served layout.Served) string {
	if served.Application != nil {
		return plain.Login
	}
	return rest.Role
}

func connect(ctx context.Context, w *world.World, schema *layout.Layout) (*rest.Session, error) {
	pool, err := w.Pool(ctx, Login(schema.Served))
	if err != nil {
		return nil, err
	}
	return rest.Connect(ctx, pool)
}

func (t *transaction) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	pid := t.session.PgConn().PID()
	_ = t.session.Close(ctx)
	// If these fail the server is gone, or the triggers stay and log nothing.
	_ = t.world.ExecAsSuperuser(ctx, fmt.Sprintf(`select pg_terminate_backend(pid) from pg_stat_activity where pid = %d;
		set local session_replication_role = replica; drop schema %s cascade`, pid, t.db.bypassRole))
}

// nested reports whether a savepoint is open.
func (t *transaction) nested() bool { return len(t.levels) > 0 }

const savepoint = "savepoint step"

// open starts a savepoint, and returns the function that undoes it.
func (t *transaction) open() (undo func(context.Context)) {
	if t.nested() {
		t.waiting = append(t.waiting, savepoint)
	} else {
		t.waiting = append(t.waiting, "begin")
	}
	t.levels = append(t.levels, nil)
	return func(ctx context.Context) { t.end(ctx, "rollback") }
}

// end undoes the last savepoint. With "release" its changes stay, and with "commit" those of the outermost do.
func (t *transaction) end(ctx context.Context, verb string) {
	for _, restore := range slices.Backward(t.levels[len(t.levels)-1]) {
		restore()
	}
	t.levels = t.levels[:len(t.levels)-1]
	switch last := len(t.waiting) - 1; {
	case last >= 0 && (t.waiting[last] == savepoint || t.waiting[last] == "begin"): // nothing was sent in it
		t.waiting = t.waiting[:last]
	case t.nested() && verb == "release":
		t.waiting = append(t.waiting, "release "+savepoint)
		t.settle()
	case t.nested():
		t.waiting = append(t.waiting, "rollback to "+savepoint, "release "+savepoint)
	default: // at once, because the engine's other session would wait for the locks
		t.waiting = []string{verb, "reset role"}
		if t.requests > t.cleared+1000 {
			t.cleared, t.waiting = t.requests, append(t.waiting, t.db.pastRLS("truncate "+t.db.bypassRole+".changes"))
		}
		t.conn(ctx)
	}
}

// onUndo has restore called when the last savepoint is undone.
func (t *transaction) onUndo(restore func()) {
	t.levels[len(t.levels)-1] = append(t.levels[len(t.levels)-1], restore)
}

// set gives a variable a value until the last savepoint is undone.
func set[T any](t *transaction, variable *T, to T) {
	was := *variable
	*variable = to
	t.onUndo(func() { *variable = was })
}

// conn sends the statements that are waiting, and returns the connection.
func (t *transaction) conn(ctx context.Context) *pgconn.PgConn {
	if len(t.waiting) > 0 {
		t.db.fault(runSQL(ctx, t.session.PgConn(), nil, strings.Join(t.waiting, "; ")))
		t.waiting = nil
	}
	return t.session.PgConn()
}

// settle clears what would have ended with a request's own transaction, so that the next step cannot lean on it.
func (t *transaction) settle() {
	t.waiting = append(t.waiting, "reset all", "reset role", "set constraints all deferred", "discard temp")
}

// rehearsal returns what makes a request run in the last savepoint. If it is watched, its changes are logged.
func (t *transaction) rehearsal(watched bool) *rest.Rehearsal {
	r := &rest.Rehearsal{Session: t.session}
	for _, sql := range t.waiting {
		r.Before = append(r.Before, query.Statement{SQL: sql})
	}
	if watched {
		t.requests++
		number := [][]byte{[]byte(strconv.Itoa(t.requests))}
		r.Before = append(r.Before, query.Statement{SQL: "select pg_catalog.set_config('pgtrial.watch', $1, true)", Args: number})
		r.After = query.Statement{SQL: "select " + t.db.bypassRole + ".read($1)", Args: number}
	}
	return r
}

// asPostgres returns SQL that runs sql as that role, and gives its JSON value if it has one.
func (t *transaction) asPostgres(sql string, hasValue bool) string {
	return fmt.Sprintf("set local role %s; set local search_path = %s; set local timezone = 'UTC'; "+
		"select %[1]s.as_postgres(%[3]s, %[4]t)", t.db.bypassRole, t.schema.SearchPath(), literal(sql), hasValue)
}

// write runs a statement as postgres, with the claims of owner, who may be nil. It decodes the statement's JSON value, unless
// into is nil. The changes are committed, or if a savepoint is open they last until that is undone.
func (t *transaction) write(ctx context.Context, owner *Actor, into any, sql string) ([]Change, *pgconn.PgError) {
	conn, begin, keep, undo := t.db.session.PgConn(), "begin", "commit", "rollback"
	if t.nested() {
		conn, begin, keep, undo = t.conn(ctx), savepoint, "release "+savepoint, "rollback to "+savepoint+"; release "+savepoint
		sql = t.asPostgres(sql, into != nil)
		defer t.settle()
	}
	t.requests++
	if begin += fmt.Sprintf("; set local pgtrial.watch = %d; ", t.requests); owner != nil {
		begin += owner.SettingsSQL() + "; "
	}
	var results []*pgconn.Result
	err := runSQL(ctx, conn, into, begin+sql)
	if err == nil {
		results, err = conn.Exec(ctx, fmt.Sprintf("set constraints all immediate; select %s.read(%d); %s",
			t.db.bypassRole, t.requests, keep)).ReadAll()
	}
	if err != nil {
		t.db.fault(runSQL(ctx, conn, nil, undo))
		return nil, cmp.Or(t.db.refusal(err), &pgconn.PgError{Message: err.Error()})
	}
	changes, err := readChanges(t.schema, results[1].Rows)
	t.db.fault(err)
	return changes, nil
}
