package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// Run is what a coordinator offers to the workers.
type Run struct {
	ID      string // from NewID; with that of an earlier command, its trials are taken over
	Version string // a worker must have the same
	Order   []byte // all that a worker needs to get ready
	Terms   []byte // what all workers must have alike; nil leaves that to the first that is ready
	CapUSD  float64
	// Patience is how long to go on with no worker, or no queue.
	Patience time.Duration
}

// Coordinator leads one run. It is not safe for concurrent use.
type Coordinator struct {
	*Queue
	run Run
	id  string // new for each command; the tables call it a sitting

	announced bool
	unposted  bool // some trial may have neither a job nor a result
	// The last heartbeat; since when the queue has answered without a break; when a worker was last there.
	beaten, inTouch, attended time.Time

	reported map[string]string // by session, what the user was last told of its worker
	accepted bool              // some worker has found no fault in the run
	waiting  string            // what the user was last told of why there is no worker
}

// Lead returns a coordinator for run. The caller calls its Leave.
func (q *Queue) Lead(run Run) *Coordinator {
	now := time.Now()
	return &Coordinator{Queue: q, run: run, id: NewID(), inTouch: now, attended: now, reported: map[string]string{}}
}

func (c *Coordinator) args(more pgx.NamedArgs) pgx.NamedArgs {
	more["run"], more["sitting"], more["lease"] = c.run.ID, c.id, lease
	return more
}

// Terms waits until a worker is ready, unless the run came with its terms. The error may be an Objection.
func (c *Coordinator) Terms(ctx context.Context) ([]byte, error) {
	if c.run.Terms != nil {
		return c.run.Terms, nil
	}
	err := c.until(ctx, func(ctx context.Context, _ bool) (bool, error) {
		err := c.pool.QueryRow(ctx, "select terms from pgtrial_queue.runs where id = $1", c.run.ID).Scan(&c.run.Terms)
		return c.run.Terms != nil, err
	})
	return c.run.Terms, err
}

// until repeats step until it is done, through any outage, and keeps the run alive meanwhile.
// step is told whether a heartbeat has just been sent.
func (c *Coordinator) until(ctx context.Context, step func(ctx context.Context, beaten bool) (done bool, err error)) error {
	// A queue that hangs gets no more time than one that refuses connections.
	limit, failing := min(exchangeTimeout, max(lease, c.run.Patience)), time.Duration(0)
	for done := false; ; {
		began := time.Now()
		err := c.try(ctx, limit, func(ctx context.Context) (err error) {
			due := time.Since(c.beaten) >= heartbeat
			if due {
				err = c.sendHeartbeat(ctx)
			}
			if err == nil {
				done, err = step(ctx, due)
			}
			return err
		})
		if ended, ok := errors.AsType[final](err); ok {
			return ended.error
		} else if err == nil && done {
			return nil
		}
		pause := 20 * time.Millisecond
		if err == nil {
			failing = 0
		} else { // even if the heartbeat got through, as it can on a full disk
			c.beaten, c.inTouch, c.unposted, pause = time.Time{}, time.Now(), true, heartbeat/4
			failing += min(time.Since(began), limit) + pause // any time beyond limit means that this process was suspended
			c.attended = c.attended.Add(time.Since(began) + pause)
		}
		switch {
		case !sleep(ctx, pause):
			return ctx.Err()
		case failing > c.run.Patience:
			return fmt.Errorf("the queue at %s has failed for %s: %w", c.Where, c.run.Patience, err)
		}
	}
}

// sendHeartbeat renews the coordinator's lease, and looks at the workers'.
func (c *Coordinator) sendHeartbeat(ctx context.Context) (err error) {
	// After a long gap, the workers' silence proves nothing: the queue may have stalled for them too,
	// or this process was suspended and they gave up on it.
	if !c.beaten.IsZero() && time.Since(c.beaten) > lease/2 {
		c.inTouch, c.attended = time.Now(), time.Now()
	}
	leader := c.id
	if c.announced {
		err = c.pool.QueryRow(ctx, statements["lead"], c.args(pgx.NamedArgs{})).Scan(&leader)
	}
	if !c.announced || errors.Is(err, pgx.ErrNoRows) {
		_, err = c.pool.Exec(ctx, statements["announce"],
			c.args(pgx.NamedArgs{"version": c.run.Version, "cap": c.run.CapUSD, "order": c.run.Order, "terms": c.run.Terms}))
		c.announced, c.unposted = c.announced || err == nil, true
	}
	if err != nil {
		return err
	} else if leader != c.id {
		return final{errors.New("another pgtrial has resumed a copy of this run, and has taken over its workers")}
	}
	c.beaten = time.Now()
	return c.watchWorkers(ctx)
}

// watchWorkers tells the user which workers have come and gone, and ends a run that none will serve.
func (c *Coordinator) watchWorkers(ctx context.Context) error {
	var (
		id, worker, state, reason, objection string
		ours, alive, here, elsewhere         bool
	)
	rows, _ := c.pool.Query(ctx, statements["sessions"], c.args(pgx.NamedArgs{}))
	_, err := pgx.ForEachRow(rows, []any{&id, &worker, &state, &reason, &ours, &alive}, func() error {
		active, stuck := state == preparing || state == serving, state == serving && reason != ""
		here, elsewhere = here || ours && active && alive && !stuck, elsewhere || !ours
		news := ""
		switch {
		case !ours:
		case active && !alive && c.silenceCounts():
			news = "is silent, so its trials go to the others."
		case stuck && alive:
			news, c.accepted = "has a result that the queue refuses: "+reason, true
		case state == serving && alive:
			news, c.accepted = "has joined.", true
		case state == left:
			news = "has left."
		case state == objecting && !c.accepted:
			objection = reason
		case !active:
			news = "cannot serve this run: " + reason
		}
		if news != "" && c.reported[id] != news {
			c.reported[id] = news
			c.say("The worker %s %s", worker, news)
		}
		return nil
	})
	waiting := c.waiting
	switch waited := time.Since(c.attended); {
	case err != nil:
		return err
	case objection != "" && !here && !c.accepted:
		return final{Objection{objection}}
	case here:
		c.attended, waiting = time.Now(), ""
	case elsewhere:
		c.attended, waiting = time.Now(), "The workers are busy with earlier trials, and this run waits its turn."
	case waited > c.run.Patience:
		return final{fmt.Errorf("no worker has served the run for %s", c.run.Patience)}
	case waited > 2*heartbeat:
		waiting = fmt.Sprintf("No worker is serving this run. Waiting up to %s for a pgtrial worker on the queue at %s.",
			c.run.Patience, c.Where)
	}
	if waiting != c.waiting && waiting != "" {
		c.say("%s", waiting)
	}
	c.waiting = waiting
	return nil
}

// silenceCounts is false for a while after an outage, when a worker's silence says nothing about the worker.
func (c *Coordinator) silenceCounts() bool { return time.Since(c.inTouch) >= lease }

// Leave takes the run out of the queue, and workers drop its trials. With keep, they finish those
// under way and start no more, and the results wait for a later command.
func (c *Coordinator) Leave(ctx context.Context, keep bool) {
	const kept = 7 * 24 * time.Hour
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	var err error
	if keep {
		_, err = c.pool.Exec(ctx, "update pgtrial_queue.runs set seen_at = now() - @lease::interval where sitting = @sitting",
			c.args(pgx.NamedArgs{}))
	} else {
		_, err = c.pool.Exec(ctx, statements["remove"], c.args(pgx.NamedArgs{"kept": kept}))
	}
	if err != nil {
		c.say("Note: the run could not be taken out of the queue. Its workers will start no more of its trials.")
	}
}
