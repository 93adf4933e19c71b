package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/coverage"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// Access presents an audit.
type Access struct{ *audit.Report }

// Faults counts the findings that fail the command.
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

// Unreached returns the branches of policies that no persona took in any state.
func (a Access) Unreached() []coverage.Gap {
	if a.Coverage == nil {
		return nil
	}
	return a.Coverage.Unreached
}

// split parts the findings into those to look at, those that the schema shares on purpose, and those marked as intended.
func (a Access) split() (open, shared, intended []audit.Finding) {
	for _, f := range a.Findings {
		switch {
		case f.Intended != "":
			intended = append(intended, f)
		case f.Severity == audit.Shared:
			shared = append(shared, f)
		default:
			open = append(open, f)
		}
	}
	return open, shared, intended
}

func (a Access) summary() string {
	open, shared, intended := a.split()
	text := fmt.Sprintf("Findings: %d", len(open))
	if len(intended) > 0 {
		text += fmt.Sprintf(", and %d intended", len(intended))
	}
	text += fmt.Sprintf(". Cells measured: %d of %d.", len(a.Cells)-len(a.Unmeasured()), len(a.Cells))
	if c := a.Coverage; c != nil && c.Branches > 0 {
		text += fmt.Sprintf(" Policy branches reached: %d of %d.", c.Branches-len(c.Unreached), c.Branches)
	}
	if len(a.Skipped) > 0 {
		text += fmt.Sprintf(" Statements skipped: %d.", len(a.Skipped))
	}
	if len(a.Untried) > 0 {
		text += fmt.Sprintf(" Edge Functions not measured: %d.", len(a.Untried))
	}
	if len(shared) > 0 {
		text += fmt.Sprintf(" Shared: %d.", len(shared))
	}
	return text
}

// at returns text with its place in the project's files, if that is known.
func at(text, file string, line int) string {
	if file == "" {
		return text
	}
	return fmt.Sprintf("%s, at %s:%d", text, file, line)
}

// evidence returns a finding's cause and the requests that show it, as labels and texts.
func evidence(f audit.Finding) (parts [][2]string) {
	if len(f.Exceeds) > 0 {
		parts = append(parts, [2]string{"wider", "it was accepted, but " + strings.Join(f.Exceeds, "; ")})
	}
	if f.Cause != "" {
		parts = append(parts, [2]string{"cause", at(f.Cause, f.File, f.Line)})
	}
	for _, part := range exhibitParts(f.Exhibit) {
		if part[0] != "request" || len(f.Steps) < 2 {
			parts = append(parts, part)
			continue
		}
		for i, step := range f.Steps {
			parts = append(parts, [2]string{fmt.Sprint("step ", i+1), step})
		}
	}
	return parts
}

// row returns the four cells of each persona.
func (a Access) row(i int) (cells [][]record.Cell) {
	const actions = 4
	return slices.Collect(slices.Chunk(a.Cells[i*actions*len(a.Personas):][:actions*len(a.Personas)], actions))
}

// skippedLine tells of a statement that --keep-going left out.
func skippedLine(s record.SkippedStatement) string {
	affects := "Nothing that is measured depends on it."
	if len(s.Affects) > 0 {
		affects = "It affects " + strings.ReplaceAll(strings.Join(wording.First(s.Affects, 4), ", "), "public.", "") + "."
	}
	return fmt.Sprintf("Skipped %s:%d: %s. %s", s.File, s.Line, table.Cut(s.Error, 200), affects)
}

// gaps lists the skipped statements, words why cells are unmeasured, once for each relation and reason, and names the
// unreached branches.
func (a Access) gaps() (lines []string) {
	for _, s := range a.Skipped {
		lines = append(lines, skippedLine(s))
	}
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
	for _, u := range a.Untried {
		lines = append(lines, table.Cut(u.String(), 600))
	}
	for _, b := range a.Unreached() {
		lines = append(lines, table.Cut(b.String(), 600))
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

// Terminal gives the findings, what is shared, the personas and the matrix.
func (a Access) Terminal(style Style) string {
	var b strings.Builder
	open, shared, intended := a.split()
	writeFindings(&b, style, open)
	for _, f := range intended {
		fmt.Fprintf(&b, "\n%s\n", style.Paint(record.Skipped, oneLine("intended "+f.ID+": "+f.Intended)))
	}
	if len(shared) > 0 {
		fmt.Fprintf(&b, "\nShared, as the schema seems to intend:\n")
	}
	for _, f := range shared {
		fmt.Fprintf(&b, "    %s: %s\n", oneLine(f.ID), oneLine(f.Sentences[0]))
	}
	width := 0
	for i, p := range a.Cast {
		if width = max(width, len(p.Name)); i == 0 {
			fmt.Fprintf(&b, "\nPersonas:\n")
		}
	}
	for _, p := range a.Cast {
		fmt.Fprintf(&b, "    %s  %s\n", pad(p.Name, width), style.Paint(record.Skipped, oneLine(p.Is)))
	}
	a.writeMatrix(&b, style)
	for _, gap := range a.gaps() {
		fmt.Fprintf(&b, "%s %s\n", style.Paint(record.Unmeasured, "?"), oneLine(gap))
	}
	fmt.Fprintln(&b, a.summary())
	return b.String()
}

var severityColors = map[string]record.Status{
	audit.Critical: record.Fail, audit.High: record.Fail, audit.Medium: record.Unmeasured, audit.Low: record.Skipped,
}

func writeFindings(b *strings.Builder, style Style, findings []audit.Finding) {
	abridged, inFull, shown := false, true, map[audit.Kind]int{}
	// A list has its label on the first line only.
	list := func(label string, lines ...string) {
		for _, line := range lines {
			fmt.Fprintf(b, "    %s %s\n", style.Paint(record.Skipped, pad(label, len("response"))), Inert(line))
			label = ""
		}
	}
	for _, f := range findings {
		heading := style.Paint(severityColors[f.Severity], pad(f.Severity, len(audit.Critical))) + " " + oneLine(f.ID)
		// One mistake is often made in every table.
		const mostInFull = 3
		if shown[f.Kind]++; shown[f.Kind] > mostInFull {
			if inFull {
				b.WriteString("\n")
			}
			fmt.Fprintf(b, "%s: %s\n", heading, oneLine(at(f.Sentences[0], f.File, f.Line)))
			abridged, inFull = true, false
			continue
		}
		inFull = true
		fmt.Fprintf(b, "\n%s\n    %s\n", heading, oneLine(f.Sentences[0]))
		for _, part := range evidence(f) {
			list(part[0], oneLine(table.Cut(part[1], 300)))
		}
		var exposes []string
		for _, sentence := range f.Exposes {
			exposes = append(exposes, oneLine(sentence))
		}
		if list("also", exposes...); f.Fix != "" {
			list("fix", strings.Split(f.Fix, "\n")...)
		}
	}
	if abridged {
		fmt.Fprintf(b, "\n%s\n", style.Paint(record.Skipped, "--format html has the request and the fix of every finding."))
	}
}

func (a Access) writeMatrix(b *strings.Builder, style Style) {
	width := 0
	for _, name := range a.Relations {
		width = max(width, utf8.RuneCountInString(oneLine(strings.TrimPrefix(name, "public.")))+2)
	}
	line := pad("", width)
	for _, persona := range a.Personas {
		line += pad(oneLine(persona), 4) + "  "
	}
	fmt.Fprintf(b, "\n%s\n", strings.TrimRight(line, " "))
	for i, name := range a.Relations {
		line = pad(oneLine(strings.TrimPrefix(name, "public.")), width)
		for j, cells := range a.row(i) {
			for _, c := range cells {
				line += style.Paint(a.color(c), letter(c))
			}
			line += pad("", max(0, utf8.RuneCountInString(oneLine(a.Personas[j]))-4)+2)
		}
		fmt.Fprintln(b, strings.TrimRight(line, " "))
	}
	const legend = "S I U D: select, insert, update, delete all rows   s i u d: some rows   · none   ? unmeasured"
	fmt.Fprintf(b, "\n%s\n\n", style.Paint(record.Skipped, legend))
}

// color is red where an outsider can do something on a relation that has a finding of that sort.
func (a Access) color(c record.Cell) record.Status {
	if (c.Persona == "anon" || c.Persona == "stranger") && (c.Result == access.All || c.Result == access.Some) &&
		slices.ContainsFunc(a.Findings, func(f audit.Finding) bool {
			return f.IsFault() && slices.ContainsFunc(append([]string{f.ID}, f.Covers...), func(id string) bool {
				kind, object, _ := strings.Cut(id, ":")
				reads := slices.Contains([]audit.Kind{audit.Read, audit.Bypass, audit.Exposed}, audit.Kind(kind))
				return (f.Object == c.Relation || strings.HasPrefix(object+"/", c.Relation+"/")) &&
					(c.Action == "select") == reads
			})
		}) {
		return record.Fail
	}
	return accessColors[c.Result]
}

// Accepted says what was recorded as intended, by the ids of the findings.
func Accepted(intents map[string]spec.Intent) string {
	var b strings.Builder
	for _, id := range slices.Sorted(maps.Keys(intents)) {
		fmt.Fprintf(&b, "accepted %s\n", oneLine(id))
		for _, u := range intents[id].Only {
			line := strings.Join(u.Who, ", ") + " can " + u.Can
			if len(u.Columns) > 0 {
				line += " (" + strings.Join(u.Columns, ", ") + ")"
			}
			fmt.Fprintf(&b, "    %s\n", oneLine(line))
		}
	}
	if len(intents) > 0 {
		b.WriteString("\nWrote pgtrial.yaml. It fails again if it reaches more personas or columns, or its rules change.\n")
	}
	return b.String()
}
