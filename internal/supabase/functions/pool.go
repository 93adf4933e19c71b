package functions

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	mostWorkers = 12  // that are kept when they are idle; each holds about 30 MB of its own
	mostCalls   = 100 // at once in one worker, which also ends a function that calls itself
)

// enter adds a call to the worker of a release, and starts that if need be. The caller leaves it.
func (s *Service) enter(r release, call *Call) (*worker, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errStopped
	}
	s.workers = slices.DeleteFunc(s.workers, (*worker).ended)
	var found *worker
	var idle []*worker // the least recently used first
	for _, w := range s.workers {
		w.mu.Lock()
		switch {
		case w.retired || w.stopping():
		case w.Slug == r.Slug && w.equal(r) && !call.Fresh:
			found = w
		case w.Slug == r.Slug:
			w.retire()
		case len(w.calls) == 0:
			idle = append(idle, w)
		}
		w.mu.Unlock()
	}
	if found == nil {
		for _, w := range idle[:max(0, len(idle)+1-mostWorkers)] {
			w.stop(errStopped)
		}
		found = newWorker(s, r, call)
	} else if !found.join(call) {
		return nil, errLimit
	}
	s.workers = append(slices.DeleteFunc(s.workers, func(w *worker) bool { return w == found }), found)
	return found, nil
}

func (w *worker) join(call *Call) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.calls) >= mostCalls {
		return false
	}
	w.calls, w.rehearsing = append(w.calls, call), call.World != nil
	return true
}

func (s *Service) leave(w *worker, call *Call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if i := slices.Index(w.calls, call); i >= 0 {
		w.calls = slices.Delete(w.calls, i, i+1)
	}
	if w.retired {
		w.retire()
	}
}

// retire ends the worker after its last call. The caller holds mu.
func (w *worker) retire() {
	if w.retired = true; len(w.calls) == 0 {
		w.stop(errStopped)
	}
}

// grant gives the worker the CPU time of a request.
func (w *worker) grant() {
	w.mu.Lock()
	alone := len(w.calls) == 1 || !w.granted
	w.granted = true
	w.mu.Unlock()
	w.meter.grant(w.limits.CPU, alone)
}

// stopAfter waits for the worker to end, and after a while ends it.
func (w *worker) stopAfter(patience time.Duration, cause error) {
	defer time.AfterFunc(patience, func() { w.stop(cause) }).Stop()
	<-w.done
}

// Drain gives the functions' background work until ctx ends, and then stops them. It returns the gaps of all their calls and
// of that work. A later request starts its function anew.
func (s *Service) Drain(ctx context.Context) []Gap {
	s.mu.Lock()
	workers := s.workers
	s.workers = nil
	s.mu.Unlock()
	var wg sync.WaitGroup
	for _, w := range workers {
		wg.Go(func() {
			select {
			case <-w.metered:
				if ctx.Err() != nil || w.stopping() {
					break
				}
				if _, err := w.settle(ctx); err != nil && ctx.Err() != nil {
					w.gap("its background work had not ended when it was stopped")
				}
			default:
			}
			w.stop(errStopped)
			<-w.done
		})
	}
	wg.Wait()
	s.gaps.mu.Lock()
	defer s.gaps.mu.Unlock()
	gaps := s.gaps.gaps
	s.gaps.gaps = nil
	return gaps
}

// Close stops the functions at once.
func (s *Service) Close() error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	s.Drain(ctx)
	return nil
}
