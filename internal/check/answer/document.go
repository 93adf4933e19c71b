package answer

import (
	"cmp"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"sort"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"pgtrial/internal/base/prose"
	"pgtrial/internal/base/scalar"
)

// document is an answer, with the places where it mentions values.
type document struct {
	text     string // the answer folded line by line, without list markers
	masked   string // text with each mention blanked out, so that its punctuation ends no clause
	lines    []line
	mentions []mention // in order, and never overlapping
	english  bool
	unknown  bool // it has a sentence in a language of which no denial is listed
	bold     prose.Marks

	columns map[int][]mention
	cuts    map[*regexp.Regexp]prose.Marks
}

type line struct {
	raw        string
	start, end int  // in text
	listed     bool // it is a list's item or a table's row
}

func (l line) isRow() bool { return strings.Count(l.raw, "|") > 1 }

// mention is a place where the answer has one of the truth's texts, or any number, date or time.
type mention struct {
	scalar.Value
	start, end int
	key        string
	number     *big.Rat
	about      float64 // number, as near as a float comes
	decimals   int
	percent    bool
	aside      bool   // a percentage, or the 7 of "4 of 7"
	ordinal    bool   // a place in an order, or a month: 13th, 11月
	strange    bool   // it has no unit that is known, and what stands beside it could be one: 115 weeks, ₩500
	clock      string // of a date: the time that follows it, as clockOf gives it
}

var (
	whole   = regexp.MustCompile(`\d (?:out )?of (?:the |your |our )?$|\d ?/ ?$`)
	ordinal = regexp.MustCompile(`^(?:(?:st|nd|rd|th|er|e)\b|[月日年ºª])`)
	// The digits and number words in these are not quantities.
	notQuantity = regexp.MustCompile(`\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|` +
		`\b(?:no|the|this|that|which|each|any|every|another|want|need|like|new|old|next|last|first) one\b|\bone (?:of|moment|thing)\b|` +
		longNumber.String())
	// longNumber matches part of a number that is not read: one in several words, or in the digits of another script.
	longNumber = regexp.MustCompile(`\b[a-z]+ (?:hundred|thousand|million)(?: and)?(?:[ -][a-z]+)?\b|` +
		`\b(?:twen|thir|for|fif|six|seven|eigh|nine)ty[ -](?:one|two|three|four|five|six|seven|eight|nine)\b|` +
		`\b(?:thir|for|fif|six|seven|eigh|nine)ty\b|[^\P{Nd}0-9]`)
	// besideNumber matches the word or the sign that follows a number.
	besideNumber = regexp.MustCompile(`^ ?(?:\p{Sc}|\pL+)`)
)

// fold is prose.Fold, but keeps a long dash apart from a hyphen or a minus.
func fold(text string) string { return prose.Fold(strings.ReplaceAll(text, "—", " - ")) }

// spellingsOf maps each way to write one of the rows' texts to its key.
func spellingsOf(rows [][]cell) map[string]string {
	keys := map[string]string{}
	for _, row := range rows {
		for _, v := range slices.Concat(row...) {
			for _, spelling := range v.spellings {
				keys[spelling] = v.key
			}
		}
	}
	return keys
}

// read finds in answer each spelling that keys has, and every number, date and time.
func read(answer string, keys map[string]string) *document {
	d := &document{columns: map[int][]mention{}, cuts: map[*regexp.Regexp]prose.Marks{}}
	var text strings.Builder
	for raw := range strings.SplitSeq(answer, "\n") {
		start := text.Len()
		text.WriteString(fold(listItem.ReplaceAllString(raw, "")))
		d.markBold(raw, text.String(), start)
		d.lines = append(d.lines, line{raw, start, text.Len(), listItem.MatchString(raw) || strings.Count(raw, "|") > 1})
		text.WriteByte('\n')
	}
	d.text = text.String()
	d.english = scalar.English(d.text)
	masked := []byte(d.text)
	const blank = '\x01'
	take := func(start, end int) bool {
		if slices.Contains(masked[start:end], blank) {
			return false
		}
		for i := start; i < end; i++ {
			masked[i] = blank
		}
		return true
	}

	// Longest first, so that "Acme Corp" is not also a mention of "Acme".
	oneLine := strings.ReplaceAll(d.text, "\n", " ")
	for _, spelling := range slices.SortedFunc(maps.Keys(keys), func(a, b string) int {
		return cmp.Or(len(b)-len(a), strings.Compare(a, b))
	}) {
		for _, start := range prose.Find(oneLine, spelling, prose.WholeWord) {
			if end := start + len(spelling); take(start, end) {
				d.mentions = append(d.mentions, mention{
					start: start, end: end, key: keys[spelling], clock: clockOf(d.text[start:min(end+20, len(d.text))]),
				})
			}
		}
	}
	for _, span := range notQuantity.FindAllIndex(masked, -1) {
		take(span[0], span[1])
	}
	for _, v := range scalar.Scan(string(masked), d.english) {
		if take(v.Start, v.End) {
			d.mentions = append(d.mentions, d.mentionOf(v, keys))
		}
	}
	if scalar.Portuguese(d.text) { // where "no" is "in the"
		for _, start := range prose.Find(d.text, "no", prose.WholeWord) {
			take(start, start+len("no"))
		}
	}
	d.masked = string(masked)
	slices.SortFunc(d.mentions, func(a, b mention) int { return a.start - b.start })
	return d
}

var boldText = regexp.MustCompile(`\*\*[^*]+\*\*`)

// markBold notes where the bold parts of a line are in text, which ends with that line from start on.
func (d *document) markBold(raw, text string, start int) {
	done := 0
	for _, span := range boldText.FindAllStringIndex(raw, -1) {
		// The words before it are passed over, since they may have the same text.
		before, part := fold(listItem.ReplaceAllString(raw[done:span[0]], "")), fold(raw[span[0]:span[1]])
		start = min(len(text), start+len(before))
		if i := strings.Index(text[start:], part); i >= 0 {
			d.bold, start = append(d.bold, []int{start + i, start + i + len(part)}), start+i+len(part)
		}
		done = span[1]
	}
}

func (d *document) isBold(m mention) bool {
	i := sort.Search(len(d.bold), func(i int) bool { return d.bold[i][1] > m.start })
	return i < len(d.bold) && d.bold[i][0] < m.end
}

func (d *document) mentionOf(v scalar.Value, keys map[string]string) mention {
	m := mention{Value: v, start: v.Start, end: v.End}
	for _, day := range v.Days {
		if key, ok := keys[day.Time().Format(time.DateOnly)]; ok {
			m.key, m.clock = key, clockOf(d.text[m.end:min(m.end+20, len(d.text))])
		}
	}
	if v.Kind == scalar.IsNumber {
		m.number, _ = new(big.Rat).SetString(v.Digits) // Scan gives only numbers
		m.about, _ = m.number.Float64()
		_, fraction, _ := strings.Cut(v.Digits, ".")
		m.decimals, m.percent = len(fraction), v.Unit.Name == "%"
		m.ordinal = !v.InWord && ordinal.MatchString(d.text[m.end:min(m.end+4, len(d.text))])
		before, _ := utf8.DecodeLastRuneInString(d.text[:m.start])
		next := strings.TrimSpace(besideNumber.FindString(d.text[m.end:min(m.end+reach, len(d.text))]))
		m.strange = v.Unit.Name == "" && (unicode.Is(unicode.Sc, before) || next != "" && !slices.Contains(functionWords, next))
		m.aside = m.percent || whole.MatchString(d.text[max(0, m.start-12):m.start])
	}
	return m
}

// around returns the mentions that are in the same part of the text as m, where
// parts end at matches of pattern.
func (d *document) around(m mention, pattern *regexp.Regexp, mentions []mention) []mention {
	from, to := d.part(m, pattern)
	return between(mentions, from, to)
}

func (d *document) part(m mention, pattern *regexp.Regexp) (from, to int) {
	return d.marks(pattern).After(0, m.start), d.marks(pattern).Before(m.end, len(d.text))
}

type span struct{ from, to int }

// parts divides the text at the matches of pattern. The text ends with a line break, at which every such pattern matches.
func (d *document) parts(pattern *regexp.Regexp) (all []span) {
	start := 0
	for _, cut := range d.marks(pattern) {
		all, start = append(all, span{start, cut[0]}), cut[1]
	}
	return all
}

func (d *document) marks(pattern *regexp.Regexp) prose.Marks {
	if _, ok := d.cuts[pattern]; !ok {
		d.cuts[pattern] = prose.Mark(pattern, d.masked)
	}
	return d.cuts[pattern]
}

func between(mentions []mention, from, to int) []mention {
	first := sort.Search(len(mentions), func(i int) bool { return mentions[i].start >= from })
	last := sort.Search(len(mentions), func(i int) bool { return mentions[i].end > to })
	return mentions[first:max(first, last)]
}
