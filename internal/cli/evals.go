package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"pgtrial/internal/base/suggest"
	"pgtrial/internal/eval"
)

// evalSet is the evals that a command works on.
type evalSet struct {
	only, suites []string
	among        *pflag.FlagSet // the flags that those two are among

	builtIn bool // a stored run was of the built-in evals, so these are too, whatever is here now

	paths []string // empty for the built-in library
	evals []*eval.Eval
	asked bool // the user asked for built-in ones by name, or for those of a stored run
}

func (s *evalSet) addFlags(flags *pflag.FlagSet) {
	s.among = flags
	flags.StringSliceVar(&s.only, "only", nil, "only the evals with this `ID`; repeatable or comma-separated")
	flags.StringSliceVar(&s.suites, "suite", nil, "only the suite of this `NAME`, or all; repeatable or comma-separated")
}

// builtInPath is the PATH of the built-in library, unless there is a file of that name.
const builtInPath = "builtin"

// load reads the evals at paths, else those that config names, else the built-in suite usual.
func (s *evalSet) load(config eval.Config, paths []string, usual string) (err error) {
	library := slices.Equal(paths, []string{builtInPath}) && !exists(builtInPath)
	if s.paths = paths; library || s.builtIn {
		s.paths = []string{}
	} else if len(paths) == 0 {
		s.paths = append([]string{}, config.Evals...)
	}
	if len(s.paths) == 0 {
		if s.asked = s.asked || library || len(s.suites)+len(s.only) > 0; !library && !s.builtIn {
			if err := s.checkNoneMeant(config); err != nil {
				return err
			}
		}
		if len(s.suites)+len(s.only) == 0 {
			s.suites = []string{usual}
		}
		s.evals, err = eval.BuiltIn(s.suites, s.only, config.Limits)
	} else if s.evals, err = eval.Load(s.paths, config.Limits); err == nil {
		if s.evals, err = eval.Select(s.evals, s.suites, s.only); err != nil && len(paths) == 0 && isBuiltIn(s.suites, s.only, config) {
			// They never stand in unasked, since their pass would be taken for the user's own.
			err = fmt.Errorf("%w\nThese are the evals that %s names. For the built-in ones, give the PATH %s", err, eval.ConfigFile, builtInPath)
		}
	} else {
		err = s.explainMissing(err, config, len(paths) == 0)
	}
	if err != nil {
		return mistake{err}
	}
	for _, e := range s.evals {
		applyTokenHook(config, e.Project)
	}
	// The library's tasks would fail in the project of pgtrial.yaml. As a flag, the choice is kept for a resume.
	if library && config.Project != "" && !s.among.Changed("project") && !s.among.Changed("attach") && slices.ContainsFunc(s.evals, (*eval.Eval).InRunsProject) {
		return s.among.Set("project", builtInProjectFlag)
	}
	return nil
}

// checkNoneMeant keeps the built-in evals from running where the user has evals of their own and
// named none: the built-in ones' pass would be taken for theirs.
func (s *evalSet) checkNoneMeant(config eval.Config) error {
	const otherwise = "For the built-in evals, give the PATH " + builtInPath
	meant := func(paths []string) bool {
		own, err := eval.Load(paths, config.Limits)
		_, unselected := eval.Select(own, s.suites, s.only)
		return len(s.suites)+len(s.only) == 0 || err != nil || unselected == nil
	}
	if paths := eval.Nearby("."); paths != nil && meant(paths) {
		return mistakef("no evals were named, and this folder has %s; give that as the PATH, or under evals in %s\n%s",
			strings.Join(paths, " and "), eval.ConfigFile, otherwise)
	}
	dir, err := filepath.Abs(".")
	for err == nil && !exists(eval.ConfigFile, filepath.Join(dir, ".git")) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		if above, err := eval.ReadConfig(dir); err != nil {
			return mistakef("no evals were named here, and the settings in %s cannot be read: %w\n%s", dir, err, otherwise)
		} else if len(above.Evals) > 0 {
			return mistakef("no evals were named here, and %s names some; run pgtrial in that folder\n%s", filepath.Join(dir, eval.ConfigFile), otherwise)
		}
	}
	return err
}

func isBuiltIn(suites, ids []string, config eval.Config) bool {
	_, err := eval.BuiltIn(suites, ids, config.Limits)
	return err == nil
}

// explainMissing adds where a path that does not exist was given, or what it seems to mean.
func (s *evalSet) explainMissing(err error, config eval.Config, configured bool) error {
	switch {
	case !slices.ContainsFunc(s.paths, func(path string) bool { return !exists(path) }):
	case configured:
		return fmt.Errorf("%s:%d: %w", eval.ConfigFile, config.Lines.Of("evals"), err)
	case isBuiltIn(nil, s.paths, config):
		return fmt.Errorf("%w\nFor the built-in eval, give: %s --only %s", err, builtInPath, strings.Join(s.paths, ","))
	case isBuiltIn(s.paths, nil, config):
		return fmt.Errorf("%w\nFor the built-in suite, give: %s --suite %s", err, builtInPath, strings.Join(s.paths, ","))
	}
	return err
}

// blueprintFor is blueprint, with no project if every eval names or brings its own.
func (a *app) blueprintFor(s evalSet) (b blueprint, err error) {
	evals := s.evals
	for _, e := range evals {
		switch {
		case !a.attach:
		case e.Folder != nil:
			return b, mistakef("--attach never writes, so it cannot go with the eval folder %s", e.ID)
		case e.Project != nil:
			return b, mistakef("--attach cannot go with the task %s, which names its own project at %s:%d", e.ID, e.File, e.Lines.Of("project"))
		case e.Seed != nil:
			return b, mistakef("--attach never writes, so it cannot go with the tasks of %s, which need the rows of %s", e.File, e.Seed.Shown)
		}
	}
	if err := a.checkProjectFlag(evals); err != nil {
		return b, err
	}
	if slices.ContainsFunc(evals, (*eval.Eval).InRunsProject) {
		// A pass in the built-in project would be taken for one in the user's.
		if !s.asked && !a.attach && a.chooseProject().value == "" && exists("supabase") {
			return b, mistakef("no project was named, and there is a supabase folder here; --project . names it, and --project %s the built-in one",
				builtInProjectFlag)
		}
		return a.blueprint()
	}
	b.grants, err = a.defaultGrants()
	return b, err
}

// checkProjectFlag keeps a pass in a task's own project from being taken for one in that of --project.
func (a *app) checkProjectFlag(evals []*eval.Eval) error {
	if a.project == "" || !slices.ContainsFunc(evals, func(e *eval.Eval) bool { return e.Project != nil }) {
		return nil
	}
	given, err := a.blueprint()
	if err != nil {
		return err
	}
	hash := given.project.Hash()
	others := slices.DeleteFunc(slices.Clone(evals), func(e *eval.Eval) bool { return e.Project == nil || e.Project.Hash() == hash })
	if len(others) == 0 {
		return nil
	}
	e := others[0]
	if !slices.ContainsFunc(evals, func(e *eval.Eval) bool { return e.InRunsProject() || e.Project != nil && !slices.Contains(others, e) }) {
		return mistakef("--project is for tasks that name no project, and each of these names another, as at %s:%d", e.File, e.Lines.Of("project"))
	}
	a.progress.Say("note: --project does not apply to %d of the tasks, which name another, as at %s:%d.", len(others), e.File, e.Lines.Of("project"))
	return nil
}

// evalFolder finds the eval folder at a path, or else the built-in one with that id.
func (a *app) evalFolder(name string) (*eval.Eval, error) {
	var evals []*eval.Eval
	_, err := os.Stat(name)
	onDisk := err == nil
	if onDisk {
		evals, err = eval.Load([]string{name}, a.config.Limits)
	} else if evals, err = eval.BuiltIn(nil, []string{name}, a.config.Limits); err != nil {
		evals, err = eval.BuiltIn(nil, nil, a.config.Limits) // for the nearest id
	}
	if err != nil {
		return nil, mistake{err}
	}
	var ids []string
	for _, e := range evals {
		if e.Folder != nil {
			ids = append(ids, e.ID)
		}
	}
	i := slices.IndexFunc(evals, func(e *eval.Eval) bool { return onDisk || e.ID == name })
	switch {
	case i < 0:
		return nil, mistakef("there is no folder %s, and %s", name, suggest.Unknown("built-in eval", name, ids))
	case evals[i].Folder == nil:
		return nil, mistakef("%s is a question and not an eval folder; pgtrial run takes those", name)
	case onDisk && len(evals) > 1:
		return nil, mistakef("%s holds %d evals; name the folder of one", name, len(evals))
	}
	return evals[i], nil
}
