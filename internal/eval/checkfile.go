package eval

import (
	"path"
	"slices"
	"strings"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/strict"
)

// checksFile is checks.yaml.
type checksFile struct {
	Personas  []spec.Persona                 `json:"personas"`
	SignUp    map[string]any                 `json:"signup"`
	TokenHook *bool                          `json:"token_hook"`
	Groups    map[string]map[string][]string `json:"groups"`
	Markers   map[string]*spec.Marker        `json:"markers"`
	Checks    []*Check                       `json:"checks"`
	Planted   *Planted                       `json:"planted"`

	Acknowledge []Acknowledgement `json:"acknowledge"`

	Lines strict.Lines `json:"-"`
}

func parseChecks(e *Eval, text string, limits Limits) error {
	var file checksFile
	if err := strict.Decode(e.ChecksPath, text, &file); err != nil {
		return err
	}
	v := &Validator{Eval: e, file: e.ChecksPath, limits: limits}
	v.personas(file)
	v.markers(file)
	v.histories()
	v.groups(file)
	if len(file.Checks) == 0 {
		v.Mistake(max(1, file.Lines.Of("checks")), "there are no checks")
	}
	e.Planted = file.Planted
	v.checks(file.Checks)
	v.acknowledgements(file)
	if v.errs == nil && !e.Any(func(c *Check) bool { return c.Affirms && !c.Advisory }) {
		v.Mistake(file.Lines.Of("checks"), "an agent that does nothing would pass every check that counts; add one that the job was done")
	}
	return v.result()
}

// checks validates the checks that were written, and adds them to the eval with those that nobody writes.
func (v *Validator) checks(written []*Check) {
	markers := func() {
		if len(v.Markers) > 0 && !v.Any(func(c *Check) bool { return c.Key == MarkersKind }) {
			v.add(&Check{ID: MarkersCheck}, MarkersKind)
		}
	}
	for _, c := range written {
		if v.check(c); c.UsesMarkers && len(v.Markers) > 0 {
			markers()
			c.Needs = append(c.Needs, MarkersCheck)
		}
		v.Checks = append(v.Checks, c)
	}
	if markers(); v.Planted != nil {
		if c := v.Check(PlantedCheck); c != nil {
			v.Mistake(c.Lines.Of("id"), "the check %s is added by itself; give this one another id", PlantedCheck)
		}
		v.planted(v.Planted)
		v.add(&Check{ID: PlantedCheck}, PlantedKind)
	}
	v.needs()
	if v.errs == nil && v.refusal > 0 && !v.success {
		v.Mistake(v.refusal, "this refusal has no control: a schema that refuses everyone would pass it. "+
			"Add a check that someone who is allowed succeeds")
	}
}

// add appends a check of a kind that has no settings.
func (v *Validator) add(c *Check, kind string) {
	c.Field(kind)
	c.Traits = c.Kind.Validate(v, c)
	v.Checks = append(v.Checks, c)
}

func (v *Validator) check(c *Check) {
	at := c.Lines.Of
	if !goodID(c.ID) || c.ID == MarkersCheck || c.ID == MigrationsCheck {
		v.Mistake(at("id"), "a check needs an id with no comma, other than %s and %s, which are added by themselves",
			MarkersCheck, MigrationsCheck)
	} else if other := v.Check(c.ID); other != nil && other.Key == DimensionKind {
		v.Mistake(at("id"), "the check %s is added by itself; give this one another id", c.ID)
	} else if other != nil {
		v.Mistake(at("id"), "the id %q is already used on line %d", c.ID, other.Lines.Of("id"))
	}
	if c.keys != 1 {
		v.Mistake(at(""), "the check %q needs exactly one of %s, and has %d", c.ID, strings.Join(c.Keys(), ", "), c.keys)
		return
	}
	if c.Dimensions != nil && c.Key != "task" {
		v.Mistake(at("dimensions"), "dimensions are for a task check")
	}
	c.Traits = c.Kind.Validate(v, c)
}

// needs sees that each check needs only other checks, and that none leads back to itself.
func (v *Validator) needs() {
	var ids []string
	for _, c := range v.Checks {
		ids = append(ids, c.ID)
	}
	slices.Sort(ids)
	for _, c := range v.Checks {
		v.OneOf(c.Lines.Of("needs"), "check", ids, c.Needs...)
		seen := map[string]bool{}
		for queue := slices.Clone(c.Needs); len(queue) > 0; queue = queue[1:] {
			if next := v.Check(queue[0]); next != nil && !seen[next.ID] {
				seen[next.ID], queue = true, append(queue, next.Needs...)
			}
		}
		if seen[c.ID] {
			v.Mistake(c.Lines.Of("needs"), "%s needs itself, through the checks that it needs", c.ID)
		}
	}
}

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
