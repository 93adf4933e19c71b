package cli

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"pgtrial/internal/base/version"
	"pgtrial/internal/run"
	"pgtrial/internal/run/store"
	"pgtrial/internal/world"
)

func (c *runCommand) meta(info world.Info) *store.Meta {
	meta := &store.Meta{
		ToolVersion: version.String(), WorldInfo: info, Started: time.Now().UTC(), Experiments: c.described(), Shard: c.shard.Shard,
		Settings: store.Settings{Paths: c.paths, Repeat: c.repeat, Jobs: c.jobs, MaxCostUSD: c.maxCost, Limits: c.config.Limits.JSON(), Flags: givenFlags(c.flags)},
	}
	for _, e := range c.evals {
		stored := store.Eval{ID: e.ID, Hash: e.Hash(), Start: run.StartHash(e)}
		if e.Project != nil {
			stored.Project = e.Project.Name
		}
		meta.Evals = append(meta.Evals, stored)
	}
	if was := c.resumed.stored; was != nil {
		if meta.Queue = was.Meta.Queue; c.queue != nil {
			takeVersions(meta, was.Meta)
		}
	}
	return meta
}

func (c *runCommand) described() []store.Experiment {
	var described []store.Experiment
	for i, x := range c.experiments {
		if x.Recording != nil {
			described = append(described, c.describe(c.recordings[i], x))
			continue
		}
		d := store.Experiment{Name: x.Name, Model: x.Model, Scripted: x.Scripted, Effort: x.Effort, Page: x.Page, Skills: strings.Trim(fmt.Sprint(x.Skills), "[]")}
		d.Version, d.SettingsHash = x.Version, x.Settings
		if x.Spec != x.Name {
			d.Agent = x.Spec
		}
		if x.System != "" {
			d.SystemHash = fmt.Sprintf("%x", sha256.Sum256([]byte(x.System)))
		}
		if x.Judge != nil {
			d.Judge = x.Judge.Name
		}
		described = append(described, d)
	}
	return described
}

// describe is the experiment's entry in run.json.
func (c *runCommand) describe(r recording, x *run.Experiment) store.Experiment {
	d := r.was
	if c.rescore == "" {
		d = store.Experiment{Name: x.Name, Scripted: true, Page: x.Page, Replays: r.was.Name, Recorded: r.run.Name()}
	}
	if d.Judge = x.Recording.Judge; x.Judge != nil {
		d.Judge = x.Judge.Name
	}
	return d
}
