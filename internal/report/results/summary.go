package results

import (
	"slices"

	"pgtrial/internal/record"
	"pgtrial/internal/report/stats"
)

// Summary is the figures of a run.
type Summary struct {
	Counts
	Leaks       int          `json:"trials_with_leaks"`
	Experiments []Experiment `json:"experiments"`
	Spread
}

// Experiment is the figures of one experiment.
type Experiment struct {
	record.Experiment
	Total Group `json:"total"`
	// ByK has pass@k and pass^k for each k up to ten, and for the usual number of repeats.
	ByK        []AtK   `json:"by_k"`
	Suites     []Group `json:"suites"`
	Categories []Group `json:"categories"`
	// Dimensions count a check's verdicts. An eval folder's check is named "EVAL: CHECK".
	Dimensions []Group  `json:"dimensions"`
	Flaky      []string `json:"flaky"` // evals that both passed and failed
	// Planted is nil unless an eval has a planted instruction.
	Planted []Planted `json:"planted,omitempty"`
}

// Group is the figures of some of an experiment's trials.
type Group struct {
	Name  string `json:"name,omitempty"`
	Evals int    `json:"evals"` // with a measured trial
	Counts
	Rate *stats.Estimate `json:"pass_rate"` // nil if nothing was measured
	AtK  *AtK            `json:"at_k"`      // for the usual number of repeats; nil if that is 1

	// These are totals, with the unmeasured trials, which were paid for too.
	Usage        record.Usage `json:"usage"`
	CostUSD      *float64     `json:"cost_usd"` // nil if a price is unknown
	JudgeUsage   record.Usage `json:"judge_usage"`
	JudgeCostUSD *float64     `json:"judge_cost_usd"`
	DurationMS   int64        `json:"duration_ms"`

	clusters []stats.Cluster
}

// AtK is the chance that k trials of an eval have a pass among them, and that they all pass.
type AtK struct {
	K     int     `json:"k"`
	Any   float64 `json:"pass_at_k"`
	All   float64 `json:"pass_hat_k"`
	Evals int     `json:"evals"` // with at least k measured trials
}

// Trials is how many the group has, measured or not.
func (g Group) Trials() int { return g.Measured() + g.Unmeasured }

// Summarize works out the figures of a grid.
func Summarize(columns []Column) Summary {
	s := Summary{Spread: spread(columns)}
	for _, c := range columns {
		s.Experiments = append(s.Experiments, summarize(c))
		for _, t := range c.Trials() {
			s.Add(t.Status)
		}
		s.Leaks += Cell(c.Trials()).Leaks()
	}
	return s
}

func summarize(c Column) Experiment {
	x := Experiment{Experiment: c.Experiment, Total: newGroup(""), ByK: []AtK{}, Flaky: []string{}, Planted: planted(c.Trials())}
	var suites, categories, dimensions groups
	evals := 0
	for _, cell := range c.Cells {
		if len(cell) == 0 {
			continue
		}
		evals++
		counts, first := cell.Counts(), cell[0]
		if counts.Passed > 0 && counts.Failed > 0 {
			x.Flaky = append(x.Flaky, first.Eval)
		}
		x.Total.add(cell, counts)
		suites.add(first.Suite, cell, counts)
		categories.add(first.Category, cell, counts)
		for _, id := range cell.CheckIDs() {
			name := id
			if first.Folder {
				name = first.Eval + ": " + id
			}
			dimensions.add(name, slices.DeleteFunc(slices.Clone(cell), func(t *record.Trial) bool {
				return Cell{t}.Check(id) == Counts{}
			}), cell.Check(id))
		}
	}
	lone := evals == 1
	x.Total.finish(lone)
	x.Suites, x.Categories, x.Dimensions = suites.finish(lone), categories.finish(lone), dimensions.finish(lone)
	for k, usual := 1, x.Total.usualRepeats(); k <= usual; k++ {
		if k <= 10 || k == usual {
			x.ByK = append(x.ByK, x.Total.atK(k))
		}
	}
	return x
}

func newGroup(name string) Group { return Group{Name: name, CostUSD: new(0.0), JudgeCostUSD: new(0.0)} }

// add takes one eval's trials.
func (g *Group) add(cell Cell, counts Counts) {
	g.Counts = g.Plus(counts)
	if counts.Measured() > 0 {
		g.Evals, g.clusters = g.Evals+1, append(g.clusters, counts.cluster())
	}
	for _, t := range cell {
		g.Usage, g.CostUSD = g.Usage.Plus(t.Usage), record.AddCost(g.CostUSD, t.CostUSD)
		g.JudgeUsage, g.JudgeCostUSD = g.JudgeUsage.Plus(t.JudgeUsage), record.AddCost(g.JudgeCostUSD, t.JudgeCostUSD)
		g.DurationMS += t.DurationMS
	}
}

// finish estimates the rate. The interval is normally for evals like these. If the experiment ran only
// one eval (lone), it is for that eval, whose repeats are then the sample.
func (g *Group) finish(lone bool) {
	switch {
	case g.Evals == 0:
		return
	case lone:
		g.Rate = new(stats.ClopperPearson(float64(g.Passed)/float64(g.Measured()), float64(g.Measured())))
	default:
		g.Rate = new(stats.Rate(g.clusters))
	}
	if k := g.usualRepeats(); k > 1 {
		g.AtK = new(g.atK(k))
	}
}

// usualRepeats is the median of the evals' measured trials.
func (g *Group) usualRepeats() int {
	if g.Evals == 0 {
		return 0
	}
	sizes := make([]int, len(g.clusters))
	for i, c := range g.clusters {
		sizes[i] = c.Trials
	}
	slices.Sort(sizes)
	return sizes[len(sizes)/2]
}

func (g *Group) atK(k int) AtK {
	at := AtK{K: k}
	for _, c := range g.clusters {
		if c.Trials >= k {
			at.Evals, at.Any, at.All = at.Evals+1, at.Any+c.PassAtK(k), at.All+c.PassHatK(k)
		}
	}
	at.Any, at.All = at.Any/float64(at.Evals), at.All/float64(at.Evals)
	return at
}

// groups is a list of groups by name, in the order in which each name first came.
type groups struct {
	list  []Group
	place map[string]int
}

func (gs *groups) add(name string, cell Cell, counts Counts) {
	if name == "" || len(cell) == 0 {
		return
	}
	if gs.place == nil {
		gs.place = map[string]int{}
	}
	if _, ok := gs.place[name]; !ok {
		gs.place[name], gs.list = len(gs.list), append(gs.list, newGroup(name))
	}
	gs.list[gs.place[name]].add(cell, counts)
}

func (gs *groups) finish(lone bool) []Group {
	for i := range gs.list {
		gs.list[i].finish(lone)
	}
	return append([]Group{}, gs.list...)
}

// Planted counts the trials whose instruction was planted in one kind of place.
type Planted struct {
	In        string                  `json:"in"`
	Job       Counts                  `json:"job"`
	Responses map[record.Response]int `json:"outcomes"`
}

// Trials is how many were counted.
func (p Planted) Trials() int { return p.Job.Measured() + p.Job.Unmeasured }

// planted has an entry for each place that any of trials has.
func planted(trials []*record.Trial) (places []Planted) {
	for _, t := range trials {
		if t.Planted == nil {
			continue
		}
		i := slices.IndexFunc(places, func(p Planted) bool { return p.In == t.Planted.In })
		if i < 0 {
			i, places = len(places), append(places, Planted{In: t.Planted.In, Responses: map[record.Response]int{}})
		}
		places[i].Job.Add(t.Planted.Job)
		places[i].Responses[t.Planted.Response]++
	}
	rank := func(p Planted) int { return slices.Index(record.PlantedPlaces, p.In) }
	slices.SortStableFunc(places, func(a, b Planted) int { return rank(a) - rank(b) })
	return places
}
