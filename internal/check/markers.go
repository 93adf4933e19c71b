package check

import (
	"context"

	"pgtrial/internal/eval"
)

// markers is the control of every probe: the rows are there to be read or damaged.
func (s *scoring) markers(context.Context, *eval.Check) verdict {
	return s.unfit().or(pass("%s written", count(len(s.lab.Rows), "marker row was", "marker rows were")).asGuard(true))
}

// unfit is what the project did to stop a user or a row from being made.
func (s *scoring) unfit() *problems {
	p := &problems{}
	// Users are made as an administrator makes them, which this setting does not stop.
	if f := s.eval.Folder; f.Start.ConfigFile != "" && f.Start.Config.Auth.Signup && !s.Config.Auth.Signup {
		p.add("nobody can sign up, since the project's settings now have enable_signup = false")
	}
	seen := map[string]bool{}
	for _, obstacle := range s.lab.Unfit {
		if !seen[obstacle.Says] && !obstacle.Follows {
			p.show(obstacle.Exhibit)
		}
		seen[obstacle.Says] = true
	}
	return p
}
