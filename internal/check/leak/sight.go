package leak

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/world"
)

// sight is what one user can see of a store.
type sight struct {
	inTables []int32 // for each entry, the rows of tables that show it
	inViews  []bool
	own      []bool // in their token
	read     tally
	rows     map[uint64]bool // by rowKey; where the store is filtered, only the wanted ones
	verdicts sync.Map        // of *memo[[]bool]: which entries of some stated queries are hidden
}

func rowKey(relation, key string) uint64 { return hash([]byte(relation + "\x00" + key)) }

// see reads every row that p can.
func (f *Finder) see(ctx context.Context, s *store, p *world.Persona) (*sight, error) {
	n := len(s.entries)
	v := &sight{inTables: make([]int32, n), inViews: make([]bool, n), own: make([]bool, n), read: newTally(), rows: map[uint64]bool{}}
	leaves(string(p.Claims), func(claim string) { s.searchPlain(folded(claim), func(id int32) { v.own[id] = true }) })
	readable, err := relations(ctx, f.world, p)
	if err != nil {
		return nil, err
	}
	lastRow, row := make([]int, n), 0
	var line []byte
	var words spelling
	for _, r := range readable {
		note := func(id int32) {
			if !r.Table {
				v.inViews[id] = true
			} else if lastRow[id] != row {
				v.inTables[id], lastRow[id] = v.inTables[id]+1, row
			}
		}
		err := r.read(ctx, f.world, p, func(values [][]byte) error {
			row++
			if v.read.add(r, values); r.Table {
				if key := rowKey(r.Name, r.key(values)); s.wanted == nil || s.wanted(key) {
					v.rows[key] = true
				}
			}
			// The row is one text, as in an answer, where a first name and a last make a full one.
			line = line[:0]
			for i, c := range r.Columns {
				c.each(values[i], func(value string) {
					if s.scanWeak(value, note); c.Date {
						return
					}
					line = append(append(line, value...), ' ')
					// Whatever a search would take out of it, the user has been shown.
					if !isASCII(value) || strings.ContainsAny(value, `<&[\%=`) {
						s.search(value, note)
					}
					// Cents are shown as dollars.
					if len(value) <= mostDigits && digitsEnd(value, 0) == len(value) && !c.isID() {
						cents, _ := strconv.ParseFloat(value, 64) // only digits
						s.lookUp(keyOf(number, cents/100), note)
					}
				})
			}
			words.spell(string(line))
			s.scan(&words, note)
			return nil
		})
		if err != nil && !showsNothing(r, err) {
			return nil, fmt.Errorf("reading %s as the user: %w", r.Name, err)
		}
	}
	return v, nil
}

// showsNothing reports whether err would keep the user from reading r as well. What is only slow, or lacks memory, would not.
func showsNothing(r relation, err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && !strings.HasPrefix(pgErr.Code, "57") && !strings.HasPrefix(pgErr.Code, "53") && (!r.Table || pgErr.Code[0] != '5')
}
