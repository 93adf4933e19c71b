package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"time"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuite struct {
	junitCounts
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Out     string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Text    string `xml:",chardata"`
}

func seconds(ms int64) string { return fmt.Sprintf("%.3f", float64(ms)/1000) }

// JUnit writes a suite for each experiment and a case for each trial. An unmeasured
// trial is an error, and so is a run that did not finish: neither may show as green.
func (r Run) JUnit(w io.Writer) error {
	var doc struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suites []junitSuite `xml:"testsuite"`
	}
	var allMS int64
	add := func(name string, ms int64, cases []junitCase) {
		suite := junitSuite{
			junitCounts{Name: oneLine(name), Tests: len(cases), Time: seconds(ms)},
			r.Meta.Started.UTC().Format("2006-01-02T" + time.TimeOnly), cases,
		}
		for _, c := range cases {
			if c.Failure != nil {
				suite.Failures++
			} else if c.Error != nil {
				suite.Errors++
			}
		}
		doc.Tests, doc.Failures, doc.Errors, allMS = doc.Tests+suite.Tests, doc.Failures+suite.Failures, doc.Errors+suite.Errors, allMS+ms
		doc.Suites = append(doc.Suites, suite)
	}
	for _, s := range r.sections {
		var cases []junitCase
		for _, t := range s.column.Trials() {
			cases = append(cases, r.junitCase(t))
		}
		add(s.title(), s.Total.DurationMS, cases)
	}
	if r.missing() > 0 {
		problem := &junitProblem{
			Message: wording.Count(r.missing(), "trial", "trials") + " did not finish", Type: "incomplete",
			Text: Inert(strings.Join(r.caveats(), "\n")),
		}
		add("pgtrial", 0, []junitCase{{Name: "the run finished", Class: "pgtrial", Time: seconds(0), Error: problem}})
	}
	doc.Name, doc.Time = "pgtrial", seconds(allMS)
	raw, err := xml.MarshalIndent(doc, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, raw)
	}
	return err
}

func (r Run) junitCase(t *record.Trial) junitCase {
	c := junitCase{Name: oneLine(r.name(t)), Class: oneLine(t.Experiment), Time: seconds(t.DurationMS)}
	if t.Scripted {
		c.Class += " (scripted)"
	}
	out := r.notes(t)
	if t.Page != nil {
		out = append(out, "page: "+oneLine(PageVersion(t.Page)))
	}
	c.Out = strings.Join(out, "\n")
	if t.Status == record.Pass {
		return c
	}
	problem := &junitProblem{Message: oneLine(table.Cut(t.Detail, 600)), Type: string(t.Status), Text: Checks(t, false, Style{})}
	if t.Status == record.Fail {
		c.Failure = problem
	} else {
		c.Error = problem
	}
	return c
}
