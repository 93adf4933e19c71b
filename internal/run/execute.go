package run

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"pgtrial/internal/base/usage"
	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/run/store"
)

// Executor is where a plan's trials run: Local, or the workers of a queue.
type Executor interface {
	// Prepare gets ready, and returns the description of the run, with its database.
	Prepare(context.Context, *Plan) (*record.Meta, error)
	// Run works through the plan's trials, as Runner.Run does.
	Run(context.Context, *Plan, Options) error
}

// Local runs trials in this process.
type Local struct{}

// Prepare implements Executor.
func (Local) Prepare(ctx context.Context, p *Plan) (_ *record.Meta, err error) {
	if err := p.Start(ctx); err != nil {
		return nil, err
	}
	meta := p.Meta()
	if p.Spec.Rescore != "" {
		if meta.Rescored, err = p.sources[0].Origin(meta); err != nil {
			return nil, usage.Mark(err)
		}
	}
	if p.Resumed != nil {
		return meta, p.CheckResume(meta)
	}
	return meta, nil
}

// Run implements Executor.
func (Local) Run(ctx context.Context, p *Plan, o Options) error {
	return p.Runner.Run(ctx, p.Trials, o)
}

// Outcome is a run that has ended, as it was stored: with no secret in it.
type Outcome struct {
	*store.Stored
	Report report.Run
	// Markdown and HTML are the paths of the reports. Each is empty if it could not be written.
	Markdown, HTML string
	Stopped        error // why some trials were left out, if they were
	Unsaved        error // what could not be written at the end, as on a full disk
}

// Execute runs the plan and stores each trial as it ends. each is then called, for one trial at a time, and its
// error stops the run. However the run ends, show gets what was finished, with the gates applied and the reports written.
func (p *Plan) Execute(ctx context.Context, on Executor, each func(*record.Trial) error, show func(Outcome) error) error {
	meta, err := on.Prepare(ctx, p)
	if err != nil {
		return err
	}
	if p.folder != nil {
		err = p.folder.WriteMeta(meta)
	} else if p.folder, err = store.Create(p.Spec.Out, meta, p.Machine.Secrets); err != nil {
		err = usage.Errorf("--out: %w", err)
	}
	if err != nil {
		return err
	}

	progress := p.Machine.Progress
	progress.Total = len(p.Trials)
	var printing sync.Mutex
	stopped := on.Run(ctx, p, Options{
		Jobs:       p.Spec.Jobs,
		MaxCostUSD: p.Spec.MaxCostUSD,
		Started:    func(t Planned) { progress.Started(t.Eval.ID) },
		Finished: func(t *record.Trial, ev *record.Evidence) error {
			if err := p.folder.Add(t, ev); err != nil {
				return fmt.Errorf("storing a trial: %w", err)
			}
			printing.Lock()
			defer printing.Unlock()
			progress.Finished(t)
			return each(t)
		},
	})
	progress.Clear()
	if meta.Finished = new(time.Now().UTC()); ctx.Err() != nil {
		meta.Stopped = "interrupted"
	} else if stopped != nil {
		meta.Stopped = stopped.Error()
	}

	// The reports hold a record of each trial, and the collector would let the heap grow to twice that.
	if meta.Planned() >= 10_000 {
		defer debug.SetGCPercent(debug.SetGCPercent(20))
	}
	o := Outcome{Stopped: stopped}
	if o.Stored, err = store.Open(p.folder.Dir); err != nil {
		return errors.Join(stopped, err)
	}
	meta.Gate = p.gates.Judge(o.Stored)
	if o.Meta, err = store.AsStored(p.folder, meta); err != nil {
		return err
	}
	// On a full disk some of these fail, and the rest are still worth having.
	o.Report, o.Unsaved = report.Of(o.Stored), p.folder.WriteMeta(meta)
	if o.Markdown, err = p.folder.WriteReport(o.Report.Markdown(o.Name(), o.Evidence)); err != nil {
		o.Markdown, o.Unsaved = "", errors.Join(o.Unsaved, err)
	}
	o.HTML = o.HTMLPath()
	if err := store.WriteFile(o.HTML, o.Report.HTML); err != nil {
		o.HTML, o.Unsaved = "", errors.Join(o.Unsaved, err)
	}
	return show(o)
}
