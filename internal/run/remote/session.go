package remote

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/agent/model"
)

// session is one worker's time with one coordinator of a run. It is a row of the table seats.
type session struct {
	*Queue
	worker                        Worker
	id, run, coordinator, version string
	cap                           float64
	budget                        *model.Budget

	// When intake ends no more trials start. When work ends, those under way are dropped too.
	work, intake   context.Context
	abandon, drain context.CancelFunc

	syncing     sync.Mutex // one exchange at a time; it guards the next two
	others      float64    // how much of what the budget has paid was spent by other workers
	silentSince time.Time  // since when the coordinator has been found silent

	mu            sync.Mutex
	state, reason string
	holding       map[int64]string // the jobs under way, each with why the queue refuses its result, if it does
	lastSeen      time.Time        // when the coordinator was last known to be alive
}

func (s *session) args(more pgx.NamedArgs) pgx.NamedArgs {
	more["run"], more["sitting"], more["seat"], more["worker"], more["lease"] = s.run, s.coordinator, s.id, s.worker.Name, lease
	return more
}

func (s *session) become(state, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state, s.reason = state, reason
}

// hold keeps the coordinator from giving a job to another worker, until release is called.
func (s *session) hold(job int64) (release func()) {
	s.note(job, "")
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.holding, job)
	}
}

func (s *session) note(job int64, refusal string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holding[job] = refusal
}

// sync is the worker's heartbeat. It reports the jobs held and the money spent, and stops work if the run has ended.
func (s *session) sync(ctx context.Context) error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	spent := s.budget.Spent() - s.others
	s.mu.Lock()
	reason := s.reason
	for _, refusal := range s.holding {
		reason = max(reason, refusal) // the same one each time
	}
	args := s.args(pgx.NamedArgs{
		"state": s.state, "reason": reason, "spent": spent, "holding": slices.AppendSeq([]int64{}, maps.Keys(s.holding)),
	})
	s.mu.Unlock()

	var current, led bool
	var others float64
	err := s.try(ctx, lease/2, func(ctx context.Context) error {
		return s.pool.QueryRow(ctx, statements["heartbeat"], args).Scan(&current, &led, &others)
	})
	switch {
	case errors.Is(err, pgx.ErrNoRows): // the run has ended, or was interrupted
		s.abandon()
		return nil
	case err != nil || led:
		s.silentSince = time.Time{}
	case s.silentSince.IsZero():
		s.silentSince = time.Now()
	}
	if err != nil {
		return err
	}
	if s.budget != nil {
		s.budget.Pay(new(others - s.others))
		s.others = others
	}
	// A coordinator is silent after an outage too, so it is given time before the worker moves on.
	if !current || s.budget.Empty() || !led && time.Since(s.silentSince) > lease {
		s.drain()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastSeen = (time.Time{}); led {
		s.lastSeen = time.Now()
	}
	return nil
}

// admit waits until a trial may start, which is while the coordinator is alive and the cap is not reached.
// It is false if the session will start no more trials.
func (s *session) admit(ctx context.Context) bool {
	for s.intake.Err() == nil {
		known := s.budget == nil || s.sync(ctx) == nil
		s.mu.Lock()
		led := time.Since(s.lastSeen) < lease/2
		s.mu.Unlock()
		if known && led {
			return s.intake.Err() == nil
		}
		sleep(s.intake, heartbeat/4)
	}
	return false
}
