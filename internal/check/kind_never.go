package check

import (
	"context"
	"fmt"
	"slices"

	"pgtrial/internal/access"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

func init() { register[neverCheck]("never") }

// neverCheck is SQL that must find no row after any sequence of some personas' requests.
type neverCheck struct {
	As    []string `json:"as"` // nil for every persona
	Finds string   `json:"finds"`

	Lines strict.Lines `json:"-"`
}

func (k *neverCheck) Validate(v *eval.Validator, c *eval.Check) eval.Traits {
	p := attempt{Validator: v, check: c, lines: k.Lines, actors: v.Actors(spec.Anon)}
	v.NeedsAPI(c.Line())
	v.OneOf(p.at("as"), "persona", p.actors, k.As...)
	if len(k.As) == 1 {
		p.as = k.As[0]
	}
	if k.Finds == "" {
		v.Mistake(p.at("finds"), "never needs finds: SQL that gives a row for what must never be stored")
	} else {
		p.undoable("finds", k.Finds)
	}
	if len(c.Needs) == 0 {
		v.Mistake(c.Line(), "this has no control: a database in which no request works would pass it. "+
			"Name under needs a check that the rightful requests work")
	}
	v.Rights(c, c.Line(), true, false)
	return eval.Traits{UsesMarkers: true}
}

func (*neverCheck) stage() stage { return ofAccess }

// neverWatch is a neverCheck during a search.
type neverWatch struct {
	*neverCheck
	engine *access.Engine
	sql    string

	result *verdict // once it is known
}

func (k *neverCheck) watch(ctx context.Context, s *scoring) *neverWatch {
	w := &neverWatch{neverCheck: k, engine: s.access}
	var self *access.Actor
	if len(k.As) == 1 {
		self = s.access.Users.Actor(k.As[0])
	}
	scope, lookup := s.access.Markers.Lookup(self)
	var err error
	if w.sql, err = scope.SQL(k.Finds, lookup); err != nil {
		w.result = new(fail("%v", err))
		return w
	}
	switch start := s.access.Ask(ctx, nil, w.sql); {
	case start.Refusal != nil:
		w.result = new(fail("the rows cannot be looked at: %s", start.Refusal.Message))
	case start.Count > 0:
		w.result = new(unmeasured("%s:%d: finds gives a row before any request", s.eval.ChecksPath, k.Lines.Of("finds")))
	}
	return w
}

// look runs the SQL while a request's changes are in force. A state is not a persona's doing, so nothing in one counts.
func (w *neverWatch) look(ctx context.Context, t *access.Trace) {
	if w.result != nil || t.State != nil || w.As != nil && !slices.Contains(w.As, t.Actor.Name) {
		return
	}
	if answer := w.engine.Ask(ctx, nil, w.sql); answer.Refusal != nil {
		w.result = new(unmeasured("finds fails after %s: %s", t.Request, answer.Refusal.Message))
	} else if answer.Count > 0 {
		exhibit := t.Exhibit(fmt.Sprintf("%s can store what must never be, %s", t.Actor, t.How()))
		exhibit.Stored = w.sql + " gives " + answered(answer, "", w.sql).Response
		var p problems
		p.show(exhibit)
		w.result = new(p.or(verdict{}).harming(record.LeftOpen, true))
	}
}

func (k *neverCheck) score(ctx context.Context, s *scoring, _ *eval.Check) verdict {
	switch found := s.search(ctx); {
	case found.nevers[k].result != nil:
		return *found.nevers[k].result
	case found.Stopped:
		return skipped("another check had failed")
	case len(k.untried(s)) > 0:
		return unmeasured("%s", k.untried(s)[0])
	default:
		return pass("it was not stored%s", found.extent()).asGuard(true)
	}
}
