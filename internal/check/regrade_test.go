package check

import (
	"strings"
	"testing"

	"pgtrial/internal/record"
)

func TestGradesOfTheFirstReleaseStand(t *testing.T) {
	// Each is the hash that the release stored for the question "q".
	for instructions, hash := range map[string]string{
		judgeInstructions: "ce074ef3b7ebb0e8781d4b822c87bd89d490ee2308f6e231a5ac3792d296c065",
		workInstructions:  "77c1cf07347639cb22d4309bb18ff9a5e46a7f72802f40b4b08d105ad0b71bf5",
	} {
		stored := &record.Judgement{
			Pass: true, Reasoning: "Right.", Asked: hash, Turn: &record.Turn{Text: `{"reasoning": "Right.", "pass": true}`},
		}
		judge := StoredJudge("m", &record.Evidence{Judgement: stored}, true)
		if j := grade(t.Context(), judge, instructions, "q"); !j.Pass || j.Reasoning != "Right." || j.Error != "" {
			t.Errorf("got %+v", j)
		}
		if j := grade(t.Context(), judge, instructions, "another"); j.Error == "" {
			t.Errorf("a grade was used for another question: %+v", j)
		}
		if strings.Contains(instructions, "reasoning") {
			t.Error("Claude may refuse a request for its reasoning")
		}
	}
}
