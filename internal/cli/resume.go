package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/pflag"

	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/record"
	"pgtrial/internal/run"
	"pgtrial/internal/run/store"
)

// resumption is a run that is being added to. Both fields are nil for a new one.
type resumption struct {
	folder *store.Run
	stored *store.Stored
}

// passing are the flags that speak of one command, and not of its run. No file may turn the sandbox off.
var passing = []string{"resume", "out", "dry", "json", "fresh", "sandbox", "queue", "queue-wait"}

// givenFlags returns the flags that a resumed run would need again.
func givenFlags(flags *pflag.FlagSet) map[string][]string {
	given := map[string][]string{}
	flags.Visit(func(f *pflag.Flag) {
		if list, isList := f.Value.(pflag.SliceValue); isList {
			given[f.Name] = list.GetSlice()
		} else if !slices.Contains(passing, f.Name) {
			given[f.Name] = []string{f.Value.String()}
		}
	})
	return given
}

// adopt gives each flag that the user left out the value that it had in an earlier run.
// A flag that this command lacks is passed over.
func (c *runCommand) adopt(earlier map[string][]string) error {
	for name, values := range earlier {
		f := c.flags.Lookup(name)
		if f == nil || len(values) == 0 || slices.Contains(passing, name) || f.Changed && name != "limit" {
			continue
		}
		var now []string
		if name == "limit" {
			now = slices.Clone(c.limits)
		}
		err := c.flags.Set(name, values[0])
		if list, isList := f.Value.(pflag.SliceValue); isList {
			err = list.Replace(slices.Concat(values, now))
		}
		if err != nil {
			return mistakef("the run's own --%s: %w", name, err)
		}
	}
	if err := c.readSettings(c.secrets); err != nil { // for the limits
		return mistake{err}
	}
	return nil
}

// flagsOf returns a run's flags. For one from before they were kept, it works them out.
func flagsOf(meta *store.Meta) map[string][]string {
	if meta.Settings.Flags != nil {
		return meta.Settings.Flags
	}
	flags := map[string][]string{"repeat": {fmt.Sprint(meta.Settings.Repeat)}}
	for _, e := range meta.Evals {
		flags["only"] = append(flags["only"], e.ID)
	}
	for _, x := range meta.Experiments {
		flags["agent"] = append(flags["agent"], x.Name)
	}
	if meta.Settings.MaxCostUSD > 0 {
		flags["max-cost"] = []string{fmt.Sprint(meta.Settings.MaxCostUSD)}
	}
	return flags
}

// toGiveAgain returns, as words for a shell, those of a run's flags that name a program to start or
// a server to call. A run may come from anyone, so only the user can give those. given may be nil.
func toGiveAgain(meta *store.Meta, given func(flag string) bool) (words string) {
	risky := map[string]func(string) bool{
		"agent":    func(spec string) bool { return (&eval.Experiment{Agent: spec}).Own() },
		"postgres": func(setting string) bool { _, err := strconv.Atoi(setting); return setting != "" && err != nil },
	}
	flags := flagsOf(meta)
	for _, name := range slices.Sorted(maps.Keys(risky)) {
		if given != nil && given(name) || !slices.ContainsFunc(flags[name], risky[name]) {
			continue
		}
		for _, value := range flags[name] {
			words += " --" + name + " " + shellWord(value)
		}
	}
	return words
}

// takeUp locks the run that --resume names, and takes its flags. It returns the paths of the evals.
func (c *runCommand) takeUp(paths []string) (_ []string, err error) {
	if c.flags.Changed("out") {
		return nil, mistakef("--resume adds to the run's own folder, so it cannot go with --out")
	}
	dir, err := c.findRun(c.resume)
	if err == nil {
		c.resumed.folder, c.resumed.stored, err = store.Resume(dir, c.secrets)
	}
	if err != nil {
		return nil, mistakef("--resume: %w", err)
	}
	c.notices(c.resumed.stored)
	meta := c.resumed.stored.Meta
	if words := toGiveAgain(meta, c.flags.Changed); words != "" {
		return nil, mistakef("--resume: a run's files cannot name a program to start or a server to call, since they may come from anyone. If you trust what %s had, give it again:%s", dir, words)
	}
	if meta.Rescored != nil {
		c.rescore = meta.Rescored.Run
	}
	if c.asked = true; len(paths) == 0 {
		paths = meta.Settings.Paths
	}
	if len(paths) == 0 {
		c.builtIn = true
	}
	return paths, c.adopt(flagsOf(meta))
}

// remaining keeps the trials that are missing or unmeasured, as their next attempts.
func (c *runCommand) remaining(plan []run.Planned) []run.Planned {
	done := map[store.Key]*record.Trial{}
	for _, t := range c.resumed.stored.Trials {
		done[store.KeyOf(t)] = t
	}
	// An agent's name is its command or its URL, and is stored without any secret in that.
	names := map[*run.Experiment]string{}
	for i, x := range c.experiments {
		names[x] = c.resumed.stored.Meta.Experiments[i].Name
	}
	var missing, again []run.Planned
	for _, p := range plan {
		if t := done[store.Key{Eval: p.Eval.ID, Experiment: names[p.Experiment], Repeat: p.Repeat}]; t == nil {
			missing = append(missing, p)
		} else if t.Status == record.Unmeasured {
			p.Earlier = t.Attempt
			again = append(again, p)
		}
	}
	c.progress.Say("Resuming %s: %d trials are done, %d are missing and %d are unmeasured.", c.resumed.stored.Dir, len(done)-len(again), len(missing), len(again))
	if c.maxCost > 0 && len(missing)+len(again) > 0 {
		c.progress.Say("This command stops after spending $%g; --max-cost gives another cap.", c.maxCost)
	}
	// What stays unmeasured must not use up the cost cap each time.
	return append(missing, again...)
}

// checkResume refuses to add trials that would be unlike the run's own.
func (c *runCommand) checkResume(now *store.Meta, found ...string) error {
	now, err := store.AsStored(c.resumed.folder, now)
	if err != nil {
		return err
	}
	if found = append(found, store.Differences(c.resumed.stored.Meta, now)...); len(found) == 0 {
		return nil
	}
	return mistakef("%s cannot be resumed, since its trials would not be alike:%s\nUndo that, or start a new run", c.resumed.stored.Dir, store.Listed(found))
}

// changedPages names the live pages that are not what the run's trials were given.
func (c *runCommand) changedPages(r *run.Runner) (found []string) {
	for _, t := range c.resumed.stored.Trials {
		if t.Page != nil && t.Page.Version == page.Live {
			note := "the live page " + t.Page.URL + " has changed"
			if hash, fetched := r.LiveHash(t.Page.URL); fetched && hash != t.Page.SHA256 && !slices.Contains(found, note) {
				found = append(found, note)
			}
		}
	}
	return found
}
