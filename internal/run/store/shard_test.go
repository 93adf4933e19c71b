package store_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pgtrial/internal/record"
	"pgtrial/internal/run/store"
	"pgtrial/internal/run/store/storetest"
)

func TestShardsShareOutEachTrialOnceAndEvenly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string) int { return rapid.IntRange(1, 7).Draw(t, name) }
		meta, count := record.Meta{Settings: record.Settings{Repeat: draw("repeats")}}, draw("shards")
		for i := range draw("evals") {
			meta.Evals = append(meta.Evals, record.Eval{ID: fmt.Sprint("e", i)})
		}
		for i := range draw("experiments") {
			meta.Experiments = append(meta.Experiments, record.Experiment{Name: fmt.Sprint("x", i)})
		}
		owners, loads := map[record.Key]int{}, map[string][]int{}
		for index := range count {
			shard := meta
			// Each machine may find the evals in another order.
			shard.Shard, shard.Evals = &record.Shard{Index: index + 1, Count: count}, rapid.Permutation(meta.Evals).Draw(t, "order")
			plans, load := shard.Plans(), map[string]int{}
			for _, x := range meta.Experiments {
				for _, e := range meta.Evals {
					for repeat := range meta.Settings.Repeat {
						key, mine := record.Key{Eval: e.ID, Experiment: x.Name, Repeat: repeat + 1}, 0
						if plans(key) {
							mine = 1
						}
						owners[key] += mine
						for _, group := range []string{"all", x.Name, x.Name + e.ID} {
							load[group] += mine
						}
					}
				}
			}
			if load["all"] != shard.Planned() {
				t.Fatalf("shard %s has %d trials, and counts %d", shard.Shard, load["all"], shard.Planned())
			}
			for group, n := range load {
				loads[group] = append(loads[group], n)
			}
		}
		for key, n := range owners {
			if n != 1 {
				t.Fatalf("%v is in %d shards", key, n)
			}
		}
		for group, counts := range loads {
			if slices.Max(counts)-slices.Min(counts) > 1 {
				t.Fatalf("%s is shared out as %v", group, counts)
			}
		}
	})
}

func TestShardsThatReadDifferentPagesAreNotJoined(t *testing.T) {
	shard := func(index int, outcomes, hash string) *store.Stored {
		return storetest.Write(t, storetest.Outcomes{"x/e": outcomes}, storetest.Edit{
			Meta:  func(m *record.Meta) { m.Shard = &record.Shard{Index: index, Count: 2} },
			Trial: func(t *record.Trial, _ *record.Evidence) { t.Page = &record.Page{Version: "live", SHA256: hash} },
		})
	}
	first := shard(1, "P-", "a")
	if whole, err := store.Merge([]*store.Stored{shard(2, "-F", "a"), first}); err != nil || whole.Partial() || len(whole.Trials) != 2 {
		t.Errorf("got %v, %v", whole, err)
	}
	if _, err := store.Merge([]*store.Stored{shard(2, "-F", "b"), first}); err == nil ||
		!strings.Contains(err.Error(), "another text of the page") {
		t.Errorf("got %v", err)
	}
}
