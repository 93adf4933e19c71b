package logsql

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/logs"
)

func fixture(t testing.TB) *logs.Store {
	t.Helper()
	var entries []logs.Entry
	raw, err := os.ReadFile("testdata/entries.json")
	if err := errors.Join(err, json.Unmarshal(raw, &entries)); err != nil {
		t.Fatal(err)
	}
	store := &logs.Store{}
	for _, e := range entries {
		store.Add(e)
	}
	return store
}

// recorded returns the queries of testdata, each with ClickHouse's answer.
func recorded(t testing.TB) (cases [][]string) {
	t.Helper()
	text, err := os.ReadFile("testdata/queries.txt")
	if err != nil || len(text) == 0 {
		t.Fatalf("there are no queries: %v", err)
	}
	for _, block := range strings.Split(strings.TrimSpace(string(text)), "\n\n")[1:] {
		cases = append(cases, strings.Split(block, "\n"))
	}
	return cases
}

const noon = "2026-03-01T12:00:00Z"

func answer(t *testing.T, store *logs.Store, r Request) string {
	t.Helper()
	result, err := Run(t.Context(), store, r)
	switch {
	case errors.Is(err, ErrUnsupported):
		return "unsupported"
	case err != nil:
		return "error"
	}
	rows, _ := table.Marshal(result.Rows)
	return string(rows)
}

func TestAnswersAsClickHouseDoes(t *testing.T) {
	store := fixture(t)
	for _, c := range recorded(t) {
		if got := answer(t, store, Request{SQL: c[0], End: noon}); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestWhatMayBeValidIsNeverAMistake(t *testing.T) {
	store, doubling := fixture(t), "select 'x' as a0"
	for i := range 60 {
		doubling += fmt.Sprintf(", a%d || a%[1]d as a%d", i, i+1)
	}
	for _, sql := range []string{
		"select row_number() over (order by timestamp) from logs",
		"select arrayMap(x -> x + 1, [1])",
		"select cityHash64(source) from logs",
		"select source from logs limit 1 by source",
		"select dateDiff(minute, timestamp, now()) from logs",
		"describe logs",
		"select name from system.tables",
		"select " + strings.Repeat("(", 5000) + "1" + strings.Repeat(")", 5000),
		"select count() from logs a" + strings.Repeat(", logs", 12),
		doubling,
	} {
		if got := answer(t, store, Request{SQL: sql, End: noon}); got != "unsupported" {
			t.Errorf("%.80s: got %.80s", sql, got)
		}
	}
}

func TestTheWindow(t *testing.T) {
	store := fixture(t)
	store.Add(logs.Entry{Source: logs.Auth, Time: time.Now().Add(-23 * time.Hour)})
	store.Add(logs.Entry{Source: logs.Auth, Time: time.Now().Add(-25 * time.Hour)})
	for window, want := range map[[2]string]string{
		{"", ""}:   "[[1]]",
		{"", noon}: "[[7]]",
		{"2026-03-01T12:07:00+02:00", "2026-03-01T11:00:00.000Z"}: "[[4]]",
		{"2026-02-28T11:59:00Z", noon}:                            "error",
		{noon, noon}:                                              "error",
		{"yesterday", ""}:                                         "error",
	} {
		if got := answer(t, store, Request{SQL: "select count() from logs", Start: window[0], End: window[1]}); got != want {
			t.Errorf("%q: got %s, want %s", window, got, want)
		}
	}
}

func TestTheOlderDialect(t *testing.T) {
	const sql = `select edge_logs.timestamp, identifier, req.method, response.status_code from edge_logs
		cross join unnest(metadata) as m cross join unnest(m.request) as req cross join unnest(m.response) as response
		where response.status_code >= 400`
	result, err := Run(t.Context(), fixture(t), Request{SQL: sql, End: noon, BigQuery: true})
	const want = `[{"timestamp":"2026-03-01T10:07:00.000000","identifier":null,"method":"POST","status_code":403}]`
	if err != nil || string(result.Objects()) != want {
		t.Errorf("got %v, %v", result, err)
	}
}

func FuzzRun(f *testing.F) {
	store := fixture(f)
	for _, c := range recorded(f) {
		f.Add(c[0], false)
	}
	f.Fuzz(func(t *testing.T, sql string, bigQuery bool) {
		result, err := Run(t.Context(), store, Request{SQL: sql, End: noon, BigQuery: bigQuery})
		if err == nil && !json.Valid(result.Objects()) {
			t.Errorf("%s gives %s", sql, result.Objects())
		}
	})
}
