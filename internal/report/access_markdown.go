package report

import (
	"fmt"
	"slices"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/record"
)

// Markdown is Terminal for a pull request or a page. It fits a comment, and says what it leaves out for that.
func (a Access) Markdown() string {
	m := &markdown{}
	m.line("# Who can do what\n\n%s", a.summary())
	open, shared, intended := a.split()
	m.abridged(len(open), commentBytes-15_000, func(i int) { m.finding(open[i]) }, func(i int) string {
		return fmt.Sprintf("%s %s: %s", open[i].Severity, code(open[i].ID), sentence(open[i].Sentences[0]))
	})
	list := func(heading string, n, limit int, item func(i int) string) {
		if n > 0 {
			m.line("\n## %s", heading)
			m.abridged(n, limit, nil, item)
		}
	}
	list("Intended", len(intended), commentBytes-10_000, func(i int) string {
		return code(intended[i].ID) + ": " + sentence(intended[i].Intended)
	})
	list("Shared, as the schema seems to intend", len(shared), commentBytes-7000, func(i int) string {
		return code(shared[i].ID) + ": " + sentence(shared[i].Says)
	})
	if !m.fits(commentBytes-5000, func() { a.markdownMatrix(m) }) {
		m.line("\nThe matrix is too large for a comment. `--format html` has it.")
	}
	notes := slices.Concat(a.gaps(), a.Notes)
	m.abridged(len(notes), commentBytes, nil, func(i int) string { return sentence(notes[i]) })
	return m.String()
}

func (m *markdown) finding(f audit.Finding) {
	m.line("\n## %s: %s\n", f.Severity, sentence(f.ID))
	for _, says := range f.Sentences {
		m.line("- %s", sentence(says))
	}
	if m.evidenceBlock(evidence(f)); f.Fix != "" {
		m.line("\nThis mends it:")
		m.block("sql", f.Fix)
	}
}

func (a Access) markdownMatrix(m *markdown) {
	if len(a.Cast) > 0 {
		m.line("\n## Personas")
		m.header("persona", "who it is")
	}
	for _, p := range a.Cast {
		m.row(sentence(p.Name), sentence(p.Is))
	}
	m.line("\n## The matrix\n")
	heads := []string{"relation", "action"}
	for _, persona := range a.Personas {
		heads = append(heads, sentence(persona))
	}
	m.row(heads...)
	m.row(slices.Repeat([]string{"---"}, len(heads))...)
	for i, name := range a.Relations {
		personas := a.row(i)
		for action := range personas[0] {
			cells := []string{map[int]string{0: sentence(name)}[action], personas[0][action].Action}
			for _, persona := range personas {
				c := persona[action]
				cells = append(cells, map[bool]string{true: "**" + c.Result + "**", false: c.Result}[a.color(c) == record.Fail])
			}
			m.row(cells...)
		}
	}
}
