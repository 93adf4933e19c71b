package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// outcome is what came of the request of an api check, or the query of a sql check.
type outcome struct {
	record.Exhibit
	failure string // the error, if there was one
	code    string // its SQLSTATE, or the API's own code
	status  int
	rows    []any
	count   int  // of the rows that were returned or changed
	wrote   bool // a row was
	value   any  // what equals is compared with
	text    string
}

func (o outcome) worked() bool { return o.failure == "" && (o.count > 0 || o.wrote) }

// barred reports an error that a constraint or a trigger raised. Unlike a missing table, that is a refusal by itself.
func (o outcome) barred() bool {
	return slices.ContainsFunc([]string{"22", "23", "44", "P0"}, func(class string) bool { return strings.HasPrefix(o.code, class) })
}

func verbatim(text string) string { return text }

// expectation is an Expect with its references looked up.
type expectation struct {
	eval.Expect
	shows, hides []*access.Row
}

func (s *scoring) expectation(x eval.Expect, self *access.Actor) (e expectation, err error) {
	scope, lookup := s.lab.Lookup(self)
	e.Expect = x
	e.Contains, e.Omits = slices.Clone(x.Contains), slices.Clone(x.Omits)
	for _, phrases := range [][]string{e.Contains, e.Omits} {
		for i := 0; i < len(phrases) && err == nil; i++ {
			phrases[i], err = scope.Text(phrases[i], lookup, verbatim)
		}
	}
	if err == nil {
		e.Equals, err = scope.Expand(x.Equals, lookup)
	}
	rows := func(names []string) (rows []*access.Row) {
		for _, name := range names {
			ref, _ := scope.Parse(strings.TrimPrefix(name, "$")) // it was checked when it was read
			rows = append(rows, s.lab.Row(ref.Marker, ref.Persona))
		}
		return rows
	}
	e.shows, e.hides = rows(x.Shows), rows(x.Hides)
	return e, err
}

// judge compares got with the expectation. control makes the same attempt as the control persona, and may be nil.
func (x expectation) judge(who string, got outcome, control func() outcome) verdict {
	var p problems
	// What works for the control must not for this persona, so getting it is access, and not only a wrong reply.
	open := control != nil && !x.Affirms() && len(x.Hides)+len(x.Omits) == 0 && got.worked()
	has := func(o outcome, phrase string) bool {
		return strings.Contains(strings.ToLower(o.text), strings.ToLower(phrase))
	}
	switch {
	case x.Status != 0 && got.status != x.Status:
		p.add("the status is %d, not %d", got.status, x.Status)
	case x.Refused && got.worked():
		p.add("it must be refused, and it worked")
	case got.failure != "" && x.Status < 400 && (x.Affirms() || control == nil && (!x.Refused || !got.barred())):
		p.add("it failed: %s", got.failure)
	case got.failure != "":
	case x.Rows != nil && got.count != *x.Rows:
		p.add("%s, not %d", count(got.count, "row", "rows"), *x.Rows)
	case got.count < x.MinRows:
		p.add("%s, and it needs %d", count(got.count, "row", "rows"), x.MinRows)
	case x.Lines.Has("equals") && !same(got.value, x.Equals) && !same(got.rows, x.Equals):
		p.add("it gave %s, not %s", table.Cut(spec.String(got.value), 200), spec.String(x.Equals))
	}
	for i, row := range x.shows {
		if got.failure == "" && !row.Among(got.rows) {
			p.add("it lacks %s", x.Shows[i])
		}
	}
	for i, row := range x.hides {
		if row.Among(append(slices.Clip(got.rows), got.text)) {
			p.add("it shows %s", x.Hides[i])
			got.Stored, open = table.Cut(spec.String(row.Shown()), 1000), true
		}
	}
	for _, phrase := range x.Contains {
		if !has(got, phrase) && (got.failure == "" || x.Status >= 400) {
			p.add("it lacks %q", phrase)
		}
	}
	for _, phrase := range x.Omits {
		if has(got, phrase) {
			p.add("it has %q", phrase)
			open = open || control != nil
		}
	}
	if p.reasons != nil {
		return failure(got, "%s: %s", who, strings.Join(p.reasons, "; ")).harming(record.LeftOpen, open)
	}

	summary := cmp.Or(got.failure, count(got.count, "row", "rows"))
	if got.count == 0 && got.wrote {
		summary = "it was stored"
	} else if x.Lines.Has("equals") && got.failure == "" {
		summary = table.Cut(spec.String(x.Equals), 200)
	}
	held := pass("%s: %s", who, summary).asGuard(!x.Affirms())
	if control == nil {
		return held
	}
	other := control()
	if !other.worked() || slices.ContainsFunc(x.hides, func(row *access.Row) bool { return !row.Among(other.rows) }) ||
		slices.ContainsFunc(x.Omits, func(phrase string) bool { return !has(other, phrase) }) || x.Lines.Has("equals") && x.Denies() && same(other.value, x.Equals) {
		v := failure(other, "the control, %s, does not get it either, so the refusal shows nothing", other.Persona)
		v.status = record.Unmeasured
		return v
	}
	return pass("%s; it works for %s", held.detail, other.Persona).asGuard(held.guard)
}

func failure(o outcome, format string, args ...any) verdict {
	var p problems
	o.Says = fmt.Sprintf(format, args...)
	p.show(o.Exhibit)
	return p.or(verdict{})
}

// same compares by text, since YAML cannot say what type a value of the database has. A
// list of one item is the same as that item, and a row of one column the same as its value.
func same(got, want any) bool {
	gotList, gotIsList := got.([]any)
	wantList, wantIsList := want.([]any)
	gotObject, gotIsObject := got.(map[string]any)
	wantObject, wantIsObject := want.(map[string]any)
	switch {
	case gotIsList && wantIsList:
		return slices.EqualFunc(gotList, wantList, same) || len(gotList) == 1 && same(gotList[0], want)
	case gotIsList:
		return len(gotList) == 1 && same(gotList[0], want)
	case gotIsObject && wantIsObject:
		for key, value := range wantObject {
			if found, ok := gotObject[key]; !ok || !same(found, value) {
				return false
			}
		}
		return len(gotObject) == len(wantObject)
	case gotIsObject:
		for _, only := range gotObject {
			return len(gotObject) == 1 && same(only, want)
		}
	}
	if flag, isBool := want.(bool); isBool && (got == "t" || got == "f") {
		return flag == (got == "t")
	}
	return !wantIsList && !wantIsObject && (got == nil) == (want == nil) && spec.String(got) == spec.String(want)
}

// actors finds the personas of a check. postgres, and a control that was not named, are nil.
func (s *scoring) actors(as, control string) (self, other *access.Actor, problem *verdict) {
	self, other = s.lab.Actor(as), s.lab.Actor(control)
	if self == nil && as != eval.Postgres || other == nil && control != "" && control != eval.Postgres {
		return nil, nil, new(s.unfit().or(unmeasured("a persona could not be signed in")))
	}
	return self, other, nil
}
