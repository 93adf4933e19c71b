package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"pgtrial/internal/base/usage"
	"pgtrial/internal/base/version"
	"pgtrial/internal/record"
	"pgtrial/internal/run"
	"pgtrial/internal/run/machine"
	"pgtrial/internal/run/store"
)

// Executor is a run.Executor that has workers run the trials. It starts no database and no agent itself.
type Executor struct {
	queue *Queue
	lead  *Coordinator // nil until the queue is open
	keep  bool         // results that are under way are to wait in the queue, for --resume
}

// NewExecutor reads the URL of --queue, and connects to nothing yet. The caller closes it.
func NewExecutor(m *machine.Machine, url string) (*Executor, error) {
	q, err := queueAt(m, url)
	return &Executor{queue: q}, err
}

// queueAt is New for a URL of the user's, whose password it keeps out of all that is written.
func queueAt(m *machine.Machine, url string) (*Queue, error) {
	q, err := New(url, m.Say)
	if err != nil {
		return nil, usage.Errorf("--queue: %w", err)
	}
	m.Secrets.Add(q.Password)
	return q, nil
}

// Close takes the run out of the queue.
func (x *Executor) Close(ctx context.Context) {
	if x.lead != nil {
		x.lead.Leave(ctx, x.keep)
		x.queue.Close()
	}
}

// Prepare posts the run, and waits for the first worker to say which database and agent programs it has.
func (x *Executor) Prepare(ctx context.Context, p *run.Plan) (*record.Meta, error) {
	meta := p.Meta()
	offered, err := x.offer(ctx, p, meta)
	if err == nil {
		err = x.queue.Open(ctx)
	}
	if err != nil {
		return nil, err
	}
	x.lead, x.keep = x.queue.Lead(offered), p.Resumed != nil
	raw, err := x.lead.Terms(ctx)
	if err != nil {
		return nil, markObjection(err)
	}
	var terms record.Meta
	if err := json.Unmarshal(raw, &terms); err != nil || len(terms.Experiments) != len(meta.Experiments) {
		return nil, errors.New("the first worker's account of its database and agents cannot be read")
	}
	meta.WorldInfo, meta.Queue = terms.WorldInfo, offered.ID
	run.TakeVersions(meta, &terms)
	p.Machine.Describe(meta.WorldInfo)
	return meta, nil
}

// markObjection marks a fault that a worker found in the run as the user's mistake.
func markObjection(err error) error {
	if _, inRun := errors.AsType[Objection](err); inRun {
		return usage.Mark(err)
	}
	return err
}

var runID = regexp.MustCompile(`^[a-z0-9]{20,60}$`)

// offer makes what the workers are shown.
func (x *Executor) offer(ctx context.Context, p *run.Plan, meta *record.Meta) (offered Run, err error) {
	offered = Run{ID: NewID(), Version: version.String(), CapUSD: p.Spec.MaxCostUSD, Patience: p.Spec.QueueWait}
	if err := p.FetchPages(ctx); err != nil {
		return offered, err
	}
	if was := p.Resumed; was != nil {
		// This much can be told of the database without loading it. A worker compares the rest.
		known, db := *meta, p.Database
		known.WorldInfo, known.Attached = was.Meta.WorldInfo, false
		if known.Grants = cmp.Or(string(db.Grants), known.Grants); db.Project != nil && known.ProjectHash != "" {
			known.Project, known.ProjectHash = db.Project.Name, db.Project.Hash()
		}
		if err := p.CheckResume(&known); err != nil {
			return offered, err
		}
		if runID.MatchString(was.Meta.Queue) {
			offered.ID = was.Meta.Queue
		}
		terms := *was.Meta
		terms.Settings.Flags, terms.Gate = nil, nil
		if offered.Terms, err = json.Marshal(terms); err != nil {
			return offered, err
		}
	}
	o, err := pack(p, *meta)
	if err != nil {
		return offered, err
	}
	secrets := map[string]string{"the queue's password": x.queue.Password}
	for _, name := range machine.KeyVariables {
		secrets[name] = p.Machine.Env(name)
	}
	for name, secret := range secrets {
		if where := o.holder(secret); where != "" {
			return offered, usage.Errorf("--queue: %s holds %s, which is never sent; take it out", where, name)
		}
	}
	offered.Order, err = json.Marshal(o)
	return offered, err
}

// Run posts a job for each trial, and collects the results.
func (x *Executor) Run(ctx context.Context, p *run.Plan, o run.Options) error {
	keys, planned := make([]Key, len(p.Trials)), map[Key]run.Planned{}
	for i, t := range p.Trials {
		keys[i] = Key{Eval: t.Eval.ID, Experiment: slices.Index(p.Experiments, t.Experiment), Repeat: t.Repeat, Attempt: t.Earlier + 1}
		planned[keys[i]] = t
	}
	lost := func(k Key, why error) error { return o.Finished(run.Unanswered(planned[k], why)) }
	faults := map[string]int{} // in a row, by worker
	stopped := x.lead.Collect(ctx, keys, Collector{
		Started: func(k Key) { o.Started(planned[k]) },
		Lost:    lost,
		Finished: func(k Key, result []byte) error {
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
			defer x.noteFaults(faults, got) // after the trial's own line
			return o.Finished(got.Trial, got.Evidence)
		},
	})
	// If the disk or the workers have failed, the trials under way are paid for, and worth keeping.
	x.keep = stopped != nil && ctx.Err() == nil && !errors.Is(stopped, run.ErrCostCap)
	return markObjection(stopped)
}

// noteFaults names a worker that may be broken, as by a refused key or a full disk. A stored trial does not say where it ran.
func (x *Executor) noteFaults(faults map[string]int, got outcome) {
	const suspicious = 3
	if ev := got.Evidence; got.Trial.Status != record.Unmeasured || ev.Fault == "" && (ev.Build == nil || ev.Build.Fault == "") {
		delete(faults, got.Worker)
	} else if faults[got.Worker]++; faults[got.Worker] == suspicious {
		x.queue.say("Note: the worker %s could not measure its last %d trials. "+
			"If the fault is its own, stop it, and resume the run.",
			got.Worker, suspicious)
	}
}
