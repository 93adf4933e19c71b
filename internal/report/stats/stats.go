// Package stats estimates pass rates and their differences from counts. Repeats
// of one eval are not independent, so an eval is the unit: a Cluster. Every
// interval is 95%. docs/results.md gives the methods and their measured coverage.
package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// The normal quantiles for a two-sided 95% interval, and for 80% power.
const (
	z95 = 1.959963984540054
	z80 = 0.8416212335729143
)

// Cluster counts the measured trials of one eval. It has at least one.
type Cluster struct{ Passes, Trials int }

func (c Cluster) rate() float64 { return float64(c.Passes) / float64(c.Trials) }

// Estimate is a value and its interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Wilson is the score interval of a rate p, seen in n independent trials.
func Wilson(p, n float64) Estimate {
	const zz = z95 * z95
	centre, half := p+zz/(2*n), z95*math.Sqrt(p*(1-p)/n+zz/(4*n*n))
	// Rounding must not put an end on the wrong side of a rate of 0 or 1.
	return Estimate{p, max(0, min(p, (centre-half)/(1+zz/n))), min(1, max(p, (centre+half)/(1+zz/n)))}
}

// ClopperPearson is the exact interval of a rate p, seen in n independent trials. It holds
// the truth at least 95% of the time at any rate, where Wilson's falls to 89% at nine trials.
func ClopperPearson(p, n float64) Estimate {
	e, passes, failures := Estimate{p, 0, 1}, p*n, (1-p)*n
	if passes > 0 {
		e.Low = mathext.InvRegIncBeta(passes, failures+1, 0.025)
	}
	if failures > 0 {
		e.High = mathext.InvRegIncBeta(passes+1, failures, 0.975)
	}
	return e
}

// Rate is the share of trials that passed, with the exact interval on an effective number
// of trials (Korn and Graubard): the number of evals if their repeats always agree,
// rising towards the number of trials as the repeats prove independent.
func Rate(clusters []Cluster) Estimate {
	p, n := pooled(clusters)
	var squares float64
	for _, c := range clusters {
		squares += float64(c.Trials) * float64(c.Trials)
	}
	least := n * n / squares // the number of evals, or less if their sizes differ

	// A few evals often miss the rare one that always fails, and their repeats then
	// look more independent than they are. So the worth of a trial is judged with two
	// imagined evals added, one that always passes and one that never does.
	size := int(math.Round(squares / n))
	padded := append(slices.Clip(clusters), Cluster{size, size}, Cluster{0, size})
	q, m := pooled(padded)
	se := ClusteredSE(padded)
	return ClopperPearson(p, max(least, n*min(1, q*(1-q)/m/(se*se))))
}

func pooled(clusters []Cluster) (p, n float64) {
	for _, c := range clusters {
		p, n = p+float64(c.Passes), n+float64(c.Trials)
	}
	return p / n, n
}

// ClusteredSE is the standard error of the pass rate. It needs two clusters.
func ClusteredSE(clusters []Cluster) float64 {
	p, n := pooled(clusters)
	var sum float64
	for _, c := range clusters {
		residual := float64(c.Passes) - p*float64(c.Trials)
		sum += residual * residual
	}
	g := float64(len(clusters))
	return math.Sqrt(g/(g-1)*sum) / n
}

// PassAtK is the chance that at least one of k trials passes. k is at most c.Trials.
func (c Cluster) PassAtK(k int) float64 {
	return 1 - Cluster{c.Trials - c.Passes, c.Trials}.PassHatK(k)
}

// PassHatK is the chance that all of k trials pass. k is at most c.Trials.
func (c Cluster) PassHatK(k int) float64 {
	if k > c.Passes {
		return 0
	}
	chance := 1.0
	for i := range k {
		chance *= float64(c.Passes-i) / float64(c.Trials-i)
	}
	return chance
}

// t95 is Student's two-sided 95% quantile, to three decimals. Past the values
// that it misses, it is the Cornish-Fisher expansion.
func t95(df int) float64 {
	if first := []float64{12.7062, 4.3027, 3.1824, 2.7764}; df <= len(first) {
		return first[df-1]
	}
	const z, zz = z95, z95 * z95
	v := float64(df)
	return z * (1 + (zz+1)/(4*v) + ((5*zz+16)*zz+3)/(96*v*v) + (((3*zz+19)*zz+17)*zz-15)/(384*v*v*v) +
		((((79*zz+776)*zz+1482)*zz-1920)*zz-945)/(92160*v*v*v*v))
}
