// Package rest is the Data API: what PostgREST serves at /rest/v1 on Supabase.
//
// A request goes through four stages with a type between each: request parses
// it, plan matches it to the schema, query writes the SQL, and this package runs
// that in a transaction and responds.
package rest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"pgtrial/internal/supabase/gateway"
	"pgtrial/internal/supabase/rest/apierr"
	"pgtrial/internal/supabase/rest/plan"
	"pgtrial/internal/supabase/rest/request"
	"pgtrial/internal/supabase/rest/schema"
	"pgtrial/internal/supabase/token"
	"pgtrial/internal/world/postgres"
)

// Role is the database role that the Data API logs in as.
const Role = "authenticator"

// Options configure a Server.
type Options struct {
	// Pool logs in as authenticator, to a database where schema.WatchSQL was run.
	Pool      *pgxpool.Pool
	Keys      *token.Keys
	Config    schema.Config
	BodyBytes int64
}

// Server is an http.Handler for paths without the /rest/v1 prefix.
type Server struct {
	Options
	schema    atomic.Pointer[schema.Schema]
	reloading sync.Mutex
}

// Start is the Data API as a service of the gateway.
func Start(ctx context.Context, env gateway.Env) (http.Handler, error) {
	api := env.Config.API
	if api.Off {
		return gateway.Off("api"), nil
	}
	pool, err := env.World.Pool(ctx, Role)
	if err != nil {
		return nil, err
	}
	o := Options{Pool: pool, Keys: env.Keys, BodyBytes: env.BodyBytes, Config: schema.Config{
		Schemas: api.Schemas, SearchPath: api.SearchPath, MaxRows: int64(api.MaxRows), AnonRole: "anon",
	}}
	if env.PostgREST == "" {
		return New(ctx, o)
	}
	variables := func(port int) []string { return realEnv(o, postgres.URL(pool.Config().ConnConfig), port) }
	return gateway.Program{Path: env.PostgREST, Env: variables, Ready: "/"}.Start(ctx, env.World)
}

// New reads the schema.
func New(ctx context.Context, o Options) (*Server, error) {
	s := &Server{Options: o}
	conn, err := o.Pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	return s, s.reload(ctx, conn.Conn(), nil)
}

// reload replaces stale, unless another request already has.
func (s *Server) reload(ctx context.Context, conn *pgx.Conn, stale *schema.Schema) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	if s.schema.Load() != stale {
		return nil
	}
	fresh, err := schema.Load(ctx, conn, s.Config)
	if err != nil {
		return apierr.New(http.StatusServiceUnavailable, 2, "Could not query the database for the schema cache. Retrying.").
			Detailed("%v", err)
	}
	s.schema.Store(fresh)
	return nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.serve(r).write(w) }

func (s *Server) serve(r *http.Request) *response {
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, s.BodyBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refusal(apierr.New(http.StatusRequestEntityTooLarge, 102, "The request body is larger than %d bytes", s.BodyBytes))
	} else if err != nil {
		return refusal(apierr.New(http.StatusBadRequest, 102, "The request body could not be read: %v", err))
	}

	if rehearsal, ok := r.Context().Value(rehearsalKey{}).(*Rehearsal); ok {
		return s.rehearse(r, body, rehearsal)
	}

	waiting, cancel := context.WithTimeout(r.Context(), 10*time.Second)
	defer cancel()
	conn, err := s.Pool.Acquire(waiting)
	if errors.Is(err, context.DeadlineExceeded) {
		err = apierr.New(http.StatusGatewayTimeout, 3, "Timed out acquiring connection from connection pool.")
	}
	if err != nil {
		return refusal(apierr.From(err, false))
	}
	defer conn.Release()

	// A client that leaves does not stop its statement; the role's timeout does.
	ctx := context.WithoutCancel(r.Context())
	// Each try checks, in the database, that the schema which it used is still
	// the present one. So no request sees a schema from before a finished migration.
	// The third try does not check: its schema was read after the request came.
	for try := 1; ; try++ {
		x := &exchange{http: r, body: body, schema: s.schema.Load(), conn: conn.Conn()}
		if try < 3 {
			x.expected = []byte(x.schema.Version)
		}
		resp, err := x.attempt(ctx, s.Keys)
		if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == schema.Stale && !x.current {
			if err = s.reload(ctx, conn.Conn(), x.schema); err == nil {
				continue
			}
		}
		if err != nil {
			return refusal(apierr.From(err, x.caller.role != x.schema.Config.AnonRole))
		}
		return resp
	}
}

// exchange is one try at a request.
type exchange struct {
	http     *http.Request
	body     []byte
	schema   *schema.Schema
	conn     *pgx.Conn
	caller   caller
	expected []byte // the version that the database must have, or nil for any
	current  bool   // the database has confirmed schema
}

func (x *exchange) attempt(ctx context.Context, keys *token.Keys) (*response, error) {
	p, err := x.prepare(ctx, keys)
	if err == nil && p.Request.Method != http.MethodOptions {
		return x.run(ctx, p)
	}
	// What was decided without the database may be true only of an old schema.
	if _, stale := x.conn.PgConn().ExecParams(ctx, "select "+schema.ExpectSQL, [][]byte{x.expected}, nil, nil, nil).
		Close(); stale != nil {
		return nil, stale
	}
	if err != nil {
		return nil, err
	}
	return options(p), nil
}

func (x *exchange) prepare(ctx context.Context, keys *token.Keys) (_ *plan.Plan, err error) {
	config := x.schema.Config
	if x.caller, err = identify(x.http.Header.Get("Authorization"), keys, config, time.Now()); err != nil {
		return nil, err
	}
	r, err := request.Parse(x.http.Method, x.http.URL, x.http.Header, x.body, config.Schemas)
	if err != nil {
		return nil, err
	}
	if !config.TxOverride {
		r.Prefer.Tx = ""
	}
	if zone := r.Prefer.Timezone; zone != "" {
		known := false
		// Text that cannot even be sent names no zone.
		_ = x.conn.QueryRow(ctx, "select exists (select from pg_catalog.pg_timezone_names where name = $1)", zone).Scan(&known)
		if !known {
			r.Prefer.Timezone, r.Prefer.Invalid = "", append(r.Prefer.Invalid, "timezone="+zone)
		}
	}
	return plan.New(r, x.schema)
}

// realEnv is the whole environment in which the real PostgREST serves what a
// Server of these options would, at a port on loopback.
func realEnv(o Options, databaseURL string, port int) []string {
	keys, _ := json.Marshal(map[string][]token.JWK{"keys": {o.Keys.Public(), o.Keys.Shared()}}) // only strings
	env := []string{
		"PGRST_DB_URI=" + databaseURL,
		"PGRST_DB_SCHEMAS=" + strings.Join(o.Config.Schemas, ","),
		"PGRST_DB_EXTRA_SEARCH_PATH=" + strings.Join(o.Config.SearchPath, ","),
		"PGRST_DB_ANON_ROLE=" + o.Config.AnonRole,
		"PGRST_JWT_SECRET=" + string(keys),
		"PGRST_SERVER_HOST=127.0.0.1",
		"PGRST_SERVER_PORT=" + strconv.Itoa(port),
	}
	if o.Config.MaxRows > 0 {
		env = append(env, "PGRST_DB_MAX_ROWS="+strconv.FormatInt(o.Config.MaxRows, 10))
	}
	return env
}
