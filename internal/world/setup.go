package world

import (
	"context"
	"fmt"
	"maps"

	"github.com/jackc/pgx/v5"
)

// SetUp runs one statement that a Platform needs before it can act as a user, such as one that makes a session. It runs
// as Roles.Owner, is committed, and is hidden from the witness. It returns the first row's values by column, without
// nulls. A second call with the same arguments runs nothing, and returns the same.
func (w *World) SetUp(ctx context.Context, sql string, args ...string) (map[string]string, error) {
	pool, err := w.Pool(ctx, w.about.Roles.Owner)
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	id := fmt.Sprintf("%q %q", sql, args)
	if values, done := w.setUp[id]; done {
		return maps.Clone(values), nil
	}
	if err := w.witness.ask(ctx, w.cluster.Admin()); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, w.QueryTimeout())
	defer cancel()
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	result := conn.Conn().PgConn().ExecParams(ctx, sql, statement{sql, args}.values(), nil, nil, nil).Read()
	if result.Err != nil {
		return nil, result.Err
	}
	values := map[string]string{}
	for i, field := range result.FieldDescriptions {
		if len(result.Rows) > 0 && result.Rows[0][i] != nil {
			values[field.Name] = string(result.Rows[0][i])
		}
	}
	if w.setUp == nil {
		w.setUp = map[string]map[string]string{}
	}
	if w.setUp[id] = values; !w.options.Writable {
		err = w.witness.start(ctx, w.cluster.Admin())
	}
	return maps.Clone(values), err
}

// SessionAs is Session for another role, which it gives a password. The role must be no superuser.
func (w *World) SessionAs(ctx context.Context, role string, settings map[string]string) (*Session, error) {
	pool, err := w.Pool(ctx, role)
	if err != nil {
		return nil, err
	}
	config := pool.Config().ConnConfig
	maps.Copy(config.RuntimeParams, settings)
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return &Session{conn, w}, nil
}
