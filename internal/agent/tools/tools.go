// Package tools is the MCP server through which an agent works on a database or a workspace.
// The server records every call, so the transcript does not depend on what the agent reports.
//
// Three guards stand between the agent's SQL and the data: sqlgate's allowlist, a
// transaction with a timeout, and the persona's role and claims.
package tools

import (
	"context"
	"fmt"
	"time"

	"pgtrial/internal/world"
	"pgtrial/internal/world/sqlgate"
)

// Limits bound what goes into a tool and what comes out.
type Limits struct {
	SQLBytes    int
	Rows        int
	ResultBytes int
	Migration   time.Duration // for SQL that runs as postgres
}

// Database implements the SQL and catalog tools for one world. It is safe for concurrent use.
type Database struct {
	world  *world.World
	gate   *sqlgate.Gate
	limits Limits
}

// New reads from the world's catalog what the gate needs.
func New(ctx context.Context, w *world.World, limits Limits) (*Database, error) {
	var risky []sqlgate.Function
	if err := w.Inspect(ctx, &risky, sqlgate.RiskySQL); err != nil {
		return nil, fmt.Errorf("listing the database's functions: %w", err)
	}
	return &Database{world: w, gate: sqlgate.New(risky, limits.SQLBytes), limits: limits}, nil
}

// Gate returns the SQL gate that the tools use.
func (d *Database) Gate() *sqlgate.Gate { return d.gate }

// Kit returns the six read-only tools, which act as p.
func (d *Database) Kit(p *world.Persona) *Kit {
	kit := &Kit{Instructions: Identity(p), ResultBytes: d.limits.ResultBytes, gate: d.gate}
	for _, t := range []struct {
		name string
		run  func(context.Context, *world.Persona, Args) Reply
	}{
		{ListTables, d.listTables}, {DescribeTable, d.describeTable}, {GetRLSPolicies, d.policies},
		{ValidateSQL, d.validate}, {RunSQL, d.runSQL}, {ExplainSQL, d.explain},
	} {
		kit.Add(t.name, func(ctx context.Context, args Args) Reply { return t.run(ctx, p, args) })
	}
	return kit
}

// Identity tells an agent who its tools act as.
func Identity(p *world.Persona) string {
	switch {
	case p.Owner:
		return "The tools act as the role postgres, which owns the project's tables. Row level security does not bind it, " +
			"as it does the application's users."
	case p.Email == "" && p.SearchPath != "": // plain PostgreSQL
		return "The current user is signed out: queries name no user or tenant, and row level security decides what they can see."
	case p.Email == "":
		return "The current user is signed out: queries run as the anonymous role, and row level security decides what it can see."
	}
	return "The current user is signed in as " + p.Email + ": queries run as that user, and row level security decides what they can see."
}
