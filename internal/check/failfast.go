package check

import (
	"slices"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

// FailFast ends a scoring at the first failure among some checks. The checks that were not reached are skipped.
type FailFast struct {
	Among []string // the checks' ids
	Table string   // where a failure is likeliest, so its access rules are tried first
}

// settles reports whether c's verdict is the failure that ends the scoring.
func (s *scoring) settles(c *eval.Check) bool {
	return s.failFast != nil && s.verdicts[c.ID].status == record.Fail && slices.Contains(s.failFast.Among, c.ID) && s.needsMet(c)
}

// needsMet reports whether every check that c needs is known to have passed.
func (s *scoring) needsMet(c *eval.Check) bool {
	return !slices.ContainsFunc(c.Needs, func(id string) bool {
		return s.verdicts[id].status != record.Pass || !s.needsMet(s.eval.Check(id))
	})
}

func (s *scoring) suspect(rule *spec.Rule) bool {
	return s.failFast != nil && slices.ContainsFunc(s.eval.Markers, func(m *spec.Marker) bool {
		return rule.Covers(m) && spec.SameTable(m.Table, s.failFast.Table)
	})
}

// suspectsFirst returns a copy of all, with the suspects moved to the front.
func suspectsFirst[T any](all []T, suspect func(T) bool) []T {
	return slices.Concat(
		slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !suspect(item) }),
		slices.DeleteFunc(slices.Clone(all), suspect))
}
