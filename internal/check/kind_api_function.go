package check

import (
	"encoding/json"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/functions"
)

// This file has what differs in an api check, and in the search, when the request is to an Edge Function.

func (k *apiCheck) callsFunction() bool {
	_, path := k.requestLine()
	return strings.HasPrefix(path, functions.Prefix+"/")
}

func (k *apiCheck) validateFunction(p attempt) {
	if k.callsFunction() && (k.Schema != "" || k.Expect.MaxRead.Given) {
		p.Mistake(p.at("request"), "schema and max_read are for the Data API, and this is a request to an Edge Function")
	}
}

// functionRows returns the items of a function's reply. Text that is not JSON is one.
func functionRows(reply access.Reply) []any {
	if reply.OK() && len(reply.Body) > 0 && !json.Valid(reply.Body) {
		return []any{string(reply.Body)}
	}
	return reply.Rows()
}

// tryFunction is try, unless a reply cannot be relied on: the function lacked something here, or its status is not all that it did.
func (k *apiCheck) tryFunction(try func(watch func(*access.Actor, access.Reply)) verdict) verdict {
	var doubt *verdict
	v := try(func(a *access.Actor, reply access.Reply) {
		x := k.Expect
		switch {
		case doubt != nil:
		case reply.Gap != "":
			doubt = new(unmeasured("%s: the function could not do here what it would on Supabase: %s", k.sent(a), reply.Gap))
		case a.Name == k.As && x.denies() && x.Stored+x.Never == "" && !reply.OK() && reply.Wrote:
			doubt = new(unmeasured("%s: the function answered %d, and yet it changed rows; say under stored what must hold of them",
				k.sent(a), reply.Status))
		}
	})
	if doubt != nil && (v.status != record.Fail || !slices.Contains(v.harms, record.LeftOpen)) {
		return *doubt
	}
	return v
}

// untriedFunctions lists the Edge Functions that the search could not measure, and that could break one of rules.
func (s *scoring) untriedFunctions(rules []*spec.Rule) []access.Untried {
	return slices.DeleteFunc(audit.Unaccepted(slices.Clone(s.searched.untried), s.eval.Own.Intended), func(u access.Untried) bool {
		return !slices.ContainsFunc(spec.Actions, func(action spec.Action) bool {
			return s.forbids(rules, action, func(row *access.Row) bool { return u.MayUse(s.access.Layout, row.Table()) })
		})
	})
}

// untried is untriedFunctions for the tables that k looks at.
func (k *neverCheck) untried(s *scoring) []access.Untried {
	l := s.access.Layout
	looks := l.Reach(&layout.Code{Source: k.Finds})
	return slices.DeleteFunc(audit.Unaccepted(slices.Clone(s.searched.untried), s.eval.Own.Intended), func(u access.Untried) bool {
		return !slices.ContainsFunc(l.Relations, func(r *layout.Relation) bool { return looks.Mentions(r.Name) && u.MayUse(l, r) })
	})
}
