package remote

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"pgtrial/internal/agent/model"
)

// Worker serves the runs of a queue, one at a time and the oldest first.
type Worker struct {
	Name, Version string
	Slots         int
	// Prepare gets ready for a run. Its error, which may be an Objection, goes to the coordinator,
	// so it must hold no secret.
	Prepare func(context.Context, Offer) (*Ready, error)
}

// Offer is a run, as a worker is shown it.
type Offer struct {
	Order []byte
	// Budget is nil unless the run has a cap. What other workers spend is paid from it too.
	Budget *model.Budget
	// Agree proposes terms, and returns those of the run: the first that were proposed.
	Agree func(terms []byte) ([]byte, error)
}

// Ready can run the trials of one run.
type Ready struct {
	// Try returns a trial's result. That is dropped if ctx has ended.
	Try   func(context.Context, Key) ([]byte, error)
	Close func()
}

// Serve works until ctx ends, and then hands back the trials that are under way.
func (q *Queue) Serve(ctx context.Context, w Worker) {
	for sleep(ctx, heartbeat/4) {
		s := &session{Queue: q, worker: w, id: NewID(), state: preparing, holding: map[int64]string{}}
		if q.persist(ctx, func(ctx context.Context) error {
			return q.pool.QueryRow(ctx, statements["next"], s.args(pgx.NamedArgs{})).Scan(&s.run, &s.coordinator, &s.version, &s.cap)
		}) == nil {
			s.serve(ctx)
		}
	}
}

// serve works on one run, or says why it cannot.
func (s *session) serve(ctx context.Context) {
	s.work, s.abandon = context.WithCancel(ctx)
	defer s.abandon()
	s.intake, s.drain = context.WithCancel(s.work)
	defer s.drain()
	last, cancel := withGrace(s.work)
	defer cancel()
	if s.cap > 0 {
		s.budget = &model.Budget{CapUSD: s.cap}
	}

	beating, stopBeating := context.WithCancel(last)
	defer stopBeating()
	go func() {
		for alive := true; alive; alive = sleep(beating, heartbeat) {
			_ = s.sync(last) // not beating: a cancelled sync could still land, after the final one
		}
	}()

	state, reason := left, ""
	ready, err := s.prepare()
	if err == nil {
		defer ready.Close()
		s.become(serving, "")
		_ = s.sync(last) // a short run could be over before the next heartbeat
		s.say("Serving the run %.8s.", s.run)
		if err := s.take(last, ready); err != nil && s.work.Err() == nil {
			s.say("Taking its trials failed, and will be tried again: %v", err)
		}
		s.say("Left the run %.8s.", s.run)
	} else if s.work.Err() == nil && !errors.Is(err, pgx.ErrNoRows) {
		state, reason = unable, strings.ReplaceAll(strings.ToValidUTF8(err.Error(), "?"), "\x00", "?")
		if _, theirs := errors.AsType[Objection](err); theirs {
			state = objecting
		}
		s.say("Cannot serve the run %.8s: %s", s.run, reason)
	}
	stopBeating()
	s.become(state, reason)
	for s.sync(last) != nil && sleep(last, heartbeat/4) {
		continue // or it would be offered this run again, and what it spent would not count
	}
}

func (s *session) prepare() (*Ready, error) {
	if s.version != s.worker.Version {
		return nil, fmt.Errorf("the run is of pgtrial %s, and this worker is %s", s.version, s.worker.Version)
	}
	offer := Offer{Budget: s.budget, Agree: func(mine []byte) (terms []byte, err error) {
		err = s.persist(s.work, func(ctx context.Context) error {
			return s.pool.QueryRow(ctx, statements["agree"], s.args(pgx.NamedArgs{"terms": mine})).Scan(&terms)
		})
		return terms, err
	}}
	if err := s.persist(s.work, func(ctx context.Context) error {
		return s.pool.QueryRow(ctx, "select work_order from pgtrial_queue.runs where sitting = $1", s.coordinator).Scan(&offer.Order)
	}); err != nil {
		return nil, err
	}
	return s.worker.Prepare(s.work, offer)
}

// take runs jobs until the intake ends, and waits for those under way for as long as ctx lasts.
func (s *session) take(ctx context.Context, ready *Ready) error {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[Key]) error { return s.do(ctx, ready, job) }))
	client, err := river.NewClient(riverpgxv5.New(s.pool), &river.Config{
		ID: s.id, Schema: schema, Logger: silent, Workers: workers, Queues: map[string]river.QueueConfig{
			s.run: {MaxWorkers: s.worker.Slots},
		},
		JobTimeout: -1, // a trial has limits of its own
		// River's leader would rescue a job only after the longest time that one can take. The coordinator uses heartbeats.
		LeaderElectionDisabled: true,
		// Polling misses nothing while the queue restarts, as LISTEN would.
		PollOnly: true, FetchPollInterval: 100 * time.Millisecond, FetchCooldown: 2 * time.Millisecond,
	})
	if err == nil {
		err = client.Start(ctx)
	}
	if err != nil {
		return err
	}
	<-s.intake.Done()
	return client.Stop(ctx)
}

var errHandedBack = river.JobCancel(errors.New("handed back"))

// do runs one job. ctx outlives the session's work, so that a trial that has ended is delivered.
func (s *session) do(ctx context.Context, ready *Ready, job *river.Job[Key]) error {
	defer s.hold(job.ID)()
	if !s.admit(ctx) {
		return errHandedBack
	}
	result, err := ready.Try(s.work, job.Args)
	if s.work.Err() != nil {
		return errHandedBack
	} else if err != nil {
		return err
	}
	if s.persist(ctx, func(ctx context.Context) error {
		_, err := s.pool.Exec(ctx, statements["deliver"], s.args(pgx.NamedArgs{"trial": job.Args, "result": result}))
		// The coordinator sees an outage for itself. A full disk or a missing right can stop this statement alone.
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && !strings.HasPrefix(refusal.Code, "57P") {
			s.note(job.ID, refusal.Error())
		}
		return err
	}) != nil {
		return errHandedBack
	}
	return nil
}
