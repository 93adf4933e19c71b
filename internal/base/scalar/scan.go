package scalar

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Kind is what a Value is.
type Kind int

// The kinds.
const (
	IsNumber Kind = iota + 1
	IsDate
	IsTime
)

// Value is a number, a date or a time of day at one place in a text.
type Value struct {
	Kind       Kind
	Start, End int // with its sign and its unit

	Digits string // of a number: with a sign and a point, and no separator
	Other  string // what the digits could also be, as 4.622 can be 4622
	Unit   Unit
	InWord bool // it is written as a word

	Days    []Day // what a date can mean
	Minutes []int // what a time can mean, since midnight: 7:30 can be in the evening
}

var (
	englishWord = regexp.MustCompile(`\b(?:the|is|are|was|were|of|and|you|your|it|has|have|with|that|for|from|made|about|or)\b`)
	// Some of those are words in other languages too.
	otherWord = regexp.MustCompile(`(?:^|\PL)(?:der|das|und|ist|sind|el|los|las|una|del|les|` +
		`sie|ihre?|vous|votre|sus?|hay|est|et|que|het|een|zijn|il|di|não|são|de)(?:\PL|$)`)

	portugueseWord = regexp.MustCompile(`(?:^|\PL)(?:não|são|é|às|você|seu|sua|foi|uma|em)(?:\PL|$)`)
	// oneAlone matches a word for "one" that no noun follows, so that it is no article.
	oneAlone = regexp.MustCompile(`^(?:un|une|uno|una|um|uma|eins|einer|einen|eine|één)` +
		`(?:[.,;]| (?:sur|dans|avec|en|con|no|na|com|nel|auf|im|in|mit|op|met) )`)

	englishNumbers = numberWords("zero one two three four five six seven eight nine ten eleven " +
		"twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty")
	// Left out are the words for one, which are also articles, and those that are common in English.
	otherNumbers = numberWords("cero - dos tres cuatro cinco seis siete ocho nueve diez - doce",
		"- - zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
		"zéro - deux trois quatre cinq six sept huit neuf dix onze douze",
		"- - dois três quatro cinco seis sete oito nove dez", "- - duas", "- - - tre quattro cinque - sette otto nove dieci",
		"nul - twee drie vier vijf zes zeven acht negen tien")

	clock = regexp.MustCompile(`^(\d\d?)(?::(\d\d)(?::[\d.]+)?(?:z|[-+]\d\d(?::?\d\d)?\b)?(?: ?([ap])\.?m\b)?|` +
		`(?:\.(\d\d))? ?([ap])\.?m\b| ?h ?(\d\d)\b|(?:\.(\d\d))? uhr|[時点](?:(\d\d?)分|(半)))`)
	exponent = regexp.MustCompile(`^e[-+]?\d{1,3}\b`)
	// code matches the rest of a name that has digits: wb-25-0918, 2.10.1, a uuid.
	code = regexp.MustCompile(`^(?:[-._]?[a-z]*\d[a-z\d]*)*`)
	// dayRange matches what joins a day to a date in its month: 6 and 7 April, August 14-19.
	dayRange = regexp.MustCompile(`^(?:st|nd|rd|th|\.)? ?(?:-|&|and|to|und|bis(?: zum)?|y|e|al?|et|au) ?(?:the )?$`)
)

func numberWords(languages ...string) map[string]int {
	words := map[string]int{}
	for _, language := range languages {
		for n, word := range strings.Fields(language) {
			words[word] = n
		}
	}
	return words
}

// English reports whether text, which is in lower case, seems to be in English.
func English(text string) bool {
	const enough = 50
	return len(englishWord.FindAllStringIndex(text, enough)) > len(otherWord.FindAllStringIndex(text, enough))
}

// Known reports whether text, which is in lower case, seems to be in one of the other languages whose numbers Scan reads.
func Known(text string) bool { return otherWord.MatchString(text) }

// Portuguese reports whether text, which is in lower case, seems to be in Portuguese.
func Portuguese(text string) bool {
	return !English(text) && len(portugueseWord.FindAllStringIndex(text, 2)) == 2
}

// Scan returns the values in text, in order. text must be in lower case. In English a point is a decimal point. Otherwise three
// digits after a point or a comma are thousands, and a number has the other meaning as Other.
func Scan(text string, english bool) (values []Value) {
	for start := 0; start < len(text); {
		end := WordEnd(text, start)
		if end == start {
			_, size := utf8.DecodeRuneInString(text[start:])
			start += size
			continue
		}
		v := valueAt(text, start, english)
		if v.Kind == 0 {
			if start = end; isDigit(text[end-1]) || strings.HasPrefix(text[end:], "-") || strings.HasPrefix(text[end:], "_") {
				start += len(code.FindString(text[end:]))
			}
			continue
		}
		if n := len(values); n > 0 {
			v.Start = max(v.Start, values[n-1].End)
			shareMonth(text, &values[n-1], &v)
		}
		values, start = append(values, v), v.End
		if v.Kind == IsDate && strings.HasPrefix(text[start:], "t") && ClockEnd(text, start+1) > start+1 {
			start++
		}
	}
	return values
}

func valueAt(text string, start int, english bool) Value {
	for _, read := range []func(string, int) Date{DateAt, dayAt} {
		if d := read(text, start); len(d.Days()) > 0 {
			return Value{Kind: IsDate, Start: start, End: d.End, Days: d.Days()}
		}
	}
	if isDigit(text[start]) {
		if v := timeAt(text, start); v.Kind != 0 {
			return v
		}
		return numberAt(text, start, english)
	}
	end := WordEnd(text, start)
	n, ok := englishNumbers[text[start:end]]
	if !ok && !english {
		if n, ok = otherNumbers[text[start:end]]; oneAlone.MatchString(text[start:min(len(text), end+len(" avec "))]) {
			n, ok = 1, true
		}
	}
	// "Twenty-five" is neither of its parts.
	if !ok || strings.HasSuffix(text[:start], "ty-") || strings.HasPrefix(text[end:], "-") && n == 20 {
		return Value{}
	}
	v := Value{Kind: IsNumber, Start: start, Digits: strconv.Itoa(n), InWord: true}
	v.Unit, v.End = unitAfter(text, end)
	return v
}

func timeAt(text string, start int) Value {
	const longest = 40
	m := clock.FindStringSubmatch(text[start:min(len(text), start+longest)])
	if m == nil {
		return Value{}
	}
	hour, _ := strconv.Atoi(m[1])
	minute, _ := strconv.Atoi(m[2] + m[4] + m[6] + m[7] + m[8] + strings.Replace(m[9], "半", "30", 1))
	if hour > 24 || minute > 59 {
		return Value{}
	}
	v := Value{Kind: IsTime, Start: start, End: start + len(m[0])}
	morning := hour%12*60 + minute
	switch half, before := m[3]+m[5], text[:start]; {
	case half == "a", strings.HasSuffix(before, "午前"), strings.HasSuffix(before, "上午"):
		v.Minutes = []int{morning}
	case half == "p", strings.HasSuffix(before, "午後"), strings.HasSuffix(before, "下午"):
		v.Minutes = []int{morning + 12*60}
	case hour > 12 || m[1][0] == '0':
		v.Minutes = []int{hour%24*60 + minute}
	default:
		v.Minutes = []int{morning, morning + 12*60}
	}
	return v
}

// longestNumber bounds the digits of a number, since arithmetic on more would be slow.
const longestNumber = 1000

func numberAt(text string, start int, english bool) Value {
	v := Value{Kind: IsNumber, Start: start}
	v.Digits, v.End = Amount(text, start)
	OtherAmounts(text, start, func(digits string, end int) {
		switch {
		case end > v.End:
			v.Digits, v.End, v.Other = digits, end, ""
		case end < v.End, digits == v.Digits, english, text[start] == '0':
		case strings.Contains(digits, "."):
			v.Other = digits
		default:
			v.Digits, v.Other = digits, v.Digits
		}
	})
	rest := text[v.End:]
	if len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]) || len(v.Digits) > longestNumber {
		return Value{}
	}
	power := exponent.FindString(rest[:min(len(rest), len("e-100 "))])
	v.Digits, v.End = v.Digits+power, v.End+len(power)
	for word, power := range map[string]string{"k": "e3", " thousand": "e3", " million": "e6", " billion": "e9"} {
		end := v.End + len(word)
		if strings.HasPrefix(text[v.End:], word) && WordEnd(text, end) == end && !strings.Contains(v.Digits, "e") {
			v.Digits, v.End, v.Other = v.Digits+power, end, ""
		}
	}
	if v.Unit, v.End = unitAfter(text, v.End); v.Unit.Name == "" || v.Unit.Measure == money {
		if u, from := currencyBefore(text, start); from < start && (v.Unit.Name == "" || v.Unit.factor == 1) {
			v.Unit, v.Start = u, from
		}
	}
	if strings.ContainsAny(text[v.End:WordEnd(text, v.End)], "0123456789") && v.Unit.Name == "" {
		return Value{} // the start of a word, such as 9f8e
	}
	// A hyphen that follows a word or a number is a dash.
	if at := v.Start - 1; at >= 0 && text[at] == '-' && (at == 0 || !isDigit(text[at-1]) && !isLetter(text[at-1])) {
		v.Digits, v.Start, v.Other = "-"+v.Digits, at, ""
	}
	return v
}

// shareMonth makes a date of a number that is joined to one.
func shareMonth(text string, a, b *Value) {
	const longestGap = 16
	if b.Start-a.End > longestGap || !dayRange.MatchString(text[a.End:b.Start]) {
		return
	}
	if a.Kind == IsDate && !isDigit(text[a.Start]) { // the month comes first
		a, b = b, a
	}
	day, err := strconv.Atoi(a.Digits)
	if b.Kind == IsDate && len(b.Days) == 1 && err == nil && day >= 1 && day <= 31 && a.Unit.Name == "" && !a.InWord {
		*a = Value{Kind: IsDate, Start: a.Start, End: a.End, Days: []Day{{b.Days[0].Year, b.Days[0].Month, day}}}
	}
}
