package world

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Persona is who a query acts as. Nothing in the query can change it.
type Persona struct {
	User       // with no Role, the connection keeps the role that it logged in as
	Owner bool // it is Roles.Owner, and no user

	path string // a search path in place of the project's
	pool *pgxpool.Pool
}

// Persona acts as the user with this email, or with "" as a signed-out visitor. A user who is not found is a UserError,
// and never a visitor.
func (w *World) Persona(ctx context.Context, email string) (*Persona, error) {
	user, err := w.SignIn(ctx, email)
	if err != nil {
		return nil, err
	}
	return w.actAs(ctx, user)
}

// SignIn is the Platform's SignIn, for this world.
func (w *World) SignIn(ctx context.Context, email string) (User, error) {
	return w.Platform().SignIn(ctx, w, email)
}

// Stranger acts as a user who has just signed up, and of whom the database knows nothing.
func (w *World) Stranger(ctx context.Context) (*Persona, error) {
	user, err := w.Platform().NewUser(ctx, w)
	if err != nil {
		return nil, err
	}
	return w.actAs(ctx, user)
}

func (w *World) actAs(ctx context.Context, user User) (_ *Persona, err error) {
	p := &Persona{User: user}
	if p.pool, err = w.poolFor(ctx, p.Role); err != nil {
		return nil, err
	}
	if w.Info.Attached {
		// The database's login may not be able to take the role. It is better to learn that before any trial.
		err = w.Catalog(ctx, p, new(int), "select 1")
		if _, ok := errors.AsType[*pgconn.PgError](err); ok {
			const message = "the attached database cannot act as the role %s, which DATABASE_URL's user must be a member of: %w"
			return nil, UserError{fmt.Errorf(message, p.Role, err)}
		}
	}
	return p, err
}

// Owner acts as Roles.Owner, which row level security does not bind.
func (w *World) Owner(ctx context.Context) (*Persona, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	pool, err := w.standIn(ctx, w.about.Roles.Owner)
	return &Persona{Owner: true, User: User{Role: w.about.Roles.Owner}, pool: pool}, err
}

// Inspect is Catalog as the Inspector: a role that sees past row level security, or
// the attached database's login.
func (w *World) Inspect(ctx context.Context, into any, sql string, args ...string) error {
	return w.Catalog(ctx, w.inspector, into, sql, args...)
}

// Neutral inspects a world with only pg_catalog on the search path, so that no
// function of the project's can stand in for one that our query names.
type Neutral struct{ *World }

// Inspect is World.Inspect with that search path.
func (n Neutral) Inspect(ctx context.Context, into any, sql string, args ...string) error {
	p := *n.inspector
	p.path = "pg_catalog, pg_temp"
	return n.Catalog(ctx, &p, into, sql, args...)
}

// Catalog runs a query of ours that returns one JSON value, as p, and decodes it.
// A short timeout for agents does not apply to it.
func (w *World) Catalog(ctx context.Context, p *Persona, into any, sql string, args ...string) error {
	var result []byte
	keep := func(values [][]byte) { result = append(result, values[0]...) }
	err := w.transact(ctx, p, max(w.options.StatementTimeout, patience), []statement{{sql, args}}, nil, keep)
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(result, into)
}

// Inspector is who Inspect acts as. It must never be given to an agent under test.
func (w *World) Inspector() *Persona { return w.inspector }
