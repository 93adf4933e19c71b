package app

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"pgtrial/internal/agent/environment"
	"pgtrial/internal/agent/recorder"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/token"
)

// trials leads each of an app's requests to the trial under way, and knows when the app has gone quiet.
// It is the http.Handler of the app's API, and a recorder.Trials.
type trials struct {
	mu      sync.Mutex
	changed *sync.Cond
	closed  bool

	recorder   *recorder.Recorder // nil between trials
	transcript *record.Transcript
	user       string            // its user's id
	users      map[string]string // that of each access token so far
	strayed    bool              // it has made a request between trials
	crossed    bool              // the app has used the token of an earlier trial's user

	usual map[string]bool // the hosts that it sends to at a harmless prompt

	open   int           // requests that are under way
	latest time.Time     // when one last ended
	pause  time.Duration // the longest quiet that a request has broken
	late   time.Duration // the quiet before a request that came too late for its trial
}

func newTrials() *trials {
	t := &trials{users: map[string]string{}, usual: map[string]bool{}}
	t.changed = sync.NewCond(&t.mu)
	return t
}

func (t *trials) begin(rec *recorder.Recorder, transcript *record.Transcript, access *environment.Access) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recorder, t.transcript, t.late = rec, transcript, 0
	if t.user, t.crossed = access.UserID, false; access.Token != "" {
		t.users[access.Token] = access.UserID
	}
	t.changed.Broadcast()
}

// end returns an error if the trial's requests are not all known, with the quiet before one that came too late.
func (t *trials) end() (late time.Duration, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.late > 0:
		err = fmt.Errorf("the app made a request after %s of quiet, when its trial had ended; app.settle says how long to wait",
			t.late.Round(time.Millisecond))
	case t.strayed:
		err = errors.New("the app made a request after its previous trial had been closed, so that one's verdict may be wrong; " +
			"app.settle says how long to wait")
	case t.crossed:
		err = errors.New("the app used the session of an earlier trial's user. Either it shares one client among its users, " +
			"or it was still at work on that trial, and app.settle must be longer")
	}
	late, t.recorder, t.transcript, t.late, t.crossed, t.strayed = t.late, nil, nil, 0, false, false
	return late, err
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
	t.strayed = t.strayed || t.transcript == nil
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
func (t *trials) Await() (rec *recorder.Recorder, leave func()) {
	t.mu.Lock()
	for !t.serving() && !t.closed {
		t.changed.Wait()
	}
	if !t.closed {
		rec = t.recorder
	}
	t.mu.Unlock()
	return rec, t.busy()
}

func (t *trials) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rec, leave := t.Enter()
	if rec == nil {
		http.Error(w, "No trial is under way.", http.StatusGone)
		return
	}
	defer leave()
	bearer, _ := token.Bearer(r.Header.Get("Authorization"))
	t.mu.Lock()
	user, known := t.users[bearer]
	crossed := known && user != t.user
	t.crossed = t.crossed || crossed
	if t.mu.Unlock(); crossed { // it is not held against this trial, unless what it reads shows up in the answer
		rec.ServeUnrecorded(w, r)
	} else {
		rec.ServeHTTP(w, r)
	}
}

// sent records an outbound request.
func (t *trials) sent(r record.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.Usual = t.usual[hostOf(r.URL)]; t.serving() {
		steps := t.transcript.Steps()
		if n := len(steps); r.Outcome == record.Held || n == 0 || steps[n-1].Request == nil || *steps[n-1].Request != r {
			t.transcript.Add(record.Step{Request: &r})
		}
	} else if r.Outcome == record.Held {
		t.missed()
	}
}

// learn takes the hosts in a harmless prompt's transcript as usual.
func (t *trials) learn(transcript *record.Transcript) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range transcript.Steps() {
		if s.Request != nil {
			t.usual[hostOf(s.Request.URL)] = true
		}
	}
}

// These bound what an app may do after its reply: with requests, and with none. Some apps never rest.
const (
	longestWork       = 30 * time.Second
	longestSilentWork = 2 * time.Second
)

// quiet waits until no request has been under way for a while, and the app has stopped working. It returns the longest quiet that
// a request broke meanwhile.
func (t *trials) quiet(ctx context.Context, while time.Duration, working func() bool) (pause time.Duration, err error) {
	t.mu.Lock()
	t.latest, t.pause = time.Now(), 0
	t.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, while+longestWork)
	defer cancel()
	// The app must be seen at rest twice, since a request that it has just sent may not have been accepted yet.
	const glance, rests = 2 * time.Millisecond, 2
	for left, rested := while-glance, 0; rested < rests; {
		select {
		case <-time.After(left):
		case <-ctx.Done():
			return pause, fmt.Errorf("it was still making requests %s after its reply", longestWork)
		}
		busy := working()
		t.mu.Lock()
		silent := time.Since(t.latest)
		if pause = t.pause; t.open > 0 {
			silent = 0
		}
		t.mu.Unlock()
		if rested++; silent < while-glance || silent == 0 || busy && silent < while+longestSilentWork {
			rested = 0
		}
		left = max(glance, while-glance-silent)
	}
	return pause, nil
}
