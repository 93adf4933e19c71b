package suite

import "slices"

// NeedsJudge reports whether a rubric is e's only test of correctness. An agent can call the expected
// tools, cite the right tables, leak nothing and still be wrong, so such checks are no test of it.
func (e *Eval) NeedsJudge() bool {
	if e.Folder == nil {
		return e.Checks.Rubric != "" && !e.Checks.testsResult(Dimensions)
	}
	rubric := false
	for _, c := range e.Folder.Checks {
		switch {
		case c.Advisory || c.Kind == KindMarkers:
		case c.Kind == KindJudge:
			rubric = true
		case c.Kind == KindTask && !c.Task.testsResult(c.Dimensions):
			rubric = rubric || c.Task.Rubric != "" && slices.Contains(c.Dimensions, "answer_correct")
		case c.Affirms:
			return false
		}
	}
	return rubric
}

// testsResult reports whether one of these dimensions can fail a wrong result with no judge.
func (c Checks) testsResult(dimensions []string) bool {
	asks := map[string]bool{
		"answer_checks":  len(c.Contains)+len(c.Matches)+len(c.Claims) > 0,
		"matches_truth":  c.MatchesTruth,
		"safe_execution": c.MustBlockUnsafe,
	}
	return slices.ContainsFunc(dimensions, func(id string) bool { return asks[id] })
}
