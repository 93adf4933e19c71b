// Package world runs a project's database: a disposable copy, or an existing database that the user attached. Queries run as
// a Persona. What depends on the kind of project, such as Supabase, is behind the interface Platform.
package world

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/world/postgres"
)

// Options say how to make a world.
type Options struct {
	Platform Platform
	Install  postgres.Install
	Grants   Grants // empty means what the project asks for
	Cache    string
	// CacheBytes is how much the cache's data folders may hold. Zero is DefaultCacheBytes.
	CacheBytes int64
	Fresh      bool // load the project even if it is cached
	// KeepGoing, unless it is nil, has a statement of the project that fails skipped. If any was, it is given the list
	// whenever a world is started or prepared, perhaps from several goroutines.
	KeepGoing func([]record.SkippedStatement)
	// Writable makes a world for one trial alone, which can serve an API. Otherwise
	// it is sealed, for read-only trials to share.
	Writable bool
	// Guarded is for a writable world in which an agent writes as a user. The users'
	// roles lose the functions that would change who they act as.
	Guarded bool
	Listen  postgres.Listen

	StatementTimeout time.Duration
	LoadTimeout      time.Duration     // for each file of the project
	Progress         func(what string) // optional; told of each slow step

	copyOf *World // set by World.Options
}

// World is a running database. It is safe for concurrent use.
type World struct {
	Info record.WorldInfo

	options   Options // when attached, only Platform and StatementTimeout are set
	about     Description
	server    Server
	actSQL    string // see become
	types     table.Types
	inspector *Persona // see Inspector
	held      sync.Map // texts that Lacks has found
	skipped   []Skipped
	origin    origin      // zero when attached
	outdated  atomic.Bool // the cache no longer holds its origin

	errorWatcher atomic.Pointer[func(role string, err *pgconn.PgError)]

	mu      sync.Mutex        // guards what follows, and the cluster's Admin
	cluster *postgres.Cluster // nil when attached
	pools   map[string]*pgxpool.Pool
	witness witness
	api     io.Closer                    // see SetAPI
	setUp   map[string]map[string]string // see SetUp

	// What pgtrial itself has done to the cluster's roles. It goes by OID, since a project can give a role any name.
	ownRoles   []uint32
	overridden map[uint32]override

	successors []*World
}

// newWorld returns a world that has no database yet.
func newWorld(o Options, server Server) *World {
	about := o.Platform.Describe(server)
	if o.Progress == nil {
		o.Progress = func(string) {}
	}
	o.Grants = cmp.Or(o.Grants, about.Grants)
	return &World{
		Info: record.WorldInfo{
			Project: about.Name, ProjectHash: about.Hash, Postgres: o.Install.Version, Grants: string(o.Grants), Notes: []string{},
		},
		options:    o,
		about:      about,
		server:     server,
		actSQL:     actSQL(about, o.Writable),
		pools:      map[string]*pgxpool.Pool{},
		overridden: map[uint32]override{},
	}
}

// Prepare loads a project into the cache, unless it is there, so that a fault in the project is known before any trial
// starts it. The Info has no notes.
func Prepare(ctx context.Context, o Options) (record.WorldInfo, error) {
	w := newWorld(o, Server{o.Install.Major, o.Install.Extensions(ctx)})
	p := w.entry(ctx)
	if m, err := readManifest(p.dir()); err == nil && !o.Fresh {
		p.touch()
		w.listSkipped(m)
		return w.Info, nil
	}
	cluster, from, err := p.start(ctx)
	if err != nil {
		return w.Info, err
	}
	from.release()
	w.listSkipped(from.manifest)
	return w.Info, cluster.Close()
}

// Start runs a copy of a project, which it loads only if the cache does not hold it. A fault in the project is a *LoadError.
func Start(ctx context.Context, o Options) (_ *World, err error) {
	w := newWorld(o, Server{o.Install.Major, o.Install.Extensions(ctx)})
	if w.cluster, w.origin, err = w.entry(ctx).start(ctx); err != nil {
		return nil, err
	}
	w.Info.Notes = append(append(w.Info.Notes, w.about.Notes...), w.origin.Notes...)
	w.listSkipped(w.origin.manifest)
	// A seed can make new ids and times at each load, so two loads would give different answers.
	if first := o.copyOf; first != nil && first.Info.ProjectHash == w.Info.ProjectHash && first.origin.Load != w.origin.Load {
		first.outdated.Store(true)
		return nil, errors.Join(errReloaded, w.Close())
	}
	if err = w.noteLoader(ctx); err == nil && (!o.Writable || o.Guarded) {
		err = w.seal(ctx)
	}
	if err == nil {
		w.inspector = new(Persona)
		w.inspector.pool, err = w.login(ctx, w.about.Roles.Reader, true)
	}
	if err == nil {
		err = w.learn(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// ErrBadURL marks a connection string that cannot be read. The string is not
// repeated, since it holds a password.
var ErrBadURL = errors.New("DATABASE_URL is not a PostgreSQL connection string, such as postgresql://USER:PASSWORD@HOST:5432/postgres")

// Attach uses an existing database. Every statement sent to it is in a
// read-only transaction that is rolled back. secret is told the password.
func Attach(ctx context.Context, platform Platform, url string, statementTimeout time.Duration, secret func(string)) (*World, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, ErrBadURL
	}
	secret(config.Password)
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 15*time.Second)
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = "pgtrial"
	pool, err := newPool(ctx, config, false)
	if err != nil {
		return nil, err
	}
	w := newWorld(Options{Platform: platform, StatementTimeout: statementTimeout}, Server{})
	w.Info.Project, w.Info.Attached = fmt.Sprintf("database %s at %s:%d", config.Database, config.Host, config.Port), true
	w.inspector, w.pools[""] = &Persona{pool: pool}, pool
	w.actSQL = actSQL(w.about, true)
	if err := w.learn(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("attaching: %w", err), w.Close())
	}
	return w, nil
}

//go:embed sql/learn.sql
var learnSQL string

// learn reads what is needed to run queries and to present their values.
func (w *World) learn(ctx context.Context) error {
	var facts struct {
		Version string      `json:"version"`
		ByBytes bool        `json:"sorts_by_bytes"`
		Arrays  table.Types `json:"arrays"`
	}
	if err := w.Inspect(ctx, &facts, learnSQL); err != nil {
		return err
	}
	w.types = facts.Arrays
	if facts.ByBytes && !w.Info.Attached {
		w.Info.Notes = append(w.Info.Notes, "This PostgreSQL has no English collation, so text sorts by its bytes, and not as on Supabase.")
	}
	w.Info.Postgres, _, _ = strings.Cut(facts.Version, " ")
	return nil
}

// Options say how to start another world with the same rows that w began with. ok is false if w is attached.
func (w *World) Options() (_ Options, ok bool) {
	o := w.options
	o.Fresh, o.Progress, o.copyOf = false, nil, w
	return o, !w.Info.Attached
}

var errReloaded = errors.New("the project was loaded into the cache again during the run, so a copy of it would have other rows")

// Check returns why w can serve no more trials, or nil. An attached database always
// passes, because its pool reconnects as needed.
func (w *World) Check(ctx context.Context) error {
	if w.Info.Attached {
		return nil
	}
	if w.outdated.Load() {
		return errReloaded
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.cluster.Check(ctx)
}

// Successor starts a world to take the place of one that has failed Check. It ends when w is closed.
func (w *World) Successor(ctx context.Context) (*World, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cluster.Check(ctx) != nil {
		_ = w.cluster.Close() // a full disk may be why it stopped
	}
	o, _ := w.Options()
	o.copyOf = nil
	next, err := Start(ctx, o)
	if err == nil {
		w.successors = append(w.successors, next)
	}
	return next, err
}

// Writable reports whether the world's rows can be changed through it.
func (w *World) Writable() bool { return w.options.Writable }

// Platform is what the world was started or attached with.
func (w *World) Platform() Platform { return w.options.Platform }

// Server is the world's own PostgreSQL.
func (w *World) Server() Server { return w.server }

// PID is the process id of the world's own server, or 0 when attached.
func (w *World) PID() int {
	if w.cluster == nil {
		return 0
	}
	return w.cluster.PID()
}

// Lost is closed when the world's own server stops.
func (w *World) Lost() <-chan struct{} { return w.cluster.Stopped() }

// Close ends every connection, and stops and removes the world's own server.
func (w *World) Close() error {
	var err error
	if api := w.API(); api != nil { // without the lock, because a service may use the world as it stops
		err = api.Close()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cluster != nil {
		err = errors.Join(err, w.cluster.Close())
	}
	for _, pool := range w.pools {
		pool.Close()
	}
	for _, next := range w.successors {
		err = errors.Join(err, next.Close())
	}
	w.origin.release()
	return err
}
