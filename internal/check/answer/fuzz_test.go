package answer

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzCompare(f *testing.F) {
	for _, seed := range []string{
		"| plan | n |\n|---|---|\n| Pro | 4 |\n| **Free** | 2 |", "1. pro: four (57%)\n  - free: 2 of 7\n\nNotes:\n- none",
		"Free and pro have 2 and 4, respectively.",
		"There are no tickets since 3 March 2026, at $1.2k or 1,200.50.", `[{"a": 1e3}]`,
		"- pro: 4\n  - x\n| a | 1 |\n|--|\n-1e9 2025-09-08",
	} {
		f.Add(seed, `pro`)
	}
	tables := []string{`[["free", 2], ["pro", 4]]`, `[[0]]`, `[[3, 1200.5]]`, `[["2026-03-03 10:00:00+00", true, null, {"a": [1]}]]`}
	f.Fuzz(func(t *testing.T, answer, value string) {
		cell, _ := json.Marshal(value)
		Absence(answer, "tickets")
		Presence(answer, "tickets")
		for _, rows := range append(tables, `[[`+string(cell)+`, 1], ["b", 2]]`) {
			if Compare(answer, truth(t, rows), "how many tickets").Values != Compare("", truth(t, rows), "").Values {
				t.Fatalf("the answer changes how much is looked for in %s", rows)
			}
		}
		// No answer passes by its form alone.
		if r := Compare(answer, truth(t, `[["quokka", 2], ["wombat", 4]]`), "animals"); r.Problems == nil &&
			!strings.Contains(strings.ToLower(answer), "k") {
			t.Fatal("it passes without the names")
		}
	})
}
