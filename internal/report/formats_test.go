package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"pgtrial/internal/record"
	"pgtrial/internal/report/results"
	"pgtrial/internal/run/store"
	"pgtrial/internal/run/store/storetest"
)

func render(t *testing.T, s *store.Stored, format func(Run, io.Writer) error) string {
	t.Helper()
	var b strings.Builder
	if err := format(Of(s), &b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func terminal(r Run, w io.Writer) error { return r.Terminal(w, Style{}) }

func whole(r Run, w io.Writer) error {
	_, err := w.Write(r.Markdown("run", r.Evidence))
	return err
}

func selfComparison(r Run) results.Comparison {
	columns := results.Grid(r.Meta, r.Trials)
	return results.Compare(results.Side{Label: storetest.Markup, Meta: r.Meta, Column: columns[0]},
		results.Side{Label: "B", Meta: r.Meta, Column: columns[1]})
}

func TestMarkupStaysText(t *testing.T) {
	s := storetest.Hostile(t)
	markdowns := []string{
		render(t, s, whole), render(t, s, Run.ShortMarkdown), render(t, s, func(r Run, w io.Writer) error {
			return ComparisonMarkdown(w, selfComparison(r))
		}),
	}
	others := []string{
		render(t, s, terminal), render(t, s, Run.JUnit), render(t, s, Run.CSV),
		render(t, s, func(r Run, w io.Writer) error { return Comparison(w, selfComparison(r), Style{}) }),
	}
	for _, got := range slices.Concat(markdowns, others) {
		if !strings.Contains(got, "pwned") || strings.ContainsAny(got, "\x1b\x00\r\u202e") {
			t.Errorf("the text is missing, or has a control character:\n%q", got)
		}
	}

	gfm := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough),
		goldmark.WithRendererOptions(html.WithUnsafe()))
	for _, markdown := range markdowns {
		var b bytes.Buffer
		if err := gfm.Convert([]byte(markdown), &b); err != nil {
			t.Fatal(err)
		}
		if found := regexp.MustCompile(`<(img|script|del|em|a href="http|h1>pwned|td>cell|strong>bold)`).
			FindString(b.String()); found != "" {
			t.Errorf("%s came through:\n%s", found, markdown)
		}
	}

	rows, err := csv.NewReader(strings.NewReader(render(t, s, Run.CSV))).ReadAll()
	if err != nil || len(rows) != 1+len(s.Trials) ||
		slices.ContainsFunc(slices.Concat(rows...), func(cell string) bool { return strings.HasPrefix(cell, "=") }) {
		t.Errorf("%v, or a formula in %q", err, rows)
	}
	if err := xml.Unmarshal([]byte(render(t, s, Run.JUnit)), new(any)); err != nil {
		t.Error(err)
	}
	if page := render(t, s, Run.HTML); strings.Contains(page, "<img") || strings.Count(page, "</script>") != 2 {
		t.Errorf("markup came through:\n%s", page)
	}
}

func TestNoCellIsAFormula(t *testing.T) {
	for cell, want := range map[string]string{
		"=1": "'=1", "-1": "'-1", "a;=1;@b": "a;'=1;'@b", `a;"=1"`: `a;'"=1"`, "a = 1; b": "a = 1; b",
	} {
		if got := notFormula(cell); got != want {
			t.Errorf("%s: got %s", cell, got)
		}
	}
}

var mixed = storetest.Outcomes{
	"x/steady": "PPP", "x/flaky": "PFP", "x/leaky": "FLU", "y/steady": "PPP", "y/flaky": "PPP", "y/leaky": "PP-",
}

func TestRepeatsAreSummedUp(t *testing.T) {
	s := storetest.Write(t, mixed, storetest.Edit{Trial: func(t *record.Trial, _ *record.Evidence) {
		if t.Eval == "flaky" {
			t.Sandbox, t.Gaps = "none", []string{"supabase functions serve"}
		}
	}})
	for _, format := range []func(Run, io.Writer) error{terminal, whole, Run.ShortMarkdown, Run.HTML} {
		mustHave(t, render(t, s, format), scriptedLabel, "pass^3", "Flaky", "Passed by every experiment",
			"Tell the experiments apart", "Incomplete: 1 of 18",
			"Migration downtime", "Not confined: 6 trials", "does not serve")
	}
	mustHave(t, render(t, s, terminal), "leaky   0/2, 1 unmeasured",
		"pass@3 100%, pass^3 50% (of the 2 evals with so many measured)",
		"5 passed, 3 failed, 1 unmeasured.", "✗ leaky #2\n    LEAK", "Flaky: flaky.", "every experiment: steady.")
	mustHave(t, render(t, s, Run.ShortMarkdown), "## ✗ pgtrial: 3 of 18 trials failed (no verdict on 2), and 1 leaked data")
}

func TestTheHeadlineNeverPassesWhatWasNotMeasured(t *testing.T) {
	for outcomes, want := range map[string]string{
		"PP": "✓ pgtrial: All 2 trials passed", "PU": "? pgtrial: No verdict on 1 of 2 trials",
		"P-": "? pgtrial: No verdict on 1 of 2 trials",
		"FU": "✗ pgtrial: 1 of 2 trials failed (no verdict on 1)", "-": "? pgtrial: The trial was not measured",
		"F": "✗ pgtrial: The trial failed",
	} {
		s := storetest.Write(t, storetest.Outcomes{"x/e": outcomes})
		mustHave(t, render(t, s, Run.ShortMarkdown), want)
		if page := render(t, s, Run.HTML); strings.Contains(page, "NaN") || strings.Contains(page, "Zgotmpl") {
			t.Errorf("%s:\n%s", outcomes, page)
		}
	}
}

func TestJUnitIsRedForAllThatDidNotPass(t *testing.T) {
	var got struct {
		Tests    int      `xml:"tests,attr"`
		Failures int      `xml:"failures,attr"`
		Errors   int      `xml:"errors,attr"`
		Failed   []string `xml:"testsuite>testcase>failure"`
		Errored  []string `xml:"testsuite>testcase>error"`
	}
	err := xml.Unmarshal([]byte(render(t, storetest.Write(t, mixed), Run.JUnit)), &got)
	if err != nil || got.Tests != 18 || got.Failures != 3 || len(got.Failed) != 3 || got.Errors != 2 || len(got.Errored) != 2 {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestBriefFitsAComment(t *testing.T) {
	s := storetest.Write(t, storetest.Outcomes{"x/e": "F"})
	for i := range 2000 {
		made, _ := storetest.Trial(record.Key{
			Eval: strings.Repeat("e", 50) + string(rune('一'+i)), Experiment: "x", Repeat: 1,
		}, rune("FL"[i%2]))
		made.Detail = strings.Repeat("long ", 1000)
		s.Trials, s.Meta.Evals = append(s.Trials, made), append(s.Meta.Evals, record.Eval{ID: made.Eval})
	}
	if got := render(t, s, Run.ShortMarkdown); len(got) > 10_000 || !strings.Contains(got, "- and 991 more") {
		t.Errorf("%d bytes:\n%.12000s", len(got), got)
	}
}

func TestATIF(t *testing.T) {
	s := storetest.Write(t, storetest.Outcomes{"x/e": "P"}, storetest.Edit{Trial: func(_ *record.Trial, ev *record.Evidence) {
		ev.System, ev.Answer, ev.Steps[1].Call.Result = "Be brief.", "Done.", "rows"
		ev.Steps = append(ev.Steps,
			record.Step{Exchange: &record.Exchange{Answer: "One.", Prompt: "More?"}},
			record.Step{Call: &record.ToolCall{Tool: "odd", Args: json.RawMessage(`"text"`)}})
	}})
	var got, want struct{ Steps any }
	const steps = `{"steps": [
		{"step_id": 1, "source": "system", "message": "Be brief."},
		{"step_id": 2, "source": "user", "message": "Which tickets are open?"},
		{"step_id": 3, "source": "agent", "model_name": "scripted", "message": "I will look.",
		 "tool_calls": [{"tool_call_id": "call_1", "function_name": "run_readonly_sql", "arguments": {"sql": "select id, title from tickets"}}],
		 "observation": {"results": [{"source_call_id": "call_1", "content": "rows"}]},
		 "metrics": {"prompt_tokens": 440, "completion_tokens": 20, "cached_tokens": 300, "cost_usd": 0.01, "extra": {"cache_creation_input_tokens": 40}}},
		{"step_id": 4, "source": "agent", "message": "One."},
		{"step_id": 5, "source": "user", "message": "More?"},
		{"step_id": 6, "source": "agent", "message": "",
		 "tool_calls": [{"tool_call_id": "call_2", "function_name": "odd", "arguments": {"input": "text"}}],
		 "observation": {"results": [{"source_call_id": "call_2", "content": ""}]}},
		{"step_id": 7, "source": "agent", "message": "Done."}]}`
	_, _ = json.Unmarshal([]byte(render(t, s, Run.ATIF)), &got), json.Unmarshal([]byte(steps), &want)
	if diff := cmp.Diff(want, got); diff != "" || want.Steps == nil {
		t.Error(diff)
	}
}
