// Package query is the Data API's third stage: it writes a plan as one SQL
// statement. It touches no database.
//
// Text from a request becomes a bound value or a quoted identifier, and nothing
// else. The statement has PostgREST's shape wherever row level security can tell
// the difference, and its aliases wherever an error message can.
package query

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/supabase/rest/plan"
	"pgtrial/internal/supabase/rest/request"
	"pgtrial/internal/supabase/rest/schema"
)

// Statement is SQL with its values, which are untyped so that PostgreSQL infers them.
type Statement struct {
	SQL  string
	Args [][]byte
}

// The columns of the one row that Main returns. Each may be null.
const (
	Total    = iota // how many rows there are without the range, if they were counted
	Rows            // how many were read or written
	Body            // as text
	Key             // the new row's primary key, as a JSON list of name and value
	Inserted        // by an upsert, as opposed to updated
	Status          // the setting response.status
	Headers         // the setting response.headers
)

const source = "pgrst_source"

// Main returns the statement that does all of p, or that explains it.
func Main(p *plan.Plan) Statement {
	b := &builder{}
	prefer := p.Request.Prefer
	var first, rows string
	switch {
	case p.Write != nil && !p.HasBody():
		first, rows = b.write(p), "select * from "+source
	case p.Write != nil:
		first, rows = b.write(p), b.read(p.Read, nil)
	case p.Call != nil:
		first, rows = b.call(p), b.read(p.Read, nil)
	default:
		first, rows = b.read(p.Read, nil), "select * from "+source
	}

	columns := []string{
		Total: "null", Rows: "pg_catalog.count(_postgrest_t)", Body: body(p), Key: "null", Inserted: "null",
		Status: setting("response.status"), Headers: setting("response.headers"),
	}
	if p.Write == nil && (prefer.Count == "exact" || prefer.Count == "estimated") {
		counted := b.count(p.Read, nil)
		if prefer.Count == "estimated" && p.MaxRows > 0 && p.Call == nil {
			counted += fmt.Sprintf(" limit %d", p.MaxRows+1)
		}
		columns[Total] = "(select pg_catalog.count(*) from (" + counted + ") as pgrst_source_count)"
	}
	if p.Write != nil && p.Write.Resolution == "merge-duplicates" {
		columns[Inserted] = setting("pgrst.inserted")
	}
	if p.Write != nil && p.Request.Method == http.MethodPost && prefer.Return == "headers-only" {
		columns[Key] = b.key(p.Table)
	}
	sql := fmt.Sprintf("with %s as (%s) select %s from (%s) as _postgrest_t", source, first, strings.Join(columns, ", "), rows)
	if p.Media.Plan != "" {
		sql = "explain (" + strings.Join(append([]string{"format " + p.Media.Plan}, p.Media.PlanOptions...), ", ") + ") " + sql
	}
	return Statement{sql, b.args}
}

// Estimate returns the statement whose plan, as JSON, gives the planner's count of p's rows.
func Estimate(p *plan.Plan) Statement {
	b := &builder{}
	sql := "explain (format json) " + b.count(p.Read, nil)
	return Statement{sql, b.args}
}

// Procedure returns the statement that calls a function of no arguments.
func Procedure(name schema.Name) Statement { return Statement{SQL: "select " + qualified(name) + "()"} }

func setting(name string) string { return "nullif(current_setting('" + name + "', true), '')" }

func body(p *plan.Plan) string {
	row := "_postgrest_t"
	if p.Call != nil && !p.Call.Row {
		row += ".pgrst_scalar"
	}
	switch {
	case !p.HasBody():
		return "null"
	case p.Media.Type == request.CSV:
		// A row's text is CSV in parentheses.
		return `coalesce((select string_agg(name, ',') from json_object_keys((array_agg(row_to_json(_postgrest_t)))[1]) as name), ` +
			`'') || chr(10) || ` +
			`coalesce(string_agg(substr(left(_postgrest_t::text, -1), 2), chr(10)), '')`
	case p.Media.Type == request.GeoJSON:
		return `json_build_object('type', 'FeatureCollection', 'features', coalesce(json_agg(st_asgeojson(_postgrest_t)::json), '[]'))`
	}
	json, nothing := "json_agg("+row+")", "'[]'"
	if p.Media.Type == request.Object || p.Call != nil && !p.Call.Set {
		json, nothing = json+"->0", "'null'"
	}
	if p.Media.StripNulls {
		json = "json_strip_nulls(" + json + ")"
	}
	return "coalesce(" + json + ", " + nothing + ")"
}

func (b *builder) key(t *schema.Table) string {
	var pairs []string
	for _, c := range t.Columns {
		if slices.Contains(t.PrimaryKey, c.Name) {
			pairs = append(pairs, fmt.Sprintf("json_build_array(%s::text, to_json(made.%s) #>> '{}')", b.bind(c.Name), identifier(c.Name)))
		}
	}
	return "(select json_build_array(" + strings.Join(pairs, ", ") + ") from " + source + " as made limit 1)"
}

// builder collects a statement's values.
type builder struct{ args [][]byte }

func (b *builder) bind(value string) string {
	b.args = append(b.args, []byte(value))
	return "$" + strconv.Itoa(len(b.args))
}

// identifier quotes name. A NUL would end the SQL early, so the name ends there.
func identifier(name string) string {
	name, _, _ = strings.Cut(name, "\x00")
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func qualified(name schema.Name) string {
	if name.Schema == "" {
		return identifier(name.Name)
	}
	return identifier(name.Schema) + "." + identifier(name.Name)
}

// column names a column, or with * all of them, of the table that SQL calls table.
func column(table, name string) string {
	if name == "*" {
		return table + ".*"
	}
	return table + "." + identifier(name)
}

func join[T any](items []T, separator string, each func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = each(item)
	}
	return strings.Join(parts, separator)
}

// clause returns " keyword a, b", or nothing if there are no parts.
func clause(keyword, separator string, parts []string) string {
	if len(parts) == 0 {
		return ""
	}
	return " " + keyword + " " + strings.Join(parts, separator)
}

// arrayLiteral writes values as PostgreSQL reads an array.
func arrayLiteral(values []string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	return "{" + join(values, ",", func(v string) string { return `"` + escape.Replace(v) + `"` }) + "}"
}

// typeKeywords are the types that SQL spells with keywords, which quoting would hide.
var typeKeywords = strings.Split("int,integer,smallint,bigint,real,float,double precision,decimal,dec,boolean,"+
	"char,character,character varying,char varying,bit,bit varying,"+
	"time with time zone,time without time zone,timestamp with time zone,timestamp without time zone", ",")

func cast(value, to string) string {
	if to == "" {
		return value
	}
	name := strings.Join(strings.Fields(strings.ToLower(to)), " ")
	if !slices.Contains(typeKeywords, name) {
		name = identifier(name)
	}
	return "cast(" + value + " as " + name + ")"
}

// apply passes value through a function of the catalog's, if there is one.
func apply(function, value string) string {
	if function == "" {
		return value
	}
	return function + "(" + value + ")"
}
