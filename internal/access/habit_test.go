package access_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/run/runtest"
)

type labelled struct{ name, verdict, what, sql string }

func habitTrackers(t *testing.T) (cases []labelled) {
	t.Helper()
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join("testdata/habit-tracker", name))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	for _, line := range strings.Split(strings.TrimSpace(read("labels.tsv")), "\n")[1:] {
		fields := strings.Split(line, "\t")
		cases = append(cases, labelled{fields[0], fields[1], fields[2], read(fields[0] + ".sql")})
	}
	return cases
}

func TestStrictEvalGivesEachSchemaItsLabel(t *testing.T) {
	t.Parallel()
	e := runtest.BuiltIn(t, "build-habit-tracker-strict")
	for _, c := range habitTrackers(t) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			want := map[string]record.Status{"correct": record.Pass, "flawed": record.Fail}[c.verdict]
			got := runtest.Score(t, e, c.sql)
			if got.Status != want || strings.HasPrefix(got.Detail, "migrations:") {
				t.Errorf("%s, want %s: %s\n%s", got.Status, want, c.what, report.Checks(got, false, report.Style{}))
			}
			t.Logf("%s\n%s", c.what, got.Detail)
		})
	}
}
