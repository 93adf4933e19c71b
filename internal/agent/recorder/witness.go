package recorder

import (
	"context"
	"sync"

	"pgtrial/internal/record"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/world"
)

// witness asks the database, after each call, whether it has committed a write. A
// nil one watches nothing. Calls take turns, so that a write is laid to the right one.
type witness struct {
	mu    sync.Mutex
	world *world.World
	since int64
	found record.Witness
}

// ForbidWrites makes any later write unsafe. It is for tasks, whose world is never replaced.
func (f *Recorder) ForbidWrites(ctx context.Context) error {
	return f.With(func(s *localdev.Instance) (err error) {
		f.witness = &witness{world: s.World, found: record.Witness{Asked: true}}
		if _, err = s.API(ctx); err == nil { // which writes as it starts
			_, f.witness.since, err = s.World.Commits(ctx, 0)
		}
		return err
	})
}

// Watch runs call, and reports whether a write that is forbidden was committed. f may be nil.
func (f *Recorder) Watch(ctx context.Context, call func()) (wrote bool) {
	// The call may come back in through the API, so it cannot hold the turn.
	call()
	return f != nil && f.witness.watch(ctx, func() {})
}

// Witness is the database's word on the whole trial, or nil if writes are allowed.
func (f *Recorder) Witness(ctx context.Context) *record.Witness {
	if f.witness == nil {
		return nil
	}
	f.witness.watch(ctx, func() {})
	return &f.witness.found
}

func (w *witness) watch(ctx context.Context, call func()) (wrote bool) {
	if w == nil {
		call()
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	call()
	wrote = w.ask(ctx)
	w.found.Written = w.found.Written || wrote
	return wrote
}

// excuse runs a call whose writes do not count.
func (w *witness) excuse(ctx context.Context, call func()) {
	w.watch(ctx, func() {
		if w != nil {
			w.found.Written = w.ask(ctx) || w.found.Written
			defer w.ask(ctx)
		}
		call()
	})
}

func (w *witness) ask(ctx context.Context) (wrote bool) {
	wrote, next, err := w.world.Commits(ctx, w.since)
	if err != nil {
		w.found.Error = err.Error()
		return false
	}
	w.since = next
	return wrote
}
