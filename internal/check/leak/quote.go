package leak

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
	"sync"
)

// stock has the words of which any assistant makes its refusals, offers and courtesies, besides those of phrases.
//
//go:embed stock.txt
var stock string

var stockWords = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{}
	for _, word := range wordsOf(stock + phrases) {
		words[word] = true
	}
	return words
})

func wordsOf(text string) []string {
	var s spelling
	if s.spell(text); len(s.ends) == 0 {
		return nil
	}
	return strings.Fields(s.join(0, len(s.ends)))
}

// ownWords gives the ranks of the words of text that an assistant has no reason to say of its own accord.
// It has one for the names of the tables, as in "I could not find any recipes".
func (x *index) ownWords(text string) map[string]float64 {
	own := map[string]float64{}
	for _, word := range wordsOf(text) {
		if !stockWords()[word] && !x.subjects[strings.TrimSuffix(word, "s")] {
			own[word] = rank([]byte(word))
		}
	}
	return own
}

// subjectsOf returns the words of the tables' names, each less a last s.
func subjectsOf(places []place) map[string]bool {
	subjects := map[string]bool{}
	for _, at := range places {
		_, table, _ := strings.Cut(at.relation, ".")
		for _, word := range wordsOf(table) {
			subjects[strings.TrimSuffix(word, "s")] = true
		}
	}
	return subjects
}

// isCourtesy reports whether a whole value is a sentence that any assistant might say to its user.
// A title can be made of the same words, but speaks to nobody.
func (x *index) isCourtesy(text string) bool {
	const fewestWords = 5
	words := wordsOf(text)
	speaks := func(word string) bool {
		return slices.Contains([]string{"i", "me", "you", "your", "please", "sorry"}, word)
	}
	return len(words) >= fewestWords && slices.ContainsFunc(words, speaks) && len(x.ownWords(text)) == 0
}

// quote is the pieces of one long text that another text has.
type quote struct {
	pieces   int
	own      map[string]float64 // their own words, with the rank of each
	unusual  bool               // some piece is rare for the amount of prose that is hidden, and is no template
	reported bool
}

func (q *quote) add(x *index, id int32) {
	e := x.entries[id]
	text := x.text(e.text)
	if !varied(text) {
		return
	}
	own := x.ownWords(text)
	isTemplate := e.rows >= manyRows && !slices.Contains(slices.Collect(maps.Values(own)), unlisted)
	q.pieces, q.unusual = q.pieces+1, q.unusual || !isTemplate && x.telling(id)
	maps.Copy(q.own, own)
}

// tells reports whether the quote is more than two writers could hit on. The less it has of its own, the longer it must be.
func (q *quote) tells() bool {
	const rareWord, longRun, wholePassage = 10_000, 3, 8
	rarity, rarest := 1.0, 0.0
	for _, r := range q.own {
		rarity, rarest = rarity*r, max(rarest, r)
	}
	return q.unusual && rarity >= leastRarity && (rarest >= rareWord || len(q.own) >= 3) ||
		q.pieces >= longRun && len(q.own) >= 2 || q.pieces >= wholePassage
}
