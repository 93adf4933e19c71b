package check

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/record/table"
)

// step is SQL that someone runs before a sql check's query, in the same transaction.
type step struct {
	As    string `json:"as"`
	Query string `json:"query"`
	// Maybe leaves it free whether the step is allowed. If it is refused there is nothing to check.
	Maybe bool `json:"maybe"`

	Lines strict.Lines `json:"-"`
}

func (s *step) validate(check attempt) {
	s.As = cmp.Or(s.As, postgres)
	p := check
	p.lines, p.as = s.Lines, s.As
	if p.OneOf(p.at("as"), "persona", p.actors, s.As); s.Query == "" {
		p.Mistake(p.at("query"), "a step needs a query")
	}
	p.undoable("query", s.Query)
}

// history is the steps of a check, with their references looked up.
type history struct {
	sql   string // runs them all
	deeds []string
}

// then returns SQL that runs query as a, after the steps.
func (h history) then(a *access.Actor, query string) string {
	if h.sql == "" {
		return query
	}
	return h.sql + switchTo(a) + query
}

// tell puts the steps before a deed, as in "ann ran A, and then ben ran B".
func (h history) tell(deed string) string {
	if h.deeds == nil {
		return deed
	}
	return strings.Join(h.deeds, ", ") + ", and then " + deed
}

// switchTo returns SQL after which a transaction runs as a, or as postgres if a is nil.
func switchTo(a *access.Actor) string {
	if a != nil && a.Preamble() != "" {
		return "set local role none; " + a.Preamble() + "; "
	}
	if a == nil {
		return "set local role none; set local request.jwt.claims = ''; "
	}
	return fmt.Sprintf("set local role none; %s; select set_config('role', %s, true); ", a.SettingsSQL(), quote.SQL(a.Role))
}

// ran says that a, or postgres, ran a query. The query is given as the eval has it, since references say more than ids.
func ran(a *access.Actor, query string) string {
	who := postgres
	if a != nil {
		who = a.String()
	}
	return who + " ran " + code(query)
}

// code quotes SQL on one short line.
func code(sql string) string { return "`" + table.Cut(wording.OneLine(sql), 240) + "`" }

// takeSteps tries each step after those before it. If one fails, that settles the check.
func (s *scoring) takeSteps(ctx context.Context, steps []*step) (h history, settled *verdict) {
	for _, step := range steps {
		a, _, problem := s.actors(step.As, "")
		if problem != nil {
			return h, problem
		}
		scope, lookup := s.access.Markers.Lookup(a)
		query, err := scope.SQL(step.Query, lookup)
		if err != nil {
			return h, new(fail("%v", err))
		}
		// A request of its own would end by running what is deferred.
		h.sql += switchTo(a) + query + "\n; set constraints all immediate; set constraints all deferred; "
		got, deed := answered(s.access.DB.Query(ctx, nil, h.sql), step.As, query), ran(a, step.Query)
		switch {
		case got.failure == "":
			h.deeds = append(h.deeds, deed)
		case step.Maybe && (got.barred() || got.code == insufficientPrivilege):
			return h, new(pass("%s: it was refused, as it may be", h.tell(deed)).asGuard(true))
		default:
			return h, new(failure(got, "%s: it must work, but it failed: %s", h.tell(deed), got.failure))
		}
	}
	return h, nil
}

const insufficientPrivilege = "42501"
