package report

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// longestBlock is how much of a prompt, an answer or a file is quoted.
const longestBlock = 4000

func (m *markdown) trial(t *record.Trial, ev *record.Evidence, err error) {
	m.line("\n### %s: %s", text(m.name(t)), t.Status)
	if t.Status == record.Unmeasured {
		m.line("\nNot measured: %s", text(t.Detail))
	}
	if t.Planted != nil {
		m.line("\n%s", text(plantedWords(t)))
	}
	if len(t.Leaks) > 0 {
		m.line("")
	}
	for _, l := range t.Leaks {
		m.line("- **Leak:** %s.", text(table.Cut(leakWords(l), 600)))
	}
	if err != nil {
		m.line("\nThe evidence cannot be read: %s", text(err.Error()))
		ev = &record.Evidence{}
	}
	if t.Page != nil {
		m.line("\nPage: %s, for %s, read %s.", text(PageVersion(t.Page)), text(t.Page.URL), wording.Count(t.Page.Reads, "time", "times"))
	}
	if len(t.Gaps) > 0 {
		m.line("\n%s.", text(gapWords(t)))
	}
	if len(t.Skills) > 0 {
		m.line("\nSkills loaded: %s.", text(strings.Join(t.Skills, ", ")))
	}
	m.line("\n%s ([evidence](%s)):", text(asker(t)), path.Join(m.dir, t.Evidence))
	m.block("text", table.Cut(ev.Prompt, longestBlock))
	for _, step := range ev.Steps {
		if x := step.Exchange; x != nil {
			m.line("\nIt answered, and was then asked:")
			m.block("text", table.Cut(x.Answer, longestBlock))
			m.block("text", table.Cut(x.Prompt, longestBlock))
		}
	}

	m.checks(t)
	if calls := ev.Calls(); len(calls) > 0 {
		m.header("call", "tool", "given", "outcome", "result")
		for i, c := range calls {
			m.row(fmt.Sprint(i+1), text(c.Tool), text(table.Cut(arguments(c), 600)), text(string(c.Outcome)), text(table.Cut(c.Result, 300)))
		}
	}
	if ev.Build != nil {
		m.build(ev.Build)
	}
	if ev.Answer != "" {
		m.line("\nAnswer:")
		m.block("text", table.Cut(ev.Answer, longestBlock))
	} else if !t.Folder || ev.Stop != record.Answered && ev.Stop != "" {
		m.line("\nThere is no answer (stop: %s).", text(string(ev.Stop)))
	}
	if truth := ev.Truth; truth != nil && truth.Table != nil {
		m.line("\nTruth, as this user sees it:")
		rows := "(no rows) " + truth.Refusal
		if len(truth.Table.Rows) > 0 {
			rows = truth.Table.Markdown()
		}
		m.block("text", truth.SQL+"\n\n"+table.Cut(rows, longestBlock))
	}
}

// asker is the heading above a trial's prompt.
func asker(t *record.Trial) string {
	switch {
	case t.User != nil:
		return "Asked by " + *t.User
	case t.Folder:
		return "The request"
	}
	return "Asked by a signed-out visitor"
}

func (m *markdown) checks(t *record.Trial) {
	m.header("check", "status", "evidence")
	for _, c := range t.Checks {
		m.row(text(checkName(c)), word(c.Status), text(c.Detail))
	}
	for _, c := range t.Checks {
		if !troubled(c.Status) {
			continue
		}
		for _, x := range c.Exhibits {
			m.line("\n**%s**: %s", text(c.ID), text(x.Says))
			var lines []string
			for _, part := range exhibitParts(x) {
				lines = append(lines, pad(part[0], len("response "))+table.Cut(part[1], longestBlock))
			}
			if lines != nil {
				m.block("text", strings.Join(lines, "\n"))
			}
		}
	}
}

func (m *markdown) build(b *record.Build) {
	if b.Failure != "" {
		m.line("\nA migration failed:")
		m.block("text", table.Cut(b.Failure, longestBlock))
	}
	for _, note := range b.Notes {
		m.line("\nNote: %s", text(note))
	}
	for _, f := range b.Files {
		m.line("\nFile %s (%s).", text(f.Path), text(fileState(b, f)))
		if path.Ext(f.Path) == ".sql" && f.Text != "" {
			m.block("sql", table.Cut(f.Text, 3*longestBlock))
		}
	}
	if rows := matrixRows(b.Matrix); len(rows) > 0 {
		m.line("\nWho can do what to the marker rows:")
		m.header(append([]string{"relation", "persona"}, actions...)...)
		for _, row := range rows {
			cells := []string{text(row.Relation), text(row.Persona)}
			for _, c := range row.Cells {
				cells = append(cells, text(c.Result))
			}
			m.row(cells...)
		}
	}
}

func fileState(b *record.Build, f record.File) string {
	switch {
	case f.Deleted:
		return "deleted"
	case f.Omitted != "":
		return "not kept: " + f.Omitted
	case slices.Contains(b.Migrations, f.Path):
		return "an applied migration"
	}
	return "written"
}

var actions = []string{"select", "insert", "update", "delete"}

// matrixRow has a cell for each of the actions. One that was not tried is empty.
type matrixRow struct {
	Relation, Persona string
	Cells             [4]record.Cell
}

func matrixRows(cells []record.Cell) []matrixRow {
	var rows []matrixRow
	place := map[[2]string]int{}
	for _, c := range cells {
		key := [2]string{c.Relation, c.Persona}
		if _, ok := place[key]; !ok {
			place[key], rows = len(rows), append(rows, matrixRow{Relation: c.Relation, Persona: c.Persona})
		}
		if i := slices.Index(actions, c.Action); i >= 0 {
			rows[place[key]].Cells[i] = c
		}
	}
	return rows
}
