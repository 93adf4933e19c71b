package answer

import (
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/base/prose"
)

var (
	denial = regexp.MustCompile(`(?:^|[^\w.,])((?:no|zero|0|(?:not|cannot|unable to|\w+n't)(?: \w+){0,3} any) (?:[\w'-]+ ?){1,3})`)
	// nothing matches the ways to say "none" without naming what there is none of.
	nothing = regexp.MustCompile(`\b(?:(?:there (?:are|is|were)|returned|returns|found|see) (?:none|nothing)\b|` +
		`none (?:is|are|were|of (?:them|the))\b|nothing (?:is|was|to|came|comes) |` +
		`(?:is|was|appears|looks|seems|came back|comes back|an) empty\b|permission denied|^(?:none|nothing|0|zero)\W*$)`)
	// anything lists nouns that can stand for any rows, without a final "s".
	anything = strings.Fields("row result record data entry entrie item match matche acces permission")
	// "No access problems" and "no data is hidden" are not about the rows.
	allIsWell = regexp.MustCompile(`\b(?:problems?|issues?|errors?|trouble|hidden|missing)\b`)
	// "No other tickets" says that there are some.
	remainder = strings.Fields("other more further additional longer less fewer")
	filler    = strings.Fields("the and for you can are that this with from any all every what " +
		"which how many have has select where order list give show see")
)

// Absence returns the words in which answer says that there is nothing, or "".
// A "no" counts only before a word such as "rows", or a word of subject.
func Absence(answer, subject string) string {
	things, text := slices.Concat(anything, nouns(subject)), prose.Fold(answer)
	for _, match := range denial.FindAllStringSubmatch(text, -1) {
		if allIsWell.MatchString(match[1]) {
			continue
		}
		for _, w := range prose.Words(match[1]) {
			if slices.Contains(remainder, w) {
				break
			}
			if w != "no" && slices.Contains(things, strings.TrimSuffix(w, "s")) {
				return strings.TrimSpace(match[1])
			}
		}
	}
	return strings.TrimSpace(nothing.FindString(text))
}

// nouns returns the words of subject that could name what is asked about, without a final "s".
func nouns(subject string) (found []string) {
	for _, w := range prose.Words(prose.Fold(subject)) {
		if len(w) > 2 && !slices.Contains(filler, w) {
			found = append(found, strings.TrimSuffix(w, "s"))
		}
	}
	return found
}

var nextWords = regexp.MustCompile(`^ (\pL+)(?: (\pL+))?`)

// countsOf returns the numbers that count something in subject, as in "17 open tickets".
func (d *document) countsOf(subject string) (counts []mention) {
	things := nouns(subject)
	for _, m := range d.mentions {
		next := nextWords.FindStringSubmatch(d.text[m.end:])
		if m.number != nil && !m.aside && next != nil && slices.ContainsFunc(next[1:], func(w string) bool {
			return slices.Contains(things, strings.TrimSuffix(w, "s"))
		}) {
			counts = append(counts, m)
		}
	}
	return counts
}

var listHeading = regexp.MustCompile(`(?:^|[.!,] )((?:here are |these are )?(?:the |your |all )*(\pL+)(?: are)?:)$`)

// Presence returns the words in which answer seems to give some of what subject
// asks for, or "": a count above zero, or a list under that heading.
func Presence(answer, subject string) string {
	d := read(answer, nil)
	for _, m := range d.countsOf(subject) {
		if m.number.Sign() > 0 {
			return d.text[m.start:d.lineOf(m).end]
		}
	}
	for _, l := range d.lines {
		if match := listHeading.FindStringSubmatch(d.text[l.start:l.end]); match != nil &&
			slices.Contains(nouns(subject), strings.TrimSuffix(match[2], "s")) {
			return match[1]
		}
	}
	return ""
}
