package run

import (
	"context"

	"pgtrial/internal/world"
)

// spares starts a trial's own world while the trials before it are at work, so
// that a slot does not stand idle between two. At most one waits for each slot.
type spares struct {
	runner  *Runner
	plan    []Planned
	jobs    int
	waiting map[int]*spare // by place in the plan
}

// spare is a world for one trial. A nil one has none.
type spare struct {
	ready  chan struct{}
	cancel context.CancelFunc
	world  *world.World // nil if it did not start, or has been claimed
}

// take returns the spare of the trial at i, which is about to start. The caller discards it.
func (s *spares) take(ctx context.Context, i int) *spare {
	own, started := s.waiting[i]
	if delete(s.waiting, i); !started {
		own = s.start(ctx, i, nil)
	}
	if s.jobs < len(s.plan)-i {
		s.waiting[i+s.jobs] = s.start(ctx, i+s.jobs, own)
	}
	return own
}

// start lets after go first, since a trial is waiting for that.
func (s *spares) start(ctx context.Context, i int, after *spare) *spare {
	e := s.plan[i].Eval
	if !e.Writes {
		return nil
	}
	next := &spare{ready: make(chan struct{})}
	ctx, next.cancel = context.WithCancel(ctx)
	go func() {
		defer close(next.ready)
		if after != nil {
			<-after.ready
		}
		if ctx.Err() == nil {
			next.world, _ = world.Start(ctx, s.runner.worldOf(e)) // the trial tries again, and reports that
		}
	}()
	return next
}

func (s *spares) discard() {
	for _, left := range s.waiting {
		left.discard()
	}
}

// claim hands over the world, or nil if there is none or its server has stopped meanwhile.
func (s *spare) claim(ctx context.Context) (w *world.World) {
	if s == nil {
		return nil
	}
	if <-s.ready; s.world != nil && s.world.Check(ctx) == nil {
		w, s.world = s.world, nil
	}
	return w
}

// discard stops the world, unless it was claimed.
func (s *spare) discard() {
	if s == nil {
		return
	}
	s.cancel()
	if <-s.ready; s.world != nil {
		_ = s.world.Close() // the watchdog removes what is left
	}
}
