package run

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/run/replay"
	"pgtrial/internal/run/store"
)

// A resumed run, a rescore and a replay each complete their spec from a stored run.

// takeUp locks the run that the spec resumes, if there is one, and completes the spec from it.
func (p *Plan) takeUp() error {
	s, runs := &p.Spec, store.Reader(p.Machine.Say)
	if s.Resume == "" {
		return nil
	} else if s.Given["out"] {
		return usage.Errorf("--resume adds to the run's own folder, so it cannot go with --out")
	}
	dir, err := runs.Find(s.Resume)
	if err == nil {
		p.folder, p.Resumed, err = store.Resume(dir, p.Machine.Secrets)
	}
	if err != nil {
		return usage.Errorf("--resume: %w", err)
	}
	runs.Notices(p.Resumed)
	meta := p.Resumed.Meta
	if words := UntrustedFlags(meta, s.Given); words != "" {
		return usage.Errorf("--resume: a run's files cannot name a program to start or a server to call, "+
			"since they may come from anyone. If you trust what %s had, give it again:%s", dir, words)
	}
	if meta.Rescored != nil {
		s.Rescore = meta.Rescored.Run
	}
	return p.repeat(meta, meta.Settings.Flags)
}

// repeat takes from a stored run its evals, unless the user gave paths, and those of its flags.
func (p *Plan) repeat(meta *record.Meta, flags map[string][]string) error {
	if p.Spec.Stored = true; len(p.Spec.Paths) == 0 {
		p.Spec.Paths = meta.Settings.Paths
	}
	if err := p.Spec.adopt(flags); err != nil {
		return err
	}
	return p.Machine.Configure(p.Spec.Flags)
}

// UntrustedFlags returns, as words for a shell, those of a run's flags that name a program to start or a server to
// call, and are not among given. A stored run may come from anyone, so only the user can give those.
func UntrustedFlags(meta *record.Meta, given map[string]bool) (words string) {
	add := func(name string, untrusted func(value string) bool) {
		if values := meta.Settings.Flags[name]; !given[name] && slices.ContainsFunc(values, untrusted) {
			for _, value := range values {
				words += " --" + name + " " + report.ShellWord(value)
			}
		}
	}
	add("agent", func(spec string) bool { return (&eval.Experiment{Agent: spec}).Own() })
	add("postgres", func(setting string) bool {
		_, notAVersion := strconv.Atoi(setting)
		return setting != "" && notAVersion != nil
	})
	return words
}

// dropFinished keeps the trials that are missing or unmeasured, as their next attempts.
func (p *Plan) dropFinished() {
	done := p.Resumed.ByKey()
	// An agent's name can be its command or its URL, and is stored without any secret in that.
	names := map[*Experiment]string{}
	for i, x := range p.Experiments {
		names[x] = p.Resumed.Meta.Experiments[i].Name
	}
	var missing, again []Planned
	for _, planned := range p.Trials {
		if t := done[record.Key{Eval: planned.Eval.ID, Experiment: names[planned.Experiment], Repeat: planned.Repeat}]; t == nil {
			missing = append(missing, planned)
		} else if t.Status == record.Unmeasured {
			planned.Earlier = t.Attempt
			again = append(again, planned)
		}
	}
	// The missing come first, so that a trial that stays unmeasured does not use up the cost cap each time.
	p.Trials = slices.Concat(missing, again)
	p.Machine.Say("Resuming %s: %d trials are done, %d are missing and %d are unmeasured.",
		p.Resumed.Dir, len(done)-len(again), len(missing), len(again))
	if p.Spec.MaxCostUSD > 0 && len(p.Trials) > 0 {
		p.Machine.Say("This command stops after spending $%g; --max-cost gives another cap.", p.Spec.MaxCostUSD)
	}
}

// CheckResume refuses to add trials that would be unlike those of the resumed run. now describes the new ones.
func (p *Plan) CheckResume(now *record.Meta) error {
	now, err := store.AsStored(p.folder, now)
	if err != nil {
		return err
	}
	var found []string
	for _, t := range p.Resumed.Trials {
		if t.Page == nil || t.Page.Version != page.Live {
			continue
		}
		live, fetched := p.Pages[t.Page.URL]
		note := "the live page " + t.Page.URL + " has changed"
		if fetched && !slices.Contains(found, note) && (&page.Served{Version: live}).Record().SHA256 != t.Page.SHA256 {
			found = append(found, note)
		}
	}
	if found = append(found, store.Differences(p.Resumed.Meta, now)...); len(found) == 0 {
		return nil
	}
	return usage.Errorf("%s cannot be resumed, since its trials would not be alike:%s\nUndo that, or start a new run",
		p.Resumed.Dir, store.Listed(found))
}

func isReplay(agent string) bool { return strings.HasPrefix(agent, replay.Prefix) }

// openSources opens the run to rescore, or those that --agent names to replay, and completes the spec from the first.
func (p *Plan) openSources() (err error) {
	s, flags := &p.Spec, map[string][]string{}
	if s.Rescore != "" {
		if p.sources, err = replay.OpenRescore(p.Machine.Say, s.Rescore); err != nil {
			return usage.Mark(err)
		}
	}
	for i, agent := range s.Agents {
		if isReplay(agent) {
			sources, exact, err := replay.Open(p.Machine.Say, agent)
			if p.sources, s.Agents[i] = append(p.sources, sources...), exact; err != nil {
				return usage.Errorf("--agent %s: %w", agent, err)
			}
		}
	}
	if len(p.sources) == 0 {
		return nil
	}

	first := p.sources[0].Run.Meta
	if !s.Given["repeat"] {
		s.Repeat = first.Settings.Repeat
	}
	for i, source := range p.sources {
		if recorded := source.Run.Meta.Settings.Repeat; s.Repeat > recorded {
			return usage.Errorf("--repeat %d is more than the %d that %s recorded", s.Repeat, recorded, source.Run.Dir)
		}
		if slices.ContainsFunc(p.sources[:i], func(other replay.Source) bool { return other.Name == source.Name }) {
			return usage.Errorf("--agent: two of the replays are of an experiment named %s; replay them in separate runs",
				source.Was.Name)
		}
	}
	if len(s.Suites)+len(s.Only) == 0 {
		s.Suites = []string{eval.AllSuites}
	}
	if s.Rescore != "" {
		// The project must be the one that the agents worked in. A run may come from anyone,
		// so it is not left to name a program to start or a database to attach.
		for _, name := range []string{"project", "grants", "limit", "keep-going"} {
			flags[name] = first.Settings.Flags[name]
		}
	}
	return p.repeat(first, flags)
}

// keepRecorded leaves out the evals that a source lacks.
func (p *Plan) keepRecorded() error {
	for _, s := range p.sources {
		if p.Evals = s.Keep(p.Evals); len(p.Evals) == 0 {
			return usage.Errorf("%s recorded none of these evals", s.Run.Dir)
		} else if all := len(s.Run.Meta.Evals); all > len(p.Evals) {
			p.Machine.Say("note: of the %d evals that %s recorded for %s, %d are left out.",
				all, s.Run.Name(), s.Was.Name, all-len(p.Evals))
		}
	}
	return nil
}

// recordedExperiment makes a source ready to run, but for its judge.
func (s Spec) recordedExperiment(source replay.Source) *Experiment {
	x := &Experiment{
		Name: source.Name, Scripted: true, Page: cmp.Or(s.Page, source.Was.Page), Recording: source.Recording(s.Judge != ""),
	}
	if source.Rescore {
		x.Scripted, x.Page = source.Was.Scripted, page.None // each trial keeps the page that it had
	}
	return x
}
