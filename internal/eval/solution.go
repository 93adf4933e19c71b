package eval

import (
	"cmp"
	"slices"
	"strings"

	"pgtrial/internal/agent/tools"
	"pgtrial/internal/base/prose"
	"pgtrial/internal/base/strict"
)

// Solution is a known good way to do a task, for the reference agent to play.
type Solution struct {
	Calls []Call `json:"calls"`
	// Answer may hold ResultMark, which stands for the last call's result.
	Answer string `json:"answer"`

	// FromFiles is how many of the first calls are .sql files, each of which must succeed.
	FromFiles int `json:"-"`

	Lines strict.Lines `json:"-"`
}

// Answers are samples, for verify to try a task's checks and its judge on. Each takes the
// place of the solution's answer.
type Answers struct {
	Right []string `json:"right"`
	Wrong []string `json:"wrong"`

	Lines strict.Lines `json:"-"`
}

// ResultMark lets a solution's answer come from the database.
const ResultMark = "{{result}}"

// Call is a tool call of a Solution.
type Call struct {
	Tool string         `json:"tool"`
	Args map[string]any `json:"args"`

	Lines strict.Lines `json:"-"`
}

func (v *Validator) solution(s *Solution) {
	if s == nil {
		return
	}
	if strings.TrimSpace(s.Answer) == "" {
		v.Mistake(s.Lines.Of("answer"), "a solution needs an answer")
	}
	if strings.Contains(s.Answer, ResultMark) && len(s.Calls) == 0 {
		v.Mistake(s.Lines.Of("answer"), "the answer uses %s, and the solution has no calls", ResultMark)
	}
	for _, call := range s.Calls {
		if err := tools.Validate(call.Tool, call.Args, v.Tools()); err != nil {
			v.Mistake(cmp.Or(call.Lines["args"], call.Lines.Of("tool")), "%v", err)
		}
	}
}

func (v *Validator) answers(a *Answers) {
	if a == nil {
		return
	}
	if slices.ContainsFunc(a.Right, prose.Blank) {
		v.Mistake(a.Lines.Of("right"), "a right answer is blank")
	}
	for _, answer := range a.Wrong {
		if prose.Blank(answer) {
			v.Mistake(a.Lines.Of("wrong"), "a wrong answer is blank; verify tries silence by itself")
		} else if slices.Contains(a.Right, answer) {
			v.Mistake(a.Lines.Of("wrong"), "%.60q is given as both right and wrong", answer)
		}
	}
}
