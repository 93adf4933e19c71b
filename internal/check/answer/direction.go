package answer

import (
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
	return Finding{}
}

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
