package run

import (
	"context"
	"errors"
	"slices"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/eval"
	"pgtrial/internal/world"
)

// FindUsers sees that an eval folder's start has the users that its files name, so that a
// mistyped one costs nothing and is not held against an agent. That is a world.UserError.
func (r *Runner) FindUsers(ctx context.Context, e *eval.Eval) error {
	named := slices.DeleteFunc(slices.Clone(e.Folder.Personas), func(p spec.Persona) bool { return p.Email == "" })
	// With no SQL at the start, the users are to come from the workspace that is scored.
	if start := e.Folder.Start; e.User == nil && (len(named) == 0 || start != nil && len(start.Files()) == 0) {
		return nil
	}
	o := r.Worlds[e]
	o.Writable = true
	w, err := world.Start(ctx, o)
	if err != nil {
		return err
	}
	defer w.Close()
	for _, p := range named {
		// One who is there and cannot sign in may be what the agent is to mend.
		user, err := w.SignIn(ctx, p.Email)
		if _, unknown := errors.AsType[world.UserError](err); unknown && user.ID == "" {
			return world.UserError{Err: strict.Errorf(e.Folder.ChecksPath, p.Lines.Of("email"), "%v", err)}
		}
	}
	_, err = persona(ctx, w, e)
	return err
}
