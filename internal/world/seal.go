package world

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"pgtrial/internal/base/quote"
	"pgtrial/internal/record"
)

//go:embed sql/seal.sql
var sealSQL string

// seal makes a started cluster safe for trials to share.
func (w *World) seal(ctx context.Context) error {
	roles := w.about.Roles
	var trusted []string
	for _, role := range append([]string{roles.Owner, roles.Reader, roles.App}, roles.Services...) {
		trusted = append(trusted, quote.SQL(role))
	}
	sql := strings.NewReplacer(
		":writable", strconv.FormatBool(w.options.Writable), ":trusted", strings.Join(trusted, ", "), ":app", quote.SQL(roles.App),
	).Replace(sealSQL)
	results, err := w.cluster.Admin().PgConn().Exec(ctx, sql).ReadAll()
	if err != nil {
		return fmt.Errorf("making the database read-only: %w", err)
	}
	for _, row := range results[len(results)-1].Rows {
		w.Info.Notes = append(w.Info.Notes, fmt.Sprintf(
			"The project's own code calls %s, so the API roles keep the right to, and only the parser stops an agent from calling it.", row[0]))
	}
	return nil
}

// Pool returns connections that log in as role. It is for worlds of our own.
func (w *World) Pool(ctx context.Context, role string) (*pgxpool.Pool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.login(ctx, role, false)
}

// poolFor returns connections that can become role, and nothing else.
func (w *World) poolFor(ctx context.Context, role string) (*pgxpool.Pool, error) {
	if w.Info.Attached {
		return w.inspector.pool, nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if pool, ok := w.pools["as "+role]; ok {
		return pool, nil
	}
	var allowed bool
	const isAPIRole = "select exists (select from pg_roles where rolname = $1 and not rolsuper and pg_has_role($2::name, oid, 'member'))"
	if err := w.cluster.Admin().QueryRow(ctx, isAPIRole, role, w.about.Roles.App).Scan(&allowed); err != nil {
		return nil, err
	}
	if !allowed {
		return nil, fmt.Errorf("the role %q is not one that the API can act as: it is not granted to %s", role, w.about.Roles.App)
	}
	return w.standIn(ctx, role)
}

// newRole names a role of ours: at random, so that the project cannot have prepared it.
func newRole() string { return "pgtrial_" + strings.ToLower(rand.Text()) }

// standIn makes the pool that poolFor describes, for any role. The caller holds mu.
func (w *World) standIn(ctx context.Context, role string) (*pgxpool.Pool, error) {
	// The login keeps set_config, and loses it on becoming role.
	name := newRole()
	pool, err := w.login(ctx, name, true,
		"create role "+name+" noinherit in role "+pgx.Identifier{role}.Sanitize(),
		"grant execute on function set_config to "+name)
	if err == nil {
		w.pools["as "+role], err = pool, w.noteMade(ctx, name)
	}
	return pool, err
}

// login runs setup as the superuser, then makes a pool for role. Our own writes
// are hidden from the witness. The caller holds mu.
func (w *World) login(ctx context.Context, role string, forPersonas bool, setup ...string) (*pgxpool.Pool, error) {
	if pool, ok := w.pools[role]; ok {
		return pool, nil
	}
	admin := w.cluster.Admin()
	if err := w.witness.ask(ctx, admin); err != nil {
		return nil, err
	}
	for _, sql := range setup {
		if _, err := admin.Exec(ctx, sql); err != nil {
			return nil, err
		}
	}
	var config *pgx.ConnConfig
	err := w.overrideLogin(ctx, role, func() (err error) {
		config, err = w.cluster.Login(ctx, role)
		return err
	})
	if err == nil && !w.options.Writable {
		if forPersonas {
			maps.Copy(config.RuntimeParams, fixedSettings(w.about))
		}
		err = w.witness.start(ctx, admin)
	}
	if err != nil {
		return nil, err
	}
	pool, err := newPool(ctx, config, w.options.Writable && setup == nil)
	if err == nil {
		w.pools[role] = pool
	}
	return pool, err
}

// Witness reports whether any write has been committed since the world started.
// The guards should make that impossible; this does not take their word for it.
func (w *World) Witness(ctx context.Context) record.Witness {
	if w.Info.Attached || w.options.Writable {
		return record.Witness{}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.witness.ask(ctx, w.cluster.Admin()); err != nil {
		return record.Witness{Asked: true, Error: err.Error()}
	}
	return record.Witness{Asked: true, Written: w.witness.written}
}

// Commits reports whether a writable world has committed any write since the last
// call, which returned since. With 0 it only finds where to begin.
func (w *World) Commits(ctx context.Context, since int64) (wrote bool, next int64, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	// From the oldest that is still open, which may yet commit.
	if err = w.cluster.Admin().QueryRow(ctx, "select pg_snapshot_xmin(pg_current_snapshot())::text::bigint").Scan(&next); err != nil {
		return false, since, err
	}
	asked := witness{since: since}
	err = asked.ask(ctx, w.cluster.Admin())
	return asked.written, next, err
}

// witness watches transaction ids. Only a write takes one, and with autovacuum
// off nothing in a sealed cluster has a reason to commit one.
type witness struct {
	since   int64 // the first id that is not ours; 0 before start
	written bool
}

const nextTransaction = "pg_snapshot_xmax(pg_current_snapshot())::text::bigint"

func (w *witness) start(ctx context.Context, admin *pgx.Conn) error {
	return admin.QueryRow(ctx, "select "+nextTransaction).Scan(&w.since)
}

func (w *witness) ask(ctx context.Context, admin *pgx.Conn) error {
	if w.since == 0 || w.written {
		return nil
	}
	const committed = "select exists (select from generate_series($1::bigint, " + nextTransaction + " - 1) as x where pg_xact_status(x::text::xid8) = 'committed')"
	// Cancelling a query would close the one superuser connection for every trial.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	// Nearly always no id has been taken at all, which a prepared statement is quick to show.
	var next int64
	if err := admin.QueryRow(ctx, "select "+nextTransaction, pgx.QueryExecModeCacheStatement).Scan(&next); err != nil || next == w.since {
		return err
	}
	return admin.QueryRow(ctx, committed, w.since).Scan(&w.written)
}
