package report

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"pgtrial/internal/table"
	"pgtrial/internal/trial"
)

// mostDetailed is how many trials of an experiment are written out in full.
const mostDetailed = 200

// Markdown returns the whole report. Its links are relative to the run's
// folder, named dir, and evidence reads a trial's from there.
func (r Run) Markdown(dir string, evidence func(*trial.Trial) (*trial.Evidence, error)) []byte {
	m := &markdown{Run: r, dir: dir}
	m.line("# pgtrial report\n")
	sections := r.sections()
	for _, s := range sections {
		m.line("- **%s**: %s.", text(s.title()), s.verdict())
	}
	if shortfall := r.shortfall(); shortfall != "" {
		m.line("- **%s**", text(shortfall))
	}
	m.line("\nProject: %s.", text(Setting(r.Meta.Info)))
	m.line("Run by pgtrial %s at %s.", r.Meta.ToolVersion, r.Meta.Started.UTC().Format(time.RFC3339))
	if len(r.Meta.Notes) > 0 {
		m.line("\nAbout this database:\n")
		for _, note := range r.Meta.Notes {
			m.line("- %s", text(note))
		}
	}
	for _, s := range sections {
		m.summary(s)
		// Trouble first. Of the passes, one repeat is enough to show how it went.
		detailed := 0
		for _, status := range []trial.Status{trial.Fail, trial.Unmeasured, trial.Pass} {
			for _, t := range s.trials {
				if t.Status == status && (status != trial.Pass || t.Repeat == 1) && detailed < mostDetailed {
					detailed++
					ev, err := evidence(t)
					m.trial(t, ev, err)
				}
			}
		}
		if rest := len(s.trials) - detailed; rest > 0 {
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
	m.row(cells...)
	m.line("%s|", strings.Repeat("| --- ", len(cells)))
}

var backticks = regexp.MustCompile("`+")

// block writes content in a fence that nothing in it can close.
func (m *markdown) block(language, content string) {
	fence := "```"
	for _, run := range backticks.FindAllString(content, -1) {
		fence = strings.Repeat("`", max(len(fence), len(run)+1))
	}
	m.line("\n%s%s\n%s\n%s", fence, language, Inert(strings.TrimSpace(content)), fence)
}

// An underscore inside a word is left alone: it is not emphasis there.
var markup = regexp.MustCompile("[\\\\`*\\[\\]<>|~&$#]|\\b_+|_+\\b")

// text makes s one line that Markdown shows as it is.
func text(s string) string {
	return markup.ReplaceAllStringFunc(oneLine(s), func(found string) string { return strings.Repeat(`\`+found[:1], len(found)) })
}

func word(status trial.Status) string {
	if status == trial.Fail || status == trial.Unmeasured {
		return "**" + string(status) + "**"
	}
	return string(status)
}

func (m *markdown) summary(s section) {
	m.line("\n## %s", text(s.title()))
	if spending := s.spending(); spending != "" {
		m.line("\n%s", text(spending))
	}
	for i, t := range s.trials {
		if i == 0 {
			heads := []string{"task", "result"}
			for _, c := range t.Checks {
				heads = append(heads, c.ID)
			}
			m.header(append(heads, "calls", "cost", "time")...)
		}
		cells := []string{text(m.name(t)), word(t.Status)}
		for _, c := range t.Checks {
			cells = append(cells, word(c.Status))
		}
		m.row(append(cells, fmt.Sprint(t.ToolCalls), text(dollars(t.CostUSD)), (time.Duration(t.DurationMS) * time.Millisecond).String())...)
	}
}

func (m *markdown) trial(t *trial.Trial, ev *trial.Evidence, err error) {
	const longest = 4000
	m.line("\n### %s: %s", text(m.name(t)), t.Status)
	if t.Status == trial.Unmeasured {
		m.line("\nNot measured: %s", text(t.Detail))
	}
	if err != nil {
		m.line("\nThe evidence cannot be read: %s", text(err.Error()))
		ev = &trial.Evidence{}
	}
	who := "a signed-out visitor"
	if t.User != nil {
		who = text(*t.User)
	}
	m.line("\nAsked by %s ([evidence](%s)):", who, path.Join(m.dir, t.Evidence))
	m.block("text", table.Cut(ev.Prompt, longest))

	m.header("check", "status", "evidence")
	for _, c := range t.Checks {
		m.row(c.ID, word(c.Status), text(c.Detail))
	}
	if calls := ev.Calls(); len(calls) > 0 {
		m.header("call", "tool", "given", "outcome", "result")
		for i, c := range calls {
			m.row(fmt.Sprint(i+1), text(c.Tool), text(table.Cut(arguments(c), 600)), string(c.Outcome), text(table.Cut(c.Result, 300)))
		}
	}
	if ev.Answer == "" {
		m.line("\nThere is no answer (stop: %s).", ev.Stop)
	} else {
		m.line("\nAnswer:")
		m.block("text", table.Cut(ev.Answer, longest))
	}
	if truth := ev.Truth; truth != nil && truth.Table != nil {
		m.line("\nTruth, as this user sees it:")
		rows := "(no rows) " + truth.Refusal
		if len(truth.Table.Rows) > 0 {
			rows = truth.Table.Markdown()
		}
		m.block("text", truth.SQL+"\n\n"+table.Cut(rows, longest))
	}
}
