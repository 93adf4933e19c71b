// Package check scores a trial. Each kind of check is a file named kind_*.go, which holds its settings, their
// validation and its scoring. The dimensions of a task are in the files named dimension_*.go.
package check

import (
	"cmp"
	"context"
	"io/fs"
	"slices"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/check/catalog"
	"pgtrial/internal/check/leak"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqlgate"
)

// kind is a kind of check. Its value is the settings of one check, and is shared by all trials of the eval.
type kind interface {
	eval.Kind
	stage() stage
	score(ctx context.Context, s *scoring, c *eval.Check) verdict
}

// register adds a kind to the table, under its key in checks.yaml.
func register[T any, K interface {
	*T
	kind
}](key string) {
	eval.RegisterKind(key, func() eval.Kind { return K(new(T)) })
}

// startWatcher is a kind that looks at the database before the agent does. It is called again if a reset replaces the world.
type startWatcher interface {
	watchStart(ctx context.Context, s *Subject, e *eval.Eval, c *eval.Check) error
}

// resultWatcher is a kind that is scored late, and must first see the database without the users and rows that other checks add.
type resultWatcher interface {
	watchResult(ctx context.Context, s *scoring)
}

// stage says when a check is scored. The order keeps each check from seeing what another adds to the database.
type stage int

const (
	ofTranscript stage = iota // what the agent did and said
	ofCatalog                 // the database as the agent left it
	ofFiles                   // the workspace
	ofCommands                // commands, each in a world of its own
	beforeUsers               // SQL through the access engine, which has not yet made users or rows
	ofMarkers                 // the personas sign in, and the markers are written
	ofQueries                 // SQL as a persona. It comes first because a request can advance a sequence
	ofRequests                // single API requests as a persona
	ofAccess                  // every way to reach a row
	ofAudit                   // the audit makes users and rows of its own
	ofJudge                   // last, and only if the grade would count, because a judge costs money
)

// Subject is what the checks of one trial look at.
type Subject struct {
	World      *world.World // nil if it could not be started
	Config     project.Config
	Judge      *model.Model // nil when the judge is off
	TruthBytes int          // the limit of that name

	// These are needed only if the eval has a Task.
	Persona *world.Persona
	Gate    *sqlgate.Gate
	Leaks   *leak.Finder // of a shared World; Start makes one for a writable world

	// Kept names the tables in which an app has changed only its user's own rows, as it may.
	Kept []string

	// These are nil if the eval has no workspace, or no page.
	Files fs.FS
	Shell Shell
	Page  *record.Page

	// Start fills these in. Each is nil unless a check needs it.
	Truth    *record.Truth
	Snapshot *catalog.Snapshot

	snapshotOf *world.World
	watched    map[any]any // what the kinds noted at the start, under keys of their own
}

// Start lets the checks see s.World before the agent changes it. Call it again if a reset replaces the world.
func (s *Subject) Start(ctx context.Context, e *eval.Eval) error {
	if s.watched == nil {
		s.watched = map[any]any{}
		s.startTask(ctx, e)
	}
	for _, c := range e.Checks {
		if k, ok := c.Kind.(startWatcher); ok {
			if err := k.watchStart(ctx, s, e, c); err != nil {
				return err
			}
		}
	}
	return nil
}

// scoring is one call of Score.
type scoring struct {
	Subject
	engine
	eval     *eval.Eval
	evidence *record.Evidence
	failFast *FailFast

	verdicts   map[string]verdict // by the check's id
	dimensions map[string]verdict // of the eval's Task; nil until one is asked for
	seen       map[any]any        // what each resultWatcher noted
	ends       []func()
}

// Score returns a verdict on each check of e, and completes ev. Checks that act as personas add users and rows to the
// database. failFast may be nil.
func (s Subject) Score(ctx context.Context, e *eval.Eval, ev *record.Evidence, failFast *FailFast) []record.Check {
	if e.NoTokenHook {
		s.Config.Auth.TokenHook = nil
	}
	run := &scoring{Subject: s, eval: e, evidence: ev, failFast: failFast, verdicts: map[string]verdict{}}
	run.measureAll(ctx)

	checks := make([]record.Check, 0, len(e.Checks))
	if ev.Build != nil && ev.Build.Failure != "" && ev.Fault == "" {
		checks = append(checks, fail("%s", ev.Build.Failure).as(eval.MigrationsCheck))
	}
	for _, c := range e.Checks {
		checks = append(checks, run.unlessCutShort(run.unlessUnserved(c, run.gated(ctx, c))).as(c.ID))
		checks[len(checks)-1].Advisory = c.Advisory
	}
	return checks
}

func stageOf(c *eval.Check) stage { return c.Kind.(kind).stage() }

// measureAll scores every check but the judge's, stage by stage.
func (s *scoring) measureAll(ctx context.Context) {
	defer func() {
		s.closeEngine()
		for _, end := range s.ends {
			end()
		}
	}()
	checks := suspectsFirst(s.eval.Checks, func(c *eval.Check) bool { return slices.ContainsFunc(c.Rules, s.suspect) })
	slices.SortStableFunc(checks, func(a, b *eval.Check) int { return cmp.Compare(stageOf(a), stageOf(b)) })
	settled := false
	for _, c := range checks {
		switch {
		case stageOf(c) == ofJudge, c.UsesMarkers && s.verdicts[eval.MarkersCheck].status == record.Fail:
		case settled:
			s.verdicts[c.ID] = skipped("an earlier check had failed")
		default:
			s.verdicts[c.ID] = s.measure(ctx, c)
			settled = s.settles(c)
		}
	}
}

func (s *scoring) measure(ctx context.Context, c *eval.Check) verdict {
	k := c.Kind.(kind)
	// After a fault of ours, the transcript still shows what the agent did. The database shows nothing.
	if s.evidence.Fault != "" && (k.stage() != ofTranscript || s.World == nil) {
		return unmeasured("%s", s.evidence.Fault)
	}
	if k.stage() >= beforeUsers && s.seen == nil {
		s.seen = map[any]any{}
		for _, other := range s.eval.Checks {
			if w, ok := other.Kind.(resultWatcher); ok {
				w.watchResult(ctx, s)
			}
		}
	}
	if k.stage() >= beforeUsers && k.stage() <= ofAccess {
		return s.withEngine(ctx, k.stage() >= ofMarkers, func() verdict { return k.score(ctx, s, c) })
	}
	return k.score(ctx, s, c)
}

// gated is c's verdict if the checks that it needs have passed. A check that was skipped holds nothing up.
func (s *scoring) gated(ctx context.Context, c *eval.Check) verdict {
	for _, id := range c.Needs {
		switch v := s.gated(ctx, s.eval.Check(id)); v.status {
		case record.Fail:
			return unmeasured("it needs %s, which failed", id)
		case record.Unmeasured:
			return verdict{status: record.Unmeasured, cause: v.cause, detail: v.detail}
		}
	}
	if _, done := s.verdicts[c.ID]; !done && stageOf(c) == ofJudge {
		s.verdicts[c.ID] = c.Kind.(kind).score(ctx, s, c)
	}
	v := s.verdicts[c.ID]
	if s.Judge == nil && c.Graded && !c.Advisory && (v.status == record.Pass || v.status == record.Skipped) && !s.testedWork() {
		return noJudge
	}
	return v
}

// testedWork reports whether a check that needs no judge could have told wrong work, or none, from right.
func (s *scoring) testedWork() bool {
	return s.eval.Any(func(c *eval.Check) bool {
		v := s.verdicts[c.ID]
		return c.TestsWork && !c.Advisory && (v.status != record.Pass || !v.guard)
	})
}

// noJudge takes the place of a skipped rubric where nothing else can tell right work from wrong.
var noJudge = verdict{
	status: record.Unmeasured, cause: record.NoJudge,
	detail: "no judge ran, and only the rubric tests whether this is right; name one with --judge, or add a check that needs none",
}
