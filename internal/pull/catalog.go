package pull

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/base/usage"
	"pgtrial/internal/supabase/database"
)

// catalog is what pg_dump does not say.
type catalog struct {
	Major    int
	Supabase bool

	Roles       []role
	Members     []membership
	Settings    []setting
	Unpopulated []object // materialized views

	// The rest is for Supabase.
	Platform      []object // its own objects in the shared schemas, and those of extensions
	Unread        []object // its tables in the shared schemas, which pg_dump need not lock
	Added         []object // the project's objects in the shared schemas
	EventTriggers []string // its own
	Tables        []platformTable
	Grants        []platformGrant
	Extensions    map[string]string // the schema of each
	Served        []string          // schemas that look as if the Data API exposes them
	TokenHooks    []object
	Buckets       []string // each a row of values
}

type object struct{ Schema, Name string }

func (o object) String() string { return o.Schema + "." + o.Name }

func (o object) quoted() string { return pgx.Identifier{o.Schema, o.Name}.Sanitize() }

// platformTable is a table of Supabase's, with what the project has put on it.
type platformTable struct {
	object
	RLS                bool
	Policies, Triggers []string
}

// platformGrant is a privilege that the project gave on a schema or table of Supabase's.
type platformGrant struct {
	object // with no name for a schema
	SQL    string
}

var (
	// sharedSchemas are Supabase's, but a project could once add to them, or still can.
	sharedSchemas = []string{"auth", "storage", "realtime", "extensions"}
	// platformSchemas are those of a local project, and the ones that only a hosted one has.
	platformSchemas = slices.Concat(database.Schemas, []string{"_analytics", "_supavisor", "pgtle"})
)

// serviceRoles matches the roles that run Supabase, which a project cannot act as.
const serviceRoles = `^(supabase_(\w+_)?(admin|user|role)|supabase_superuser|pgsodium_\w+|cli_login_\w+|pgtle_admin|pgbouncer|dashboard_user)$`

var (
	//go:embed catalog.sql
	catalogSQL string
	//go:embed supabase.sql
	supabaseSQL string
)

// A bucket's columns depend on the version of Storage.
const bucketsSQL = `select json_build_object('buckets', array(
  select format('(%L, %L, %L, %L, %L)', b ->> 'id', b ->> 'name', coalesce(b ->> 'public', 'false'), b ->> 'file_size_limit',
    case when jsonb_typeof(b -> 'allowed_mime_types') = 'array' then array(select jsonb_array_elements_text(b -> 'allowed_mime_types')) end)
  from (select to_jsonb(t) from storage.buckets t) as buckets (b) order by b ->> 'id'))`

// With row security off, a query that a policy would filter fails, and no function of the project's is run.
const begin = `begin isolation level repeatable read read only;
set local search_path = ''; set local row_security = off; set local standard_conforming_strings = on;
set local statement_timeout = '2min'; set local lock_timeout = '30s'`

var errNoAPI = usage.Errorf("--api-schemas is for Supabase, and this database is plain PostgreSQL")

func readCatalog(ctx context.Context, s source) (*catalog, error) {
	conn, err := pgx.ConnectConfig(ctx, s.ConnConfig)
	if err != nil {
		return nil, connectError(s, err)
	}
	defer conn.Close(context.WithoutCancel(ctx)) // which rolls back
	c := new(catalog)
	add := func(sql string, args ...any) error { // each query fills some of the fields
		var answer []byte
		if err := conn.QueryRow(ctx, sql, args...).Scan(&answer); err != nil {
			return err
		}
		return json.Unmarshal(answer, c)
	}
	if _, err = conn.Exec(ctx, begin); err == nil {
		err = add(catalogSQL)
	}
	if err == nil && c.Supabase {
		err = add(supabaseSQL, platformSchemas, sharedSchemas, serviceRoles)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the catalog of %s: %w", s, err)
	}
	if slices.Contains(c.Unread, object{"storage", "buckets"}) {
		err = add(bucketsSQL)
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == "42501" {
		return nil, usage.Errorf("the role %s cannot see every bucket (%s), so the copy would lack some; "+
			"log in as postgres or supabase_read_only_user", s.User, refusal.Message)
	} else if err != nil {
		return nil, fmt.Errorf("reading the buckets of %s: %w", s, err)
	}
	return c, nil
}

func connectError(s source, err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		err = fmt.Errorf("%s refused the role %s: %s", s, s.User, refusal.Message)
		if strings.HasPrefix(refusal.Code, "28") || refusal.Code == "3D000" { // a wrong name or password
			return usage.Mark(err)
		}
		return err
	}
	lines := strings.Split(err.Error(), "\n") // one for each address and each mode of TLS
	hint := ""
	if strings.HasPrefix(s.Host, "db.") && strings.HasSuffix(s.Host, ".supabase.co") {
		hint = "\nSupabase's direct address may need IPv6. The session pooler's does not."
	}
	return fmt.Errorf("cannot connect to %s: %s%s", s, strings.TrimSpace(lines[len(lines)-1]), hint)
}
