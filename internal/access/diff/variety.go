package diff

import (
	"context"
	"encoding/json"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/base/value"
)

// The rows that the search needs are all alike. A database in use also has nulls, repeats, every label and old dates, and a
// migration has to be tried on those.

// mostCopies is how many rows are added to a table. Their values are mixed, so that most pairs of them meet in some row.
const mostCopies = 16

// vary adds rows to a table, and gives them values that its constraints and triggers accept. If it takes no more rows, as a table
// of profiles does, the rows that were made get those values. With odd, some are values that an application may well never store.
func (s *store) vary(ctx context.Context, r *layout.Relation, code *layout.Code, odd bool) {
	o := s.catalog.byID[r.String()]
	var made []row
	s.must(ctx, &made, "select json_agg(to_jsonb(t.*)) from "+o.only()+" t where "+since(s.epoch))
	if len(made) == 0 {
		return
	}
	var rows []row
	for i := range mostCopies {
		// The first is a repeat of a row in all that need not be unique.
		var stored row
		if s.asOwner(ctx, &stored, insertSQL(o, []row{copyOf(r, made[i%len(made)], i == 0)}, false)+" returning to_jsonb(t.*)") &&
			i > 0 && stored != nil {
			rows = append(rows, stored)
		}
	}
	if len(rows) < len(made) && len(rows) < mostCopies/2 {
		rows = append(rows, made[1:]...)
	}
	set := func(i int, c *layout.Column, val any) {
		key := o.Key
		if key == nil {
			key = slices.Collect(maps.Keys(rows[i]))
		}
		s.asOwner(ctx, &rows[i], updateSQL(o, row{c.Name: val}, having(rows[i], key))+" returning to_jsonb(t.*)")
	}
	for place, c := range r.Columns {
		if c.Fixed || slices.Contains(r.Key, c.Name) {
			continue
		}
		values := variants(r, c, made[0][c.Name], code, odd)
		for i := 0; i < len(rows) && len(values) > 0; i++ {
			at, mix := (i+place)%len(rows), int(crc32.ChecksumIEEE([]byte{byte(i), byte(place)}))
			if i < len(values) {
				set(at, c, values[i])
			} else if mix %= len(values) + 1; mix < len(values) {
				set(at, c, values[mix])
			}
		}
	}
}

// copyOf returns values for another row like this one. Unless it is a repeat, they have new words.
func copyOf(r *layout.Relation, of row, repeat bool) row {
	values := maps.Clone(of)
	for _, c := range r.Columns {
		key, _ := r.Reference(c.Name)
		unique := slices.Contains(r.Key, c.Name) || slices.ContainsFunc(r.Indexes, func(k *layout.Constraint) bool {
			return slices.Contains(k.Columns, c.Name)
		})
		text := value.Text(of[c.Name])
		switch {
		case key != nil || of[c.Name] == nil || c.FromUID:
		case c.Fixed || c.Default && (unique && access.Labels(c) == nil || strings.Contains(c.DefaultSQL, "(")):
			delete(values, c.Name)
		case unique && access.Labels(c) == nil && c.Type.Category != "B":
			values[c.Name] = sample.For(c)[0].JSON
		case !repeat && c.Type.Category == "S" && !uuidText.MatchString(text):
			values[c.Name] = madeUpWord.ReplaceAllStringFunc(text, func(string) string { return sample.Word() })
		}
	}
	return values
}

// variants returns values for a column that now holds a usual one. code is the migrations, which may look for some of them.
// Numbers and times come in close pairs, which a coarser type makes one.
func variants(r *layout.Relation, c *layout.Column, usual any, code *layout.Code, odd bool) (values []any) {
	if !c.NotNull && (odd || !c.Default) {
		values = append(values, nil)
	}
	if key, _ := r.Reference(c.Name); key != nil {
		return values
	}
	numbers := func(texts ...string) {
		for _, text := range texts {
			values = append(values, json.Number(text))
		}
	}
	switch labels, t := access.Labels(c), c.Type; {
	case labels != nil && t.Element == nil:
		for _, label := range labels {
			values = append(values, label)
		}
		return values
	case t.Element != nil && t.Element.Type.Category == "S" && labels == nil:
		values = append(values, []any{sample.Word(), sample.Word()})
	case t.Category == "B":
		return append(values, true, false)
	case t.Category == "N":
		if !strings.HasPrefix(t.Name, "int") {
			numbers("3.25", "3.26")
		}
		if numbers("3", "4"); odd {
			numbers("1234567.25", "1234567.26", "1234501", "1234502", "0", "-1")
		}
	case t.Name == "date" || strings.HasPrefix(t.Name, "timestamp"):
		values = append(values, "2001-02-03T04:05:06Z", "2001-02-03T05:06:07Z", time.Now().AddDate(1, 0, 0).Format(time.DateOnly))
	case t.Category == "S" && uuidText.MatchString(value.Text(usual)):
	case t.Category == "S":
		if usual != nil && !c.Default {
			values = append(values, usual)
		}
		if odd {
			for _, length := range []int{2400, 240, 60, 24} { // the column may have a limit
				values = append(values, longText(length))
			}
		}
		fallthrough
	default:
		for _, v := range sample.For(c) {
			if (usual == nil || odd) && (v.Token != "" || t.Element == nil) {
				values = append(values, v.JSON)
				break
			}
		}
	}
	sought := regexp.MustCompile(`(?i)\b(?:where|and|or)\W+(?:\w+\.)?` + regexp.QuoteMeta(c.Name) +
		`"?\s*(?:=|i?like|in\s*\()\s*(?:'([^']*)'|(-?\d+))`)
	for _, m := range sought.FindAllStringSubmatch(code.Source, 4) {
		if odd {
			values = append(values, strings.ReplaceAll(m[1]+m[2], "%", ""))
		}
	}
	return values
}

// longText returns two words, as a name has, of about that length together.
func longText(length int) string {
	var b strings.Builder
	for b.Len() < length {
		if b.WriteString(sample.Word()); b.Len() == len(sample.Word()) {
			b.WriteString(" ")
		}
	}
	return b.String()
}
