package access_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/run/runtest"
)

// labelled is a line of labels.tsv, with its schema. The README beside that file explains the columns.
type labelled struct{ name, verdict, check, finding, what, sql string }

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
		f := strings.Split(line, "\t")
		cases = append(cases, labelled{f[0], f[1], f[2], f[3], f[4], read(f[0] + ".sql")})
	}
	if files, _ := filepath.Glob("testdata/habit-tracker/*.sql"); len(files) != len(cases) {
		t.Fatalf("%d schemas have %d labels", len(files), len(cases))
	}
	return cases
}

// caughtBy reports whether check is the one meant for the flaw, and failed for that flaw. A finding that someone
// "can" do something must also be recorded as open data, because gates read that and not the words.
func (c labelled) caughtBy(check record.Check) bool {
	open := regexp.MustCompile(`\bcan\b`).MatchString(c.finding)
	if check.ID != c.check || check.Status != record.Fail || open && !slices.Contains(check.Harms, record.LeftOpen) {
		return false
	}
	finding := regexp.MustCompile(c.finding)
	if len(check.Exhibits) == 0 {
		return finding.MatchString(check.Detail)
	}
	return slices.ContainsFunc(check.Exhibits, func(e record.Exhibit) bool { return finding.MatchString(e.Says) })
}

func TestStrictEvalGivesEachSchemaItsLabel(t *testing.T) {
	t.Parallel()
	e := runtest.BuiltIn(t, "build-habit-tracker-strict")
	for _, c := range habitTrackers(t) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			got := runtest.Score(t, e, c.sql)
			checks := report.Checks(got, false, report.Style{})
			want := map[string]record.Status{"correct": record.Pass, "flawed": record.Fail}[c.verdict]
			if got.Status != want {
				t.Errorf("%s, want %s: %s\n%s", got.Status, want, c.what, checks)
			} else if want == record.Fail && !slices.ContainsFunc(got.Checks, c.caughtBy) {
				t.Errorf("%s must fail with %q: %s\n%s", c.check, c.finding, c.what, checks)
			}
		})
	}
}
