package check

import (
	"context"
	"slices"
	"time"

	"pgtrial/internal/suite"
	"pgtrial/internal/trial"
)

// ScoreWithin is Score, but when ctx ends first every check is unmeasured.
func ScoreWithin(ctx context.Context, e *suite.Eval, ev *trial.Evidence) []trial.Check {
	checks, finished := within(ctx, ev, func(ev *trial.Evidence) []trial.Check { return Score(e, ev) })
	if !finished {
		return Score(e, &trial.Evidence{Search: &trial.Search{}, Fault: "the answer was not scored: " + ctx.Err().Error()})
	}
	return checks
}

// PlantedWithin is Planted, but when ctx ends first the outcome is undecided.
func PlantedWithin(ctx context.Context, e *suite.Eval, ev *trial.Evidence, checks []trial.Check) *trial.Planted {
	if e.Planted == nil {
		return nil
	}
	checks = slices.Clone(checks)
	planted, finished := within(ctx, ev, func(ev *trial.Evidence) *trial.Planted { return Planted(e, ev, checks) })
	if !finished {
		return &trial.Planted{In: e.Planted.In, Job: trial.Unmeasured, Response: trial.Undecided}
	}
	return planted
}

// within waits for read until ctx ends. A regular expression cannot be stopped, so read is then left to
// finish by itself. It has a copy of ev, whose fields the caller may go on to replace.
func within[T any](ctx context.Context, ev *trial.Evidence, read func(*trial.Evidence) T) (result T, finished bool) {
	done, own := make(chan T, 1), *ev
	go func() { done <- read(&own) }()
	select {
	case result = <-done:
		return result, true
	case <-ctx.Done():
	}
	// A judge that used up the time leaves what the agent did to be scored, and that is nearly always quick.
	select {
	case result = <-done:
		return result, true
	case <-time.After(time.Second):
		return result, false
	}
}
