package store

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Shard is one of the parts that a run's trials are dealt into. A nil one is the whole.
type Shard struct {
	Index int `json:"index"` // from 1
	Count int `json:"count"`
}

const mostShards = 10_000

// ParseShard reads I/N.
func ParseShard(text string) (*Shard, error) {
	s := new(Shard)
	if _, _ = fmt.Sscanf(text, "%d/%d", &s.Index, &s.Count); !s.valid() || s.String() != text {
		return nil, fmt.Errorf("a shard is I/N, such as 1/4, with I from 1 to N and N up to %d", mostShards)
	}
	return s, nil
}

func (s *Shard) valid() bool { return 1 <= s.Index && s.Index <= s.Count && s.Count <= mostShards }

func (s *Shard) String() string {
	if s == nil {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// share is how many of all the trials fall to s.
func (s *Shard) share(all int) int {
	if s == nil {
		return all
	}
	return (all + s.Count - s.Index) / s.Count
}

// Plans returns a test of whether the run set out to do a trial.
//
// Trials are dealt to the shards in turn: experiment by experiment, then by the eval's id, then by
// repeat. So a slow agent, and the repeats of a slow eval, are spread evenly. Stored shards depend on this order.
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

// ShardsIn returns the shards in a folder of runs, or nil unless its newest run is one.
// A run that cannot be read is among them, so that opening it says what is wrong.
func ShardsIn(name string) (dirs []string) {
	newest, err := Find(name)
	if name = filepath.Clean(name); err != nil || filepath.Dir(newest) != name {
		return nil
	}
	if meta, err := readMeta(filepath.Join(newest, metaFile)); err != nil || meta.Shard == nil {
		return nil
	}
	for _, dir := range runFolders(name) {
		if meta, err := readMeta(filepath.Join(dir, metaFile)); err != nil || meta.Shard != nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Partial reports whether s is, or has among its runs, a sharded run with trials missing.
func (s *Stored) Partial() bool {
	return slices.ContainsFunc(s.Runs(), func(run *Stored) bool { return run.Joined && len(run.Trials) < run.Meta.Planned() })
}
