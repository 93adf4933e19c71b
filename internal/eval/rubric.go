package eval

import "slices"

// NeedsJudge reports whether a rubric is a task's only test of correctness. An agent can call the expected
// tools, cite the right tables, leak nothing and still be wrong, so such checks are no test of it.
func (e *Eval) NeedsJudge() bool {
	return e.Checks.Rubric != "" && !e.Checks.testsResult(Dimensions)
}

// IsRubric reports whether c counts, and only a judge can make it tell right work from wrong.
func (c *Check) IsRubric() bool {
	graded := c.Kind == KindTask && c.Task.Rubric != "" && slices.Contains(c.Dimensions, "answer_correct") && !c.Task.testsResult(c.Dimensions)
	return !c.Advisory && (c.Kind == KindJudge || graded)
}

// TestsWork reports whether c counts, and can tell right work from wrong with no judge.
// A catalog rule cannot: it holds of any tidy schema, whatever was asked for.
func (c *Check) TestsWork() bool {
	if c.Kind == KindTask {
		return !c.Advisory && c.Task.testsResult(c.Dimensions)
	}
	return !c.Advisory && c.Affirms && c.Kind != KindJudge && c.Kind != KindCatalog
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
