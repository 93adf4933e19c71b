package schemadiff

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/record/table"
	"pgtrial/internal/world"
)

// Migration returns the plan that gives shadow the wanted schema, in the named schemas or with none in all. It tries the plan on
// shadow, which is then of no further use. refusal is why that failed, or nil.
//
// PostgreSQL does not always print an expression as it was written, even when it wrote that itself. So the plan that is returned
// leads to what the first one made, and a difference that no migration could remove is not reported again and again.
func Migration(ctx context.Context, shadow *world.World, wanted *Schema, schemas []string) (_ Plan, refusal, err error) {
	from, err := Read(ctx, shadow)
	if err != nil {
		return Plan{}, nil, err
	}
	if len(schemas) > 0 {
		wanted = wanted.Within(schemas, from)
	}
	first := Diff(from, wanted)
	if len(first.Statements) == 0 {
		return first, nil, nil
	}
	_, err = shadow.Execute(ctx, first.SQL(), time.Minute, table.Limits{Rows: 1, Bytes: 1 << 10})
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return first, pgErr, nil
	} else if err != nil {
		return Plan{}, nil, err
	}
	made, err := Read(ctx, shadow)
	if err != nil {
		return Plan{}, nil, err
	}
	return Plan{Statements: Diff(from, made).Statements, Unwritten: first.Unwritten}, nil, nil
}
