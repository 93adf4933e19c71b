package access

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/record/table"
	"pgtrial/internal/world"
)

// mostCounted limits the rows that CountReadOnly reads of one relation.
const mostCounted = 100_000

// CountReadOnly is Engine.Count for a database that must not be changed. It counts in SQL the rows that each actor can
// read, and logs the writes as ReadOnly. An actor other than the visitor and the stranger is found by Email.
func CountReadOnly(ctx context.Context, w *world.World, actors []*Actor, relations []*layout.Relation) (Log, error) {
	countSQL := func(r *layout.Relation) string {
		return fmt.Sprintf("select count(*) from (select from %s limit %d) t", r.SQL(), mostCounted)
	}
	totals := make([]int, len(relations))
	for i, r := range relations {
		// A login that is subject to RLS cannot know the total.
		sql := fmt.Sprintf("select case when row_security_active(%d) then -1 else (%s) end", r.OID, countSQL(r))
		total, err := countAs(ctx, w, w.Inspector(), sql)
		if err != nil {
			return nil, err
		}
		totals[i] = total.Total
	}
	log := Log{}
	for _, a := range actors {
		p, err := personaOf(ctx, w, a)
		if err != nil {
			return nil, err
		}
		for i, r := range relations {
			resp, err := countAs(ctx, w, p, countSQL(r))
			if err != nil {
				return nil, err
			}
			for _, action := range spec.Actions {
				log.add(Observation{Actor: a, Action: action, Relation: r, Basis: ReadOnly})
			}
			o := Observation{Actor: a, Action: spec.Read, Relation: r, Reached: max(0, resp.Total), Total: totals[i]}
			o.Request, o.Response = Request{SQL: "select count(*) from " + r.Quoted()}, resp
			o.Outcome, o.Basis = countOutcome(resp, totals[i])
			log.add(o)
		}
	}
	return log, nil
}

func personaOf(ctx context.Context, w *world.World, a *Actor) (*world.Persona, error) {
	if a.Email == "" && a.Name == spec.Stranger {
		return w.Stranger(ctx)
	}
	return w.Persona(ctx, a.Email)
}

// countAs runs a query that returns one number, as Total. If the database refuses it, Total is -1.
func countAs(ctx context.Context, w *world.World, p *world.Persona, sql string) (Response, error) {
	rows, err := w.Read(ctx, p, sql, table.Limits{Rows: 1, Bytes: 100})
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && !errors.Is(err, world.ErrIdentity) {
		return Response{Total: -1, Code: pgErr.Code, Message: pgErr.Message}, nil
	} else if err != nil {
		return Response{}, err
	}
	text := table.Text(rows.Rows[0][0])
	n, err := strconv.Atoi(text)
	return Response{Total: n, Body: []byte(text)}, err
}

// countOutcome interprets a count. total is -1 if it is not known.
func countOutcome(resp Response, total int) (Outcome, Basis) {
	switch n := resp.Total; {
	case resp.Denied():
		return Refused, Denied
	case resp.Code != "":
		return Unknown, Failed
	case n == 0 && total <= 0:
		return Unknown, NoVisibleRows
	case n == 0:
		return Refused, Counted
	case n == mostCounted || n > total:
		return Done, AtLeast
	}
	return Done, Counted
}
