package leak

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"pgtrial/internal/supabase/database"
	"pgtrial/internal/world"
)

// store is the values of the tables: all of them, or those that a filter let through.
type store struct {
	index
	public []bool // the entries that the schema itself spells, or that any assistant says
	read   tally
	// unreadable are the columns that an attached database's login may not select. A view or a function could still show them.
	unreadable []string
	// held has each value at each place, for telling what is new. Only a world that can change has it.
	held map[uint64]bool
	// wanted is nil if the store has every value.
	wanted func(key uint64) bool
	sights sync.Map // of *memo[*sight], by user
}

// tally counts what one reader found in the tables.
type tally struct {
	rows map[string]int // by table
	cut  map[place]int  // values that were too long to read whole
}

func newTally() tally { return tally{map[string]int{}, map[place]int{}} }

func (t tally) add(r relation, values [][]byte) {
	t.rows[r.Name]++
	for i, value := range values {
		if isCut(value) {
			t.cut[place{r.Name, r.Columns[i].Name}]++
		}
	}
}

// ErrBound is an attached database whose login is itself bound by row level security.
var ErrBound = errors.New("the attached database's login is bound by row level security, so what is hidden cannot be read; use one with BYPASSRLS")

//go:embed catalog.sql
var catalogSQL string

// load reads every row of every table past row level security. It keeps the values that are wanted, or with nil all of them.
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
		if schema, _, _ := strings.Cut(r.Name, "."); r.RLS && !slices.Contains(database.Schemas, schema) {
			return nil, ErrBound
		}
	}
	if f.world.Info.Attached {
		if s.unreadable, err = unreadable(ctx, f.world); err != nil {
			return nil, err
		}
	}
	for _, r := range all {
		if err := s.loadTable(ctx, f, r); err != nil {
			return nil, fmt.Errorf("reading %s: %w", r.Name, err)
		}
	}
	var words []string
	if err := (world.Neutral{World: f.world}).Inspect(ctx, &words, catalogSQL); err != nil {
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
		// A table's first values are kept too, wanted or not. They tell whether anything is hidden at all.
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
			c.each(values[i], func(value string) {
				if s.addWeak(weak, value, first+int32(i), c.isID(), nil); !c.Date {
					s.add(value, first+int32(i), key, nil)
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
