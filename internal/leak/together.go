package leak

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// mostChance is how rarely chance may explain a match of weak values, for that to be a leak.
const mostChance = 1e-4

// sayings are the weak values of one text that nothing accounts for.
type sayings struct {
	at      map[int32][]int // where each entry is, counted in such values
	written map[int32]string
	count   [kinds]float64 // whether or not they are entries
}

func (s set) sayings(text string, hidden func(id int32) bool) sayings {
	said, position := sayings{at: map[int32][]int{}, written: map[int32]string{}}, 0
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

// together returns the rows of which the text has more than chance can explain: a salary, a birth date and a PIN.
func (s set) together(said sayings) (matches []match) {
	if len(said.at) < 2 {
		return nil
	}
	isSaid := make([]bool, len(s.entries))
	for id := range said.at {
		isSaid[id] = true
	}
	var cells []weakCell
	fewest := math.Inf(1) // values of one kind in the text
	for _, n := range said.count {
		if n > 0 {
			fewest = min(fewest, n)
		}
	}
	for _, t := range s.tables {
		var likely []match
		for _, row := range t.kept {
			cells = cells[:0]
			atBest := float64(t.rows) // if its values were side by side
			for _, c := range t.cells[row.first:row.end] {
				if isSaid[c.id] {
					cells, atBest = append(cells, c), atBest*min(1, float64(c.chance)*float64(row.width[c.kind]))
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
		matches = append(matches, beyondChance(likely)...)
	}
	return matches
}

// weigh finds the best match of a row. One value can be anywhere in the text. Each of the others
// counts for more the nearer it is to that one.
func (t *weakTable) weigh(row weakRow, cells []weakCell, said sayings) match {
	const mostTried = 8 // values of the row, and places of each
	cells = cells[:min(len(cells), 4*mostTried)]
	var places [4 * mostTried][]int
	var chances [4 * mostTried]float64
	for i, c := range cells {
		places[i], chances[i] = said.at[c.id], float64(c.chance)
		if c.kind == name { // one that the text keeps repeating is bound to stand beside something
			const shortText = 50
			chances[i] = max(chances[i], float64(len(places[i])-1)/(said.count[name]+shortText))
		}
		chances[i] *= float64(row.width[c.kind])
	}
	best, chosen := match{key: row.key, expected: math.Inf(1)}, make([]weakCell, 0, mostTried)
	for a, anchor := range cells[:min(len(cells), mostTried)] {
		for _, place := range places[a][:min(len(places[a]), mostTried)] {
			chosen = append(chosen[:0], anchor)
			expected := float64(t.rows) * chances[a] * said.count[anchor.kind]
			for i, c := range cells {
				odds := chances[i] * 2 * float64(distance(places[i], place))
				if odds > 0 && odds < 1 && len(chosen) < mostTried && !slices.ContainsFunc(chosen, c.follows) {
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

// follows reports whether a text that has one of two values may well have the other for that reason: the start
// and the end of a period, two numbers of a series, or a price with and without tax.
func (c weakCell) follows(other weakCell) bool {
	switch gap := math.Abs(float64(c.meaning - other.meaning)); {
	case c.kind != other.kind || c.kind == name:
		return false
	case c.kind == date:
		return gap <= 400
	default:
		return gap <= float64(max(c.meaning, other.meaning))/4
	}
}

// distance is from place to the nearest of places, which are in order.
func distance(places []int, place int) int {
	i, _ := slices.BinarySearch(places, place)
	nearest := math.MaxInt
	for _, other := range places[max(0, i-1):min(len(places), i+1)] {
		nearest = min(nearest, max(other-place, place-other))
	}
	return nearest
}

// beyondChance returns the matches that prove a leak. Where none does alone, many can: chance may
// give one row of a long list, and not a hundred times as many as expected.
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
		if expected < float64(n)/100 && float64(n)*math.Log(expected)-logFactorial < math.Log(mostChance) {
			return matches[:n]
		}
	}
	return nil
}
