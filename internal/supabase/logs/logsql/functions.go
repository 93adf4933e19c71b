package logsql

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// function is one of ClickHouse's functions or operators.
type function struct {
	least, most int // arguments
	run         func(args []any) any
	takesNull   bool // otherwise a NULL argument gives NULL
	// lazy, in place of run, evaluates the arguments that it needs.
	lazy func(x *execution, args []*expr, g group) any
}

// functions are listed by their names in lower case.
var functions = map[string]function{}

const many = 10_000

// add gives f each of the names.
func add(names string, f function) {
	for name := range strings.FieldsSeq(strings.ToLower(names)) {
		functions[name] = f
	}
}

func define(names string, least, most int, run func(args []any) any) {
	add(names, function{least: least, most: most, run: run})
}

func init() {
	defineLogic()
	defineNumbers()
	defineCollections()
	defineText()
	defineTime()
}

func defineLogic() {
	for name, decides := range map[string]bool{"and": false, "or": true} {
		add(name, function{least: 2, most: 2, lazy: func(x *execution, args []*expr, g group) any {
			var result any = truth(!decides)
			for _, arg := range args {
				if v := x.eval(arg, g); v == nil {
					result = nil
				} else if isTrue(v) == decides {
					return truth(decides)
				}
			}
			return result
		}})
	}
	define("not", 1, 1, func(a []any) any { return truth(!isTrue(a[0])) })
	add("if multiIf", function{least: 3, most: many, lazy: func(x *execution, args []*expr, g group) any {
		for len(args) > 2 && !x.holds(args[0], g) {
			args = args[2:]
		}
		return x.eval(args[min(1, len(args)-1)], g)
	}})
	for name, signs := range map[string][]int{
		"equals": {0}, "notEquals": {-1, 1}, "less": {-1}, "lessOrEquals": {-1, 0}, "greater": {1}, "greaterOrEquals": {0, 1},
	} {
		add(name, function{least: 2, most: 2, lazy: func(x *execution, args []*expr, g group) any {
			a, b := x.eval(args[0], g), x.eval(args[1], g)
			if a == nil || b == nil {
				return nil
			}
			return truth(slices.Contains(signs, compare(fitted(args[0], a, b), fitted(args[1], b, a))))
		}})
	}
	add("in", function{least: 2, most: 2, lazy: in})

	withNull := func(names string, least, most int, run func([]any) any) {
		add(names, function{least: least, most: most, run: run, takesNull: true})
	}
	withNull("isNull", 1, 1, func(a []any) any { return truth(a[0] == nil) })
	withNull("isNotNull", 1, 1, func(a []any) any { return truth(a[0] != nil) })
	withNull("coalesce ifNull", 1, many, func(a []any) any {
		return append(slices.DeleteFunc(a, func(v any) bool { return v == nil }), nil)[0]
	})
	withNull("array tuple", 0, many, func(a []any) any { return a })
	withNull("nullIf", 2, 2, func(a []any) any {
		if a[0] != nil && a[1] != nil && compare(a[0], a[1]) == 0 {
			return nil
		}
		return a[0]
	})
	define("least", 1, many, func(a []any) any { return slices.MinFunc(a, compare) })
	define("greatest", 1, many, func(a []any) any { return slices.MaxFunc(a, compare) })
}

// fitted gives a constant in quotes the type of what it is compared with. A column's text is never converted.
func fitted(e *expr, v, other any) any {
	if _, isText := v.(string); !isText || e.kind != constantExpr {
		return v
	} else if _, isTime := other.(moment); isTime {
		return timeOf(v)
	} else if isNumber(other) {
		return toNumber(v, false, nil)
	}
	return v
}

// in differs from =, since ClickHouse converts a list to the type of what is looked for: '500' IN (500) is true.
func in(x *execution, args []*expr, g group) any {
	wanted := x.eval(args[0], g)
	if wanted == nil {
		return nil
	}
	var among []any
	if args[1].kind == queryExpr {
		among = x.query(args[1].query).values()
	} else if v := x.eval(args[1], g); typeOf(v) == "Array" {
		among = as[[]any](v)
	} else {
		among = []any{v}
	}
	x.spend(len(among))
	key := text(wanted)
	return truth(slices.ContainsFunc(among, func(v any) bool { return v != nil && text(v) == key }))
}

// arithmetic keeps whole numbers whole.
func arithmetic(a, b any, whole func(a, b int64) int64, fractional func(a, b float64) float64) any {
	x, isWhole := a.(int64)
	if y, ok := b.(int64); ok && isWhole {
		return whole(x, y)
	}
	return fractional(float(a), float(b))
}

func plus(a, b any) any {
	if at, ok := a.(moment); ok {
		span, isSpan := b.(time.Duration)
		if !isSpan {
			span = time.Duration(as[int64](b)) * max(at.precision, time.Second)
		} else if span%day != 0 {
			at.precision = min(at.precision, time.Second)
		}
		return moment{at.Add(span), at.precision}
	}
	return arithmetic(a, b, func(a, b int64) int64 { return a + b }, func(a, b float64) float64 { return a + b })
}

func negate(v any) any {
	switch v := v.(type) {
	case int64:
		return -v
	case time.Duration:
		return -v
	}
	return -float(v)
}

func divisor[T int64 | float64](n T) T {
	if n == 0 {
		panic(mistake("Division by zero"))
	}
	return n
}

// toNumber gives what otherwise returns for text that is no number. With a nil otherwise that is a mistake.
func toNumber(v any, whole bool, otherwise func() any) any {
	switch v := v.(type) {
	case moment:
		return v.Unix()
	case string:
		if n, err := strconv.ParseInt(v, 10, 64); err == nil {
			return n
		} else if f, err := strconv.ParseFloat(v, 64); err == nil && !whole {
			return f
		} else if otherwise == nil {
			panic(mistake("Cannot parse the string %.40q as a number. toInt32OrZero and toInt32OrNull take any string", v))
		}
		return otherwise()
	case int64:
		return v
	}
	if whole {
		return int64(float(v))
	}
	return float(v)
}

func defineNumbers() {
	define("plus", 2, 2, func(a []any) any { return plus(a[0], a[1]) })
	define("minus", 2, 2, func(a []any) any {
		if earlier, ok := a[1].(moment); ok {
			return as[moment](a[0]).Sub(earlier.Time).Seconds() / max(earlier.precision, time.Second).Seconds()
		}
		return plus(a[0], negate(a[1]))
	})
	define("negate", 1, 1, func(a []any) any { return negate(a[0]) })
	define("multiply", 2, 2, func(a []any) any {
		return arithmetic(a[0], a[1], func(a, b int64) int64 { return a * b }, func(a, b float64) float64 { return a * b })
	})
	define("divide", 2, 2, func(a []any) any { return float(a[0]) / float(a[1]) })
	define("intDiv", 2, 2, func(a []any) any { return int64(float(a[0]) / divisor(float(a[1]))) })
	define("modulo", 2, 2, func(a []any) any {
		return arithmetic(a[0], a[1], func(a, b int64) int64 { return a % divisor(b) }, math.Mod)
	})
	define("abs", 1, 1, func(a []any) any { return slices.MaxFunc([]any{a[0], negate(a[0])}, compare) })
	for name, round := range map[string]func(float64) float64{"round": math.RoundToEven, "floor": math.Floor, "ceil": math.Ceil} {
		define(name, 1, 2, func(a []any) any {
			scale := math.Pow(10, float(append(a, int64(0))[1]))
			return round(float(a[0])*scale) / scale
		})
	}
	fallbacks := map[string]func() any{"": nil, "OrZero": func() any { return int64(0) }, "OrNull": func() any { return nil }}
	for name := range strings.FieldsSeq("Int16 Int32 Int64 UInt16 UInt32 UInt64 Float32 Float64") {
		for suffix, otherwise := range fallbacks {
			define("to"+name+suffix, 1, 1, func(a []any) any { return toNumber(a[0], name[0] != 'F', otherwise) })
		}
	}
	// In BigQuery's records a status is a number, and a missing field is NULL.
	define("numberOrText", 1, 1, func(a []any) any {
		if a[0] == "" {
			return nil
		}
		return toNumber(a[0], true, func() any { return a[0] })
	})
}

func length(v any) int64 {
	switch v := v.(type) {
	case []any:
		return int64(len(v))
	case map[string]string:
		return int64(len(v))
	}
	return int64(len(as[string](v)))
}

func defineCollections() {
	define("arrayElement", 2, 2, func(a []any) any {
		if attributes, ok := a[0].(map[string]string); ok {
			return attributes[as[string](a[1])]
		}
		items, i := as[[]any](a[0]), int(as[int64](a[1]))
		if i < 0 {
			i += len(items) + 1
		}
		if i < 1 || i > len(items) {
			return defaultOf(append(slices.Clip(items), "")[0])
		}
		return items[i-1]
	})
	keys := func(v any) []string { return slices.Sorted(maps.Keys(as[map[string]string](v))) }
	define("mapKeys", 1, 1, func(a []any) any { return mapped(keys(a[0]), func(key string) any { return key }) })
	define("mapValues", 1, 1, func(a []any) any {
		return mapped(keys(a[0]), func(key string) any { return as[map[string]string](a[0])[key] })
	})
	define("has mapContains mapContainsKey", 2, 2, func(a []any) any {
		if items, ok := a[0].([]any); ok {
			return truth(slices.ContainsFunc(items, func(v any) bool { return v != nil && compare(v, a[1]) == 0 }))
		}
		return truth(slices.Contains(keys(a[0]), as[string](a[1])))
	})
	define("length", 1, 1, func(a []any) any { return length(a[0]) })
	define("empty", 1, 1, func(a []any) any { return truth(length(a[0]) == 0) })
	define("notEmpty", 1, 1, func(a []any) any { return truth(length(a[0]) > 0) })
	define("arraySort", 1, 1, func(a []any) any { return slices.SortedFunc(slices.Values(as[[]any](a[0])), compare) })
}
