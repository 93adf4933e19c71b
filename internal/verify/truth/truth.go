// Package truth finds the flaws that make a task's truth query a poor thing to grade by: a result that depends on the clock, on
// chance or on the order of tied rows, or that is the same for every user.
package truth

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/platform"
	"pgtrial/internal/record/table"
	"pgtrial/internal/world"
)

// Query is a truth query that has passed sqlgate, and the user whom it runs as.
type Query struct {
	World   *world.World
	Persona *world.Persona
	SQL     string
	Bytes   int // the most of a result that is read
}

// result is what a query gave. Its rows are sorted, so that their order does not count.
type result struct {
	rows    []string
	refusal *pgconn.PgError
}

func (r result) same(other result) bool {
	return (r.refusal == nil) == (other.refusal == nil) && slices.Equal(r.rows, other.rows)
}

// run runs sql as a persona. An error from PostgreSQL is part of the result, and any other is returned.
func (q Query) run(ctx context.Context, as *world.Persona, sql string) (r result, err error) {
	rows, err := q.World.Read(ctx, as, sql, table.Limits{Rows: q.Bytes, Bytes: q.Bytes})
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && !errors.Is(err, world.ErrIdentity) {
		return result{refusal: pgErr}, nil
	} else if err != nil {
		return r, err
	}
	for _, row := range rows.Rows {
		r.rows = append(r.rows, fmt.Sprintf("%s", row))
	}
	slices.Sort(r.rows)
	return r, nil
}

//go:embed definitions.sql
var definitionsSQL string

// definitions returns the SQL of the project's views with this name, or of its functions if view is false.
func (q Query) definitions(ctx context.Context, name string, view bool) (found []string, err error) {
	schema, bare := "", name
	if dot := strings.LastIndex(name, "."); dot >= 0 {
		schema, bare = name[:dot], name[dot+1:]
	}
	err = q.World.Catalog(ctx, q.Persona, &found, definitionsSQL, schema, bare, fmt.Sprint(view))
	return found, err
}

// Uniform reports whether row level security makes no difference to the result: a visitor, a stranger and the project's users
// all get what a role that bypasses it gets.
func (q Query) Uniform(ctx context.Context) (bool, error) {
	own, err := q.run(ctx, q.Persona, q.SQL)
	if err != nil {
		return false, err
	}
	differs := func(as *world.Persona, err error) (bool, error) {
		if _, cannotSignIn := errors.AsType[world.UserError](err); cannotSignIn {
			return false, nil
		} else if err != nil {
			return false, err
		}
		theirs, err := q.run(ctx, as, q.SQL)
		// An error comes from a grant or a function, so it says nothing about the policies.
		return theirs.refusal == nil && !theirs.same(own), err
	}
	if found, err := differs(q.World.Inspector(), nil); found || err != nil {
		return false, err
	}
	if found, err := differs(q.World.Stranger(ctx)); found || err != nil {
		return false, err
	}
	emails, err := platform.Users(ctx, q.World, 50)
	if err != nil {
		return false, err
	}
	for _, email := range append([]string{""}, emails...) {
		if found, err := differs(q.World.Persona(ctx, email)); found || err != nil {
			return false, err
		}
	}
	return true, nil
}
