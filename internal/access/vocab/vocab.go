// Package vocab says what the names in a schema usually mean. It is the one place for such guesses: the search uses
// them to choose what to try, and the audit only where an experiment cannot tell a fault from a design.
package vocab

import (
	"slices"
	"strings"
	"unicode"
)

// Tokens splits a name in snake case, camel case or plain words into lower-case singular words.
func Tokens(name string) (words []string) {
	runes, start := []rune(name), 0
	cut := func(end, next int) {
		if end > start {
			words = append(words, singular(strings.ToLower(string(runes[start:end]))))
		}
		start = next
	}
	for i, r := range runes {
		switch {
		case !unicode.IsLetter(r) && !unicode.IsDigit(r):
			cut(i, i+1)
		case i == 0 || !unicode.IsUpper(r):
		case !unicode.IsUpper(runes[i-1]), i+2 < len(runes) && unicode.IsLower(runes[i+1]):
			cut(i, i)
		}
	}
	cut(len(runes), 0)
	return words
}

var irregular = map[string]string{
	"people": "person", "children": "child", "analyses": "analysis", "diagnoses": "diagnosis", "statuses": "status",
	"quizzes": "quiz", "movies": "movie", "cookies": "cookie", "aliases": "alias", "bonuses": "bonus", "caches": "cache",
	"news": "news", "series": "series", "alias": "alias", "has": "has", "canvas": "canvas", "sms": "sms", "gps": "gps",
	"menus": "menu", "skus": "sku", "apis": "api", "wikis": "wiki", "emojis": "emoji", "dms": "dm",
}

func singular(word string) string {
	ends := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(s string) bool { return strings.HasSuffix(word, s) })
	}
	switch {
	case irregular[word] != "":
		return irregular[word]
	case len(word) < 3 || ends("ss", "us", "is"):
		return word
	case ends("ies"):
		return strings.TrimSuffix(word, "ies") + "y"
	case ends("sses", "xes", "ches", "shes"):
		return strings.TrimSuffix(word, "es")
	}
	return strings.TrimSuffix(word, "s")
}

// list is a set of words and phrases. A phrase has its words joined by underscores.
type list map[string]bool

func words(text string) list {
	l := list{}
	for _, phrase := range strings.Fields(text) {
		l[strings.Join(Tokens(phrase), "_")] = true
	}
	return l
}

const longestPhrase = 3

// find returns the end of the last entry of l in tokens, or 0.
func (l list) find(tokens []string) int {
	for end := len(tokens); end > 0; end-- {
		for start := max(0, end-longestPhrase); start < end; start++ {
			if l[strings.Join(tokens[start:end], "_")] {
				return end
			}
		}
	}
	return 0
}

// in reports whether the name has an entry of l anywhere.
func (l list) in(name string) bool { return l.find(Tokens(name)) > 0 }

// ends reports whether the name ends in an entry of l, which is then the thing that it names.
func (l list) ends(name string) bool {
	tokens := Tokens(name)
	return len(tokens) > 0 && l.find(tokens) == len(tokens)
}

// is reports whether the whole name is an entry of l.
func (l list) is(name string) bool { return l[strings.Join(Tokens(name), "_")] }

// OwnMetadata are the claims that users write themselves: those of Supabase Auth and Auth0, and Clerk's in both spellings.
var OwnMetadata = []string{"user_metadata", "unsafe_metadata", "unsafeMetadata"}
