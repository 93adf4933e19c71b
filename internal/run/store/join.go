package store

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"pgtrial/internal/record"
)

// joinShards replaces all the shards among runs with the one run that they make up.
func joinShards(runs []*Stored) ([]*Stored, error) {
	isShard := func(s *Stored) bool { return s.Meta.Shard != nil }
	at := slices.IndexFunc(runs, isShard)
	if at < 0 {
		return runs, nil
	}
	shards := slices.DeleteFunc(slices.Clone(runs), func(s *Stored) bool { return !isShard(s) })
	slices.SortStableFunc(shards, func(a, b *Stored) int { return a.Meta.Shard.Index - b.Meta.Shard.Index })
	if err := checkOneRun(shards); err != nil {
		return nil, fmt.Errorf("%w\nName the shards of one run, or give each run's shards a folder of their own", err)
	}
	return slices.Insert(slices.DeleteFunc(slices.Clone(runs), isShard), at, join(shards)), nil
}

// checkOneRun returns an error unless shards, which are sorted by index, could be those of one run.
func checkOneRun(shards []*Stored) error {
	first, pages := shards[0], map[[2]string]string{}
	for i, s := range shards {
		other := *s.Meta
		other.Shard = &record.Shard{Index: first.Meta.Shard.Index, Count: s.Meta.Shard.Count}
		found := Differences(first.Meta, &other)
		if s.Meta.Shard.Count != first.Meta.Shard.Count {
			found = []string{fmt.Sprintf("one is shard %s, and the other %s", first.Meta.Shard, s.Meta.Shard)}
		}
		if found != nil {
			return fmt.Errorf("%s and %s are not shards of one run:%s", first.Dir, s.Dir, Listed(found))
		}
		if i > 0 && *shards[i-1].Meta.Shard == *s.Meta.Shard {
			return fmt.Errorf("%s and %s are both shard %s", shards[i-1].Dir, s.Dir, s.Meta.Shard)
		}
		for _, t := range s.Trials {
			if t.Page == nil || t.Page.SHA256 == "" {
				continue
			}
			page := [2]string{t.Eval, t.Page.Version}
			if pages[page] = cmp.Or(pages[page], t.Page.SHA256); pages[page] != t.Page.SHA256 {
				return fmt.Errorf("%s was given another text of the page %s than an earlier shard", s.Dir, t.Page.URL)
			}
		}
	}
	return nil
}

// join puts shards together as if the run had not been sharded. Meta.Stopped says which trials are missing.
func join(shards []*Stored) *Stored {
	meta := *shards[0].Meta
	whole := &Stored{Dir: shards[0].Dir, Meta: &meta, Joined: true, partOf: map[*record.Trial]*Stored{}}
	if len(shards) > 1 {
		whole.Dir = filepath.Dir(whole.Dir)
	}
	var absent, short []string
	for index := 1; index <= meta.Shard.Count; index++ {
		if !slices.ContainsFunc(shards, func(s *Stored) bool { return s.Meta.Shard.Index == index }) {
			absent = append(absent, fmt.Sprintf("%d/%d", index, meta.Shard.Count))
		}
	}
	for _, s := range shards {
		whole.Trials, whole.Earlier, whole.Notices = append(whole.Trials, s.Trials...), append(whole.Earlier, s.Earlier...),
			append(whole.Notices, s.Notices...)
		for _, t := range slices.Concat(s.Trials, s.Earlier) {
			whole.partOf[t] = s
		}
		if s.Meta.Started.Before(meta.Started) {
			meta.Started = s.Meta.Started
		}
		if ended := s.Meta.Finished; ended == nil || meta.Finished != nil && ended.After(*meta.Finished) {
			meta.Finished = ended
		}
		if missing := s.Meta.Planned() - len(s.Trials); missing > 0 {
			short = append(short, fmt.Sprintf("shard %s, in %s, lacks %d: %s",
				s.Meta.Shard, s.Name(), missing, cmp.Or(s.Meta.Stopped, "it was killed, or is under way")))
		}
	}
	if len(absent) == 1 {
		short = slices.Insert(short, 0, "shard "+absent[0]+" is missing")
	} else if absent != nil {
		short = slices.Insert(short, 0, "shards "+strings.Join(absent, ", ")+" are missing")
	}
	meta.Shard, meta.Gate, meta.Stopped, meta.Settings.Flags = nil, nil, strings.Join(short, "; "), maps.Clone(meta.Settings.Flags)
	delete(meta.Settings.Flags, "shard")
	return whole
}

// Partial reports whether s is, or has among its runs, a sharded run with trials missing.
func (s *Stored) Partial() bool {
	return slices.ContainsFunc(s.Runs(), func(run *Stored) bool { return run.Joined && len(run.Trials) < run.Meta.Planned() })
}
