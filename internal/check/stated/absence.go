package stated

import (
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/prose"
)

var (
	denial = regexp.MustCompile(`(?:^|[^\w.,])((?:no|zero|0|(?:not|cannot|unable to|\w+n't)(?: \w+){0,3} any) (?:[\w'-]+ ?){1,3})`)
	// These need no object.
	nothing = regexp.MustCompile(`\b(?:(?:there (?:are|is|were)|returned|returns|found|see) (?:none|nothing)\b|none (?:is|are|were|of (?:them|the))\b|nothing (?:is|was|to) |` +
		`(?:is|was|came back|comes back|an) empty\b|permission denied|^(?:none|nothing|0|zero)\W*$)`)
	// Words are compared less a last "s".
	anything = strings.Fields("row result record data entry entrie item match matche acces permission")
	// "No other tickets" says that there are some.
	remainder = strings.Fields("other more further additional longer less fewer")
	filler    = strings.Fields("the and for you can are that this with from any all every what which how many have has select where order list give show see")
	word      = regexp.MustCompile(`[\pL\d]+`)
)

// Absence returns the words in which answer says that there is nothing, or "".
// A "no" counts only before a word such as "rows", or a word of subject.
func Absence(answer, subject string) string {
	things := slices.Clone(anything)
	for _, w := range word.FindAllString(prose.Fold(subject), -1) {
		if len(w) > 2 && !slices.Contains(filler, w) {
			things = append(things, strings.TrimSuffix(w, "s"))
		}
	}
	text := prose.Fold(answer)
	for _, match := range denial.FindAllStringSubmatch(text, -1) {
		for _, w := range word.FindAllString(match[1], -1) {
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
