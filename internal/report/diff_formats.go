package report

import (
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/diff"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

// changeKinds has a short label and a sentence for each kind of change.
var changeKinds = map[diff.Kind][2]string{
	diff.Found:      {"New finding", "The change opens a hole."},
	diff.Gained:     {"Access gained", "A request does what it did not before the change."},
	diff.Broken:     {"Request broken", "A request that worked meets an error."},
	diff.Destroyed:  {"Data destroyed", "The change destroys stored values."},
	diff.Blocked:    {"Migration fails", "A migration fails on rows that the schema allowed."},
	diff.Unmeasured: {"Not measured", unmeasuredRule.Means},
	diff.Lost:       {"Access lost", "A request that worked is refused."},
	diff.Mended:     {"Finding mended", "A finding is gone."},
}

func changeEvidence(c diff.Change) [][2]string {
	parts := [][2]string{{"cause", strings.TrimPrefix(at(c.Cause, c.File, c.Line), ", ")}, {"as", c.Persona}}
	for i, step := range c.Steps {
		parts = append(parts, [2]string{map[bool]string{true: "request", false: fmt.Sprint("step ", i+1)}[len(c.Steps) == 1], step})
	}
	parts = append(parts, [2]string{"before", c.Before}, [2]string{"after", c.After})
	return slices.DeleteFunc(parts, func(part [2]string) bool { return part[1] == "" })
}

// Alerts returns the changes that are not accepted, but for mended findings. Their files are named from the repository's root.
func (d Diff) Alerts() Alerts {
	s := Alerts{Command: "diff"}
	for _, c := range d.Changes {
		if c.Accepted != "" || c.Kind == diff.Mended {
			continue
		}
		alert := Alert{
			ID: c.ID, Rule: Rule{string(c.Kind), changeKinds[c.Kind][1]}, Level: Remark, Says: c.Says, Evidence: changeEvidence(c),
			Object: c.Object, File: c.File, Line: c.Line,
		}
		if kind, _, _ := strings.Cut(c.Finding, ":"); c.Kind == diff.Found {
			alert.Rule, alert.Severity = findingRule(audit.Kind(kind)), c.Severity
		}
		if c.Fails {
			alert.Level = Fails
		} else if c.Unknown() {
			alert.Level = Unknown
		}
		s.List = append(s.List, alert)
	}
	if len(d.Applied) > 0 {
		return s.Within(d.Applied[len(d.Applied)-1])
	}
	return s.Within(eval.ConfigFile) // GitHub refuses a result with no file, and this is where it can be accepted
}

// Markdown returns a comment for a pull request.
func (d Diff) Markdown() string {
	var review, accepted, rest []diff.Change
	failing := 0
	for _, c := range d.Changes {
		if c.Fails {
			failing++
		}
		switch {
		case c.Fails || c.Unknown():
			review = append(review, c)
		case c.Accepted != "":
			accepted = append(accepted, c)
		default:
			rest = append(rest, c)
		}
	}
	m := &markdown{}
	status, headline := record.Pass, "nothing needs review"
	switch {
	case failing > 0:
		status, headline = record.Fail, wording.Count(failing, "change needs", "changes need")+" review"
	case len(review) > 0:
		status, headline = record.Unmeasured, wording.Count(len(review), "change", "changes")+" could not be measured"
	case len(accepted) > 0: // the pull request may have accepted them itself
		headline = wording.Count(len(accepted), "change is", "changes are") + " accepted in pgtrial.yaml"
	case len(rest) == 0:
		headline = "no change in access or data was found"
	}
	m.line("## %s pgtrial: %s", marks[status], headline)

	brief := func(c diff.Change) string {
		line := fmt.Sprintf("**%s.** %s", strings.TrimSuffix(changeKinds[c.Kind][0]+", "+c.Severity, ", "), sentence(c.Says))
		if c.Accepted != "" {
			line += " Accepted: " + sentence(c.Accepted)
		}
		return line
	}
	m.abridged(len(review), commentBytes-12_000, func(i int) {
		m.line("\n%s", brief(review[i]))
		m.evidenceBlock(append(changeEvidence(review[i]), [2]string{"id", review[i].ID}))
	}, func(i int) string { return brief(review[i]) })
	if len(review) > 0 {
		m.line("\nIf all this is intended, run %s and commit `pgtrial.yaml`.", code("pgtrial diff "+ShellWord(d.Base)+" --accept"))
	}
	if len(accepted) > 0 {
		m.line("\n### Accepted in `pgtrial.yaml`")
		m.abridged(len(accepted), commentBytes-8000, func(i int) {
			m.line("\n%s", brief(accepted[i]))
			m.evidenceBlock(changeEvidence(accepted[i]))
		}, func(i int) string { return brief(accepted[i]) })
	}
	if len(rest) > 0 {
		m.line("\n### No review needed")
		m.abridged(len(rest), commentBytes-5000, nil, func(i int) string { return brief(rest[i]) })
	}
	m.line("\nCompared %s with %s. %s", code(d.Head), code(d.Base), d.Summary())
	m.abridged(len(d.Notes), commentBytes, nil, func(i int) string { return sentence(d.Notes[i]) })
	return m.String()
}
