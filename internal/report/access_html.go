package report

import (
	"fmt"
	"html/template"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
)

// accessPage is what the template shows. It has no script: each cell is a button for a popover.
type accessPage struct {
	Project, Headline, Summary string
	Status                     record.Status
	Open                       []pageFinding
	Shared, Intended           []audit.Finding
	Personas                   []string
	Rows                       []accessRow
	Cast                       []audit.Persona
	Notes                      []string
	Policy                     string
	Style                      template.CSS
}

type pageFinding struct {
	audit.Finding
	Anchor   string
	Tone     record.Status
	Evidence [][2]string
}

type accessRow struct {
	Relation string
	Cells    [][]accessCell // by persona
	Findings []pageFinding
}

type accessCell struct {
	record.Cell
	Anchor, Letter, Says string
	Hole                 bool
}

// HTML returns the audit as one page that works offline. status is the command's verdict.
func (a Access) HTML(project string, status record.Status) (string, error) {
	style := asset("report.css") + asset("access.css")
	p := accessPage{
		Project: project, Status: status, Summary: a.summary(), Personas: a.Personas, Cast: a.Cast,
		Notes:  slices.Concat(a.gaps(), a.Notes),
		Policy: lockedDown + "style-src " + sourceHash(style), Style: template.CSS(style),
	}
	p.Headline = map[record.Status]string{
		record.Fail:       wording.Count(a.Faults(), "finding needs", "findings need") + " attention",
		record.Unmeasured: "No hole was found, but some things could not be tried",
		record.Pass:       "No hole was found",
	}[status]
	var open []audit.Finding
	open, p.Shared, p.Intended = a.split()
	for i, f := range open {
		p.Open = append(p.Open, pageFinding{f, fmt.Sprint("finding-", i), severityColors[f.Severity], evidence(f)})
	}
	for i, relation := range a.Relations {
		row := accessRow{Relation: relation, Cells: make([][]accessCell, len(a.Personas))}
		for j, cells := range a.row(i) {
			for _, c := range cells {
				anchor := fmt.Sprintf("cell-%d-%d-%s", i, j, c.Action)
				row.Cells[j] = append(row.Cells[j], accessCell{c, anchor, letter(c), cellWords(c), a.color(c) == record.Fail})
			}
		}
		for _, f := range p.Open {
			if slices.ContainsFunc(append([]string{f.ID}, f.Covers...), func(id string) bool {
				_, object, _ := strings.Cut(id, ":")
				return object == relation || strings.HasPrefix(object, relation+".") || strings.HasPrefix(object, relation+"/")
			}) {
				row.Findings = append(row.Findings, f)
			}
		}
		p.Rows = append(p.Rows, row)
	}
	var b strings.Builder
	err := pageTemplate().ExecuteTemplate(&b, "access", p)
	return b.String(), err
}

func cellWords(c record.Cell) string {
	return fmt.Sprintf(map[string]string{
		access.All:        "%s can %s all rows of %s",
		access.Some:       "%s can %s some rows of %s",
		access.None:       "%s cannot %s rows of %s",
		access.Unmeasured: "Not tried: whether %s can %s rows of %s",
	}[c.Result], c.Persona, c.Action, c.Relation)
}
