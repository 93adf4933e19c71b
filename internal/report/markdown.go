package report

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
	"pgtrial/internal/report/results"
)

// mostDetailed is how many trials of an experiment are written out in full.
const mostDetailed = 200

// Markdown returns the whole report. dir is the name of the run's folder, for links, and evidence reads a trial's evidence.
func (r Run) Markdown(dir string, evidence func(*record.Trial) (*record.Evidence, error)) []byte {
	m := &markdown{Run: r, dir: dir}
	m.line("# pgtrial report\n")
	for _, s := range r.sections {
		m.line("- **%s**: %s. %s", text(s.title()), s.Total.Counts, text(rateWords(s.Total)))
	}
	m.caveats()
	m.remarks()
	m.line("\nProject: %s.", text(Setting(r.Meta.WorldInfo)))
	m.line("Run by pgtrial %s at %s.", text(r.Meta.ToolVersion), r.Meta.Started.UTC().Format(time.RFC3339))
	if len(r.Meta.Notes) > 0 {
		m.line("\nAbout this database:\n")
		for _, note := range r.Meta.Notes {
			m.line("- %s", text(note))
		}
	}
	for _, s := range r.sections {
		m.section(s)
		// Failures come first. Of the passes, one repeat is enough to show what the agent did.
		trials, detailed := s.column.Trials(), 0
		for _, status := range []record.Status{record.Fail, record.Unmeasured, record.Pass} {
			for _, t := range trials {
				if t.Status == status && (status != record.Pass || t.Repeat == 1) && detailed < mostDetailed {
					detailed++
					ev, err := evidence(t)
					m.trial(t, ev, err)
				}
			}
		}
		if rest := len(trials) - detailed; rest > 0 {
			m.line("\nThe evidence of the other %d trials is in the run's folder.", rest)
		}
	}
	return m.Bytes()
}

type markdown struct {
	Run
	bytes.Buffer
	dir string
}

func (m *markdown) line(format string, args ...any) { fmt.Fprintf(m, format+"\n", args...) }

func (m *markdown) row(cells ...string) { m.line("| %s |", strings.Join(cells, " | ")) }

func (m *markdown) header(cells ...string) {
	m.line("")
	m.row(texts(cells)...)
	m.line("%s|", strings.Repeat("| --- ", len(cells)))
}

var backticks = regexp.MustCompile("`+")

// fenceFor returns backticks that nothing in content can close.
func fenceFor(content string, least int) string {
	for _, run := range backticks.FindAllString(content, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func (m *markdown) block(language, content string) {
	fence := fenceFor(content, 3)
	m.line("\n%s%s\n%s\n%s", fence, language, Inert(strings.TrimSpace(content)), fence)
}

// An underscore inside a word is left alone: it is not emphasis there.
var markup = regexp.MustCompile("[\\\\`*\\[\\]<>|~&$#]|\\b_+|_+\\b")

// text escapes s, on one line, so that Markdown shows it literally.
func text(s string) string {
	return markup.ReplaceAllStringFunc(oneLine(s), func(found string) string { return strings.Repeat(`\`+found[:1], len(found)) })
}

// code is like text, for what an agent or a row said: within a code span, GitHub turns no address
// into a link and no @name into a mention. Do not use it in a table's cell.
func code(s string) string {
	s = oneLine(s)
	fence := fenceFor(s, 1)
	return fence + " " + s + " " + fence
}

func word(status record.Status) string { return stressed(status, string(status)) }

func stressed(status record.Status, words string) string {
	if troubled(status) {
		return "**" + words + "**"
	}
	return words
}

func (m *markdown) section(s section) {
	m.line("\n## %s", text(s.title()))
	if spending := s.spending(); spending != "" {
		m.line("\n%s", text(spending))
	}
	for _, by := range breakdowns(s.Experiment) {
		if len(by.Groups) > 1 {
			m.table(by.table())
		}
	}
	if rows := plantedTable(s.Experiment); rows != nil {
		m.table(rows)
	}
	spent := func(cell results.Cell) []string {
		calls, cost, ms := 0, new(0.0), int64(0)
		for _, t := range cell {
			calls, cost, ms = calls+t.ToolCalls, record.AddCost(cost, t.CostUSD), ms+t.DurationMS
		}
		return []string{fmt.Sprint(calls), text(dollars(cost)), elapsed(ms)}
	}
	lead := func(cell results.Cell) []string {
		return []string{text(cell[0].Eval), stressed(cell.Counts().Worst(), result(cell))}
	}
	tasks, folders := s.kinds()
	ids := slices.Concat(tasks...).CheckIDs()
	for i, cell := range tasks {
		if i == 0 {
			m.header(slices.Concat([]string{"task", "result"}, ids, []string{"calls", "cost", "time"})...)
		}
		cells := lead(cell)
		for _, id := range ids {
			cells = append(cells, word(cell.Check(id).Worst()))
		}
		m.row(append(cells, spent(cell)...)...)
	}
	for i, cell := range folders {
		if i == 0 {
			m.header("eval", "result", "checks", "not passed", "page", "calls", "cost", "time")
		}
		t := worst(cell)
		m.row(slices.Concat(lead(cell), []string{
			score(t), text(strings.Join(notPassed(t), ", ")), text(PageVersion(t.Page)),
		}, spent(cell))...)
	}
}

// table writes plain text, with the first row as its heading.
func (m *markdown) table(rows [][]string) {
	m.header(rows[0]...)
	for _, row := range rows[1:] {
		m.row(texts(row)...)
	}
}

func texts(cells []string) []string {
	escaped := make([]string, len(cells))
	for i, cell := range cells {
		escaped[i] = text(cell)
	}
	return escaped
}

// mostItems bounds a list in a summary.
const mostItems = 10

// list writes the first items, which are Markdown, and counts the rest.
func (m *markdown) list(items []string) {
	for _, item := range wording.First(items, mostItems) {
		m.line("- %s", item)
	}
}

func (m *markdown) caveats() {
	for _, caveat := range m.Run.caveats() {
		m.line("\n**%s**", text(caveat))
	}
	if gate := m.Meta.Gate; gate != nil {
		m.line("\n**%s.**\n", gateWords(gate))
		m.list(texts(gate.Findings))
	}
}

func (m *markdown) remarks() {
	for _, x := range m.summary.Experiments {
		if len(x.Flaky) > 0 {
			m.line("\nFlaky for %s: %s.", text(x.Name), text(some(x.Flaky, mostItems)))
		}
	}
	for _, list := range spreadLists(m.summary) {
		m.line("\n%s: %s.", list.Title, text(some(list.Evals, mostItems)))
	}
}
