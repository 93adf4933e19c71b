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
)

//go:embed sql/seal.sql
var sealSQL string

// seal takes from the users' roles the built-in functions that can change who is acting, or outlive a rollback.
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
			"The project's own code calls %s, so the API roles keep the right to, "+
				"and only the parser stops an agent from calling it.", row[0]))
	}
	return nil
}

// Pool returns connections that log in as role. It must not be called on an attached world.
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

// newRole returns a name for a role of ours. It is random, so that the project cannot have created the role first.
func newRole() string { return "pgtrial_" + strings.ToLower(rand.Text()) }

// standIn makes a login that can become role and nothing else, and returns its pool. The caller holds mu.
func (w *World) standIn(ctx context.Context, role string) (*pgxpool.Pool, error) {
	// The login may call set_config, and loses that right when it becomes role.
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
	if !forPersonas {
		w.reportErrors(config)
	}
	pool, err := newPool(ctx, config, w.options.Writable && setup == nil)
	if err == nil {
		w.pools[role] = pool
	}
	return pool, err
}
