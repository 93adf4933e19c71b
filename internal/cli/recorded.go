package cli

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/record"
	"pgtrial/internal/run"
	"pgtrial/internal/run/store"
)

const replayPrefix = "replay:"

// recording is an experiment of a stored run, which takes the place of an agent.
type recording struct {
	run    *store.Stored
	was    store.Experiment
	name   string // in the new run
	trials map[store.Key]*record.Trial
}

// readRecordings opens the run to rescore, or those that --agent names to replay. It returns
// the paths of the evals, which are the recorded run's unless the user gave others.
func (c *runCommand) readRecordings(paths []string) ([]string, error) {
	if c.rescore != "" {
		run, err := c.openRuns([]string{c.rescore})
		if err != nil {
			return nil, err
		}
		c.record(selection{run, run.Meta.Experiments}, func(x store.Experiment) string { return x.Name })
		// The project must be the one that the agents worked in. A run may come from anyone,
		// so it is not left to name a program to start or a database to attach.
		same := map[string][]string{}
		for _, name := range []string{"project", "grants", "limit"} {
			same[name] = run.Meta.Settings.Flags[name]
		}
		if err := c.adopt(same); err != nil {
			return nil, err
		}
	}
	for i, spec := range c.agents {
		if !strings.HasPrefix(spec, replayPrefix) {
			continue
		}
		chosen, named, err := c.toReplay(strings.TrimPrefix(spec, replayPrefix))
		if err != nil {
			return nil, mistakef("--agent %s: %w", spec, err)
		}
		// By the time of a resume, the newest run in a folder is another.
		c.agents[i] = strings.TrimSuffix(replayPrefix+chosen.run.Dir+":"+named, ":")
		c.record(chosen, func(x store.Experiment) string { return replayPrefix + x.Name })
	}
	if len(c.recordings) == 0 {
		return paths, nil
	}

	first := c.recordings[0].run.Meta
	if !c.flags.Changed("repeat") {
		c.repeat = first.Settings.Repeat
	}
	for i, r := range c.recordings {
		if c.repeat > r.run.Meta.Settings.Repeat {
			return nil, mistakef("--repeat %d is more than the %d that %s recorded", c.repeat, r.run.Meta.Settings.Repeat, r.run.Dir)
		}
		if slices.ContainsFunc(c.recordings[:i], func(other recording) bool { return other.name == r.name }) {
			return nil, mistakef("--agent: two of the replays are of an experiment named %s; replay them in separate runs", r.was.Name)
		}
	}
	if len(c.suites)+len(c.only) == 0 {
		c.suites = []string{eval.AllSuites}
	}
	if c.asked = true; len(paths) == 0 {
		paths, c.builtIn = first.Settings.Paths, len(first.Settings.Paths) == 0
	}
	return paths, nil
}

// toReplay reads RUN or RUN:EXPERIMENT.
func (c *runCommand) toReplay(spec string) (chosen selection, experiment string, err error) {
	name, experiment := splitRun(spec)
	run, err := c.openRuns([]string{cmp.Or(name, spec)})
	if err == nil {
		chosen, err = selectFrom(run, experiment)
	}
	return chosen, experiment, err
}

func (c *runCommand) record(s selection, name func(store.Experiment) string) {
	trials := map[store.Key]*record.Trial{}
	for _, t := range s.run.Trials {
		trials[store.KeyOf(t)] = t
	}
	for _, x := range s.experiments {
		c.recordings = append(c.recordings, recording{s.run, x, name(x), trials})
	}
}

// narrowToRecorded leaves out the evals that a recording lacks.
func (c *runCommand) narrowToRecorded() error {
	for _, r := range c.recordings {
		recorded := map[string]bool{}
		for _, e := range r.run.Meta.Evals {
			recorded[e.ID] = true
		}
		if c.evals = slices.DeleteFunc(c.evals, func(e *eval.Eval) bool { return !recorded[e.ID] }); len(c.evals) == 0 {
			return mistakef("%s recorded none of these evals", r.run.Dir)
		}
		if len(c.evals) < len(recorded) {
			c.progress.Say("note: of the %d evals that %s recorded for %s, %d are left out.", len(recorded), r.run.Name(), r.was.Name, len(recorded)-len(c.evals))
		}
	}
	return nil
}

// experimentOf makes a recording ready to run. Only the flag can name a judge to pay for.
func (c *runCommand) experimentOf(r recording, m *models) (x *run.Experiment, err error) {
	evals := map[string]store.Eval{}
	for _, e := range r.run.Meta.Evals {
		evals[e.ID] = e
	}
	x = &run.Experiment{Name: r.name, Scripted: c.rescore == "" || r.was.Scripted, Page: cmp.Or(c.page, r.was.Page), Recording: &run.Recording{
		Rescore: c.rescore != "",
		Find: func(e *eval.Eval, repeat int) (*run.Past, error) {
			t := r.trials[store.Key{Eval: e.ID, Experiment: r.was.Name, Repeat: repeat}]
			if t == nil {
				return nil, errors.New("the recorded run did not finish this trial")
			}
			ev, err := r.run.Evidence(t)
			was := evals[e.ID]
			sameStart := was.Start == run.StartHash(e) || c.seedsPooled && e.InRunsProject()
			return &run.Past{Trial: t, Evidence: ev, Unchanged: was.Hash == e.Hash(), SameStart: sameStart, Replayed: r.was.Replays != ""}, err
		},
	}}
	if c.judge == "" {
		x.Recording.Judge = r.was.Judge
	}
	if c.rescore != "" {
		x.Page = page.None // each trial keeps the one that it had
	}
	x.Judge, err = m.judge(choice{c.judge, "--judge"})
	return x, err
}

// checkRescore sees that the project is the one that the agents worked in, and notes the origin.
func (c *runCommand) checkRescore(now *store.Meta, b blueprint) error {
	run := c.recordings[0].run
	then := *run.Meta
	if c.seedsPooled = then.ProjectHash != now.ProjectHash && then.ProjectHash == hashWithSeeds(b, c.evals); c.seedsPooled {
		then.ProjectHash = now.ProjectHash
	}
	// Evals that bring their own project give the run no hash, and are checked one by one.
	if found := store.ProjectDifferences(&then, now); found != nil && (now.ProjectHash != "" || now.Attached) {
		return mistakef("%s cannot be scored again here: %s\n--project or --attach names the database as it was. To try the recorded calls on this one: pgtrial run --agent replay:%[1]s", run.Dir, found[0])
	}
	now.Rescored = &store.Origin{Run: run.Dir, Started: cmp.Or(run.Meta.Rescored, &store.Origin{Started: run.Meta.Started}).Started}
	return nil
}
