package leak

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"pgtrial/internal/base/value"
	"pgtrial/internal/world"
)

// store indexes the values of the tables: all of them, or those that passed a filter.
type store struct {
	index
	public []bool // marks entries that appear in the schema itself, or in phrases.txt
	read   tally
	// unreadable are the columns that an attached database's login may not select. A view or a function could still show them.
	unreadable []string
	// held has a hash of each cell, so that Written can tell what is new. It is nil unless the world is writable.
	held map[uint64]bool
	// wanted is nil if the store has every value.
	wanted       func(key uint64) bool
	visibilities sync.Map // of *memo[*visibility], by user
}

// tally counts what one reader found in the tables.
type tally struct {
	rows map[string]int // by table
	cut  map[place]int  // values that were too long to read whole
}

func newTally() tally { return tally{map[string]int{}, map[place]int{}} }

func (t tally) add(r relation, values [][]byte) {
	t.rows[r.Name]++
	for i, cell := range values {
		if isCut(cell) {
			t.cut[place{r.Name, r.Columns[i].Name}]++
		}
	}
}

// ErrBound means that an attached database's login is itself bound by row level security.
var ErrBound = errors.New("the attached database's login is bound by row level security, " +
	"so what is hidden cannot be read; use one with BYPASSRLS")

//go:embed catalog.sql
var catalogSQL string

//go:embed unreadable.sql
var unreadableSQL string

// load reads every table, bypassing row level security. It keeps the values that are wanted, or all if wanted is nil.
func (f *Finder) load(ctx context.Context, wanted func(key uint64) bool) (*store, error) {
	s := &store{read: newTally(), wanted: wanted}
	if f.world.Writable() {
		s.held = map[uint64]bool{}
	}
	all, err := relations(ctx, f.world, f.world.Inspector())
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(r relation) bool { return !r.Table })
	for _, r := range all {
		if schema, _, _ := strings.Cut(r.Name, "."); r.RLS && !slices.Contains(f.world.PlatformSchemas(), schema) {
			return nil, ErrBound
		}
	}
	neutral := world.Neutral{World: f.world}
	if f.world.Info.Attached {
		if err := neutral.Inspect(ctx, &s.unreadable, unreadableSQL, value.Text(f.world.PlatformSchemas())); err != nil {
			return nil, err
		}
	}
	for _, r := range all {
		if err := s.loadTable(ctx, f, r); err != nil {
			return nil, fmt.Errorf("reading %s: %w", r.Name, err)
		}
	}
	var words []string
	if err := neutral.Inspect(ctx, &words, catalogSQL); err != nil {
		return nil, err
	}
	s.seal()
	s.public = make([]bool, len(s.entries))
	for _, w := range append(words, strings.Split(phrases, "\n")...) {
		s.searchPlain(folded(w), func(id int32) { s.public[id] = true })
	}
	return s, nil
}

func (s *store) loadTable(ctx context.Context, f *Finder, r relation) error {
	first, weak := int32(len(s.places)), s.addTable()
	for _, c := range r.Columns {
		s.places = append(s.places, place{r.Name, c.Name})
	}
	if s.wanted != nil {
		// A table's first values are always kept, so that Any can tell whether anything is hidden at all.
		const examples = 200
		enough := len(s.entries) + examples
		s.only = func(key uint64) bool { return len(s.entries) < enough || s.wanted(key) }
	}
	return r.read(ctx, f.world, f.world.Inspector(), func(values [][]byte) error {
		var kept span
		key := func() span {
			if kept.size == 0 {
				kept = s.keep(r.key(values))
			}
			return kept
		}
		s.read.add(r, values)
		for i, c := range r.Columns {
			c.each(values[i], func(text string) {
				if s.addWeak(weak, text, first+int32(i), c.isID(), nil); !c.Date {
					s.add(text, first+int32(i), key, nil)
				}
			})
			if s.held != nil {
				s.held[cellHash(r, values, i)] = true
			}
		}
		return s.endRow(weak, key, f.memory)
	})
}

func cellHash(r relation, values [][]byte, i int) uint64 {
	return hash(fmt.Appendf(nil, "%s\x00%s\x00%s\x00%s", r.Name, r.Columns[i].Name, r.key(values), values[i]))
}
