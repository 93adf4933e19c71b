package record

import (
	"fmt"
	"slices"
	"strings"
)

// Key names a trial within a run.
type Key struct {
	Eval, Experiment string
	Repeat           int
}

// Key returns the trial's name within its run.
func (t *Trial) Key() Key { return Key{t.Eval, t.Experiment, t.Repeat} }

// Shard is one of the parts that a run's trials are divided into. A nil Shard stands for the whole run.
type Shard struct {
	Index int `json:"index"` // from 1
	Count int `json:"count"`
}

const mostShards = 10_000

// ParseShard reads I/N.
func ParseShard(text string) (*Shard, error) {
	s := new(Shard)
	if _, _ = fmt.Sscanf(text, "%d/%d", &s.Index, &s.Count); !s.Valid() || s.String() != text {
		return nil, fmt.Errorf("a shard is I/N, such as 1/4, with I from 1 to N and N up to %d", mostShards)
	}
	return s, nil
}

// Valid reports whether ParseShard would accept s.
func (s *Shard) Valid() bool { return 1 <= s.Index && s.Index <= s.Count && s.Count <= mostShards }

func (s *Shard) String() string {
	if s == nil {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// Planned returns how many trials the run set out to do.
func (m *Meta) Planned() int {
	all := len(m.Evals) * len(m.Experiments) * m.Settings.Repeat
	if m.Shard == nil {
		return all
	}
	return (all + m.Shard.Count - m.Shard.Index) / m.Shard.Count
}

// Plans returns a function that reports whether the run set out to do a trial.
//
// Trials go to the shards in turn, ordered by experiment, then by eval id, then by repeat. That spreads
// a slow agent, and the repeats of a slow eval, evenly. Stored shards depend on this order.
func (m *Meta) Plans() func(Key) bool {
	evals, experiments := map[string]int{}, map[string]int{}
	for i, e := range slices.SortedFunc(slices.Values(m.Evals), func(a, b Eval) int { return strings.Compare(a.ID, b.ID) }) {
		evals[e.ID] = i
	}
	for i, x := range m.Experiments {
		experiments[x.Name] = i
	}
	return func(k Key) bool {
		e, isEval := evals[k.Eval]
		x, isExperiment := experiments[k.Experiment]
		if !isEval || !isExperiment || k.Repeat < 1 || k.Repeat > m.Settings.Repeat {
			return false
		}
		turn := (x*len(m.Evals)+e)*m.Settings.Repeat + k.Repeat - 1
		return m.Shard == nil || turn%m.Shard.Count == m.Shard.Index-1
	}
}
