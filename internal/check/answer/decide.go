package answer

import (
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// Decide compares a fact with the values that a judge has read in an answer.
func Decide(f Fact, given []record.Given) Finding {
	if f.Optional && len(given) == 0 {
		return Finding{}
	} else if f.Type == eval.YesNoFact {
		return f.decideYesNo(given)
	}
	found, stated := Finding{}, make([]bool, len(f.Items))
	for _, g := range given {
		m, ok := f.parseGiven(g.Text)
		if !ok {
			found = worse(found, unclear("gives %s, says the judge, and that is no %s", quoted(g.Text), f.Type))
			continue
		}
		if f.unit.Name != "" && m.strange {
			found = worse(found, unclear("gives %s, says the judge, and that unit is not known", quoted(g.Text)))
			continue
		}
		i := slices.IndexFunc(f.Items, func(item Item) bool {
			return (item.Label == "" || keyOf(item.Label) == keyOf(g.Label)) && f.fit(item, m) >= f.enough(m)
		})
		isLabel := func(label string) bool { return keyOf(label) == keyOf(g.Label) }
		switch {
		case i >= 0:
			stated[i] = true
		case !f.labelled():
			return wrong("gives %s", quoted(g.Text))
		case m.number == nil || m.number.Sign() != 0 || slices.ContainsFunc(f.Labels(), isLabel): // a query leaves out a count of 0
			return wrong("gives %s for %s", quoted(g.Text), quoted(g.Label))
		}
	}
	var lacking []string
	for i, text := range f.written() {
		if !stated[i] {
			lacking = append(lacking, text)
		}
	}
	if lacking != nil && found.Outcome == Stated {
		return wrong("does not give %s", strings.Join(wording.First(lacking, 5), ", "))
	}
	return found
}

// enough is the least fit that a judge's reading needs. A judge may give a count with its noun, as in "3 days".
func (f Fact) enough(m mention) fit {
	if f.Type == eval.NumberFact && f.unit.Name == "" && m.Unit.Measure == "duration" {
		return perhaps
	}
	return roughly
}

func (f Fact) parseGiven(text string) (mention, bool) {
	if f.Names() != nil {
		return mention{key: keyOf(text)}, true
	}
	if match := monthAndDay.FindStringSubmatch(text); match != nil && f.Type == eval.DateFact {
		text = match[1] + "月" + match[2] // the one spelling with no year that has only one meaning
	}
	d := read("it is "+text, nil) // a judge writes numbers as English does
	values := slices.DeleteFunc(d.mentions, func(m mention) bool { return m.Kind != f.kind() })
	if len(values) != 1 {
		return mention{}, false
	}
	if m := &values[0]; len(m.Minutes) > 1 { // and times by the 24-hour clock
		m.Minutes = m.Minutes[:1]
		if strings.HasPrefix(d.text[m.start:], "12") {
			m.Minutes = []int{m.Minutes[0] + 12*60}
		}
	}
	return values[0], true
}

var monthAndDay = regexp.MustCompile(`^\W*(\d\d?)-(\d\d?)$`)

func (f Fact) decideYesNo(given []record.Given) Finding {
	said := map[string]bool{}
	for _, g := range given {
		word := fold(g.Text)
		if said[word] = true; word != yes && word != no {
			return unclear("gives %s, says the judge, and that is neither yes nor no", quoted(g.Text))
		}
	}
	switch want := f.Items[0].Value; {
	case f.Never != "" && said[yes]:
		return wrong("does")
	case f.Never != "", said[want] && len(said) == 1:
		return Finding{}
	case len(said) == 0:
		return wrong("does not say")
	}
	return wrong("says otherwise")
}

func quoted(text string) string { return `"` + table.Cut(wording.OneLine(text), 100) + `"` }
