package store

import (
	"hash/maphash"
	"reflect"

	"pgtrial/internal/record"
)

// interner keeps one copy of each value that a run's trials repeat. Such values are most of a large run's memory.
type interner struct {
	seed   maphash.Seed
	texts  map[string]*string
	costs  map[float64]*float64
	checks map[uint64][]record.Check
}

func newInterner() *interner {
	return &interner{maphash.MakeSeed(), map[string]*string{}, map[float64]*float64{}, map[uint64][]record.Check{}}
}

// intern points t's fields at shared copies. It changes none of their values.
func (c *interner) intern(t *record.Trial) {
	for _, text := range []*string{&t.Eval, &t.Experiment, (*string)(&t.Status), &t.Suite, &t.Category, (*string)(&t.Mode)} {
		*text = *shared(c.texts, text)
	}
	t.User, t.CostUSD, t.JudgeCostUSD = shared(c.texts, t.User), shared(c.costs, t.CostUSD), shared(c.costs, t.JudgeCostUSD)

	var h maphash.Hash
	h.SetSeed(c.seed)
	for i := range t.Checks {
		check := &t.Checks[i]
		for _, text := range []*string{&check.ID, (*string)(&check.Status), &check.Detail} {
			*text = *shared(c.texts, text)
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

// shared returns a pointer to a value that equals *v, and that others may point to as well.
func shared[T comparable](known map[T]*T, v *T) *T {
	if v == nil {
		return nil
	}
	kept, ok := known[*v]
	if !ok {
		kept = new(*v)
		remember(known, *v, kept)
	}
	return kept
}

// remember empties known when it is full, so that values that never repeat cannot make it grow without end.
func remember[K comparable, V any](known map[K]V, key K, value V) {
	const most = 1 << 14
	if len(known) >= most {
		clear(known)
	}
	known[key] = value
}
