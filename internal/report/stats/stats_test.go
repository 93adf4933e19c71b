package stats

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func once(outcomes ...int) (clusters []Cluster) {
	for _, passes := range outcomes {
		clusters = append(clusters, Cluster{passes, 1})
	}
	return clusters
}

// single is n evals of one trial each, of which c pass.
func single(c, n int) []Cluster {
	return slices.Concat(slices.Repeat(once(1), c), slices.Repeat(once(0), n-c))
}

func zip(a, b []Cluster) (pairs []Pair) {
	for i := range a {
		pairs = append(pairs, Pair{a[i], b[i]})
	}
	return pairs
}

// disagreeing is evals of one trial: b that only B passes, a that only A does, and some that both do.
func disagreeing(b, a, both int) []Pair {
	pass, fail := Cluster{1, 1}, Cluster{0, 1}
	return slices.Concat(slices.Repeat([]Pair{{fail, pass}}, b), slices.Repeat([]Pair{{pass, fail}}, a),
		slices.Repeat([]Pair{{pass, pass}}, both))
}

func TestIntervalVectors(t *testing.T) {
	near := func(e Estimate, want [2]float64) bool {
		return math.Abs(e.Low-want[0]) <= 1e-6 && math.Abs(e.High-want[1]) <= 1e-6
	}
	for _, v := range []struct {
		c, n          int
		wilson, exact [2]float64
	}{
		{0, 10, [2]float64{0, 0.277533}, [2]float64{0, 0.308497}},
		{8, 10, [2]float64{0.490162, 0.943318}, [2]float64{0.443905, 0.974789}},
		{9, 9, [2]float64{0.700855, 1}, [2]float64{0.663733, 1}},
		{5, 9, [2]float64{0.266651, 0.811221}, [2]float64{0.212009, 0.863004}},
		{50, 100, [2]float64{0.403832, 0.596168}, [2]float64{0.398321, 0.601679}},
		{81, 263, [2]float64{0.255289, 0.366210}, [2]float64{0.252737, 0.367622}},
	} {
		if got := Wilson(float64(v.c)/float64(v.n), float64(v.n)); !near(got, v.wilson) {
			t.Errorf("%d/%d: Wilson's is %v", v.c, v.n, got)
		}
		// Repeats that only agree add nothing.
		for _, repeats := range []int{1, 20} {
			clusters := single(v.c, v.n)
			for i, c := range clusters {
				clusters[i] = Cluster{c.Passes * repeats, repeats}
			}
			if got := Rate(clusters); !near(got, v.exact) {
				t.Errorf("%d/%d, %d repeats: got %v", v.c, v.n, repeats, got)
			}
		}
	}
}

func TestVectors(t *testing.T) {
	clusters := []Cluster{{3, 3}, {2, 3}, {0, 3}, {3, 3}}
	paired := zip(once(1, 1, 1, 1, 1, 0, 0, 0, 0, 0), once(1, 1, 1, 1, 1, 1, 1, 1, 0, 0))
	newcombe := Difference([]Pair{{Cluster{48, 80}, Cluster{56, 70}}})
	for name, v := range map[string]struct{ got, want, within float64 }{
		"pass@3 of 8/10":    {Cluster{8, 10}.PassAtK(3), 1, 0},
		"pass^3 of 8/10":    {Cluster{8, 10}.PassHatK(3), 0.466667, 0},
		"pass@5 of 3/10":    {Cluster{3, 10}.PassAtK(5), 0.916667, 0},
		"pass^5 of 3/10":    {Cluster{3, 10}.PassHatK(5), 0, 0},
		"pass@2 of 4/5":     {Cluster{4, 5}.PassAtK(2), 1, 0},
		"pass^2 of 4/5":     {Cluster{4, 5}.PassHatK(2), 0.6, 0},
		"pass@4 of 2/4":     {Cluster{2, 4}.PassAtK(4), 1, 0},
		"pass^4 of 2/4":     {Cluster{2, 4}.PassHatK(4), 0, 0},
		"clustered mean":    {Rate(clusters).Value, 0.666667, 0},
		"clustered SE":      {ClusteredSE(clusters), 0.235702, 0},
		"paired difference": {Difference(paired).Value, 0.3, 0},
		"paired SE":         {PairedSE(paired), 0.152753, 0},
		"McNemar 3, 0":      {Exact(disagreeing(3, 0, 7)).P(), 0.25, 0},
		"McNemar 5, 0":      {Exact(disagreeing(5, 0, 0)).P(), 0.0625, 0},
		"McNemar 0, 6":      {Exact(disagreeing(0, 6, 1)).P(), 0.03125, 0},
		"McNemar 10, 2":     {Exact(disagreeing(10, 2, 30)).P(), 0.038574, 0},
		"McNemar 0, 0":      {Exact(disagreeing(0, 0, 9)).P(), 1, 0},
		"McNemar, large":    {Exact(disagreeing(2600, 2500, 0)).P(), 0.1657, 1e-4},
		"Fisher 3/4, 1/4":   {Exact([]Pair{{Cluster{3, 4}, Cluster{1, 4}}}).Worse, 17.0 / 70, 0},
		"evals needed":      {EvalsNeeded(1.0/9, 0.03), 969, 0.01},
		"Newcombe, low":     {newcombe.Low, 0.0524, 1e-4},
		"Newcombe, high":    {newcombe.High, 0.3339, 1e-4},
		"t, 5":              {t95(5), 2.5706, 1e-3},
		"t, 8":              {t95(8), 2.3060, 1e-4},
		"t, 49":             {t95(49), 2.0096, 1e-4},
	} {
		if !(math.Abs(v.got-v.want) <= max(v.within, 1e-6)) {
			t.Errorf("%s: got %f, want %f", name, v.got, v.want)
		}
	}
}

// draw makes one eval's trials. Its own rate is beta-distributed about the true
// one, by Pólya's urn, so that its repeats have the given correlation.
func draw(random *rand.Rand, rate, correlation float64, repeats int) Cluster {
	c := Cluster{}
	for ; c.Trials < repeats; c.Trials++ {
		if random.Float64()*(1-correlation+correlation*float64(c.Trials)) < rate*(1-correlation)+correlation*float64(c.Passes) {
			c.Passes++
		}
	}
	return c
}

var full = flag.Bool("full", false, "simulate every run of every setting, and log the least coverage, as docs/results.md gives it")

// leastCoverage is how often a simulated 95% interval must hold the truth. The rest allows for the simulation's own error.
const leastCoverage = 0.93

// coverage returns the share of 4,000 runs in which covers is true. Without -full it stops as soon as the share is
// four standard errors above leastCoverage, so only a setting that is near the limit needs all the runs.
func coverage(covers func() bool) float64 {
	const runs, batch = 4000, 250
	covered := 0.0
	for run := 1; ; run++ {
		if covers() {
			covered++
		}
		if run%batch != 0 {
			continue
		}
		share, se := covered/float64(run), math.Sqrt(leastCoverage*(1-leastCoverage)/float64(run))
		if run == runs || !*full && share > leastCoverage+4*se {
			return share
		}
	}
}

// simulate checks the coverage of an interval for each number of evals and repeats, correlation and true rate.
func simulate(t *testing.T, covers func(random *rand.Rand, evals, repeats int, rate, correlation float64) bool) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	for _, evals := range []int{9, 50} {
		least := 1.0
		for _, repeats := range []int{1, 2, 3, 5, 10} {
			for _, correlation := range []float64{0, 0.2, 0.5, 0.8} {
				for percent := 50; percent <= 95; percent += 5 {
					share := coverage(func() bool { return covers(random, evals, repeats, float64(percent)/100, correlation) })
					if least = min(least, share); share < leastCoverage {
						t.Errorf("%d evals, %d repeats, correlation %v, rate %d%%: covered %.3f", evals, repeats, correlation, percent, share)
					}
				}
			}
		}
		if *full {
			t.Logf("%d evals: the least coverage is %.3f", evals, least)
		}
	}
}

func TestARatesIntervalCoversTheTruth(t *testing.T) {
	t.Parallel()
	simulate(t, func(random *rand.Rand, evals, repeats int, rate, correlation float64) bool {
		clusters := make([]Cluster, evals)
		for i := range clusters {
			clusters[i] = draw(random, rate, correlation, repeats)
		}
		e := Rate(clusters)
		return e.Low <= rate && rate <= e.High
	})
}

func TestADifferencesIntervalCoversTheTruth(t *testing.T) {
	t.Parallel()
	const rateOfA = 0.9
	simulate(t, func(random *rand.Rand, evals, repeats int, rate, correlation float64) bool {
		pairs := make([]Pair, evals)
		for i := range pairs {
			pairs[i] = Pair{draw(random, rateOfA, correlation, repeats), draw(random, rate, correlation, repeats)}
		}
		e := Difference(pairs)
		return e.Low <= rate-rateOfA && rate-rateOfA <= e.High
	})
}

// With one repeat the outcomes are few enough to add up, at rates between the simulation's too.
func TestTheExactCoverageOfOneRepeat(t *testing.T) {
	for _, n := range []int{9, 50} {
		var intervals []Estimate
		for c := range n + 1 {
			intervals = append(intervals, Rate(single(c, n)))
		}
		least := 1.0
		for thousandths := 500; thousandths <= 950; thousandths++ {
			rate, covered := float64(thousandths)/1000, 0.0
			for c, e := range intervals {
				if e.Low <= rate && rate <= e.High {
					covered += math.Exp(logChoose(n, c)) * math.Pow(rate, float64(c)) * math.Pow(1-rate, float64(n-c))
				}
			}
			least = min(least, covered)
		}
		if t.Logf("%d evals: the least coverage is %.3f", n, least); least < 0.95 {
			t.Errorf("%d evals: that is under 95%%", n)
		}
	}
}

// The inverse of the beta function must hold up far from the counts of the vectors.
func TestAnIntervalHoldsItsRateAtAnySize(t *testing.T) {
	for _, n := range []float64{1, 1.3, 9, 1e4, 1e7} {
		for _, p := range []float64{0, 1e-7, 1e-3, 0.5, 1 - 1e-3, 1 - 1e-7, 1} {
			if e := ClopperPearson(p, n); !(0 <= e.Low && e.Low <= p && p <= e.High && e.High <= 1 && e.Low < e.High) {
				t.Errorf("%v of %v: %v", p, n, e)
			}
		}
	}
}

func TestTheTrialsAskedForWouldTell(t *testing.T) {
	for _, pairs := range [][]Pair{
		disagreeing(3, 0, 7), disagreeing(3, 0, 0), disagreeing(4, 2, 44), disagreeing(1, 0, 0), disagreeing(1, 0, 8),
	} {
		more := MoreTrials(pairs, Difference(pairs).Value)
		times := int(math.Ceil(float64(more)/float64(len(pairs)))) + 1
		if Exact(pairs).P() <= 0.05 || Exact(slices.Repeat(pairs, times)).P() > 0.05 ||
			Exact(slices.Repeat(pairs, max(1, times/4))).P() <= 0.05 {
			t.Errorf("%v: %d more trials are too few, or far too many", pairs, more)
		}
	}
}

func TestIndependentRepeatsNarrowTheInterval(t *testing.T) {
	width := func(e Estimate) float64 { return e.High - e.Low }
	got := width(Rate(slices.Repeat([]Cluster{{7, 10}, {8, 10}, {9, 10}}, 10)))
	if asEvals, asTrials := width(ClopperPearson(0.8, 30)), width(ClopperPearson(0.8, 300)); got > 0.5*asEvals || got < asTrials {
		t.Errorf("the width is %f: as 30 evals it would be %f, and as 300 trials %f", got, asEvals, asTrials)
	}
}
