package run

import (
	"cmp"
	"slices"
	"strings"

	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/run/replay"
)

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
		for _, name := range []string{"project", "grants", "limit"} {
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
