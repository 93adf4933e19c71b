package store

import (
	"hash/maphash"
	"reflect"

	"pgtrial/internal/record"
)

// commons keeps one copy of what a run's trials repeat, which is most of what they hold.
type commons struct {
	seed   maphash.Seed
	texts  map[string]*string
	costs  map[float64]*float64
	checks map[uint64][]record.Check
}

func newCommons() *commons {
	return &commons{maphash.MakeSeed(), map[string]*string{}, map[float64]*float64{}, map[uint64][]record.Check{}}
}

// share changes no value of t's, only where it is kept.
func (c *commons) share(t *record.Trial) {
	for _, text := range []*string{&t.Eval, &t.Experiment, (*string)(&t.Status), &t.Suite, &t.Category, (*string)(&t.Mode)} {
		*text = *one(c.texts, text)
	}
	t.User, t.CostUSD, t.JudgeCostUSD = one(c.texts, t.User), one(c.costs, t.CostUSD), one(c.costs, t.JudgeCostUSD)

	var h maphash.Hash
	h.SetSeed(c.seed)
	for i := range t.Checks {
		check := &t.Checks[i]
		for _, text := range []*string{&check.ID, (*string)(&check.Status), &check.Detail} {
			*text = *one(c.texts, text)
			_, _ = h.WriteString(*text)
		}
	}
	if known := c.checks[h.Sum64()]; reflect.DeepEqual(known, t.Checks) {
		t.Checks = known
	} else {
		t.Checks = t.Checks[:len(t.Checks):len(t.Checks)] // so that an append copies it
		remember(c.checks, h.Sum64(), t.Checks)
	}
}

// one returns a value that is equal to v's, and may be shared.
func one[T comparable](known map[T]*T, v *T) *T {
	if v == nil {
		return nil
	}
	shared, ok := known[*v]
	if !ok {
		shared = new(*v)
		remember(known, *v, shared)
	}
	return shared
}

// remember starts afresh when known is full, so that what never repeats costs nothing more.
func remember[K comparable, V any](known map[K]V, key K, value V) {
	const most = 1 << 14
	if len(known) >= most {
		clear(known)
	}
	known[key] = value
}
