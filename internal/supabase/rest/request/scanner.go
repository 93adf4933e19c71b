package request

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"pgtrial/internal/supabase/rest/apierr"
)

// scanner reads one value of the query string. A method that fails may leave the
// position anywhere, so a caller that has an alternative restores it. The error is
// about the furthest place that was reached.
type scanner struct {
	text       string
	at, depth  int
	failedAt   int
	expected   []string
	nestedDeep bool
	embeds     int
}

// parse applies rule to text. Like PostgREST, it ignores what the rule leaves unread.
func parse[T any](what, text string, rule func(*scanner) (T, bool)) (T, error) {
	s := &scanner{text: text}
	value, ok := rule(s)
	if !ok {
		return value, s.err(what, text)
	}
	return value, nil
}

func (s *scanner) err(what, shown string) error {
	e := apierr.New(http.StatusBadRequest, 100, `"failed to parse %s (%s)" (line 1, column %d)`,
		what, shown, 1+utf8.RuneCountInString(s.text[:s.failedAt]))
	if s.nestedDeep {
		return e.Detailed("nested more than %d deep", MaxDepth)
	}
	if s.embeds > MaxEmbeds {
		return e.Detailed("more than %d embedded resources", MaxEmbeds)
	}
	found := "end of input"
	if r, n := utf8.DecodeRuneInString(s.text[s.failedAt:]); n > 0 {
		found = strconv.Quote(string(r))
	}
	choices := strings.Join(s.expected, ", ")
	if n := len(s.expected); n > 1 {
		choices = strings.Join(s.expected[:n-1], ", ") + " or " + s.expected[n-1]
	}
	return e.Detailed("unexpected %s expecting %s", found, choices)
}

// fail notes that what was expected here, and returns false.
func (s *scanner) fail(what string) bool {
	if s.at > s.failedAt {
		s.failedAt, s.expected = s.at, nil
	}
	if s.at == s.failedAt && !slices.Contains(s.expected, what) {
		s.expected = append(s.expected, what)
	}
	return false
}

// descend counts a level of nesting, until the returned function is called.
func (s *scanner) descend() (ok bool, ascend func()) {
	if s.depth++; s.depth > MaxDepth {
		s.nestedDeep = true
		s.fail("less nesting")
	}
	return !s.nestedDeep, func() { s.depth-- }
}

func (s *scanner) sees(text string) bool { return strings.HasPrefix(s.text[s.at:], text) }

// take consumes text if it is next.
func (s *scanner) take(text string) bool {
	if !s.sees(text) {
		return false
	}
	s.at += len(text)
	return true
}

// need is take, for text that an error should name.
func (s *scanner) need(text string) bool { return s.take(text) || s.fail(fmt.Sprintf("%q", text)) }

// atEnd reports whether the text ends here or goes on with one of next.
func (s *scanner) atEnd(next ...string) bool {
	if s.at == len(s.text) || slices.ContainsFunc(next, s.sees) {
		return true
	}
	for _, text := range next {
		s.fail(fmt.Sprintf("%q", text))
	}
	return s.fail("end of input")
}

// spaced is need with space allowed on both sides.
func (s *scanner) spaced(text string) bool {
	s.space()
	defer s.space()
	return s.need(text)
}

func (s *scanner) space() { s.while(func(r rune) bool { return r == ' ' || r == '\t' }) }

func (s *scanner) while(keep func(rune) bool) string {
	start := s.at
	s.at = len(s.text) - len(strings.TrimLeftFunc(s.text[start:], keep))
	return s.text[start:s.at]
}

func (s *scanner) until(stops string) string {
	return s.while(func(r rune) bool { return !strings.ContainsRune(stops, r) })
}

func (s *scanner) rest() string { return s.until("") }

func inIdentifier(r rune) bool {
	return unicode.IsLetter(r) || '0' <= r && r <= '9' || r == '_' || r == ' ' || r == '$'
}

func (s *scanner) identifier() (string, bool) {
	word := s.while(inIdentifier)
	return strings.TrimSpace(word), word != "" || s.fail("letter or digit")
}

// quoted reads "text", in which a backslash escapes any character. It restores
// the position if there is none.
func (s *scanner) quoted() (string, bool) {
	if !s.sees(`"`) {
		return "", false
	}
	var b strings.Builder
	for i := s.at + 1; i < len(s.text); i++ {
		if s.text[i] == '"' {
			s.at = i + 1
			return b.String(), true
		}
		if s.text[i] == '\\' && i+1 < len(s.text) {
			i++
		}
		b.WriteByte(s.text[i])
	}
	return "", false
}

// dashed reads a quoted name, or words joined by dashes that start no arrow.
func (s *scanner) dashed(inWord func(rune) bool, what string) (string, bool) {
	if name, ok := s.quoted(); ok {
		return name, true
	}
	var words []string
	for more := true; more; more = !s.sees("->") && s.take("-") {
		word := s.while(inWord)
		if word == "" {
			return "", s.fail(what)
		}
		words = append(words, strings.TrimSpace(word))
	}
	return strings.Join(words, "-"), true
}

func (s *scanner) name() (string, bool) {
	return s.dashed(inIdentifier, "field name (* or [a..z0..9_$])")
}

// list reads one or more of rule, between commas.
func list[T any](s *scanner, rule func() (T, bool)) ([]T, bool) {
	var all []T
	for more := true; more; more = s.spaced(",") {
		value, ok := rule()
		if !ok {
			return nil, false
		}
		all = append(all, value)
	}
	return all, true
}

func (s *scanner) names() ([]string, bool) { return list(s, s.name) }

func (s *scanner) field() (f Field, ok bool) {
	s.space()
	defer s.space()
	if f.Name, ok = s.name(); ok {
		f.Path, ok = s.jsonPath()
	}
	return f, ok
}

// scopedField reads embed.embed.field->path.
func (s *scanner) scopedField() (f At[Field], ok bool) {
	for f.Value.Name, ok = s.name(); ok && s.take("."); f.Value.Name, ok = s.name() {
		f.Path = append(f.Path, f.Value.Name)
	}
	if ok {
		f.Value.Path, ok = s.jsonPath()
	}
	return f, ok
}

func (s *scanner) jsonPath() (path []Step, ok bool) {
	for s.take("->") {
		step := Step{AsText: s.take(">")}
		start := s.at
		s.take("-")
		digits := s.while(func(r rune) bool { return '0' <= r && r <= '9' })
		// Before a closing parenthesis, PostgREST takes digits for a key.
		if step.Index = digits != "" && s.atEnd("->", "::", ".", ","); step.Index {
			step.Key = s.text[start:s.at]
		} else {
			s.at = start
			inKey := func(r rune) bool { return !strings.ContainsRune("(-:.,>)", r) }
			if step.Key, ok = s.dashed(inKey, "any non reserved character different from: .,>()"); !ok {
				return nil, false
			}
		}
		if path = append(path, step); len(path) > MaxDepth {
			s.nestedDeep = true
			return nil, s.fail("less nesting")
		}
	}
	return path, true
}
