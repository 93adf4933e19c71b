package rest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"pgtrial/internal/supabase/rest"
	"pgtrial/internal/supabase/rest/schema"
)

var publicOnly = schema.Config{Schemas: []string{"public"}, AnonRole: "anon"}

func (s *server) authenticator(t *testing.T) *pgxpool.Pool {
	t.Helper()
	pool, err := s.world.Pool(t.Context(), "authenticator")
	if err != nil {
		t.Fatal(err)
	}
	return pool
}

func TestPreparedStatementsAreBoundedAndLeavePgxsAlone(t *testing.T) {
	s := serve(t, `create view kept as select count(*) < 250 as few from pg_prepared_statements`)
	config := s.authenticator(t).Config()
	config.MaxConns, config.ConnConfig.DefaultQueryExecMode = 1, pgx.QueryExecModeCacheStatement
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	handler, err := rest.New(t.Context(), rest.Options{Pool: pool, Keys: s.Keys, Config: publicOnly})
	if err != nil {
		t.Fatal(err)
	}
	front := httptest.NewServer(http.StripPrefix("/rest/v1", handler))
	defer front.Close()
	s.URL = front.URL
	for i := range 300 {
		s.check(t, trip{do: fmt.Sprintf("GET /kept?select=n%d:few", i), status: 200, says: "true"})
	}
	s.run(t, []trip{{after: "drop view kept", do: "GET /kept", status: 404, code: "PGRST205"}})
}

// If one did, every write in every project would pay for a new connection.
func TestNoPlatformFunctionSeemsUnfiltered(t *testing.T) {
	s := serve(t, `create extension pg_cron; create extension pgmq`)
	conn, err := s.authenticator(t).Acquire(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Release()
	if loaded, err := schema.Load(t.Context(), conn.Conn(), publicOnly); err != nil || loaded.Unfiltered {
		t.Errorf("some function seems unfiltered, or %v", err)
	}
}
