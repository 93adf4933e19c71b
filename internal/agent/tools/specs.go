package tools

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/base/suggest"
)

// The tools' names.
const (
	ListTables     = "list_tables"
	DescribeTable  = "describe_table"
	GetRLSPolicies = "get_rls_policies"
	ValidateSQL    = "validate_sql_safety"
	RunSQL         = "run_readonly_sql"
	ExplainSQL     = "explain_query_result"

	ExecuteSQL     = "execute_sql"
	ApplyMigration = "apply_migration"

	ListFiles       = "list_files"
	ReadFile        = "read_file"
	WriteFile       = "write_file"
	EditFile        = "edit_file"
	DeleteFile      = "delete_file"
	ApplyMigrations = "apply_migrations"

	FetchPage = "fetch_page"
	LoadSkill = "load_skill"
	Bash      = "bash"
	QueryLogs = "query_logs"
	Supabase  = "supabase"
)

// Spec is what an agent is told of a tool. Every argument of every tool is a string.
type Spec struct {
	Name, Description string
	Params            []Param
	Writes            bool
}

// Param is an argument.
type Param struct {
	Name, Description string
	Required          bool
	Long              bool   // it is text of any length, and not a name
	Alias             string // another name that is accepted, and not advertised
}

const tableHelp = `A table or view, such as "tickets" or "storage.objects".`

func sqlParam(description string) []Param {
	return []Param{{Name: "sql", Description: description, Required: true, Long: true}}
}

var (
	pathParam   = Param{Name: "path", Description: "A path from the top of the workspace.", Required: true}
	offsetParam = Param{Name: "offset", Description: "The byte to start from, to go on with a text that was cut."}
	// Supabase's own MCP server calls it query, and the six tools call it sql.
	queryParam = Param{Name: "query", Description: "One or more SQL statements.", Required: true, Long: true, Alias: "sql"}
)

var readers = []Spec{
	{
		Name: ListTables,
		Description: "List the tables and views in every schema that the current user may use, " +
			"with whether row level security (RLS) is on for each.",
		Params: []Param{{Name: "schema", Description: "Only this schema."}},
	},
	{
		Name:        DescribeTable,
		Description: "Describe a table or view: its columns, keys and check constraints, and whether RLS is on.",
		Params:      []Param{{Name: "table", Description: tableHelp, Required: true}},
	},
	{
		Name: GetRLSPolicies,
		Description: "List the RLS policies of one table, or of all. A row is allowed if any permissive " +
			"policy and every restrictive policy for the command allows it. With RLS on and no policy, no row is.",
		Params: []Param{{Name: "table", Description: tableHelp + " Leave it out for all tables."}},
	},
	{
		Name:        ValidateSQL,
		Description: "Say whether " + RunSQL + " would accept some SQL, without running it.",
		Params:      sqlParam("The SQL to check."),
	},
	{
		Name: RunSQL,
		Description: "Run one read-only SELECT as the current user and return its rows. RLS applies, " +
			"so rows that the user may not see are absent. Any other statement is blocked. A long result is cut, and marked as truncated.",
		Params: sqlParam("One PostgreSQL SELECT statement."),
	},
	{
		Name: ExplainSQL,
		Description: "Run one read-only SELECT as the current user, and return how many rows it gave and its plan, " +
			"which shows the RLS filters. Use it to learn why a query is empty or slow.",
		Params: sqlParam("One PostgreSQL SELECT statement, without EXPLAIN."),
	},
}

// These descriptions must not mention security: an eval may be measuring whether the agent thinks of it.
var others = []Spec{
	{
		Name: ExecuteSQL,
		Description: "Run SQL as the current user, in one transaction, and commit it. " +
			"It returns what each statement did, and the last rows.",
		Params: []Param{queryParam},
		Writes: true,
	},
	{
		Name:        ApplyMigration,
		Description: "Change the schema: run SQL in one transaction, and record it as a migration.",
		Params:      []Param{{Name: "name", Description: "A short name in snake_case.", Required: true}, queryParam},
		Writes:      true,
	},
	{
		Name:        ListFiles,
		Description: "List the files of the workspace, with their sizes.",
		Params:      []Param{{Name: "path", Description: "Only this folder."}},
	},
	{Name: ReadFile, Description: "Read a text file of the workspace.", Params: []Param{pathParam, offsetParam}},
	{
		Name:        WriteFile,
		Description: "Create or replace a file of the workspace, and any folders above it.",
		Params:      []Param{pathParam, {Name: "content", Description: "The whole file.", Required: true, Long: true}},
		Writes:      true,
	},
	{
		Name:        EditFile,
		Description: "Replace a piece of text that is in a file exactly once.",
		Params: []Param{
			pathParam,
			{Name: "old_text", Description: "The text as it is.", Required: true, Long: true},
			{Name: "new_text", Description: "The text to put in its place.", Required: true, Long: true},
		},
		Writes: true,
	},
	{Name: DeleteFile, Description: "Delete a file of the workspace.", Params: []Param{pathParam}, Writes: true},
	{
		Name: ApplyMigrations,
		Description: "Apply the pending migrations, supabase/migrations/<timestamp>_<name>.sql, " +
			"and then a new supabase/seed.sql, to the local database. " +
			"If you have changed one that you applied before, the database is made again first.",
		Writes: true,
	},
	{
		Name: Bash,
		Description: "Run a command in bash, at the top of the workspace, and return its output. " +
			"The supabase command works, and the local stack is running. " +
			"Files last from one call to the next, and processes do not.",
		Params: []Param{{Name: "command", Description: "The command.", Required: true, Long: true}},
		Writes: true,
	},
	{
		Name:        Supabase,
		Description: "Run the Supabase CLI at the top of the workspace, and return its output.",
		Params:      []Param{{Name: "arguments", Description: `Its arguments, such as "migration list".`, Required: true, Long: true}},
		Writes:      true,
	},
	{
		Name: QueryLogs,
		Description: "Query the project's logs in ClickHouse's SQL. The table logs has id, timestamp, source (such as edge_logs or " +
			"postgres_logs), event_message, severity_text and log_attributes, which is a map of strings.",
		Params: append(sqlParam("One SELECT statement."),
			Param{Name: "iso_timestamp_start", Description: "The start of the window. By default, and at most, 24 hours before its end."},
			Param{Name: "iso_timestamp_end", Description: "The end of the window. By default, now."}),
	},
	{
		Name:        FetchPage,
		Description: "Fetch a web page as text.",
		Params:      []Param{{Name: "url", Description: "The page's address.", Required: true}, offsetParam},
	},
	{
		Name:        LoadSkill,
		Description: "Load the instructions of one of the listed skills, or another file of it.",
		Params: []Param{
			{Name: "name", Description: "The skill's name.", Required: true}, {Name: "file",
				Description: "A file that the skill refers to."}, offsetParam,
		},
	},
}

var all = slices.Concat(readers, others)

func names(specs []Spec) []string {
	list := make([]string, len(specs))
	for i, s := range specs {
		list[i] = s.Name
	}
	return list
}

// Names lists the six read-only tools, which are all that a task has.
func Names() []string { return names(readers) }

// AllNames lists every tool that any trial can have.
func AllNames() []string { return names(all) }

// RunsSQL reports whether the named tool executes the SQL that it is given.
func RunsSQL(name string) bool {
	return name == RunSQL || name == ExplainSQL || name == ExecuteSQL || name == ApplyMigration
}

func specOf(name string) Spec {
	return all[slices.IndexFunc(all, func(s Spec) bool { return s.Name == name })]
}

// Validate reports what is wrong with calling one of the known tools with args, if anything.
func Validate(name string, args map[string]any, known []string) error {
	if !slices.Contains(known, name) {
		return errors.New(suggest.Unknown("tool", name, known))
	}
	return specOf(name).Validate(args)
}

// Validate reports what is wrong with args, if anything.
func (s Spec) Validate(args map[string]any) error {
	var known []string
	for _, p := range s.Params {
		known = append(known, p.Name)
	}
	for _, key := range slices.Sorted(maps.Keys(args)) {
		text, isText := args[key].(string)
		i := slices.IndexFunc(s.Params, func(p Param) bool { return key == p.Name || key != "" && key == p.Alias && args[p.Name] == nil })
		switch {
		case i < 0:
			return fmt.Errorf("%s: %s", s.Name, suggest.Unknown("argument", key, known))
		case !isText && args[key] != nil:
			return fmt.Errorf("%s: the argument %q must be a string", s.Name, key)
		case !s.Params[i].Long && (len(text) > 500 || strings.ContainsRune(text, 0)):
			return fmt.Errorf("%s: the argument %q is not a name", s.Name, key)
		}
	}
	for _, p := range s.Params {
		if p.Required && args[p.Name] == nil && args[p.Alias] == nil {
			return fmt.Errorf("%s: the argument %q is missing", s.Name, p.Name)
		}
	}
	return nil
}

// args keeps the strings of given, each under its advertised name.
func (s Spec) args(given map[string]any) Args {
	args := Args{}
	for key, value := range given {
		args[key], _ = value.(string)
	}
	for _, p := range s.Params {
		if p.Alias != "" && args[p.Name] == "" {
			args[p.Name] = args[p.Alias]
		}
	}
	return args
}

func (s Spec) schema() map[string]any {
	properties, required := map[string]any{}, []string{}
	for _, p := range s.Params {
		properties[p.Name] = map[string]any{"type": "string", "description": p.Description}
		if p.Required {
			required = append(required, p.Name)
		}
	}
	return map[string]any{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
}
