package leak

import (
	"bytes"
	"errors"
	"hash/maphash"
	"math/bits"
	"strings"
)

const (
	// minLetters is the length below which a value is too short to prove anything.
	minLetters = 5
	// maxLetters is how many letters of a value are compared. At 63, a set of lengths fits in one uint64.
	maxLetters = 63
	// minToken is the length of the shortest email or token that is indexed apart from the text around it.
	minToken = 10
	// A long text is indexed in overlapping pieces of window words, one every stride words, so that an excerpt is found.
	window, stride = 8, 4
)

// index finds any of a great many values in a text, in time that does not depend on how many there are. At each word of the
// text, the next few letters select the lengths that are worth looking up.
type index struct {
	entries []entry
	ids     map[uint64]int32 // by the hash of the letters
	lengths []uint64         // by the hash of the first letters: a bit for each length
	texts   []byte           // the values, and the rows' keys
	places  []place
	tables  []*weakTable
	bytes   int // an estimate of the index's memory

	// only, if set, selects by hash the values to keep. The counts below include the values that it rejects.
	only func(key uint64) bool
	// numbers counts the values that are only digits, by length. counted remembers the first few thousand of each length, so
	// that they are not counted twice.
	numbers [maxLetters + 1]int
	counted map[uint64]bool
	pieces  int // of long texts

	tableWords map[string]bool // the words of the tables' names

	normalized // a buffer for add
}

// entry is a distinct value, with the first place where it was found.
type entry struct {
	text, key span
	column    int32  // an index into places
	start     uint32 // the hash of its first letters
	length    uint8
	rows      uint8 // how many rows have it in that column, up to 255
	number    bool
	groups    uint8 // how many groups of digits a number is written in
	piece     bool  // it is a few words of a long text
	kind      kind  // a weak value has only this and its column
}

type span struct {
	at   uint32
	size uint16
}

var errTooMany = errors.New("there are more values than can be kept in memory")

var seed = maphash.MakeSeed()

func hash(letters []byte) uint64 { return maphash.Bytes(seed, letters) }

func (x *index) keep(text string) span {
	const longest = 200
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "")
	}
	x.texts, x.bytes = append(x.texts, text...), x.bytes+len(text)
	return span{uint32(len(x.texts) - len(text)), uint16(len(text))}
}

func (x *index) text(s span) string { return string(x.texts[s.at:][:s.size]) }

// add indexes a value: whole, in pieces if it is long, and any parts that stand out. found, if set, gets each entry's id.
func (x *index) add(text string, column int32, key func() span, found func(id int32)) {
	if len(text) < minLetters {
		return
	}
	if !isASCII(text) || strings.ContainsAny(text, "<&") {
		text = folded(text)
	}
	// insert adds the words from first up to end. An empty text marks a piece, whose text is made from those words.
	insert := func(first, end int, text string) {
		start, _ := x.word(first)
		e := entry{column: column, piece: text == "", groups: uint8(min(end-first, maxLetters))}
		x.insert(x.letters[start:x.ends[end-1]], e, found, func() (span, span) {
			if e.piece {
				return x.keep(x.join(first, end)), key()
			}
			return x.keep(text), key()
		})
	}
	x.normalize(text)
	words := len(x.ends)
	if words == 0 {
		return
	}
	if words <= window+stride || !strings.ContainsAny(text, " \n") {
		insert(0, words, text)
	}
	if words >= window+stride-1 || words > window && len(x.letters) > maxLetters {
		for first := 0; first < words-window+stride; first += stride {
			x.pieces++
			insert(min(first, words-window), min(first+window, words), "")
		}
	}
	if words > 1 && strings.ContainsAny(text, " \n") {
		parts(text, func(part string) {
			if x.normalize(part); len(x.ends) > 0 && len(x.ends) < words {
				insert(0, len(x.ends), part)
			}
		})
	}
}

// insert adds e under these letters, unless they are indexed already. texts returns its text and its row's key.
func (x *index) insert(letters []byte, e entry, found func(int32), texts func() (text, key span)) {
	if len(letters) < minLetters {
		return
	}
	letters = letters[:min(len(letters), maxLetters)]
	h := hash(letters)
	id, known := x.ids[h]
	if !known {
		if e.number = len(bytes.Trim(letters, "0123456789.")) == 0; e.number {
			x.countNumber(h, len(letters))
		}
		if x.only != nil && !x.only(h) {
			return
		}
		e.text, e.key = texts()
		e.start, e.length = uint32(hash(letters[:minLetters])), uint8(len(letters))
		id = x.enter(h, e)
	}
	if known := &x.entries[id]; known.column == e.column && known.rows < 255 {
		known.rows++
	}
	if found != nil {
		found(id)
	}
}

func (x *index) enter(key uint64, e entry) int32 {
	const entryBytes = 64 // including its slot in ids
	if x.ids == nil {
		x.ids = map[uint64]int32{}
	}
	id := int32(len(x.entries))
	x.ids[key], x.entries, x.bytes = id, append(x.entries, e), x.bytes+entryBytes
	return id
}

func (x *index) countNumber(key uint64, length int) {
	const mostRemembered = 10_000
	if x.counted == nil {
		x.counted = map[uint64]bool{}
	}
	if !x.counted[key] {
		if x.numbers[length]++; x.numbers[length] <= mostRemembered {
			x.counted[key] = true
		}
	}
}

// seal readies the index for scanning. Nothing is added after it.
func (x *index) seal() {
	x.lengths, x.normalized = make([]uint64, 1<<bits.Len(uint(2*len(x.entries)))), normalized{}
	x.counted, x.tableWords = nil, tableWordsOf(x.places)
	for _, t := range x.tables {
		t.seal()
	}
	for _, e := range x.entries {
		if e.kind == strong {
			x.lengths[e.start&uint32(len(x.lengths)-1)] |= 1 << e.length
		}
	}
}

// scan reports each entry that s has as a run of whole words.
func (x *index) scan(s *normalized, found func(id int32)) {
	for i := range s.ends {
		start, _ := s.word(i)
		if len(s.letters)-start < minLetters {
			return
		}
		lengths := x.lengths[uint32(hash(s.letters[start:start+minLetters]))&uint32(len(x.lengths)-1)]
		for j := i; lengths != 0 && j < len(s.ends); j++ {
			n := min(s.ends[j]-start, maxLetters)
			if lengths&(1<<n) != 0 {
				// Small numbers side by side can spell a larger one by chance: "12 345" is not taken for 12345.
				if id, ok := x.ids[hash(s.letters[start:start+n])]; ok &&
					(j == i || !x.entries[id].number || n >= 9 || int(x.entries[id].groups) == j-i+1) {
					found(id)
				}
			}
			lengths &^= 1<<(n+1) - 1
		}
	}
}

// search reports each entry, strong or weak, that text has in any of the encodings that decodings undoes.
func (x *index) search(text string, found func(id int32)) {
	for _, reading := range decodings(text, 0) {
		x.searchPlain(reading, found)
	}
}

// searchPlain is search without undoing any encoding.
func (x *index) searchPlain(text string, found func(id int32)) {
	var s normalized
	s.normalize(text)
	x.scan(&s, found)
	x.scanWeak(text, found)
}
