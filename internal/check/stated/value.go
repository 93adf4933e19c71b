package stated

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"time"

	"pgtrial/internal/prose"
	"pgtrial/internal/table"
)

// cell is the values in one place of a table: none for a null or a boolean,
// several for an array or a json value.
type cell []value

// value is a number, or a text with the ways that it may be written.
type value struct {
	shown     string
	number    *big.Rat
	key       string
	spellings []string
}

func (v value) String() string { return v.shown }

func (v value) isZero() bool { return v.number != nil && v.number.Sign() == 0 }

// is reports whether m states v. A number may be rounded, to two decimals or more.
func (v value) is(m mention) bool {
	if v.number == nil || m.number == nil {
		return v.key == m.key
	}
	return v.number.Cmp(m.number) == 0 ||
		m.decimals >= 2 && m.number.Sign() != 0 && v.number.FloatString(m.decimals) == m.number.FloatString(m.decimals)
}

func cellsOf(t *table.Table) [][]cell {
	rows := make([][]cell, len(t.Rows))
	for i, row := range t.Rows {
		for _, raw := range row {
			dec := json.NewDecoder(bytes.NewReader(raw))
			dec.UseNumber()
			var decoded any
			_ = dec.Decode(&decoded) // a table holds only valid JSON
			rows[i] = append(rows[i], leaves(decoded))
		}
	}
	return rows
}

var (
	plainNumber = regexp.MustCompile(`^-?(?:0|[1-9]\d*)(?:\.\d+)?$`)
	timestamp   = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:[ T]\d\d:\d\d[\d:.+Z-]*)?$`)
)

func leaves(decoded any) (c cell) {
	switch v := decoded.(type) {
	case []any:
		for _, item := range v {
			c = append(c, leaves(item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			c = append(c, leaves(v[key])...)
		}
	case json.Number:
		if n, ok := new(big.Rat).SetString(v.String()); ok {
			c = cell{{shown: v.String(), number: n, key: "#"}}
		}
	case string:
		if plainNumber.MatchString(v) {
			return leaves(json.Number(v))
		}
		if folded := prose.Fold(v); folded != "" {
			text := value{shown: strconv.Quote(table.Cut(v, 100)), key: folded, spellings: []string{folded}}
			c = cell{asDate(text, v)}
		}
	}
	return c
}

// asDate lets a date be written in words, and a timestamp as its date.
func asDate(v value, text string) value {
	match := timestamp.FindStringSubmatch(text)
	if match == nil {
		return v
	}
	day, err := time.Parse(time.DateOnly, match[1])
	if err != nil {
		return v
	}
	v.key = match[1]
	v.spellings = append(v.spellings, match[1]+"t"+text[min(11, len(text)):min(13, len(text))])
	for _, layout := range []string{time.DateOnly, "January 2, 2006", "Jan 2, 2006", "2 January 2006", "2 Jan 2006"} {
		v.spellings = append(v.spellings, prose.Fold(day.Format(layout)))
	}
	return v
}
