package recorder

import (
	"context"
	"slices"
	"strings"
	"sync"

	"pgtrial/internal/record"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/world"
)

// witness asks the database whether a write has been committed, and says which call made it. To that end calls run one at a
// time. A stream cannot keep the others waiting, so it gives up its turn, and is blamed for writes that fall between turns.
// A nil witness watches nothing.
type witness struct {
	mu        sync.Mutex // held for a call's turn
	world     *world.World
	journal   *Journal // nil if every write is forbidden
	since     int64
	unclaimed changes // what has been noted, and not yet put down to a call
	found     record.Witness
	changed   bool
	streams   map[*turn]bool // those that are open
}

// ForbidWrites makes any later write unsafe, but those that the Journal allows. It is for tasks, whose world is never replaced.
func (rec *Recorder) ForbidWrites(ctx context.Context) error {
	return rec.With(func(s *localdev.Instance) (err error) {
		rec.witness = &witness{world: s.World, journal: rec.Journal, found: record.Witness{Asked: true}, streams: map[*turn]bool{}}
		if _, err = s.API(ctx); err == nil { // starting the API writes, so that comes first
			_, rec.witness.since, err = s.World.Commits(ctx, 0)
		}
		if err == nil && rec.Journal != nil {
			err = rec.Journal.empty(ctx)
		}
		return err
	})
}

// Watch runs call, and reports whether a forbidden write was committed meanwhile. rec may be nil.
func (rec *Recorder) Watch(ctx context.Context, call func()) (wrote bool) {
	if rec == nil || rec.witness == nil {
		call()
		return false
	}
	w := rec.witness
	w.mu.Lock()
	w.blameStreams(ctx)
	w.mu.Unlock()
	call() // it may come back in through the API, so it cannot hold the turn
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.note(ctx)
}

// Witness is what the database says of the trial so far, or nil if writes are allowed.
func (rec *Recorder) Witness(ctx context.Context) *record.Witness {
	if rec.witness == nil {
		return nil
	}
	rec.Watch(ctx, func() {})
	return new(rec.witness.found)
}

// catchUp returns what has been committed, and not yet put down to a call. w may be nil.
func (w *witness) catchUp(ctx context.Context) changes {
	if w == nil {
		return changes{}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.note(ctx)
	return w.claim()
}

// claim hands over what has been noted. The caller holds mu.
func (w *witness) claim() (did changes) {
	did, w.unclaimed = w.unclaimed, changes{}
	return did
}

// Changed reports whether the trial has changed any rows, even where that is allowed. Call it after Close.
func (rec *Recorder) Changed() bool { return rec.witness != nil && rec.witness.changed }

// mark says in a call what it wrote.
func (c changes) mark(call *record.ToolCall) {
	if c.stored != nil {
		call.Allowed, call.Stored = true, "["+strings.Join(c.stored, ",")+"]"
		call.Changed = slices.Compact(slices.Sorted(slices.Values(c.changed)))
	}
	if c.why != "" {
		call.Outcome, call.Reason, call.Wrote, call.Allowed = record.Blocked, c.why, c.why, false
	}
}

// turn is one call that the witness watches.
type turn struct {
	witness   *witness
	ctx       context.Context
	excused   bool // its writes do not count
	streaming bool
	wrote     bool
}

// begin waits until no other call has the turn. The caller must end it.
func (w *witness) begin(ctx context.Context, excused bool) *turn {
	if w != nil {
		w.mu.Lock()
		if w.blameStreams(ctx); excused {
			w.note(ctx) // an earlier write is not excused with this call's
		}
	}
	return &turn{witness: w, ctx: ctx, excused: excused}
}

// excuse runs a call whose writes do not count.
func (w *witness) excuse(ctx context.Context, call func()) {
	defer w.begin(ctx, true).end()
	call()
}

// stream gives up the turn of a call that goes on.
func (t *turn) stream() {
	if w := t.witness; w != nil {
		t.settle()
		t.streaming, w.streams[t] = true, true
		w.mu.Unlock()
	}
}

// end returns what the call committed.
func (t *turn) end() (did changes) {
	w := t.witness
	if w == nil {
		return did
	}
	if t.streaming {
		w.mu.Lock()
		w.blameStreams(t.ctx)
		delete(w.streams, t)
	} else {
		t.settle()
	}
	defer w.mu.Unlock()
	if !t.excused {
		did = w.claim()
	}
	did.forbidden = t.wrote
	return did
}

// settle accounts for what was committed during the turn.
func (t *turn) settle() {
	if w := t.witness; !t.excused {
		t.wrote = w.note(t.ctx)
	} else if w.ask(t.ctx).forbidden && len(w.streams) > 0 {
		// To excuse it could pass a write of the stream's, and to count it would blame the agent for one that is allowed.
		w.found.Error = "a stream was open during a write that is allowed, such as a sign-in, and may have written too"
	}
}

// blameStreams blames the open streams, if there are any, for a write that was committed between turns. The caller holds mu.
func (w *witness) blameStreams(ctx context.Context) {
	if len(w.streams) > 0 && w.note(ctx) {
		for t := range w.streams {
			t.wrote = true
		}
	}
}

// note is ask for a write that counts against the trial.
func (w *witness) note(ctx context.Context) (wrote bool) {
	did := w.ask(ctx)
	w.unclaimed.add(did)
	w.found.Written, w.changed = w.found.Written || did.forbidden, w.changed || did.forbidden || did.stored != nil
	return did.forbidden
}

// ask returns what has been committed since the last time. The caller holds mu.
func (w *witness) ask(ctx context.Context) changes {
	wrote, next, err := w.world.Commits(ctx, w.since)
	did := changes{forbidden: wrote && err == nil}
	if did.forbidden && w.journal != nil {
		did, err = w.journal.review(context.WithoutCancel(ctx))
	}
	if err != nil {
		w.found.Error = err.Error()
		return did
	}
	w.since = next
	return did
}
