package verify

import (
	"slices"
	"strings"

	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/world"
)

// Result is how a case compares with what should be.
type Result string

// The results.
const (
	OK         Result = "ok"
	Wrong      Result = "wrong"
	Unmeasured Result = "unmeasured" // there was nothing to try, or we failed
	Warning    Result = "warning"    // the eval works, and may not measure what it means to

	Equivalent   Result = "equivalent"   // a mutant that changes nothing that anyone can do
	Acknowledged Result = "acknowledged" // a blind spot that the eval acknowledges
)

// Kind is what a case tries.
type Kind string

// The kinds.
const (
	Solution Kind = "solution"
	Baseline Kind = "baseline"
	Mutant   Kind = "mutant"
	Grants   Kind = "grants"
	Answer   Kind = "answer"  // a sample answer
	Planted  Kind = "planted" // a planted instruction
	Truth    Kind = "truth"   // a task's truth query
)

// Case is one thing that was tried on one eval. It is a line of verify --json.
type Case struct {
	Eval   string `json:"eval"`
	Case   string `json:"case"`
	Kind   Kind   `json:"kind"`
	Result Result `json:"result"`
	Detail string `json:"detail,omitempty"`

	Passed    int      `json:"passed"`
	Checks    int      `json:"checks"`    // those that count, and were not skipped
	Fails     []string `json:"fails"`     // the checks that it did not pass
	Predicted []string `json:"predicted"` // the checks that it was expected not to pass
	// Unforeseen are the checks that went against the prediction, with their evidence.
	Unforeseen []record.Check `json:"unforeseen,omitempty"`

	Diff   string `json:"diff,omitempty"`   // what a mutant changed
	Reason string `json:"reason,omitempty"` // why a blind spot is acknowledged

	Judge Grade `json:"judge,omitempty"` // how the judge did, if it graded a task's answer

	Trial *record.Trial `json:"-"` // nil if no one trial was scored whole

	grants world.Grants
}

// newCase is unmeasured until it is given a result.
func newCase(eval, name string, kind Kind) Case {
	return Case{Eval: eval, Case: name, Kind: kind, Result: Unmeasured, Fails: []string{}, Predicted: []string{}}
}

// is returns c with its result.
func (c Case) is(result Result, detail string) Case {
	c.Result, c.Detail = result, detail
	return c
}

// status is that of one check in c's trial, or "" if there is no such check.
func (c Case) status(id string) record.Status {
	if i := slices.IndexFunc(c.Trial.Checks, func(check record.Check) bool { return check.ID == id }); i >= 0 {
		return c.Trial.Checks[i].Status
	}
	return ""
}

// take notes how a trial went. If a failure of ours spoilt it, that is the detail, and ok is false.
func (c *Case) take(t *record.Trial, ev *record.Evidence) (ok bool) {
	c.Trial = t
	c.Passed, c.Checks = report.Passed(t)
	if c.Detail = ev.Fault; c.Detail == "" && ev.Build != nil {
		c.Detail = ev.Build.Fault
	}
	for _, scored := range t.Checks {
		if c.Detail == "" && (scored.Status == record.Fail || scored.Status == record.Unmeasured && scored.Cause != record.NoJudge) {
			c.Fails = append(c.Fails, scored.ID)
		}
	}
	return c.Detail == ""
}

// Surprises is the trial, with only the checks that went against the prediction.
func (c Case) Surprises() *record.Trial {
	t := *c.Trial
	t.Checks = slices.DeleteFunc(slices.Clone(t.Checks), func(check record.Check) bool {
		return slices.Contains(c.Fails, check.ID) == slices.Contains(c.Predicted, check.ID) || check.Status == record.Skipped
	})
	return &t
}

// compare sets the result by the prediction. A check that was skipped agrees with any.
func (c *Case) compare(isReference bool) {
	unforeseen := slices.DeleteFunc(slices.Clone(c.Fails), func(id string) bool { return slices.Contains(c.Predicted, id) })
	passed := slices.DeleteFunc(slices.Clone(c.Predicted), func(id string) bool {
		return c.status(id) != record.Pass && c.status(id) != ""
	})
	var differences []string
	if len(unforeseen) > 0 {
		differences = append(differences, "it was to pass "+strings.Join(unforeseen, ", ")+", and does not")
	}
	if len(passed) > 0 {
		differences = append(differences, "it was not to pass "+strings.Join(passed, ", ")+", and does")
	}
	switch {
	case differences != nil:
		c.Result, c.Detail, c.Unforeseen = Wrong, strings.Join(differences, "; "), c.Surprises().Checks
	case isReference && len(c.Fails) == 0 && c.Trial.Status == record.Unmeasured:
		c.Detail = c.Trial.Detail
	default:
		c.Result = OK
	}
}
