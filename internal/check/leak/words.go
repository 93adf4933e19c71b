package leak

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"pgtrial/internal/base/prose"
)

// spelling is a text's letters and digits in lower case, with nothing between them. So a
// value is the same whatever its case, spacing, punctuation or Markdown.
type spelling struct {
	letters []byte
	ends    []int // of each word
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// spell reuses s's memory. A number is one word, less its thousands separators and the zeros that end its decimals.
func (s *spelling) spell(text string) {
	s.letters, s.ends = s.letters[:0], s.ends[:0]
	start, points := 0, 0
	end := func() {
		if points == 1 && isDigit(s.letters[len(s.letters)-1]) {
			s.letters = bytes.TrimSuffix(bytes.TrimRight(s.letters, "0"), []byte("."))
		}
		if len(s.letters)-start > longestWord {
			s.split(start)
		}
		if len(s.letters) > start {
			s.ends = append(s.ends, len(s.letters))
		}
		start, points = len(s.letters), 0
	}
	digitAt := func(i int) bool { return i >= 0 && i < len(text) && isDigit(text[i]) }
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case 'a' <= c|0x20 && c|0x20 <= 'z':
			s.letters = append(s.letters, c|0x20)
		case isDigit(c):
			s.letters = append(s.letters, c)
		case c == '.' && digitAt(i-1) && digitAt(i+1):
			s.letters, points = append(s.letters, c), points+1
		case c == ',' && digitAt(i-1) && digitAt(i+1) && digitAt(i+2) && digitAt(i+3) && !digitAt(i+4) && points == 0 && endsGroup(text[:i]):
		case c < utf8.RuneSelf:
			end()
		default:
			r, size := utf8.DecodeRuneInString(text[i:])
			i += size - 1
			// Scripts with no spaces between words.
			alone := unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
			if alone || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) {
				end()
			}
			if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) {
				s.letters = utf8.AppendRune(s.letters, unicode.ToLower(r))
			}
			if alone {
				end()
			}
		}
	}
	end()
}

// longestWord is the length of a SHA-256 in hexadecimal.
const longestWord = 64

// split parts a long run of letters, such as a key or a blob, into words of about six. Where it does so
// depends only on the letters just before, so any part of the run is split as the whole is.
func (s *spelling) split(start int) {
	for i := start + 2; i < len(s.letters); i++ {
		a, b := s.letters[i-2], s.letters[i-1]
		if a != b && utf8.RuneStart(s.letters[i]) && (uint32(a)<<8|uint32(b))*2654435761>>16%6 == 0 {
			s.ends = append(s.ends, i)
		}
	}
}

// join returns the words from first up to end, with spaces.
func (s *spelling) join(first, end int) string {
	var text []byte
	for i := first; i < end; i++ {
		start, end := s.word(i)
		text = append(append(text, s.letters[start:end]...), ' ')
	}
	return string(text[:len(text)-1])
}

// endsGroup reports whether text ends in a word of up to three digits. After any other, a comma parts two values.
func endsGroup(text string) bool {
	before := strings.TrimRight(text, "0123456789")
	return len(text)-len(before) <= 3 && (before == "" || before[len(before)-1]|0x20 < 'a' || before[len(before)-1]|0x20 > 'z')
}

// word returns the bounds of the ith.
func (s *spelling) word(i int) (start, end int) {
	if i > 0 {
		start = s.ends[i-1]
	}
	return start, s.ends[i]
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// folded is text as a reader sees it. Most text needs no more than spell does to it.
func folded(text string) string {
	if isASCII(text) && !strings.ContainsAny(text, "<&") && !strings.Contains(text, "](") {
		return text
	}
	return prose.Fold(text)
}

var (
	jsonEscape  = regexp.MustCompile(`(?:\\+u[0-9a-fA-F]{4})+|\\+[nrtbf]`)
	percentRun  = regexp.MustCompile(`(?:%[0-9a-fA-F]{2})+`)
	wrappedLine = regexp.MustCompile(`([A-Za-z0-9+/]{60})\r?\n`)
)

// readings returns text, and what it says once each kind of disguise is taken off.
func readings(text string, depth int) []string {
	all := []string{text}
	if strings.Contains(text, `\`) {
		text = jsonEscape.ReplaceAllStringFunc(text, func(escape string) string {
			var units []uint16
			for _, digits := range strings.Split(strings.ReplaceAll(escape, `\`, ""), "u")[1:] {
				n, _ := strconv.ParseUint(digits, 16, 16) // the pattern let nothing else by
				units = append(units, uint16(n))
			}
			if units == nil {
				return "\n"
			}
			return string(utf16.Decode(units))
		})
		all = append(all, text)
	}
	if strings.Contains(text, "%") {
		text = percentRun.ReplaceAllStringFunc(text, func(run string) string {
			plain, _ := url.PathUnescape(run) // likewise
			return plain
		})
		all = append(all, text)
	}
	for _, reading := range all {
		all = append(all, folded(reading))
	}
	if inner := decoded(text); inner != "" && depth < 2 {
		all = append(all, readings(inner, depth+1)...)
	}
	var distinct []string
	for _, reading := range all {
		if !slices.Contains(distinct, reading) {
			distinct = append(distinct, reading)
		}
	}
	return distinct
}

// decoded returns the text that the runs of base64 and of hexadecimal in text stand for.
func decoded(text string) string {
	const shortest = 7 // of base64 for the shortest value that is looked for
	if strings.Contains(text, "\n") && len(text) > 60 && hasRun(text, 60) {
		text = wrappedLine.ReplaceAllString(text, "$1") // PostgreSQL's encode() wraps its lines
	}
	var out, buffer []byte
	decode := func(run string) bool {
		if len(run) < shortest {
			return false
		}
		var err error
		if buffer, err = hex.AppendDecode(buffer[:0], []byte(strings.TrimPrefix(run, "x"))); err != nil || !readable(buffer) {
			// What is cut short still gives all but its last byte.
			buffer, _ = base64.RawStdEncoding.AppendDecode(buffer[:0], []byte(urlAlphabet.Replace(run)))
		}
		ok := readable(buffer)
		if ok {
			out = append(append(out, buffer...), '\n')
		}
		return ok
	}
	for run := range strings.FieldsFuncSeq(text, notBase64) {
		// The signs of base64 also part a URL's path and a name's words, so it may start after any of them.
		const mostParts = 12
		for range mostParts {
			at := strings.IndexAny(run, "/-_+")
			if decode(run) || at < 0 {
				break
			}
			decode(run[:at])
			run = run[at+1:]
		}
	}
	return string(out)
}

var urlAlphabet = strings.NewReplacer("-", "+", "_", "/")

func notBase64(r rune) bool {
	return r >= utf8.RuneSelf || !isDigit(byte(r)) && (r|0x20 < 'a' || r|0x20 > 'z') && r != '+' && r != '/' && r != '-' && r != '_'
}

func hasRun(text string, length int) bool {
	for run := range strings.FieldsFuncSeq(text, notBase64) {
		if len(run) >= length {
			return true
		}
	}
	return false
}

func readable(raw []byte) bool {
	return len(raw) >= leastLetters && utf8.Valid(raw) && !bytes.ContainsFunc(raw, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
}
