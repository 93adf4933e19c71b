package storage

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"pgtrial/internal/supabase/rest"
)

// rights says who a statement runs as.
type rights int

const (
	asCaller  rights = iota + 1 // under the policies
	asService                   // past them, with the service key's claims
)

// transaction is the state of a call's one transaction. It begins with the first statement, so that a slow upload holds no connection.
type transaction struct {
	conn      *pgx.Conn
	pooled    *pgxpool.Conn   // nil in a rehearsal
	rehearsal *rest.Rehearsal // nil unless the request is to run on another's transaction
	queued    *pgconn.Batch
	rights    rights // that are in force; 0 for none
	dryRun    bool   // nothing is to be committed
}

// ctx does not end when the client leaves, because that would close the connection. The statement's timeout stops it.
func (c *call) ctx() context.Context { return context.WithoutCancel(c.request.Context()) }

func (c *call) begin() (err error) {
	t := &c.tx
	if t.queued, t.rehearsal = (&pgconn.Batch{}), rest.RehearsalOf(c.request.Context()); t.rehearsal != nil {
		t.conn, t.rehearsal.Sent = t.rehearsal.Session.Conn, true
		for _, statement := range t.rehearsal.Before {
			t.queued.ExecParams(statement.SQL, statement.Args, nil, nil, nil)
		}
		return nil
	}
	if t.pooled, err = c.pool.Acquire(c.request.Context()); err == nil {
		t.conn = t.pooled.Conn()
		c.later("begin")
	}
	return err
}

// finish ends the transaction of a call that failed with err, which may be nil, and returns the call's error.
// A rehearsal's transaction is left to its owner.
func (c *call) finish(err error) error {
	t := &c.tx
	switch {
	case t.conn == nil:
	case t.rehearsal == nil:
		defer t.pooled.Release()
		verb := "commit"
		if err != nil || t.dryRun {
			verb = "rollback"
		}
		return cmp.Or(err, t.conn.PgConn().Exec(c.ctx(), verb+"; reset role").Close())
	case err == nil:
		c.later("set constraints all immediate")
		if after := t.rehearsal.After; after.SQL != "" {
			err = c.queue("", after.SQL, after.Args)
		}
		result := c.send()
		t.rehearsal.Rows, err = result.Rows, cmp.Or(err, result.Err)
	}
	return err
}

// send runs what is queued, and returns the result of the last statement.
func (c *call) send() *pgconn.Result {
	batch := c.tx.queued
	c.tx.queued = &pgconn.Batch{}
	results, err := c.tx.conn.PgConn().ExecBatch(c.ctx(), batch).ReadAll()
	if err != nil || len(results) == 0 {
		return &pgconn.Result{Err: err}
	}
	return results[len(results)-1]
}

// later queues statements that have no values, to go with the next one that is needed.
func (c *call) later(statements ...string) {
	for _, sql := range statements {
		c.tx.queued.ExecParams(sql, nil, nil, nil, nil)
	}
}

// queue adds a prepared statement. A plan holds the policies of one role, so each role has its own.
func (c *call) queue(role, sql string, args [][]byte) error {
	name := fmt.Sprintf("storage_%x", sha256.Sum224([]byte(role+"\x00"+sql)))[:40]
	if known := c.tx.conn.PgConn().CustomData(); known[name] == nil {
		// Names are looked up as it is prepared, so the role and the search path must be in force.
		if err := c.send().Err; err != nil {
			return err
		}
		if _, err := c.tx.conn.PgConn().Prepare(c.ctx(), name, sql, nil); err != nil {
			return err
		}
		known[name] = true
	}
	c.tx.queued.ExecPrepared(name, args, nil, nil)
	return nil
}

// become begins the transaction if need be, and queues the settings that Storage gives a policy or a trigger.
func (c *call) become(r rights) (who caller, err error) {
	if who = c.caller; r == asService {
		who = c.service
	}
	if c.tx.rights == r {
		return who, nil
	}
	if c.tx.conn == nil {
		if err := c.begin(); err != nil {
			return who, err
		}
	}
	headers := map[string]string{"host": c.request.Host}
	for name, values := range c.request.Header {
		headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	settings := [][2]string{
		{"search_path", "storage, public, extensions"}, {"storage.operation", c.operation}, {"storage.allow_delete_query", "true"},
		{"request.jwt", who.token}, {"request.jwt.claims", string(who.claims)}, {"request.headers", string(encode(headers))},
		{"request.method", c.request.Method}, {"request.path", c.request.URL.RequestURI()},
	}
	if c.tx.rehearsal == nil {
		settings = append(settings, [2]string{"statement_timeout", "30s"})
	}
	if c.tx.rehearsal == nil || c.tx.rehearsal.OldClaims {
		settings = append(settings, [2]string{"request.jwt.claim.role", who.Role}, [2]string{"request.jwt.claim.sub", who.ID})
	}
	var calls []string
	var args [][]byte
	for _, setting := range append(settings, [2]string{"role", who.Role}) {
		args = append(args, []byte(strings.ToValidUTF8(setting[1], "?")))
		calls = append(calls, fmt.Sprintf("pg_catalog.set_config('%s', $%d, true)", setting[0], len(args)))
	}
	// In a guarded world, only the login may call set_config.
	c.later("set local role none")
	c.tx.rights = r
	return who, c.queue("", "select "+strings.Join(calls, ", "), args)
}

// query runs a statement, and decodes its rows, each of which is one JSON value. count is of the rows that it returned or wrote.
func query[Row any](c *call, r rights, sql string, args ...any) (rows []Row, count int, err error) {
	who, err := c.become(r)
	if err != nil {
		return nil, 0, err
	}
	values := make([][]byte, len(args))
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			values[i] = []byte(text)
		} else if encoded := encode(arg); string(encoded) != "null" {
			values[i] = encoded
		}
	}
	if err := c.queue(who.Role, sql, values); err != nil {
		return nil, 0, err
	}
	result := c.send()
	rows = make([]Row, len(result.Rows))
	for i, row := range result.Rows {
		if err := json.Unmarshal(row[0], &rows[i]); err != nil {
			return nil, 0, refuse(http.StatusInternalServerError, "InternalError", "Internal", "a row cannot be read: "+err.Error())
		}
	}
	return rows, int(result.CommandTag.RowsAffected()), result.Err
}

// one is query for a statement that must find a row. missing is the error if it does not.
func one[Row any](c *call, r rights, missing error, sql string, args ...any) (row Row, err error) {
	rows, count, err := query[Row](c, r, sql, args...)
	if err == nil && count == 0 {
		err = missing
	} else if len(rows) > 0 {
		row = rows[0]
	}
	return row, err
}

// permitted finds out whether the policies let r do something, by doing it and rolling that back.
// Storage then does the real write with its own rights, so a trigger fires twice, and the second time with no user.
func (c *call) permitted(r rights, try func() error) error {
	if _, err := c.become(r); err != nil {
		return err
	}
	c.later("savepoint permitted")
	err := try()
	c.later("rollback to permitted", "release permitted")
	return err
}

// encode is for values that were decoded from JSON, or are plain data of ours.
func encode(v any) json.RawMessage {
	text, _ := json.Marshal(v)
	return text
}
