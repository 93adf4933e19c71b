package retry

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgtrial/internal/record"
)

// The clock is synctest's, so the waits are the real ones and take no time.
func TestAMinuteOfTrouble(t *testing.T) {
	for name, tc := range map[string]struct {
		trouble  error
		lasts    time.Duration
		outlasts bool
		within   time.Duration // of the end of the trouble, or else of the start
	}{
		"429":                     {&APIError{Status: 429}, time.Minute, true, 2 * time.Minute},
		"429, again in a second":  {&APIError{Status: 429, Header: http.Header{"Retry-After": {"1"}}}, time.Minute, true, 2 * time.Minute},
		"429, again in an hour":   {&APIError{Status: 429, Header: http.Header{"Retry-After": {"3600"}}}, time.Minute, true, time.Minute},
		"529":                     {&APIError{Status: 529}, time.Minute, true, 2 * time.Minute},
		"silence":                 {nil, time.Minute, true, 3 * time.Minute},
		"529 for good":            {&APIError{Status: 529}, time.Hour, false, 3 * time.Minute},
		"an empty account":        {&APIError{Status: 429, Type: "insufficient_quota"}, time.Hour, false, 0},
		"nothing at that address": {errors.New("connection refused"), time.Hour, false, 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				service, start := &Service{Retries: 4}, time.Now()
				try := func(ctx context.Context) (bool, error) {
					switch {
					case time.Since(start) >= tc.lasts:
						return true, nil
					case tc.trouble == nil:
						<-ctx.Done()
						return false, ctx.Err()
					}
					return false, tc.trouble
				}
				var trials sync.WaitGroup
				for range 8 {
					trials.Go(func() {
						var turn record.Turn
						err := service.Do(t.Context(), &turn, try)
						took := time.Since(start)
						if tc.outlasts {
							took -= tc.lasts
						}
						if (err == nil) != tc.outlasts || took > tc.within || turn.Requests > 9 {
							t.Errorf("after %s and %d requests: error = %v", time.Since(start), turn.Requests, err)
						}
					})
				}
				trials.Wait()
			})
		})
	}
}
