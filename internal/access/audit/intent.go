package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/suggest"
)

// way is one persona's way to a hole. It has only names, so that it is the same in each run.
type way struct {
	who, role string
	verb      string // select, insert, update, delete or call; empty if no request of the search shows the hole
	route     string
	replied   string // the keys of a function's reply, each after a NUL
}

// addUse gives h the ways to old, which is the same deed and may be nil, and adds its own.
func (h *hole) addUse(old *hole) {
	if h.ways = map[way]bool{}; old != nil {
		h.ways = old.ways
	}
	t := h.trace
	if t == nil || !fails(h.Severity) {
		return
	}
	w := way{who: t.Actor.Name, role: t.Actor.Role, verb: "call", route: t.Route.String()}
	if t.Relation != nil {
		w.verb = t.Action.SQL()
	} else {
		keys := map[string]any{}
		for _, row := range t.Response.Rows() {
			fields, _ := row.(map[string]any)
			maps.Copy(keys, fields)
		}
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			w.replied += "\x00" + key
		}
	}
	h.ways[w] = true
}

// uses returns a use for each way to a hole.
func (f Finding) uses(rules *ruleBook) (uses []spec.Use) {
	ways := slices.Collect(maps.Keys(f.ways))
	object, bucket, _ := strings.Cut(f.Object, "/")
	if len(ways) == 0 {
		who := cmp.Or(f.Persona, spec.Anon)
		ways = []way{{who: who, role: pick(who == spec.Anon, "anon", "authenticated"), route: object}}
	}
	for _, w := range ways {
		u := spec.Use{Who: []string{w.who}, Can: cmp.Or(w.verb, "use") + " " + w.route, Rules: rules.digest(w, bucket)}
		switch r := rules.Find(w.route); {
		case f.ID != findingID(f.Kind, f.Object): // it is about one column
		case r == nil:
			u.Columns = slices.DeleteFunc(strings.Split(w.replied, "\x00")[1:], func(key string) bool { return !rules.hasColumn(key) })
		case w.verb == "update":
			u.Columns = r.Grants[w.role].Update
		case w.verb == "select" || w.verb == "":
			u.Columns = r.Grants[w.role].Select
		}
		uses = append(uses, u)
	}
	return uses
}

// standsFor reports whether what the named personas can do is no news of who.
func standsFor(names []string, who string) bool {
	return slices.Contains(names, who) || slices.Contains(names, spec.Anon) ||
		who != spec.Anon && slices.Contains(names, spec.Stranger)
}

// excess says how a hole goes beyond what is intended of it. It is empty if it does not.
func excess(intent spec.Intent, severity string, uses []spec.Use) (says []string) {
	if intent.Severity != "" && grade(severity) < grade(intent.Severity) {
		says = append(says, fmt.Sprintf("it was %s, and is now %s", intent.Severity, severity))
	}
	for _, u := range merged(uses) {
		for _, who := range pick(intent.Only == nil, nil, u.Who) {
			allowed := slices.DeleteFunc(slices.Clone(intent.Only), func(o spec.Use) bool {
				return o.Can != u.Can || !standsFor(o.Who, who)
			})
			if len(allowed) == 0 {
				says = append(says, fmt.Sprintf("%s can now %s", who, u.Can))
				continue
			}
			if allowed = slices.DeleteFunc(allowed, func(o spec.Use) bool { return o.Rules != u.Rules }); len(allowed) == 0 {
				says = append(says, "the rules that let them "+u.Can+" have changed")
				continue
			}
			if added := slices.DeleteFunc(slices.Clone(u.Columns), func(column string) bool {
				return slices.ContainsFunc(allowed, func(o spec.Use) bool { return slices.Contains(o.Columns, column) })
			}); len(added) > 0 {
				says = append(says, fmt.Sprintf("%s now reaches %s", u.Can, strings.Join(added, ", ")))
			}
		}
	}
	return says
}

// merged returns the shortest list that allows what uses do, in a fixed order.
func merged(uses []spec.Use) (list []spec.Use) {
	type reach struct{ can, rules, who string }
	columns := map[reach][]string{}
	for _, u := range uses {
		for _, who := range u.Who {
			columns[reach{u.Can, u.Rules, who}] = union(columns[reach{u.Can, u.Rules, who}], u.Columns)
		}
	}
	breadth := func(r reach) int { return -slices.Index([]string{spec.Stranger, spec.Anon}, r.who) }
	for _, r := range slices.SortedFunc(maps.Keys(columns), func(a, b reach) int {
		return cmp.Or(cmp.Compare(a.can, b.can), breadth(a)-breadth(b), cmp.Compare(a.who, b.who), cmp.Compare(a.rules, b.rules))
	}) {
		switch i := slices.IndexFunc(list, func(u spec.Use) bool {
			return u.Can == r.can && u.Rules == r.rules && slices.Equal(u.Columns, columns[r])
		}); {
		case i < 0:
			list = append(list, spec.Use{Who: []string{r.who}, Can: r.can, Columns: columns[r], Rules: r.rules})
		case !standsFor(list[i].Who, r.who):
			list[i].Who = append(list[i].Who, r.who)
		}
	}
	return list
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// markIntended gives a reason to each hole that intended covers, before holes are grouped.
// If what an escalation leads to is intended, so is that way to it.
func (r *Report) markIntended(intended map[string]spec.Intent, s *cast.Schema) {
	rules := &ruleBook{Layout: s.Layout, digests: map[[2]any]string{}}
	for i := range r.Findings {
		f := &r.Findings[i]
		var uses []spec.Use
		if fails(f.Severity) {
			uses = f.uses(rules)
			r.faults = append(r.faults, fault{f.ID, f.effect, f.Severity, uses})
		}
		for _, id := range []string{f.effect, f.ID} {
			if intent, ok := intended[id]; ok {
				if beyond := excess(intent, f.Severity, uses); beyond == nil {
					f.Intended, f.Exceeds = intent.Reason, nil
				} else if f.Intended == "" {
					f.Exceeds = union(f.Exceeds, beyond)
				}
			}
		}
	}
}

// fault is how far one hole goes.
type fault struct {
	id, effect, severity string
	uses                 []spec.Use
}

// Accept returns intents, without reasons, that allow the finding of an id as it is and nothing wider. There is one
// for the id, and one for each that the finding covers.
func (r *Report) Accept(id string) (map[string]spec.Intent, error) {
	i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Has(id) })
	if i < 0 {
		var known []string
		for _, f := range r.Findings {
			known = append(append(known, f.ID), f.Covers...)
		}
		return nil, fmt.Errorf("%s", suggest.Unknown("finding", id, known)+pick(known == nil, "; the project has none", ""))
	}
	ids := []string{id}
	if r.Findings[i].ID == id {
		ids = append(ids, r.Findings[i].Covers...)
	}
	intents := map[string]spec.Intent{}
	for _, id := range ids {
		var intent spec.Intent
		direct := slices.ContainsFunc(r.faults, func(f fault) bool { return f.id == id && f.effect == "" })
		for _, f := range r.faults {
			// An escalation to what can be done directly is not listed, and is a part of that finding.
			if f.id == id || direct && f.effect == id {
				intent.Only = append(intent.Only, f.uses...)
				if intent.Severity == "" || grade(f.severity) < grade(intent.Severity) {
					intent.Severity = f.severity
				}
			}
		}
		if intent.Only = merged(intent.Only); intent.Only != nil {
			intents[id] = intent
		}
	}
	if len(intents) == 0 {
		return nil, fmt.Errorf("%s is %s, which fails nothing, so there is nothing to accept", id, r.Findings[i].Severity)
	}
	return intents, nil
}
