package report

import (
	"math"
	"slices"
	"strconv"
)

// scatter plots the mean cost of a trial against the pass rate. Coordinates are fractions of
// the plot's width and height, from its top left.
type scatter struct {
	Measure  string // "Cost", or "Time" where nothing cost money
	Ticks    []tick
	Points   []point
	Unpriced []string // experiments that are left out
}

type tick struct {
	X     float64
	Label string
}

type point struct {
	pageColumn
	X, Y, Top, Bottom float64
	Nudge             int // pixels to move right, so as not to cover another point
}

func newScatter(columns []pageColumn) scatter {
	s, prefix, suffix := scatter{Measure: "Cost"}, "$", ""
	if !slices.ContainsFunc(columns, func(c pageColumn) bool { return c.Total.CostUSD != nil && *c.Total.CostUSD > 0 }) {
		s.Measure, prefix, suffix = "Time", "", " s"
	}
	most := 0.0
	for _, c := range columns {
		g := c.Total
		total := float64(g.DurationMS) / 1000
		switch {
		case g.Rate == nil:
			continue
		case s.Measure == "Time":
		case g.CostUSD == nil:
			s.Unpriced = append(s.Unpriced, c.Name)
			continue
		default:
			total = *g.CostUSD
		}
		s.Points = append(s.Points, point{
			pageColumn: c, X: total / float64(g.Trials()), Y: 1 - g.Rate.Value, Top: 1 - g.Rate.High, Bottom: 1 - g.Rate.Low,
		})
		most = max(most, total/float64(g.Trials()))
	}

	step := roundStep(max(most, 0.001) / 4)
	steps := math.Floor(most/step) + 1
	for i := 0.0; i <= steps; i++ {
		s.Ticks = append(s.Ticks, tick{
			i / steps, prefix + strconv.FormatFloat(i*step, 'f', max(0, -int(math.Floor(math.Log10(step)))), 64) + suffix,
		})
	}
	for i := range s.Points {
		p := &s.Points[i]
		p.X /= steps * step
		for _, earlier := range s.Points[:i] {
			if math.Abs(earlier.X-p.X) < 0.02 && math.Abs(earlier.Y-p.Y) < 0.05 {
				p.Nudge += 14
			}
		}
	}
	return s
}

// roundStep rounds up to 1, 2 or 5 times a power of ten.
func roundStep(least float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(least))))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= least {
			return factor * power
		}
	}
	return 10 * power
}
