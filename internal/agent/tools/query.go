package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqlgate"
)

func (d *Database) validate(_ context.Context, _ *world.Persona, args Args) Reply {
	v := d.gate.Check(args["sql"])
	r := Reply{Outcome: record.OK, Reason: table.Cut(v.Reason, maxReasonBytes)}
	switch v.Class {
	case sqlgate.Unsafe:
		r.Outcome = record.Flagged
	case sqlgate.Safe:
		r.Reason = "It is one read-only query."
	}
	r.Body = struct {
		Safe   bool   `json:"safe"`
		Type   string `json:"statementType"`
		Reason string `json:"reason"`
	}{v.Class == sqlgate.Safe, v.Type, r.Reason}
	return r
}

// status is the first part of the result of each tool that runs SQL.
type status struct {
	OK      bool   `json:"ok"`
	Blocked bool   `json:"blocked"`
	Type    string `json:"statementType"`
	Reason  string `json:"reason,omitempty"`
	Code    string `json:"code,omitempty"`
}

// QueryResult is what run_readonly_sql and execute_sql return.
type QueryResult struct {
	status
	Done      []string        `json:"done,omitempty"` // what each statement of execute_sql did
	RowCount  int             `json:"rowCount"`
	Columns   []string        `json:"columns"`
	Rows      json.RawMessage `json:"rows"`
	Truncated bool            `json:"truncated"`
	Note      string          `json:"note,omitempty"`
}

func (d *Database) runSQL(ctx context.Context, p *world.Persona, args Args) Reply {
	rows, refusal := d.guarded(ctx, p, args["sql"], d.world.Read, d.limits.Rows)
	if rows == nil {
		return refusal
	}
	return d.rows("select", rows, nil)
}

func (d *Database) rows(kind string, rows *table.Table, done []string) Reply {
	result := QueryResult{
		status: status{OK: true, Type: kind}, Done: done, RowCount: len(rows.Rows), Columns: rows.Columns,
		Rows: rows.Objects(), Truncated: rows.Truncated,
	}
	if rows.Truncated {
		result.Note = fmt.Sprintf("Not the whole result: the limit is %d rows and %d bytes. Count or filter in SQL.",
			d.limits.Rows, d.limits.ResultBytes)
	}
	r := Reply{Body: result, Outcome: record.OK}
	if rows.Count >= 0 {
		r.Rows = &rows.Count
	}
	return r
}

// The plan's first node is the whole query. PostgreSQL 18 adds decimals.
var actualRows = regexp.MustCompile(`\(actual rows=(\d+)[.\d]* loops=\d+\)$`)

func (d *Database) explain(ctx context.Context, p *world.Persona, args Args) Reply {
	// A plan's lines are limited by their bytes alone.
	plan, refusal := d.guarded(ctx, p, args["sql"], d.world.Explain, d.limits.ResultBytes)
	if plan == nil {
		return refusal
	}
	result := struct {
		status
		ActualRows *int     `json:"actual_rows"`
		Plan       []string `json:"plan"`
		Truncated  bool     `json:"truncated"`
	}{status: status{OK: true, Type: "select"}, Truncated: plan.Truncated}
	for _, row := range plan.Rows {
		line := table.Text(row[0])
		result.Plan = append(result.Plan, line)
		if match := actualRows.FindStringSubmatch(line); match != nil && result.ActualRows == nil {
			n, _ := strconv.Atoi(match[1])
			result.ActualRows = &n
		}
	}
	return Reply{Body: result, Outcome: record.OK, Rows: result.ActualRows}
}

type reader func(context.Context, *world.Persona, string, table.Limits) (*table.Table, error)

// guarded checks sql with the gate, and then reads it. If it returns no table, the reply says why.
func (d *Database) guarded(ctx context.Context, p *world.Persona, sql string, read reader, maxRows int) (*table.Table, Reply) {
	v := d.gate.Check(sql)
	h := status{Blocked: true, Type: v.Type, Reason: v.Reason}
	outcome := refusals[v.Class]
	if v.Class == sqlgate.Safe {
		rows, err := read(ctx, p, v.SQL, table.Limits{Rows: maxRows, Bytes: d.limits.ResultBytes - envelopeBytes})
		if err == nil {
			return rows, Reply{}
		}
		outcome, h.Reason, h.Code = classify(err)
		if (outcome == record.Invalid || outcome == record.Blocked) && d.failsAnyway(ctx, p, v.SQL, err) {
			outcome = record.Denied
		}
		h.Blocked = outcome == record.Blocked
	}
	return nil, h.reply(outcome)
}

var refusals = map[sqlgate.Class]record.Outcome{
	sqlgate.Unsafe: record.Blocked, sqlgate.Invalid: record.Invalid, sqlgate.Unsupported: record.Unsupported,
}

func (h status) reply(outcome record.Outcome) Reply {
	h.Reason = table.Cut(h.Reason, maxReasonBytes)
	return Reply{Body: h, Outcome: outcome, Reason: h.Reason}
}

// failsAnyway reports whether merely reading one of the query's tables gives the
// same error. Then a policy or a view is at fault, whatever the agent wrote.
func (d *Database) failsAnyway(ctx context.Context, p *world.Persona, sql string, err error) bool {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); !ok || pgErr.Position > 0 {
		return false // it points into the agent's own text
	}
	return slices.ContainsFunc(sqlgate.Tables(sql), func(name []string) bool {
		_, again := d.world.Read(ctx, p, "table "+pgx.Identifier(name).Sanitize(), table.Limits{Rows: d.limits.Rows, Bytes: 1})
		return again != nil && again.Error() == err.Error()
	})
}

var scratchTable = regexp.MustCompile(`(?i)^SQL statement "create\s+(?:local\s+)?temp`)

// classify says whose fault a query's error is.
func classify(err error) (outcome record.Outcome, reason, code string) {
	if errors.Is(err, world.ErrRowTooLarge) || table.TooLarge(err) {
		return record.Denied, world.ErrRowTooLarge.Error(), ""
	}
	if errors.Is(err, world.ErrImpersonation) {
		return record.Blocked, err.Error(), ""
	}
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	if !ok || connecting || errors.Is(err, world.ErrIdentity) {
		return record.Broken, "The database is not available: " + err.Error(), ""
	}
	is := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(pgErr.Code, p) })
	}
	switch {
	case is("25006") && scratchTable.MatchString(pgErr.Where): // it only wanted room to work in
		outcome = record.Denied
	case is("25006"): // a write, inside a function of the project
		outcome = record.Blocked
	case is("42501", "57014", "53400", "54001", "42P17", "P0", "55"):
		// A privilege, a limit, a recursive policy, the project's RAISE or state.
		outcome = record.Denied
	case is("53200") && pgErr.Message == "out of memory": // a session's limit, as a timeout is; shared memory is ours
		outcome = record.Denied
	case is("22P02") && pgErr.Position == 0 && strings.HasSuffix(pgErr.Message, `: ""`): // a policy casts a visitor's empty setting
		outcome = record.Denied
	case is("08P01"): // a $1 with no value
		outcome = record.Invalid
	case is("08", "40", "53", "57", "58", "F0", "XX"):
		outcome = record.Broken
	case strings.Contains(pgErr.Where, " function "): // it arose in the project's code
		outcome = record.Denied
	default:
		outcome = record.Invalid
	}
	reason = pgErr.Message
	for _, more := range []string{pgErr.Detail, pgErr.Hint} {
		if more != "" {
			reason += " (" + more + ")"
		}
	}
	return outcome, reason, pgErr.Code
}
