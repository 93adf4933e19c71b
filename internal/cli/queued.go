package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"pgtrial/internal/base/version"
	"pgtrial/internal/record"
	"pgtrial/internal/run"
	"pgtrial/internal/run/remote"
	"pgtrial/internal/run/store"
	"pgtrial/internal/world"
)

// newQueue reads --queue, and keeps its password out of all that is written.
func (a *app) newQueue(url string) (*remote.Queue, error) {
	q, err := remote.New(url, a.progress.Say)
	if err != nil {
		return nil, mistakef("--queue: %w", err)
	}
	a.secrets.Add(q.Password)
	return q, nil
}

// checkQueue refuses what a worker could not do, and says what is not this command's to choose.
func (c *runCommand) checkQueue() error {
	switch {
	case c.queue == nil && c.flags.Changed("queue-wait"):
		return mistakef("--queue-wait goes with --queue")
	case c.queue == nil:
		if was := c.resumed.stored; was != nil && was.Meta.Queue != "" && was.Meta.Finished == nil {
			c.progress.Say("Note: this run was on a queue. Without --queue, trials whose results wait there are run again.")
		}
		return nil
	case c.queueWait <= 0:
		return mistakef("--queue-wait must be a length of time above 0, such as 10m")
	case c.attach:
		return mistakef("--attach cannot go with --queue, since a database's password is never sent to a worker")
	case len(c.recordings) > 0:
		return mistakef("a replay cannot go with --queue; it calls no agent, so run it here, or with --shard")
	}
	for _, name := range []string{"jobs", "postgres", "sandbox", "fresh"} {
		if c.flags.Changed(name) {
			c.progress.Say("Note: --%s does nothing with --queue. Each worker has its own.", name)
		}
	}
	return nil
}

var queueID = regexp.MustCompile(`^[a-z0-9]{20,60}$`)

// runQueued has workers run the plan. It starts no database and no agent itself.
func (c *runCommand) runQueued(ctx context.Context, plan []run.Planned, b blueprint) error {
	meta := c.meta(world.Info{})
	r, err := c.offer(ctx, plan, b, meta)
	if err != nil {
		return err
	}
	if err := c.queue.Open(ctx); err != nil {
		return err
	}
	defer c.queue.Close()
	lead, keep := c.queue.Lead(r), c.resumed.stored != nil
	defer func() { lead.Leave(ctx, keep) }()

	var terms store.Meta
	raw, err := lead.Terms(ctx)
	if _, theirs := errors.AsType[remote.Objection](err); theirs {
		return mistake{err}
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(raw, &terms); err != nil || len(terms.Experiments) != len(meta.Experiments) {
		return errors.New("the first worker's account of its database and agents cannot be read")
	}
	meta.WorldInfo, meta.Queue = terms.WorldInfo, r.ID
	takeVersions(meta, &terms)
	c.introduce(meta.WorldInfo)

	var stopped error
	err = c.execute(ctx, plan, meta, func(ctx context.Context, plan []run.Planned, o run.Options) error {
		stopped = c.collect(ctx, lead, plan, o)
		// If the disk or the workers have failed, what is under way is paid for, and is kept for --resume.
		keep = stopped != nil && ctx.Err() == nil && !errors.Is(stopped, remote.ErrCap)
		return stopped
	})
	if _, theirs := errors.AsType[remote.Objection](stopped); theirs && err == nil {
		return mistake{stopped}
	}
	return err
}

// offer makes what the workers are shown. If the run is being resumed, meta gets its start.
func (c *runCommand) offer(ctx context.Context, plan []run.Planned, b blueprint, meta *store.Meta) (ran remote.Run, err error) {
	ran = remote.Run{ID: remote.NewID(), Version: version.String(), CapUSD: c.maxCost, Patience: c.queueWait}
	r, err := run.New(ctx, nil, nil, c.config.Limits)
	if err == nil {
		err = r.FetchPages(ctx, plan) // here, so that every worker serves the same text
	}
	if err != nil {
		return ran, err
	}
	if was := c.resumed.stored; was != nil {
		// What can be told of the database without loading it. A worker compares the rest.
		known := *meta
		known.WorldInfo, known.Attached = was.Meta.WorldInfo, false
		if known.Grants = cmp.Or(string(b.grants), known.Grants); b.project != nil && known.ProjectHash != "" {
			known.Project, known.ProjectHash = b.project.Name, b.project.Hash()
		}
		if err := c.checkResume(&known, c.changedPages(r)...); err != nil {
			return ran, err
		}
		if meta.Started = was.Meta.Started; queueID.MatchString(was.Meta.Queue) {
			ran.ID = was.Meta.Queue
		}
		terms := *was.Meta
		terms.Settings.Flags, terms.Gate = nil, nil
		if ran.Terms, err = json.Marshal(terms); err != nil {
			return ran, err
		}
	}
	o, err := c.order(meta, b, r)
	if err != nil {
		return ran, err
	}
	secrets := map[string]string{"the queue's password": c.queue.Password}
	for _, name := range secretVariables {
		secrets[name] = c.env(name)
	}
	for name, secret := range secrets {
		if where := o.holder(secret); where != "" {
			return ran, mistakef("--queue: %s holds %s, which is never sent; take it out", where, name)
		}
	}
	ran.Order, err = json.Marshal(o)
	return ran, err
}

// takeVersions copies those of the agent programs, which only a machine that has them can know.
func takeVersions(to, from *store.Meta) {
	for i := range min(len(to.Experiments), len(from.Experiments)) {
		to.Experiments[i].Version = from.Experiments[i].Version
	}
}

// collect is Runner.Run, with workers in place of its goroutines.
func (c *runCommand) collect(ctx context.Context, lead *remote.Coordinator, plan []run.Planned, o run.Options) error {
	keys, planned := make([]remote.Key, len(plan)), map[remote.Key]run.Planned{}
	for i, p := range plan {
		keys[i] = remote.Key{Eval: p.Eval.ID, Experiment: slices.Index(c.experiments, p.Experiment), Repeat: p.Repeat, Attempt: p.Earlier + 1}
		planned[keys[i]] = p
	}
	lost := func(k remote.Key, why error) error { return o.Finished(run.Unanswered(planned[k], why)) }
	faults := map[string]int{} // in a row, by worker
	return lead.Collect(ctx, keys, remote.Collector{
		Started: func(k remote.Key) { o.Started(planned[k]) },
		Lost:    lost,
		Finished: func(k remote.Key, result []byte) error {
			var got outcome
			err := json.Unmarshal(result, &got)
			if err == nil && (got.Trial == nil || got.Evidence == nil || got.Trial.Repeat != k.Repeat || got.Trial.Eval != k.Eval) {
				err = errors.New("it is not of this trial")
			} else if err == nil {
				err = store.CheckStatuses(got.Trial)
			}
			if err != nil {
				return lost(k, fmt.Errorf("the worker's result cannot be read: %w", err))
			}
			got.Trial.Experiment, got.Trial.Attempt = planned[k].Experiment.Name, k.Attempt
			defer c.noteFaults(faults, got) // after the trial's own line
			return o.Finished(got.Trial, got.Evidence)
		},
	})
}

// noteFaults names a worker that may be broken, as by a refused key or a full disk. Nothing in a trial says where it ran.
func (c *runCommand) noteFaults(faults map[string]int, got outcome) {
	const suspicious = 3
	if ev := got.Evidence; got.Trial.Status != record.Unmeasured || ev.Fault == "" && (ev.Build == nil || ev.Build.Fault == "") {
		delete(faults, got.Worker)
	} else if faults[got.Worker]++; faults[got.Worker] == suspicious {
		c.progress.Say("Note: the worker %s could not measure its last %d trials. If the fault is its own, stop it, and resume the run.", got.Worker, suspicious)
	}
}
