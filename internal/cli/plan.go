package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"pgtrial/evals"
	"pgtrial/internal/agent/model"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/report/results"
	"pgtrial/internal/run"
	"pgtrial/internal/world"
)

// plan lists the trials to run. It finds every mistake that can be found with nothing started.
func (c *runCommand) plan(ctx context.Context, paths []string) (plan []run.Planned, err error) {
	const mostRepeats = 1_000_000
	if c.repeat < 1 || c.repeat > mostRepeats || c.jobs < 1 {
		return nil, mistakef("--repeat must be from 1 to %d, and --jobs at least 1", mostRepeats)
	}
	if c.flags.Changed("max-cost") && (c.maxCost <= 0 || math.IsNaN(c.maxCost) || math.IsInf(c.maxCost, 0)) {
		return nil, mistakef("--max-cost must be an amount above 0")
	}
	if paths, err = c.readRecordings(paths); err != nil {
		return nil, err
	}
	if err := c.checkQueue(); err != nil {
		return nil, err
	}
	if err := c.load(c.config, paths, evals.DefaultSuite); err != nil {
		return nil, err
	}
	if err := c.narrowToRecorded(); err != nil {
		return nil, err
	}
	if err := c.loadExperiments(ctx); err != nil {
		return nil, err
	}
	plan, planned := run.Plan(c.evals, c.experiments, c.repeat), c.meta(world.Info{})
	if err := c.checkPages(plan); err != nil {
		return nil, err
	}
	c.noteUnknownSkills()
	if plan, err = c.ownShare(plan, planned); err != nil {
		return nil, err
	}
	if err := c.readGates(c.app, planned, c.resumed.stored); err != nil {
		return nil, err
	}
	if c.resumed.stored == nil {
		return plan, nil
	}
	if err := c.checkResume(planned); err != nil {
		return nil, err
	}
	return c.remaining(plan), nil
}

// checkPages sees that each eval has the version of its page that is asked for.
func (c *runCommand) checkPages(plan []run.Planned) error {
	if c.page != "" && c.page != page.None && !slices.ContainsFunc(c.evals, func(e *eval.Eval) bool { return e.Folder != nil && e.Folder.PageURL != "" }) {
		return mistakef("--page: none of these evals has a docs page")
	}
	for _, p := range plan[:len(plan)/c.repeat] {
		if _, err := p.Page(); err != nil {
			return mistake{err}
		}
	}
	return nil
}

// noteUnknownSkills names each skill that an eval allows and no experiment has. It is no
// mistake, since a shared eval can name other people's skills; but a mistyped name would
// make an experiment the same as its twin.
func (c *runCommand) noteUnknownSkills() {
	known := map[string]bool{}
	for _, x := range c.experiments {
		for _, s := range x.Skills {
			known[s.Name] = true
		}
	}
	for _, e := range c.evals {
		if len(known) == 0 || e.Folder == nil || e.Folder.Front.Skills == nil {
			continue
		}
		for _, name := range *e.Folder.Front.Skills {
			if !known[name] {
				c.progress.Say("note: %s allows the skill %q, which no experiment has. They have: %s.", e.ID, name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
			}
		}
	}
}

func (c *runCommand) loadExperiments(ctx context.Context) (err error) {
	m := &models{app: c.app, keyless: c.dry || c.queue != nil, elsewhere: c.queue != nil, maxCost: c.maxCost}
	for _, r := range c.recordings {
		x, err := c.experimentOf(r, m)
		if err != nil {
			return err
		}
		c.experiments = append(c.experiments, x)
	}
	agents := slices.DeleteFunc(slices.Clone(c.agents), func(spec string) bool { return strings.HasPrefix(spec, replayPrefix) })
	if len(c.recordings) == 0 || len(agents)+len(c.named) > 0 {
		c.given, err = m.chosen(agents, c.named)
	}
	for _, given := range c.given {
		x, err := m.experiment(ctx, given, c.judgeChoice())
		if err != nil {
			return err
		}
		x.Page, c.experiments = cmp.Or(c.page, x.Page), append(c.experiments, x)
	}
	if !c.flags.Changed("jobs") {
		c.jobs = m.fewestSlots(c.jobs)
	}
	if err != nil || c.maxCost == 0 {
		return err
	}
	prices, err := model.PricesWith(c.config.Prices)
	for _, x := range c.experiments {
		for _, name := range []string{x.Model, cmp.Or(x.Judge, new(model.Model)).Name} {
			if name != "" && prices.Cost(name, record.Usage{}) == nil {
				return mistakef("--max-cost cannot be kept, since %s has no price; give it one under prices in %s", name, eval.ConfigFile)
			}
		}
	}
	return err
}

func (c *runCommand) judgeChoice() choice { return c.chooseJudge(c.judge) }

func (c *runCommand) list(plan []run.Planned) error {
	for _, p := range plan {
		e, x, services := p.Eval, p.Experiment, []string{}
		if e.Folder != nil {
			services = append(services, e.Folder.Services()...)
		}
		line := map[string]any{"eval": e.ID, "experiment": x.Name, "repeat": p.Repeat, "mode": e.Mode(), "services": services, "scripted": x.Scripted}
		words := []string{e.ID, x.Name, fmt.Sprint("#", p.Repeat), "as " + cmp.Or(e.Email(), "a signed-out visitor"), string(e.Mode()), "services: " + cmp.Or(strings.Join(services, ", "), "none")}
		if x.Scripted {
			words[1] += " (scripted)"
		}
		if e.Folder != nil && !e.Folder.AsUser() {
			words[3] = "as postgres"
		}
		if version, _ := p.Page(); version != nil { // checkPages saw to its error
			line["page"], words = version.Name, append(words, "page: "+version.Name)
		}
		var err error
		if c.json {
			err = c.printJSON(line)
		} else {
			_, err = fmt.Fprintln(c.stdout, report.Inert(strings.Join(words, "\t")))
		}
		if err != nil {
			return err
		}
	}
	c.progress.Say("%s planned. Nothing was started, so users and SQL were not checked.", results.Count(len(plan), "trial is", "trials are"))
	return nil
}
