package answer

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/base/scalar"
	"pgtrial/internal/eval"
)

// fit is how well a mention gives an item's value.
type fit int

const (
	differs fit = iota
	perhaps     // if it has another unit than it shows, or its point is a separator
	roughly     // rounded to two figures
	exactly
)

// keyOf is the same for a name however it is cased or joined: weak_signal, Weak signal.
func keyOf(name string) string { return strings.ReplaceAll(fold(name), "_", " ") }

// noneKey is the key of the words that stand for a count of zero.
const noneKey = "\x00none"

var noneWords = append(strings.Fields("none nothing ninguna ninguno keinen keine aucune aucun nenhuma nenhum nessuna nessuno"),
	"can't see any", "cannot see any", "doesn't see any", "does not see any", "doesn't have any", "does not have any")

func (f Fact) fit(item Item, m mention) fit {
	switch {
	case f.Type == eval.NumberFact && m.key == noneKey && item.number.Sign() == 0:
		return exactly
	case f.Type == eval.NumberFact && m.Kind == scalar.IsNumber:
		return f.fitNumber(item, m)
	case f.Type == eval.DateFact && slices.ContainsFunc(m.Days, func(day scalar.Day) bool { return day.Is(item.day) }),
		f.Type == eval.TimeFact && slices.Contains(m.Minutes, item.minutes),
		(f.Type == eval.NameFact || f.Type == eval.SetFact) && m.key == keyOf(item.Value):
		return exactly
	}
	return differs
}

// unitOf is m's unit, or the fact's if m shows none. A lone "c" is cents or Celsius, whichever the fact is about.
func (f Fact) unitOf(m mention) scalar.Unit {
	if m.Unit.Name == "" {
		return f.unit
	} else if m.Unit.Name == "cents" && f.unit.Measure == "temperature" {
		celsius, _ := scalar.UnitNamed("°C")
		return celsius
	}
	return m.Unit
}

// amount returns m's number in the fact's unit, if it measures the same thing.
func (f Fact) amount(m mention) (float64, bool) {
	if from := f.unitOf(m); from != f.unit {
		return from.Convert(m.about, f.unit)
	}
	return m.about, m.Kind == scalar.IsNumber
}

func (f Fact) fitNumber(item Item, m mention) fit {
	if f.unit.Name != "" && m.strange {
		return min(f.fitAmount(item, m), perhaps)
	}
	return f.fitAmount(item, m)
}

func (f Fact) fitAmount(item Item, m mention) fit {
	want, _ := item.number.Float64()
	from := f.unitOf(m)
	if f.unit.Name == "" && m.Unit.Name != "" && item.number.Cmp(m.number) == 0 {
		return perhaps
	}
	got, ok := f.amount(m)
	if !ok {
		return differs
	}
	_, fraction, _ := strings.Cut(item.Value, ".")
	inCurrency := f.unit.Measure == "money" && f.unit.Name != "cents"
	if inCurrency && len(fraction) == 1 { // YAML reads 78.50 as 78.5
		fraction += "0"
	}
	counted := fraction == "" && (f.unit.Name == "" || f.unit.Measure == "duration") && from == f.unit
	switch off := math.Abs(got - want); {
	case from == f.unit && item.number.Cmp(m.number) == 0, f.Within > 0 && off <= f.Within+tiny:
		return exactly
	case counted:
	case off <= tiny, fraction != "" && off <= 0.5*math.Pow10(-len(fraction))+tiny: // it is as exact as the truth, or more so
		return exactly
	default:
		inTheirs := want
		if from != f.unit {
			inTheirs, _ = f.unit.Convert(want, from)
		}
		if rounded := rounding(m.Digits, inTheirs); rounded != differs && inCurrency && off > 0.5+tiny {
			return perhaps // money may lose its cents, and no more
		} else if rounded != differs {
			return rounded
		}
	}
	if other, err := strconv.ParseFloat(m.Other, 64); err == nil {
		m.Digits, m.Other, m.about = m.Other, "", other
		if m.number, _ = new(big.Rat).SetString(m.Digits); f.fitNumber(item, m) >= roughly {
			return perhaps
		}
	}
	if m.Unit.Name == "" && f.unit.Name != "" && want != 0 && sameFigures(m.about, want) {
		return perhaps
	}
	return differs
}

const tiny = 1e-9

// rounding says whether digits are want, rounded: 4,620 is 4,622.3 to three figures, and 4,600 to two.
func rounding(digits string, want float64) fit {
	got, _ := strconv.ParseFloat(digits, 64) // Scan gives only numbers
	mantissa, power, _ := strings.Cut(strings.TrimPrefix(digits, "-"), "e")
	exponent, _ := strconv.Atoi(power)
	whole, fraction, _ := strings.Cut(mantissa, ".")
	figures, last := strings.TrimLeft(whole+fraction, "0"), exponent-len(fraction)
	for len(figures) >= 2 {
		if math.Abs(got-want) <= 0.5*math.Pow10(last)+tiny {
			return map[bool]fit{true: exactly, false: roughly}[len(figures) > 2]
		} else if fraction != "" || !strings.HasSuffix(figures, "0") {
			break
		}
		figures, last = figures[:len(figures)-1], last+1
	}
	return differs
}

// sameFigures reports whether a is b in a unit that is a hundred or a thousand times larger or smaller, or in the same.
func sameFigures(a, b float64) bool {
	return slices.ContainsFunc([]float64{1, 100, 1000, 0.01, 0.001}, func(scale float64) bool {
		return math.Abs(a*scale-b) <= math.Abs(b)/500
	})
}
