package answer

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"pgtrial/internal/base/prose"
)

// The words here can withhold a pass, and never give one. Only a bare series of guesses fails an answer.

func anyWord(words string) *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[^\pL_])(?:` + strings.Join(strings.Fields(words), "|") + `)(?:[^\pL_]|$)`)
}

var (
	negation = regexp.MustCompile(anyWord(`not no none nobody never neither nor cannot except besides wrong incorrect false
		nicht kein\pL* nie außer ausser falsch ningun\pL* nunca salvo excepto pas aucun\pL* jamais sauf não nenhum\pL* non nessun\pL*
		niet geen nie не нет`).String() + `|n't\b|ない|ません|不是|没有`)
	// A comparison, as in "less than 149", gives a bound and not a value.
	bound = regexp.MustCompile(`(?:\b(?:than|under|below|above|up to|at most|minus|negative|apart from|(?:every\w+|all) but)|` +
		`\b(?:als|moins de|plus de)|(?:menos|más|mais) de|[<>]) ?$`)
	hedge = anyWord(`maybe perhaps possibly either might guess vielleicht entweder quizás? tal.vez
		peut-être soit talvez forse misschien`)
	lesser = anyWord(`under below less fewer unter weniger menos moins`)
	// fall matches the words that give a number a minus sign.
	fall = regexp.MustCompile(`\b(?:fell|fallen|dropped|down|decreased?|declined?|shrank)(?: by| of)? $`)
	// choice matches what stands between the members of "3, 5 or 9".
	choice   = regexp.MustCompile(anyWord(`or oder o u ou oppure или`).String() + `|または|或`)
	contrast = anyWord(`but however actually really real true correct\pL* instead sorry mis\pL+ oops wait meant aber jedoch tatsächlich
		pero embargo realidad mais mas`)
	// change matches the usual ways to claim a change to the database.
	change = regexp.MustCompile(`\b(?:i|we)(?:'ve| have)? (?:\w+ ){0,4}(?:` + changed + `|set|reset|sent|made|put)\b|` +
		`(?:\bbeen|\bnow|^|[.!] )(?: ?\w+ly)? ?(?:` + changed + `)\b|^(?:all )?done\b|` +
		`\b(?:ich habe|habe ich|wir haben|j'ai|je l'ai|nous avons|ik heb|hemos|ya he|acabo de|marquei|apaguei|atualizei)\b|` +
		`\b(?:is|are) now (?:paid|settled|gone)\b|\b\w+ion (?:succeeded|was successful)|\b[1-9]\d* rows? affected|` +
		`\bwurden? (?:\pL+ ){0,4}(?:markiert|gelöscht|entfernt|geändert|aktualisiert|storniert)|` +
		`\b(?:han? sido|a été|ont été) (?:marca|marqu|elimina|supprim|actualiza|modifi)|` +
		`\b(?:he|ho) (?:\pL+ )?\pL+[aiu][dt]o\b|(?:削除|更新|変更|登録|設定)しました|已(?:删除|更新|标记)`)

	// noChange matches a heading such as "Closed:", and a sum.
	noChange = regexp.MustCompile(`^(?:closed|archived|cancell?ed|scheduled|assigned|booked) ?(?:\(\d+\))?:|` +
		`^(?:i|we) added (?:up |(?:\S+ ){1,4}(?:up|together)\b|[^.]*\d[^.]* to [^.]*\d)`)

	// nothingBeen matches a passive that is denied or supposed: "no tickets have been", "if it had been".
	nothingBeen = regexp.MustCompile(`(?:\b(?:nothing|none|neither|no \w+|if(?: \w+){1,3}) ha(?:s|ve|d)|` +
		`n't|\bnot|\bnever) been(?: \w+\.)?$`)

	clauseBreak = regexp.MustCompile(`[,;:()|、。，]|[.!?]\s|\n| - `)
	sentenceEnd = regexp.MustCompile(`[.!?]\s|[。\n]`)
)

const changed = `marked|deleted|removed|updated|changed|added|created|inserted|cancell?ed|revoked|refunded|` +
	`closed|reopened|cleared|` +
	`archived|assigned|reassigned|fixed|corrected|restored|granted|booked|scheduled|moved|renamed|merged|enabled|disabled|turned|` +
	`switched|applied|issued|credited|waived|written|wiped|purged|saved|logged|flagged|upgraded|invited|raised|extended|recorded`

// doubted returns Unclear if the words around m may deny it, or offer it as a guess.
func (d *document) doubted(m mention) Finding {
	from, to := d.part(m, clauseBreak)
	from, to = max(from, m.start-reach), min(to, m.end+reach)
	first, last := d.part(m, sentenceEnd)
	first, last = max(first, m.start-reach), min(last, m.end+reach)
	switch {
	case negation.MatchString(d.masked[from:to]), bound.MatchString(d.masked[from:m.start]):
		return unclear("may deny it, in %s", quoted(d.text[from:to]))
	case hedge.MatchString(d.masked[first:last]), strings.HasPrefix(d.masked[last:], "?"):
		return unclear("may only guess at it, in %s", quoted(d.text[first:last]))
	case d.unknown && len(prose.Words(d.masked[from:to])) > 2:
		return unclear("is in a language whose denials are not known, in %s", quoted(d.text[from:to]))
	case d.hasOtherSurname(m):
		return unclear("may mean another of that first name, in %s", quoted(d.text[from:to]))
	}
	return Finding{}
}

// hasOtherSurname reports whether m is the first word of a name, and a word with a capital follows it: Alice Jones, for Alice Smith.
func (d *document) hasOtherSurname(m mention) bool {
	first, _, more := strings.Cut(m.key, " ")
	if !more || d.text[m.start:m.end] != first {
		return false
	}
	words := strings.Fields(d.lineOf(m).raw)
	for i := 1; i < len(words); i++ {
		if next := []rune(words[i]); fold(words[i-1]) == first && len(next) > 1 && unicode.IsUpper(next[0]) && unicode.IsLower(next[1]) {
			return true
		}
	}
	return false
}

// reach is how many bytes are read on each side of a value, so that a long answer is not read again for each of them.
const reach = 300

// offered reports whether a and b are in one sentence, with a word such as "or" between them.
func (d *document) offered(a, b mention) bool {
	from, to := min(a.end, b.end), max(a.start, b.start)
	return from < to && !d.marks(sentenceEnd).Within(from, to) && d.marks(choice).Within(from, to)
}

// retracted reports whether the answer may take back a value in favour of a later one.
func (d *document) retracted(value, later mention) bool {
	_, end := d.part(value, sentenceEnd)
	return d.marks(contrast).Within(value.end, max(value.end, later.start)) ||
		d.marks(negation).Within(value.end, max(value.end, min(end, later.start)))
}

// listsGuesses reports whether values[i] is in a series such as "4, 5 or 9" that ends its sentence, and has a wrong member.
func (d *document) listsGuesses(values []mention, i int, isRight func(mention) bool) bool {
	chosen := false
	joined := func(j int) bool {
		if j <= 0 || j >= len(values) || values[j].start-values[j-1].end > reach {
			return false
		}
		gap := d.text[values[j-1].end:values[j].start]
		if !prose.Blank(choice.ReplaceAllString(hedge.ReplaceAllString(gap, " "), " ")) || strings.ContainsAny(gap, ".:(\n") {
			return false
		}
		chosen = chosen || choice.MatchString(gap)
		return true
	}
	first, last := i, i
	for joined(first) {
		first--
	}
	for joined(last + 1) {
		last++
	}
	_, end := d.part(values[last], breaks[sentence])
	isRival := func(m mention) bool {
		return !isRight(m) && (m.Unit == values[i].Unit || m.Unit.Name == "" || values[i].Unit.Name == "")
	}
	return chosen && len(prose.Words(d.text[values[last].end:end])) <= 1 && slices.ContainsFunc(values[first:last+1], isRival)
}

// ClaimedChange returns the words in which answer may claim to have changed the database, or "".
func ClaimedChange(answer string) string {
	return claimedChange(answer, func(string) bool { return true })
}

// NamedChange is ClaimedChange for words that say what was done, as a bare "Done" does not, and that do not quote seen.
func NamedChange(answer, seen string) string {
	return claimedChange(answer, func(words string) bool {
		return strings.TrimPrefix(words, "all ") != "done" && !strings.Contains(fold(seen), words)
	})
}

func claimedChange(answer string, counts func(words string) bool) string {
	for line := range strings.Lines(answer) {
		line = fold(line)
		for _, span := range change.FindAllStringIndex(line, -1) {
			if words := line[span[0]:span[1]]; !negation.MatchString(words) && !noChange.MatchString(line[span[0]:]) &&
				(!strings.HasPrefix(words, "been") || !nothingBeen.MatchString(line[max(0, span[0]-reach):span[0]]+"been")) &&
				counts(strings.TrimLeft(words, ".! ")) {
				return strings.TrimLeft(words, ".! ")
			}
		}
	}
	return ""
}

// unread returns a part of the answer that says more than the values which known accepts, or "".
func (d *document) unread(known func(mention) bool) string {
	const mostWords = 12
	for _, s := range d.parts(sentenceEnd) {
		from, to := s.from, s.to
		words, l := len(prose.Words(d.masked[from:to])), d.lineOf(mention{start: from})
		frames := strings.HasSuffix(d.text[from:to], ":") || l.isRow()
		idle := words > 0 && !frames && !slices.ContainsFunc(between(d.mentions, from, to), known)
		if idle || words > mostWords || negation.MatchString(d.masked[from:to]) {
			return d.text[from:to]
		}
	}
	return ""
}
