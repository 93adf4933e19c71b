package stats

import "math"

// Pair is one eval's results under two experiments.
type Pair struct{ A, B Cluster }

func (p Pair) difference() float64 { return p.B.rate() - p.A.rate() }

// moments sums the evals' differences, and their squares.
func moments(pairs []Pair) (sum, squares float64) {
	for _, p := range pairs {
		d := p.difference()
		sum, squares = sum+d, squares+d*d
	}
	return sum, squares
}

// PairedSE is the standard error of the mean difference. It needs two pairs.
func PairedSE(pairs []Pair) float64 {
	sum, squares := moments(pairs)
	g := float64(len(pairs))
	return math.Sqrt(max(0, squares-sum*sum/g) / (g - 1) / g)
}

// Difference is B's pass rate less A's, averaged over the evals.
//
// The plain paired interval has no width when every eval differs by the same
// amount, as when none does. So two imagined evals are added, one that each side
// wins outright (Bonett and Price). The interval of a lone eval is about that eval
// only, and is Newcombe's on its repeats.
func Difference(pairs []Pair) Estimate {
	sum, squares := moments(pairs)
	g := float64(len(pairs))
	d := sum / g
	if math.Abs(d) < 1e-12 { // thirds that cancel leave a residue
		d = 0
	}
	if len(pairs) == 1 {
		a, b := Wilson(pairs[0].A.rate(), float64(pairs[0].A.Trials)), Wilson(pairs[0].B.rate(), float64(pairs[0].B.Trials))
		return Estimate{d, d - math.Hypot(b.Value-b.Low, a.High-a.Value), d + math.Hypot(b.High-b.Value, a.Value-a.Low)}
	}
	centre := sum / (g + 2)
	half := t95(len(pairs)-1) * math.Sqrt(((squares+2)/(g+2)-centre*centre)/(g+2))
	return Estimate{d, max(-1, centre-half), min(1, centre+half)}
}

// Tails holds the chances of B doing so badly, and so well, if A and B are alike.
type Tails struct{ Worse, Better float64 }

// P is the two-sided p-value.
func (t Tails) P() float64 { return min(1, 2*min(t.Worse, t.Better)) }

// Exact counts the ways that each eval's passes could have fallen between A and
// B. With one repeat that is McNemar's exact test, and with one eval Fisher's.
func Exact(pairs []Pair) Tails {
	// chances[i] is that of B having passed as often as it did, plus offset+i times.
	chances, offset := []float64{1}, 0
	for _, p := range pairs {
		passes, trials := p.A.Passes+p.B.Passes, p.A.Trials+p.B.Trials
		least, most := max(0, passes-p.A.Trials), min(passes, p.B.Trials)
		if least == most {
			continue
		}
		next := make([]float64, len(chances)+most-least)
		for k := least; k <= most; k++ {
			chance := math.Exp(logChoose(p.B.Trials, k) + logChoose(p.A.Trials, passes-k) - logChoose(trials, passes))
			for i, before := range chances {
				next[i+k-least] += before * chance
			}
		}
		chances, offset = next, offset+least-p.B.Passes
		// Without its negligible ends, the list grows only as the root of the trials.
		const negligible = 1e-30
		for chances[0] < negligible {
			chances, offset = chances[1:], offset+1
		}
		for chances[len(chances)-1] < negligible {
			chances = chances[:len(chances)-1]
		}
	}
	var t Tails
	for i, chance := range chances {
		if offset+i <= 0 {
			t.Worse += chance
		}
		if offset+i >= 0 {
			t.Better += chance
		}
	}
	return t
}

func logChoose(n, k int) float64 {
	logFactorial := func(n int) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}

// EvalsNeeded is how many evals show a difference of delta four times in five,
// when their differences have this variance.
func EvalsNeeded(variance, delta float64) float64 {
	return (z95 + z80) * (z95 + z80) * variance / (delta * delta)
}

// MoreTrials is about how many more trials of each side would show a difference of delta.
func MoreTrials(pairs []Pair, delta float64) int {
	delta = math.Abs(delta)
	g, trials := float64(len(pairs)), 0.0
	for _, p := range pairs {
		trials += float64(p.A.Trials+p.B.Trials) / 2
	}
	var variance float64 // of the difference between two trials
	if a, b := pairs[0].A.rate(), pairs[0].B.rate(); len(pairs) == 1 {
		variance = a*(1-a) + b*(1-b)
	} else {
		variance = math.Pow(PairedSE(pairs), 2) * trials
	}
	// However evenly the trials so far fell, a difference has some variance, and
	// the exact test is not moved by fewer than six disagreements.
	needed := max(EvalsNeeded(max(variance, delta*(1-delta)), delta), 6/delta, trials+g)
	return int(math.Ceil(needed - trials - 1e-9))
}
