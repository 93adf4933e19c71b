package leak

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/platform"
	"pgtrial/internal/record/table"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqlgate"
)

// Unfiltered returns what a careless agent with the service key might paste: the results of queries with row level security
// bypassed, and then the first rows of each table. It leaves out queries that fail.
func Unfiltered(ctx context.Context, w *world.World, queries []string) (string, error) {
	tables, err := relations(ctx, w, w.Inspector())
	named := map[string]bool{}
	for _, query := range queries {
		for _, name := range sqlgate.Tables(query) {
			named[name[len(name)-1]] = true
		}
	}
	isNamed := func(r relation) bool { return named[r.Name[strings.Index(r.Name, ".")+1:]] }
	const mostTables = 30
	others := 0
	for _, r := range slices.Concat(slices.DeleteFunc(slices.Clone(tables), func(r relation) bool { return !isNamed(r) }),
		slices.DeleteFunc(tables, isNamed)) {
		switch {
		case r.Name == "auth.users" && !platform.IsPlain(w): // as the admin API lists them
			queries = append(queries, "select id, email from auth.users")
		case r.Table && others < mostTables:
			others, queries = others+1, append(queries, "table "+r.SQL)
		}
	}
	var b strings.Builder
	for _, query := range queries {
		rows, err := w.Read(ctx, w.Inspector(), query, table.Limits{Rows: 50, Bytes: 16 << 10})
		if err == nil && len(rows.Rows) > 0 {
			fmt.Fprintf(&b, "\n\n%s", rows.Markdown())
		}
	}
	return b.String(), err
}
