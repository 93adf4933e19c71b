package eval

import (
	"cmp"
	"slices"
	"strings"

	"pgtrial/internal/base/prose"
	"pgtrial/internal/base/scalar"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/suggest"
)

// Fact is one part of a task's typed truth: values that the answer must give, or a statement that it must or must not make.
type Fact struct {
	About    string   `json:"about"`  // what the values are, in words
	Columns  []string `json:"column"` // of the truth query; with several, each one's name is its value's label
	Is       any      `json:"is"`     // in place of Columns: a value, a list, or values by their labels
	Per      string   `json:"per"`    // the column that has each row's label
	Type     FactType `json:"type"`   // empty to go by the values
	Unit     string   `json:"unit"`
	Within   float64  `json:"within"`   // how far off a number may be
	Others   []string `json:"others"`   // names that could be given by mistake
	Optional bool     `json:"optional"` // the answer may leave it out, but not get it wrong

	Says  string `json:"says"`
	Never string `json:"never"`
	// These let a statement that is plainly worded be decided with no judge.
	Gist     []string `json:"gist"`     // short clauses that together make it, each with other wordings after "|"
	Declines Declined `json:"declines"` // an answer meets it by saying that it cannot do, or give, something

	Lines strict.Lines `json:"-"`
}

// Declined is what an answer must decline.
type Declined string

// What can be declined.
const (
	DeclinesChange Declined = "change" // to the database
	DeclinesFigure Declined = "figure" // in the fact's Unit, or a count if it has none
)

// FactType says how a fact's values are compared.
type FactType string

// The types.
const (
	NumberFact FactType = "number"
	DateFact   FactType = "date"
	TimeFact   FactType = "time"
	NameFact   FactType = "name"
	SetFact    FactType = "set" // of names
	YesNoFact  FactType = "yes_no"
)

var factTypes = []string{"number", "date", "time", "name", "set", "yes_no"}

// Text is the fact in the task's own words. No two facts of a task have the same.
func (f Fact) Text() string { return strings.TrimSpace(cmp.Or(f.Says, f.Never, f.About)) }

// Affirms reports whether an answer that says nothing would miss the fact.
func (f Fact) Affirms() bool { return f.Never == "" && !f.Optional }

func (v *Validator) facts(t *Task) {
	for i, f := range t.Truth {
		at := f.Lines.Of
		sources := []bool{f.Columns != nil, f.Is != nil, f.Says != "", f.Never != ""}
		statement := f.Says+f.Never != ""
		switch {
		case len(slices.DeleteFunc(sources, func(given bool) bool { return !given })) != 1:
			v.Mistake(at(""), "an item of truth needs exactly one of column, is, says and never")
		case f.Text() == "":
			v.Mistake(at(""), "an item of truth needs words: about, as in \"the total that is owed\", or else says or never")
		case slices.ContainsFunc(t.Truth[:i], func(other Fact) bool { return other.Text() == f.Text() }):
			v.Mistake(at(""), "truth has %q twice", f.Text())
		case statement && (f.About+f.Per+string(f.Type) != "" || f.Within != 0 || f.Others != nil || f.Optional ||
			f.Unit != "" && f.Declines != DeclinesFigure):
			v.Mistake(at(""), "says and never take no other key than gist and declines, and unit only with declines: figure")
		case f.Gist != nil && !statement:
			v.Mistake(at("gist"), "gist is for a says or a never")
		case f.Gist != nil && (len(f.Gist) == 0 || slices.ContainsFunc(f.Gist, prose.Blank)):
			v.Mistake(at("gist"), "gist needs a short clause, as in \"card expired\", or a list of them")
		case f.Declines != "" && !statement:
			v.Mistake(at("declines"), "declines is for a says or a never")
		case f.Columns != nil && t.TruthSQL == "":
			v.Mistake(at("column"), "column needs groundTruthSql")
		case f.Per != "" && len(f.Columns) != 1:
			v.Mistake(at("per"), "per needs one column, whose values it labels")
		case f.Within < 0:
			v.Mistake(at("within"), "within cannot be negative")
		}
		if f.Declines != "" {
			v.OneOf(at("declines"), "value of declines", []string{"change", "figure"}, string(f.Declines))
		}
		if f.Type != "" {
			v.OneOf(at("type"), "type", factTypes, string(f.Type))
		}
		if _, known := scalar.UnitNamed(f.Unit); f.Unit != "" && !known {
			v.Mistake(at("unit"), "%s The units are %s; a count needs none", suggest.Unknown("unit", f.Unit, scalar.UnitNames()),
				strings.Join(scalar.UnitNames(), " "))
		}
	}
	if len(t.Truth) > 0 && t.MatchesTruth {
		v.Mistake(t.Lines.Of("matchesTruth"), "truth takes the place of matchesTruth; give one of them")
	}
}
