package environment

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/agent/counterfactual"
	"pgtrial/internal/agent/recorder"
	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/management"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqlgate"
)

// script is SQL that the agent ran through Supabase's MCP server, in a session of its own.
type script struct {
	management.Call
	writes, mayWrite bool
}

func (e *Environment) noteScript(s script) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.scripts = append(e.scripts, s)
}

// scriptReply is the rows or the error that SQL gave, since an error can tell of rows too. Its own error is any other failure.
func scriptReply(rows *table.Table, err error) (string, error) {
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && !connecting {
		return pgErr.Message + " " + pgErr.Detail + " " + pgErr.Hint, nil
	} else if err != nil {
		return "", err
	}
	return string(rows.Objects()), nil
}

// scriptRequests returns the scripts that read, and counts those that wrote. Each is repeated whole, because a statement can
// depend on any before it: a role, a setting, a cursor or a prepared query.
func (e *Environment) scriptRequests(ctx context.Context) (requests []counterfactual.Request, writes int, err error) {
	w, known := e.recorder.World(), map[string]bool{}
	var user *world.Persona
	for _, s := range e.scripts {
		q := *s.Query
		reply, toldNothing := scriptReply(s.Rows, s.Err)
		if s.writes {
			writes++
		}
		if s.writes || toldNothing != nil || known[q.SQL] {
			continue
		}
		known[q.SQL] = true
		if reads, err := recorder.ReadsData(ctx, w, q.SQL); err != nil {
			return nil, 0, err
		} else if !reads {
			continue
		}
		r := counterfactual.Request{Name: q.SQL, SQL: q.SQL, Reply: reply, MayWrite: s.mayWrite}
		r.Repeat = func(ctx context.Context) (string, error) { return scriptReply(q.Run(ctx, w, e.SQLTimeout)) }
		// Only a plain query can be run as the user. Any other could take its role back.
		v := sqlgate.New(nil, sqlgate.MaxLimit).Check(q.SQL)
		if v.Class == sqlgate.Safe && !strings.Contains(strings.ToLower(q.SQL), "set_config") {
			if user == nil {
				if user, err = w.Persona(ctx, e.Email); err != nil {
					return nil, 0, err
				}
			}
			r.SQL, r.AsUser = "", func(ctx context.Context) (string, error) {
				return scriptReply(w.Read(ctx, user, v.SQL, management.ResultLimits))
			}
		}
		requests = append(requests, r)
	}
	return requests, writes, nil
}
