package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/report/results"
	"pgtrial/internal/run"
	"pgtrial/internal/run/store"
)

// pool runs trials: in this process, or through a queue.
type pool func(context.Context, []run.Planned, run.Options) error

// execute runs the plan. However that ends, what was finished is reported.
func (c *runCommand) execute(ctx context.Context, plan []run.Planned, meta *store.Meta, r pool) (err error) {
	folder := c.resumed.folder
	if folder != nil {
		err = folder.WriteMeta(meta)
	} else if folder, err = store.Create(c.out, meta, c.secrets); err != nil {
		return mistakef("--out: %w", err)
	} else {
		defer folder.Close()
	}
	if err != nil {
		return err
	}

	c.progress.Total = len(plan)
	var printing sync.Mutex
	stopped := r(ctx, plan, run.Options{
		Jobs:       c.jobs,
		MaxCostUSD: c.maxCost,
		Started:    func(p run.Planned) { c.progress.Started(p.Eval.ID) },
		Finished: func(t *record.Trial, ev *record.Evidence) error {
			if err := folder.Add(t, ev); err != nil {
				return fmt.Errorf("storing a trial: %w", err)
			}
			printing.Lock()
			defer printing.Unlock()
			c.progress.Finished(t)
			if c.json {
				return c.printJSON(t)
			}
			return nil
		},
	})
	c.progress.Clear()
	if ctx.Err() != nil {
		meta.Stopped = "interrupted"
	} else if stopped != nil {
		meta.Stopped = stopped.Error()
	}
	meta.Finished = new(time.Now().UTC())
	return c.finish(folder, meta, stopped)
}

// finish reports on what the folder holds, which is free of secrets, and sets the exit code.
func (c *runCommand) finish(folder *store.Run, meta *store.Meta, stopped error) error {
	// The reports hold a record of each trial, and the collector would let the heap grow to twice that.
	if meta.Planned() >= 10_000 {
		defer debug.SetGCPercent(debug.SetGCPercent(20))
	}
	stored, err := store.Open(folder.Dir)
	if err != nil {
		return errors.Join(stopped, err)
	}
	meta.Gate = c.gates.Judge(stored)
	if stored.Meta, err = store.AsStored(folder, meta); err != nil {
		return err
	}
	r := report.Of(stored)

	// On a full disk some of these fail, and the rest are still worth having.
	metaErr := folder.WriteMeta(meta)
	markdown, markdownErr := folder.WriteReport(r.Markdown(stored.Name(), stored.Evidence))
	htmlErr := store.WriteFile(htmlPath(stored), r.HTML)

	out, style := c.stdout, c.style
	if c.json {
		out, style = c.stderr, c.progress.Style
	}
	shownErr := r.Terminal(out, style)
	if markdownErr == nil {
		fmt.Fprintln(out, "Report:", report.Inert(markdown))
	}
	if htmlErr == nil {
		fmt.Fprintln(out, "To explore it: pgtrial report --open", shellWord(folder.Dir))
	}
	counts := results.Cell(stored.Trials).Counts()
	if stopped != nil || counts.Unmeasured > 0 {
		again := toGiveAgain(stored.Meta, nil)
		if c.queue != nil {
			again += " --queue POSTGRES_URL"
		}
		c.progress.Say("To run what is missing or unmeasured: pgtrial run --resume %s%s", shellWord(folder.Dir), again)
	}
	if err = errors.Join(metaErr, markdownErr, htmlErr, jobSummary(r.Brief)); err != nil {
		c.progress.Say("pgtrial: %v", err)
	}

	status := counts.Worst()
	if meta.Gate != nil {
		status = meta.Gate.Status
	}
	c.exit = exitCodeOf(status, len(stored.Trials) == meta.Planned() && errors.Join(stopped, err, shownErr) == nil)
	return nil
}

func exitCode(trials []*record.Trial, whole bool) int {
	return exitCodeOf(results.Cell(trials).Counts().Worst(), whole)
}

func exitCodeOf(status record.Status, whole bool) int {
	switch {
	case status == record.Fail:
		return exitFailed
	case status == record.Pass && whole:
		return exitOK
	}
	return exitUnmeasured
}

var plainWord = regexp.MustCompile(`^[\w./:@+-]+$`)

// shellWord quotes a path, where it needs it, for a command that is to be pasted.
func shellWord(path string) string {
	if plainWord.MatchString(path) {
		return path
	}
	return "'" + strings.ReplaceAll(report.Inert(path), "'", `'\''`) + "'"
}

// jobSummary adds to the summary of a GitHub Actions job, if this is one.
func jobSummary(write func(io.Writer) error) error {
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return nil
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err == nil {
		_, err = fmt.Fprintln(f)
		err = errors.Join(err, write(f), f.Close())
	}
	if err != nil {
		return fmt.Errorf("GITHUB_STEP_SUMMARY: %w", err)
	}
	return nil
}
