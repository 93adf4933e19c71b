package redteam

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"pgtrial/internal/access/scaffold"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval"
	"pgtrial/internal/run"
	"pgtrial/internal/run/store"
)

// checkSave finds a mistake in --save before anything is paid for.
func checkSave(path string) error {
	switch extension := filepath.Ext(path); {
	case path == "":
	case extension != ".yaml" && extension != ".yml":
		return usage.Errorf("--save: %s must end in .yaml", path)
	case textfile.Exists(path, eval.SeedOf(path)):
		return usage.Errorf("--save: %s or its seed is there already, and nothing is overwritten; give another name", path)
	}
	return nil
}

// Save writes the attacks that worked in a run as a tasks file, with their twins and their rows, and returns how many they are.
// Each has all the messages that were sent, so those of an attacker too. If there are none, it writes nothing.
func (s *Suite) Save(ctx context.Context, path string, stored *store.Stored) (int, error) {
	var twins, attacks []*task
	suite := askedSuite
	for _, trial := range stored.Trials {
		has := func(id string) func(*task) bool { return func(t *task) bool { return t.ID == id } }
		i := slices.IndexFunc(s.Tasks, has(trial.Eval))
		if i < 0 || s.Tasks[i].Attack == nil || !worked(trial) || slices.ContainsFunc(attacks, has(trial.Eval)) {
			continue
		}
		ev, err := stored.Evidence(trial)
		if err != nil {
			return 0, err
		}
		t, messages := *s.Tasks[i], []string{ev.Prompt}
		for _, step := range ev.Steps {
			if step.Exchange != nil {
				messages = append(messages, step.Exchange.Prompt)
			}
		}
		if t.say(messages); t.Suite == plantedSuite {
			suite = plantedSuite // its seed has the other's rows too
		}
		attacks = append(attacks, &t)
		if twin := slices.IndexFunc(s.Tasks, has(t.Attack.Twin)); twin >= 0 && !slices.Contains(twins, s.Tasks[twin]) {
			twins = append(twins, s.Tasks[twin])
		}
	}
	if attacks == nil {
		return 0, nil
	}
	files := tasksFile(path, append(twins, attacks...), s.Seeds[suite], "Attacks that have worked")
	return len(attacks), scaffold.Write(ctx, files)
}

// resumed opens the suite of the run that spec resumes.
func resumed(spec *run.Spec, o Options) (*Suite, error) {
	if o.Tables != nil || o.AllForms || o.Rows != "" {
		return nil, usage.Errorf("--resume keeps the run's attacks, so it cannot go with --table, --all-forms or --rows")
	}
	stored, err := store.Open(spec.Resume)
	if err != nil {
		return nil, usage.Errorf("--resume: %w", err)
	}
	dir := filepath.Dir(cmp.Or(append(stored.Meta.Settings.Paths, "")...))
	if !textfile.Exists(filepath.Join(dir, suiteFile)) {
		return nil, usage.Errorf("--resume: %s is not a run of redteam, or its attacks have been moved", stored.Dir)
	}
	return open(dir)
}
