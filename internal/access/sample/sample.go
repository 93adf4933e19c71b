// Package sample makes values that a column is likely to accept, and the order in
// which to try them together.
package sample

import (
	"encoding/json"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/base/value"
)

// Word returns twelve random letters that can be read aloud, and are unlikely to occur anywhere else.
func Word() string {
	const consonants, vowels = "bdfghjklmnprstvz", "aeiou"
	word := make([]byte, 0, 12)
	for range 4 {
		word = append(word, consonants[rand.N(len(consonants))], vowels[rand.N(len(vowels))], consonants[rand.N(len(consonants))])
	}
	return string(word)
}

// Value is a value to try in a column.
type Value struct {
	JSON any
	// Token is the part of it that will occur nowhere else, or "".
	Token string
}

func plain(values ...any) (list []Value) {
	for _, v := range values {
		list = append(list, Value{JSON: v})
	}
	return list
}

// For lists values for c, the most unusual first. Each call gives a list of the
// same shape, with new random parts.
func For(c *layout.Column) []Value {
	constants := layout.Constants(strings.Join(c.Checks, " "))
	switch t := c.Type; {
	case t.Labels != nil:
		return texts(t.Labels)
	case t.Element != nil:
		list := plain([]any{})
		element := *t.Element
		element.Checks = c.Checks
		for _, v := range For(&element) {
			list = append(list, Value{[]any{v.JSON}, v.Token})
		}
		return list
	case t.Name == "uuid":
		id := uuid.NewString()
		return []Value{{id, id}}
	case t.Category == "B":
		return plain(false, true)
	case t.Category == "N":
		return numbers(c, constants)
	case t.Name == "date" || t.Name == "timestamp" || t.Name == "timestamptz":
		return dates(t.Name == "date")
	case t.Name == "json" || t.Name == "jsonb":
		w := Word()
		return append([]Value{{map[string]any{"note": w}, w}}, plain(map[string]any{}, []any{}, []any{w}, w)...)
	case t.Name == "vector" || t.Name == "halfvec":
		return plain("[1" + strings.Repeat(",0", max(0, c.Modifier-1)) + "]")
	case t.Name == "bit":
		return plain(strings.Repeat("0", max(1, c.Modifier)))
	case t.Category == "C":
		return plain(map[string]any{})
	case others[t.Name] != nil:
		return plain(others[t.Name]...)
	case t.Category == "R":
		return plain("empty", "{}")
	}
	return words(c, constants)
}

var others = map[string][]any{
	"time": {"09:30:00", "17:30:00"}, "timetz": {"09:30:00+00", "17:30:00+00"}, "interval": {"1 day", "1 hour"},
	"bytea": {`\x0102`}, "inet": {"192.0.2.1"}, "cidr": {"192.0.2.0/24"}, "macaddr": {"02:00:00:00:00:01"},
	"point": {"(1,1)"}, "xml": {"<a/>"}, "varbit": {"0"}, "hstore": {""}, "tsquery": {"a"},
	"geometry": {"SRID=4326;POINT(1 1)", "POINT(1 1)", "SRID=4326;POLYGON((0 0,1 0,1 1,0 0))"}, "geography": {"POINT(1 1)"},
	"int4range": {"[1,2)"}, "int8range": {"[1,2)"}, "numrange": {"[1,2)"}, "regclass": {"pg_class"},
	"daterange": {"[2020-01-01,2020-01-02)"}, "tsrange": {"[2020-01-01,2020-01-02)"}, "tstzrange": {"[2020-01-01,2020-01-02)"},
}

func texts(list []string) (values []Value) {
	for _, text := range list {
		values = append(values, Value{JSON: text})
	}
	return values
}

func words(c *layout.Column, constants []string) []Value {
	w, name := Word(), strings.ToLower(c.Name)
	list := []Value{{w, w}, {w + "@example.test", w}, {"https://example.test/" + w, w}}
	for i, hints := range [][]string{1: {"email"}, 2: {"url", "website", "link"}} {
		if slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(name, hint) }) {
			list[0], list[i] = list[i], list[0]
		}
	}
	if strings.Contains(name, "phone") { // code may keep only its digits
		digits := "1555" + strconv.Itoa(1_000_000+rand.N(8_000_000))
		list = slices.Insert(list, 0, Value{"+" + digits, digits})
	}
	list = slices.Insert(list, 1, texts(constants)...)
	for _, constant := range constants { // it may be a length
		if n, err := strconv.Atoi(constant); err == nil && n > 0 && n <= 500 {
			list = append(list, Value{JSON: strings.Repeat(w, 1+n/len(w))[:n]})
		}
	}
	list = append(list, Value{w[:8], w[:8]}, Value{strings.Repeat(w+" ", 4) + w, w}, Value{strings.ToUpper(w), w},
		Value{strings.ToUpper(w[:1]) + w[1:], w})
	list = append(list, texts([]string{
		strings.ToUpper(w[:3]), strings.ToUpper(w[:2]), w[:3], w[:2], w[:1], strconv.Itoa(10_000_000 + rand.N(80_000_000)),
		fmt.Sprintf("1.0.%d", rand.N(1000)), fmt.Sprintf("#%06x", rand.N(1<<24)), fmt.Sprintf("+1555555%04d",
			100+rand.N(100)), "UTC", uuid.NewString(),
	})...)
	if most := c.Modifier - 4; most > 0 { // of varchar and char
		list = slices.DeleteFunc(list, func(v Value) bool { return len(value.Text(v.JSON)) > most })
	}
	return list
}

func numbers(c *layout.Column, constants []string) (list []Value) {
	digits := 9
	if c.Type.Name == "numeric" && c.Modifier > 4 {
		digits = (c.Modifier-4)>>16 - (c.Modifier-4)&0xffff
	}
	if c.Type.Name != "int2" && c.Type.Name != "float4" && digits >= 7 {
		n := strconv.Itoa(1_000_000 + rand.N(8_000_000))
		list = append(list, Value{json.Number(n), n})
	}
	candidates := []string{"3", "1"}
	for _, text := range constants {
		if n, err := strconv.Atoi(text); err == nil {
			candidates = append(candidates, text, strconv.Itoa(n+1))
		}
	}
	for _, n := range append(candidates, "0", "100", "-1") {
		list = append(list, Value{JSON: json.Number(n)})
	}
	return list
}

// Earliest is before every date that For gives.
const Earliest = "2001-01-01"

// days counts the dates that have been returned in this process.
var days atomic.Int64

func init() { days.Store(rand.Int64N(1 << 20)) }

// nextDay returns every day of 18 years before it repeats one. With random days, two users' rows would sometimes
// share a date, and one user's own row would look like a leak of the other's.
func nextDay() int {
	const span, stride = 6500, 2477 // which have no common factor
	return int(days.Add(1) * stride % span)
}

func dates(dayOnly bool) []Value {
	now := time.Now().UTC()
	times := []time.Time{
		time.Date(2001, time.February, 1+nextDay(), 0, 0, rand.N(86_400), 0, time.UTC),
		now.AddDate(0, 0, -3), now, now.AddDate(0, 0, 7), now.AddDate(0, 0, -1),
	}
	var list []Value
	for _, t := range times {
		if dayOnly {
			list = append(list, Value{JSON: t.Format(time.DateOnly)})
		} else {
			list = append(list, Value{JSON: t.Format(time.RFC3339)})
		}
	}
	list[0].Token = times[0].Format(time.DateOnly)
	return list
}

// Choices yields ways to pick one item from each of several lists of these sizes,
// the likeliest first: all the first items; then, for each later place, one list at
// a time and all together; then, for two lists, every other pair.
func Choices(sizes []int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		seen := map[string]bool{}
		offer := func(choice []int) bool {
			key := fmt.Sprint(choice)
			if seen[key] {
				return true
			}
			seen[key] = true
			return yield(choice)
		}
		if slices.Contains(sizes, 0) || !offer(make([]int, len(sizes))) || len(sizes) == 0 {
			return
		}
		for place := 1; place < slices.Max(sizes); place++ {
			together := make([]int, len(sizes))
			for i, size := range sizes {
				if place < size {
					alone := make([]int, len(sizes))
					if alone[i], together[i] = place, place; !offer(alone) {
						return
					}
				}
			}
			if !offer(together) {
				return
			}
		}
		for n := 0; len(sizes) == 2 && n < sizes[0]*sizes[1]; n++ {
			if !offer([]int{n / sizes[1], n % sizes[1]}) {
				return
			}
		}
	}
}
