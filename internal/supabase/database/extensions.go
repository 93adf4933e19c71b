package database

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// The extensions that Supabase offers. One that is not really created gets the
// stand-in standin/NAME.sql if there is one, and is otherwise skipped.
var (
	// contained ones are created for real where they are installed.
	contained = strings.Fields(`
		address_standardizer address_standardizer_data_us autoinc bloom btree_gin btree_gist citext cube dict_int
		earthdistance fuzzystrmatch hstore hypopg index_advisor insert_username intarray isn ltree moddatetime
		pg_buffercache pg_hashids pg_jsonschema pg_stat_statements pg_trgm pgcrypto pgjwt pgmq pgrouting pgrowlocks
		pgstattuple pgtap plpgsql_check postgis postgis_raster postgis_sfcgal postgis_tiger_geocoder postgis_topology
		refint rum seg sslinfo tablefunc tcn tsm_system_rows tsm_system_time unaccent uuid-ossp vector`)
	// withheld ones never are: they reach the network or files, run other
	// languages, or need a library loaded with the server.
	withheld = strings.Fields(`
		dblink dict_xsyn http orioledb pg_cron pg_graphql pg_net pg_partman pg_prewarm pg_repack pg_stat_monitor pg_tle
		pg_walinspect pgaudit pgroonga pgroonga_database pgsodium plcoffee pljava plls plv8 postgres_fdw supabase_vault
		timescaledb wrappers`)
	// homes are the schemas that some insist on.
	homes = map[string]string{
		"pg_cron": "pg_catalog", "pg_graphql": "graphql", "pg_tle": "pgtle", "pgmq": "pgmq", "pgsodium": "pgsodium",
		"postgis_tiger_geocoder": "tiger", "postgis_topology": "topology", "supabase_vault": "vault",
	}
)

func offered(name string) bool {
	return slices.Contains(contained, name) || slices.Contains(withheld, name)
}

func standIn(name string) string { return embedded("standin/" + name + ".sql") }

func offerExtensions(ctx context.Context, admin *pgx.Conn) error {
	var batch pgx.Batch
	for _, name := range slices.Concat(contained, withheld) {
		batch.Queue("insert into _pgtrial.offered values ($1, $2, nullif($3, ''), nullif($4, ''))",
			name, slices.Contains(contained, name), homes[name], standIn(name))
	}
	return admin.SendBatch(ctx, &batch).Close()
}

// preinstalledUse finds a project's use of what it did not have to create.
var preinstalledUse = map[string]*regexp.Regexp{
	"pg_net":         regexp.MustCompile(`(?i)\bnet"?\."?http_|\bsupabase_functions"?\."?http_request`),
	"supabase_vault": regexp.MustCompile(`(?i)\bvault"?\."?(secrets|decrypted_secrets|create_secret|update_secret)`),
}

// substitutions says, a sentence each, which extensions that p uses are not real.
func substitutions(s world.Server, p *project.Project) []string {
	used := []string{"pgcrypto", "uuid-ossp"} // every project may count on these
	for _, f := range p.Files() {
		for name, use := range preinstalledUse {
			if use.MatchString(f.Text) {
				used = append(used, name)
			}
		}
		for _, statement := range sqltext.Script(f.Text) {
			if mayNeedRights.MatchString(statement.SQL) {
				for _, match := range createExtension.FindAllStringSubmatch(statement.SQL, -1) {
					used = append(used, unquote(match[2]))
				}
			}
		}
	}
	slices.Sort(used)
	var notes []string
	for _, name := range slices.Compact(used) {
		if slices.Contains(withheld, name) || offered(name) && !slices.Contains(s.Extensions, name) {
			notes = append(notes, Substitution(name))
		}
	}
	return notes
}

// Substitution says what a project gets in place of the named extension.
func Substitution(name string) string {
	why := "is not installed"
	if slices.Contains(withheld, name) {
		why = "is never run here"
	}
	script := standIn(name)
	if script == "" {
		return fmt.Sprintf("The extension %s %s, and was skipped.", name, why)
	}
	// A stand-in's first sentence tells how it differs.
	how, _, _ := strings.Cut(strings.TrimPrefix(script, "-- "), ".")
	return fmt.Sprintf("The extension %s %s, and has a stand-in: %s.", name, why, strings.ToLower(how[:1])+how[1:])
}
