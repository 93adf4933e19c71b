package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"pgtrial/internal/eval"
	"pgtrial/internal/supabase/localdev"
)

// bindProject tells an eval that has scoreProject of the user's project, and returns the major version of PostgreSQL that
// the project asks for, or 0.
func (a *app) bindProject(e *eval.Eval, s evalSet) (major int, err error) {
	if !e.Folder.Front.ScoreProject {
		return 0, nil
	}
	own := &e.Folder.Project
	own.Intended = a.config.Access.Intended
	if _, own.Rows, err = new(surveyFlags).options(a, blueprint{project: e.Folder.Start}); err != nil {
		return 0, err
	}
	// score is given its folder, and a worker's folder is not the user's.
	if s.among == nil {
		own.Missing = errors.New("this eval scores the project itself, which is not sent to a worker; use pgtrial score")
		return 0, nil
	}
	p, err := eval.OpenProject(cmp.Or(a.chooseProject().value, "."))
	if err != nil {
		return 0, mistakef("%s scores the project itself: %w", e.ID, err)
	}
	dir, err := filepath.Abs(p.Name)
	if err == nil && filepath.Base(dir) != localdev.Folder {
		err = fmt.Errorf("its folder must be named %s, and is %s", localdev.Folder, p.Name)
	}
	var root *os.Root
	if err == nil {
		root, err = os.OpenRoot(filepath.Dir(dir)) // open for as long as the eval is in use
	}
	if err != nil {
		return 0, mistakef("%s scores the project itself: %w", e.ID, err)
	}
	own.Files = root.FS()
	return p.Config.MajorVersion, nil
}
