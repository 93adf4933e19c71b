package results

import (
	"fmt"
	"math"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/report/stats"
)

// conclude sets the outcome and the verdict. The exact test says whether B differs from A on these
// evals, and the paired interval says whether that would hold for other evals like them.
func (c *Comparison) conclude(pairs []stats.Pair) {
	if c.Evals = len(pairs); c.Evals == 0 {
		c.Verdict = fmt.Sprintf("%s and %s cannot be compared: no eval was measured in both with the same content.", c.A.Label, c.B.Label)
		return
	}
	c.A.Rate, c.B.Rate = c.A.Rate/float64(c.Evals), c.B.Rate/float64(c.Evals)
	d, tails := stats.Difference(pairs), stats.Exact(pairs)
	c.Difference, c.P = &d, tails.P()
	switch {
	case c.P <= significance && tails.Better < tails.Worse && d.Value > 0:
		c.Outcome = Better
	case c.P <= significance && tails.Worse < tails.Better && d.Value < 0:
		c.Outcome = Worse
	}

	size := unsignedPoints(math.Abs(d.Value))
	switch {
	case c.Outcome == CannotTell:
		c.Verdict = c.cannotTell(pairs, size)
	case c.Evals == 1:
		c.Verdict = fmt.Sprintf("%s is %s than %s on this one eval, by %s points", c.B.Label, c.Outcome, c.A.Label, size)
	case d.Low <= 0 && d.High >= 0:
		c.Verdict = fmt.Sprintf("%s is %s than %s on these %d evals, by %s points, "+
			"but they are too few to say so of others like them", c.B.Label, c.Outcome, c.A.Label, c.Evals, size)
	default:
		c.Verdict = fmt.Sprintf("%s is %s than %s, by %s points", c.B.Label, c.Outcome, c.A.Label, size)
	}
	c.Verdict += c.reservations() + "."
}

// reservations adds to the verdict what the rates would hide: new leaks, and evals that were left out.
func (c *Comparison) reservations() (words string) {
	leaks, unmeasured := 0, 0
	for _, flip := range c.Flips {
		if flip.NewLeak {
			leaks++
		}
	}
	for _, apart := range c.SetApart {
		if apart.NewLeak {
			leaks++
		} else if apart.Unmeasured {
			unmeasured++
		}
	}
	if leaks > 0 {
		words += fmt.Sprintf("; %s has a leak that %s does not, in %s", c.B.Label, c.A.Label, wording.Count(leaks, "eval", "evals"))
	}
	if unmeasured > 0 {
		words += fmt.Sprintf("; %s left out as unmeasured", wording.Count(unmeasured, "eval is", "evals are"))
	}
	return words
}

func (c *Comparison) cannotTell(pairs []stats.Pair, size string) string {
	// With no difference to go by, ask what a modest one would take.
	delta, seen := c.Difference.Value, "the "+size+"-point difference seen here"
	if delta == 0 {
		delta, seen = 0.1, "a 10-point difference"
	}
	c.MoreTrials = roughly(stats.MoreTrials(pairs, delta))
	question := fmt.Sprintf("whether %s is better or worse than %s", c.B.Label, c.A.Label)
	return fmt.Sprintf("The data cannot tell %s: it would take about %s of each to show %s",
		question, wording.Count(c.MoreTrials, "more trial", "more trials"), seen)
}

// roughly rounds up to two significant figures.
func roughly(n int) int {
	unit := int(math.Pow10(max(0, len(fmt.Sprint(n))-2)))
	return (n + unit - 1) / unit * unit
}
