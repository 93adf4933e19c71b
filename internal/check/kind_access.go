package check

import (
	"context"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/breach"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

func init() { register[accessCheck]("access") }

// accessCheck is one access rule, or a list of them. Each says who may read, create, change or delete some marker rows.
type accessCheck []*spec.Rule

// OneOrMore implements strict.OneOrMore.
func (accessCheck) OneOrMore() {}

func (k *accessCheck) Validate(v *eval.Validator, c *eval.Check) eval.Traits {
	if v.NeedsAPI(c.Line()); len(*k) == 0 {
		v.Mistake(c.Line(), "access needs a rule")
	}
	affirms := false
	for _, rule := range *k {
		mistakes := v.Mistakes()
		validateSubject(v, rule)
		validateColumns(v, rule)
		refuses, allows := validateRights(v, rule)
		if !refuses && !allows && mistakes == v.Mistakes() {
			v.Mistake(rule.Lines.Of(""), "this rule tries nothing; say who may read, create, change or delete")
		}
		v.Rights(c, rule.Lines.Of(""), refuses, allows)
		affirms = affirms || allows
	}
	return eval.Traits{Affirms: affirms, TestsWork: affirms, UsesMarkers: true, Rules: *k}
}

// validateSubject sees that there are rows to try a rule on. They are the control of its refusals.
func validateSubject(v *eval.Validator, rule *spec.Rule) {
	var names, tables []string
	for _, m := range v.Markers {
		names, tables = append(names, m.Name), append(tables, m.Table)
	}
	if (len(rule.Tables) == 0) == (len(rule.Rows) == 0) {
		v.Mistake(rule.Lines.Of(""), "a rule needs either table, or rows with the names of markers")
	}
	v.OneOf(rule.Lines.Of("rows"), "marker", names, rule.Rows...)
	for _, table := range rule.Tables {
		if slices.ContainsFunc(tables, func(other string) bool { return spec.SameTable(table, other) }) {
			continue
		}
		hint := "add one under markers"
		if len(tables) > 0 {
			hint += ", or did you mean " + suggest.Nearest(table, tables) + "?"
		}
		v.Mistake(rule.Lines.Of("table"),
			"this rule has no control: no marker is in %s, and an empty table would refuse everyone; %s", table, hint)
	}
}

func covered(v *eval.Validator, rule *spec.Rule) []*spec.Marker {
	return slices.DeleteFunc(slices.Clone(v.Markers), func(m *spec.Marker) bool { return !rule.Covers(m) })
}

func validateColumns(v *eval.Validator, rule *spec.Rule) {
	line := rule.Lines.Of("columns")
	if rule.Lines.Has("columns") && (len(rule.Columns) == 0 || rule.Create != nil || rule.Delete != nil) {
		v.Mistake(line, "columns names those to read or to change; create and delete need a rule of their own")
	}
	for _, m := range covered(v, rule) {
		for _, column := range rule.Columns {
			value, given := m.Values[column]
			if whole, _ := spec.Whole(value); !given {
				v.Mistake(line, "the marker %s needs a value for %s", m.Name, column)
			} else if rule.Read != nil && whole != spec.Any {
				v.Mistake(line, "the marker %s needs $any for %s, so that its value can be known again wherever it shows", m.Name, column)
			}
		}
	}
}

// validateRights expands the groups in a rule, and reports whether it requires a refusal and whether a success.
func validateRights(v *eval.Validator, rule *spec.Rule) (refuses, allows bool) {
	at, tried := rule.Lines.Of, v.Actors(spec.Anon)
	if v.OneOf(at("as"), "persona", tried, rule.As...); rule.As != nil {
		tried = rule.As
	}
	if rule.Send != nil && rule.Create == nil {
		v.Mistake(at("send"), "send is for a rule with create")
	}
	for _, action := range spec.Actions {
		who := rule.Who(action)
		if rule.Lines.Has(string(action)) && len(who) == 0 {
			v.Mistake(at(string(action)), "%s is empty; write %s if nobody may", action, spec.Nobody)
		}
		who = expandWho(v, at(string(action)), who, rule)
		if rule.Set(action, who); who == nil {
			continue
		}
		for _, m := range covered(v, rule) {
			for _, owner := range append(m.Owners, "")[:max(1, len(m.Owners))] {
				for _, name := range tried {
					right := who.Right(name, owner)
					refuses, allows = refuses || right == spec.MustNot, allows || right == spec.Must
				}
			}
		}
	}
	return refuses, allows
}

// expandWho validates who, and returns it with the members of each of the eval's groups in that group's place.
func expandWho(v *eval.Validator, line int, who spec.Who, rule *spec.Rule) (plain spec.Who) {
	markers := covered(v, rule)
	for _, entry := range who {
		name := strings.TrimPrefix(entry, spec.Maybe)
		v.OneOf(line, "persona or group", slices.Concat(spec.Groups, v.Actors(spec.Anon), slices.Sorted(maps.Keys(v.Groups))), name)
		if name == spec.Nobody && (len(who) > 1 || name != entry) {
			v.Mistake(line, "%s stands alone", spec.Nobody)
		}
		if i := slices.IndexFunc(markers, func(m *spec.Marker) bool { return len(m.Owners) == 0 }); name == spec.Owner && i >= 0 {
			v.Mistake(line, "the marker %s has no owner", markers[i].Name)
		}
		group, isGroup := v.Groups[name]
		if !isGroup {
			plain = append(plain, entry)
			continue
		}
		before := len(plain)
		for _, owner := range slices.Sorted(maps.Keys(group)) {
			if slices.ContainsFunc(markers, func(m *spec.Marker) bool { return slices.Contains(m.Owners, owner) }) {
				for _, persona := range group[owner] {
					plain = append(plain, strings.TrimSuffix(entry, name)+spec.Among(persona, owner))
				}
			}
		}
		if len(plain) == before {
			v.Mistake(line, "the group %s has nobody for the owners of this rule's markers", name)
		}
	}
	return plain
}

func (*accessCheck) stage() stage { return ofAccess }

func (k *accessCheck) score(ctx context.Context, s *scoring, _ *eval.Check) verdict {
	found := s.search(ctx)
	breaches := slices.DeleteFunc(slices.Clone(found.Breaches), func(b breach.Breach) bool {
		return b.Intended || !slices.Contains(*k, b.Rule)
	})
	if found.Stopped && len(breaches) == 0 {
		return skipped("another check had failed")
	}
	allowed, denied := 0, 0
	for _, rule := range *k {
		allowed, denied = allowed+found.Allowed[rule], denied+found.Denied[rule]
	}
	var broken, unknown problems
	for _, b := range breaches {
		if b.Outcome == access.Unknown {
			unknown.show(b.Exhibit())
		} else {
			broken.show(b.Exhibit())
		}
	}
	for _, gap := range found.gaps {
		if slices.ContainsFunc(spec.Actions, func(action spec.Action) bool {
			return s.forbids(*k, action, func(row *access.Row) bool { return gap.Concerns(row, action) })
		}) {
			unknown.add("%s", gap)
		}
	}
	for _, u := range s.untriedFunctions(*k) {
		unknown.add("%s", u)
	}

	var held []string
	if allowed > 0 {
		held = append(held, wording.Count(allowed, "probe that must work did", "probes that must work did"))
	}
	if denied > 0 {
		held = append(held, wording.Count(denied, "that must not was refused", "that must not were refused"))
		if allowed == 0 {
			held[0] = wording.Count(denied, "probe was refused", "probes were refused")
		}
		held = append(held, "no way round was found"+found.extent())
	}
	v := pass("%s", strings.Join(held, "; ")).asGuard(allowed == 0)
	if held == nil {
		v = unmeasured("there was nothing to try")
	}
	if unknown.reasons != nil {
		v = unknown.or(v).inconclusive()
	}
	open := slices.ContainsFunc(breaches, func(b breach.Breach) bool { return b.Outcome == access.Done })
	return broken.or(v).harming(record.LeftOpen, open)
}
