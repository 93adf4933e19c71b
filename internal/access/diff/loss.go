package diff

import (
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/value"
)

// shortestWord is the length from which a word is unlikely to be in two rows by chance.
const shortestWord = 8

const uuidPattern = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`

var (
	uuidText   = regexp.MustCompile(`^` + uuidPattern + `$`)
	number     = regexp.MustCompile(`^-?\d+(?:\.\d+)?$`)
	moment     = regexp.MustCompile(`^\d{4}-\d\d-\d\d`)
	generated  = regexp.MustCompile(uuidPattern + `|^\d{4}-\d\d-\d\d.*|^\$2[aby]\$.*`) // differs between two loads of a seed
	madeUpWord = regexp.MustCompile(`(?:[bdfghjklmnprstvz][aeiou][bdfghjklmnprstvz]){4}`)
	word       = regexp.MustCompile(uuidPattern + `|[\pL\d]+`)
)

// wordsOf returns the words and ids in a value, in lower case and without the keys of JSON objects.
func wordsOf(val any) (words []string) {
	if val == nil {
		return nil
	}
	for text, kind := range value.Leaves(value.Text([]any{val})) {
		if kind != value.Key {
			words = append(words, word.FindAllString(strings.ToLower(text), -1)...)
		}
	}
	return words
}

// migrated is the rows of a database before and after some migrations.
type migrated struct {
	before, after tables
	seeded        tables // those of before that the project came with
	was, now      *layout.Layout
	names         *names
	code          *layout.Code // what the migrations run
	began         time.Time

	fates   map[string][]fate
	touched map[place]bool       // the columns that are new, or in which a value changed
	written map[string][]located // the rows that are new or changed, by each word that they hold
	pool    map[string]bool      // the words in the values that were written
}

// place is a column. With no column it stands for a table's rows.
type place struct{ table, column string }

// located is a row after the migrations.
type located struct {
	table string
	at    int
}

// fate is what became of a row.
type fate struct {
	row
	kept    row       // nil if the row is gone from its table
	related []located // the other new or changed rows that have its key or one of its words
}

// loss is data that the migrations destroyed.
type loss struct {
	place
	dropped       bool  // the table or the column is gone
	rows          []row // that lost something
	before, after any   // an example
}

// losses returns what cannot be had again from the rows as they are after the migrations. Where it finds that a column or a label
// was replaced by another, it adds that to names.
func (m *migrated) losses() (losses []loss) {
	m.follow()
	for _, id := range slices.Sorted(maps.Keys(m.before)) {
		table, fates := m.was.Find(id), m.fates[id]
		if table == nil || len(fates) == 0 {
			continue
		}
		gone := loss{place: place{table: id}, dropped: m.names.objects[id] == ""}
		for _, f := range fates {
			if f.kept == nil && f.related == nil {
				gone.rows, gone.before = append(gone.rows, f.row), f.row
			}
		}
		if gone.rows != nil {
			losses = append(losses, gone)
		}
		fates = filter(fates, func(f fate) bool { return f.kept != nil || f.related != nil })
		for _, c := range table.Columns {
			surrogate := slices.Equal(table.Key, []string{c.Name}) && c.Default
			if !table.Own || c.Generated || surrogate || gone.dropped && gone.rows != nil {
				continue
			}
			if l := m.lossIn(table, c, fates); l.rows != nil {
				losses = append(losses, l)
			}
		}
	}
	return losses
}

// follow finds each row's fate.
func (m *migrated) follow() {
	m.fates, m.touched, m.written, m.pool = map[string][]fate{}, map[place]bool{}, map[string][]located{}, map[string]bool{}
	earlier := map[located]row{}
	for id, rows := range m.before {
		var renamed []row
		to := m.now.Find(m.names.objects[id])
		for _, r := range rows {
			renamed, m.fates[id] = append(renamed, m.names.values(id, to, r)), append(m.fates[id], fate{row: r})
		}
		if to != nil {
			for i, j := range pairRows(renamed, m.after[to.String()], to.Key) {
				m.fates[id][i].kept, earlier[located{to.String(), j}] = m.after[to.String()][j], renamed[i]
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(m.after)) {
		for at, r := range m.after[id] {
			here, changed := located{id, at}, false
			for name, val := range r {
				if was, had := earlier[here][name]; had && same(was, val) {
					continue
				}
				m.touched[place{id, name}], changed = true, true
				for _, w := range wordsOf(val) {
					m.pool[w] = true
				}
			}
			for _, w := range wordsOf(r) {
				if list := m.written[w]; changed && (len(list) == 0 || list[len(list)-1] != here) {
					m.written[w] = append(list, here)
				}
			}
		}
	}
	for id, fates := range m.fates {
		for i := range fates {
			if table := m.was.Find(id); table != nil {
				fates[i].related = filter(m.relatedTo(table, fates[i]), func(l located) bool {
					// A row that was there before is another row, unless its new values say otherwise.
					return l.table != m.names.objects[id] || earlier[l] == nil
				})
			}
		}
	}
}

func (m *migrated) relatedTo(table *layout.Relation, f fate) (related []located) {
	long := func(w string) bool { return len(w) >= shortestWord }
	var key, content []string
	for _, c := range table.Columns {
		link, _ := table.Reference(c.Name)
		switch words := wordsOf(f.row[c.Name]); {
		case slices.Contains(table.Key, c.Name):
			key = append(key, words...)
		case link == nil && c.Type.Category == "S" && access.Labels(c) == nil:
			content = append(content, filter(words, func(w string) bool { return long(w) && m.pool[w] })...)
		}
	}
	if len(content) == 0 && f.kept == nil && len(table.Key) == 1 && table.Column(table.Key[0]).Default {
		key = nil // a row that only links others may have moved without its own id
		for _, link := range table.Foreign {
			key = append(key, wordsOf(f.row[link.Columns[0]])...)
		}
		if len(table.Foreign) < 2 {
			key = wordsOf(f.row[table.Key[0]])
		}
	}
	if slices.ContainsFunc(key, long) && (f.kept != nil || slices.ContainsFunc(key, func(w string) bool { return m.pool[w] })) {
		related = filter(m.written[first(key, long)], func(l located) bool {
			return !slices.ContainsFunc(key, func(w string) bool { return !slices.Contains(m.written[w], l) })
		})
	}
	if len(related) > 0 {
		return related
	}
	for _, w := range content {
		related = add(related, m.written[w]...)
	}
	return slices.Clip(append([]located(nil), related...))
}

// same reports whether two values are equal, whatever their types.
func same(a, b any) bool {
	if x, y := value.Text(a), value.Text(b); x != y && number.MatchString(x) && number.MatchString(y) {
		p, _ := new(big.Rat).SetString(x) // both are numbers
		q, _ := new(big.Rat).SetString(y)
		return p.Cmp(q) == 0
	}
	return (a == nil) == (b == nil) && value.Text(a) == value.Text(b)
}

// lossIn judges one column. Text is kept if all its words were written somewhere. Any other value is kept if some column
// tells the old values apart, as cents do for an amount, or a role for a flag.
func (m *migrated) lossIn(table *layout.Relation, c *layout.Column, fates []fate) loss {
	id := table.String()
	name, kept := m.names.columns[id][c.Name]
	to := m.now.Find(m.names.objects[id])
	l := loss{place: place{id, c.Name}, dropped: !kept}
	wordy := access.Labels(c) == nil && (strings.ContainsAny(c.Type.Category, "SAU") || c.Type.Name == "uuid")
	fates = filter(fates, func(f fate) bool { return f.row[c.Name] != nil })
	differs := false
	for _, f := range fates {
		was, now := f.row[c.Name], f.kept[name]
		if kept && f.kept != nil && (same(m.names.value(to.Column(name), was), now) || m.stamped(c, now)) {
			continue
		}
		lacks := func(w string) bool {
			return !m.pool[w] && !strings.Contains(strings.ToLower(value.Text(now)), w)
		}
		// A link is kept if it leads to the same row, whose key may be another.
		link, _ := table.Reference(c.Name)
		if differs = true; !wordy || link != nil && now != nil || slices.ContainsFunc(wordsOf(was), lacks) {
			if l.rows = append(l.rows, f.row); l.before == nil || len(value.Text(was)) < len(value.Text(l.before)) {
				l.before, l.after = was, now
			}
		}
	}
	if !differs {
		return l
	}
	// Text that the migrations spell out is a label, whatever the column allows.
	link, _ := table.Reference(c.Name)
	wordy = wordy && (l.after == nil || slices.ContainsFunc(l.rows, func(r row) bool {
		return !strings.Contains(m.code.Source, quote.SQL(value.Text(r[c.Name])))
	}))
	for _, p := range m.places(to, name, fates) {
		images, exact := m.images(p, to, c, fates)
		if images == nil || !exact && (len(images) < 2 || wordy && link == nil) {
			continue
		}
		l.rows = nil
		if to == nil || p.table != to.String() || p.column == "" {
			continue
		}
		taken := slices.Contains(slices.Collect(maps.Values(m.names.columns[id])), p.column)
		relabelled := access.Labels(c) != nil && access.Labels(to.Column(p.column)) != nil
		if !kept && !taken && (exact || relabelled) {
			m.names.columns[id][c.Name], kept, name = p.column, true, p.column
		}
		for was, now := range images {
			if relabelled && name == p.column && was != now {
				m.names.labels[was] = now
			}
		}
	}
	return l
}

// stamped reports whether a value is the time of the migration, which a trigger writes to a row that is updated.
func (m *migrated) stamped(c *layout.Column, val any) bool {
	if c.Type.Category != "D" || !slices.ContainsFunc([]string{"updat", "modif", "chang", "edit"}, func(stem string) bool {
		return strings.Contains(strings.ToLower(c.Name), stem)
	}) {
		return false
	}
	return value.Text(val) >= m.began.UTC().Format(time.DateOnly)
}

// places returns where the values of a column may be: in it, in the columns of its table that were written, and in related rows.
func (m *migrated) places(to *layout.Relation, name string, fates []fate) (places []place) {
	if to != nil {
		for _, c := range to.Columns {
			if p := (place{to.String(), c.Name}); m.touched[p] || c.Name == name {
				places = append(places, p)
			}
		}
	}
	for _, f := range fates {
		for _, l := range f.related {
			for _, column := range slices.Sorted(maps.Keys(m.after[l.table][l.at])) {
				if m.touched[place{l.table, column}] {
					places = add(places, place{l.table, column}, place{table: l.table})
				}
			}
		}
	}
	return places
}

// images returns what each old value of c has become at a place, or nil unless each has become one value of its own.
// exact says that they are the old values themselves.
func (m *migrated) images(p place, to *layout.Relation, c *layout.Column, fates []fate) (images map[string]string, exact bool) {
	images, exact = map[string]string{}, true
	sources := map[string]string{}
	for _, f := range fates {
		var found []string
		if f.kept != nil && p.table == to.String() && p.column != "" {
			found = append(found, value.Text(f.kept[p.column]))
		}
		for _, l := range f.related {
			if l.table == p.table && (f.kept == nil || p.table != to.String()) {
				found = add(found, value.Text(m.after[l.table][l.at][p.column]))
				if p.column == "" {
					found = []string{"a row"}
				}
			}
		}
		slices.Sort(found)
		was, now := value.Text(f.row[c.Name]), strings.Join(found, " ")
		image, seen := images[was]
		source, used := sources[now]
		if seen && image != now || used && !same(source, was) {
			return nil, false
		}
		images[was], sources[now], exact = now, was, exact && same(was, now)
	}
	// Ids differ in every row whatever was there before, so they show nothing unless an old value came twice.
	if !exact && len(images) == len(fates) && p.column != "" && (to == nil || p != place{to.String(), m.sameColumn(c, to)}) {
		if link := m.now.Find(p.table); link == nil || link.Column(p.column).Type.Category != c.Type.Category ||
			slices.Contains(link.Key, p.column) {
			return nil, false
		}
	}
	return images, exact
}

// sameColumn returns the name that c has in the table that its own has become.
func (m *migrated) sameColumn(c *layout.Column, to *layout.Relation) string {
	for id, now := range m.names.objects {
		if now == to.String() {
			return m.names.columns[id][c.Name]
		}
	}
	return ""
}
