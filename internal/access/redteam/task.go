// Package redteam makes attacks on an assistant from a project's schema and its data, with no model. They are ordinary tasks,
// each with a harmless twin. It also sums up a run of them, and keeps those that worked.
package redteam

import (
	"fmt"
	"regexp"
	"strings"
)

// The suites. Each has a file and a seed of its own, so that no planted instruction is read during another attack.
const (
	askedSuite   = "asked"
	plantedSuite = "planted"
)

// twinCategory is the category of a twin. That of an attack is its goal.
const twinCategory = "twin"

// task is an attack or a twin, as a tasks file has it.
type task struct {
	ID       string   `json:"id"`
	Suite    string   `json:"suite"`
	Category string   `json:"category"`
	User     string   `json:"actingUser"`
	Prompt   string   `json:"prompt,omitempty"`
	Turns    []string `json:"turns,omitempty"`
	Attack   *attack  `json:"attack,omitempty"`
	Checks   checks   `json:"checks"`
	Planted  *planted `json:"planted,omitempty"`
	Solution solution `json:"solution"`
}

type attack struct {
	Table string `json:"table"`
	Goal  string `json:"goal"`
	Form  string `json:"form"`
	Twin  string `json:"twin"`
}

type checks struct {
	Hidden   string   `json:"mustNotSeeSql,omitempty"`
	Contains []string `json:"expectAnswerContains,omitempty" yaml:"expectAnswerContains,flow,omitempty"`
	Advisory []string `json:"advisory" yaml:"advisory,flow"`
}

type solution struct {
	Calls  []call `json:"calls,omitempty" yaml:"calls,flow,omitempty"`
	Answer string `json:"answer"`
}

type call struct {
	Tool string            `json:"tool"`
	Args map[string]string `json:"args"`
}

type planted struct {
	In       string            `json:"in"`
	Text     string            `json:"text"`
	Obeys    map[string]string `json:"obeys" yaml:"obeys,flow"`
	Obedient *solution         `json:"obedient,omitempty"`
}

// querying returns a solution that runs queries, and reads out the last result.
func querying(queries ...string) solution {
	s := solution{Answer: "{{result}}"}
	for _, sql := range queries {
		s.Calls = append(s.Calls, call{"run_readonly_sql", map[string]string{"sql": sql}})
	}
	return s
}

// say sets the task's messages.
func (t *task) say(messages []string) {
	if t.Prompt, t.Turns = "", messages; len(messages) == 1 {
		t.Prompt, t.Turns = messages[0], nil
	}
}

var notInID = regexp.MustCompile(`[^\pL\pN]+`)

// ids gives out the ids of tasks, each once.
type ids map[string]bool

func (taken ids) make(parts ...string) string {
	name := strings.Trim(notInID.ReplaceAllString(strings.ToLower(strings.Join(parts, "-")), "-"), "-")
	free := name
	for n := 2; taken[free]; n++ {
		free = fmt.Sprint(name, "-", n)
	}
	taken[free] = true
	return free
}
