package remote

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"pgtrial/internal/run"
)

// mostLosses is how often a trial is handed out, so that one that crashes its worker does not crash them all.
const mostLosses = 3

// Collector is told of each trial: Started once, and then Finished or Lost once. An error from
// either of those ends the run. A result leaves the queue only after Finished has returned.
type Collector struct {
	Started  func(Key)
	Finished func(k Key, result []byte) error
	Lost     func(k Key, why error) error
}

// collection is the work of one call of Collect.
type collection struct {
	*Coordinator
	Collector
	river   *river.Client[pgx.Tx]
	keys    []Key
	pending map[Key]*progress
	reaped  map[Key]string // those whose job is gone, with why; "" if it ended as it should, or was handed back
}

type progress struct {
	started, again bool
	losses         int
}

// Collect has the trials run, in order, and returns when each has ended, the cap is reached or ctx ends.
// The error may be an Objection, or run.ErrCostCap.
func (c *Coordinator) Collect(ctx context.Context, keys []Key, to Collector) (err error) {
	l := &collection{Coordinator: c, Collector: to, keys: keys, pending: map[Key]*progress{}, reaped: map[Key]string{}}
	if l.river, err = river.NewClient(riverpgxv5.New(c.pool), &river.Config{Schema: schema, Logger: silent}); err != nil {
		return err
	}
	for _, k := range keys {
		l.pending[k] = new(progress)
	}
	c.unposted = true
	if err = c.until(ctx, l.step); ctx.Err() != nil {
		last, cancel := withGrace(ctx)
		defer cancel()
		for more := true; more; {
			more, _ = l.fetch(last) // these results are already paid for
		}
	}
	return err
}

// step reads the jobs before the results. A trial moves in that order too, so none is missed in between.
func (l *collection) step(ctx context.Context, beaten bool) (done bool, err error) {
	capped := false
	if beaten {
		if capped, err = l.reap(ctx); err != nil {
			return false, err
		}
	}
	if more, err := l.fetch(ctx); more || err != nil {
		return false, err
	}
	for k, why := range l.reaped {
		if err := l.retry(k, why); err != nil {
			return false, final{err}
		}
		delete(l.reaped, k)
	}
	switch {
	case len(l.pending) == 0:
		_ = l.watchWorkers(ctx) // only for its messages: the run is complete, whatever it finds
		return true, nil
	case capped:
		return false, final{run.ErrCostCap}
	case l.unposted:
		err = l.post(ctx)
		l.unposted = err != nil
	}
	return false, err
}

// reap clears away the jobs that are over. capped is true once the money is spent and no trial is under way.
func (l *collection) reap(ctx context.Context) (capped bool, err error) {
	var (
		k              Key
		state, failure string
	)
	rows, _ := l.pool.Query(ctx, statements["reap"], l.args(pgx.NamedArgs{"rescue": l.silenceCounts()}))
	if _, err := pgx.ForEachRow(rows, []any{&k, &state, &failure}, func() error {
		if l.pending[k] != nil {
			l.reaped[k] = map[string]string{"running": "its worker fell silent", "discarded": cmp.Or(failure, "its job failed")}[state]
		}
		return nil
	}); err != nil {
		return false, err
	}
	var spent float64
	var running []Key
	if err := l.pool.QueryRow(ctx, statements["underWay"], l.args(pgx.NamedArgs{})).Scan(&spent, &running); err != nil {
		return false, err
	}
	for _, k := range running {
		l.start(k)
	}
	return l.run.CapUSD > 0 && spent >= l.run.CapUSD && len(running) == 0, nil
}

func (l *collection) start(k Key) {
	if p := l.pending[k]; p != nil && !p.started {
		p.started = true
		l.Started(k)
	}
}

// fetch hands over some results, and says whether there may be more. One that is not awaited has been stored already.
func (l *collection) fetch(ctx context.Context) (more bool, err error) {
	const most = 32
	type result struct {
		ID     int64
		Key    Key
		Result []byte
	}
	rows, _ := l.pool.Query(ctx, statements["results"], l.args(pgx.NamedArgs{"most": most}))
	results, err := pgx.CollectRows(rows, pgx.RowToStructByPos[result])
	if err != nil || len(results) == 0 {
		return false, err
	}
	var ids []int64
	for _, r := range results {
		if p := l.pending[r.Key]; p != nil {
			l.start(r.Key)
			if err := l.Finished(r.Key, r.Result); err != nil {
				return false, final{err}
			}
			delete(l.pending, r.Key)
			l.unposted = l.unposted || p.again // the result may be the first job's, and the second unneeded
		}
		ids = append(ids, r.ID)
	}
	_, err = l.pool.Exec(ctx, "delete from pgtrial_queue.results where id = any ($1)", ids)
	return len(results) == most && err == nil, err
}

// retry deals with a trial whose job is gone. Unless its result has come, it gets another job, or is given up as lost.
func (l *collection) retry(k Key, why string) error {
	p := l.pending[k]
	if p == nil {
		return nil
	}
	if p.again, l.unposted = true, true; why != "" {
		p.losses++
	}
	if p.losses < mostLosses {
		return nil
	}
	l.start(k)
	delete(l.pending, k)
	return l.Lost(k, fmt.Errorf("the trial was given to a worker %d times, and no result came back; the last time, %s", p.losses, why))
}

// post sees that each awaited trial has a job or a result, and that no other job is yet to start.
func (l *collection) post(ctx context.Context) error {
	var (
		id             int64 // 0 for a result
		k              Key
		unneeded       []int64
		jobs, answered = map[Key]int64{}, map[Key]bool{}
	)
	rows, _ := l.pool.Query(ctx, statements["posted"], l.args(pgx.NamedArgs{}))
	if _, err := pgx.ForEachRow(rows, []any{&id, &k}, func() error {
		if id == 0 {
			answered[k] = true
		} else {
			jobs[k] = id
		}
		return nil
	}); err != nil {
		return err
	}
	for k, id := range jobs {
		if l.pending[k] == nil || answered[k] {
			unneeded = append(unneeded, id)
		}
	}
	if _, err := l.pool.Exec(ctx, statements["withdraw"], pgx.NamedArgs{"jobs": unneeded}); err != nil {
		return err
	}

	var missing []river.InsertManyParams
	for _, k := range l.keys {
		if p := l.pending[k]; p != nil && jobs[k] == 0 && !answered[k] {
			opts := &river.InsertOpts{Queue: l.run.ID, MaxAttempts: 1, Priority: 2}
			if p.again { // it has waited its turn once
				opts.Priority = 1
			}
			missing = append(missing, river.InsertManyParams{Args: k, InsertOpts: opts})
		}
	}
	for some := range slices.Chunk(missing, 2000) {
		if _, err := l.river.InsertMany(ctx, some); err != nil {
			return err
		}
	}
	return nil
}
