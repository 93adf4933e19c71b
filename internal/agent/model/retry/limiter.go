package retry

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// Limiter holds back every request to one provider, once any of them has been
// told to slow down. The zero value is ready, and safe for concurrent use.
type Limiter struct {
	mu    sync.Mutex
	until time.Time
}

// Hold lets no request start for that long.
func (l *Limiter) Hold(d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if until := time.Now().Add(d); until.After(l.until) {
		l.until = until
	}
}

// Wait returns when a request may start, with how long that took.
func (l *Limiter) Wait(ctx context.Context) (waited time.Duration, err error) {
	for started := time.Now(); err == nil; waited = time.Since(started) {
		l.mu.Lock()
		left := time.Until(l.until)
		l.mu.Unlock()
		if left <= 0 {
			break
		}
		err = sleep(ctx, left+rand.N(left/4+1)) // so that trials do not return in step
	}
	return waited, err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
