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

// seat is a worker's stay with one sitting of a run.
type seat struct {
	*Queue
	worker                    Worker
	id, run, sitting, version string
	cap                       float64
	budget                    *model.Budget

	// When intake ends no more trials start. When work ends, those under way are dropped too.
	work, intake   context.Context
	abandon, drain context.CancelFunc

	syncing sync.Mutex // one exchange at a time; it guards the next two
	others  float64    // how much of what the budget has paid was spent by other seats
	unled   time.Time  // since when the coordinator has been found silent

	mu            sync.Mutex
	state, reason string
	holding       map[int64]string // the jobs under way, each with why the queue refuses its result, if it does
	led           time.Time        // when the coordinator was last known to live
}

func (s *seat) args(more pgx.NamedArgs) pgx.NamedArgs {
	more["run"], more["sitting"], more["seat"], more["worker"], more["lease"] = s.run, s.sitting, s.id, s.worker.Name, lease
	return more
}

func (s *seat) become(state, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state, s.reason = state, reason
}

// hold keeps the coordinator from giving a job to another worker, until release is called.
func (s *seat) hold(job int64) (release func()) {
	s.note(job, "")
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.holding, job)
	}
}

func (s *seat) note(job int64, refusal string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holding[job] = refusal
}

// sync says what the seat holds and has spent, and acts on what has become of the run.
func (s *seat) sync(ctx context.Context) error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	spent := s.budget.Spent() - s.others
	s.mu.Lock()
	reason := s.reason
	for _, refusal := range s.holding {
		reason = max(reason, refusal) // the same one each time
	}
	args := s.args(pgx.NamedArgs{"state": s.state, "reason": reason, "spent": spent, "holding": slices.AppendSeq([]int64{}, maps.Keys(s.holding))})
	s.mu.Unlock()

	var current, led bool
	var others float64
	err := s.try(ctx, lease/2, func(ctx context.Context) error {
		return s.pool.QueryRow(ctx, statements["sit"], args).Scan(&current, &led, &others)
	})
	switch {
	case errors.Is(err, pgx.ErrNoRows): // the run has ended, or was interrupted
		s.abandon()
		return nil
	case err != nil || led:
		s.unled = time.Time{}
	case s.unled.IsZero():
		s.unled = time.Now()
	}
	if err != nil {
		return err
	}
	if s.budget != nil {
		s.budget.Pay(new(others - s.others))
		s.others = others
	}
	// A coordinator is silent after an outage too, so it is given time before the worker moves on.
	if !current || s.budget.Empty() || !led && time.Since(s.unled) > lease {
		s.drain()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.led = (time.Time{}); led {
		s.led = time.Now()
	}
	return nil
}

// admit waits until a trial may start, which is while the coordinator lives and there is money.
// It is false once that will not be.
func (s *seat) admit(ctx context.Context) bool {
	for s.intake.Err() == nil {
		known := s.budget == nil || s.sync(ctx) == nil
		s.mu.Lock()
		led := time.Since(s.led) < lease/2
		s.mu.Unlock()
		if known && led {
			return s.intake.Err() == nil
		}
		sleep(s.intake, beat/4)
	}
	return false
}
