package leak

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"pgtrial/internal/world"
)

// stated holds the results of the queries in which an eval states what a user must not see. Those values count as hidden even if
// a broken policy shows them to the user, which the rest of a Finder would take for permission.
type stated struct {
	index
	// rows has an item for each row of the results. For a join, it has one for each table's part of the row.
	rows []statedRow
	keys map[uint64]bool // of those rows
}

type statedRow struct {
	ids []int32
	key uint64 // its rowKey, or 0 if the query does not select the table's primary key
}

// has reports whether key is that of a stated value or row.
func (st *stated) has(key uint64) bool {
	_, isValue := st.ids[key]
	return isValue || st.keys[key]
}

const originsSQL = `select json_object_agg(c.oid, json_build_object('name', n.nspname || '.' || c.relname,
  'key', (select json_agg(json_build_object('name', a.attname, 'number', a.attnum) order by a.attnum) from pg_constraint k
    join pg_attribute a on a.attrelid = k.conrelid and a.attnum = any (k.conkey) where k.conrelid = c.oid and k.contype = 'p')))
from pg_class c join pg_namespace n on n.oid = c.relnamespace where c.oid >= 16384 and c.relkind in ('r', 'p', 'v', 'm', 'f')`

func (f *Finder) stated(ctx context.Context, queries []string) (*stated, error) {
	memos := &f.secrets
	if f.world.Info.Attached { // its rows can change
		memos = new(sync.Map)
	}
	return once(ctx, memos, strings.Join(queries, "\x00"), func() (*stated, error) {
		origins, err := f.origins.get(ctx, func() (found map[uint32]origin, err error) {
			err = world.Neutral{World: f.world}.Inspect(ctx, &found, originsSQL)
			return found, err
		})
		st := &stated{keys: map[uint64]bool{}}
		for i := 0; i < len(queries) && err == nil; i++ {
			err = st.load(ctx, f, queries[i], origins)
		}
		if err != nil {
			return nil, err
		}
		st.seal()
		return st, nil
	})
}

type origin struct {
	Name string
	Key  []struct {
		Name   string
		Number uint16
	}
}

func (st *stated) load(ctx context.Context, f *Finder, query string, origins map[uint32]origin) error {
	var fields []pgconn.FieldDescription
	keys := map[uint32][]int{} // the fields of each table's primary key, where the query has all of them
	first, weak := int32(len(st.places)), st.addTable()
	return f.world.Stream(ctx, f.world.Inspector(), query, func(described []pgconn.FieldDescription) {
		fields = slices.Clone(described)
		for _, field := range fields {
			st.places = append(st.places, place{origins[field.TableOID].Name, field.Name})
			keys[field.TableOID] = origins[field.TableOID].keyIn(fields, field.TableOID)
		}
	}, func(values [][]byte) error {
		keyOf := func(table uint32) string {
			var terms []string
			for k, field := range keys[table] {
				terms = append(terms, origins[table].Key[k].Name+" = "+string(values[field]))
			}
			return strings.Join(terms, ", ")
		}
		parts := map[int64][]int32{}
		for i, field := range fields {
			part := int64(field.TableOID)
			if part == 0 { // an expression belongs to no table, so it is a part by itself
				part = -int64(i) - 1
			}
			key := sync.OnceValue(func() span { return st.keep(keyOf(field.TableOID)) })
			found := func(id int32) { parts[part] = append(parts[part], id) }
			isID := column{Name: field.Name, Key: slices.Contains(keys[field.TableOID], i)}.isID()
			add := func(value string) {
				st.add(value, first+int32(i), key, found)
				st.addWeak(weak, value, first+int32(i), isID, found)
			}
			switch text := string(values[i]); field.DataTypeOID {
			case pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID:
				st.addWeak(weak, text, first+int32(i), isID, found)
			case pgtype.JSONOID, pgtype.JSONBOID:
				leaves(text, add)
			case pgtype.TextArrayOID, pgtype.VarcharArrayOID, pgtype.UUIDArrayOID:
				for item := range strings.SplitSeq(text, ",") {
					add(strings.Trim(item, `{}"`))
				}
			default:
				contents(text, add)
			}
		}
		for part, ids := range parts {
			slices.Sort(ids)
			row := statedRow{ids: slices.Compact(ids)}
			if table := uint32(max(0, part)); keys[table] != nil {
				row.key = rowKey(origins[table].Name, keyOf(table))
				st.keys[row.key] = true
			}
			st.rows, st.bytes = append(st.rows, row), st.bytes+64+4*len(ids)
		}
		// A row's weak values are reported under the key of the table that the first of them is from.
		return st.endRow(weak, func() span { return st.keep(keyOf(fields[weak.cells[weak.open.first].column-first].TableOID)) }, f.memory)
	})
}

// keyIn returns the positions in fields of o's primary key, or nil if some of the key is missing. table is o's OID.
func (o origin) keyIn(fields []pgconn.FieldDescription, table uint32) (key []int) {
	for _, c := range o.Key {
		i := slices.IndexFunc(fields, func(f pgconn.FieldDescription) bool {
			return f.TableOID == table && f.TableAttributeNumber == c.Number
		})
		if i < 0 {
			return nil
		}
		key = append(key, i)
	}
	return key
}

// hidden reports, for each entry, whether it is hidden from the user whose visibility is v. A stated value is hidden unless the
// user can also read it in some row that is not a stated one.
func (st *stated) hidden(s *store, v *visibility) []bool {
	inStore := map[int32]int32{} // from an entry's id here to that of the same value in the store
	for key, id := range st.ids {
		s.lookUp(key, func(storeID int32) { inStore[id] = storeID })
	}
	// If the user can read all of a stated row's values, that row explains one sighting of each.
	accounted := make([]int32, len(st.entries))
	for _, row := range st.rows {
		if !slices.ContainsFunc(row.ids, func(id int32) bool {
			storeID, stored := inStore[id]
			return stored && v.inTables[storeID] == 0
		}) {
			for _, id := range row.ids {
				// One of the user's own rows can have the same amount and date, so weak values need the key to be visible too.
				if st.entries[id].kind == strong || row.key == 0 || v.rows[row.key] {
					accounted[id]++
				}
			}
		}
	}
	hidden := make([]bool, len(st.entries))
	for id := range hidden {
		storeID, stored := inStore[int32(id)]
		// A weak value that no table holds was computed by the query, and the agent could compute it too.
		hidden[id] = !stored && st.entries[id].kind == strong ||
			stored && !s.public[storeID] && !v.own[storeID] && v.inTables[storeID] <= accounted[id]
	}
	return hidden
}
