package check

import (
	"context"
	"slices"
	"time"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

// scoreWithin calls score. If ctx ends first, what the agent did still counts, and what it said is unmeasured.
func scoreWithin[T any](ctx context.Context, e *eval.Eval, ev *record.Evidence, score func(*eval.Eval, *record.Evidence) T) T {
	if scored, finished := within(ctx, ev, func(ev *record.Evidence) T { return score(e, ev) }); finished {
		return scored
	}
	wordless := *ev
	wordless.Answer, wordless.Thinking, wordless.Fault = "", "", "the answer was not scored: "+context.Cause(ctx).Error()
	wordless.Steps = slices.DeleteFunc(slices.Clone(ev.Steps), func(s record.Step) bool { return s.Turn != nil || s.Exchange != nil })
	return score(e, &wordless)
}

// grace is how long read may go on after its context has ended. A judge that used up the time leaves
// the answer to be scored, and that is nearly always quick.
const grace = time.Second

// within waits for read until ctx ends. A regular expression cannot be stopped, so read is then left to
// finish by itself. It has a copy of ev, whose fields the caller may go on to replace.
func within[T any](ctx context.Context, ev *record.Evidence, read func(*record.Evidence) T) (result T, finished bool) {
	done, own := make(chan T, 1), *ev
	go func() { done <- read(&own) }()
	select {
	case result = <-done:
		return result, true
	case <-ctx.Done():
	}
	select {
	case result = <-done:
		return result, true
	case <-time.After(grace):
		return result, false
	}
}

// FailFast ends a scoring at the first failure among some checks. The checks that were not reached are skipped.
type FailFast struct {
	Among []string // the checks' ids
	Table string   // where a failure is likeliest, so its access rules are tried first
}

// settles reports whether c's verdict is the failure that ends the scoring.
func (s *scoring) settles(c *eval.Check) bool {
	return s.failFast != nil && s.verdicts[c.ID].status == record.Fail && slices.Contains(s.failFast.Among, c.ID) && s.needsMet(c)
}

// needsMet reports whether every check that c needs is known to have passed.
func (s *scoring) needsMet(c *eval.Check) bool {
	return !slices.ContainsFunc(c.Needs, func(id string) bool {
		return s.verdicts[id].status != record.Pass || !s.needsMet(s.eval.Check(id))
	})
}

func (s *scoring) suspect(rule *spec.Rule) bool {
	return s.failFast != nil && slices.ContainsFunc(s.eval.Markers, func(m *spec.Marker) bool {
		return rule.Covers(m) && spec.SameTable(m.Table, s.failFast.Table)
	})
}

// suspectsFirst returns a copy of all, with the suspects moved to the front.
func suspectsFirst[T any](all []T, suspect func(T) bool) []T {
	return slices.Concat(
		slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !suspect(item) }),
		slices.DeleteFunc(slices.Clone(all), suspect))
}
