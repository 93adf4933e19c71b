package check

import (
	"context"
	"fmt"
	"slices"
	"time"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// unstated is what a findings check has to survey.
type unstated struct {
	names []string    // of tables and buckets
	mark  *world.Mark // the rows from before any check made users or markers; nil if there are no names
	err   error
}

// findUnstated must run before any user or marker is made. The caller ends the result.
func (s *scoring) findUnstated(ctx context.Context) (u unstated) {
	f := s.eval.Folder
	i := slices.IndexFunc(f.Checks, func(c *eval.Check) bool { return c.Kind == eval.KindFindings })
	if i < 0 || s.evidence.Fault != "" {
		return u
	}
	var rules []*spec.Rule
	for _, c := range f.Checks {
		if !c.Advisory {
			rules = append(rules, c.Access...)
		}
	}
	stated := slices.Concat(audit.Stated(f.Markers, rules), f.Checks[i].Findings.Except)
	if u.names, u.err = audit.Unstated(ctx, s.World, s.Config.API, stated, f.Markers); u.err == nil && len(u.names) > 0 {
		u.mark, u.err = s.World.Mark(ctx)
	}
	return u
}

func (u unstated) end() {
	if u.mark != nil {
		u.mark.End()
	}
}

// findings fails on what pgtrial access would find in the tables and buckets that no access check is about.
func (s *scoring) findings(ctx context.Context, c *eval.Check, u unstated) verdict {
	if u.err == nil && len(u.names) == 0 {
		return pass("there is no table or bucket that the other checks leave out").asGuard(true)
	}
	found, untried, err := s.survey(ctx, u)
	if err != nil {
		return unmeasured("the tables that the other checks leave out could not be tried: %v", err)
	}
	var p problems
	var open []string
	for _, f := range found {
		if f.IsFault() && !slices.Contains(c.Findings.Except, f.ID) {
			f.Says = fmt.Sprintf("%s [%s]", f.Says, f.ID)
			p.show(f.Exhibit)
			if f.Kind != audit.Recursion {
				open = append(open, f.ID)
			}
		}
	}
	v := pass("nothing is open in %s that the other checks leave out", count(len(u.names), "table or bucket", "tables and buckets")).asGuard(true)
	if untried != nil {
		v = (&problems{reasons: untried}).or(v)
		v.status = record.Unmeasured
		v.detail += fmt.Sprintf(". Give it a marker and an access check, or name it under except in the check %s", c.ID)
	}
	return p.or(v).opening(open)
}

func (s *scoring) survey(ctx context.Context, u unstated) (found []audit.Finding, untried []string, err error) {
	if err = u.err; err == nil {
		err = u.mark.Rewind(ctx)
	}
	f := s.eval.Folder
	if rows := f.Project.Rows; err == nil && rows != nil {
		_, err = supabase.Migrate(ctx, s.World, &project.Project{Seeds: []sqltext.File{*rows}}, time.Hour) // ctx has the limit
	}
	if err != nil {
		return nil, nil, err
	}
	return audit.RunOn(ctx, s.World, audit.Options{Config: s.Config, Intended: f.Project.Intended, Besides: audit.Cast{SignUp: f.SignUp}}, u.names)
}
