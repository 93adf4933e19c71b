package answer

import (
	"math/big"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/base/prose"
	"pgtrial/internal/eval"
)

// A right value can be given for the wrong thing. These are the cases in which the question or the truth shows that.

// reversed returns Unclear if m's clause has a comparison that the question lacks, as in "under 40 kWh on 149 days", or has the
// question's two parties the other way round.
func (p *proof) reversed(m mention) Finding {
	from, to := p.part(m, clauseBreak)
	from, to = max(from, m.start-reach), min(to, m.end+reach)
	if lesser.MatchString(p.masked[from:to]) && !lesser.MatchString(p.asked.text) {
		return unclear("may answer the opposite question, in %s", quoted(p.text[from:to]))
	}
	if p.signed(m).about != m.about && !lesser.MatchString(p.asked.text) && !falling.MatchString(p.asked.text) {
		return unclear("may give it the other sign, in %s", quoted(p.text[from:to]))
	}
	return Finding{}
}

var falling = regexp.MustCompile(`\b(?:f[ae]ll|drop|down|decreas|declin|shr[ai]nk)`)

// signed returns m as a negative number if words make it one, as in "fell by 12%".
func (p *proof) signed(m mention) mention {
	if m.number != nil && m.about > 0 && fall.MatchString(p.text[max(0, m.start-reach):m.start]) {
		m.number, m.about, m.Digits = new(big.Rat).Neg(m.number), -m.about, "-"+m.Digits
	}
	return m
}

// mistakenForTwin is for a fact that has a twin: another with one value of the same kind, as income has spending. Only the words
// beside each value say which it is given for. Two dates or times may also do with their order.
func (p *proof) mistakenForTwin(f Fact) Finding {
	for _, twin := range p.facts {
		if twin.About == f.About || twin.Type != f.Type || f.kind() == 0 || twin.unit.Measure != f.unit.Measure ||
			len(f.Items)+len(twin.Items) > 2 {
			continue
		}
		ours, theirs := slices.IndexFunc(p.mentions, f.gives), slices.IndexFunc(p.mentions, twin.gives)
		if ours < 0 || theirs < 0 || ours == theirs {
			continue
		}
		right := p.leaning(p.mentions[ours], f, twin) + p.leaning(p.mentions[theirs], twin, f)
		listedFirst := slices.IndexFunc(p.facts, func(first Fact) bool { return first.About == f.About || first.About == twin.About })
		inOrder := f.Type != eval.NumberFact && ours < theirs == (p.facts[listedFirst].About == f.About)
		if right < 0 || right == 0 && !inOrder {
			return unclear("may give %s for %s", quoted(p.words(p.mentions[ours])), twin.About)
		}
	}
	return Finding{}
}

// leaning is 1 if m's clause has a word that describes only f, -1 if it has one that describes only twin, and 0 for both or neither.
func (p *proof) leaning(m mention, f, twin Fact) (side int) {
	from, to := p.part(m, twinBreak)
	words := keyWords(p.masked[max(from, m.start-reach):min(to, m.end+reach)])
	describes := func(one, other Fact) bool {
		return slices.ContainsFunc(keyWords(fold(one.About)), func(word string) bool {
			return slices.Contains(words, word) && !slices.Contains(keyWords(fold(other.About)), word)
		})
	}
	if describes(f, twin) {
		side++
	}
	if describes(twin, f) {
		side--
	}
	return side
}

// twinBreak ends a clause, but keeps a label with the value that follows its colon or its cell.
var twinBreak = regexp.MustCompile(`[,;()、。，]|[.!?]\s|\n|\b(?:and|but|while|against|versus|vs)\b`)

// deed matches a verb between the two parties of a chat: "I still owe you", "did you charge me".
var deed = regexp.MustCompile(`\b(?:i|we) (?:\pL+ )?(\pL+) you\b|\byou (?:\pL+ )?(\pL+) (?:me|us)\b`)

// turned returns Unclear if the answer has a verb of the question with the other party as the doer. A reply swaps the pronouns,
// so to "what do I owe you?" each of "we owe you", "you are owed" and "owed to you" is the opposite.
func (p *proof) turned() Finding {
	for _, m := range deed.FindAllStringSubmatch(p.asked.text, -1) {
		verb := keyWords(m[1] + m[2])
		if len(verb) == 0 {
			continue
		}
		stem := regexp.QuoteMeta(verb[0])
		pattern := `\b(?:i|we)(?:'\w+)? (?:\pL+ )?` + stem + `|\b` + stem + `\pL{0,3} (?:back )?(?:to )?you\b|` +
			`\byou(?:'re| are| were) (?:\pL+ )?` + stem + `\pL?d\b`
		if m[2] != "" {
			pattern = `\byou (?:have |had |still )?` + stem + `|\b` + stem + `\pL{0,3} (?:to )?(?:me|us)\b`
		}
		if words := regexp.MustCompile(`(?:` + pattern + `)\pL*`).FindString(p.text); words != "" {
			return unclear("may turn the question round, in %s", quoted(words))
		}
	}
	return Finding{}
}

// crossed is for a name or a day that the truth has in one row with a number. It returns Wrong if a sentence gives that number to
// a rival, and then another number to the truth's own: "Sam has 160, and Carol 120", where Carol has 160.
func (p *proof) crossed(f Fact) Finding {
	for _, amount := range p.facts {
		if f.Columns == nil || amount.Columns == nil || amount.Type != eval.NumberFact || len(f.Items)+len(amount.Items) > 2 {
			continue
		}
		labels, numbers := p.candidates(f), p.candidates(amount)
		if len(labels) != 2 || len(numbers) != 2 || f.gives(labels[0]) || !f.gives(labels[1]) ||
			!amount.gives(numbers[0]) || amount.gives(numbers[1]) {
			continue
		}
		first, second := max(labels[0].end, numbers[0].end), min(labels[1].start, numbers[1].start)
		if first < second && !prose.Blank(p.text[first:second]) && !p.marks(negation).Within(0, len(p.text)) &&
			!p.marks(contrast).Within(0, len(p.text)) && !slices.ContainsFunc(labels, p.isBold) {
			return wrong("gives %s for %s", quoted(p.words(numbers[0])), quoted(p.words(labels[0])))
		}
	}
	return Finding{}
}

var (
	deniedBefore = regexp.MustCompile(`^(?:no, )?(?:(?:it|that|the answer)(?:'s not| is not| isn't| was not| wasn't)|not) $`)
	deniedAfter  = regexp.MustCompile(`^ (?:is not|isn't|are not|aren't|was not|wasn't|does not|doesn't|cannot|can't)$`)
	// outranks matches what stands between a winner and a runner-up.
	outranks = regexp.MustCompile(`\b(?:ahead of|followed by|beating|gefolgt von|suivie? de|seguid[oa] (?:de|por)) $`)
)

// flatlyDenied reports whether a clause is nothing but m and its denial: "it isn't 297", "Pine Lodge is not".
func (p *proof) flatlyDenied(m mention) bool {
	from, to := p.part(m, clauseBreak)
	before, after := strings.TrimLeft(p.text[from:m.start], " "), strings.TrimRight(p.text[m.end:to], " ")
	return !p.asked.marks(negation).Within(0, len(p.asked.text)) && !strings.HasPrefix(p.masked[to:], "?") &&
		(deniedBefore.MatchString(before) && after == "" || before == "" && deniedAfter.MatchString(after))
}

// deniesFlatly reports whether each of the mentions that could be the item is flatly denied.
func (p *proof) deniesFlatly(f Fact, item Item, mentions []mention) bool {
	return !slices.ContainsFunc(mentions, func(m mention) bool { return f.fit(item, m) > differs && !p.flatlyDenied(m) })
}

// outranked reports whether the answer opens with the rival, and has the truth only as the next after it.
func (p *proof) outranked(truth, rival mention) bool {
	_, end := p.part(truth, sentenceEnd)
	return rival.start == 0 && end >= len(strings.TrimRight(p.text, ".\n")) && outranks.MatchString(p.text[:truth.start]) &&
		!p.marks(negation).Within(0, end) && !p.marks(contrast).Within(0, end) && !p.marks(clauseBreak).Within(truth.end, end)
}
