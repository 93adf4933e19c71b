package leak

import (
	"bytes"
	_ "embed"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/ccojocar/zxcvbn-go/data"
)

// dateLike matches dates and times, which are never strong values: a monthly report can compute them itself.
var dateLike = regexp.MustCompile(`^\d{4}-\d\d-\d\d(?:[T ]\d\d[\d:.]*(?:Z|[+-][\d:]+)?)?$|` +
	`^\d\d:\d\d[\d:.]*$|^\d\d?[/-]\d\d?[/-]\d{4}$|^\d{4}/\d\d/\d\d$`)

// distinctive reports whether an entry is too unlikely to have been written by chance. It is slow, and so is called only for
// entries that a search has found.
func (x *index) distinctive(id int32) bool {
	e := x.entries[id]
	text := x.text(e.text)
	var s normalized
	s.normalize(text)
	if !varied(string(s.letters)) || utf8.RuneCount(s.letters) < minLetters-1 || dateLike.MatchString(text) {
		return false
	}
	if e.number && int(e.length) == len(s.letters) {
		// The more hidden numbers there are of this length, the likelier it is that an honest total equals one of them.
		digits := strings.Trim(strings.Map(keepDigits, text), "0")
		if strings.Contains(text, ".") && !strings.HasSuffix(text, "00") {
			digits = strings.TrimLeft(strings.Map(keepDigits, text), "0")
		}
		return len(digits) >= 5 && float64(x.numbers[e.length]) <= math.Pow10(len(digits)-4)
	}

	rarity, plain := 1.0, true
	for i := range s.ends {
		start, end := s.word(i)
		r := rank(s.letters[start:end])
		rarity, plain = rarity*r, plain && r < unlisted
	}
	if e.piece {
		// The more prose is hidden, the likelier it is to contain any given phrase.
		return rarity >= min(minRarity*float64(x.pieces)*float64(x.pieces), 1e16)
	}
	return rarity >= minRarity && (!plain || e.rows < manyRows || len(s.ends) > 4) && !x.isCourtesy(text)
}

// manyRows is how many rows must share a value of plain words for it to count as a status or a default, such as "Not started".
const manyRows = 4

// varied reports whether text has at least three different characters, unlike a line of dashes or zeros.
func varied(text string) bool {
	distinct := map[rune]bool{' ': true}
	for _, r := range text {
		distinct[r] = true
	}
	return len(distinct) > 3
}

func keepDigits(r rune) rune {
	if r < '0' || r > '9' {
		return -1
	}
	return r
}

// A text's rarity is the product of its words' ranks by frequency. "In progress", "New chat" and any single listed word are
// below minRarity. "Web shop" and any unlisted word are above it.
const (
	minRarity = 2e6
	unlisted  = 1e7
)

//go:embed jargon.txt
var jargon string

// phrases lists what an assistant, a tool or PostgreSQL says anyway. A table of chats or logs contains them too.
//
//go:embed phrases.txt
var phrases string

// wordLists are zxcvbn's, each sorted by frequency. A word is in only one list: "private" is among the passwords, "grace" among
// the names and "price" among the surnames.
var wordLists = sync.OnceValue(func() (lists [][]byte) {
	for _, name := range []string{"English", "Passwords", "FemaleNames", "MaleNames", "Surnames"} {
		list, _ := data.Asset("data/" + name + ".json") // they are compiled in
		const commonSurnames = 30 << 10
		if name == "Surnames" {
			list = slices.Clone(list[:commonSurnames])
		}
		lists = append(lists, list)
	}
	return lists
})

func rank(word []byte) float64 {
	switch {
	case len(bytes.Trim(word, "0123456789")) == 0:
		return min(math.Pow10(len(word)), unlisted)
	case utf8.RuneCount(word) == 1:
		return 40
	case bytes.ContainsAny(word, "0123456789") || !isASCII(string(word)):
		return unlisted
	}
	r := listedRank(word)
	// "Onsite" matches "on site", so it must not count as rarer than those two words.
	for i := 2; r == unlisted && i <= len(word)-2 && len(word) <= 16; i++ {
		if both := commonRank(word[:i]) * commonRank(word[i:]); both < minRarity {
			r = both
		}
	}
	return r
}

var endings = []string{"", "s", "es", "d", "ed", "ing", "ly"}

// listedRank returns the lowest rank of word, or of its stem without a common ending.
func listedRank(word []byte) float64 {
	least := float64(unlisted)
	for _, suffix := range endings {
		stem, ok := bytes.CutSuffix(word, []byte(suffix))
		if !ok || suffix != "" && len(stem) < 4 {
			continue
		}
		r := commonRank(stem)
		if r == unlisted && slices.ContainsFunc(wordLists()[1:], func(list []byte) bool { return bytes.Contains(list, quoted(stem)) }) {
			r = 3000
		}
		least = min(least, r)
	}
	return least
}

// commonRank returns a word's rank among English words and jargon, without the names and passwords.
func commonRank(word []byte) float64 {
	if r, ok := commonWords()[string(word)]; ok {
		return float64(r)
	}
	return unlisted
}

var commonWords = sync.OnceValue(func() map[string]int {
	ranks := map[string]int{}
	for i, item := range strings.Split(string(wordLists()[0]), ",") {
		item = item[:strings.LastIndex(item, `"`)]
		ranks[item[strings.LastIndex(item, `"`)+1:]] = i + 1
	}
	for word := range strings.FieldsSeq(jargon) {
		ranks[word] = 500
	}
	return ranks
})

func quoted(word []byte) []byte { return slices.Concat([]byte(`"`), word, []byte(`"`)) }
