package report

import (
	"fmt"

	"pgtrial/internal/record"
)

// Passed counts the checks that passed, of those that count and were not skipped.
func Passed(t *record.Trial) (passed, of int) {
	for _, c := range t.Checks {
		if !c.Advisory && c.Status != record.Skipped {
			of++
		}
		if !c.Advisory && c.Status == record.Pass {
			passed++
		}
	}
	return passed, of
}

// Scorecard words every check of one trial, and then its verdict.
func Scorecard(t *record.Trial, style Style) string {
	passed, of := Passed(t)
	return fmt.Sprintf("\n%s\n%s: %s, %d/%d checks passed\n", Checks(t, true, style), oneLine(t.Eval), style.paint(t.Status, string(t.Status)), passed, of)
}

// Paint colours text as a status is coloured.
func (s Style) Paint(status record.Status, text string) string { return s.paint(status, text) }
