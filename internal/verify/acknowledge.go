package verify

import (
	"fmt"
	"slices"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/eval"
	"pgtrial/internal/verify/mutant"
)

// excuse marks the blind spots that the eval acknowledges. cases are those of all the parents, in order. It returns
// a warning for each acknowledgement that matches nothing, since it might one day hide a real blind spot.
func excuse(e *eval.Eval, parents []*parent, cases []Case) (warnings []Case) {
	used := map[string]bool{}
	for _, p := range parents {
		for i, f := range p.findings {
			c := &cases[i]
			if c.Result != Wrong && (c.Result != Unmeasured || f.Doubt == "") {
				continue
			}
			c.Reason = leftFree(e, f.Effects)
			for _, a := range slices.Backward(e.Acknowledged) {
				for _, glob := range a.Matching(p.known.Name, f.Name) {
					c.Reason, used[glob] = a.Reason, true
				}
			}
			if c.Reason != "" {
				c.Result = Acknowledged
			}
		}
		if slices.ContainsFunc(cases[:len(p.cases)], func(c Case) bool { return c.Result == Unmeasured }) {
			used[anyGlob] = true
		}
		cases = cases[len(p.cases):]
	}
	for _, a := range e.Acknowledged {
		for _, glob := range a.Mutants {
			if c := newCase(e.ID, glob, Mutant); !used[glob] && !used[anyGlob] {
				c.Result, c.Detail = Warning, fmt.Sprintf("%s:%d acknowledges it, and there is no such blind spot",
					e.ChecksPath, a.Lines.Of("mutant"))
				warnings = append(warnings, c)
			}
		}
	}
	return warnings
}

// anyGlob stands for every glob. It is marked as used if a mutant is unmeasured, since any glob might have matched that one.
const anyGlob = ""

// leftFree returns a reason if the access rules say "maybe" about every effect, and else "".
func leftFree(f *eval.Eval, effects []mutant.Effect) (reason string) {
	var free []mutant.Effect
	for _, e := range effects {
		if inexcusable(f, e) {
			return ""
		}
		if stated(f, e) {
			free, reason = append(free, e), fmt.Sprintf("%s leaves it free, with maybe", frees(f, e))
		}
	}
	// The rules name only personas and markers. What they leave free for those counts as free for other users and rows.
	for _, e := range effects {
		if !slices.ContainsFunc(free, func(other mutant.Effect) bool {
			return other.On == e.On && other.Action == e.Action && other.How == e.How
		}) {
			return ""
		}
	}
	return reason
}

// stated reports whether an effect is on a user and a row that an access rule could name.
func stated(f *eval.Eval, e mutant.Effect) bool {
	return e.Column == "" && markerOf(f, e) != nil && (e.User.Name == spec.Anon || e.User.Name == spec.Stranger ||
		slices.ContainsFunc(f.Personas, func(p spec.Persona) bool { return p.Name == e.User.Name }))
}

// markerOf returns the eval's marker that an effect is on, or nil.
func markerOf(f *eval.Eval, e mutant.Effect) *spec.Marker {
	if i := slices.IndexFunc(f.Markers, func(m *spec.Marker) bool { return e.Marker != nil && m.Name == e.Marker.Name }); i >= 0 {
		return f.Markers[i]
	}
	return nil
}

// inexcusable reports whether an effect is enough to keep "maybe" from excusing its mutant.
func inexcusable(f *eval.Eval, e mutant.Effect) bool {
	// "maybe" lets a user change a row, but not hand it to someone else.
	return e.How != mutant.Lost && e.Column != "" && e.Action == mutant.Update || stated(f, e) && frees(f, e) == ""
}

// frees returns the check that says "maybe" of an effect on a marker, or "".
func frees(f *eval.Eval, e mutant.Effect) string {
	for _, c := range f.Checks {
		for _, rule := range c.Rules {
			if rule.Covers(markerOf(f, e)) && rule.Who(spec.Action(e.Action)).Right(e.User.Name, e.Marker.Owner) == spec.May {
				return c.ID
			}
		}
	}
	return ""
}
