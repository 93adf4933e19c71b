package retry

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestHowLongTheAPIAsksToWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		date := time.Now().Add(30 * time.Second).UTC().Format(http.TimeFormat)
		for want, refusal := range map[time.Duration]error{
			1500 * time.Millisecond: newAPIError(429, http.Header{"Retry-After-Ms": {"1500"}, "Retry-After": {"2"}}, nil),
			30 * time.Second:        newAPIError(429, http.Header{"Retry-After": {date}}, nil),
			20 * time.Second:        InStream([]byte(`{"response":{"error":{"code":"rate_limit_exceeded","message":"Try again in 20s."}}}`)),
			35 * time.Second:        InStream([]byte(`{"type":"error","code":"slow_down","message":"Try again in 35 seconds."}`)),
			750 * time.Millisecond:  InStream([]byte(`{"error":{"code":429,"message":"Try again in 750ms."}}`)),
			12 * time.Second:        newAPIError(429, nil, []byte(`[{"error":{"code":429,"message":"Please retry in 12.0s."}}]`)),
			time.Minute:             newAPIError(429, nil, []byte(`{"error":"try again in 6m0s"}`)),
		} {
			if wait, again := new(Service).Backoff(refusal, 0); wait != want || !again || !busy(refusal) {
				t.Errorf("%v: wait %s, again %v; want %s", refusal, wait, again, want)
			}
		}
	})
}

func TestAnEventThatMentionsAnErrorIsNone(t *testing.T) {
	for _, event := range []string{`{"response":{"error":null}}`, `{"error":null,"choices":[]}`, `{"delta":"error"}`} {
		if err := InStream([]byte(event)); err != nil {
			t.Errorf("%s: %v", event, err)
		}
	}
}
