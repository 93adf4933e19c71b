package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// Access presents an audit.
type Access struct{ *audit.Report }

// Faults counts the findings that are not intended, and that are more than a table nobody uses.
func (a Access) Faults() (n int) {
	for _, f := range a.Findings {
		if f.IsFault() {
			n++
		}
	}
	return n
}

// Unmeasured returns the cells that could not be tried.
func (a Access) Unmeasured() []record.Cell {
	return slices.DeleteFunc(slices.Clone(a.Cells), func(c record.Cell) bool { return c.Result != access.Unmeasured })
}

func (a Access) summary() string {
	open := len(slices.DeleteFunc(slices.Clone(a.Findings), func(f audit.Finding) bool { return f.Intended != "" }))
	text := fmt.Sprintf("Findings: %d", open)
	if intended := len(a.Findings) - open; intended > 0 {
		text += fmt.Sprintf(", and %d intended", intended)
	}
	return fmt.Sprintf("%s. Cells measured: %d of %d.", text, len(a.Cells)-len(a.Unmeasured()), len(a.Cells))
}

// row returns the four cells of each persona.
func (a Access) row(i int) (cells [][]record.Cell) {
	const actions = 4
	return slices.Collect(slices.Chunk(a.Cells[i*actions*len(a.Personas):][:actions*len(a.Personas)], actions))
}

// gaps words why cells are unmeasured, once for each relation and reason.
func (a Access) gaps() (lines []string) {
	var relations, reasons []string
	for _, c := range a.Unmeasured() {
		name, i := strings.TrimPrefix(c.Relation, "public."), slices.Index(reasons, c.Detail)
		if i < 0 {
			relations, reasons = append(relations, name), append(reasons, c.Detail)
		} else if !slices.Contains(strings.Split(relations[i], ", "), name) {
			relations[i] += ", " + name
		}
	}
	for i, reason := range reasons {
		lines = append(lines, table.Cut(relations[i], 120)+": "+table.Cut(reason, 300))
	}
	return lines
}

var accessColors = map[string]record.Status{
	access.All: record.Unmeasured, access.Some: record.Pass, access.None: record.Skipped, access.Unmeasured: record.Unmeasured,
}

// letter is an action's initial: a capital for all rows, and lower case for some.
func letter(c record.Cell) string {
	return map[string]string{
		access.All: strings.ToUpper(c.Action[:1]), access.Some: c.Action[:1], access.None: "·", access.Unmeasured: "?",
	}[c.Result]
}

// Terminal gives the findings, and then the matrix.
func (a Access) Terminal(style Style) string {
	var b strings.Builder
	abridged := false
	shown := map[audit.Kind]int{}
	for _, f := range a.Findings {
		if f.Intended != "" {
			fmt.Fprintf(&b, "\n%s\n", style.Paint(record.Skipped, oneLine("intended "+f.ID+": "+f.Intended)))
			continue
		}
		status := map[string]record.Status{
			"medium": record.Unmeasured, "low": record.Skipped, "high": record.Fail, "critical": record.Fail,
		}[f.Severity]
		heading := style.Paint(status, pad(f.Severity, len("critical"))) + " " + oneLine(f.ID)
		// One mistake is often made in every table.
		const mostInFull = 3
		if shown[f.Kind]++; shown[f.Kind] > mostInFull {
			fmt.Fprintf(&b, "%s%s: %s\n", map[int]string{mostInFull + 1: "\n"}[shown[f.Kind]], heading, oneLine(f.Sentences[0]))
			abridged = true
			continue
		}
		fmt.Fprintf(&b, "\n%s\n", heading)
		for _, sentence := range f.Sentences {
			fmt.Fprintf(&b, "    %s\n", oneLine(sentence))
		}
		for _, part := range exhibitParts(f.Exhibit) {
			fmt.Fprintf(&b, "    %s %s\n", style.Paint(record.Skipped, pad(part[0], len("response"))), oneLine(table.Cut(part[1], 300)))
		}
		for i, line := range strings.Split(f.Fix, "\n") {
			fmt.Fprintf(&b, "    %s %s\n", style.Paint(record.Skipped, pad(map[int]string{0: "fix"}[i], len("response"))), Inert(line))
		}
	}

	if abridged {
		fmt.Fprintf(&b, "\n%s\n", style.Paint(record.Skipped, "--format md has the request and the fix of every finding."))
	}

	width := 0
	for _, name := range a.Relations {
		width = max(width, utf8.RuneCountInString(oneLine(strings.TrimPrefix(name, "public.")))+2)
	}
	line := pad("", width)
	for _, persona := range a.Personas {
		line += pad(oneLine(persona), 4) + "  "
	}
	fmt.Fprintf(&b, "\n%s\n", strings.TrimRight(line, " "))
	for i, name := range a.Relations {
		line = pad(oneLine(strings.TrimPrefix(name, "public.")), width)
		for j, cells := range a.row(i) {
			for _, c := range cells {
				line += style.Paint(a.color(c), letter(c))
			}
			line += pad("", max(0, utf8.RuneCountInString(oneLine(a.Personas[j]))-4)+2)
		}
		fmt.Fprintln(&b, strings.TrimRight(line, " "))
	}
	fmt.Fprintf(&b, "\n%s\n\n",
		style.Paint(record.Skipped, "S I U D: select, insert, update, delete all rows   s i u d: some rows   · none   ? unmeasured"))
	for _, gap := range a.gaps() {
		fmt.Fprintf(&b, "%s %s\n", style.Paint(record.Unmeasured, "?"), oneLine(gap))
	}
	fmt.Fprintln(&b, a.summary())
	return b.String()
}

// color is red where an outsider can do something on a relation that has a finding of that sort.
func (a Access) color(c record.Cell) record.Status {
	if (c.Persona == "anon" || c.Persona == "stranger") && (c.Result == access.All || c.Result == access.Some) &&
		slices.ContainsFunc(a.Findings, func(f audit.Finding) bool {
			return strings.HasPrefix(f.Object+"/", c.Relation+"/") && f.Intended == "" &&
				(c.Action == "select") == (f.Kind == audit.Read || f.Kind == audit.Bypass)
		}) {
		return record.Fail
	}
	return accessColors[c.Result]
}

// Markdown is Terminal for a pull request or a page.
func (a Access) Markdown() string {
	m := &markdown{}
	m.line("# Who can do what\n\n%s", a.summary())
	for _, f := range a.Findings {
		if f.Intended != "" {
			m.line("\n## Intended: %s\n\n%s", text(f.ID), text(f.Intended))
			continue
		}
		m.line("\n## %s: %s\n", f.Severity, text(f.ID))
		for _, sentence := range f.Sentences {
			m.line("- %s", text(sentence))
		}
		var shown []string
		for _, part := range exhibitParts(f.Exhibit) {
			shown = append(shown, pad(part[0], len("response"))+" "+oneLine(part[1]))
		}
		m.block("text", strings.Join(shown, "\n"))
		m.line("\nThis would usually mend it:")
		m.block("sql", f.Fix)
	}
	m.line("\n## The matrix")
	heads := []string{"relation", "action"}
	for _, persona := range a.Personas {
		heads = append(heads, text(persona))
	}
	m.header(heads...)
	for i, name := range a.Relations {
		personas := a.row(i)
		for action := range personas[0] {
			cells := []string{map[int]string{0: text(name)}[action], personas[0][action].Action}
			for _, persona := range personas {
				c := persona[action]
				cells = append(cells, map[bool]string{true: "**" + c.Result + "**", false: c.Result}[a.color(c) == record.Fail])
			}
			m.row(cells...)
		}
	}
	for i, line := range slices.Concat(a.gaps(), a.Notes) {
		m.line("%s- %s", map[int]string{0: "\n"}[i], text(line))
	}
	return m.String()
}
