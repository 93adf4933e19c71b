package leak

import (
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// kind is the type of a weak value, which is one that proves nothing alone.
type kind uint8

const (
	strong kind = iota // not a weak value
	number
	date
	name // one word, such as a first name or a short code
	kinds
)

// mention is a number, a date or a word at one place in a text.
type mention struct {
	kind       kind
	start, end int
	// meanings are the amounts, or the days since 1970, that it can stand for, the likeliest first. 07/08/1984 is in July or in
	// August, and 187.500 has three decimals or none.
	meanings [4]float64
	count    int
}

func (m *mention) add(meaning float64) {
	if m.count < len(m.meanings) {
		m.meanings[m.count], m.count = meaning, m.count+1
	}
}

// keys gives the index key of each of m's meanings.
func (m *mention) keys(text string, each func(key uint64)) {
	if m.kind == name {
		each(^maphash.String(seed, strings.ToLower(text[m.start:m.end])))
	}
	for _, meaning := range m.meanings[:m.count] {
		each(keyOf(m.kind, meaning))
	}
}

func keyOf(k kind, meaning float64) uint64 { return maphash.Comparable(seed, meaning) + uint64(k) }

// mentions gives the numbers, dates and short words of text, in order. It skips times of day.
func mentions(text string, each func(mention)) {
	const shortestName, longestName = 3, 20
	for start := 0; start < len(text); {
		end := wordEnd(text, start)
		if end == start {
			_, size := utf8.DecodeRuneInString(text[start:])
			start += size
			continue
		}
		if m := dateAt(text, start); m.count > 0 {
			each(m)
			end = m.end
		} else if clock := clockEnd(text, start); clock > start {
			end = clock
		} else if m := numberAt(text, start); m.count > 0 {
			each(m)
			end = m.end
		} else if end-start >= shortestName && end-start <= longestName {
			each(mention{kind: name, start: start, end: end})
		}
		start = end
	}
}

// wordEnd returns the end of the run of digits and cased letters that starts at i.
func wordEnd(text string, i int) int {
	for i < len(text) {
		if c := text[i]; isDigit(c) || isLetter(c) {
			i++
		} else if c < utf8.RuneSelf {
			break
		} else if r, size := utf8.DecodeRuneInString(text[i:]); unicode.IsLower(r) || unicode.IsUpper(r) {
			i += size
		} else {
			break
		}
	}
	return i
}

func digitsEnd(text string, i int) int {
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return i
}

// clockEnd returns the end of a time such as 10:23:45.5+02 that starts at i, or i if there is none.
func clockEnd(text string, i int) int {
	end := digitsEnd(text, i)
	if end == i || end > i+2 || !strings.HasPrefix(text[end:], ":") || digitsEnd(text, end+1) != end+3 {
		return i
	}
	for end+1 < len(text) && strings.IndexByte(":.+-", text[end]) >= 0 && isDigit(text[end+1]) {
		end = digitsEnd(text, end+1)
	}
	return wordEnd(text, end)
}

// maxDigits is how many digits a float64 holds exactly.
const maxDigits = 15

// exponents maps each word that can follow an amount to the exponent that it adds.
var exponents = map[string]string{"k": "e3", "thousand": "e3", "m": "e6", "million": "e6", "usd": "", "eur": "", "gbp": ""}

// numberAt reads 187500, 187,500.00, 187.500,00, 187 500 and 187.5k. An amount with two decimals or a currency also gets a
// meaning in cents, since that is how it may be stored.
func numberAt(text string, start int) mention {
	m := mention{kind: number, start: start}
	if whole := digitsEnd(text, start); whole == start || whole-start > maxDigits {
		return m
	}
	add := func(digits string) {
		if n, err := strconv.ParseFloat(digits, 64); err == nil {
			m.add(n)
		}
	}
	plain, end := amount(text, start, ",", '.')
	after := end
	if strings.HasPrefix(text[end:], " ") {
		after++
	}
	exponent, scaled := "", false
	if last := wordEnd(text, after); last > after && last-after <= len("thousand") {
		if exponent, scaled = exponents[strings.ToLower(text[after:last])]; scaled {
			end = last
		}
	}
	if m.end = end; wordEnd(text, end) > end {
		return m // the start of a word, such as 9f8e
	}
	if add(plain + exponent); scaled {
		add(plain)
	} else if strings.IndexByte(plain, '.') == len(plain)-3 && len(plain) > 3 {
		add(plain + "e2")
	}
	if whole := digitsEnd(text, start); whole+1 < len(text) {
		for _, separator := range []string{".", " ", "'", "’", "\u00a0", "\u202f"} {
			if separator != "." && !strings.HasPrefix(text[whole:], separator) {
				continue
			}
			for _, point := range []byte{',', '.'} {
				if other, last := amount(text, start, separator, point); last >= m.end && last > whole && other != plain {
					add(other)
				}
			}
		}
	}
	if !strings.Contains(plain, ".") && exponent == "" && (scaled || isMoney(text[:start], text[after:])) {
		add(plain + "e2")
	}
	return m
}

// isMoney reports whether there is a currency at the end of before, or at the start of after.
func isMoney(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimSuffix(before, " "))
	next, _ := utf8.DecodeRuneInString(after)
	if unicode.Is(unicode.Sc, last) || unicode.Is(unicode.Sc, next) {
		return true
	}
	isCurrency := func(word string) bool {
		return slices.ContainsFunc(currencies, func(currency string) bool { return strings.EqualFold(word, currency) })
	}
	return isCurrency(strings.TrimSuffix(after[:wordEnd(after, 0)], "s")) ||
		strings.HasSuffix(before, " ") && isCurrency(before[max(0, len(before)-4):len(before)-1])
}

var currencies = []string{"dollar", "euro", "pound", "franc", "peso", "rupee", "usd", "eur", "gbp", "cad", "aud", "chf"}

// amount reads a number that is written with this thousands separator and this decimal point.
func amount(text string, start int, separator string, point byte) (digits string, end int) {
	const mostGroups = 5
	end = digitsEnd(text, start)
	digits = text[start:end]
	for at, groups := end, 0; len(digits) <= 3 && groups < mostGroups && strings.HasPrefix(text[at:], separator); groups++ {
		from := at + len(separator)
		if at = digitsEnd(text, from); at-from == 3 {
			end = at
		} else if at-from != 2 || separator != "," { // India has 1,87,500
			break
		}
	}
	digits = strings.ReplaceAll(text[start:end], separator, "")
	if end+1 < len(text) && text[end] == point && isDigit(text[end+1]) {
		last := digitsEnd(text, end+1)
		digits, end = digits+"."+text[end+1:last], last
	}
	return digits, end
}

// months maps names in English, German, French, Spanish, Portuguese and Italian to the month's number.
var months = func() map[string]int {
	byName := map[string]int{}
	for i, names := range []string{
		"jan january januar janvier enero janeiro gennaio", "feb february februar février febrero fevereiro febbraio",
		"mar march märz mars marzo março", "apr april avril abril aprile", "may mai mayo maio maggio",
		"jun june juni juin junio junho giugno", "jul july juli juillet julio julho luglio", "aug august août agosto",
		"sep sept september septembre septiembre setembro settembre", "oct october oktober octobre octubre outubro ottobre",
		"nov november novembre noviembre novembro", "dec december dezember décembre diciembre dezembro dicembre",
	} {
		for month := range strings.FieldsSeq(names) {
			byName[month] = i + 1
		}
	}
	return byName
}()

// datePart is a day, a month or a year.
type datePart struct {
	n, digits, end int // a month's name has no digits
}

func datePartAt(text string, i int) (p datePart, ok bool) {
	if p.end = digitsEnd(text, i); p.end > i {
		if p.digits = p.end - i; p.digits > 4 || p.digits == 3 {
			return p, false
		}
		p.n, _ = strconv.Atoi(text[i:p.end]) // only digits
		for _, ordinal := range []string{"st", "nd", "rd", "th", "er"} {
			if strings.HasPrefix(text[p.end:], ordinal) {
				p.end += len(ordinal)
				break
			}
		}
		return p, true
	}
	if p.end = wordEnd(text, i); p.end-i < len("may") || p.end-i > len("septiembre") {
		return p, false
	}
	p.n, ok = months[strings.ToLower(text[i:p.end])]
	return p, ok
}

// dateGaps can separate the parts of a date. Only the first five can do so if every part is a number.
var dateGaps = []string{"-", "/", "年", "月", ".", ". ", ", ", " ", " of ", " de ", " the "}

// dateAt reads 1984-07-19, 7/19/84, 19.07.1984, July 19th, 1984 and 19 of July 1984, and skips any time that follows.
func dateAt(text string, start int) mention {
	m := mention{kind: date, start: start}
	var parts [3]datePart
	var ok bool
	if parts[0], ok = datePartAt(text, start); !ok {
		return m
	}
	inWords := false
	for i := 1; i < len(parts); i++ {
		ok = false
		for g := 0; g < len(dateGaps) && !ok; g++ {
			if at := parts[i-1].end; strings.HasPrefix(text[at:], dateGaps[g]) {
				parts[i], ok = datePartAt(text, at+len(dateGaps[g]))
				inWords = inWords || ok && g >= 5
			}
		}
		if !ok {
			return m
		}
	}
	add := func(year, month, day datePart) {
		if year.digits == 2 && !inWords {
			year.n = 1940 + (year.n+60)%100
		}
		t := time.Date(year.n, time.Month(month.n), day.n, 0, 0, 0, 0, time.UTC)
		if year.n >= 1800 && day.digits > 0 && t.Day() == day.n && int(t.Month()) == month.n && (month.digits == 0 || !inWords) {
			m.add(float64(t.Unix() / secondsPerDay))
		}
	}
	if parts[0].digits == 4 {
		add(parts[0], parts[1], parts[2])
	} else {
		add(parts[2], parts[0], parts[1])
		add(parts[2], parts[1], parts[0])
	}
	if m.end = parts[2].end; m.end+1 < len(text) && strings.IndexByte("Tt ", text[m.end]) >= 0 && clockEnd(text, m.end+1) > m.end+1 {
		m.end = clockEnd(text, m.end+1)
	}
	return m
}

const secondsPerDay = 24 * 60 * 60
