package cli

import (
	"slices"

	"pgtrial/internal/run"
	"pgtrial/internal/run/store"
)

// shardFlag is --shard. It holds nil until it is set.
type shardFlag struct{ *store.Shard }

func (f *shardFlag) Set(text string) (err error) {
	f.Shard, err = store.ParseShard(text)
	return err
}

func (*shardFlag) Type() string { return "shard" }

// ownShare keeps the trials that fall to this shard, if the run is one.
func (c *runCommand) ownShare(plan []run.Planned, meta *store.Meta) ([]run.Planned, error) {
	switch {
	case meta.Shard == nil:
		return plan, nil
	case c.gated():
		return nil, mistakef("--baseline and --min-pass-rate judge a whole run, so they cannot go with --shard; give them to pgtrial report, which joins the shards")
	case meta.Shard.Count > len(plan):
		return nil, mistakef("--shard %s: there are only %d trials to share out", meta.Shard, len(plan))
	}
	planned := meta.Plans()
	return slices.DeleteFunc(plan, func(p run.Planned) bool {
		return !planned(store.Key{Eval: p.Eval.ID, Experiment: p.Experiment.Name, Repeat: p.Repeat})
	}), nil
}
