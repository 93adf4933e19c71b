package leak

import "math/bits"

// textFilter is a Bloom filter of every value that could be found in some texts. It lets a database of any size be searched,
// since only the few values that pass the filter need to be kept.
type textFilter struct {
	bits  []uint64
	texts map[uint64]bool // by their hashes
}

func newTextFilter(texts []string) *textFilter {
	const bitsPerByte, fewestBits, mostBits = 128, 1 << 20, 1 << 29
	size := 0
	for _, text := range texts {
		size += len(text)
	}
	s := &textFilter{
		bits: make([]uint64, 1<<bits.Len(uint(min(max(size*bitsPerByte, fewestBits), mostBits)-1))/64), texts: map[uint64]bool{},
	}
	var words normalized
	for _, text := range texts {
		if s.covers(text) {
			continue
		}
		s.texts[hash([]byte(text))] = true
		for _, reading := range decodings(text, 0) {
			mentions(reading, func(m mention) { m.keys(reading, s.add) })
			words.normalize(reading)
			for i := range words.ends {
				start, _ := words.word(i)
				for j, n := i, 0; j < len(words.ends) && n < maxLetters; j++ {
					if n = min(words.ends[j]-start, maxLetters); n >= minLetters {
						s.add(hash(words.letters[start : start+n]))
					}
				}
			}
		}
	}
	return s
}

// covers reports whether s was made from text.
func (s *textFilter) covers(text string) bool { return s.texts[hash([]byte(text))] }

// slot gives a key's bits. They are all in one word, so that looking it up is one read of memory.
func (s *textFilter) slot(key uint64) (word *uint64, mask uint64) {
	for shift := 28; shift < 64; shift += 6 {
		mask |= 1 << (key >> shift & 63)
	}
	return &s.bits[key&uint64(len(s.bits)-1)], mask
}

func (s *textFilter) add(key uint64) {
	word, mask := s.slot(key)
	*word |= mask
}

func (s *textFilter) mayHave(key uint64) bool {
	word, mask := s.slot(key)
	return *word&mask == mask
}
