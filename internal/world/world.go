// Package world runs a project: a disposable copy of it, or a
// database that the user attached. Everything is read through it as a persona.
package world

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/platform"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world/postgres"
)

// Options say how to make a world.
type Options struct {
	Project *project.Project
	Install postgres.Install
	Grants  platform.Grants // empty means what the project's config says
	Cache   string
	// CacheBytes is how much the cache's data folders may hold. Zero is DefaultCacheBytes.
	CacheBytes int64
	Fresh      bool // load the project even if it is cached
	// Writable makes a world for one user alone, which can Serve the API. Otherwise
	// it is sealed, for read-only trials to share.
	Writable bool
	// Guarded is for a writable world in which an agent writes as a user. The API's
	// roles lose the functions that would change who they act as.
	Guarded bool
	Listen  postgres.Listen

	StatementTimeout time.Duration
	LoadTimeout      time.Duration     // for each file of the project
	Progress         func(what string) // optional; told of each slow step

	twinOf *World // set by World.Options
}

// Info describes a world, for reports.
type Info struct {
	Project     string          `json:"project"`
	ProjectHash string          `json:"project_hash,omitempty"`
	Postgres    string          `json:"postgres_version"`
	Grants      platform.Grants `json:"grants,omitempty"` // empty when attached
	Attached    bool            `json:"attached"`
	Notes       []string        `json:"notes"` // how it differs from the project on Supabase
}

// World is a running database. It is safe for concurrent use.
type World struct {
	Info Info

	options    Options // zero when attached
	searchPath string
	config     project.Config // empty when attached
	platform   platform.Server
	writable   bool
	listening  bool // the database has a port
	timeout    time.Duration
	types      table.Types
	inspector  *Persona    // sees past RLS, and is never lent to an agent
	held       sync.Map    // texts that Lacks has found
	origin     origin      // zero when attached
	outdated   atomic.Bool // the cache no longer holds its origin

	mu      sync.Mutex        // guards what follows, and the cluster's Admin
	cluster *postgres.Cluster // nil when attached
	pools   map[string]*pgxpool.Pool
	witness witness
	roles   roleBook
	server  *http.Server // of the API

	successors []*World
}

func (o Options) complete(ctx context.Context) (Options, platform.Server) {
	if o.Grants == "" {
		o.Grants = platform.Open
		if o.Project.Config.ClosedGrants {
			o.Grants = platform.Closed
		}
	}
	if o.Progress == nil {
		o.Progress = func(string) {}
	}
	return o, platform.Server{Major: o.Install.Major, Extensions: o.Install.Extensions(ctx)}
}

// Prepare loads a project into the cache, unless it is there. It is for one that is to
// be started later, so that a fault in it is known first. The Info has no notes.
func Prepare(ctx context.Context, o Options) (Info, error) {
	o, server := o.complete(ctx)
	info := Info{Project: o.Project.Name, ProjectHash: o.Project.Hash(), Postgres: o.Install.Version, Grants: o.Grants, Notes: []string{}}
	p := entry(ctx, o, server, info.ProjectHash)
	if _, err := readManifest(p.dir()); err == nil && !o.Fresh {
		p.touch()
		return info, nil
	}
	cluster, from, err := p.start(ctx)
	if err != nil {
		return info, err
	}
	from.release()
	return info, cluster.Close()
}

// Start brings up a copy of a project, loading it only if the cache
// does not hold it. A fault in the project is a *platform.LoadError.
func Start(ctx context.Context, o Options) (*World, error) {
	o, server := o.complete(ctx)
	hash := o.Project.Hash()
	cluster, from, err := entry(ctx, o, server, hash).start(ctx)
	if err != nil {
		return nil, err
	}
	w := &World{
		Info:       Info{Project: o.Project.Name, ProjectHash: hash, Postgres: o.Install.Version, Grants: o.Grants, Notes: []string{}},
		searchPath: postgres.SearchPath("public", o.Project.Config.API.SearchPath...),
		config:     o.Project.Config,
		writable:   o.Writable,
		timeout:    o.StatementTimeout,
		listening:  o.Listen.TCP,
		cluster:    cluster,
		origin:     from,
		options:    o,
		platform:   server,
		pools:      map[string]*pgxpool.Pool{},
		roles:      roleBook{overridden: map[uint32]override{}},
	}
	if want := o.Project.Config.MajorVersion; want != 0 && want != o.Install.Major {
		w.Info.Notes = append(w.Info.Notes, fmt.Sprintf("The project is for PostgreSQL %d and ran on %d; --postgres %[1]d insists on its own.", want, o.Install.Major))
	}
	w.Info.Notes = append(append(w.Info.Notes, o.Project.Notes...), from.Notes...)
	// A seed can make new ids and times at each load, so the two would give different answers.
	if twin := o.twinOf; twin != nil && twin.Info.ProjectHash == hash && twin.origin.Load != from.Load {
		twin.outdated.Store(true)
		return nil, errors.Join(errReloaded, w.Close())
	}
	if err = w.noteLoader(ctx); err == nil && (!o.Writable || o.Guarded) {
		err = w.seal(ctx)
	}
	if err == nil {
		w.inspector = new(Persona)
		w.inspector.pool, err = w.Pool(ctx, "supabase_read_only_user")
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
func Attach(ctx context.Context, url string, statementTimeout time.Duration, secret func(string)) (*World, error) {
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
	w := &World{
		Info:       Info{Project: fmt.Sprintf("database %s at %s:%d", config.Database, config.Host, config.Port), Attached: true, Notes: []string{}},
		searchPath: postgres.SearchPath("public", "extensions"),
		timeout:    statementTimeout,
		inspector:  &Persona{pool: pool},
		pools:      map[string]*pgxpool.Pool{"": pool},
	}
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

// Inspect is Catalog with no persona: it runs as a role that sees past RLS, or
// as the attached database's login.
func (w *World) Inspect(ctx context.Context, into any, sql string, args ...string) error {
	return w.Catalog(ctx, w.inspector, into, sql, args...)
}

// Neutral inspects a world with only pg_catalog on the search path, so that no
// function of the project's can stand in for one that our query names.
type Neutral struct{ *World }

// Inspect is as World's.
func (n Neutral) Inspect(ctx context.Context, into any, sql string, args ...string) error {
	p := *n.inspector
	p.path = "pg_catalog, pg_temp"
	return n.Catalog(ctx, &p, into, sql, args...)
}

// Catalog runs a query of ours that returns one JSON value, as p, and decodes it.
// A short timeout for agents does not apply to it.
func (w *World) Catalog(ctx context.Context, p *Persona, into any, sql string, args ...string) error {
	var result []byte
	if err := w.transact(ctx, p, max(w.timeout, patience), []statement{{sql, args}}, nil, func(values [][]byte) { result = append(result, values[0]...) }); err != nil {
		return err
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(result, into)
}

// Options say how to start another world with the very rows that w began with, unless it is attached.
func (w *World) Options() (_ Options, ok bool) {
	o := w.options
	o.Fresh, o.Progress, o.twinOf = false, nil, w
	return o, !w.Info.Attached
}

var errReloaded = errors.New("the project was loaded into the cache again during the run, so a copy of it would have other rows")

// Check returns why w can serve no more trials, or nil. An attached database is
// not ours to judge, and is connected to anew as needed.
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
	o.twinOf = nil
	next, err := Start(ctx, o)
	if err == nil {
		w.successors = append(w.successors, next)
	}
	return next, err
}

// Inspector is who Inspect acts as. It must never be lent to an agent under test.
func (w *World) Inspector() *Persona { return w.inspector }

// Writable reports whether the world's rows can change by our doing.
func (w *World) Writable() bool { return w.writable }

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
	w.mu.Lock()
	defer w.mu.Unlock()
	var err error
	if w.server != nil {
		err = w.server.Close()
	}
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
