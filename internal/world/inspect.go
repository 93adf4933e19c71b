package world

import (
	"context"
	"encoding/json"
)

// Inspect is Catalog as the Inspector: a role that sees past row level security, or
// the attached database's login.
func (w *World) Inspect(ctx context.Context, into any, sql string, args ...string) error {
	return w.Catalog(ctx, w.inspector, into, sql, args...)
}

// Neutral inspects a world with only pg_catalog on the search path, so that no
// function of the project's can stand in for one that our query names.
type Neutral struct{ *World }

// Inspect is World.Inspect with that search path.
func (n Neutral) Inspect(ctx context.Context, into any, sql string, args ...string) error {
	p := *n.inspector
	p.path = "pg_catalog, pg_temp"
	return n.Catalog(ctx, &p, into, sql, args...)
}

// Catalog runs a query of ours that returns one JSON value, as p, and decodes it.
// A short timeout for agents does not apply to it.
func (w *World) Catalog(ctx context.Context, p *Persona, into any, sql string, args ...string) error {
	var result []byte
	keep := func(values [][]byte) { result = append(result, values[0]...) }
	err := w.transact(ctx, p, max(w.options.StatementTimeout, patience), []statement{{sql, args}}, nil, keep)
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(result, into)
}

// Inspector is who Inspect acts as. It must never be given to an agent under test.
func (w *World) Inspector() *Persona { return w.inspector }
