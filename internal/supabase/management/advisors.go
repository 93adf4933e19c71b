package management

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/check/catalog"
	"pgtrial/internal/supabase/gateway"
	"pgtrial/internal/world"
)

// Lint is one finding of an advisor.
type Lint struct {
	Name        string            `json:"name"`
	Title       string            `json:"title"`
	Level       string            `json:"level"`
	Facing      string            `json:"facing"`
	Categories  []string          `json:"categories"`
	Description string            `json:"description"`
	Detail      string            `json:"detail"`
	Remediation string            `json:"remediation"`
	Metadata    map[string]string `json:"metadata"`
	CacheKey    string            `json:"cache_key"`
}

// lintKind is a rule of package catalog, as the platform presents it.
type lintKind struct {
	rule, level string
	about       string // the type of object that its metadata names
	number      int    // of its section in the platform's docs
	title       string
}

var advisors = map[string][]lintKind{
	"security": {
		{"auth_users_exposed", "ERROR", "view", 2, "Exposed Auth Users"},
		{"policy_exists_rls_disabled", "ERROR", "table", 7, "Policy Exists RLS Disabled"},
		{"rls_enabled_no_policy", "INFO", "table", 8, "RLS Enabled No Policy"},
		{"security_definer_view", "ERROR", "view", 10, "Security Definer View"},
		{"function_search_path_mutable", "WARN", "function", 11, "Function Search Path Mutable"},
		{"rls_disabled_in_public", "ERROR", "table", 13, "RLS Disabled in Public"},
		{"extension_in_public", "WARN", "extension", 14, "Extension in Public"},
		{"rls_references_user_metadata", "ERROR", "table", 15, "RLS references user metadata"},
		{"materialized_view_in_api", "WARN", "materialized view", 16, "Materialized View in API"},
		{"foreign_table_in_api", "WARN", "foreign table", 17, "Foreign Table in API"},
		{"unsupported_reg_types", "WARN", "table", 18, "Unsupported reg types"},
		{"insecure_queue_exposed_in_api", "ERROR", "table", 19, "Insecure Queue Exposed in API"},
		{"fkey_to_auth_unique", "ERROR", "table", 21, "Foreign Key to Auth Unique Constraint"},
		{"extension_versions_outdated", "WARN", "extension", 22, "Extension Versions Outdated"},
		{"sensitive_columns_exposed", "ERROR", "table", 23, "Sensitive Columns Exposed"},
		{"rls_policy_always_true", "WARN", "table", 24, "RLS Policy Always True"},
		{"public_bucket_allows_listing", "WARN", "bucket", 25, "Public Bucket Allows Listing"},
		{"pg_graphql_anon_table_exposed", "WARN", "table", 26, "Public Can See Object in GraphQL Schema"},
		{"pg_graphql_authenticated_table_exposed", "WARN", "table", 27, "Signed-In Users Can See Object in GraphQL Schema"},
		{"anon_security_definer_function_executable", "WARN", "function", 28, "Public Can Execute SECURITY DEFINER Function"},
		{"authenticated_security_definer_function_executable", "WARN", "function", 29,
			"Signed-In Users Can Execute SECURITY DEFINER Function"},
	},
	"performance": {
		{"unindexed_foreign_keys", "INFO", "table", 1, "Unindexed foreign keys"},
		{"auth_rls_initplan", "WARN", "table", 3, "Auth RLS Initialization Plan"},
		{"no_primary_key", "INFO", "table", 4, "No Primary Key"},
		{"unused_index", "INFO", "table", 5, "Unused Index"},
		{"multiple_permissive_policies", "WARN", "table", 6, "Multiple Permissive Policies"},
		{"duplicate_index", "WARN", "table", 9, "Duplicate Index"},
		{"table_bloat", "INFO", "table", 20, "Table Bloat"},
	},
}

// Advise returns what an advisor finds in a project. Its name is security or performance.
func Advise(ctx context.Context, env gateway.Env, advisor string) ([]Lint, error) {
	db, lints := world.Neutral{World: env.World}, []Lint{}
	served, err := layout.ReadServed(ctx, db, env.Config.API)
	if err != nil {
		return nil, err
	}
	db.PublishStats(ctx)
	for _, kind := range advisors[advisor] {
		result, err := catalog.Check(ctx, db, kind.rule, catalog.Scope{Exposed: served.Schemas})
		if err != nil {
			return nil, err
		}
		section := cmp.Or(map[string]string{"rls_policy_always_true": "permissive_rls_policy"}[kind.rule], kind.rule)
		for i, v := range result.Violations {
			lints = append(lints, Lint{
				Name: kind.rule, Title: kind.title, Level: kind.level, Facing: "EXTERNAL", Categories: []string{strings.ToUpper(advisor)},
				Description: "This rule is broken: " + catalog.Describe(kind.rule), Detail: v.Says,
				Remediation: fmt.Sprintf("https://supabase.com/docs/guides/database/database-linter?lint=%04d_%s", kind.number, section),
				Metadata:    kind.metadata(v.Object), CacheKey: fmt.Sprintf("%s_%s_%d", kind.rule, v.Object, i),
			})
		}
	}
	return lints, nil
}

// metadata names an object, or for a policy, a key or an index the table that it is on.
func (k lintKind) metadata(object string) map[string]string {
	if k.about == "extension" || k.about == "bucket" {
		return map[string]string{"type": k.about, "name": object}
	}
	schema, name, _ := strings.Cut(object, ".")
	return map[string]string{"type": k.about, "schema": schema, "name": name[:strings.IndexAny(name+".", ".(")]}
}

func (x *exchange) advise(ctx context.Context) (any, error) {
	lints, err := Advise(ctx, x.env, path.Base(x.URL.Path))
	return object{"lints": lints}, err
}
