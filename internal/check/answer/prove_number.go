package answer

import (
	"math"
	"slices"
	"strings"

	"pgtrial/internal/base/prose"
)

// measures reports whether the number m could be a value of the fact. One with no unit could if it is of the same size.
func (f Fact) measures(m mention) bool {
	if m.isYear() || m.ordinal || m.aside && f.unit.Name != "%" {
		return false
	} else if m.Unit.Name != "" || f.unit.Name == "" {
		return m.Unit.Measure == f.unit.Measure || f.unitOf(m).Measure == f.unit.Measure
	}
	return !m.InWord && slices.ContainsFunc(f.Items, func(item Item) bool {
		want, _ := item.number.Float64()
		return math.Abs(m.about) > math.Abs(want)/5 && math.Abs(m.about) < math.Abs(want)*5
	})
}

func (m mention) isYear() bool {
	return m.Unit.Name == "" && m.about >= 1990 && m.about <= 2100 && m.end-m.start == len("2025")
}

// totalled reports whether the first of the mentions is the sum of all the others. They are then its parts, and no other value's.
func (f Fact) totalled(mentions []mention) bool {
	rest, _ := f.amount(mentions[0])
	for _, m := range mentions[1:] {
		amount, _ := f.amount(m)
		rest -= amount
	}
	return math.Abs(rest) <= tiny
}

// canBeSpelt reports whether the number is one that people write as a word.
func (item Item) canBeSpelt() bool {
	n, _ := item.number.Float64()
	return item.number.IsInt() && n >= 0 && n <= 20
}

// isKnownNumber reports whether m shows how the answer writes a small number: it is the answer's first, or is in a known word.
func (p *proof) isKnownNumber(m mention) bool { return m.InWord || m.start == p.mentions[0].start }

// parts marks those of the mentions that add up to the item with some of the others.
func (f Fact) parts(item Item, mentions []mention) []bool {
	const most = 12 // each subset is tried
	want, _ := item.number.Float64()
	marked, amounts := make([]bool, len(mentions)), make([]float64, min(len(mentions), most))
	for i := range amounts {
		amounts[i], _ = f.amount(mentions[i])
	}
	for subset := 1; subset < 1<<len(amounts); subset++ {
		sum, n := 0.0, 0
		for i, amount := range amounts {
			if subset>>i&1 == 1 && amount > 0 {
				sum, n = sum+amount, n+1
			}
		}
		// Parts that are rounded can miss their total a little.
		exact := item.number.IsInt() && f.unit.Name == ""
		if off := math.Abs(sum - want); n > 1 && (off <= tiny || !exact && off <= want/2000) {
			for i := range amounts {
				marked[i] = marked[i] || subset>>i&1 == 1
			}
		}
	}
	return marked
}

// numberAmong is Stated if each of the rivals is only context for the truth: a part of it, a count of something else, or a
// smaller figure that follows it and is either from the database or of another size.
func (p *proof) numberAmong(f Fact, item Item, truth mention, rivals []mention) Finding {
	want, _ := item.number.Float64()
	parts := f.parts(item, rivals)
	for i, m := range rivals {
		amount, comparable := f.amount(m)
		smaller := comparable && amount >= 0 && amount < want
		switch {
		case comparable && m.Unit.Name != "" && m.Unit != truth.Unit && math.Abs(amount-want) < want/20: // the same, roughly
		case p.offered(truth, m):
			return unclear("offers %s too", quoted(p.words(m)))
		case m.Unit.Name == "" && truth.Unit.Name != "" && p.lineOf(m).isRow() && p.lineOf(truth).isRow() &&
			p.columnOf(m) != p.columnOf(truth):
		case parts[i], p.headlines(truth, m), p.countsAnother(truth, m) && (smaller || m.Unit.Name == "" && truth.Unit.Name != ""):
		case smaller && m.start > truth.start && (amount < want/10 || p.wasSeen(m)) && !p.retracted(truth, m):
		default:
			return unclear("gives %s too", quoted(p.words(m)))
		}
	}
	return Finding{}
}

// concludes matches the words that may bring in an answer's real result, after a figure that was only a step.
var concludes = anyWord(`total totals altogether overall sum so therefore hence thus makes making plus leaving net final
	insgesamt also donc portanto`)

// headlines reports whether the truth is the answer's whole first clause, with at most a noun, and m is only a remark on it: in a
// later sentence that draws no conclusion, and denied or supposed if it is the larger.
func (p *proof) headlines(truth, m mention) bool {
	_, clause := p.part(truth, clauseBreak)
	_, end := p.part(truth, sentenceEnd)
	first, last := p.part(m, sentenceEnd)
	from, to := p.part(m, clauseBreak)
	unreal := p.marks(supposed).Within(max(0, from-1), to+1) || p.marks(negation).Within(max(0, from-1), to+1)
	return truth.start == 0 && len(prose.Words(p.text[truth.end:clause])) <= 1 && m.start > end &&
		!p.marks(concludes).Within(max(0, first-1), last+1) && !p.retracted(truth, m) &&
		(unreal || p.wasSeen(m) && m.about < truth.about || strings.Contains(p.text[from:m.start], "includes"))
}

// countsAnother reports whether the truth counts something that the question names, and m something that it does not.
func (p *proof) countsAnother(truth, m mention) bool {
	asked := func(word string) bool {
		return prose.Find(p.asked.text, strings.TrimSuffix(word, "s"), prose.WordStart) != nil
	}
	ours, theirs := p.nounsAfter(truth), p.nounsAfter(m)
	return m.Unit.Name == "" && (truth.Unit.Name != "" || slices.ContainsFunc(ours, asked)) && theirs != nil &&
		!slices.ContainsFunc(theirs, func(word string) bool { return slices.Contains(ours, word) })
}

// nounsAfter returns those of the two words after m that are long enough to be what it counts.
func (p *proof) nounsAfter(m mention) (nouns []string) {
	if next := nextWords.FindStringSubmatch(p.text[m.end:min(len(p.text), m.end+reach)]); next != nil {
		for _, word := range next[1:] {
			if len(word) > 3 || len(word) == 3 && strings.HasSuffix(word, "s") && !slices.Contains(functionWords, word) {
				nouns = append(nouns, word)
			}
		}
	}
	return nouns
}

// columnOf numbers the cell of a table's row that m is in.
func (p *proof) columnOf(m mention) int { return strings.Count(p.text[p.lineOf(m).start:m.start], "|") }

func (p *proof) wasSeen(m mention) bool {
	return slices.ContainsFunc(p.seen(), func(n float64) bool {
		return n == m.about || m.Unit.Name != "" && sameFigures(n, m.about)
	})
}
