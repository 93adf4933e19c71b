package logsql

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A value is nil, an int64, a float64, a string, a moment, a time.Duration, a []any or a map[string]string.
// As in ClickHouse, a condition is the number 0 or 1.

// moment is a Date, a DateTime or a DateTime64, by its precision.
type moment struct {
	time.Time
	precision time.Duration
}

const day = 24 * time.Hour

func (m moment) text(between string) string {
	switch m.precision {
	case day:
		return m.Format(time.DateOnly)
	case time.Second:
		return m.Format(time.DateOnly + between + time.TimeOnly)
	}
	return m.Format(time.DateOnly + between + time.TimeOnly + ".000000")
}

func parseTime(text string) (moment, bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return moment{at.UTC(), time.Microsecond}, true
		}
	}
	return moment{}, false
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func isTrue(v any) bool { return v != nil && float(v) != 0 }

func typeOf(v any) string {
	switch v.(type) {
	case string:
		return "String"
	case int64:
		return "Int64"
	case float64:
		return "Float64"
	case moment:
		return "DateTime"
	case time.Duration:
		return "Interval"
	case []any:
		return "Array"
	case map[string]string:
		return "Map"
	}
	return "Nothing"
}

// wrongType is a mistake only between text and numbers, which ClickHouse never converts by itself. It may convert others.
func wrongType(got, want any) failure {
	_, gotText := got.(string)
	_, wantText := want.(string)
	if gotText && isNumber(want) || wantText && isNumber(got) {
		return mistake("Illegal type %s where %s is expected. An attribute is a String; toInt32OrZero makes it a number",
			typeOf(got), typeOf(want))
	}
	return unsupported("it cannot use a value of type %s where it expects %s", typeOf(got), typeOf(want))
}

func as[T any](v any) T {
	t, ok := v.(T)
	if !ok {
		panic(wrongType(v, t))
	}
	return t
}

func isNumber(v any) bool {
	_, isInt := v.(int64)
	_, isFloat := v.(float64)
	return isInt || isFloat
}

func float(v any) float64 {
	if n, ok := v.(int64); ok {
		return float64(n)
	}
	return as[float64](v)
}

// compare orders two values, neither of them nil.
func compare(a, b any) int {
	switch a := a.(type) {
	case string:
		return cmp.Compare(a, as[string](b))
	case moment:
		return a.Compare(timeOf(b).Time)
	case []any:
		return slices.CompareFunc(a, as[[]any](b), compare)
	case int64:
		if n, ok := b.(int64); ok {
			return cmp.Compare(a, n)
		}
	}
	return cmp.Compare(float(a), float(b))
}

// timeOf also takes a time as text, or as seconds since 1970.
func timeOf(v any) moment {
	switch v := v.(type) {
	case string:
		at, ok := parseTime(v)
		if !ok {
			panic(unsupported("it cannot read %.40q as a time", v))
		}
		return at
	case int64:
		return moment{time.Unix(v, 0).UTC(), time.Second}
	}
	return as[moment](v)
}

// defaultOf is the default value of v's type.
func defaultOf(v any) any {
	switch v := v.(type) {
	case string:
		return ""
	case int64, float64:
		return int64(0)
	case moment:
		return moment{time.Unix(0, 0).UTC(), v.precision}
	case []any:
		return []any{}
	case map[string]string:
		return map[string]string{}
	}
	return nil
}

// text is ClickHouse's toString.
func text(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case moment:
		return v.text(" ")
	}
	return literal(v)
}

var quoted = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

// literal writes a value as SQL. Equal values give the same text, so it is also the key of a group.
func literal(v any) string {
	var items []string
	switch v := v.(type) {
	case nil:
		return "NULL"
	case string, moment:
		return "'" + quoted.Replace(text(v)) + "'"
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case []any:
		for _, item := range v {
			items = append(items, literal(item))
		}
		return "[" + strings.Join(items, ",") + "]"
	case map[string]string:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			items = append(items, literal(key)+":"+literal(v[key]))
		}
		return "{" + strings.Join(items, ",") + "}"
	}
	return fmt.Sprint(v)
}

// plain is a value as the API's JSON has it.
func plain(v any) any {
	switch v := v.(type) {
	case moment:
		return v.text("T")
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil
		}
	case []any:
		return mapped(v, plain)
	case map[string]string:
		if v == nil {
			return struct{}{}
		}
	}
	return v
}

func mapped[T any](items []T, convert func(T) any) []any {
	values := make([]any, len(items))
	for i, item := range items {
		values[i] = convert(item)
	}
	return values
}
