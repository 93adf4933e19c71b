package access

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/supabase/functions"
)

// Client sends requests as an actor, reads what they did to the stored rows, and undoes them.
type Client struct {
	schema    *layout.Layout
	db        *DB
	tx        *transaction
	gateway   *gateway
	transport transport
	markers   *Markers
	tallies   map[string]*tally // of the Edge Functions, by slug

	fileCode *layout.Code // see storageCode
	canLook  bool         // lookSQL has been prepared
}

// attempt is a request, with what to do before and after it in its savepoint.
type attempt struct {
	Request

	without   []*Row // are deleted first, with no trigger or cascade
	childless *Row   // the rows that refer to it are deleted first
	replica   bool   // foreign keys and triggers are turned off

	unjudged  bool // it is sent to learn how an Edge Function is called
	unwatched bool // its changes are not read
	commit    bool // it is a read, and what it sets for the whole session stays
	keep      bool // it stays in force until the savepoint around it is undone
	// exact is for Storage's rows. It asks what the policies let through, and so does not count the download of a public file
	// as a read, nor rename a file that cannot be replaced.
	exact bool
	// then runs if the request succeeded, before it is undone.
	then func(*result)
}

// result is an attempt that has been made.
type result struct {
	attempt
	Response
	changes []Change
	seen    bool // see Client.sees

	// Of a call to an Edge Function:
	signed []*Row          // the files that it gave a link to, or the content of
	header string          // the values of the reply's
	onward []*http.Request // its own requests
	sought []functions.Input

	// Of fetch:
	rows       []any  // of every page
	text       string // the same, or the error, in lower case
	unfinished bool   // it timed out, or had more pages than are read
}

// try makes an attempt. Every request to the Data API, to Storage or to an Edge Function goes through it.
func (c *Client) try(ctx context.Context, a *Actor, at attempt) *result {
	if at.stored != "" {
		return c.tryStorage(ctx, a, at)
	} else if at.ToFunction() {
		return c.tryFunction(ctx, a, at)
	}
	r, verb := &result{attempt: at}, "rollback"
	c.tx.open()
	if setup := at.setupSQL(c.db.bypassRole); setup != "" {
		c.db.fault(runSQL(ctx, c.tx.conn(ctx), nil, setup))
	}
	rehearsal := c.tx.rehearsal(!at.unwatched && at.Method != http.MethodGet)
	rehearsal.OldClaims = at.ToStorage() && strings.Contains(c.storageCode().Source, "request.jwt.claim.")
	if r.Response = c.transport.rehearse(ctx, rehearsal, a, at.Request); rehearsal.Sent {
		c.tx.waiting = nil
	}
	if at.ToStorage() {
		c.readStorageReply(r, rehearsal.Cause)
	}
	if r.OK() {
		changes, err := readChanges(c.schema, rehearsal.Rows)
		c.db.fault(err)
		if at.Method == http.MethodPatch {
			changes = joinMoves(changes)
		}
		if r.changes = c.markers.recognize(changes); at.then != nil {
			c.tx.settle()
			at.then(r)
		} else if at.commit {
			verb = "commit"
		} else if at.keep {
			verb = "release"
		}
	}
	c.tx.end(ctx, verb)
	return r
}

func (at attempt) setupSQL(bypassRole string) string {
	var deletes []string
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
	if deletes == nil && !at.replica {
		return ""
	}
	sql := append([]string{"set local role " + bypassRole, "set local session_replication_role = replica"}, deletes...)
	if !at.replica {
		sql = append(sql, "set local session_replication_role = origin")
	}
	return strings.Join(append(sql, "set local role none"), "; ")
}

// ask runs SQL as a, or past RLS if a is nil, in the present state, and undoes it.
func (c *Client) ask(ctx context.Context, a *Actor, sql string) Answer {
	defer c.tx.open()(ctx)
	become := "set local role " + c.db.bypassRole + "; set local search_path = " + c.schema.SearchPath()
	if a != nil {
		become = a.becomeSQL()
	}
	return c.db.answer(ctx, c.tx.conn(ctx), become+"; "+sql)
}

// sees reports whether viewer can select the row that r wrote to table. r's changes must be in force.
func (c *Client) sees(ctx context.Context, viewer *Actor, r *result, table *layout.Relation) bool {
	i := slices.IndexFunc(r.changes, func(c Change) bool { return c.Table == table && c.After != nil })
	return i >= 0 && viewer != nil && len(table.Key) > 0 &&
		c.ask(ctx, viewer, fmt.Sprintf("select from %s t where %s", table.SQL(), where(pick(r.changes[i].After, table.Key), true))).
			Count > 0
}

// fetch makes an attempt, and reads further pages if the API cut its result at max_rows.
func (c *Client) fetch(ctx context.Context, a *Actor, at attempt) *result {
	r := c.try(ctx, a, at)
	r.rows, r.unfinished = r.Rows(), r.unfinished || r.Code == timedOut
	var text strings.Builder
	text.Write(r.Response.Body)
	text.WriteString(r.header)
	const mostRows = 200_000
	for last, most := len(r.rows), c.schema.MaxRows; most > 0 && last == most && !at.ToFunction() && r.Got == "" && c.db.err == nil; {
		if r.unfinished = len(r.rows) >= min(mostRows, 500*most); r.unfinished {
			break
		}
		page := c.try(ctx, a, attempt{Request: at.with("offset=" + strconv.Itoa(len(r.rows))), without: at.without})
		rows := page.Rows()
		r.rows, r.unfinished, last = append(r.rows, rows...), !page.OK(), len(rows)
		text.Write(page.Response.Body)
	}
	r.text = strings.ToLower(text.String())
	return r
}

// Reply is what came of a request that a check spells out.
type Reply struct {
	Response
	Wrote bool   // a row of the project's was inserted, updated or deleted
	Then  Answer // of the SQL that followed the request
}

// Send makes a request as a, and undoes it. Unless then is empty, it is SQL to run past RLS before that.
func (c *Client) Send(ctx context.Context, a *Actor, req Request, then string) (reply Reply) {
	look := func(*result) {
		if then != "" {
			reply.Then = c.ask(ctx, nil, then)
		}
	}
	r := c.try(ctx, a, attempt{Request: req, then: look})
	if !r.took() { // the rows are as they were
		look(r)
	}
	reply.Response, reply.Wrote = r.Response, len(r.changes) > 0
	return reply
}

// AllPages returns the rows and the text of every page of a read, unless the request sets its own limit or offset.
func (c *Client) AllPages(ctx context.Context, a *Actor, req Request) (rows []any, text string) {
	if strings.Contains(req.Path, "limit=") || strings.Contains(req.Path, "offset=") {
		r := c.try(ctx, a, attempt{Request: req})
		return r.Rows(), string(r.Response.Body)
	}
	r := c.fetch(ctx, a, attempt{Request: req})
	return r.rows, r.text
}
