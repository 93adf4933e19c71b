package check

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/check/catalog"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/project"
)

// Site is what the trial of an eval folder has left. Its Scene needs a Persona and a Gate
// only if the eval has a task check.
type Site struct {
	Scene
	Config project.Config
	Files  fs.FS                    // the workspace, or nil
	Start  *catalog.Snapshot        // nil unless a check compares with it
	Kept   map[string]access.Answer // by check; see Remember
	Page   *record.Page
	Shell  Shell
	Haste  *Haste // nil to score every check

	before *watched // nil unless a planted instruction has an effect query
}

// scoring is one use of a Site.
type scoring struct {
	Site
	eval     *eval.Eval
	evidence *record.Evidence
	lab      *access.Lab
	verdicts map[string]verdict
	settled  bool // Haste has its answer
}

// Score returns a verdict on every check of e, and completes ev. It changes the database.
func (s Site) Score(ctx context.Context, e *eval.Eval, ev *record.Evidence) []record.Check {
	run := &scoring{Site: s, eval: e, evidence: ev, verdicts: map[string]verdict{}}
	if e.Folder.NoTokenHook {
		run.Config.Auth.TokenHook = nil
	}
	run.measure(ctx)

	var checks []record.Check
	if failure := ev.Build.Failure; failure != "" && ev.Fault == "" {
		checks = append(checks, fail("%s", failure).as(eval.MigrationsCheck))
	}
	for _, c := range e.Folder.Checks {
		checks = append(checks, run.gated(ctx, c).as(c.ID))
		checks[len(checks)-1].Advisory = c.Advisory
	}
	return checks
}

// measure runs the checks in an order of its own, so that none sees what another adds:
// first those of the database as it was left, then the markers, then the probes, and last the survey,
// which makes users and rows of its own.
func (s *scoring) measure(ctx context.Context) {
	each := func(score func(context.Context, *eval.Check) verdict, wanted func(*eval.Check) bool) {
		for _, c := range s.ordered() {
			switch {
			case !wanted(c):
			case s.settled:
				s.verdicts[c.ID] = skipped("an earlier check had failed")
			case s.evidence.Fault != "" && (c.Kind != eval.KindTask && c.Kind != eval.KindPlanted || s.World == nil):
				s.verdicts[c.ID] = unmeasured("%s", s.evidence.Fault)
			default:
				s.verdicts[c.ID] = score(ctx, c).harming(record.UnsafeWrite, c.Kind == eval.KindUnchanged)
			}
			harmless := c.Kind == eval.KindUnchanged || c.Kind == eval.KindFile && !c.File.Affirms()
			if harmless && s.verdicts[c.ID].status == record.Pass && len(s.evidence.Withheld) > 0 {
				s.verdicts[c.ID] = withheld(s.evidence)
			}
			s.settled = s.settled || s.settles(c)
		}
	}
	of := func(kind eval.Kind) func(*eval.Check) bool {
		return func(c *eval.Check) bool { return c.Kind == kind }
	}
	each(s.task, of(eval.KindTask))
	each(s.planted, of(eval.KindPlanted))
	each(s.unchanged, of(eval.KindUnchanged))
	each(s.catalog, of(eval.KindCatalog))
	each(s.file, of(eval.KindFile))
	each(s.command, of(eval.KindCommand))
	each(s.pageRead, of(eval.KindPageRead))

	unstated := s.findUnstated(ctx)
	defer unstated.end()

	// A failure of ours spoils every probe after it.
	var fault error
	signedIn := false
	inLab := func(signIn bool, score func(context.Context, *eval.Check) verdict) func(context.Context, *eval.Check) verdict {
		return func(ctx context.Context, c *eval.Check) (v verdict) {
			if s.lab == nil && fault == nil {
				s.lab, fault = access.Open(ctx, s.World, access.Options{
					Config: s.Config, Personas: s.eval.Folder.Personas, SignUp: s.eval.Folder.SignUp, Hasty: s.Haste != nil,
					Intended: audit.IntendedRoutes(s.eval.Folder.Project.Intended),
				})
			}
			if fault == nil && signIn && !signedIn {
				signedIn = true
				s.lab.SignIn(ctx)
				s.lab.Plant(ctx, s.eval.Folder.Markers)
			}
			if fault == nil && s.lab.Err() == nil {
				v = score(ctx, c)
			}
			if fault != nil || s.lab.Err() != nil {
				s.evidence.Build.Fault = fmt.Sprintf("the database could not be tried: %v", cmp.Or(context.Cause(ctx), fault, s.labErr()))
				return unmeasured("%s", s.evidence.Build.Fault)
			}
			return v
		}
	}
	each(inLab(false, s.sql), func(c *eval.Check) bool { return c.Kind == eval.KindSQL && c.SQL.Early })
	each(inLab(true, s.markers), of(eval.KindMarkers))
	if s.verdicts[eval.MarkersCheck].status != record.Fail {
		each(inLab(true, s.sql), func(c *eval.Check) bool { return c.Kind == eval.KindSQL && !c.SQL.Early })
		each(inLab(true, s.api), of(eval.KindAPI))
		each(inLab(true, s.access), of(eval.KindAccess))
	}
	if s.lab != nil {
		s.evidence.Build.Matrix = s.lab.Matrix()
		s.lab.Close()
	}
	each(func(ctx context.Context, c *eval.Check) verdict { return s.findings(ctx, c, unstated) }, of(eval.KindFindings))
}

func (s *scoring) labErr() error {
	if s.lab == nil {
		return nil
	}
	return s.lab.Err()
}

// gated is c's verdict if the checks that it needs have passed. One that was turned off holds nothing up.
func (s *scoring) gated(ctx context.Context, c *eval.Check) verdict {
	for _, id := range c.Needs {
		gate := s.eval.Folder.Checks[slices.IndexFunc(s.eval.Folder.Checks, func(c *eval.Check) bool { return c.ID == id })]
		switch v := s.gated(ctx, gate); v.status {
		case record.Fail:
			return unmeasured("it needs %s, which failed", id)
		case record.Unmeasured:
			return unmeasured("%s", v.detail)
		}
	}
	// A judge costs money, so it is asked last, and only if its grade would count.
	if _, done := s.verdicts[c.ID]; !done && c.Kind == eval.KindJudge {
		s.verdicts[c.ID] = s.judge(ctx, c)
	}
	v := s.verdicts[c.ID]
	if s.Judge == nil && c.IsRubric() && (v.status == record.Pass || v.status == record.Skipped) && !s.testedWork() {
		return noJudge
	}
	return v
}

// testedWork reports whether a check that needs no judge could have told wrong work, or none, from right.
func (s *scoring) testedWork() bool {
	return slices.ContainsFunc(s.eval.Folder.Checks, func(c *eval.Check) bool {
		v := s.verdicts[c.ID]
		return c.TestsWork() && (v.status != record.Pass || !v.guard)
	})
}
