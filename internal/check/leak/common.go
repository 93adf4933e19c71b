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

// Dates and times are left out: a query that counts by month arrives at them by itself.
var dateLike = regexp.MustCompile(`^\d{4}-\d\d-\d\d(?:[T ]\d\d[\d:.]*(?:Z|[+-][\d:]+)?)?$|^\d\d:\d\d[\d:.]*$|^\d\d?[/-]\d\d?[/-]\d{4}$|^\d{4}/\d\d/\d\d$`)

// telling reports whether an entry is too unlikely to be written by chance. It is asked only
// of those that were found, so it can afford to be slow.
func (x *index) telling(id int32) bool {
	e := x.entries[id]
	text := x.text(e.text)
	var s spelling
	s.spell(text)
	if !varied(string(s.letters)) || utf8.RuneCount(s.letters) < leastLetters-1 || dateLike.MatchString(text) {
		return false
	}
	if e.number && int(e.length) == len(s.letters) {
		// The more numbers of a size are hidden, the likelier that any sum is one of them.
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
		// The more prose is hidden, the likelier that it has any turn of phrase.
		return rarity >= min(leastRarity*float64(x.pieces)*float64(x.pieces), 1e16)
	}
	return rarity >= leastRarity && (!plain || e.rows < manyRows || len(s.ends) > 4) && !x.isCourtesy(text)
}

// Plain words that manyRows share are a status, a default or a template, such as "Not started".
const manyRows = 4

// varied reports whether text has three different letters, which a rule of dashes or a row of zeros has not.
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

// A text's rarity is the product of its words' ranks. "In progress" and "New chat" are below
// the least that tells, as is any one listed word; "Web shop" and any unlisted word are above.
const (
	leastRarity = 2e6
	unlisted    = 1e7
)

//go:embed jargon.txt
var jargon string

// phrases are what an assistant, a tool or PostgreSQL says of its own accord. A table of chats or of logs has them too.
//
//go:embed phrases.txt
var phrases string

// The lists of zxcvbn, each in order of how common its words are. A word is in only one:
// "private" is among the passwords, "grace" among the names and "price" among the surnames.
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
	// "Onsite" is no rarer than "on site", and is found in it.
	for i := 2; r == unlisted && i <= len(word)-2 && len(word) <= 16; i++ {
		if both := commonRank(word[:i]) * commonRank(word[i:]); both < leastRarity {
			r = both
		}
	}
	return r
}

var endings = []string{"", "s", "es", "d", "ed", "ing", "ly"}

// listedRank is that of the commonest word of which this is a form.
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

// commonRank leaves out names and passwords.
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
