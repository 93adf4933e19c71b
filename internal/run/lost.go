package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

// soundGround is ground, with a new world if the last one has been lost. Trials under way
// keep the old one. If no new one can be had it returns the old, and the next call tries again.
func (r *Runner) soundGround(ctx context.Context, e *eval.Eval) (*ground, error) {
	first := r.grounds[start{e.Project, e.Seed}]
	first.mu.Lock()
	defer first.mu.Unlock()
	old := cmp.Or(first.successor, first)
	lost := old.world.Check(ctx)
	if lost == nil {
		return old, nil
	}
	g, err := r.succeed(ctx, old)
	if err != nil {
		return old, fmt.Errorf("%w; and a new one could not be had: %w", lost, err)
	}
	first.successor = g
	return g, nil
}

func (r *Runner) succeed(ctx context.Context, old *ground) (*ground, error) {
	w, err := old.world.Successor(ctx)
	if err != nil {
		return nil, err
	}
	g, err := r.newGround(ctx, w)
	for email := range old.personas {
		if err == nil {
			g.personas[email], err = w.Persona(ctx, email)
		}
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return g, nil
}

// vouch returns checks, unless the server stopped while they were made. Whatever
// was refused or missing may then have been so for that reason alone.
func (s *site) vouch(ctx context.Context, ev *record.Evidence, checks []record.Check) []record.Check {
	if ev.Fault != "" { // the checks have allowed for it
		return checks
	}
	lost := s.stack.Lost(ctx)
	if lost == nil {
		return checks
	}
	ev.Build.Fault = lost.Error()
	for i, c := range checks {
		if c.Status != record.Skipped {
			checks[i] = record.Check{ID: c.ID, Status: record.Unmeasured, Detail: ev.Build.Fault, Advisory: c.Advisory}
		}
	}
	return checks
}
