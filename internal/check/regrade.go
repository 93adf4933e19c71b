package check

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/record"
)

// asked identifies all that a judge was shown.
func asked(instructions, question string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(instructions+"\x00"+question)))
}

// askedForGradeBefore is the wording of askForGrade in the first release, whose stored grades are hashed with it.
const askedForGradeBefore = "Give your reasoning in a sentence or two, then the grade."

// StoredJudge is a judge that costs nothing: it repeats the grades in ev, each for the
// question that it answered, and can answer no other. A grade from before questions were
// recorded stands only if the eval is unchanged.
func StoredJudge(name string, ev *record.Evidence, unchanged bool) *model.Model {
	grades := []*record.Judgement{ev.Judgement}
	if ev.Build != nil {
		grades = slices.AppendSeq(grades, maps.Values(ev.Build.Judgements))
	}
	return &model.Model{Name: name, Provider: storedGrades{grades, unchanged}, Prices: model.Prices{name: {}}}
}

type storedGrades struct {
	grades    []*record.Judgement
	unchanged bool
}

func (s storedGrades) Complete(_ context.Context, _ string, req model.Request) (*model.Reply, error) {
	question := req.Messages[0].Text
	hashes := []string{asked(req.System, question), asked(strings.Replace(req.System, askForGrade, askedForGradeBefore, 1), question)}
	for _, j := range s.grades {
		if j != nil && j.Error == "" && j.Turn != nil && (slices.Contains(hashes, j.Asked) || j.Asked == "" && s.unchanged) {
			text, err := json.Marshal(record.Judgement{Judge: j.Judge, Pass: j.Pass, Reasoning: j.Reasoning})
			turn := record.Turn{Text: string(text), StopReason: j.Turn.StopReason, Note: "This grade is from the recorded run."}
			return &model.Reply{Turn: turn, Stop: record.Answered}, err
		}
	}
	return nil, errors.New("no stored grade is for this rubric and truth; --judge SPEC pays for a new one, and --judge none skips it")
}
