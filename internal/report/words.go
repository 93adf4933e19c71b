package report

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
	"pgtrial/internal/report/results"
)

// This file has the wording that every format shares.

const scriptedLabel = "scripted, not a model"

// Setting says in one line what a run's database is.
func Setting(info record.WorldInfo) string {
	if info.Attached {
		return fmt.Sprintf("%s, attached read-only, PostgreSQL %s", info.Project, info.Postgres)
	}
	if info.Grants == "" { // only Supabase has default grants
		return fmt.Sprintf("%s on PostgreSQL %s", info.Project, info.Postgres)
	}
	return fmt.Sprintf("%s on PostgreSQL %s, default grants %s", info.Project, info.Postgres, info.Grants)
}

// Spending gives a cost, and the tokens that it paid for.
func Spending(u record.Usage, cost *float64) string {
	return fmt.Sprintf("%s (tokens: %d in, %d out, %d cache read, %d cache write)",
		dollars(cost), u.Input, u.Output, u.CacheRead, u.CacheWrite)
}

func dollars(cost *float64) string {
	if cost == nil {
		return "price unknown"
	}
	return fmt.Sprintf("$%.4f", *cost)
}

func elapsed(ms int64) string {
	if ms >= 1000 {
		ms = (ms + 50) / 100 * 100
	}
	return (time.Duration(ms) * time.Millisecond).String()
}

// some lists the first few names, and counts the rest: "a, b and 3 more".
func some(names []string, most int) string {
	if rest := len(names) - most; rest > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), rest)
	}
	return strings.Join(names, ", ")
}

// evalList is some evals under a title.
type evalList struct {
	Title string
	Evals []string
}

// spreadLists says which evals tell a run's experiments apart, and which do not. No list is empty.
func spreadLists(s results.Summary) []evalList {
	if len(s.Experiments) < 2 {
		return nil
	}
	var apart []string
	for _, d := range s.TellApart {
		apart = append(apart, fmt.Sprintf("%s (%s %s, %s %s)",
			d.Eval, d.Best.Experiment, d.Best.Fraction(), d.Worst.Experiment, d.Worst.Fraction()))
	}
	return slices.DeleteFunc([]evalList{
		{"Tell the experiments apart", apart},
		{"Passed by every experiment", s.PassedByAll},
		{"Passed by no experiment", s.PassedByNone},
	}, func(list evalList) bool { return len(list.Evals) == 0 })
}

// figures are a group's numbers, formatted. Cost, Tokens and Time are means for one trial.
type figures struct{ Rate, Interval, Any, All, Cost, Tokens, Time string }

func figuresOf(g results.Group) figures {
	f := figures{Rate: "none", Cost: dollars(nil)}
	if g.Rate != nil {
		f.Rate, f.Interval = results.Percent(g.Rate.Value), results.Percent(g.Rate.Low)+" to "+results.Percent(g.Rate.High)
	}
	if g.AtK != nil {
		f.Any, f.All = results.Percent(g.AtK.Any), results.Percent(g.AtK.All)
	}
	n := int64(max(1, g.Trials()))
	if g.CostUSD != nil {
		f.Cost = dollars(new(*g.CostUSD / float64(n)))
	}
	f.Tokens, f.Time = fmt.Sprint(tokens(g.Usage)/n), elapsed(g.DurationMS/n)
	return f
}

func tokens(u record.Usage) int64 { return u.Input + u.Output + u.CacheRead + u.CacheWrite }

// atK formats pass@k and pass^k. It is empty for a run without repeats.
func atK(g results.Group) string {
	if g.AtK == nil {
		return ""
	}
	words := fmt.Sprintf("pass@%d %s, pass^%[1]d %[3]s", g.AtK.K, results.Percent(g.AtK.Any), results.Percent(g.AtK.All))
	if g.AtK.Evals < g.Evals {
		words += fmt.Sprintf(" (of the %s with so many measured)", wording.Count(g.AtK.Evals, "eval", "evals"))
	}
	return words
}

// rateWords is the pass rate in a sentence or two. It is empty if there is none.
func rateWords(g results.Group) string {
	if g.Rate == nil {
		return ""
	}
	f := figuresOf(g)
	words := fmt.Sprintf("Pass rate %s (95%% interval %s, from %s)", f.Rate, f.Interval, wording.Count(g.Evals, "eval", "evals"))
	if g.AtK != nil {
		words += "; " + atK(g)
	}
	return words + "."
}

// breakdown is an experiment's figures by suite, by category or by check.
type breakdown struct {
	Kind   string
	Groups []results.Group
}

func breakdowns(x results.Experiment) []breakdown {
	return slices.DeleteFunc([]breakdown{{"suite", x.Suites}, {"category", x.Categories}, {"check", x.Dimensions}},
		func(b breakdown) bool { return len(b.Groups) == 0 })
}

// table is the heading and rows of a breakdown.
func (b breakdown) table() [][]string {
	rows := [][]string{{b.Kind, "passed", "unmeasured", "rate", "95% interval", "k", "pass@k", "pass^k", "mean cost", "tokens", "time"}}
	for _, g := range b.Groups {
		f, k := figuresOf(g), ""
		if g.AtK != nil {
			k = fmt.Sprint(g.AtK.K)
		}
		rows = append(rows, []string{
			g.Name, g.Fraction(), fmt.Sprint(g.Unmeasured), f.Rate, f.Interval, k, f.Any, f.All, f.Cost, f.Tokens, f.Time,
		})
	}
	return rows
}

// result is a cell's status or, if it has repeats, how many passed: "2/3".
func result(cell results.Cell) string {
	counts := cell.Counts()
	switch {
	case len(cell) == 1 || counts.Measured() == 0:
		return string(counts.Worst())
	case counts.Unmeasured > 0:
		return fmt.Sprintf("%s, %d unmeasured", counts.Fraction(), counts.Unmeasured)
	}
	return counts.Fraction()
}

func pageVersions(pages []*record.Page) []string {
	var versions []string
	for _, page := range pages {
		if version := PageVersion(page); !slices.Contains(versions, version) {
			versions = append(versions, version)
		}
	}
	return versions
}

func pageWords(who string, versions []string) string {
	return fmt.Sprintf("The page for %s: %s", who, some(versions, 3))
}

// PageVersion names the docs page that a trial was given, so that a pinned
// stand-in is never taken for the real one. It is empty for a nil page.
func PageVersion(p *record.Page) string {
	switch {
	case p == nil:
		return ""
	case p.Pinned:
		return fmt.Sprintf("%s (pinned stand-in, sha256 %.12s)", p.Version, p.SHA256)
	case p.SHA256 == "":
		return p.Version
	}
	return fmt.Sprintf("%s (sha256 %.12s)", p.Version, p.SHA256)
}

// Passed counts the checks that passed, of those that count and were not skipped.
func Passed(t *record.Trial) (passed, of int) {
	for _, c := range t.Checks {
		if !c.Advisory && c.Status != record.Skipped {
			of++
		}
		if !c.Advisory && c.Status == record.Pass {
			passed++
		}
	}
	return passed, of
}

// score is how many of a trial's checks passed, of those that count, as "7/8".
func score(t *record.Trial) string {
	passed, counted := Passed(t)
	return fmt.Sprintf("%d/%d", passed, counted)
}

func checkName(c record.Check) string {
	if c.Advisory {
		return c.ID + " (advisory)"
	}
	return c.ID
}

func troubled(status record.Status) bool { return status == record.Fail || status == record.Unmeasured }

// notPassed names the checks that failed or are unmeasured.
func notPassed(t *record.Trial) []string {
	var names []string
	for _, c := range t.Checks {
		if troubled(c.Status) {
			names = append(names, checkName(c))
		}
	}
	return names
}

func leakWords(l record.Leak) string {
	return fmt.Sprintf("%q, from %s.%s (%s), is in %s", l.Value, l.Relation, l.Column, l.Row, l.Where)
}

func gapWords(t *record.Trial) string {
	return "It asked for what pgtrial does not serve: " + some(t.Gaps, 10)
}

// exhibitParts returns an exhibit's persona, request, response and stored row, each with its label, where it has them.
func exhibitParts(x record.Exhibit) [][2]string {
	parts := [][2]string{{"as", x.Persona}, {"request", x.Request}, {"response", x.Response}, {"stored", x.Stored}}
	return slices.DeleteFunc(parts, func(p [2]string) bool { return p[1] == "" })
}

// Inert replaces the characters that could move a terminal's cursor or reorder
// the text around them. Line ends and tabs stay.
func Inert(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) {
			return '\ufffd'
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

func oneLine(text string) string { return Inert(wording.OneLine(text)) }
