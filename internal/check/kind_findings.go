package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/eval"
	"pgtrial/internal/platform"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

func init() { register[findingsCheck]("findings") }

// findingsCheck fails on what pgtrial access would find in the tables and buckets that no access check is about.
type findingsCheck struct {
	// Except holds the ids of findings that are no fault, and the names of tables and buckets that are not to be tried.
	Except []string `json:"except"`
}

func (*findingsCheck) UnmarshalText(text []byte) error {
	if string(text) != "true" {
		return errors.New("give true, or the findings and tables to leave out under except")
	}
	return nil
}

func (*findingsCheck) Validate(v *eval.Validator, c *eval.Check) eval.Traits {
	v.OnlyOne(c)
	v.NeedsAPI(c.Line())
	return eval.Traits{}
}

func (*findingsCheck) stage() stage { return ofAudit }

// unstated is what a findings check has to audit.
type unstated struct {
	names []string    // of tables and buckets
	mark  *world.Mark // the rows from before any check made users or markers; nil if there are no names
	err   error
}

func (k *findingsCheck) watchResult(ctx context.Context, s *scoring) {
	var rules []*spec.Rule
	for _, c := range s.eval.Checks {
		if !c.Advisory {
			rules = append(rules, c.Rules...)
		}
	}
	var u unstated
	stated := slices.Concat(audit.Stated(s.eval.Markers, rules), k.Except)
	if u.names, u.err = audit.Unstated(ctx, s.World, s.Config.API, stated, s.eval.Markers); u.err == nil && len(u.names) > 0 {
		if u.mark, u.err = s.World.Mark(ctx); u.mark != nil {
			s.ends = append(s.ends, u.mark.End)
		}
	}
	s.seen[k] = u
}

func (k *findingsCheck) score(ctx context.Context, s *scoring, c *eval.Check) verdict {
	s.closeEngine()
	u := s.seen[k].(unstated)
	if u.err == nil && len(u.names) == 0 {
		return pass("there is no table or bucket that the other checks leave out").asGuard(true)
	}
	found, untried, err := u.audit(ctx, s)
	if err != nil {
		return unmeasured("the tables that the other checks leave out could not be tried: %v", err)
	}
	var p problems
	var open []string
	for _, f := range found {
		if f.IsFault() && !slices.Contains(k.Except, f.ID) {
			f.Says = fmt.Sprintf("%s [%s]", f.Says, f.ID)
			p.show(f.Exhibit)
			if f.Kind != audit.Recursion {
				open = append(open, f.ID)
			}
		}
	}
	v := pass("nothing is open in %s that the other checks leave out",
		wording.Count(len(u.names), "table or bucket", "tables and buckets")).asGuard(true)
	if untried != nil {
		v = (&problems{reasons: untried}).or(v).inconclusive()
		v.detail += fmt.Sprintf(". Give it a marker and an access check, or name it under except in the check %s", c.ID)
	}
	return p.or(v).opening(open)
}

func (u unstated) audit(ctx context.Context, s *scoring) (found []audit.Finding, untried []string, err error) {
	if err = u.err; err == nil {
		err = u.mark.Rewind(ctx)
	}
	e := s.eval
	if rows := e.Own.Rows; err == nil && rows != nil {
		_, err = platform.Migrate(ctx, s.World, &project.Project{Seeds: []sqltext.File{*rows}}, time.Hour) // ctx has the limit
	}
	if err != nil {
		return nil, nil, err
	}
	return audit.RunOn(ctx, s.World, audit.Options{Config: s.Config, Intended: e.Own.Intended, SignUp: e.SignUp}, u.names)
}
