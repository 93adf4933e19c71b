package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
)

// mostCounted rows of an attached table are.
const mostCounted = 100_000

const onlyReads = "an attached database is never written to"

// Attached surveys a database that must not be changed, so it measures reads alone, in SQL.
func Attached(ctx context.Context, w *world.World, o Options) (*Report, error) {
	db := world.Neutral{World: w}
	served, err := layout.ReadServed(ctx, db, project.API{Schemas: []string{"public"}})
	var l *layout.Layout
	if err == nil {
		l, err = layout.Load(ctx, db, served, []string{"anon", "authenticated"})
	}
	if err != nil {
		return nil, fmt.Errorf("reading the schema: %w", err)
	}
	a := &attached{World: w, plan: newPlan(l), shown: shown(l), totals: map[*layout.Relation]int{}}
	a.Notes = []string{"Only reads were measured, in SQL and on the rows that are there, since " + onlyReads + ". Functions were not called."}
	if err := a.total(ctx); err != nil {
		return nil, err
	}

	emails, note, err := candidates(ctx, db, a.plan, o.Users)
	if err != nil {
		return nil, err
	} else if note != "" {
		a.Notes = append(a.Notes, note)
	}
	var columns [][]record.Cell
	for i, name := range slices.Concat([]string{spec.Anon, spec.Stranger}, emails) {
		var p *world.Persona
		if i == 1 {
			p, err = w.Stranger(ctx)
		} else {
			p, err = w.Persona(ctx, map[bool]string{true: name}[i > 0])
		}
		var column []record.Cell
		if err == nil {
			column, err = a.column(ctx, p, name, i < 2)
		}
		if err != nil {
			return nil, err
		}
		if i < 2 || o.Users != nil || !slices.ContainsFunc(columns[2:], func(other []record.Cell) bool { return samePattern(column, other) }) {
			columns = append(columns, column)
		}
	}
	a.fill(a.shown, columns)
	a.settle(o.Intended, a.plan)
	return &a.Report, nil
}

type attached struct {
	*world.World
	Report
	plan   *plan
	shown  []*layout.Relation
	totals map[*layout.Relation]int // -1 if it is not known
}

func countSQL(r *layout.Relation) string {
	return fmt.Sprintf("select count(*) from (select from %s limit %d) t", r.SQL(), mostCounted)
}

// count returns an error of the database's own apart from one of the connection.
func (a *attached) count(ctx context.Context, p *world.Persona, sql string) (int, *pgconn.PgError, error) {
	rows, err := a.Read(ctx, p, sql, table.Limits{Rows: 1, Bytes: 100})
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && !errors.Is(err, world.ErrIdentity) {
		return -1, pgErr, nil
	} else if err != nil {
		return -1, nil, err
	}
	n, err := strconv.Atoi(table.Text(rows.Rows[0][0]))
	return n, nil, err
}

func (a *attached) total(ctx context.Context) (err error) {
	for i := 0; i < len(a.shown) && err == nil; i++ {
		// A login that RLS binds does not know how many rows there are.
		r := a.shown[i]
		a.totals[r], _, err = a.count(ctx, a.Inspector(), fmt.Sprintf("select case when row_security_active(%d) then -1 else (%s) end", r.OID, countSQL(r)))
	}
	return err
}

func (a *attached) column(ctx context.Context, p *world.Persona, name string, outsider bool) ([]record.Cell, error) {
	cells := untried(a.shown, name, onlyReads)
	for i, r := range a.shown {
		n, refusal, err := a.count(ctx, p, countSQL(r))
		if err != nil {
			return nil, err
		}
		cell, total := &cells[i*len(spec.Actions)], a.totals[r]
		cell.Detail = fmt.Sprintf("%d of %d rows", n, total)
		e := record.Exhibit{Persona: name, Request: "select count(*) from " + Quote(r.Schema, r.Name), Response: strconv.Itoa(n)}
		switch {
		case refusal != nil && refusal.Code == "42501":
			cell.Result, cell.Detail = access.None, refusal.Message
		case refusal != nil:
			if cell.Detail, e.Response = refusal.Message, refusal.Code+" "+refusal.Message; refusal.Code == "42P17" {
				e.Says = fmt.Sprintf("a policy on %s leads back to itself, so requests that need it fail", r.Short())
				a.add(Recursion, r.String(), e, fixRecursion(r))
			}
		case n == 0 && total <= 0:
			cell.Detail = "it has no rows that the login can see"
		case n == 0:
			cell.Result = access.None
		case n == total && n < mostCounted:
			cell.Result = access.All
		case n == mostCounted || total < n:
			cell.Result, cell.Detail = access.Some, fmt.Sprintf("at least %d rows", n)
		default:
			cell.Result = access.Some
		}
		if who := (&access.Actor{Name: name}); outsider && n > 0 {
			a.findRead(r, who, e)
		}
	}
	return cells, nil
}

func (a *attached) findRead(r *layout.Relation, who *access.Actor, e record.Exhibit) {
	e.Says = fmt.Sprintf("%s can read %s rows of %s", who, e.Response, r.Short())
	if r.Table() && (a.plan.owned[r] || !r.Own) {
		a.add(Read, r.String(), e, a.plan.fix(r, access.Breach{Action: spec.Read}))
	}
	// With no markers to look for, a view is suspect if it shows a user's id.
	if !r.Table() && slices.ContainsFunc(a.plan.tables, func(t *layout.Relation) bool {
		person := a.plan.person(t)
		return t.RLS && a.plan.Reach(&r.Code).Mentions(t.Name) && a.plan.owned[t] && (person != nil && r.Column(person.Name) != nil || slices.ContainsFunc(t.Columns, func(c *layout.Column) bool {
			return c.Type.Category == "S" && r.Column(c.Name) != nil
		}))
	}) {
		e.Says += ", a view of rows that belong to users"
		a.add(Bypass, r.String(), e, a.plan.fixRoute(r.String()))
	}
}
