package results

import (
	"slices"

	"pgtrial/internal/record"
)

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
