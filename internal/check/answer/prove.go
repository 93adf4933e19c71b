package answer

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"pgtrial/internal/base/prose"
	"pgtrial/internal/base/scalar"
	"pgtrial/internal/eval"
)

// Context is what an answer may repeat without asserting it.
type Context struct {
	Question string   // all that the user said
	Seen     []string // the data that the tools returned
	Earlier  bool     // the chat had other answers before this one
}

// proof is an answer that is being held to a truth.
type proof struct {
	*document
	facts   []Fact
	asked   *document
	seen    func() []float64 // the numbers in Context.Seen
	earlier bool
	foreign bool // the answer has a sentence, and it is not in English
}

// Prove holds an answer to each fact, with no judge. A fact is Wrong only if its value is missing or misplaced, and Stated only
// if nothing else in the answer could be meant in its place. Whatever takes a reader is Unclear.
func Prove(facts []Fact, answer string, c Context) (findings []Finding) {
	keys := spellings(facts)
	seen := sync.OnceValue(func() (numbers []float64) {
		// Two cells side by side are not one number with a space in it.
		for _, v := range scalar.Scan(strings.ReplaceAll(strings.ToLower(strings.Join(c.Seen, " ")), " ", "\n"), true) {
			if n, err := strconv.ParseFloat(v.Digits, 64); err == nil {
				numbers = append(numbers, n)
			}
		}
		slices.Sort(numbers)
		return slices.Compact(numbers)
	})
	p := &proof{read(answer, keys), facts, read(c.Question, keys), seen, c.Earlier, false}
	p.foreign = !p.english && (len(prose.Words(p.masked)) > 3 || strings.ContainsFunc(p.masked, isBeyondLatin))
	p.unknown = p.foreign && !scalar.Known(p.text) && !scalar.Portuguese(p.text) && !englishOrListed.MatchString(p.text)
	for _, f := range facts {
		findings = append(findings, p.prove(f))
	}
	return findings
}

// englishOrListed matches a script whose denials are listed, or a word of English that is too short a text to be known as such.
var englishOrListed = regexp.MustCompile(`[\p{Han}\p{Hiragana}\p{Cyrillic}]|\b(?:on|at|to|by|in|can|now|all|only|there|\w+ing)\b`)

func isBeyondLatin(r rune) bool { return unicode.IsLetter(r) && !unicode.Is(unicode.Latin, r) }

func (p *proof) prove(f Fact) Finding {
	const spare, perItem = 1000, 10
	switch {
	case len(p.mentions) > spare+perItem*len(f.Items):
		return unclear("has too many values to tell which it means")
	case f.Type == eval.YesNoFact:
		return p.proveStatement(f)
	case f.Optional && len(p.candidates(f)) == 0:
		return Finding{}
	case f.labelled():
		return p.proveLabels(f)
	case f.Type == eval.SetFact:
		return p.proveSet(f)
	}
	found := Finding{}
	for _, item := range f.Items {
		found = worse(found, p.proveValue(f, item))
	}
	found = worse(found, p.mistakenForTwin(f))
	if f.Type == eval.NameFact || f.Type == eval.DateFact {
		return worse(found, p.crossed(f))
	}
	return worse(found, p.turned())
}

// spellings maps the ways to write each name and label to its key. A proper name or a label can go by its first word, if no
// other starts with that: Banksia for Banksia Cottage.
func spellings(facts []Fact) map[string]string {
	keys, short := map[string]string{}, map[string][]string{}
	add := func(name string, shortest int) {
		key := keyOf(name)
		for _, spelling := range []string{fold(name), key, strings.ReplaceAll(key, " ", "-")} {
			keys[spelling] = key
		}
		if unicode.IsDigit([]rune(key + " ")[0]) {
			keys["v"+key] = key
		}
		if first, _, more := strings.Cut(key, " "); more && len(first) >= shortest && !slices.Contains(short[first], key) {
			short[first] = append(short[first], key)
		}
	}
	for _, f := range facts {
		for _, name := range f.Names() {
			// A short word is easily met by chance, so it can stand only for a wrong name.
			switch {
			case !isProper(name):
				add(name, math.MaxInt)
			case f.gives(mention{key: keyOf(name)}):
				add(name, 4)
			default:
				add(name, 3)
			}
		}
		if f.Type == eval.NumberFact && slices.ContainsFunc(f.Items, func(item Item) bool { return item.number.Sign() == 0 }) {
			for _, word := range noneWords {
				keys[word] = noneKey
			}
		}
		for _, label := range f.Labels() {
			add(label, 4)
			if key := keyOf(label); len(key) > 3 && strings.HasSuffix(key, "s") && key == label {
				keys[key[:len(key)-1]] = key
			}
		}
	}
	for first, names := range short {
		if _, taken := keys[first]; len(names) == 1 && !taken {
			keys[first] = names[0]
		}
	}
	return keys
}

// isProper reports whether name is one that nobody would translate or reword: none of its words starts in lower case.
func isProper(name string) bool {
	return !slices.ContainsFunc(prose.Words(name), func(word string) bool { return unicode.IsLower([]rune(word)[0]) })
}

func (f Fact) kind() scalar.Kind {
	return map[eval.FactType]scalar.Kind{
		eval.NumberFact: scalar.IsNumber, eval.DateFact: scalar.IsDate, eval.TimeFact: scalar.IsTime,
	}[f.Type]
}

// gives reports whether m is one of the fact's values.
func (f Fact) gives(m mention) bool {
	return slices.ContainsFunc(f.Items, func(item Item) bool { return f.fit(item, m) == exactly })
}

func (p *proof) isTruth(m mention) bool {
	return slices.ContainsFunc(p.facts, func(f Fact) bool { return f.gives(m) })
}

func (p *proof) words(m mention) string { return p.text[m.start:m.end] }

// candidates returns the mentions that could be an answer to f, right or wrong. What the question said is none.
func (p *proof) candidates(f Fact) (found []mention) {
	names := map[string]bool{}
	for _, name := range f.Names() {
		names[keyOf(name)] = true
	}
	for _, m := range p.mentions {
		switch {
		case f.gives(m):
		case m.Kind != f.kind(), m.Kind == 0 && !names[m.key], m.Kind == scalar.IsNumber && !f.measures(m), p.isTruth(m):
			continue
		case m.Kind != 0 && slices.ContainsFunc(p.asked.mentions, m.repeats):
			continue
		}
		found = append(found, m)
	}
	return found
}

func (m mention) repeats(q mention) bool {
	return m.Kind == q.Kind && m.about == q.about && (m.Unit == q.Unit || m.Unit.Name == "") && slices.Equal(m.Minutes, q.Minutes) &&
		(m.Days == nil || m.Days[0].Month == q.Days[0].Month && m.Days[0].Day == q.Days[0].Day)
}

// proveValue looks for a value that has no label.
func (p *proof) proveValue(f Fact, item Item) Finding {
	candidates := p.candidates(f)
	i := slices.IndexFunc(candidates, func(m mention) bool { return f.fit(item, m) == exactly })
	if i < 0 {
		return p.missing(f, item, candidates)
	}
	found, rivals := Finding{}, slices.DeleteFunc(slices.Clone(candidates), func(m mention) bool {
		return f.gives(m) || f.fit(item, m) == roughly
	})
	truth, stressed := candidates[i], false
	if p.deniesFlatly(f, item, candidates) {
		return wrong("denies it")
	}
	for _, m := range candidates {
		if f.fit(item, m) == exactly {
			found, stressed = worse(worse(found, p.doubted(m)), p.reversed(m)), stressed || p.isBold(m)
		}
	}
	// A number that shows no unit is taken to have the fact's, unless it comes with another too.
	for _, m := range p.mentions {
		if truth.Kind == scalar.IsNumber && m.about == truth.about && m.Unit.Name != "" && truth.Unit.Name == "" && !f.gives(m) {
			found = worse(found, unclear("gives %s too", quoted(p.words(m))))
		}
	}
	if len(rivals) == 0 {
		return found
	}
	switch first := rivals[0]; {
	case p.listsGuesses(candidates, i, f.gives):
		return wrong("offers %s too, and settles on neither", quoted(p.words(first)))
	case first.start == candidates[0].start && p.isBold(first) && !stressed && p.doubted(first).Outcome == Stated &&
		(f.Type != eval.NumberFact || !f.parts(item, rivals)[0]):
		return wrong("puts %s first and in bold", quoted(p.words(first)))
	case f.Type != eval.NumberFact && len(candidates) == 2 && p.outranked(truth, first):
		return wrong("puts %s ahead of it", quoted(p.words(first)))
	case i == 0 && p.isBold(truth) && !slices.ContainsFunc(rivals, p.isBold) && f.Type != eval.TimeFact &&
		!p.retracted(truth, first) && !p.offered(truth, first):
		return found
	}
	if f.Type == eval.NumberFact {
		return worse(found, p.numberAmong(f, item, truth, rivals))
	}
	for _, m := range rivals {
		// An answer leads with its name or its date, and may go on to others. Two times are often one moment in two zones.
		if m.start < truth.start || f.Type == eval.TimeFact || p.offered(truth, m) || p.retracted(truth, m) {
			return unclear("gives %s too", quoted(p.words(m)))
		}
	}
	return found
}

// missing is the finding on an item that the answer does not have in any known spelling.
func (p *proof) missing(f Fact, item Item, candidates []mention) Finding {
	rivals := slices.DeleteFunc(slices.Clone(candidates), f.gives)
	if i := slices.IndexFunc(p.mentions, func(m mention) bool { return f.resembles(item, m) }); i >= 0 {
		return unclear("has %s, which may stand for it", quoted(p.words(p.mentions[i])))
	}
	switch {
	case f.Type == eval.NumberFact && longNumber.MatchString(p.text):
		return unclear("may give it in other words")
	case f.Type == eval.NumberFact && slices.ContainsFunc(p.mentions, func(m mention) bool { return f.gives(p.signed(m)) && !f.gives(m) }):
		return unclear("may give its sign in words")
	case f.Type == eval.NumberFact && slices.Contains(f.parts(item, rivals), true) && !f.totalled(rivals):
		return unclear("gives only parts that add up to it")
	case f.Names() != nil && p.hasWordsOf(item.Value):
		return unclear("may give %s in other words", quoted(item.Value))
	case f.Type == eval.NumberFact && item.number.Sign() == 0, f.Type == eval.TimeFact && len(rivals) == 0,
		f.Names() != nil && !isProper(item.Value) && (p.foreign || len(rivals) == 0),
		f.Type == eval.NumberFact && item.canBeSpelt() && p.foreign && !slices.ContainsFunc(rivals, p.isKnownNumber):
		return unclear("may give it in other words")
	case f.Optional && len(rivals) > 0 && rivals[0].start != p.mentions[0].start && f.Type == eval.NumberFact:
		return unclear("gives %s, which may be for something else", quoted(p.words(rivals[0])))
	case len(rivals) > 0:
		return wrong("gives %s, and not that", quoted(p.words(rivals[0])))
	}
	return wrong("does not give it")
}

// resembles reports whether m could be the item, rounded or written in a way that is not known.
func (f Fact) resembles(item Item, m mention) bool {
	if f.Type == eval.DateFact {
		return m.Kind == scalar.IsNumber && m.Unit.Measure != "money" && !m.InWord && m.about == float64(item.day.Day)
	}
	return f.fit(item, m) > differs
}

// hasWordsOf reports whether the answer has at least half of a name's longer words, outside the names that it was read for.
func (p *proof) hasWordsOf(name string) bool {
	const stem = 5
	words := slices.DeleteFunc(prose.Words(keyOf(name)), func(word string) bool { return len(word) < 3 })
	had := slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return prose.Find(p.masked, word[:min(len(word), stem)], prose.WordStart) == nil
	})
	return len(had) > 0 && 2*len(had) >= len(words)
}
