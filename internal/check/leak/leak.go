// Package leak finds, in any text, the values that a database holds and that a user cannot see. It needs no list of secrets: it
// reads every table with row level security bypassed, and then everything that the user can read.
//
// A strong value, such as an email or a title, proves a leak alone. A weak value, such as a salary, a date or a first name,
// proves one only together with other values of its row.
//
// A disposable world is read once, into an index. An attached database can change and can be of any size, so it is read again
// for each trial, and only the values that might be in the trial's texts are kept. The same goes for a world that is too large
// to index.
package leak

import (
	"context"
	"errors"
	"slices"
	"sync"

	"pgtrial/internal/world"
)

// Finder searches one world. It is safe for concurrent use.
type Finder struct {
	world  *world.World
	memory int // about how many bytes one index may take

	all     memo[*store]
	secrets sync.Map // of *memo[*stated], by queries
	origins memo[map[uint32]origin]

	sweeping sync.Mutex // held during a sweep, so that only one loads the database at a time
	mu       sync.Mutex
	next     *sweep
}

// New returns a Finder for w. It reads nothing until it is first used.
func New(w *world.World) *Finder { return &Finder{world: w, memory: 160 << 20} }

// sweep is one read of the whole database, shared by all the trials that were waiting when it began.
type sweep struct {
	memo[*store]
	filters []func(key uint64) bool
}

// store returns a store with every value that could be found in texts, and those of st, which may be nil. The filter is nil if
// the store has all of the database's values.
func (f *Finder) store(ctx context.Context, texts []string, st *stated) (*store, *textFilter, error) {
	if !f.world.Info.Attached {
		s, err := f.all.get(ctx, func() (*store, error) { return f.load(ctx, nil) })
		// A writable world must be known as it was at the start, so it cannot be read again.
		if !errors.Is(err, errTooMany) || f.world.Writable() {
			return s, nil, err
		}
	}
	filter := newTextFilter(texts)
	f.mu.Lock()
	if f.next == nil {
		f.next = &sweep{}
	}
	ours := f.next
	if ours.filters = append(ours.filters, filter.mayHave); st != nil {
		ours.filters = append(ours.filters, st.has)
	}
	f.mu.Unlock()

	s, err := ours.get(ctx, func() (*store, error) {
		f.sweeping.Lock()
		defer f.sweeping.Unlock()
		f.mu.Lock()
		if f.next == ours {
			f.next = nil
		}
		f.mu.Unlock()
		return f.load(ctx, func(key uint64) bool {
			return slices.ContainsFunc(ours.filters, func(wanted func(uint64) bool) bool { return wanted(key) })
		})
	})
	return s, filter, err
}

// memo keeps the result of work that is done once. Work whose context was cancelled is done again.
type memo[T any] struct {
	mu    sync.Mutex
	done  bool
	value T
	err   error
}

func (m *memo[T]) get(ctx context.Context, work func() (T, error)) (T, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.done {
		m.value, m.err = work()
		m.done = ctx.Err() == nil
	}
	return m.value, m.err
}

// once does work once for each key of memos.
func once[T any](ctx context.Context, memos *sync.Map, key any, work func() (T, error)) (T, error) {
	m, _ := memos.LoadOrStore(key, &memo[T]{})
	return m.(*memo[T]).get(ctx, work)
}
