package answer

import (
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/base/prose"
	"pgtrial/internal/eval"
)

// joint matches all that can stand between two members of a series.
var joint = regexp.MustCompile(`^(?:[,;、] ?| )?(?:(?:and|und|y|e|et|en|&|と|和) ?)?(?:the )?$`)

// proveSet looks for every member, and for no other name among them.
func (p *proof) proveSet(f Fact) Finding {
	candidates := p.candidates(f)
	members := slices.DeleteFunc(slices.Clone(candidates), func(m mention) bool { return !f.gives(m) })
	found := Finding{}
	for _, item := range f.Items {
		switch i := slices.IndexFunc(members, func(m mention) bool { return f.fit(item, m) == exactly }); {
		case i >= 0 && p.echoesDenial(members[i]):
		case i >= 0 && p.deniesFlatly(f, item, members):
			return wrong("denies %s", quoted(item.Value))
		case i >= 0:
			found = worse(found, p.doubted(members[i]))
		case p.hasWordsOf(item.Value), !isProper(item.Value) && len(members) == 0 && p.foreign:
			found = worse(found, unclear("may give %s in other words", quoted(item.Value)))
		default:
			return wrong("does not give %s", quoted(item.Value))
		}
	}
	if len(members) == 0 {
		return found
	}
	rows := make([][]cell, len(f.Items))
	for i, item := range f.Items {
		rows[i] = []cell{{{key: keyOf(item.Value)}}}
	}
	clear(p.columns) // they are another fact's
	for _, item := range p.addedItems(rows, 0) {
		const longestTitle = 8
		if found.Outcome == Stated && !strings.ContainsAny(fold(item), "(:|,") && !strings.Contains(fold(item), " - ") &&
			len(prose.Words(item)) <= longestTitle && !negation.MatchString(fold(item)) {
			return wrong("lists %s too", quoted(item))
		}
		found = worse(found, unclear("lists %s too", quoted(item)))
	}
	for i, m := range candidates {
		switch {
		case f.gives(m), slices.ContainsFunc(p.asked.mentions, func(q mention) bool { return q.key == m.key }):
		case p.inSeries(candidates, i, f.gives):
			return wrong("names %s too", quoted(p.words(m)))
		case p.isRuledOut(m, members[len(members)-1], len(f.Items)):
		default:
			found = worse(found, unclear("names %s too", quoted(p.words(m))))
		}
	}
	if added := p.addedInSeries(rows, 0); added != "" {
		found = worse(found, unclear("names %s too", quoted(added)))
	}
	return found
}

// adds matches the words with which a later sentence can add to a set.
var adds = anyWord(`also too well plus another additionally likewise still auch ebenfalls también aussi também anche ook`)

// isRuledOut reports whether the name m is only a remark on a set of that size: it comes in a sentence after the last member,
// which adds nothing, and either the answer opened with the size or m's clause is a bare denial.
func (p *proof) isRuledOut(m, last mention, size int) bool {
	from, to := p.part(m, sentenceEnd)
	first := p.mentions[0]
	counted := first.start == 0 && first.number != nil && first.about == float64(size) && p.marks(negation).Within(from, to)
	return from > last.start && !adds.MatchString(p.masked[from:to]) && !contrast.MatchString(p.masked[from:to]) &&
		(counted || p.flatlyDenied(m))
}

// inSeries reports whether names[i] is in a series that has a member, and that the name does not just begin a clause after.
func (p *proof) inSeries(names []mention, i int, isMember func(mention) bool) bool {
	joined := func(j int) bool {
		return j > 0 && j < len(names) && joint.MatchString(p.text[names[j-1].end:names[j].start])
	}
	first, last := i, i
	for joined(first) {
		first--
	}
	for joined(last + 1) {
		last++
	}
	from, to := p.part(names[i], sentenceEnd)
	conjoined := func(j int) bool { return !prose.Blank(p.text[names[j-1].end:names[j].start]) }
	closed := last > i || prose.Blank(p.text[names[i].end:to]) || i-first >= 2 && conjoined(i) && !conjoined(i-1)
	return closed && slices.ContainsFunc(names[first:last+1], isMember) &&
		(!negation.MatchString(p.masked[from:to]) || p.echoesDenial(names[i]))
}

// echoesDenial reports whether the question has a denial, and m's sentence has one only after m: "A has never been serviced".
func (p *proof) echoesDenial(m mention) bool {
	from, to := p.part(m, sentenceEnd)
	return p.asked.marks(negation).Within(0, len(p.asked.text)) && !p.marks(negation).Within(max(0, from-1), m.start) &&
		p.marks(negation).Count(m.end, min(len(p.text), to+1)) == 1 && !p.marks(hedge).Within(max(0, from-1), min(len(p.text), to+1))
}

// proveLabels looks for each value beside its own label.
func (p *proof) proveLabels(f Fact) Finding {
	candidates := p.candidates(f)
	labels := slices.DeleteFunc(slices.Clone(p.mentions), func(m mention) bool {
		return !slices.ContainsFunc(f.Items, func(item Item) bool { return m.key == keyOf(item.Label) })
	})
	found, unlabelled := Finding{}, 0
	for _, item := range f.Items {
		own := func(m mention) bool { return f.fit(item, m) == exactly }
		given, onLine := p.givenFor(item, labels, candidates)
		switch {
		case !slices.ContainsFunc(candidates, own):
			lack := p.missing(f, item, nil)
			if f.Type == eval.NumberFact && onLine && !slices.ContainsFunc(given, func(m mention) bool { return f.resembles(item, m) }) &&
				p.doubted(given[0]).Outcome == Stated && p.isGivenFor(item, given[0], labels, candidates) {
				lack = wrong("gives %s", quoted(p.words(given[0])))
			}
			lack.Why += " for " + item.Label
			found = worse(found, lack)
		case given == nil:
			// One value can do without its label, since the others are taken.
			if unlabelled++; unlabelled > 1 {
				found = worse(found, unclear("does not say what %s is for", item.Value))
			}
		case !slices.ContainsFunc(given, own) && onLine && p.isGivenFor(item, given[0], labels, candidates):
			return wrong("gives %s for %s", quoted(p.words(given[0])), item.Label)
		// A label can come again beside another's value, as in "212 tickets, and 5 notes on those tickets".
		case !own(given[0]), slices.ContainsFunc(given, func(m mention) bool { return !own(m) && (!f.gives(m) || len(f.Columns) < 2) }):
			found = worse(found, unclear("may give another value for %s", item.Label))
		default:
			found = worse(found, p.doubted(given[0]))
		}
	}
	if len(f.Columns) < 2 { // the labels are rows, and an answer could add one
		rows := make([][]cell, len(f.Items))
		for i, item := range f.Items {
			rows[i] = []cell{{{key: keyOf(item.Label)}}, {{number: item.number}}}
		}
		clear(p.columns)
		if added := p.addedItems(rows, 0); added != nil {
			found = worse(found, unclear("lists %s too", quoted(added[0])))
		}
		for _, m := range candidates {
			label := labelInSeries.FindString(p.masked[max(0, m.start-reach):m.start])
			if label != "" && m.about != 0 && !f.gives(m) && !concludes.MatchString(label) {
				found = worse(found, unclear("lists %s too", quoted(label[2:]+p.words(m))))
			}
		}
	}
	return found
}

// labelInSeries matches a label that is none of the truth's, before its value in "Pro: 4, Team: 9".
var labelInSeries = regexp.MustCompile(`[,;] \pL[\pL ]{0,30}: $`)

// isGivenFor reports whether m can only be meant for the item's label. In "Noah sees nothing, and Ines 3" the 3 is not Noah's.
func (p *proof) isGivenFor(item Item, m mention, labels, candidates []mention) bool {
	near := p.around(m, breaks[1], labels)
	return slices.ContainsFunc(near, func(l mention) bool { return l.key == keyOf(item.Label) }) &&
		len(p.around(m, breaks[1], candidates)) >= len(near)
}

// givenFor returns the values beside each mention of the item's label, the nearest first. A mention that has one on its line
// overrules those that have none.
func (p *proof) givenFor(item Item, labels, candidates []mention) (given []mention, onLine bool) {
	for at, label := range labels {
		if label.key != keyOf(item.Label) {
			continue
		}
		near := p.onLine(labels, at, candidates)
		if len(near) > 0 && !onLine {
			given, onLine = nil, true
		} else if near == nil && !onLine {
			near = p.offLine(labels, at, candidates)
		}
		gap := func(m mention) int { return max(m.start-label.end, label.start-m.end) }
		if len(near) == 0 {
			continue
		}
		nearest := slices.MinFunc(near, func(a, b mention) int { return gap(a) - gap(b) })
		given = append(given, nearest)
		// Nearness does not choose between "from 2.10.1" and "now runs 2.11.0". What follows in brackets is a remark.
		for _, m := range near {
			if onLine && m.start != nearest.start && (m.start < nearest.start || !strings.Contains(p.text[nearest.end:m.start], "(")) {
				given = append(given, m)
			}
		}
	}
	return given, onLine
}
