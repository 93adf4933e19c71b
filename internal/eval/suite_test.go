package eval

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestMistakesInATask(t *testing.T) {
	const head = "- id: a\n  prompt: p\n  actingUser: null\n"
	for text, want := range map[string]string{
		"":                                       "tasks.yaml:1: the file holds no tasks",
		"- prompt: p\n  actingUser: null":        "tasks.yaml:1: a task needs an id",
		"- id: a\n  actingUser: null":            `tasks.yaml:1: task "a" needs a prompt`,
		"- id: a\n  prompt: p":                   `tasks.yaml:1: task "a" needs actingUser`,
		"- id: a\n  prompt: p\n  actingUser: ''": `tasks.yaml:3: task "a" needs actingUser`,
		head + head:                              `tasks.yaml:4: the id "a" is already used at x/tasks.yaml:1`,
		head + "  checks:\n    expectAnswerOmit: [x]": `tasks.yaml:5: unknown ` +
			`key "expectAnswerOmit"; did you mean "expectAnswerOmits"?`,
		head + "  checks:\n    forbidTools: [run_sql]": `tasks.yaml:5: unknown tool "run_sql"; ` +
			`did you mean "run_readonly_sql"?`,
		head + "  checks: {expectTools: [list_tables], forbidTools: [list_tables]}": "both expected and forbidden",
		head + "  checks:\n    expectAnswerContains: ['**']": "tasks.yaml:5: expectAnswerContains " +
			"has a phrase that is only space or markup",
		head + "  checks:\n    expectAnswerMatches: ['(']": "tasks.yaml:5: an item " +
			"of expectAnswerMatches: error parsing regexp",
		head + "  checks:\n    expectAnswerMatches: ['a|']": "matches an empty answer",
		head + "  checks:\n    expectRowCount: 201":         "tasks.yaml:5: expectRowCount must be from 0 to 200",
		head + "  checks:\n    maxCostUsd: -1":              "maxCostUsd cannot be negative",
		head + "  checks:\n    matchesTruth: true":          "matchesTruth needs groundTruthSql",
		head + "  checks:\n    emptyTruth: true":            "tasks.yaml:5: emptyTruth needs groundTruthSql",
		head + "  answers:\n    right: ['']":                "tasks.yaml:5: a right answer is blank",
		head + "  answers:\n    right: [x]\n    wrong: [x]": `tasks.yaml:6: "x" is given as both right and wrong`,
		head + "  solution:\n    answer: x\n    calls:\n    - tool: describe_table": `tasks.yaml:7: describe_table: ` +
			`the argument "table" is missing`,
		head + "  solution:\n    answer: '{{result}}'": "the solution has no calls",
	} {
		_, err := LoadFS(fstest.MapFS{"tasks.yaml": {Data: []byte(text)}}, "x", DefaultLimits())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error = %v, want %q", text, err, want)
		}
	}
}

func TestTheSameTaskInAnyFormHasOneHash(t *testing.T) {
	hashes := map[string]bool{}
	for _, file := range [][2]string{
		{"tasks.json", `[{"id": "a", "prompt": "one\ntwo", "actingUser": null, "checks": {"expectAnswerContains": ["42"]}}]`},
		{"tasks.json", "\ufeff[\r\n{\"id\": \"a\", \"prompt\": \"one\\ntwo\", \"actingUser\": \"None\",\r\n" +
			"\"checks\": {\"expectAnswerContains\": [42], \"judge\": null}}]"},
		{"tasks.yml", "\ufeff- id: a\r\n  prompt: |\r\n    one\r\n    two\r\n  actingUser:\r\n" +
			"  checks: {expectAnswerContains: 42}\r\n  answers: {right: 42, wrong: 43}\r\n"},
	} {
		evals, err := LoadFS(fstest.MapFS{file[0]: {Data: []byte(file[1])}}, "x", DefaultLimits())
		if err != nil {
			t.Fatal(err)
		}
		hashes[evals[0].Hash()] = true
	}
	if len(hashes) != 1 {
		t.Errorf("%d hashes", len(hashes))
	}
}

func TestMistakesInTheConfig(t *testing.T) {
	for text, want := range map[string]string{
		"projct: x":                            `pgtrial.yaml:1: unknown key "projct"; did you mean "project"?`,
		"limits:\n  rows: 1\n  sql_bytes: 1e6": "pgtrial.yaml:3: sql_bytes must be from 1 to 32768",
		"limits:\n  trial_timeout: 5":          `pgtrial.yaml:2: trial_timeout: "5" is not a length of time`,
		"prices:\n  m: {input: 1}":             "pgtrial.yaml:2: the price of m needs input and output",
		"prices:\n  m:":                        "pgtrial.yaml:1: the price of m needs input and output",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, ConfigFile), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadConfig(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error = %v, want %q", text, err, want)
		}
	}
}
