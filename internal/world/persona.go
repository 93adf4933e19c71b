package world

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"pgtrial/internal/base/suggest"
	"pgtrial/internal/supabase/auth"
)

// Persona is who a query acts as. Nothing in the query can change it.
type Persona struct {
	Email string // as the database spells it; empty when signed out
	ID    string
	Owner bool // it is the role postgres, and no user

	role   string // empty to stay the login role
	claims auth.Claims
	path   string // a search path in place of the project's
	pool   *pgxpool.Pool
}

// UserError is a user that a world does not have, or cannot act as.
type UserError struct{ Err error }

func (e UserError) Error() string { return e.Err.Error() }

// Persona finds the user with this email, in any letter case: in auth.users,
// else in public.profiles. An empty email is a signed-out visitor. A user that
// is not found is a UserError, and never a visitor.
func (w *World) Persona(ctx context.Context, email string) (*Persona, error) {
	p := &Persona{claims: auth.SignedOut()}
	var err error
	if email != "" {
		var user auth.User
		if user, p.claims, err = w.Claims(ctx, email); err != nil {
			return nil, err
		}
		p.Email, p.ID = user.Email, user.ID
	}
	return w.connect(ctx, p)
}

// Stranger is a user who has just signed up, and of whom the database knows nothing.
func (w *World) Stranger(ctx context.Context) (_ *Persona, err error) {
	p := &Persona{ID: uuid.NewString(), Email: "stranger@pgtrial.test"}
	if p.claims, err = auth.SignedIn(auth.User{ID: p.ID, Email: p.Email}, uuid.NewString(), time.Now()); err != nil {
		return nil, err
	}
	return w.connect(ctx, p)
}

// Claims are those of the persona's token.
func (p *Persona) Claims() auth.Claims { return p.claims }

func (w *World) connect(ctx context.Context, p *Persona) (_ *Persona, err error) {
	p.role = p.claims.Role()
	if p.pool, err = w.poolFor(ctx, p.role); err != nil {
		return nil, err
	}
	if w.Info.Attached {
		// Its login may not be able to take the role. Better to learn that now.
		err = w.Catalog(ctx, p, new(int), "select 1")
		if _, ok := errors.AsType[*pgconn.PgError](err); ok {
			return nil, UserError{fmt.Errorf("the attached database cannot act as the role %s, which DATABASE_URL's user must be a member of: %w", p.role, err)}
		}
	}
	return p, err
}

// Owner is the persona of the role postgres, which row level security does not bind.
func (w *World) Owner(ctx context.Context) (*Persona, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	pool, err := w.standIn(ctx, "postgres")
	return &Persona{Owner: true, role: "postgres", pool: pool}, err
}

// Claims finds a user as Persona does, and says what their token would hold.
func (w *World) Claims(ctx context.Context, email string) (auth.User, auth.Claims, error) {
	user, err := w.findUser(ctx, strings.TrimSpace(email))
	if err != nil {
		return user, nil, err
	}
	claims, err := w.claims(ctx, user)
	return user, claims, err
}

func (w *World) claims(ctx context.Context, user auth.User) (auth.Claims, error) {
	claims, err := auth.SignedIn(user, uuid.NewString(), time.Now())
	if err != nil || w.config.Auth.TokenHook == nil {
		return claims, err
	}
	pool, err := w.Pool(ctx, authRole)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, w.timeout+patience)
	defer cancel()
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	if claims, err = auth.Customize(ctx, conn.Conn(), w.config.Auth.TokenHook, user.ID, claims); err != nil {
		return nil, UserError{fmt.Errorf("%s cannot sign in: %w", user.Email, err)}
	}
	return claims, nil
}

//go:embed sql/user_tables.sql
var userTablesSQL string

func (w *World) findUser(ctx context.Context, email string) (auth.User, error) {
	var tables []struct{ Name, ID string }
	if err := w.Inspect(ctx, &tables, userTablesSQL); err != nil {
		return auth.User{}, err
	}
	if strings.ContainsRune(email, 0) {
		return auth.User{}, UserError{fmt.Errorf("unknown user %q", email)}
	}
	for _, t := range tables {
		// Only auth.users speaks for the token: a profile's "role" is the app's own idea.
		row := fmt.Sprintf("jsonb_build_object('id', u.%s::text, 'email', u.email)", t.ID)
		if t.Name == "auth.users" {
			row = "to_jsonb(u) - 'encrypted_password'"
		}
		var users []auth.User
		sql := fmt.Sprintf("select json_agg(%s) from %s u where lower(u.email::text) = lower($1) and u.%s is not null and to_jsonb(u) ->> 'deleted_at' is null", row, t.Name, t.ID)
		if err := w.Inspect(ctx, &users, sql, email); err != nil {
			return auth.User{}, fmt.Errorf("looking for %s in %s: %w", email, t.Name, err)
		}
		exact := slices.DeleteFunc(slices.Clone(users), func(u auth.User) bool { return u.Email != email })
		switch {
		case len(users) == 1:
			return users[0], nil
		case len(exact) == 1:
			return exact[0], nil
		case len(users) > 1:
			return auth.User{}, UserError{fmt.Errorf("%d users in %s have the email %s", len(users), t.Name, email)}
		}
	}

	var known []string
	for _, t := range tables {
		var emails []string
		// The nearest name is a courtesy: a failure to list them changes only the message.
		_ = w.Inspect(ctx, &emails, "select json_agg(email) from (select email from "+t.Name+" where email::text <> '' limit 5000) as u")
		known = append(known, emails...)
	}
	if len(known) == 0 {
		return auth.User{}, UserError{fmt.Errorf("unknown user %q: no user with an email was found in auth.users or public.profiles", email)}
	}
	return auth.User{}, UserError{errors.New(suggest.Unknown("user", email, known))}
}
