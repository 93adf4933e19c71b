package logsql

import (
	"math"
	"slices"
	"strings"
)

// aggregator is an aggregate function, with the combinators at the end of its name.
type aggregator struct {
	// fold gets the arguments of each row in which none is NULL.
	fold                  func(rows [][]any, params []any) any
	arguments             int // -1 for any number
	distinct, conditional bool
}

var aggregators = map[string]aggregator{}

func init() {
	define := func(names string, arguments int, fold func(rows [][]any, params []any) any) {
		for name := range strings.FieldsSeq(strings.ToLower(names)) {
			aggregators[name] = aggregator{fold: fold, arguments: arguments, distinct: strings.Contains(name, "uniq")}
		}
	}
	sum := func(rows [][]any, _ []any) any {
		var total any = int64(0)
		for _, row := range rows {
			total = plus(total, row[0])
		}
		return total
	}
	// pick gives the first argument of the row that is chosen.
	pick := func(choose func([][]any, func(a, b []any) int) []any) func([][]any, []any) any {
		return func(rows [][]any, _ []any) any {
			if len(rows) == 0 {
				return nil
			}
			return choose(rows, func(a, b []any) int { return compare(a[len(a)-1], b[len(b)-1]) })[0]
		}
	}
	define("count uniq uniqExact", -1, func(rows [][]any, _ []any) any { return int64(len(rows)) })
	define("sum", 1, sum)
	define("avg", 1, func(rows [][]any, _ []any) any { return float(sum(rows, nil)) / float64(len(rows)) })
	define("min", 1, pick(slices.MinFunc))
	define("max", 1, pick(slices.MaxFunc))
	define("argMin", 2, pick(slices.MinFunc))
	define("argMax", 2, pick(slices.MaxFunc))
	define("any any_value", 1, pick(func(rows [][]any, _ func(a, b []any) int) []any { return rows[0] }))
	define("anyLast", 1, pick(func(rows [][]any, _ func(a, b []any) int) []any { return rows[len(rows)-1] }))
	define("groupArray groupUniqArray array_agg", 1, func(rows [][]any, params []any) any {
		if len(params) > 0 {
			rows = rows[:max(0, min(len(rows), int(as[int64](params[0]))))]
		}
		return mapped(rows, func(row []any) any { return row[0] })
	})
	define("quantile median", 1, func(rows [][]any, params []any) any { return quantile(rows, append(params, 0.5)[0]) })
	define("quantiles", 1, func(rows [][]any, params []any) any {
		return mapped(params, func(level any) any { return quantile(rows, level) })
	})
}

// quantile interpolates between the two nearest values.
func quantile(rows [][]any, level any) float64 {
	if float(level) < 0 || float(level) > 1 || math.IsNaN(float(level)) {
		panic(mistake("The level of a quantile is from 0 to 1"))
	} else if len(rows) == 0 {
		return math.NaN()
	}
	sorted := slices.SortedFunc(slices.Values(rows), func(a, b []any) int { return compare(a[0], b[0]) })
	place, part := math.Modf(float(level) * float64(len(rows)-1))
	return float(sorted[int(place)][0])*(1-part) + float(sorted[min(int(place)+1, len(rows)-1)][0])*part
}

// aggregateOf takes a name in lower case.
func aggregateOf(name string) (aggregator, bool) {
	name, conditional := strings.CutSuffix(name, "if")
	name, distinct := strings.CutSuffix(name, "distinct")
	a, ok := aggregators[name]
	a.conditional, a.distinct = conditional, a.distinct || distinct
	return a, ok
}

func (x *execution) aggregate(e *expr, g group) any {
	a, _ := aggregateOf(e.name)
	args := e.args
	var condition *expr
	if a.conditional && len(args) > 0 {
		args, condition = args[:len(args)-1], args[len(args)-1]
	}
	if a.arguments >= 0 && len(args) != a.arguments || a.conditional && condition == nil {
		panic(mistake("The aggregate function %s has the wrong number of arguments", e.name))
	}
	var rows [][]any
	seen := map[string]bool{}
	for _, row := range g {
		if x.spend(1); !x.holds(condition, group{row}) {
			continue
		}
		values := x.evalAll(args, group{row})
		if slices.ContainsFunc(values, func(v any) bool { return v == nil }) || a.distinct && seen[literal(values)] {
			continue
		}
		if rows = append(rows, values); a.distinct {
			seen[literal(values)] = true
		}
	}
	if slices.ContainsFunc(e.params, func(p *expr) bool { return p.kind != constantExpr }) {
		panic(unsupported("the parameters of %s must be plain constants", e.name))
	}
	return a.fold(rows, x.evalAll(e.params, nil))
}
