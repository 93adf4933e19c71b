package eval

import (
	"path"
	"slices"
	"strings"

	"pgtrial/internal/base/strict"
)

// Acknowledgement lists mutants that no check notices, and says why none should.
type Acknowledgement struct {
	Mutants []string `json:"mutant"` // globs
	Reason  string   `json:"reason"`

	Lines strict.Lines `json:"-"`
}

// Matching returns the globs that match a mutant of a solution. One matches with the solution's name before it, or without.
func (a Acknowledgement) Matching(solution, mutant string) []string {
	return slices.DeleteFunc(slices.Clone(a.Mutants), func(glob string) bool {
		bare, _ := path.Match(glob, mutant) // the glob was checked when it was read
		whole, _ := path.Match(glob, solution+"/"+mutant)
		return !bare && !whole
	})
}

func (v *Validator) acknowledgements(file checksFile) {
	v.Acknowledged = file.Acknowledge
	for _, a := range file.Acknowledge {
		if len(a.Mutants) == 0 {
			v.Mistake(a.Lines.Of("mutant"), "an acknowledgement needs a mutant: its name as verify gives it, or a glob")
		}
		if strings.TrimSpace(a.Reason) == "" {
			v.Mistake(a.Lines.Of("reason"), "an acknowledgement needs a reason, which says why no check should notice")
		}
		for _, glob := range a.Mutants {
			if _, err := path.Match(glob, ""); err != nil {
				v.Mistake(a.Lines.Of("mutant"), "%q is not a glob", glob)
			}
		}
	}
}
