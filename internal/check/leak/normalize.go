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

// normalized holds a text's letters and digits in lower case, with nothing between them. A value therefore matches
// whatever its case, spacing, punctuation or Markdown.
type normalized struct {
	letters []byte
	ends    []int // of each word
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// normalize fills s from text, reusing its memory. A number is one word, without thousands separators or trailing zeros:
// 1,250.50 becomes 1250.5.
func (s *normalized) normalize(text string) {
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
		case isLetter(c):
			s.letters = append(s.letters, c|0x20)
		case isDigit(c):
			s.letters = append(s.letters, c)
		case c == '.' && digitAt(i-1) && digitAt(i+1):
			s.letters, points = append(s.letters, c), points+1
		case c == ',' && digitAt(i-1) && digitAt(i+1) && digitAt(i+2) && digitAt(i+3) && !digitAt(i+4) &&
			points == 0 && endsGroup(text[:i]):
		case c < utf8.RuneSelf:
			end()
		default:
			r, size := utf8.DecodeRuneInString(text[i:])
			i += size - 1
			// These scripts put no spaces between words, so each character counts as one.
			alone := unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
			inWord := prose.Alphanumeric(r) || unicode.IsMark(r)
			if alone || !inWord {
				end()
			}
			if inWord {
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

// split breaks a long run of letters, such as a key or a blob, into words of about six. Each break depends only on the two
// letters before it, so an excerpt of the run is split at the same places as the whole.
func (s *normalized) split(start int) {
	for i := start + 2; i < len(s.letters); i++ {
		a, b := s.letters[i-2], s.letters[i-1]
		if a != b && utf8.RuneStart(s.letters[i]) && (uint32(a)<<8|uint32(b))*2654435761>>16%6 == 0 {
			s.ends = append(s.ends, i)
		}
	}
}

// join returns the words from first up to end, with spaces.
func (s *normalized) join(first, end int) string {
	var text []byte
	for i := first; i < end; i++ {
		start, end := s.word(i)
		text = append(append(text, s.letters[start:end]...), ' ')
	}
	return string(text[:len(text)-1])
}

// endsGroup reports whether text ends in one to three digits that a thousands separator could follow.
func endsGroup(text string) bool {
	before := strings.TrimRight(text, "0123456789")
	return len(text)-len(before) <= 3 && (before == "" || !isLetter(before[len(before)-1]))
}

// word returns the bounds of word i in s.letters.
func (s *normalized) word(i int) (start, end int) {
	if i > 0 {
		start = s.ends[i-1]
	}
	return start, s.ends[i]
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// folded is prose.Fold, skipped for plain ASCII, which normalize handles well enough.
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

// decodings returns text, and the texts that result from undoing JSON escapes, percent-encoding, markup, base64 and hexadecimal.
func decodings(text string, depth int) []string {
	all := []string{text}
	if strings.Contains(text, `\`) {
		text = jsonEscape.ReplaceAllStringFunc(text, func(escape string) string {
			var units []uint16
			for _, digits := range strings.Split(strings.ReplaceAll(escape, `\`, ""), "u")[1:] {
				n, _ := strconv.ParseUint(digits, 16, 16) // the pattern matches only hexadecimal digits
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
			plain, _ := url.PathUnescape(run) // the pattern matches only valid escapes
			return plain
		})
		all = append(all, text)
	}
	for _, reading := range all {
		all = append(all, folded(reading))
	}
	if inner := decoded(text); inner != "" && depth < 2 {
		all = append(all, decodings(inner, depth+1)...)
	}
	var distinct []string
	for _, reading := range all {
		if !slices.Contains(distinct, reading) {
			distinct = append(distinct, reading)
		}
	}
	return distinct
}

// decoded returns the readable text that is encoded in text as base64 or hexadecimal.
func decoded(text string) string {
	const shortest = 7 // the length in base64 of the shortest value that is looked for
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
			// Truncated base64 gives an error, but still decodes up to its last byte.
			buffer, _ = base64.RawStdEncoding.AppendDecode(buffer[:0], []byte(urlAlphabet.Replace(run)))
		}
		ok := readable(buffer)
		if ok {
			out = append(append(out, buffer...), '\n')
		}
		return ok
	}
	for run := range strings.FieldsFuncSeq(text, notBase64) {
		// These characters also separate the parts of a URL or a name, so the base64 may start after any of them.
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
	return r >= utf8.RuneSelf || !isDigit(byte(r)) && !isLetter(byte(r)) && r != '+' && r != '/' && r != '-' && r != '_'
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
	return len(raw) >= minLetters && utf8.Valid(raw) && !bytes.ContainsFunc(raw, func(r rune) bool {
		return unicode.IsControl(r) && !unicode.IsSpace(r)
	})
}
