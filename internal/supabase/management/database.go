package management

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/base/value"
	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/logs/logsql"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/typegen"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// Query is SQL for the project's database.
type Query struct {
	SQL        string `json:"query"`
	Parameters []any  `json:"parameters"`
	ReadOnly   bool   `json:"read_only"`
}

// ResultLimits bound the rows of a Query. The platform cuts no result short, so a larger one is an error.
var ResultLimits = table.Limits{Rows: 1 << 20, Bytes: 8 << 20}

var errTooLarge = errors.New("the result is larger than 8 MB; select fewer rows or columns")

// Run runs q as the role postgres, or with ReadOnly as the platform's read-only role. It returns the rows of the last statement
// that has columns.
func (q Query) Run(ctx context.Context, w *world.World, timeout time.Duration) (*table.Table, error) {
	params := make([][]byte, len(q.Parameters))
	for i, p := range q.Parameters {
		if p != nil {
			params[i] = []byte(value.Text(p))
		}
	}
	execute := w.Execute
	if q.ReadOnly {
		execute = w.ExecuteReadOnly
	}
	switch result, err := execute(ctx, q.SQL, timeout, ResultLimits, params...); {
	case result == nil: // it is not nil for a BEGIN with no COMMIT, which the platform rolls back without a word
		return nil, err
	case result.Table == nil:
		return &table.Table{Count: -1}, nil
	case result.Table.Truncated:
		return nil, errTooLarge
	default:
		return result.Table, nil
	}
}

func (x *exchange) query(ctx context.Context) (_ any, err error) {
	var q Query
	x.call.Changes = false
	if err := x.read(&q); err != nil {
		return nil, err
	}
	q.ReadOnly = q.ReadOnly || strings.HasSuffix(x.URL.Path, "/read-only")
	x.call.Query = &q
	if x.call.Rows, err = q.Run(ctx, x.env.World, x.Timeout); err != nil {
		return nil, ofSQL(err)
	}
	return x.call.Rows.Objects(), nil
}

// sqlError is the server's error in the words of the platform's API.
type sqlError struct{ *pgconn.PgError }

func (e sqlError) Unwrap() error { return e.PgError }

func (e sqlError) Error() string {
	text := fmt.Sprintf("Failed to run sql query: %s:  %s: %s\n", e.Severity, e.Code, e.Message)
	for _, part := range [][2]string{{"DETAIL", e.Detail}, {"HINT", e.Hint}, {"CONTEXT", e.Where}} {
		if part[1] != "" {
			text += part[0] + ":  " + part[1] + "\n"
		}
	}
	return text
}

// ofSQL makes a refusal of an error that the SQL caused. err may be nil.
func ofSQL(err error) error {
	pgErr, _ := errors.AsType[*pgconn.PgError](err)
	inSQL, _ := errors.AsType[*world.LoadError](err)
	if inSQL != nil {
		pgErr = inSQL.Cause
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	is := func(target error) bool { return errors.Is(err, target) }
	switch {
	case connecting || is(world.ErrIdentity):
	case pgErr != nil && strings.Contains(pgErr.Message, "shared_preload_libraries"): // such as pg_stat_statements
		return refuse(http.StatusNotImplemented, "pgtrial's PostgreSQL does not collect this: %s", pgErr.Message)
	case pgErr != nil:
		return refusal{http.StatusBadRequest, sqlError{pgErr}}
	case is(errTooLarge):
		return refusal{http.StatusNotImplemented, err}
	case inSQL != nil || slices.ContainsFunc([]error{world.ErrStopped, world.ErrNUL, world.ErrRowTooLarge}, is):
		return refusal{http.StatusBadRequest, err}
	}
	return err
}

func (x *exchange) migrations(ctx context.Context) (any, error) {
	return x.inspect(ctx, `select coalesce(json_strip_nulls(json_agg(m order by version)), '[]')
		from (select version, name from supabase_migrations.schema_migrations) as m`)
}

func (x *exchange) migrate(ctx context.Context) (any, error) {
	var m struct{ Name, Query string }
	if err := x.read(&m); err != nil {
		return nil, err
	} else if len(sqltext.Split(m.Query)) == 0 || strings.ContainsRune(m.Name+m.Query, 0) {
		return nil, refuse(http.StatusBadRequest, "The query must have a statement, and no NUL byte")
	}
	x.call.Status = http.StatusOK
	x.migrating.Lock()
	defer x.migrating.Unlock()
	var taken []string
	const versions = "select json_agg(version) from supabase_migrations.schema_migrations"
	if err := (world.Neutral{World: x.env.World}).Inspect(ctx, &taken, versions); err != nil {
		return nil, ofSQL(err)
	}
	file := sqltext.File{Shown: "the migration", Title: m.Name, Text: m.Query}
	// Two migrations within a second must not share a version.
	for at := time.Now().UTC(); file.Version == "" || slices.Contains(taken, file.Version); at = at.Add(time.Second) {
		file.Version = at.Format("20060102150405")
	}
	_, err := supabase.Migrate(ctx, x.env.World, &project.Project{Migrations: []sqltext.File{file}}, x.Timeout)
	return object{}, ofSQL(err)
}

func (x *exchange) logs(ctx context.Context) (_ any, err error) {
	given := x.URL.Query()
	x.call.Rows, err = logsql.Run(ctx, x.env.Logs, logsql.Request{
		SQL: given.Get("sql"), Start: given.Get("iso_timestamp_start"), End: given.Get("iso_timestamp_end"),
		BigQuery: strings.HasSuffix(x.URL.Path, ".all"),
	})
	switch {
	case errors.Is(err, logsql.ErrUnsupported):
		return nil, refusal{http.StatusNotImplemented, err}
	case err != nil:
		return nil, refusal{http.StatusBadRequest, err}
	}
	return object{"result": x.call.Rows.Objects(), "error": nil}, nil
}

func (x *exchange) types(ctx context.Context) (any, error) {
	listed := cmp.Or(x.URL.Query().Get("included_schemas"), "public")
	schemas := strings.FieldsFunc(listed, func(r rune) bool { return r == ',' || r == ' ' })
	source, err := typegen.TypeScript(ctx, x.env.World, schemas)
	return object{"types": source}, err
}
