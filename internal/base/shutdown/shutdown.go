// Package shutdown lets a trial end cleanly: it stops what an agent has under way, and
// waits until that has been recorded.
package shutdown

import (
	"context"
	"sync"
)

// Group tracks the calls under way, and accepts new ones until it is closed. It is safe for concurrent use.
type Group struct {
	open   context.Context
	close  context.CancelFunc
	mu     sync.Mutex
	inside sync.WaitGroup
}

// New returns a group that also closes when ctx ends.
func New(ctx context.Context) *Group {
	g := &Group{}
	g.open, g.close = context.WithCancel(ctx)
	return g
}

// Enter returns a ctx that also ends when the group closes. If ok, the caller must call leave.
func (g *Group) Enter(ctx context.Context) (_ context.Context, leave func(), ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.Closed() {
		return nil, nil, false
	}
	g.inside.Add(1)
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(g.open, cancel)
	return ctx, func() {
		stop()
		cancel()
		g.inside.Done()
	}, true
}

// Closed reports whether nobody more can enter.
func (g *Group) Closed() bool { return g.open.Err() != nil }

// Close cancels the calls under way, and waits for each to leave.
func (g *Group) Close() {
	g.mu.Lock()
	g.close()
	g.mu.Unlock()
	g.inside.Wait()
}
