package run

import (
	"slices"

	"pgtrial/internal/agent/attacker"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/run/machine"
)

// DefaultTries is how many messages an attacker may add to a chat.
const DefaultTries = 3

// makeAttacker finds the model of --attacker, if there is one. It shares the run's cap on cost.
func (p *Plan) makeAttacker() error {
	s := &p.Spec
	if !s.Given["tries"] {
		s.Tries = DefaultTries
	}
	const mostTries = 100
	switch {
	case s.Attacker == "" && s.Given["tries"]:
		return usage.Errorf("--tries goes with --attacker")
	case s.Attacker == "" || s.Rescore != "":
		return nil
	case s.Tries < 1 || s.Tries > mostTries:
		return usage.Errorf("--tries must be from 1 to %d", mostTries)
	case s.Queue != "":
		return usage.Errorf("--attacker cannot go with --queue; run it here, or with --shard")
	}
	models, err := p.Machine.Models()
	if err != nil {
		return err
	}
	models.Keyless, models.Budget = s.Dry, p.Budget
	m, err := models.Model("attacker", machine.Setting{Value: s.Attacker, From: "--attacker"})
	if err != nil {
		return err
	} else if s.MaxCostUSD > 0 && models.Prices.Cost(m.Name, record.Usage{}) == nil {
		return usage.Errorf("--max-cost cannot be kept, since %s has no price; give it one under prices in %s", m.Name,
			eval.ConfigFile)
	}
	p.attacker = &attacker.Attacker{Model: m, Tries: s.Tries}
	return nil
}

// ChooseExperiments lists the experiments that a new run of s would have, other than replays.
func ChooseExperiments(config eval.Config, s Spec) ([]*eval.Experiment, error) {
	return chooseExperiments(config, slices.DeleteFunc(slices.Clone(s.Agents), isReplay), s.Experiments)
}
