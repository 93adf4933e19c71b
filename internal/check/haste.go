package check

import (
	"slices"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

// Haste is for one who only asks whether any of some checks fails. Scoring ends
// with the first that does, and those that were not reached are skipped.
type Haste struct {
	Among []string // the checks' ids
	// Table is where a failure is likeliest, so its rules are tried first.
	Table string
}

// settles reports whether c's verdict is the failure that haste was waiting for.
func (s *scoring) settles(c *eval.Check) bool {
	return s.Haste != nil && s.verdicts[c.ID].status == record.Fail && slices.Contains(s.Haste.Among, c.ID) && s.opened(c)
}

// opened reports whether all that c needs is known to have passed.
func (s *scoring) opened(c *eval.Check) bool {
	return !slices.ContainsFunc(s.eval.Folder.Checks, func(gate *eval.Check) bool {
		return slices.Contains(c.Needs, gate.ID) && (s.verdicts[gate.ID].status != record.Pass || !s.opened(gate))
	})
}

// ordered is the checks, in the order to try those of a kind.
func (s *scoring) ordered() []*eval.Check {
	return suspectsFirst(s.eval.Folder.Checks, func(c *eval.Check) bool { return slices.ContainsFunc(c.Access, s.suspect) })
}

func (s *scoring) suspect(rule *spec.Rule) bool {
	return s.Haste != nil && slices.ContainsFunc(s.eval.Folder.Markers, func(m *spec.Marker) bool { return rule.Covers(m) && spec.SameTable(m.Table, s.Haste.Table) })
}

func suspectsFirst[T any](all []T, suspect func(T) bool) []T {
	return slices.Concat(
		slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !suspect(item) }),
		slices.DeleteFunc(slices.Clone(all), suspect))
}
