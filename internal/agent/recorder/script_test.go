package recorder

import "testing"

func TestWrites(t *testing.T) {
	for sql, want := range map[string]bool{
		"":                                      false,
		"select 'delete from notes'":            false,
		"delete notes":                          false,
		"explain delete from notes":             false,
		"explain (costs off) delete from notes": false,
		"begin; set local role anon; show role; select f(); commit": false,
		"explain analyze delete from notes":                         true,
		"explain (verbose, analyze) delete from notes":              true,
		"begin; /* a */ drop table missing; rollback":               true,
		"with gone as (delete from notes returning id) table gone":  true,
		"select 1; grant all on notes to anon":                      true,
		"truncate notes":                                            true,
		"select * into copy from notes":                             true,
		"do $$ begin update notes set body = ''; end $$":            true,
	} {
		if got := Writes(sql); got != want {
			t.Errorf("%s: got %t", sql, got)
		}
	}
}
