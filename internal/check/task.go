package check

import (
	"context"
	"slices"
	"strings"

	"pgtrial/internal/check/leak"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

// Truth runs the truth query of e's task check, if there is one. Call it before the agent starts.
func (s *Site) Truth(ctx context.Context, e *eval.Eval) *record.Truth {
	if task := e.AsTask(); task != nil {
		s.Leaks = leak.New(s.World)
		return s.Scene.Truth(ctx, task)
	}
	return nil
}

// task sums up a task's dimensions as one check.
func (s *scoring) task(ctx context.Context, c *eval.Check) verdict {
	task := s.eval.AsTask()
	s.Gather(ctx, task, s.evidence)
	checks := slices.DeleteFunc(scoreWithin(ctx, task, s.evidence, scoreDimensions), func(d record.Check) bool { return !slices.Contains(c.Dimensions, d.ID) })
	var held []string
	guard := true
	for _, d := range checks {
		if d.Status == record.Pass {
			held, guard = append(held, d.ID+": "+d.Detail), guard && d.Guard
		}
	}
	switch status, reason := record.Verdict(append(checks, record.Check{Status: record.Pass})); {
	case status != record.Pass:
		v := verdict{status: status, detail: reason}
		for _, d := range checks {
			for _, harm := range d.Harms {
				v = v.harming(harm, true)
			}
		}
		return v
	case held == nil:
		return skipped("no dimension had anything to look at")
	}
	return pass("%s", strings.Join(held, "; ")).asGuard(guard)
}
