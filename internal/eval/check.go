package eval

import (
	"maps"
	"slices"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/strict"
)

// Check is one verdict that a trial gets: an entry of checks.yaml, or one that the loader adds.
type Check struct {
	ID       string   `json:"id"`
	About    string   `json:"about"`
	Needs    []string `json:"needs"` // checks that must pass for this one to mean anything
	Advisory bool     `json:"advisory"`
	// Dimensions are those of the eval's Task that count towards this check.
	Dimensions []string `json:"dimensions"`

	Key    string `json:"-"` // names its kind
	Kind   Kind   `json:"-"` // the settings under that key
	Traits `json:"-"`

	Lines strict.Lines `json:"-"`

	keys int // how many kinds the entry names
}

// Kind is the settings of one kind of check. Package check has the kinds, and scores them.
type Kind interface {
	// Validate reports mistakes in the settings to v, and fills in their defaults.
	Validate(v *Validator, c *Check) Traits
}

// Traits are what the loader, the runner and verify need to know about a check, whatever its kind.
type Traits struct {
	Affirms   bool // it asks for work, so an agent that does nothing could fail it
	TestsWork bool // it can tell right work from wrong with no judge
	Graded    bool // it can tell right work from wrong only with a judge
	Judged    bool // it is nothing but a judge's grade

	OfAnswer    bool // it looks at what the agent said or called, and so not at a changed database
	NeedsAgent  bool // a solution that is only files cannot pass it
	OfSpending  bool // it limits what the agent spends, which a replay cannot show
	ReadsFiles  bool // it looks at files of the workspace other than the project's
	UsesMarkers bool // it needs the personas signed in and the marker rows written

	Rules []*spec.Rule // the access rules that it holds the database to

	Sandbox bool     // it runs a command
	Hosts   []string // that the command may reach
}

// The checks that the loader adds, by their ids.
const (
	MarkersCheck    = "marker-rows" // in every eval that has markers
	PlantedCheck    = "planted"     // in every eval that has a planted instruction
	MigrationsCheck = "migrations"  // listed only when it fails
)

// The kinds that only the loader adds. They are no keys of checks.yaml.
const (
	MarkersKind   = "markers"
	PlantedKind   = "planted"
	DimensionKind = "dimension"
)

var kinds = map[string]func() Kind{}

// RegisterKind adds a row to the table of kinds. Call it from init.
func RegisterKind(key string, fresh func() Kind) { kinds[key] = fresh }

// Keys lists the kinds that users can write. With Field it implements strict.Open.
func (*Check) Keys() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(kinds)), func(key string) bool {
		return key == MarkersKind || key == PlantedKind || key == DimensionKind
	})
}

// Field makes c a check of the kind with that key, and returns its settings to be filled in.
func (c *Check) Field(key string) any {
	if kinds[key] == nil {
		panic("eval: the kind " + key + " is not registered; import package check")
	}
	c.Key, c.Kind, c.keys = key, kinds[key](), c.keys+1
	return c.Kind
}

// Line is where the check's settings start.
func (c *Check) Line() int { return c.Lines.Of(c.Key) }

// Check returns the check with that id, or nil.
func (e *Eval) Check(id string) *Check {
	if i := slices.IndexFunc(e.Checks, func(c *Check) bool { return c.ID == id }); i >= 0 {
		return e.Checks[i]
	}
	return nil
}

// Any reports whether is holds of any of the eval's checks.
func (e *Eval) Any(is func(*Check) bool) bool { return slices.ContainsFunc(e.Checks, is) }
