package auth

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// store runs a request's statements. It keeps the first error and does nothing
// after it, so that a handler reads as the list of writes that triggers see.
// After an error, lookups find nothing.
type store struct {
	ctx context.Context
	db  interface {
		Exec(context.Context, string, ...any) (pgconn.CommandTag, error)
		Query(context.Context, string, ...any) (pgx.Rows, error)
		QueryRow(context.Context, string, ...any) pgx.Row
	}
	err     error
	message string
}

// store returns a store that runs each statement in its own transaction.
func (c *call) store() *store { return cmp.Or(c.lent(), &store{ctx: c.r.Context(), db: c.Pool}) }

// transact commits what work does, unless its store has failed.
func (c *call) transact(work func(*store)) error {
	if s := c.lent(); s != nil {
		work(s)
		return s.err
	}
	s := c.store()
	s.check(pgx.BeginFunc(s.ctx, c.Pool, func(tx pgx.Tx) error {
		s.db = tx
		work(s)
		return s.err
	}))
	return s.err
}

// unexplained is the message of steps whose failure Auth does not describe.
const unexplained = ""

// failAs sets what the client is told if a later statement fails.
func (s *store) failAs(message string) *store {
	s.message = message
	return s
}

// check keeps err if it is the first, and reports whether all is well.
func (s *store) check(err error) bool {
	if s.err == nil && err != nil {
		s.err = err
		if _, worded := errors.AsType[*apiError](err); !worded && s.message != unexplained {
			s.err = failure(s.message, err)
		}
	}
	return s.err == nil
}

// or returns the store's error, or else err.
func (s *store) or(err error) error {
	s.check(err)
	return s.err
}

func (s *store) exec(query string, args ...any) {
	if s.err == nil {
		_, err := s.db.Exec(s.ctx, query, args...)
		s.check(err)
	}
}

// row scans the first row into dest, and reports whether there was one.
func (s *store) row(dest []any, query string, args ...any) bool {
	if s.err != nil {
		return false
	}
	err := s.db.QueryRow(s.ctx, query, args...).Scan(dest...)
	return !errors.Is(err, pgx.ErrNoRows) && s.check(err)
}

func collect[T any](s *store, scan pgx.RowToFunc[T], query string, args ...any) []T {
	if s.err != nil {
		return nil
	}
	rows, _ := s.db.Query(s.ctx, query, args...) // rows carries the error
	all, err := pgx.CollectRows(rows, scan)
	s.check(err)
	return all
}

// now is as exact as the database, so that a reply agrees with the row it made.
func now() time.Time { return time.Now().Truncate(time.Microsecond) }

// optional is text that is stored as NULL when it is empty.
type optional string

func (o optional) Value() (driver.Value, error) {
	return sql.NullString{String: string(o), Valid: o != ""}.Value()
}

func (o *optional) Scan(src any) error {
	var text sql.NullString
	err := text.Scan(src)
	*o = optional(text.String)
	return err
}

// object is a JSON object in a column. NULL reads as an empty one.
type object map[string]any

func (o object) Value() (driver.Value, error) {
	text, err := json.Marshal(map[string]any(o))
	return string(text), err
}

// Scan keeps the keys that o has and the column lacks, as the real server does
// when it reads a row back: a trigger can add to metadata, but not take from it.
func (o *object) Scan(src any) error {
	if *o == nil {
		*o = object{}
	}
	var text optional
	err := text.Scan(src)
	if err != nil || text == "" || text == "null" {
		return err
	}
	if err := json.Unmarshal([]byte(text), o); err != nil {
		return fmt.Errorf("reading metadata: %w", err)
	}
	return nil
}

// merge applies changes to the top level, where null removes a key.
func (o *object) merge(changes object) {
	if *o == nil {
		*o = object{}
	}
	for key, value := range changes {
		if value == nil {
			delete(*o, key)
		} else {
			(*o)[key] = value
		}
	}
}
