package sqlgate

import (
	_ "embed"
	"fmt"
	"strings"
)

// RiskySQL returns, as a JSON list of Function, what a query may not call. Run
// it with the search path that queries will have.
//
//go:embed risky.sql
var RiskySQL string

// Function is a function that may do more than read.
type Function struct {
	Schema  string `json:"schema"`
	Name    string `json:"name"`
	OnPath  bool   `json:"on_path"` // it can be called without its schema
	Unary   bool   `json:"unary"`   // it can be called as value.name
	Project bool   `json:"project"` // it is the project's, and sets the role or the claims
}

// harmless functions are volatile only because their result varies.
var harmless = strings.Fields(`
	random random_normal array_sample array_shuffle clock_timestamp timeofday
	gen_random_uuid gen_random_bytes gen_salt uuid_generate_v1 uuid_generate_v1mc uuid_generate_v4 uuidv4 uuidv7
	pg_relation_size pg_total_relation_size pg_table_size pg_indexes_size pg_database_size pg_tablespace_size
	pg_partition_tree pg_partition_ancestors pg_is_in_recovery pg_blocking_pids pg_lock_status pg_jit_available
	pg_current_wal_lsn pg_sequence_last_value currval lastval current_query`)

// call returns why the function with this dotted name may not be called, or "".
// Overloads are not told apart, so one risky overload refuses the name.
func (g *Gate) call(name []string) string {
	if len(name) == 0 {
		return ""
	}
	for _, f := range g.risky[name[len(name)-1]] {
		if g.writes && f.Schema == "pg_catalog" && f.Name == "nextval" {
			continue
		}
		if len(name) == 1 && f.OnPath || len(name) > 1 && f.Schema == name[len(name)-2] {
			return f.refusal()
		}
	}
	return ""
}

// attribute is like call, for the syntax value.name, which PostgreSQL reads as name(value) when
// value has no such field.
func (g *Gate) attribute(fields []string) string {
	for _, field := range fields {
		for _, f := range g.risky[field] {
			if f.OnPath && f.Unary {
				return f.refusal() + fmt.Sprintf(" If .%s is a column, name it without its table.", field)
			}
		}
	}
	return ""
}

func (f Function) refusal() string {
	if f.Project {
		return fmt.Sprintf("%s() is not allowed: it changes who the query acts as.", f.Name)
	}
	return fmt.Sprintf("%s() is not allowed: it can do more than read.", f.Name)
}
