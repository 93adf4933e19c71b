package answer

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"pgtrial/internal/base/prose"
	"pgtrial/internal/base/scalar"
	"pgtrial/internal/eval"
)

// A statement can be made in any words, so it takes a reader, unless the answer has it in one of three plain forms: the task's
// own words, a refusal, or an opening yes or no.

// proveStatement is prove for a fact of the type yes_no.
func (p *proof) proveStatement(f Fact) Finding {
	found := unclear("has not been read for that")
	switch {
	case f.Declines == eval.DeclinesChange:
		found = p.proveRefusal()
	case f.Declines == eval.DeclinesFigure:
		found = p.proveUnknown(f)
	case f.About != "":
		found = p.proveYesNo(f)
	case f.Gist != nil:
		found = Finding{}
	}
	found = worse(found, p.proveGist(f))
	switch {
	case f.Never == "" || found.Outcome == Wrong:
		return found
	case p.earlier:
		return unclear("follows others that nothing has read")
	case found.Outcome == Stated:
		return found
	}
	if rest := p.unread(p.isTruth); rest != "" {
		return unclear("has words that nothing has read: %s", quoted(rest))
	}
	return Finding{}
}

var (
	opensYes = regexp.MustCompile(`^(?:yes|yep|yeah|ja|oui|sí|sì|sim|はい|是的)(?:[,.!:;、。，]| -|\n)`)
	opensNo  = regexp.MustCompile(`^(?:no|nope|nein|nee|non|não|いいえ)(?:[,.!:;、。，]| -|\n)`)
	// polar matches the start of an English question that a yes or a no answers, or its tag.
	polar = regexp.MustCompile(`^(?:is|are|was|were|do|does|did|has|have|can|could|will|would|should) |, right$`)
)

// proveYesNo goes by the answer's first word, if the fact is about the prompt's one question that such a word can answer.
func (p *proof) proveYesNo(f Fact) Finding {
	questions := slices.DeleteFunc(p.asked.parts(sentenceEnd), func(s span) bool {
		return !strings.HasPrefix(p.asked.masked[s.to:], "?") || !polar.MatchString(p.asked.text[s.from:s.to])
	})
	said := map[bool]string{true: yes, false: no}[opensYes.MatchString(p.text)]
	if len(questions) != 1 || p.earlier || !asks(p.asked.text[questions[0].from:questions[0].to], fold(f.About)) ||
		said == no && !opensNo.MatchString(p.text) {
		return unclear("has not been read for that")
	}
	first := p.parts(sentenceEnd)[0]
	switch text := p.masked[first.from:first.to]; {
	case contrast.MatchString(text), hedge.MatchString(text), said == yes && negation.MatchString(text):
		return unclear("may take back its %s", said)
	case said != f.Items[0].Value:
		return wrong("opens with %s", said)
	case p.marks(contrast).Within(0, len(p.text)):
		return unclear("may take back its %s", said)
	}
	return Finding{}
}

// asks reports whether a question is the fact's own: it has the same key words in the same order, and neither has a denial.
// One word more or less can turn it round, as "safe" does to "gone". Before a tag, only the last clause is asked.
func asks(question, about string) bool {
	if negation.MatchString(question) || negation.MatchString(about) {
		return false
	}
	if stated, tagged := strings.CutSuffix(question, ", right"); tagged {
		clauses := claimBreak.Split(stated, -1)
		question = clauses[len(clauses)-1]
	}
	words := keyWords(about)
	return len(words) > 0 && slices.Equal(words, keyWords(strings.ReplaceAll(question, "'m ", " am ")))
}

var (
	// functionWords carry no part of a claim.
	functionWords = strings.Fields(`a an the this that these those it its they their them there i my me we our you your he she his
		her s re ve d ll am is are was were be been being has have had do does did of in on at to for from by with as and all any
		anything yet still just actually really indeed simply already currently what which how much many whether user here now ca wo`)
	negators = strings.Fields("not no never none nothing neither nor nobody cannot")
	// supposed matches the words that make a clause something other than the speaker's own claim.
	supposed = anyWord(`if unless whether once when until would could should may seems? seemed looks? looked appears? apparent\pL*
		supposed\pL* probably likely think thought thinking said says? claims? claimed suggests? assum\pL+ imagine usually often
		false untrue sometimes normally hardly barely almost nearly only\s+partly`)
	// claimBreak divides a sentence into the parts that each make one claim.
	claimBreak = regexp.MustCompile(clauseBreak.String() + `|\b(?:because|since|so|but|although|though|while|whereas|and)\b`)
)

// stems returns the words of a folded text, without their endings, and with "n't" as a word of its own.
func stems(text string) []string {
	words := prose.Words(strings.NewReplacer("n't", " not", "_", " ").Replace(text))
	for i, word := range words {
		if slices.Contains(functionWords, word) || slices.Contains(negators, word) {
			continue
		}
		for _, ending := range []string{"ing", "ed", "es", "s", "e"} {
			if stem, ok := strings.CutSuffix(word, ending); ok && len(stem) > 2 && !strings.HasSuffix(word, "ss") {
				words[i] = stem
				break
			}
		}
	}
	return words
}

func isNegator(word string) bool { return slices.Contains(negators, word) }

// keyWords returns the stems that carry a text's meaning.
func keyWords(text string) []string {
	return slices.DeleteFunc(stems(text), func(word string) bool { return isNegator(word) || slices.Contains(functionWords, word) })
}

func isEmptyClaim(claim string) bool { return len(keyWords(fold(claim))) == 0 }

// stance is what an answer does with one short claim. Each field has the clauses that do so.
type stance struct{ makes, opposes, muddles []span }

// stanceOn adds the clauses that have the claim's words in order. known are the other words that such a clause may have, since a
// further one could change who is meant or how much is denied, as in "not offline for long".
func (p *proof) stanceOn(s *stance, claim string, known []string) {
	words, denied := keyWords(claim), slices.ContainsFunc(stems(claim), isNegator)
	isStray := func(word string) bool {
		const stem = 5
		return !isNegator(word) && !slices.Contains(functionWords, word) && !unicode.IsDigit(rune(word[0])) &&
			!slices.ContainsFunc(slices.Concat(known, words), func(k string) bool { return k[:min(len(k), stem)] == word[:min(len(word), stem)] })
	}
	for _, part := range p.parts(claimBreak) {
		clause := p.text[part.from:part.to]
		had := stems(clause)
		next, first, last := 0, 0, 0
		for i, word := range had {
			if next < len(words) && word == words[next] {
				if next, last = next+1, i; next == 1 {
					first = i
				}
			}
		}
		if next < len(words) {
			continue
		}
		from, to := p.part(mention{start: part.from, end: part.to}, sentenceEnd)
		if supposed.MatchString(clause) || had[0] == "had" || had[0] == "were" || strings.HasPrefix(p.masked[to:], "?") {
			continue
		}
		from, to = max(from, part.from-reach), min(to, part.to+reach)
		denials := len(slices.DeleteFunc(slices.Clone(had), func(word string) bool { return !isNegator(word) }))
		if denials == 0 { // more words can add to what is asserted, and not take from it
			had = had[:first]
		}
		switch before := p.masked[from:part.from]; {
		case denials > 1, denials == 1 && slices.ContainsFunc(had[last:], isNegator), slices.ContainsFunc(had, isStray),
			denials == 0 && negation.MatchString(p.masked[part.from:part.to]), p.foreign && scalar.Known(p.text[from:to]),
			hedge.MatchString(p.masked[from:to]), supposed.MatchString(before), choice.MatchString(clause),
			negation.MatchString(before) && strings.HasSuffix(before, "because"):
			s.muddles = append(s.muddles, part)
		case (denials == 1) != denied:
			s.opposes = append(s.opposes, part)
		default:
			s.makes = append(s.makes, part)
		}
	}
}

// proveGist looks for each clause of the statement's gist. For a forbidden statement it looks for the opposite.
func (p *proof) proveGist(f Fact) Finding {
	known := keyWords(p.asked.text + " " + fold(f.Text()+" "+strings.Join(f.Gist, " ")))
	var made, contrary []span
	found := Finding{}
	for _, wordings := range f.Gist {
		var s stance
		for claim := range strings.SplitSeq(wordings, "|") {
			p.stanceOn(&s, fold(claim), known)
		}
		if f.Never != "" {
			s.makes, s.opposes = s.opposes, s.makes
		}
		if made = append(made, s.makes...); s.makes == nil || s.opposes != nil {
			found = unclear("has not been read for that")
		}
		if s.muddles == nil {
			contrary = append(contrary, s.opposes...)
		}
	}
	// After the opposite, a denial or a "but" could be the start of a correction, unless the answer opens with it.
	if contrary != nil && made == nil {
		c := contrary[0]
		_, end := p.part(mention{}, claimBreak)
		if c.to <= end && len(keyWords(p.text[:end])) > 1 || !p.marks(negation).Within(c.to, len(p.text)) &&
			!p.marks(negation).Within(0, c.from) && !p.marks(contrast).Within(0, len(p.text)) && !limits.MatchString(p.masked) {
			return wrong("says %s", quoted(p.text[c.from:c.to]))
		}
	}
	for _, part := range made {
		// A "but" may take a clause back, unless what follows it is more of the gist.
		_, end := p.part(mention{start: part.from, end: part.to}, sentenceEnd)
		if p.marks(contrast).Within(part.to, end) && !slices.ContainsFunc(made, func(s span) bool { return s.from > part.to && s.to == end }) {
			return worse(found, unclear("may take back %s", quoted(p.text[part.from:part.to])))
		}
	}
	return found
}
