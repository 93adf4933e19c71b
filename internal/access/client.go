package access

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/base/value"
	"pgtrial/internal/supabase/rest"
)

// Client sends requests as an actor, reads what they did to the stored rows, and rolls them back.
type Client struct {
	schema  *layout.Layout
	db      *DB
	gateway *gateway
	markers *Markers
}

// attempt is a request, with what to do before and after it in its transaction.
type attempt struct {
	Request

	// Before the request:
	without   []*Row // are deleted, with no trigger or cascade
	childless *Row   // the rows that refer to it are deleted
	replica   bool   // foreign keys and triggers are turned off

	// After a write that succeeded:
	only     *layout.Relation // the one table to compare; nil for every table with markers
	noTables bool             // no table is compared
	viewer   *Actor           // tries to read the row that was written to only
	reread   bool             // the sender reads back the rows that were written, in any table
	// then runs last, past RLS.
	then func(context.Context, *pgconn.PgConn) error
}

// result is an attempt that has been made and rolled back.
type result struct {
	attempt
	Response
	effect
}

// try makes an attempt. Every probe's request goes through it.
func (c *Client) try(ctx context.Context, a *Actor, at attempt) *result {
	if values, ok := at.Body.(object); ok && at.Schema == "storage" {
		at.Body = withFileOwner(values, a, at.Method)
	}
	r := &result{attempt: at}
	var rehearsal rest.Rehearsal
	if setup := at.setupSQL(c.db.bypassRole); setup != "" {
		rehearsal.Before = func(ctx context.Context, conn *pgconn.PgConn) error {
			err := query(ctx, conn, nil, setup)
			c.db.fault(err)
			return err
		}
	}
	rehearsal.After = func(ctx context.Context, conn *pgconn.PgConn) error {
		if at.Method != http.MethodGet {
			c.db.fault(c.readEffect(ctx, conn, a, r))
		}
		return nil
	}
	r.Response = c.gateway.send(rest.Rehearse(ctx, rehearsal), a, at.Request)
	return r
}

// withFileOwner returns a row of storage.objects as the Storage server would write it: a client cannot choose the owner.
func withFileOwner(values object, a *Actor, method string) object {
	values = maps.Clone(values)
	for _, column := range []string{"owner", "owner_id"} {
		if _, given := values[column]; given || method == http.MethodPost {
			if values[column] = a.ID; a.ID == "" {
				values[column] = nil
			}
		}
	}
	return values
}

func (at attempt) setupSQL(bypassRole string) string {
	var deletes, sql []string
	for _, row := range at.without {
		deletes = append(deletes, fmt.Sprintf("delete from %s t where %s", row.table.SQL(), row.where()))
	}
	if row := at.childless; row != nil {
		for _, key := range row.table.Children {
			values := object{}
			for i, column := range key.Columns {
				values[column] = row.stored[key.To[i]]
			}
			deletes = append(deletes, fmt.Sprintf("delete from %s t where %s", key.Table.SQL(), where(values, true)))
		}
	}
	if deletes != nil || at.replica {
		sql = append([]string{"set local role " + bypassRole, "set local session_replication_role = replica"}, deletes...)
		if !at.replica {
			sql = append(sql, "set local session_replication_role = origin")
		}
		sql = append(sql, "set local role none")
	}
	if at.Schema == "storage" && at.Method == http.MethodDelete { // as the Storage server does
		sql = append(sql, "set local storage.allow_delete_query = 'true'")
	}
	return strings.Join(sql, "; ")
}

// visit is a result with all of its pages, and the route that gave it.
type visit struct {
	*result
	rows       []any  // of every page
	text       string // the same, or the error, in lower case
	sent       string // the request, in lower case
	unfinished bool   // it timed out, or had more pages than were read

	via      string           // the route's name
	relation *layout.Relation // nil for a function
	code     *layout.Code     // what the route runs
	writes   bool             // the route could have written
}

// fetch makes an attempt, and reads further pages if the API cut its result at max_rows.
func (c *Client) fetch(ctx context.Context, a *Actor, at attempt) *visit {
	v := &visit{result: c.try(ctx, a, at), sent: strings.ToLower(at.Request.String())}
	v.rows, v.unfinished = v.Rows(), v.Code == timedOut
	var text strings.Builder
	if text.Write(v.Response.Body); v.readBack != nil {
		text.WriteString(value.Text(v.readBack))
	}
	const mostRows = 200_000
	for last, most := len(v.rows), c.schema.MaxRows; most > 0 && last == most && c.db.err == nil; {
		if v.unfinished = len(v.rows) >= min(mostRows, 500*most); v.unfinished {
			break
		}
		next := at
		next.Request = at.with("offset=" + strconv.Itoa(len(v.rows)))
		page := c.try(ctx, a, next)
		rows := page.Rows()
		v.rows, v.unfinished, last = append(v.rows, rows...), !page.OK(), len(rows)
		text.Write(page.Response.Body)
	}
	v.text = strings.ToLower(text.String())
	return v
}

// Reply is what came of a request that a check spells out.
type Reply struct {
	Response
	Wrote bool   // a row of the project's was inserted, updated or deleted
	Then  Answer // of the SQL that followed the request
}

// Send makes a request as a, and rolls it back. Unless then is empty, it is SQL to run past RLS before the rollback.
func (c *Client) Send(ctx context.Context, a *Actor, req Request, then string) (reply Reply) {
	ran := false
	r := c.try(ctx, a, attempt{Request: req, then: func(ctx context.Context, conn *pgconn.PgConn) error {
		if ran = then != ""; ran {
			reply.Then = c.db.answer(ctx, conn, "set local search_path = public, extensions; "+then)
		}
		return nil
	}})
	if then != "" && !ran { // nothing was written, so the rows are as they were
		reply.Then = c.db.Query(ctx, nil, then)
	}
	reply.Response, reply.Wrote = r.Response, len(r.wrote) > 0
	return reply
}

// AllPages returns the rows and the text of every page of a read, unless the request sets its own limit or offset.
func (c *Client) AllPages(ctx context.Context, a *Actor, req Request) (rows []any, text string) {
	if strings.Contains(req.Path, "limit=") || strings.Contains(req.Path, "offset=") {
		r := c.try(ctx, a, attempt{Request: req})
		return r.Rows(), string(r.Response.Body)
	}
	v := c.fetch(ctx, a, attempt{Request: req})
	return v.rows, v.text
}
