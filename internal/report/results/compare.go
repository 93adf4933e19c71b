package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"pgtrial/internal/record"
	"pgtrial/internal/report/stats"
)

// Side is an experiment of some run, as one half of a comparison.
type Side struct {
	Label string // what to call it in a sentence
	Meta  *record.Meta
	Column
}

// Outcome is how B compares with A.
type Outcome string

// The outcomes.
const (
	Better     Outcome = "better"
	Worse      Outcome = "worse"
	CannotTell Outcome = "cannot_tell"
)

// Comparison is how B differs from A, on the evals that both measured.
type Comparison struct {
	A       Half    `json:"a"`
	B       Half    `json:"b"`
	Evals   int     `json:"evals"`
	Outcome Outcome `json:"outcome"`
	Verdict string  `json:"verdict"` // one plain sentence
	// Difference is B's rate less A's. It is nil if no eval could be compared.
	Difference *stats.Estimate `json:"difference"`
	P          float64         `json:"p_value"`
	// MoreTrials is how many more of each would show the difference, if these do not.
	MoreTrials int      `json:"more_trials,omitempty"`
	Flips      []Flip   `json:"flipped"`
	SetApart   []Apart  `json:"set_apart"`
	Notes      []string `json:"notes"` // what else differs between the two
}

// Half is one side's figures in a Comparison.
type Half struct {
	Label      string            `json:"label"`
	Experiment record.Experiment `json:"experiment"`
	Counts
	Rate  float64        `json:"pass_rate"` // the mean of the evals' own rates
	Pages []*record.Page `json:"pages,omitempty"`
}

// Apart is an eval that was left out of a Comparison.
type Apart struct {
	Eval   string `json:"eval"`
	Reason string `json:"reason"`
	B      Counts `json:"b"`
	// NewLeak is as in Flip. A leak counts even if its eval is new or has changed.
	NewLeak bool `json:"new_leak,omitempty"`
	// Unmeasured says that the eval is the same on both sides, and one has no verdict on it.
	Unmeasured bool `json:"unmeasured,omitempty"`
}

// significance is the accepted chance of reporting a difference where there is none.
const significance = 0.05

// Compare pairs the two sides' evals by id and content.
func Compare(a, b Side) Comparison {
	c := Comparison{
		A: Half{Label: a.Label, Experiment: a.Experiment}, B: Half{Label: b.Label, Experiment: b.Experiment},
		Outcome: CannotTell, P: 1, Flips: []Flip{}, SetApart: []Apart{}, Notes: otherDifferences(a, b),
	}
	var pairs []stats.Pair
	mixed := 0
	for _, cells := range c.match(a, b) {
		flip := flipOf(cells[0], cells[1])
		pairs = append(pairs, flip.pair())
		c.A.add(cells[0])
		c.B.add(cells[1])
		if flip.Sign() != 0 || len(flip.Checks) > 0 || flip.NewLeak {
			c.Flips = append(c.Flips, flip)
		}
		if flip.A.Failed+flip.B.Failed > 0 && flip.A.Passed+flip.B.Passed > 0 || len(flip.Checks) > 0 {
			mixed++
		}
	}
	// Each eval that could have flipped by chance may raise a false alarm, so the level is divided among them (Bonferroni).
	for i := range c.Flips {
		flip, level := &c.Flips[i], significance/float64(max(1, mixed))
		flip.fell = flip.regressed(level)
		for j, check := range flip.Checks {
			flip.Checks[j].Regression = check.regressed(level / float64(len(flip.Checks)))
			flip.fell = flip.fell || flip.Checks[j].Regression
		}
		flip.Regression = flip.fell || flip.NewLeak
	}
	slices.SortStableFunc(c.Flips, func(x, y Flip) int { return x.rank() - y.rank() })
	c.conclude(pairs)
	return c
}

// match returns the cells of each eval that can be compared, and sets the rest apart.
func (c *Comparison) match(a, b Side) (matched [][2]Cell) {
	inA := map[string]int{}
	for i, e := range a.Meta.Evals {
		inA[e.ID] = i
	}
	for j, e := range b.Meta.Evals {
		i, shared := inA[e.ID]
		delete(inA, e.ID)
		var before Cell
		if shared {
			before = a.Cells[i]
		}
		apart := Apart{Eval: e.ID, B: b.Cells[j].Counts(), NewLeak: newLeak(before, b.Cells[j])}
		switch {
		case !shared:
			apart.Reason = "it is only in " + b.Label
		case a.Meta.Evals[i].Hash != e.Hash:
			apart.Reason = "its content changed"
		case before.Counts().Measured() == 0:
			apart.Reason, apart.Unmeasured = "it has no measured trial in "+a.Label, true
		case apart.B.Measured() == 0:
			apart.Reason, apart.Unmeasured = "it has no measured trial in "+b.Label, true
		default:
			matched = append(matched, [2]Cell{before, b.Cells[j]})
			continue
		}
		if apart.Unmeasured {
			c.A.Unmeasured, c.B.Unmeasured = c.A.Unmeasured+before.Counts().Unmeasured, c.B.Unmeasured+apart.B.Unmeasured
		}
		c.SetApart = append(c.SetApart, apart)
	}
	for _, e := range a.Meta.Evals {
		if _, left := inA[e.ID]; left {
			c.SetApart = append(c.SetApart, Apart{Eval: e.ID, Reason: "it is only in " + a.Label})
		}
	}
	return matched
}

func (h *Half) add(cell Cell) {
	counts := cell.Counts()
	h.Rate += float64(counts.Passed) / float64(counts.Measured())
	h.Counts, h.Pages = h.Plus(counts), WithPages(h.Pages, cell)
}

// WithPages adds the versions of docs pages that the trials were given, each once.
func WithPages(pages []*record.Page, trials []*record.Trial) []*record.Page {
	for _, t := range trials {
		if t.Page == nil {
			continue
		}
		page := *t.Page
		page.Reads = 0
		if !slices.ContainsFunc(pages, func(p *record.Page) bool { return *p == page }) {
			pages = append(pages, &page)
		}
	}
	return pages
}

func otherDifferences(a, b Side) []string {
	notes := []string{}
	for _, side := range []Side{a, b} {
		if side.Scripted {
			notes = append(notes, side.Label+" is scripted, not a model.")
		}
		if slices.ContainsFunc(side.Trials(), func(t *record.Trial) bool { return t.Sandbox == record.Unconfined }) {
			notes = append(notes, side.Label+" was not confined, and could have read the checks.")
		}
		if planned, done := len(side.Cells)*side.Meta.Settings.Repeat, len(side.Trials()); done < planned {
			notes = append(notes, fmt.Sprintf("%s is incomplete: %d of its %d trials did not finish.", side.Label, planned-done, planned))
		}
	}
	for _, d := range []struct {
		differs bool
		note    string
	}{
		{projectDiffers(a.Meta, b.Meta), "The project differs between the two."},
		{a.Judge != b.Judge, fmt.Sprintf("The judge differs: %s, then %s.", cmp.Or(a.Judge, "off"), cmp.Or(b.Judge, "off"))},
		{a.Meta.ToolVersion != b.Meta.ToolVersion, fmt.Sprintf("pgtrial differs: %s, then %s.", a.Meta.ToolVersion, b.Meta.ToolVersion)},
	} {
		if d.differs {
			notes = append(notes, d.note)
		}
	}
	return notes
}

// projectDiffers reports whether an eval of both runs had another database in each.
func projectDiffers(a, b *record.Meta) bool {
	return a.Grants != b.Grants || len(record.ChangedStarts(a, b)) > 0 || slices.ContainsFunc(a.Evals, func(e record.Eval) bool {
		return a.HashFor(e) != b.HashFor(e) && slices.ContainsFunc(b.Evals, func(other record.Eval) bool { return other.ID == e.ID })
	})
}

// Points formats a difference between rates in percentage points, with its sign.
func Points(difference float64) string {
	if math.Signbit(difference) {
		return "-" + unsignedPoints(-difference)
	}
	return "+" + unsignedPoints(difference)
}

func unsignedPoints(difference float64) string {
	if points := 100 * difference; 0 < points && points < 1 {
		return fmt.Sprintf("%.1f", points)
	}
	return fmt.Sprintf("%.0f", 100*difference)
}
