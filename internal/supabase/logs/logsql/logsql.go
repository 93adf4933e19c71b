// Package logsql answers SQL about a project's logs, in the part of ClickHouse's dialect that people use on the platform.
// A query is parsed, its names are bound, and it is run on the entries in memory. No database takes part.
package logsql

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/logs"
)

// Request is a query, with the window of time that it sees.
type Request struct {
	SQL string
	// Start and End are ISO 8601 times. End is by default now, and Start a day before End.
	Start, End string
	// BigQuery is the platform's older dialect: a table for each source, whose fields are reached by unnest.
	BigQuery bool
}

// ErrUnsupported marks a query that may be valid, and that we cannot answer. Any other error is a mistake in the request.
var ErrUnsupported = errors.New("pgtrial cannot answer this query")

// The platform's limits.
const (
	longestWindow = 24 * time.Hour
	mostRows      = 1000
)

// failure is raised by a panic within the package, so that each step of the parser and each function stays one expression.
type failure struct{ error }

func mistake(format string, args ...any) failure { return failure{fmt.Errorf(format, args...)} }

func unsupported(format string, args ...any) failure {
	return failure{fmt.Errorf("%w: %s", ErrUnsupported, fmt.Sprintf(format, args...))}
}

// Run answers a request from the entries of store.
func Run(ctx context.Context, store *logs.Store, r Request) (result *table.Table, err error) {
	now := time.Now().UTC()
	start, end, err := r.window(now)
	if err != nil {
		return nil, err
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			// Only ClickHouse's rules are known here, so nothing is called a mistake in the other dialect.
			if err = cause.error; r.BigQuery && !errors.Is(err, ErrUnsupported) {
				err = unsupported("%v", err).error
			}
		default:
			panic(cause)
		}
	}()
	x := &execution{ctx: ctx, now: now, bigQuery: r.BigQuery, results: map[*query]*relation{}}
	for _, e := range store.Entries() {
		if !e.Time.Before(start) && !e.Time.After(end) {
			x.entries = append(x.entries, e)
		}
	}
	slices.SortStableFunc(x.entries, func(a, b logs.Entry) int { return a.Time.Compare(b.Time) })
	return x.query(parse(r.SQL, r.BigQuery)).table(), nil
}

func (r Request) window(now time.Time) (start, end time.Time, err error) {
	read := func(name, text string, otherwise time.Time) (time.Time, error) {
		if at, ok := parseTime(text); ok || text == "" {
			return cmp.Or(at.Time, otherwise), nil
		}
		return otherwise, fmt.Errorf("%s: %q is not an ISO 8601 time", name, text)
	}
	end, errEnd := read("iso_timestamp_end", r.End, now)
	start, err = read("iso_timestamp_start", r.Start, end.Add(-longestWindow))
	switch err = cmp.Or(err, errEnd); {
	case err != nil:
	case !start.Before(end):
		err = errors.New("iso_timestamp_start must be before iso_timestamp_end")
	case end.Sub(start) > longestWindow:
		err = errors.New("the window of a query can be at most 24 hours")
	}
	return start, end, err
}

// logsTable is the entries of one source, or with "" all of them.
func (x *execution) logsTable(source logs.Source) *relation {
	r := &relation{}
	for _, name := range []string{"id", "timestamp", "source", "event_message", "severity_text", attributesColumn} {
		r.columns = append(r.columns, column{name: name})
	}
	for _, e := range x.entries {
		if source == "" || e.Source == source {
			at := moment{e.Time.UTC().Truncate(time.Microsecond), time.Microsecond}
			id := uuid.NewSHA1(uuid.Nil, fmt.Append(nil, e.Time.UnixNano(), e.Source, e.Message)).String()
			r.rows = append(r.rows, []any{id, at, string(e.Source), e.Message, e.Severity, e.Attributes})
		}
	}
	return r
}

const attributesColumn = "log_attributes"

func (r *relation) table() *table.Table {
	t := &table.Table{Rows: [][]json.RawMessage{}, Count: min(len(r.rows), mostRows)}
	for _, c := range r.columns {
		t.Columns = append(t.Columns, c.name)
	}
	for _, row := range r.rows[:t.Count] {
		cells := make([]json.RawMessage, len(row))
		for i, v := range row {
			cells[i], _ = table.Marshal(plain(v)) // plain leaves nothing that JSON lacks
		}
		t.Rows = append(t.Rows, cells)
	}
	return t
}
