package verify

import (
	"fmt"
	"slices"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/eval"
	"pgtrial/internal/verify/mutant"
)

// excuse marks those blind spots that the eval owns to. cases are the parents', in order. It
// returns a warning for each acknowledgement that excuses nothing, since it might one day excuse too much.
func excuse(e *eval.Eval, parents []*parent, cases []Case) (warnings []Case) {
	used := map[string]bool{}
	for _, p := range parents {
		for i, f := range p.findings {
			c := &cases[i]
			if c.Result != Wrong && (c.Result != Unmeasured || f.Doubt == "") {
				continue
			}
			c.Reason = leftFree(e.Folder, f.Effects)
			for _, a := range slices.Backward(e.Folder.Acknowledged) {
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
	for _, a := range e.Folder.Acknowledged {
		for _, glob := range a.Mutants {
			if c := newCase(e.ID, glob, Mutant); !used[glob] && !used[anyGlob] {
				c.Result, c.Detail = Warning, fmt.Sprintf("%s:%d acknowledges it, and there is no such blind spot", e.Folder.ChecksPath, a.Lines.Of("mutant"))
				warnings = append(warnings, c)
			}
		}
	}
	return warnings
}

// anyGlob counts as used where a mutant is unmeasured, since any might have been for that one.
const anyGlob = ""

// leftFree gives a reason if the access rules say "maybe" of all that has changed, and else "".
func leftFree(f *eval.Folder, effects []mutant.Effect) (reason string) {
	var free []mutant.Effect
	for _, e := range effects {
		if unfree(f, e) {
			return ""
		}
		if stated(f, e) {
			free, reason = append(free, e), fmt.Sprintf("%s leaves it free, with maybe", frees(f, e))
		}
	}
	// The rules cannot speak of the other users and rows. What is free for the markers is taken to be so for those.
	for _, e := range effects {
		if !slices.ContainsFunc(free, func(other mutant.Effect) bool {
			return other.On == e.On && other.Action == e.Action && other.How == e.How
		}) {
			return ""
		}
	}
	return reason
}

// stated reports whether an access rule could speak of an effect.
func stated(f *eval.Folder, e mutant.Effect) bool {
	return e.Column == "" && e.Marker != nil && slices.Contains(f.Markers, e.Marker.Marker) &&
		(e.Actor.Name == spec.Anon || e.Actor.Name == spec.Stranger || slices.ContainsFunc(f.Personas, func(p spec.Persona) bool { return p.Name == e.Actor.Name }))
}

// unfree reports whether an effect is enough to keep "maybe" from excusing its mutant.
func unfree(f *eval.Folder, e mutant.Effect) bool {
	// To be free to change a row is not to be free to give it away.
	return e.How != mutant.Lost && e.Column != "" && e.Action == spec.Change || stated(f, e) && frees(f, e) == ""
}

// frees returns the check that says "maybe" of an effect on a marker, or "".
func frees(f *eval.Folder, e mutant.Effect) string {
	owner := ""
	if e.Marker.Owner != nil {
		owner = e.Marker.Owner.Name
	}
	for _, c := range f.Checks {
		for _, rule := range c.Access {
			if rule.Covers(e.Marker.Marker) && rule.Who(e.Action).Right(e.Actor.Name, owner) == spec.May {
				return c.ID
			}
		}
	}
	return ""
}
