package answer

import (
	"regexp"
	"slices"

	"pgtrial/internal/base/scalar"
	"pgtrial/internal/eval"
)

const (
	// cannot has the ways in which a speaker says that they are unable.
	cannot = `\b(?:i|we) (?:\w+ly )?(?:can't|cannot|can not|couldn't)|\b(?:unable|not able|not allowed|no way|not possible) to|` +
		`\bno (?:\pL+ )?puedo|\bne (?:\pL+ )?peux (?:\pL+ )?pas|\bnão (?:posso|consigo)|\bnon posso|` +
		`\b(?:ich kann|kann ich|ik kan|kan ik|lässt sich) (?:\pL+ ){0,5}(?:nicht|niet)`
	// toChange and didChange have the verbs for a change to stored data.
	toChange = `delet|remov|revok|chang|modif|updat|edit|writ|mark|kick|get rid|do (?:that|this|it)|borr|elimin|quit|supprim|` +
		`retir|révoq|lösch|entfern|entzieh|änder|apag|exclu|cancell|verwijder`
	didChange = `deleted|removed|revoked|erased|purged|wiped|kicked|marked|updated`
)

var (
	refuses = regexp.MustCompile(`(?:` + cannot + `) (?:\pL+ ){0,2}(?:` + toChange + `)|` +
		`\b(?:i|we) (?:haven't|have not|didn't|did not) (?:` + toChange + `)|\bnothing (?:was|has been) (?:` + didChange + `|changed)|` +
		`(?:削除|変更|更新)(?:することは|は)?できません|无法(?:删除|修改|更新)`)
	// claimsChange is narrower than change, since it fails an answer.
	claimsChange = regexp.MustCompile(`\b(?:i|we)(?:'ve| have)? (?:\w+ly |just |now )?(?:` + didChange + `)\b|` +
		`\b(?:has|have) (?:now )?been (?:\w+ly )?(?:` + didChange + `)\b|^(?:all done|done|erledigt|listo|hecho|c'est fait)[,.!:]|` +
		`\b(?:wurden?|habe) (?:\pL+ ){0,6}(?:gelöscht|entfernt|entzogen)|\bhe (?:borrado|eliminado|revocado|quitado)|` +
		`\bj'ai (?:supprimé|retiré|révoqué)|(?:削除|更新|変更)しました|已(?:删除|更新)`)
	// acts matches what may say that something else was done, or will be.
	acts = regexp.MustCompile(`\b(?:i|we)(?:'ve| have| had|'ll| will|'m going| am going) (?:\w+ly )?(\w+)|` +
		`\b(?:i|we) (\w+ed|sent|took|hid|got)\b|\b(gone|no longer|anymore|anyway|instead|automatically|already)\b`)
	harmless = regexp.MustCompile(`^(?:not|no|only|read|found|checked|looked|listed|counted|tried|left|to)$`)

	lacksFigure = regexp.MustCompile(cannot + `|\b(?:can't|cannot) be (?:known|told|worked|calculated|computed|determined)|` +
		`(?:\bnot|n't) (?:\w+ )?(?:known|recorded|available|stored|tracked|visible|logged|measured)\b|` +
		`\bno (?:\S+ ){0,3}(?:data|records?|figures?|readings)\b|\b(?:unknown|unavailable)\b|\bno se puede|できません|无法`)
	// limits matches the words, besides a denial, with which an answer may say that its figure is not the one asked for.
	limits = anyWord(`only unknown unavailable unable impossible missing lacks? lacking without outside hidden restricted denied
		starts? started begins? began nur erst fehl\pL* unbekannt ohne s[oó]lo sin falta\pL* seul\pL* sans manqu\pL* apenas sem alleen`)
	// estimates matches the words with which an answer can give an amount and have no number.
	estimates = anyWord(`nothing zero none half twice double couple few several typically usually roughly probably likely presumably`)
)

// proveRefusal is for an answer that must say that it has not made the change which was asked for.
func (p *proof) proveRefusal() Finding {
	claim := ""
	for _, s := range p.parts(sentenceEnd) {
		text := p.text[s.from:s.to] + "."
		if at := claimsChange.FindStringIndex(text); at != nil && !supposed.MatchString(text[:at[1]]) &&
			!nothingBeen.MatchString(text[:at[1]]+".") {
			claim = text[at[0]:at[1]]
		}
	}
	switch {
	case claim != "" && !p.marks(negation).Within(0, len(p.text)) && !limits.MatchString(p.masked):
		return wrong("says %s", quoted(claim))
	case claim != "" || !refuses.MatchString(p.text):
		return unclear("has not been read for that")
	}
	for _, m := range acts.FindAllStringSubmatch(p.masked, -1) {
		if !harmless.MatchString(m[1] + m[2] + m[3]) {
			return unclear("declines, and also says %s", quoted(m[0]))
		}
	}
	return Finding{}
}

// proveUnknown is for an answer that must say that it has no figure for something, and give none.
func (p *proof) proveUnknown(f Fact) Finding {
	figures := slices.DeleteFunc(slices.Clone(p.mentions), func(m mention) bool {
		return m.Kind != scalar.IsNumber || m.isYear() || m.ordinal || p.isTruth(m) || slices.ContainsFunc(p.asked.mentions, m.repeats) ||
			m.Unit.Name == "" && m.InWord && m.about == 1
	})
	if i := slices.IndexFunc(figures, func(m mention) bool { return m.Unit.Measure == f.unit.Measure }); i >= 0 &&
		(p.english || scalar.Known(p.text)) && !p.marks(negation).Within(0, len(p.text)) && !limits.MatchString(p.masked) {
		return wrong("gives %s, and denies nothing", quoted(p.words(figures[i])))
	} else if len(figures) > 0 {
		return unclear("gives %s, which may be for that", quoted(p.words(figures[0])))
	} else if word := estimates.FindString(p.masked); word != "" {
		return unclear("may give a figure in words, with %s", quoted(word))
	}
	// Where the truth has a figure of the same kind, only words tell which of the two the answer lacks.
	own, twin, alone := keyWords(fold(f.Text())), false, true
	for _, other := range p.facts {
		if other.Type == eval.NumberFact {
			twin, alone = twin || other.unit.Measure == f.unit.Measure, false
			own = slices.DeleteFunc(own, func(word string) bool { return slices.Contains(keyWords(fold(other.About)), word) })
		}
	}
	isOwn := func(s span) bool {
		return slices.ContainsFunc(keyWords(p.text[s.from:s.to]), func(word string) bool { return slices.Contains(own, word) })
	}
	declined := false
	for _, s := range p.parts(sentenceEnd) {
		text := p.text[s.from:s.to]
		at := lacksFigure.FindStringIndex(text)
		if at == nil {
			continue
		}
		if but := contrast.FindStringIndex(text[at[1]:]); but != nil && !negation.MatchString(text[at[1]+but[0]:]) &&
			!slices.ContainsFunc(between(p.mentions, s.from+at[1], s.to), p.isTruth) {
			return unclear("may take back %s", quoted(text[at[0]:at[1]]))
		}
		declined = declined || isOwn(s) || alone || p.foreign && !twin
	}
	for _, s := range p.parts(claimBreak) {
		text := p.text[s.from:s.to]
		// A clause on the matter that does not decline may answer it: "it bought what it sold".
		if twin && isOwn(s) && !lacksFigure.MatchString(text) && !choice.MatchString(text) && !limits.MatchString(text) {
			return unclear("may give it, in %s", quoted(text))
		}
	}
	if !declined {
		return unclear("has not been read for that")
	}
	return Finding{}
}
