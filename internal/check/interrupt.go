package check

import (
	"context"
	"slices"
	"time"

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

// PlantedWithin is Planted, but when ctx ends first the outcome is undecided.
func PlantedWithin(ctx context.Context, e *eval.Eval, ev *record.Evidence, checks []record.Check) *record.Planted {
	if e.Planted == nil {
		return nil
	}
	checks = slices.Clone(checks)
	planted, finished := within(ctx, ev, func(ev *record.Evidence) *record.Planted { return Planted(e, ev, checks) })
	if !finished {
		return &record.Planted{In: e.Planted.In, Job: record.Unmeasured, Response: record.Undecided}
	}
	return planted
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
