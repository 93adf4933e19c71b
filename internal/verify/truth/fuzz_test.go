package truth

import (
	"strings"
	"testing"

	"pgtrial/internal/world/sqlgate"
)

// Only a query that PostgreSQL's parser accepts is ever scanned.
func FuzzPlaces(f *testing.F) {
	for _, seed := range []string{
		"select a, b from t order by a limit 1 offset 2", "select distinct on (a) * from t fetch first 2 rows with ties",
		"select array(select a from t), a[1]",
		"select string_agg(a, ',' order by b) filter (where c) over w, " +
			"row_number() over (order by a rows 1 preceding) from t window w as ()",
		"select age(a), 'now'::date from t tablesample system (1) repeatable (2)",
		"(table t limit 1) union values (1) limit all", "select limit 1",
		"select array_agg(*), lag(a) over (), (a) over, t.order, 1 as limit from t",
	} {
		f.Add(seed)
	}
	gate := sqlgate.New(nil, sqlgate.MaxLimit)
	f.Fuzz(func(t *testing.T, given string) {
		v := gate.Check(given)
		if v.Class != sqlgate.Safe {
			return
		}
		text := scan(v.SQL)
		for i := range text.words {
			text.drift(i)
		}
		for _, p := range text.tieBreaks() {
			if changed := text.with(p.from, p.to, p.words+" 1"+p.end); p.from > p.to ||
				!strings.HasPrefix(changed, v.SQL[:text.starts[p.from]]) {
				t.Errorf("the place %+v makes %q", p, changed)
			}
		}
	})
}
