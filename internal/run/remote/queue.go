// Package remote spreads a run's trials over workers, through River in a PostgreSQL database.
// Executor and Work turn a plan into an order and back. Below them, Queue and Coordinator carry only bytes.
//
// River hands each job to one worker. A job is tried once: if it ends with no result, or its worker
// falls silent, the coordinator deletes it and posts another. So a worker that was only slow cannot
// change the new job, and the first result of a trial is the one that counts.
package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"pgtrial/internal/base/wording"
)

const (
	schema = "pgtrial_queue"

	heartbeat       = time.Second      // how often a worker and a coordinator report that they are alive
	lease           = 10 * time.Second // after how long without a heartbeat one is taken for dead
	exchangeTimeout = 5 * time.Minute  // one exchange with the database can carry a whole order, or many results
	grace           = 5 * time.Second  // how long an interrupted process may go on using the queue
)

// The states of a worker's session. statements.sql uses the same words.
const (
	preparing = "preparing"
	serving   = "serving"
	left      = "left"
	unable    = "unable"    // the worker lacks something
	objecting = "objecting" // the run is at fault
)

var (
	//go:embed schema.sql
	schemaSQL string
	//go:embed statements.sql
	statementsSQL string

	statements = func() map[string]string {
		named := map[string]string{}
		for _, part := range strings.Split(statementsSQL, "-- name: ")[1:] {
			name, text, _ := strings.Cut(part, "\n")
			named[name] = text
		}
		return named
	}()

	// River would log every retry during an outage. Queue reports the outage once.
	silent = slog.New(slog.DiscardHandler)
)

// Key names one attempt at a trial. It is the whole of a job.
type Key struct {
	Eval       string `json:"eval"`
	Experiment int    `json:"experiment"` // by its place, since a name can hold a secret
	Repeat     int    `json:"repeat"`
	Attempt    int    `json:"attempt"`
}

// Kind implements river.JobArgs.
func (Key) Kind() string { return "trial" }

// Objection is a fault in a run that any worker would find, such as a user who does not exist.
type Objection struct{ Reason string }

func (o Objection) Error() string { return o.Reason }

// NewID returns a name for a run.
func NewID() string { return strings.ToLower(rand.Text()) }

// Queue is a connection to the database.
type Queue struct {
	Where    string // the server and the database, with no password
	Password string

	say    func(format string, args ...any)
	config *pgxpool.Config
	pool   *pgxpool.Pool

	mu   sync.Mutex
	down bool
}

// New reads a URL, and connects to nothing. say prints a line for the user, and must be safe for concurrent use.
func New(url string, say func(format string, args ...any)) (*Queue, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, unreadable(err)
	}
	c := config.ConnConfig
	config.MaxConns, c.ConnectTimeout = max(4, min(config.MaxConns, 8)), cmp.Or(c.ConnectTimeout, lease)
	return &Queue{
		Where: fmt.Sprintf("%s:%d/%s", c.Host, c.Port, cmp.Or(c.Database, c.User)), Password: c.Password, say: say, config: config,
	}, nil
}

// unreadable says what is wrong with a URL. The driver's text quotes it, and its cause can quote a
// part of the password if the URL could not be taken apart.
func unreadable(err error) error {
	if bad, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		bare := *bad
		bare.ConnString = ""
		if _, cause, _ := strings.Cut(bare.Error(), ": "); strings.HasPrefix(cause, "failed to configure TLS") ||
			strings.HasPrefix(cause, "failed to read service") {
			return errors.New(cause)
		}
	}
	return errors.New("it is not a URL such as postgres://USER:PASSWORD@HOST:5432/DATABASE; " +
		"percent-encode what is special in the password, and check any settings after the ?")
}

// Open connects, and makes the tables if they are not there. Unless it fails, the caller calls Close.
func (q *Queue) Open(ctx context.Context) (err error) {
	if q.pool, err = pgxpool.NewWithConfig(ctx, q.config); err == nil {
		if err = q.migrate(ctx); err != nil {
			q.pool.Close()
		}
	}
	if err != nil {
		return fmt.Errorf("the queue at %s: %w", q.Where, err)
	}
	return nil
}

// migrate needs the right to create things only the first time.
func (q *Queue) migrate(ctx context.Context) error {
	// The lock orders processes that start together. Read committed lets each see what the last one made.
	return pgx.BeginTxFunc(ctx, q.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "select pg_advisory_xact_lock(hashtext($1))", schema); err != nil {
			return err
		}
		var hasSchema, hasTables bool
		err := q.pool.QueryRow(ctx, "select to_regnamespace($1) is not null, to_regclass($1 || '.results') is not null", schema).
			Scan(&hasSchema, &hasTables)
		if err == nil && !hasSchema {
			_, err = q.pool.Exec(ctx, "create schema "+schema)
		}
		if err == nil && !hasTables {
			_, err = q.pool.Exec(ctx, schemaSQL)
		}
		if err != nil {
			return err
		}
		migrator, err := rivermigrate.New(riverpgxv5.New(q.pool), &rivermigrate.Config{Schema: schema, Logger: silent})
		if err == nil {
			_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
		}
		return err
	})
}

// Close ends the connections. It does not wait long for one that River still has on a dead network.
func (q *Queue) Close() {
	closed, done := context.WithTimeout(context.Background(), grace)
	go func() {
		q.pool.Close()
		done()
	}()
	<-closed.Done()
}

// try makes one exchange with the database, and tells the user when an outage starts and when it ends.
func (q *Queue) try(ctx context.Context, limit time.Duration, exchange func(context.Context) error) error {
	timed, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := exchange(timed)
	_, ends := errors.AsType[final](err)
	down := err != nil && !ends && !errors.Is(err, pgx.ErrNoRows)

	q.mu.Lock()
	defer q.mu.Unlock()
	if ctx.Err() != nil || down == q.down {
		return err
	}
	if q.down = down; down {
		q.pool.Reset() // after a restart, its other connections are dead too
		q.say("The queue at %s is failing, and will be tried again: %s", q.Where, wording.OneLine(err.Error()))
	} else {
		q.say("The queue is back.")
	}
	return err
}

// final marks an error that trying again would not mend.
type final struct{ error }

// persist tries until the exchange works or finds no row, or ctx ends.
func (q *Queue) persist(ctx context.Context, exchange func(context.Context) error) error {
	for {
		if err := q.try(ctx, exchangeTimeout, exchange); err == nil || errors.Is(err, pgx.ErrNoRows) || !sleep(ctx, heartbeat/4) {
			return err
		}
	}
}

// sleep is false if ctx has ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// withGrace returns a context that ends a little after ctx does.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	forget := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return longer, func() {
		forget()
		cancel()
	}
}
