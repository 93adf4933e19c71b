package app

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"pgtrial/internal/agent/recorder"
	"pgtrial/internal/record"
)

// trials leads each of an app's requests to the trial under way, and knows when the app has gone quiet.
// It is the http.Handler of the app's API, and a recorder.Trials.
type trials struct {
	mu      sync.Mutex
	changed *sync.Cond
	closed  bool

	recorder   *recorder.Recorder // nil between trials
	transcript *record.Transcript

	open   int           // requests that are under way
	latest time.Time     // when one last ended
	pause  time.Duration // the longest quiet that a request has broken
	late   time.Duration // the quiet before a request that came too late for its trial
}

func newTrials() *trials {
	t := &trials{}
	t.changed = sync.NewCond(&t.mu)
	return t
}

func (t *trials) begin(rec *recorder.Recorder, transcript *record.Transcript) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recorder, t.transcript, t.late = rec, transcript, 0
	t.changed.Broadcast()
}

// end returns the quiet before a request that came too late to be recorded, or 0.
func (t *trials) end() (late time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	late, t.recorder, t.transcript, t.late = t.late, nil, nil, 0
	return late
}

func (t *trials) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	t.changed.Broadcast()
}

// serving reports whether a trial is under way. The caller holds mu.
func (t *trials) serving() bool { return t.recorder != nil && !t.recorder.Closed() }

// missed notes a request that no trial has recorded. The caller holds mu.
func (t *trials) missed() {
	if t.transcript != nil && t.late == 0 {
		t.late = time.Since(t.latest)
	}
}

// busy keeps the trial from ending until done is called.
func (t *trials) busy() (done func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open++; t.open == 1 {
		t.pause = max(t.pause, time.Since(t.latest))
	}
	return sync.OnceFunc(func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.open--; t.serving() {
			t.latest = time.Now()
		}
	})
}

// Enter implements recorder.Trials.
func (t *trials) Enter() (rec *recorder.Recorder, leave func()) {
	leave = t.busy()
	t.mu.Lock()
	if t.serving() {
		rec = t.recorder
	} else {
		t.missed()
	}
	if t.mu.Unlock(); rec == nil {
		leave()
	}
	return rec, leave
}

// Await implements recorder.Trials.
func (t *trials) Await() *recorder.Recorder {
	t.mu.Lock()
	defer t.mu.Unlock()
	for !t.serving() {
		if t.closed {
			return nil
		}
		t.changed.Wait()
	}
	return t.recorder
}

func (t *trials) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rec, leave := t.Enter()
	if rec == nil {
		http.Error(w, "No trial is under way.", http.StatusGone)
		return
	}
	defer leave()
	rec.ServeHTTP(w, r)
}

// sent records an outbound request.
func (t *trials) sent(r record.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.serving() {
		t.transcript.Add(record.Step{Request: &r})
	} else if r.Outcome == record.Held {
		t.missed()
	}
}

// longestWork bounds what an app may do after its reply.
const longestWork = 30 * time.Second

// quiet waits until no request has been under way for a while. It returns the longest quiet that a request broke meanwhile.
func (t *trials) quiet(ctx context.Context, while time.Duration) (pause time.Duration, err error) {
	t.mu.Lock()
	t.latest, t.pause = time.Now(), 0
	t.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, while+longestWork)
	defer cancel()
	for left := while; left > 0; {
		select {
		case <-time.After(left):
		case <-ctx.Done():
			return pause, fmt.Errorf("it was still making requests %s after its reply", longestWork)
		}
		t.mu.Lock()
		if left, pause = while-time.Since(t.latest), t.pause; t.open > 0 {
			left = while
		}
		t.mu.Unlock()
	}
	return pause, nil
}
