package run

import (
	"pgtrial/internal/check"
	"pgtrial/internal/eval"
)

// Scene is where a task's trials take place, with the judge off.
func (r *Runner) Scene(e *eval.Eval) check.Scene {
	g := r.ground(e)
	return check.Scene{World: g.world, Persona: g.personas[e.Email()], Gate: g.tools.Gate(), TruthBytes: r.limits.TruthBytes, Leaks: g.leaks}
}
