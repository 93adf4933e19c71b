package supacli

import "testing"

func TestDiff(t *testing.T) {
	t.Parallel()
	rec, expect := shell(t, "")
	expect(`supabase init; echo 'create table notes (body text);' | supabase migration new notes; supabase migration up`, 0, `Applied`)
	expect(`supabase db query 'alter table notes add due date, drop body; create schema more'; supabase db diff --schema public`,
		0, `diff.\nalter table public.notes drop column body;\s+alter table public.notes add column due date;\s+`+
			`Found drop statements[^\n]*\n[^\n]*body\n$`)
	expect(`supabase db diff -f a/b`, 1, `not a path`)
	expect(`supabase db diff -f due && supabase db reset && supabase db query 'select due from notes' && supabase db diff`,
		0, `Created new migration at \S+_due.sql.*No schema changes found`)

	const declare = `mkdir supabase/schemas; echo 'create view late as table notes;' > supabase/schemas/a.sql; ` +
		`echo 'create schema more; create table notes (due date not null);' > supabase/schemas/b.sql; `
	expect(`supabase stop; supabase db diff`, 1, `not running`)
	expect(declare+`supabase db diff -f late; cat supabase/migrations/*_late.sql`, 0, `due set not null;\s+create view public.late as`)
	expect(`supabase db diff && supabase start && supabase db query 'table late'`, 0, `No schema changes found.*Applied \S+_late.sql`)
	expect(`echo 'create tabel x;' >> supabase/schemas/b.sql; supabase db diff`, 1, `supabase/schemas/b.sql:2: syntax error`)
	if gaps := rec.Gaps(); gaps != nil {
		t.Errorf("the gaps are %q", gaps)
	}
}
