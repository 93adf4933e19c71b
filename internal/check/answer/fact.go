package answer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"pgtrial/internal/base/scalar"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/eval"
	"pgtrial/internal/record/table"
)

// Fact is a fact of a task's truth, with its values looked up. A statement is of the type yes_no.
type Fact struct {
	eval.Fact
	Items []Item // at least one
	unit  scalar.Unit
}

// Item is one value of a Fact. Either all of a fact's items have a Label, or none has.
type Item struct {
	Label, Value string

	number  *big.Rat
	day     scalar.Day
	minutes int
}

// Outcome is how an answer stands to a fact.
type Outcome int

// The outcomes, from best to worst.
const (
	Stated  Outcome = iota
	Unclear         // only a reader could tell
	Wrong
)

// Finding is an Outcome, and what the answer did to get it.
type Finding struct {
	Outcome Outcome
	Why     string // goes on from "the answer"; empty for Stated
}

func unclear(format string, args ...any) Finding {
	return Finding{Unclear, fmt.Sprintf(format, args...)}
}
func wrong(format string, args ...any) Finding { return Finding{Wrong, fmt.Sprintf(format, args...)} }

// worse returns the worse of two findings, or the first if they are as bad.
func worse(a, b Finding) Finding {
	if b.Outcome > a.Outcome {
		return b
	}
	return a
}

const yes, no = "yes", "no"

// Resolve looks up a fact's values. truth is nil if the task has no query.
func Resolve(spec eval.Fact, truth *table.Table) (f Fact, err error) {
	f.Fact = spec
	f.unit, _ = scalar.UnitNamed(spec.Unit) // it was checked when it was read
	switch {
	case spec.Says != "":
		f.Type, f.Items = eval.YesNoFact, []Item{{Value: yes}}
	case spec.Never != "":
		f.Type, f.Items = eval.YesNoFact, []Item{{Value: no}}
	case spec.Is != nil:
		f.Items = literal(spec.Is)
	default:
		if f.Items, err = fromColumns(spec, truth); err != nil {
			return f, err
		}
	}
	if len(f.Items) == 0 {
		return f, errors.New("it has no value; where there are meant to be none, state that with says")
	}
	f.Type = cmp.Or(f.Type, f.guessType())
	for i := range f.Items {
		if !f.Items[i].parse(f.Type) {
			return f, fmt.Errorf("%q is no %s", table.Cut(f.Items[i].Value, 100), f.Type)
		}
	}
	switch {
	case f.Gist != nil && slices.ContainsFunc(strings.Split(strings.Join(f.Gist, "|"), "|"), isEmptyClaim):
		return f, errors.New("a clause of its gist has no word to look for")
	case f.Type != eval.NumberFact && f.Declines == "" && (f.Unit != "" || f.Within != 0):
		return f, fmt.Errorf("unit and within are for a number, and this is a %s", f.Type)
	case f.labelled() && f.Type != eval.NumberFact && f.Type != eval.NameFact && f.Type != eval.DateFact:
		return f, fmt.Errorf("a %s cannot have labels", f.Type)
	case len(f.Items) > 1 && !f.labelled() && f.Type != eval.SetFact && f.Type != eval.DateFact:
		return f, fmt.Errorf("it has %d values, so it needs per, the column that labels them", len(f.Items))
	}
	return f, nil
}

func literal(is any) (items []Item) {
	switch is := is.(type) {
	case []any:
		for _, v := range is {
			items = append(items, Item{Value: fmt.Sprint(v)})
		}
	case map[string]any:
		for _, label := range slices.Sorted(maps.Keys(is)) {
			items = append(items, Item{Label: label, Value: fmt.Sprint(is[label])})
		}
	default:
		items = []Item{{Value: fmt.Sprint(is)}}
	}
	return items
}

func fromColumns(spec eval.Fact, truth *table.Table) (items []Item, err error) {
	cell := func(row []json.RawMessage, column string) string {
		i := slices.Index(truth.Columns, column)
		if i < 0 {
			err = fmt.Errorf("%s The query has %s", suggest.Unknown("column", column, truth.Columns), strings.Join(truth.Columns, ", "))
			return ""
		} else if string(row[i]) == "null" {
			err = fmt.Errorf("%s is null", column)
		}
		return table.Text(row[i])
	}
	for _, row := range truth.Rows {
		for _, column := range spec.Columns {
			item := Item{Value: cell(row, column)}
			if spec.Per != "" {
				item.Label = cell(row, spec.Per)
			} else if len(spec.Columns) > 1 {
				item.Label = column
			}
			if item.Label != "" && slices.ContainsFunc(items, func(other Item) bool { return other.Label == item.Label }) {
				return nil, fmt.Errorf("two rows have the label %q", table.Cut(item.Label, 100))
			}
			items = append(items, item)
		}
	}
	return items, err
}

func (f Fact) labelled() bool { return f.Items[0].Label != "" }

func (f Fact) guessType() eval.FactType {
	for _, t := range []eval.FactType{eval.NumberFact, eval.DateFact, eval.YesNoFact} {
		if !slices.ContainsFunc(f.Items, func(item Item) bool { return !item.parse(t) }) {
			return t
		}
	}
	if len(f.Items) > 1 && !f.labelled() {
		return eval.SetFact
	}
	return eval.NameFact
}

// parse reads the value as one of type t, and reports whether it is one. A timestamp is both a date and a time.
func (item *Item) parse(t eval.FactType) (ok bool) {
	switch t {
	case eval.NumberFact:
		if len(item.Value) <= longestNumber && plainNumber.MatchString(item.Value) {
			item.number, ok = new(big.Rat).SetString(item.Value)
		}
	case eval.DateFact:
		if d := scalar.DateAt(item.Value, 0); timestamp.MatchString(item.Value) && len(d.Days()) == 1 {
			item.day, item.Value, ok = d.Days()[0], item.Value[:d.End], true
		}
	case eval.TimeFact:
		for _, v := range scalar.Scan(strings.ToLower(item.Value), true) {
			if v.Kind == scalar.IsTime {
				item.minutes, ok = v.Minutes[0], true
				if len(v.Minutes) > 1 && strings.HasPrefix(item.Value[v.Start:], "12") {
					item.minutes = v.Minutes[1]
				}
			}
		}
		if ok {
			item.Value = fmt.Sprintf("%02d:%02d", item.minutes/60, item.minutes%60)
		}
	case eval.YesNoFact:
		word, known := map[string]string{"true": yes, yes: yes, "false": no, no: no}[item.Value]
		item.Value, ok = cmp.Or(word, item.Value), known
	default:
		ok = fold(item.Value) != ""
	}
	return ok
}

// Expected says in words what the fact asks of an answer.
func (f Fact) Expected() string {
	switch {
	case f.Says != "":
		return "it must say that " + f.Text()
	case f.Never != "":
		return "it must not say that " + f.Text()
	}
	return "the truth is " + strings.Join(wording.First(f.written(), 12), ", ") + " (" + f.Text() + ")"
}

// written returns each item as an answer might give it.
func (f Fact) written() (texts []string) {
	for _, item := range f.Items {
		text := table.Cut(item.Value, 200)
		switch {
		case f.unit.Name == "$":
			text = strings.Replace("$"+text, "$-", "-$", 1)
		case f.unit.Name != "":
			text += " " + f.unit.Name
		}
		if item.Label != "" {
			text = item.Label + ": " + text
		}
		texts = append(texts, text)
	}
	return texts
}

// Names lists, in order, the names that the fact knows: right and wrong ones alike.
func (f Fact) Names() []string {
	if f.Type != eval.NameFact && f.Type != eval.SetFact {
		return nil
	}
	names := slices.Clone(f.Others)
	for _, item := range f.Items {
		names = append(names, item.Value)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Labels lists the labels of the fact's values, in order.
func (f Fact) Labels() (labels []string) {
	for _, item := range f.Items {
		if item.Label != "" {
			labels = append(labels, item.Label)
		}
	}
	slices.Sort(labels)
	return labels
}
