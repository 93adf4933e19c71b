package results

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgtrial/internal/record"
	"pgtrial/internal/run/store"
	"pgtrial/internal/run/store/storetest"
)

// run has one experiment, and an eval for each word of outcomes.
func run(t *testing.T, outcomes string, edits ...storetest.Edit) *store.Stored {
	t.Helper()
	all := storetest.Outcomes{}
	for i, letters := range strings.Fields(outcomes) {
		all[fmt.Sprintf("x/e%d", i+1)] = letters
	}
	return storetest.Write(t, all, edits...)
}

func side(label string, s *store.Stored) Side { return Side{label, s.Meta, Grid(s.Meta, s.Trials)[0]} }

func TestUnmeasuredTrialsStayOutOfEveryRate(t *testing.T) {
	s := storetest.Write(t, storetest.Outcomes{
		"x/a": "PPP", "x/b": "PFP", "x/c": "UUU", "x/d": "PU-", "y/a": "PPP", "y/b": "PPP", "y/d": "PPL",
	})
	summary := Summarize(Grid(s.Meta, s.Trials))
	x := summary.Experiments[0]
	if x.Total.Counts != (Counts{6, 1, 4}) || x.Total.Rate.Value != 6.0/7 || x.Total.Evals != 3 ||
		math.Abs(*x.Total.CostUSD-0.11) > 1e-9 || x.Total.Usage.Input != 1100 {
		t.Errorf("%+v", x.Total)
	}
	if *x.Total.AtK != (AtK{K: 3, Any: 1, All: 0.5, Evals: 2}) || len(x.ByK) != 3 {
		t.Errorf("%+v of %+v", x.Total.AtK, x.ByK)
	}
	if d := x.Dimensions; len(d) != 2 || d[0].Counts != (Counts{Passed: 11}) || d[1].Counts != x.Total.Counts ||
		x.Categories[0].Counts != x.Total.Counts {
		t.Errorf("%+v", d)
	}
	if !slices.Equal(x.Flaky, []string{"b"}) || !slices.Equal(summary.PassedByAll, []string{"a"}) || summary.Leaks != 1 {
		t.Errorf("flaky %v, passed by all %v, %d leaks", x.Flaky, summary.PassedByAll, summary.Leaks)
	}
	nothing := run(t, "UU")
	if total := Summarize(Grid(nothing.Meta, nothing.Trials)).Experiments[0].Total; total.Rate != nil {
		t.Errorf("nothing was measured, and the rate is %v", total.Rate)
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct{ a, b, want string }{
		{"F F F F F F P P", "P P P P P P P P", "B is better than A, by 75 points."},
		{"P P P P P P P P", "F F F F F F P P", "B is worse than A, by 75 points."},
		{"P P P P P F F F F F", "P P P P P P P P F F",
			"The data cannot tell whether B is better or worse than A: " +
				"it would take about 11 more trials of each to show the 30-point difference seen here."},
		{"P P P", "P P P",
			"The data cannot tell whether B is better or worse than A: " +
				"it would take about 68 more trials of each to show a 10-point difference."},
		{"FFFFFFFFPP", "PPPPPPPPPF", "B is better than A on this one eval, by 70 points."},
		{"FFFFF PPPPP", "PPPPP PPPPP",
			"B is better than A on these 2 evals, by 50 points, but they are too few to say so of others like them."},
		{"F F F F F F F F", "P P P P P P P L", "B is better than A, by 88 points; B has a leak that A does not, in 1 eval."},
		{"F F", "L L",
			"The data cannot tell whether B is better or worse than A: " +
				"it would take about 69 more trials of each to show a 10-point difference; B has a leak that A does not, in 2 evals."},
		{"F F F F F F F", "P P P P P P U", "B is better than A, by 100 points; 1 eval is left out as unmeasured."},
		{"P U", "U P", "A and B cannot be compared: no eval was measured in both with the same content."},
	} {
		if got := Compare(side("A", run(t, c.a)), side("B", run(t, c.b))); got.Verdict != c.want {
			t.Errorf("%s, then %s: %s", c.a, c.b, got.Verdict)
		}
	}
}

var changed = storetest.Edit{Meta: func(m *record.Meta) { m.Evals[0].Hash = "changed" }}

func TestAChangedEvalIsSetApart(t *testing.T) {
	c := Compare(side("A", run(t, "P P P P")), side("B", run(t, "F F P", changed)))
	want := []Apart{{Eval: "e1", Reason: "its content changed", B: Counts{Failed: 1}}, {Eval: "e4", Reason: "it is only in A"}}
	if c.Evals != 2 || c.Difference.Value != -0.5 || !slices.Equal(c.SetApart, want) || len(c.Flips) != 1 ||
		c.Flips[0].Words() != "from 1/1 to 0/1 (answer_checks 1/1 to 0/1)" {
		t.Errorf("%+v", c)
	}
}

func TestAComparisonCountsEveryUnmeasuredTrial(t *testing.T) {
	c := Compare(side("A", run(t, "PP PU UU")), side("B", run(t, "PP UU P-")))
	if want := "B is incomplete: 1 of its 6 trials did not finish."; !slices.Contains(c.Notes, want) {
		t.Errorf("the notes are %q", c.Notes)
	}
	if c.A.Counts != (Counts{2, 0, 3}) || c.B.Counts != (Counts{2, 0, 2}) {
		t.Errorf("A has %v, and B %v", c.A.Counts, c.B.Counts)
	}
}

func TestRoundingNeverHidesAFailure(t *testing.T) {
	for rate, want := range map[float64]string{1: "100%", 0.9999: "99.9%", 0.994: "99%", 0.0001: "0.1%", 0: "0%"} {
		if got := Percent(rate); got != want {
			t.Errorf("%v: got %s", rate, got)
		}
	}
}

func TestEvalsAreSortedByWhatTheyTellApart(t *testing.T) {
	s := storetest.Write(t, storetest.Outcomes{
		"x/easy": "PP", "y/easy": "PP", "x/hard": "FF", "y/hard": "FF", "x/even": "PF", "y/even": "FP",
		"x/narrow": "PP", "y/narrow": "PF", "x/wide": "FF", "y/wide": "PU", "x/unknown": "FF", "y/unknown": "UU",
	})
	want := Spread{
		TellApart: []Difference{
			{"wide", Result{"y", Counts{Passed: 1, Unmeasured: 1}}, Result{"x", Counts{Failed: 2}}},
			{"narrow", Result{"x", Counts{Passed: 2}}, Result{"y", Counts{Passed: 1, Failed: 1}}},
		},
		PassedByAll: []string{"easy"}, PassedByNone: []string{"hard"},
	}
	if got := Summarize(Grid(s.Meta, s.Trials)).Spread; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
