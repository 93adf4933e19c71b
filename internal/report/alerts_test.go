package report

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/diff"
	"pgtrial/internal/record"
)

const oddName = "x\n::error::a ##[group] %0A ``` <img src=x> [a](b) **c** | @team #12 " +
	"www.x.test https://x.test a@x.test :tada: \x1b[2J"

// oddAudit has n findings, with a name in every text.
func oddAudit(n int, name string) Access {
	r := &audit.Report{Personas: []string{name}, Cast: []audit.Persona{{Name: name, Is: name}}, Notes: []string{name}}
	for i := range n {
		r.Relations = append(r.Relations, fmt.Sprint(name, i))
		for _, action := range []string{"select", "insert", "update", "delete"} {
			r.Cells = append(r.Cells, record.Cell{Relation: r.Relations[i], Persona: name,
				Action: action, Result: "unmeasured", Detail: name})
		}
		r.Findings = append(r.Findings, audit.Finding{
			ID: "read:" + r.Relations[i], Kind: audit.Read, Severity: []string{audit.High, audit.High, audit.Shared}[i%3], Cause: name,
			File: "a.sql", Exhibit: record.Exhibit{Says: name, Request: name}, Sentences: []string{name}, Fix: name,
		})
	}
	return Access{r}
}

func oddDiff(n int, name string) Diff {
	r := &diff.Report{Base: oddName, Head: oddName, Notes: []string{name}}
	for i := range n {
		r.Changes = append(r.Changes, diff.Change{
			ID: fmt.Sprint("gained:", name, i), Kind: diff.Kinds[i%len(diff.Kinds)], Fails: i%2 == 0, Says: name, Steps: []string{name},
			Before: name, After: name, Cause: name,
		})
	}
	return Diff{r}
}

func TestNamesStayTextInAComment(t *testing.T) {
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	for _, comment := range []string{oddAudit(3, oddName).Markdown(), oddDiff(8, oddName).Markdown()} {
		var page bytes.Buffer
		if err := renderer.Convert([]byte(comment), &page); err != nil {
			t.Fatal(err)
		}
		prose := regexp.MustCompile(`(?s)<code.*?</code>`).ReplaceAllString(page.String(), "")
		if found := regexp.MustCompile(`<img|<a |<strong>c|@team|#12|:tada:|\x1b`).FindString(prose); found != "" {
			t.Errorf("%q is live in:\n%s", found, prose)
		}
		if !strings.Contains(strings.ReplaceAll(prose, "\u2060", ""), "[a](b) **c** | @team #12 www.x.test https://x.test") {
			t.Errorf("the name is not shown in:\n%s", prose)
		}
	}
}

func TestACommentFitsAndSaysWhatItLeavesOut(t *testing.T) {
	for name, n := range map[string]int{"notes": 2000, strings.Repeat("@é", 400): 24} {
		for _, comment := range []string{oddAudit(n, name).Markdown(), oddDiff(n, name).Markdown()} {
			if len(comment) > 61_000 || !strings.Contains(comment, " more, which `--format json` has") ||
				strings.Count(comment, "\n```")%2 > 0 {
				t.Errorf("%d bytes, which end in:\n%s", len(comment), comment[max(0, len(comment)-500):])
			}
		}
	}
}

func TestTheHeadlineOfADiff(t *testing.T) {
	for want, changes := range map[string][]diff.Change{
		"no change in access or data was found": nil,
		"nothing needs review":                  {{Kind: diff.Lost}},
		"1 change is accepted in pgtrial.yaml":  {{Kind: diff.Lost}, {Kind: diff.Unmeasured, Accepted: "Known."}},
		"1 change could not be measured":        {{Kind: diff.Unmeasured}, {Kind: diff.Lost}},
		"1 change needs review":                 {{Kind: diff.Gained, Fails: true}, {Kind: diff.Unmeasured}},
	} {
		got, _, _ := strings.Cut(Diff{&diff.Report{Changes: changes}}.Markdown(), "\n")
		if !strings.HasSuffix(got, "pgtrial: "+want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEachAnnotationIsOneCommand(t *testing.T) {
	command := regexp.MustCompile(`^::(error|warning|notice) (file=[^:,]+,line=\d+,)?title=[^:,]+::[^\r\x1b]+\n$`)
	a := oddAudit(30, oddName)
	for _, alerts := range []Alerts{a.Alerts(a.Unmeasured()), oddDiff(30, oddName).Alerts()} {
		out := alerts.Within("a:b,\n.sql").GitHub()
		for line := range strings.Lines(out) {
			if !command.MatchString(line) || strings.Contains(line, "##[") {
				t.Errorf("%q", line)
			}
		}
		if tenth := strings.Split(out, "\n")[9]; !strings.Contains(out, "%250A") || !strings.Contains(tenth, "more are in the log") {
			t.Errorf("the tenth of these errors must count the rest, and a percent sign must be escaped:\n%s", out)
		}
	}
}

func TestAFileOutsideTheRepositoryIsNotNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	for file, want := range map[string]string{"./a/../b.sql": "b.sql:7", "/etc/b.sql": "last.sql:1", "": "last.sql:1"} {
		if a := (Alerts{List: []Alert{{File: file, Line: 7}}}).Within("last.sql").List[0]; fmt.Sprint(a.File, ":", a.Line) != want {
			t.Errorf("%s: got %+v, want %s", file, a, want)
		}
	}
}
