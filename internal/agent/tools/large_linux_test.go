package tools_test

import (
	"strings"
	"testing"
	"time"

	"pgtrial/internal/agent/tools"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

const loud = `
	create function shout(level text, size int, times int) returns int language plpgsql as $$
	begin
		for i in 1..times loop
			if level = 'error' then raise '%', repeat('x', size); end if;
			raise notice '%', repeat('x', size);
		end loop;
		return 1;
	end $$`

// The server's limit on a session's memory is what refuses the largest of these, and only Linux has one.
func TestHugeValuesAreRefusedAndTheWorldLivesOn(t *testing.T) {
	t.Parallel()
	o := worldtest.Options(t, worldtest.Acme(t, loud))
	o.StatementTimeout = time.Minute
	reader := connect(t, worldtest.StartWith(t, o), bob)
	const manyValues = "select cardinality(array_agg(repeat('x', 100000) || n)) from generate_series(1, 9000) n"
	if call := reader.call(tools.RunSQL, "sql", manyValues); call.Outcome != record.Denied ||
		!strings.Contains(call.Result, "out of memory") {
		t.Errorf("%s, %.300s", call.Outcome, call.Result)
	}
	o.Writable, o.Guarded = true, true
	w := worldtest.StartWith(t, o)
	owner, err := w.Owner(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	writer := func(p *world.Persona) *client { return connectTo(t, newBox(t, w).WritingKit(p)) }
	for name, way := range map[string]struct {
		*client
		tool, key string
	}{
		"reading":     {reader, tools.RunSQL, "sql"},
		"as a user":   {writer(worldtest.Persona(t, w, bob)), tools.ExecuteSQL, "query"},
		"as postgres": {writer(owner), tools.ExecuteSQL, "query"},
		"migrating":   {writer(owner), tools.ApplyMigration, "query"},
	} {
		for _, tc := range []struct {
			sql, says string
			works     bool
		}{
			{"select repeat('x', 17000000)", "larger than 16 MB", false},
			{"select length(repeat('x', 900000000))", "", false},
			{"select repeat('x', 2000000000)", "", false},
			{"select shout('error', 17000000, 1)", "larger than 16 MB", false},
			{"select shout('notice', 17000000, 1)", "larger than 16 MB", false},
			{"select shout('error', 1000000, 1)", "[cut: ", false},
			{"select shout('notice', 1000000, 5)", `"ok":true`, true},
			{"select repeat('x', 1000000) from generate_series(1, 5)", `"ok":true`, true},
		} {
			args := []any{way.key, tc.sql}
			if way.tool == tools.ApplyMigration {
				args = append(args, "name", "large")
			}
			call := way.call(way.tool, args...)
			refused := call.Outcome == record.Denied || call.Outcome == record.Invalid && way.tool == tools.ApplyMigration
			if tc.works && call.Outcome != record.OK || !tc.works && !refused || !strings.Contains(call.Result, tc.says) {
				t.Errorf("%s: %s: %s, %.300s", name, tc.sql, call.Outcome, call.Result)
			}
		}
	}
}
