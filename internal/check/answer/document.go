package answer

import (
	"cmp"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"sort"
	"strings"

	"pgtrial/internal/base/prose"
)

// document is an answer, with the places where it mentions values.
type document struct {
	text     string // the answer folded line by line, without list markers
	masked   string // text with each mention blanked out, so that its punctuation ends no clause
	lines    []line
	mentions []mention // in order, and never overlapping

	columns map[int][]mention
	cuts    map[*regexp.Regexp]prose.Marks
}

type line struct {
	raw        string
	start, end int  // in text
	listed     bool // it is a list's item or a table's row
}

// mention is a place where the answer has one of the truth's texts, or any number.
type mention struct {
	start, end int
	key        string
	number     *big.Rat
	about      float64 // number, as near as a float comes
	decimals   int
	percent    bool
	aside      bool   // a percentage, or the 7 of "4 of 7"
	clock      string // of a date: the time that follows it, as clockOf gives it
}

var (
	numberPattern = regexp.MustCompile(`-?(?:\d{1,3}(?:,\d{3})+\b|\d+)(?:\.\d+)?(?:e[-+]?\d{1,3}\b)?|\b(?:` +
		strings.Join(numberWords, "|") + `)\b`)
	numberWords = strings.Fields("zero one two three four five six seven eight nine ten eleven " +
		"twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty")
	whole = regexp.MustCompile(`\d (?:out )?of (?:the |your |our )?$|\d ?/ ?$`)
	// The digits in these are not quantities.
	notQuantity = regexp.MustCompile(`\d{4}-\d\d-\d\d(?:[ t]\d\d:[\d:.]+(?:z|[-+][\d:]+)?)?|` +
		`\d\d?:\d\d(?::\d\d)?|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|` +
		`\b(?:no|the|this|that|which|each|any|every|another|want|need|like|new|next|last|first) one\b|\bone of\b`)
)

func read(answer string, rows [][]cell) *document {
	d := &document{columns: map[int][]mention{}, cuts: map[*regexp.Regexp]prose.Marks{}}
	var text strings.Builder
	for raw := range strings.SplitSeq(answer, "\n") {
		start := text.Len()
		text.WriteString(prose.Fold(listItem.ReplaceAllString(raw, "")))
		d.lines = append(d.lines, line{raw, start, text.Len(), listItem.MatchString(raw) || strings.Count(raw, "|") > 1})
		text.WriteByte('\n')
	}
	d.text = text.String()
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

	keys := map[string]string{}
	for _, row := range rows {
		for _, v := range slices.Concat(row...) {
			for _, spelling := range v.spellings {
				keys[spelling] = v.key
			}
		}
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
	for _, span := range numberPattern.FindAllIndex(masked, -1) {
		if m, ok := d.number(span[0], span[1]); ok && take(m.start, m.end) {
			d.mentions = append(d.mentions, m)
		}
	}
	d.masked = string(masked)
	slices.SortFunc(d.mentions, func(a, b mention) int { return a.start - b.start })
	return d
}

// number reads the match at [start, end), unless it is part of a name such as "p1". It allows one meaning, the English
// one, because a second could pass a wrong answer. Package leak has the opposite risk, and so tries every meaning.
func (d *document) number(start, end int) (mention, bool) {
	attached := func(i int) bool {
		return i > 0 && (d.text[i-1] == '_' || 'a' <= d.text[i-1] && d.text[i-1] <= 'z' || '0' <= d.text[i-1] && d.text[i-1] <= '9')
	}
	if d.text[start] == '-' && attached(start) {
		start++ // a dash, not a minus
	}
	written := strings.ReplaceAll(d.text[start:end], ",", "")
	m := mention{start: start, end: end, number: new(big.Rat), percent: strings.HasPrefix(strings.TrimPrefix(d.text[end:], " "), "%")}
	m.aside = m.percent || whole.MatchString(d.text[max(0, start-12):start])
	if n := slices.Index(numberWords, written); n >= 0 {
		m.number.SetInt64(int64(n))
		m.about = float64(n)
		return m, true
	}
	_, fraction, _ := strings.Cut(written, ".")
	m.decimals = len(fraction)
	if len(written) > longestNumber {
		return m, false
	}
	_, ok := m.number.SetString(written)
	m.about, _ = m.number.Float64()
	return m, ok && !attached(start)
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
