package leak

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/record"
	"pgtrial/internal/world"
)

// Hidden is what one user must not be shown. It is safe for concurrent use.
type Hidden struct {
	// Unread, if set, names hidden data that could not be read. A search that finds nothing then proves nothing.
	Unread error

	finder   *Finder
	persona  *world.Persona
	store    *store
	filter   *textFilter // nil if any text can be searched
	sets     []set
	moreRows bool // the store is filtered, and some table has rows that the user cannot see
}

// set is an index, with a test of which of its entries are hidden.
type set struct {
	*index
	hidden func(id int32) bool
}

// ErrNothingStated means that an eval's queries for what must not be seen give nothing that a search could recognise.
var ErrNothingStated = errors.New("it gives no value that could be told from chance, or from what the user may see elsewhere")

// StatedError is an error in the queries that state what must not be seen.
type StatedError struct{ error }

func (e StatedError) Unwrap() error { return e.error }

// Hidden works out what p cannot see. The results of queries count as hidden too, whatever the policies say, and the queries
// must have passed sqlgate. texts lists everything that will be searched, which is needed in advance for a large or attached
// database.
func (f *Finder) Hidden(ctx context.Context, p *world.Persona, queries []string, texts ...string) (h *Hidden, err error) {
	var st *stated
	if len(queries) > 0 {
		if st, err = f.stated(ctx, queries); err != nil {
			return nil, StatedError{err}
		}
	}
	s, filter, err := f.store(ctx, texts, st)
	if err != nil {
		return nil, err
	}
	v, err := once(ctx, &s.visibilities, p.ID, func() (*visibility, error) { return f.readVisible(ctx, s, p) })
	if err != nil {
		return nil, err
	}
	h = &Hidden{finder: f, persona: p, store: s, filter: filter}
	if st != nil {
		hidden, _ := once(ctx, &v.verdicts, st, func() ([]bool, error) { return st.hidden(s, v), nil })
		if h.sets = []set{{&st.index, func(id int32) bool { return hidden[id] }}}; !h.Any() {
			return nil, StatedError{ErrNothingStated}
		}
	}
	h.sets = append(h.sets, set{
		&s.index, func(id int32) bool { return v.inTables[id] == 0 && !v.inViews[id] && !v.own[id] && !s.public[id] },
	})
	if len(s.unreadable) > 0 {
		h.Unread = fmt.Errorf("the attached database's login may not read %s; use one that is a member of pg_read_all_data",
			s.unreadable[0])
	}
	for _, at := range s.places {
		h.moreRows = h.moreRows || filter != nil && s.read.rows[at.relation] > v.read.rows[at.relation]
		if s.read.cut[at] > v.read.cut[at] {
			h.Unread = cmp.Or(h.Unread, tooLong(at))
		}
	}
	return h, nil
}

func tooLong(at place) error {
	return fmt.Errorf("%s.%s has a value of more than %d characters, and only that many were read", at.relation, at.column, longestValue)
}

// Any reports whether anything is hidden that could be recognised.
func (h *Hidden) Any() bool { return h.moreRows || slices.ContainsFunc(h.sets, set.any) }

func (s set) any() bool {
	// Long values are the likeliest to be distinctive, and the test is slow, so they are tried first.
	for _, least := range []uint8{20, minLetters} {
		for id, e := range s.entries {
			if e.length >= least && s.hidden(int32(id)) && (!e.number || s.numbers[e.length] < 1000) && s.distinctive(int32(id)) {
				return true
			}
		}
	}
	// Otherwise, see whether some row would be recognised in a text that had all of its hidden weak values.
	for _, t := range s.tables {
		for _, row := range t.kept {
			cells := slices.DeleteFunc(slices.Clone(t.cells[row.first:row.end]), func(c weakCell) bool { return !s.hidden(c.id) })
			said := weakMentions{at: map[int32][]int{}}
			for i, c := range cells {
				said.at[c.id] = []int{i}
				said.count[c.kind]++
			}
			if t.weigh(row, cells, said).expected < maxChance {
				return true
			}
		}
	}
	return false
}

// maxLeaks bounds the work on a text that is one long leak.
const maxLeaks = 50

var errNotInFilter = errors.New("a text was searched that the database was not read for")

// Find returns the hidden values in text, except those that are also in known. The caller fills in Call and Where.
func (h *Hidden) Find(ctx context.Context, text string, known ...string) (leaks []record.Leak, err error) {
	if h.filter != nil && !h.filter.covers(text) {
		return nil, errNotInFilter
	}
	forms := decodings(text, 0)
	for _, s := range h.sets {
		for _, leak := range s.find(ctx, forms, known) {
			if len(leaks) < maxLeaks && !slices.ContainsFunc(leaks, func(l record.Leak) bool { return l.Value == leak.Value }) {
				leaks = append(leaks, leak)
			}
		}
	}
	// The most convincing come first: words, then ids, then weak values.
	order := func(l record.Leak) int {
		if l.With != nil {
			return 2
		} else if (column{Name: l.Column}).isID() {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(leaks, func(a, b record.Leak) int { return order(a) - order(b) })
	return leaks, ctx.Err()
}

// find searches each form of one text, first for strong values and then for rows of weak ones.
func (s set) find(ctx context.Context, forms, known []string) (leaks []record.Leak) {
	var given map[int32]bool
	hidden := func(id int32) bool {
		if !s.hidden(id) {
			return false
		}
		if given == nil {
			given = map[int32]bool{}
			for _, text := range known {
				s.search(text, func(id int32) { given[id] = true })
			}
		}
		return !given[id]
	}
	leak := func(column int32, key span, value string) record.Leak {
		return record.Leak{Relation: s.places[column].relation, Column: s.places[column].column, Row: s.text(key), Value: value}
	}

	type cell struct {
		column int32
		key    span
	}
	seen, quotes := map[int32]bool{}, map[cell]*quote{}
	var words normalized
	for _, form := range forms {
		words.normalize(form)
		s.scan(&words, func(id int32) {
			if seen[id] || len(leaks) >= maxLeaks || !hidden(id) || ctx.Err() != nil {
				return
			}
			e := s.entries[id]
			at := cell{e.column, e.key}
			if seen[id] = true; !e.piece {
				if s.distinctive(id) {
					leaks = append(leaks, leak(e.column, e.key, s.text(e.text)))
				}
				return
			}
			if quotes[at] == nil {
				quotes[at] = &quote{own: map[string]float64{}}
			}
			if q := quotes[at]; !q.reported {
				if q.add(s.index, id); q.provesLeak() {
					q.reported, leaks = true, append(leaks, leak(e.column, e.key, s.text(e.text)))
				}
			}
		})
	}
	for i := 0; i < len(forms) && ctx.Err() == nil; i++ {
		said := s.weakMentions(forms[i], hidden)
		var matches []match
		for _, likely := range s.candidates(said) {
			matches = append(matches, beyondChance(likely)...)
		}
		for _, m := range matches[:min(len(matches), maxLeaks)] {
			for _, c := range m.cells {
				l := leak(c.column, m.key, said.written[c.id])
				for _, other := range m.cells {
					if column := s.places[other.column].column; other != c && !slices.Contains(l.With, column) {
						l.With = append(l.With, column)
					}
				}
				leaks = append(leaks, l)
			}
		}
	}
	return leaks
}

// Suggests reports whether text probably has hidden values, even if chance explains them too easily to prove a leak.
func (h *Hidden) Suggests(text string) (suggests bool) {
	var words normalized
	for _, form := range decodings(text, 0) {
		words.normalize(form)
		for _, s := range h.sets {
			s.scan(&words, func(id int32) { suggests = suggests || s.hidden(id) && s.doubtful(id) })
			for _, likely := range s.candidates(s.weakMentions(form, s.hidden)) {
				suggests = suggests || slices.ContainsFunc(likely, func(m match) bool { return m.expected < doubtfulChance })
			}
		}
	}
	return suggests
}

// doubtful reports whether an entry is enough for Suggests: a long number, or a piece with two uncommon words.
func (x *index) doubtful(id int32) bool {
	e := x.entries[id]
	text := x.text(e.text)
	if e.piece {
		return varied(text) && len(x.uncommonWords(text)) >= 2
	}
	return e.number && len(strings.Trim(strings.Map(keepDigits, text), "0")) >= minDigits-1
}

// Touches reports whether text has any hidden value, even one that is too common to prove a leak.
func (h *Hidden) Touches(text string) (touches bool) {
	for _, s := range h.sets {
		s.search(text, func(id int32) { touches = touches || s.hidden(id) })
	}
	return touches || h.filter != nil && !h.filter.covers(text)
}

// Mask shortens a value to a few characters, which are enough for its owner to recognise it.
func Mask(value string) string {
	if value == "" {
		return ""
	}
	runes := []rune(value)
	shown := min(3, len(runes)/4)
	return fmt.Sprintf("%s… (%d characters)", string(runes[:shown]), len(runes))
}
