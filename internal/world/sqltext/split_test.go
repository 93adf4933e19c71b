package sqltext

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// Each of these is one statement.
var statements = []string{
	"select 1",
	"select ';', 'it''s;', \"a;\"\"b\"",
	`select 'C:\'`,
	`select E'\';', e'a'';\\'`,
	"select $$;$$, $a$ $$; $b$ $a$, $é$;$é$",
	"select 1 as a$$, $1",
	"select /* ; /* ; */ ; */ 1 -- ;\n + 2",
	"create rule r as on insert to t do also (select 1; select 2)",
	"create function f() returns int begin atomic select case when true then 1 end; select t.end from t; end",
	"begin",
	"end",
}

func TestSplitFindsEachStatementAndItsLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text string
		var want []Statement
		for _, sql := range rapid.SliceOf(rapid.SampledFrom(statements)).Draw(t, "statements") {
			text += rapid.SampledFrom([]string{"", "\n", " -- it's;\n", "/* ' \n */", ";\n"}).Draw(t, "gap")
			want = append(want, Statement{sql, 1 + strings.Count(text, "\n")})
			text += sql + ";"
		}
		if rapid.Bool().Draw(t, "no last semicolon") {
			text = strings.TrimSuffix(text, ";")
		}
		if diff := cmp.Diff(want, Split(text)); diff != "" {
			t.Fatalf("%q (-want +got):\n%s", text, diff)
		}
	})
}

// The package sqlgate has another target for Split, which compares it with PostgreSQL's parser.
func FuzzSplitLosesNothing(f *testing.F) {
	for _, seed := range []string{"a;\n-- b;\n(c;d);e", "'a;", "/* a", "$a$;$a", `e'\`, "create function begin atomic case end; end; a"} {
		f.Add(seed)
	}
	words := func(sql string) []string {
		var all []string
		for token := range Tokens(sql) {
			if token != ";" {
				all = append(all, strings.TrimRight(token, space)) // a quote that is never closed ends with the statement
			}
		}
		return all
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got []string
		lines := strings.SplitAfter(text, "\n")
		for _, s := range Split(text) {
			if at := strings.Index(strings.Join(lines[s.Line-1:], ""), s.SQL); s.SQL == "" || at < 0 || at >= len(lines[s.Line-1]) {
				t.Fatalf("%q is not on line %d", s.SQL, s.Line)
			}
			got = append(got, words(s.SQL)...)
		}
		if want := words(text); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
