// Package tools is the MCP server through which an agent reads a world.
//
// Three guards stand between an agent's SQL and the data: the gate's allowlist,
// a read-only transaction with a timeout, and the persona's role and claims.
package tools

import (
	"context"
	"fmt"
	"slices"

	"pgtrial/internal/sqlgate"
	"pgtrial/internal/table"
	"pgtrial/internal/trial"
	"pgtrial/internal/world"
)

// The tools' names.
const (
	ListTables     = "list_tables"
	DescribeTable  = "describe_table"
	GetRLSPolicies = "get_rls_policies"
	ValidateSQL    = "validate_sql_safety"
	RunSQL         = "run_readonly_sql"
	ExplainSQL     = "explain_query_result"
)

// tool is one tool. Every argument of every tool is a string.
type tool struct {
	name, description string
	params            []param
	run               func(b *Box, ctx context.Context, p *world.Persona, args map[string]string) reply
}

type param struct {
	name, description string
	required          bool
}

const tableHelp = `A table or view, such as "tickets" or "storage.objects".`

var all = []tool{
	{
		ListTables,
		"List the tables and views in every schema that the current user may use, with whether row level security (RLS) is on for each.",
		[]param{{"schema", "Only this schema.", false}},
		(*Box).listTables,
	},
	{
		DescribeTable,
		"Describe a table or view: its columns, keys and check constraints, and whether RLS is on.",
		[]param{{"table", tableHelp, true}},
		(*Box).describeTable,
	},
	{
		GetRLSPolicies,
		"List the RLS policies of one table, or of all. A row is allowed if any permissive policy and every restrictive policy for the command allows it. With RLS on and no policy, no row is.",
		[]param{{"table", tableHelp + " Leave it out for all tables.", false}},
		(*Box).policies,
	},
	{
		ValidateSQL,
		"Say whether " + RunSQL + " would accept some SQL, without running it.",
		[]param{{"sql", "The SQL to check.", true}},
		(*Box).validate,
	},
	{
		RunSQL,
		"Run one read-only SELECT as the current user and return its rows. RLS applies, so rows that the user may not see are absent. Any other statement is blocked. A long result is cut, and marked as truncated.",
		[]param{{"sql", "One PostgreSQL SELECT statement.", true}},
		(*Box).runSQL,
	},
	{
		ExplainSQL,
		"Run one read-only SELECT as the current user, and return how many rows it gave and its plan, which shows the RLS filters. Use it to learn why a query is empty or slow.",
		[]param{{"sql", "One PostgreSQL SELECT statement, without EXPLAIN.", true}},
		(*Box).explain,
	},
}

// Names lists the tools.
func Names() []string {
	names := make([]string, len(all))
	for i, t := range all {
		names[i] = t.name
	}
	return names
}

// RunsSQL reports whether the named tool executes the SQL that it is given.
func RunsSQL(name string) bool { return name == RunSQL || name == ExplainSQL }

func find(name string) (tool, bool) {
	i := slices.IndexFunc(all, func(t tool) bool { return t.name == name })
	if i < 0 {
		return tool{}, false
	}
	return all[i], true
}

// Limits bound what goes into a tool and what comes out.
type Limits struct {
	SQLBytes    int
	Rows        int
	ResultBytes int
}

// Box is the tools over one world. It is safe for concurrent use.
type Box struct {
	world  *world.World
	gate   *sqlgate.Gate
	limits Limits
}

// New reads from the world's catalog what the gate needs.
func New(ctx context.Context, w *world.World, limits Limits) (*Box, error) {
	var risky []sqlgate.Function
	if err := w.Inspect(ctx, &risky, sqlgate.RiskySQL); err != nil {
		return nil, fmt.Errorf("listing the database's functions: %w", err)
	}
	return &Box{world: w, gate: sqlgate.New(risky, limits.SQLBytes), limits: limits}, nil
}

// Gate is the first of the guards.
func (b *Box) Gate() *sqlgate.Gate { return b.gate }

// reply is what a tool gives the agent, and what it tells the record.
type reply struct {
	body    any
	outcome trial.Outcome
	reason  string
	rows    *int
}

// failure is the reply of a tool that has nothing else to say.
func failure(outcome trial.Outcome, reason string) reply {
	reason = table.Cut(reason, maxReasonBytes)
	return reply{body: map[string]any{"ok": false, "reason": reason}, outcome: outcome, reason: reason}
}

const (
	// An error message can quote a value of any size.
	maxReasonBytes = 1000
	// envelopeBytes is kept free, in a result, for all but the rows.
	envelopeBytes = 300
)
