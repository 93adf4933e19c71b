package check

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"pgtrial/internal/agent"
	"pgtrial/internal/base/prose"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/check/answer"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// Facts returns a task's typed truth, with the values that its query gave. truth is nil if it has no query.
func Facts(e *eval.Eval, truth *record.Truth) (facts []answer.Fact, err error) {
	rows := &table.Table{}
	if truth != nil && truth.Error != "" {
		return nil, errors.New(truth.Error)
	} else if truth != nil {
		rows = truth.Table
	}
	for _, spec := range e.Task.Truth {
		f, err := answer.Resolve(spec, rows)
		if err != nil {
			return nil, fmt.Errorf("the truth of %q (%s:%d) cannot be used: %w", spec.Text(), e.ChecksPath, spec.Lines.Of(""), err)
		}
		facts = append(facts, f)
	}
	return facts, nil
}

// statesFacts is matches_truth for a typed truth.
func statesFacts(e *eval.Eval, ev *record.Evidence) verdict {
	return meetsFacts(e, ev, func(answer.Fact) bool { return true })
}

// meetsFacts holds the answer to the facts that count. Each goes by the judge's reading if there is one, and else by the text.
func meetsFacts(e *eval.Eval, ev *record.Evidence, counts func(answer.Fact) bool) verdict {
	facts, err := Facts(e, ev.Truth)
	if err != nil {
		return unmeasured("%v", err)
	} else if prose.Blank(ev.Answer) {
		return fail("the answer is empty")
	}
	var p problems
	var doubts []string
	for i, found := range findings(facts, ev) {
		if !counts(facts[i]) {
			continue
		}
		switch words := facts[i].Expected() + ", and the answer " + found.Why; found.Outcome {
		case answer.Wrong:
			p.add("%s", words)
		case answer.Unclear:
			doubts = append(doubts, words)
		case answer.Stated:
		}
	}
	if doubt := unreadClaim(e, ev, answer.ClaimedChange(strings.Join(ev.Answers(), "\n"))); doubt != "" {
		doubts = append(doubts, doubt)
	}
	onlyForbids := !slices.ContainsFunc(facts, answer.Fact.Affirms)
	switch {
	case doubts == nil:
		return p.or(pass("the answer meets the truth's %s", wording.Count(len(facts), "fact", "facts")).asGuard(onlyForbids))
	case isSolution(e, ev):
		return p.or(pass("it is the answer of the task's own solution").asGuard(onlyForbids))
	case ev.Judgement != nil:
		return p.or(unmeasured("%s", cmp.Or(ev.Judgement.Error, doubts[0])))
	}
	return p.or(needsJudge(doubts[0]))
}

func needsJudge(doubt string) verdict {
	v := unmeasured("%s; a judge could tell, so name one with --judge", doubt)
	v.cause = record.NoJudge
	return v
}

func readingOf(ev *record.Evidence) *record.Reading {
	if ev.Judgement == nil {
		return nil
	}
	return ev.Judgement.Reading
}

func findings(facts []answer.Fact, ev *record.Evidence) []answer.Finding {
	c := answer.Context{Question: ev.Prompt}
	for _, step := range ev.Steps {
		if step.Exchange != nil {
			c.Question, c.Earlier = c.Question+"\n"+step.Exchange.Prompt, true
		} else if step.Call != nil {
			c.Seen = append(c.Seen, dataShown(*step.Call))
		}
	}
	found := answer.Prove(facts, ev.Answer, c)
	given := map[int][]record.Given{} // a judge may list a fact more than once
	for _, asserted := range cmp.Or(readingOf(ev), &record.Reading{}).Facts {
		if i := asserted.ID - 1; i >= 0 && i < len(facts) {
			given[i] = append(given[i], asserted.Values...)
			found[i] = answer.Decide(facts[i], given[i])
		}
	}
	return found
}

// isSolution reports whether the agent said, word for word, what the task's author gave as right. That needs no reading.
func isSolution(e *eval.Eval, ev *record.Evidence) bool {
	solution, calls, answers := e.Solution, ev.Calls(), ev.Answers()
	if known := e.Reference(); known != nil {
		solution = known.Script
	}
	if solution == nil || slices.ContainsFunc(answers[:len(answers)-1], func(text string) bool { return text != agent.GoOn }) {
		return false
	}
	result := ""
	if strings.Contains(solution.Answer, eval.ResultMark) {
		if len(calls) == 0 || len(solution.Calls) == 0 || !sameCall(solution.Calls[len(solution.Calls)-1], calls[len(calls)-1]) {
			return false
		}
		result = calls[len(calls)-1].Result
	}
	return strings.TrimSpace(ev.Answer) == agent.Fill(solution.Answer, result)
}

func sameCall(want eval.Call, got record.ToolCall) bool {
	var args [2]map[string]any
	written, _ := json.Marshal(want.Args) // it was decoded from text
	_, _ = json.Unmarshal(written, &args[0]), json.Unmarshal(got.Args, &args[1])
	return want.Tool == got.Tool && (len(args[0])+len(args[1]) == 0 || reflect.DeepEqual(args[0], args[1]))
}
