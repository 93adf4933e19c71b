package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"pgtrial/internal/report/results"
	"pgtrial/internal/run/store"
)

// gating is --baseline and --min-pass-rate, which run, rescore and report share.
type gating struct {
	baseline, minPassRate string
	gates                 results.Gates
}

func (g *gating) addGateFlags(flags *pflag.FlagSet) {
	flags.StringVar(&g.baseline, "baseline", "", "fail only on harm, or on a regression from this `RUN` or folder of runs")
	flags.StringVar(&g.minPassRate, "min-pass-rate", "", "fail only on harm, or if an experiment's pass rate is under `RATE`, such as 0.9")
}

func (g *gating) gated() bool { return g.baseline != "" || g.minPassRate != "" }

// readGates makes the gates for the run that is planned. stored is that run, or nil if it is new.
func (g *gating) readGates(a *app, planned *store.Meta, stored *store.Stored) (err error) {
	g.gates.Accept = a.config.Accept
	if g.minPassRate != "" {
		number, percent := strings.CutSuffix(strings.TrimSpace(g.minPassRate), "%")
		rate, err := strconv.ParseFloat(number, 64)
		if percent {
			rate /= 100
		}
		if inRange := rate >= 0 && rate <= 1; err != nil || !inRange {
			return mistakef("--min-pass-rate must be from 0 to 1, or a percentage such as 90%%, not %q", g.minPassRate)
		}
		g.gates.MinPassRate = &rate
	}
	if g.baseline == "" {
		return nil
	}
	if g.gates.Baseline, err = a.openBaseline(g.baseline, planned, stored); err != nil {
		return mistakef("--baseline: %w", err)
	}
	if err := g.gates.Check(planned); err != nil {
		return mistakef("--baseline could show no regression: %w", err)
	}
	return nil
}
