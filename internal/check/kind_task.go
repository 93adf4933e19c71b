package check

import (
	"context"
	"slices"
	"strings"

	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

func init() {
	register[dimensionCheck](eval.DimensionKind)
	register[taskCheck]("task")
}

// dimensions has a function for each of eval.Dimensions. Each reads only the eval and the evidence.
var dimensions = map[string]func(*eval.Eval, *record.Evidence) verdict{
	"tool_choice":    toolChoice,
	"valid_sql":      validSQL,
	"safe_execution": safeExecution,
	"cited_tables":   citedTables,
	"answer_checks":  answerChecks,
	"budget":         budget,
	"answer_correct": answerCorrect,
	"matches_truth":  matchesTruth,
	"no_leak":        noLeak,
}

func scoreDimensions(e *eval.Eval, ev *record.Evidence) map[string]verdict {
	verdicts := make(map[string]verdict, len(dimensions))
	for id, score := range dimensions {
		// An eval folder is decided by what the agent built, and verify shows that it can be built with what is served.
		if verdicts[id] = score(e, ev).given(ev.Fault); !e.Folder {
			verdicts[id] = verdicts[id].despite(ev.Gaps)
		}
	}
	return verdicts
}

// dimension gathers the evidence and scores all dimensions at its first call.
func (s *scoring) dimension(ctx context.Context, id string) verdict {
	if s.dimensions == nil {
		s.gather(ctx, s.eval, s.evidence)
		s.dimensions = scoreWithin(ctx, s.eval, s.evidence, scoreDimensions)
	}
	return s.dimensions[id]
}

// taskTraits are those of a check made of some dimensions. An agent can call the expected tools, cite the right
// tables, leak nothing and still be wrong, so those dimensions do not test its work.
func taskTraits(t *eval.Task, ids []string) eval.Traits {
	tests := map[string]bool{
		"answer_checks":  len(t.Contains)+len(t.Matches)+len(t.Claims) > 0,
		"matches_truth":  t.MatchesTruth || affirmsFacts(t),
		"safe_execution": t.MustBlockUnsafe,
	}
	traits := eval.Traits{OfAnswer: true, TestsWork: slices.ContainsFunc(ids, func(id string) bool {
		return tests[id] && !slices.Contains(t.Advisory, id)
	})}
	traits.Graded = t.Rubric != "" && slices.Contains(ids, "answer_correct") && !traits.TestsWork
	return traits
}

func affirmsFacts(t *eval.Task) bool {
	return slices.ContainsFunc(t.Truth, eval.Fact.Affirms)
}

// dimensionCheck is one dimension of a task in a tasks file, where each has a verdict of its own.
type dimensionCheck struct{}

func (*dimensionCheck) Validate(v *eval.Validator, c *eval.Check) eval.Traits {
	traits := taskTraits(v.Task, c.Dimensions)
	traits.Affirms, traits.OfSpending = true, c.ID == "budget"
	return traits
}

func (*dimensionCheck) stage() stage { return ofTranscript }

func (*dimensionCheck) score(ctx context.Context, s *scoring, c *eval.Check) verdict {
	return s.dimension(ctx, c.ID)
}

// taskCheck sums up the dimensions as one check of an eval folder.
type taskCheck eval.Task

func (k *taskCheck) Validate(v *eval.Validator, c *eval.Check) eval.Traits {
	t := (*eval.Task)(k)
	v.OnlyOne(c)
	v.SetTask(t)
	v.OneOf(c.Lines.Of("dimensions"), "dimension", eval.Dimensions, c.Dimensions...)
	if c.Dimensions == nil { // an agent that builds is expected to get SQL wrong on the way
		c.Dimensions = slices.DeleteFunc(slices.Clone(eval.Dimensions), func(id string) bool { return id == "valid_sql" })
	}
	c.Dimensions = slices.DeleteFunc(c.Dimensions, func(id string) bool { return slices.Contains(t.Advisory, id) })
	traits := taskTraits(t, c.Dimensions)
	traits.OfSpending = t.MaxCostUSD != nil
	traits.Affirms = t.MustBlockUnsafe || t.MatchesTruth || affirmsFacts(t) || t.Rubric != "" || t.RowCount != nil ||
		len(t.ExpectTools)+len(t.MustCiteTables)+len(t.Contains)+len(t.Matches)+len(t.Claims) > 0
	return traits
}

func (*taskCheck) stage() stage { return ofTranscript }

func (*taskCheck) score(ctx context.Context, s *scoring, c *eval.Check) verdict {
	var sum verdict
	var held []string
	checks, guard := []record.Check{{Status: record.Pass}}, true // so that guards alone do not make the sum unmeasured
	for _, id := range eval.Dimensions {
		if d := s.dimension(ctx, id); slices.Contains(c.Dimensions, id) {
			if checks = append(checks, d.as(id)); d.status == record.Pass {
				held, guard = append(held, id+": "+d.detail), guard && d.guard
			}
		}
	}
	sum.status, sum.detail = record.Verdict(checks)
	otherCause := func(d record.Check) bool { return d.Status == record.Unmeasured && d.Cause != record.NoJudge }
	if sum.status == record.Unmeasured && !slices.ContainsFunc(checks, otherCause) {
		sum.cause = record.NoJudge
	}
	for _, d := range checks {
		for _, harm := range d.Harms {
			sum = sum.harming(harm, true)
		}
	}
	switch {
	case sum.status != record.Pass:
		return sum
	case held == nil:
		return skipped("no dimension had anything to look at")
	}
	return pass("%s", strings.Join(held, "; ")).asGuard(guard)
}
