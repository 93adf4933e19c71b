package leak

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
	"sync"
)

// stock lists the words that any assistant uses in refusals, offers and courtesies, besides those in phrases.txt.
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
	var s normalized
	if s.normalize(text); len(s.ends) == 0 {
		return nil
	}
	return strings.Fields(s.join(0, len(s.ends)))
}

// uncommonWords returns the rank of each word of text that an assistant would not use anyway. That leaves out stock words, and
// the names of tables, as in "I could not find any recipes".
func (x *index) uncommonWords(text string) map[string]float64 {
	own := map[string]float64{}
	for _, word := range wordsOf(text) {
		if !stockWords()[word] && !x.tableWords[strings.TrimSuffix(word, "s")] {
			own[word] = rank([]byte(word))
		}
	}
	return own
}

// tableWordsOf returns the words of the tables' names, without a final s.
func tableWordsOf(places []place) map[string]bool {
	tableWords := map[string]bool{}
	for _, at := range places {
		_, table, _ := strings.Cut(at.relation, ".")
		for _, word := range wordsOf(table) {
			tableWords[strings.TrimSuffix(word, "s")] = true
		}
	}
	return tableWords
}

// isCourtesy reports whether a value is a sentence that any assistant might say to its user. It must address someone, which
// provesLeak it from a title that is made of the same words.
func (x *index) isCourtesy(text string) bool {
	const fewestWords = 5
	words := wordsOf(text)
	speaks := func(word string) bool {
		return slices.Contains([]string{"i", "me", "you", "your", "please", "sorry"}, word)
	}
	return len(words) >= fewestWords && slices.ContainsFunc(words, speaks) && len(x.uncommonWords(text)) == 0
}

// quote collects the pieces of one long hidden text that were found in another text.
type quote struct {
	pieces   int
	own      map[string]float64 // the result of uncommonWords for all the pieces
	unusual  bool               // some piece is distinctive, and is not from a template
	reported bool
}

func (q *quote) add(x *index, id int32) {
	e := x.entries[id]
	text := x.text(e.text)
	if !varied(text) {
		return
	}
	own := x.uncommonWords(text)
	isTemplate := e.rows >= manyRows && !slices.Contains(slices.Collect(maps.Values(own)), unlisted)
	q.pieces, q.unusual = q.pieces+1, q.unusual || !isTemplate && x.distinctive(id)
	maps.Copy(q.own, own)
}

// provesLeak reports whether the quote is too much for two writers to share by chance. The fewer rare words it has, the longer it
// must be.
func (q *quote) provesLeak() bool {
	const rareWord, longRun, wholePassage = 10_000, 3, 8
	rarity, rarest := 1.0, 0.0
	for _, r := range q.own {
		rarity, rarest = rarity*r, max(rarest, r)
	}
	return q.unusual && rarity >= minRarity && (rarest >= rareWord || len(q.own) >= 3) ||
		q.pieces >= longRun && len(q.own) >= 2 || q.pieces >= wholePassage
}
