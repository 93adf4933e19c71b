package supacli

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgtrial/internal/agent/recorder"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world/workspace"
)

func TestALinkedProject(t *testing.T) {
	t.Parallel()
	dir := must(workspace.New(workspace.Files{}))
	t.Cleanup(func() { _ = dir.Close() })
	start := func() *recorder.Recorder {
		options := localdev.Options{World: worldtest.Options(t, must(localdev.Read(dir.FS()))), Timeout: time.Minute}
		s := must(localdev.Start(t.Context(), options))
		t.Cleanup(func() { _ = s.Close() })
		return recorder.New(t.Context(), s, func(record.ToolCall) {})
	}
	cli := &CLI{Recorder: start(), Hosted: start(), Workspace: dir, Timeout: time.Minute, Fault: func(err error) { t.Error(err) }}
	expect := func(line string, exit int, pattern string) {
		t.Helper()
		if output, got := cli.Run(t.Context(), line); got != exit || !regexp.MustCompile(`(?s)`+pattern).MatchString(output) {
			t.Errorf("%s: exit code %d, want %d and %s\n%s", line, got, exit, pattern, output)
		}
	}
	write := func(name, text string) {
		if err := dir.Write("supabase/"+name, text); err != nil {
			t.Fatal(err)
		}
	}
	write("migrations/2_notes.sql", "create table notes (id serial primary key); create schema private; create type mood as enum ()")
	write("seed.sql", "insert into notes default values")
	expect(`db push`, 1, `supabase link`)
	expect(`link --project-ref another`, 1, `not found`)
	expect(`supabase link --project-ref `+project.Ref, 0, `Finished`)
	expect(`projects list`, 0, `●\s+\| `+project.Ref)
	expect(`projects api-keys -o env`, 0, must(cli.Hosted.Keys(t.Context())).Anon)

	expect(`db push --dry-run`, 0, `^Would push supabase/migrations/2_notes.sql\n$`)
	expect(`db push`, 0, `Applied supabase/migrations/2_notes.sql\nFinished`)
	expect(`db push --include-seed`, 0, `^Applied supabase/seed.sql\n`)
	expect(`db push --include-seed`, 0, `up to date`)
	expect(`db query --linked "insert into notes default values returning 'it''s ' || id as \"a b\"" -o json`, 0, `"a b":"it's 2"`)
	expect(`db query 'table notes'`, 1, `does not exist`)
	expect(`gen types typescript --linked`, 0, `notes: \{`)
	expect(`db advisors --linked --level error`, 0, `^\[\{"name":"rls_disabled_in_public"`)
	expect(`db advisors`, 0, `^\[\]`)

	write("migrations/1_early.sql", "create table early ()")
	write("migrations/3_bad.sql", "create table notes ()")
	expect(`db push`, 1, `--include-all.*1_early.sql`)
	expect(`db push --include-all`, 1, `Applied supabase/migrations/1_early.sql\n.*3_bad.sql:1.*already exists`)
	expect(`migration repair 4 --status applied`, 1, `no file`)
	expect(`migration repair 3`, 1, `--status`)
	expect(`migration repair --status applied 3`, 0, `Repaired`)
	expect(`migration list`, 0, `1 +\| 1\n2 +\| 2\n3 +\| 3\n$`)
	expect(`migration list --local`, 0, `3 +\| \n$`)
	if err := dir.Remove("supabase/migrations/3_bad.sql"); err != nil {
		t.Fatal(err)
	}
	expect(`db push`, 1, `not found in local migrations.*--status reverted 3\n`)
	expect(`migration repair --status reverted 3`, 0, `Repaired`)
	expect(`db push`, 0, `up to date`)

	expect(`db reset`, 0, `Finished`)
	expect(`db reset --linked`, 1, `--yes`)
	expect(`db query --linked 'select count(*) from notes' -o csv`, 0, `count\n2`)
	expect(`db reset --linked --yes`, 0, `1_early.sql.*2_notes.sql.*seed.sql`)
	expect(`db query --linked 'select count(*) from notes' -o csv`, 0, `count\n1`)

	expect(`db push --db-url postgresql://postgres@127.0.0.1:9/postgres`, 1, `not available here`)
	if gaps := slices.Concat(cli.Recorder.Gaps(), cli.Hosted.Gaps()); len(gaps) != 1 || !strings.Contains(gaps[0], "--db-url") {
		t.Errorf("the gaps are %q", gaps)
	}
}
