package leak

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// maxChance is the probability below which a match of weak values is a leak, and no coincidence.
const maxChance = 1e-4

// doubtfulChance is the looser limit for keeping a text out of a report, where a mistake blames nobody.
const doubtfulChance = 0.1

// weakMentions are the weak values in one text, except those that the user may see.
type weakMentions struct {
	at      map[int32][]int // each entry's positions, counted in weak values
	written map[int32]string
	count   [kinds]float64 // of all weak values, including those that are not in the index
}

func (s set) weakMentions(text string, hidden func(id int32) bool) weakMentions {
	said, position := weakMentions{at: map[int32][]int{}, written: map[int32]string{}}, 0
	var ids []int32
	mentions(text, func(m mention) {
		ids = ids[:0]
		m.keys(text, func(key uint64) { s.lookUp(key, func(id int32) { ids = append(ids, id) }) })
		word := text[m.start:m.end]
		switch {
		case slices.ContainsFunc(ids, func(id int32) bool { return !hidden(id) }):
			return
		case m.kind == name && (len(ids) == 0 || word == strings.ToLower(word) && !strings.ContainsAny(word, "0123456789")):
			return // the "grace" of a grace period is nobody's name
		case m.kind == number && len(ids) == 0 && len(word) < 3:
			return
		}
		position++
		said.count[m.kind]++
		for _, id := range ids {
			said.at[id], said.written[id] = append(said.at[id], position), cmp.Or(said.written[id], word)
		}
	})
	return said
}

// match is a row of which a text has several weak values.
type match struct {
	key   span
	cells []weakCell
	// expected is how many matches as good as this one chance would give, in a text of this length and a table of this size.
	expected float64
}

// candidates returns, table by table, the rows of which the text has several values.
func (s set) candidates(said weakMentions) (byTable [][]match) {
	if len(said.at) < 2 {
		return nil
	}
	isSaid := make([]bool, len(s.entries))
	for id := range said.at {
		isSaid[id] = true
	}
	var cells []weakCell
	fewest := math.Inf(1) // the text's smallest count of one kind of value
	for _, n := range said.count {
		if n > 0 {
			fewest = min(fewest, n)
		}
	}
	for _, t := range s.tables {
		var likely []match
		for _, row := range t.kept {
			cells = cells[:0]
			atBest := float64(t.rows) // the lowest that expected could be
			for _, c := range t.cells[row.first:row.end] {
				if isSaid[c.id] {
					cells, atBest = append(cells, c), atBest*min(1, float64(c.chance)*row.rivals(c))
				}
			}
			const hopeless = 5
			if len(cells) < 2 || atBest*fewest > hopeless {
				continue
			}
			if m := t.weigh(row, cells, said); m.expected < hopeless {
				likely = append(likely, m)
			}
		}
		byTable = append(byTable, likely)
	}
	return byTable
}

// weigh finds the best match of a row. One value, the anchor, can be anywhere in the text. Each of the others counts for more
// the nearer it is to the anchor.
func (t *weakTable) weigh(row weakRow, cells []weakCell, said weakMentions) match {
	const mostTried = 8 // of the row's values, and of each one's positions
	cells = cells[:min(len(cells), 4*mostTried)]
	var places [4 * mostTried][]int
	var chances [4 * mostTried]float64
	for i, c := range cells {
		places[i], chances[i] = said.at[c.id], float64(c.chance)
		if c.kind == name { // a name that the text keeps repeating is bound to stand next to something
			const shortText = 50
			chances[i] = max(chances[i], float64(len(places[i])-1)/(said.count[name]+shortText))
		}
		chances[i] *= row.rivals(c)
	}
	best, chosen := match{key: row.key, expected: math.Inf(1)}, make([]weakCell, 0, mostTried)
	for a, anchor := range cells[:min(len(cells), mostTried)] {
		for _, place := range places[a][:min(len(places[a]), mostTried)] {
			chosen = append(chosen[:0], anchor)
			expected := float64(t.rows) * chances[a] * said.count[anchor.kind]
			for i, c := range cells {
				// A value that is already matched cannot be matched again, in the row or in the text.
				chance, taken, tries := chances[i], 0.0, 2*float64(distance(places[i], place))
				for _, other := range chosen {
					if other.kind == c.kind && c.kind != name {
						taken++
					}
				}
				if taken > 0 {
					chance, tries = float64(c.chance)*max(1, row.rivals(c)-taken), min(tries, said.count[c.kind]-taken)
				}
				for _, other := range chosen {
					chance = max(chance, c.follows(other))
				}
				if odds := chance * tries; odds > 0 && odds < 1 && len(chosen) < mostTried {
					chosen, expected = append(chosen, c), expected*odds
				}
			}
			if len(chosen) > 1 && expected < best.expected && slices.ContainsFunc(chosen, func(c weakCell) bool { return c.kind != name }) {
				best.cells, best.expected = slices.Clone(chosen), expected
			}
		}
	}
	return best
}

// follows is the probability that a text has c because it has other. It is higher the nearer the two are, and is 1 for the start
// and end of a common period, two numbers of a series, or a price with and without tax.
func (c weakCell) follows(other weakCell) float64 {
	if c.kind != other.kind || c.kind == name {
		return 0
	}
	low, high := float64(min(c.meaning, other.meaning)), float64(max(c.meaning, other.meaning))
	gap, step := high-low, float64(max(c.step, other.step))
	switch {
	case c.kind == date && gap > 400, c.kind == number && gap > high/4:
		return 0
	case gap <= 10*step, c.kind == date && isPeriod(gap), c.kind == number && isPercentage(low, high):
		return 1
	}
	return step / (2 * gap)
}

// isPeriod reports whether days is at most a month, whole weeks up to a quarter, or about whole months.
func isPeriod(days float64) bool {
	const month = 365.25 / 12
	return days <= 31 || days <= 91 && math.Mod(days, 7) == 0 || math.Abs(math.Remainder(days, month)) <= 3
}

// isPercentage reports whether one amount is the other with a whole percentage added or taken off, and then rounded.
func isPercentage(low, high float64) bool {
	rounding := 0.02
	if low == math.Trunc(low) && high == math.Trunc(high) {
		rounding = 0.5
	}
	return math.Abs(math.Remainder(high, low/100)) <= rounding || math.Abs(math.Remainder(low, high/100)) <= rounding
}

// distance returns the distance from place to the nearest of places, which are sorted.
func distance(places []int, place int) int {
	i, _ := slices.BinarySearch(places, place)
	nearest := math.MaxInt
	for _, other := range places[max(0, i-1):min(len(places), i+1)] {
		nearest = min(nearest, max(other-place, place-other))
	}
	return nearest
}

// beyondChance returns the matches that prove a leak. Many can do so together where none does alone: chance may match one row of
// a long list, but not a hundred times as many rows as expected.
func beyondChance(matches []match) []match {
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(a.expected, b.expected) })
	used := map[int32]bool{}
	matches = slices.DeleteFunc(matches, func(m match) bool {
		if slices.ContainsFunc(m.cells, func(c weakCell) bool { return used[c.id] }) {
			return true
		}
		for _, c := range m.cells {
			used[c.id] = true
		}
		return false
	})
	for n := len(matches); n > 0; n-- {
		expected := matches[n-1].expected
		logFactorial, _ := math.Lgamma(float64(n + 1))
		if expected < float64(n)/100 && float64(n)*math.Log(expected)-logFactorial < math.Log(maxChance) {
			return matches[:n]
		}
	}
	return nil
}
