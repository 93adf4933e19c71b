// Package truth examines a task's truth query for what would make its result a poor
// thing to grade by.
package truth

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/record/table"
	"pgtrial/internal/world"
)

// Query is a truth query that has passed the gate, and whose it is.
type Query struct {
	World   *world.World
	Persona *world.Persona
	SQL     string
	Bytes   int // the most of a result that is read
}

// result is what a query gave, whatever the order of its rows.
type result struct {
	rows    []string
	refusal *pgconn.PgError
}

func (r result) same(other result) bool {
	return (r.refusal == nil) == (other.refusal == nil) && slices.Equal(r.rows, other.rows)
}

// run's error is one of ours. The server's own is a result.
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

// definitions returns the SQL of the project's views, or else functions, that have a name.
func (q Query) definitions(ctx context.Context, name string, view bool) (found []string, err error) {
	schema, bare := "", name
	if dot := strings.LastIndex(name, "."); dot >= 0 {
		schema, bare = name[:dot], name[dot+1:]
	}
	err = q.World.Catalog(ctx, q.Persona, &found, definitionsSQL, schema, bare, fmt.Sprint(view))
	return found, err
}

const usersSQL = "select json_agg(email) from (select email from auth.users where email <> '' order by email limit 50) as u"

// Uniform reports whether row level security makes no difference to the result: it is the
// same for a visitor, for a stranger and for the project's users as it is past all policies.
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
		// An error is a grant's doing, or a function's, and no policy's.
		return theirs.refusal == nil && !theirs.same(own), err
	}
	if found, err := differs(q.World.Inspector(), nil); found || err != nil {
		return false, err
	}
	if found, err := differs(q.World.Stranger(ctx)); found || err != nil {
		return false, err
	}
	var emails []string
	if err := q.World.Inspect(ctx, &emails, usersSQL); err != nil {
		return false, err
	}
	for _, email := range append([]string{""}, emails...) {
		if found, err := differs(q.World.Persona(ctx, email)); found || err != nil {
			return false, err
		}
	}
	return true, nil
}
