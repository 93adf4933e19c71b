package evals_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pgtrial/evals"
	"pgtrial/internal/eval"
)

var update = flag.Bool("update", false, "write the lists of docs/library.md")

const (
	pagePath   = "../docs/library.md"
	regenerate = "go test ./evals -run TestPage -update"
	// What is above this line is written by hand.
	pageMark = "<!-- The rest is made from evals/ by: " + regenerate + " -->\n"
)

func TestPageListsEveryEval(t *testing.T) {
	raw, err := os.ReadFile(pagePath)
	if err != nil {
		t.Fatal(err)
	}
	head, lists, marked := strings.Cut(string(raw), pageMark)
	if !marked {
		t.Fatalf("%s lacks the line %s", pagePath, pageMark)
	}
	want := listsOf(library(t))
	if *update {
		if err := os.WriteFile(pagePath, []byte(head+pageMark+want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(lists, want); diff != "" {
		t.Errorf("docs/library.md has drifted from evals/. Run: %s\n%s", regenerate, diff)
	}
}

// listsOf gives a table of the suites, the default one first, and then a table for each.
func listsOf(all []*eval.Eval) string {
	names, bySuite := []string{evals.DefaultSuite}, map[string][]*eval.Eval{}
	for _, e := range all {
		if bySuite[e.Suite] == nil && e.Suite != evals.DefaultSuite {
			names = append(names, e.Suite)
		}
		bySuite[e.Suite] = append(bySuite[e.Suite], e)
	}
	var summary, tables strings.Builder
	summary.WriteString("\n## Suites\n\n| suite | tasks | eval folders |\n| --- | --- | --- |\n")
	for _, name := range names {
		fmt.Fprintf(&tables, "\n### %s\n\n| eval | kind | database | the trouble that it stands for |\n| --- | --- | --- | --- |\n", name)
		folders := 0
		for _, e := range bySuite[name] {
			id := "`" + e.ID + "`"
			if e.Folder {
				folders, id = folders+1, fmt.Sprintf("[%s](../evals/%s/%s)", id, name, e.ID)
			}
			fmt.Fprintf(&tables, "| %s | %s | %s | %s |\n",
				id, e.Category, databaseOf(e), inCell.Replace(strings.Join(strings.Fields(e.Motivation), " ")))
		}
		fmt.Fprintf(&summary, "| [`%s`](#%[1]s) | %d | %d |\n", name, len(bySuite[name])-folders, folders)
	}
	return summary.String() + tables.String()
}

var inCell = strings.NewReplacer("|", `\|`, "<", `\<`)

func databaseOf(e *eval.Eval) string {
	if e.Folder && e.Project != nil {
		return "its own"
	}
	name := evals.DefaultProject
	for other := range evals.Projects {
		if e.Project != nil && e.Project.Name == eval.BuiltInTitle(other) {
			name = other
		}
	}
	if e.Seed != nil {
		name += " + seed"
	}
	return name
}
