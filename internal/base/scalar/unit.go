package scalar

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Unit is a unit of measure or of money. The zero Unit is none.
type Unit struct {
	Name    string
	Measure string // units with the same measure convert to each other
	// A quantity is amount × factor + offset of the measure's first unit.
	factor, offset float64
	spellings      string // in lower case; a space within one is an underscore
}

// Cents stand for a hundredth of whichever currency is in question, and no currency converts to another.
const money = "money"

var units = []Unit{
	{"$", money, 1, 0, "$ a$ us$ au$ c$ nz$ usd aud cad nzd dollar dollars dólar dólares dolares dollari ドル 豪ドル 美元 澳元"},
	{"€", money, 1, 0, "€ eur euro euros ユーロ"},
	{"£", money, 1, 0, "£ gbp"},
	{"¥", money, 1, 0, "¥ jpy cny yen 円"},
	{"CHF", money, 1, 0, "chf francs franken"},
	{"₹", money, 1, 0, "₹ inr rupees"},
	{"cents", money, 0.01, 0, "c ¢ ct cent cents centavos céntimos cêntimos centimes centesimi pence セント 美分"},
	{"Wh", "energy", 1, 0, "wh watt-hours watt_hours"},
	{"kWh", "energy", 1e3, 0, "kwh kw_h kilowatt-hours kilowatt_hours kilowattstunden kilovatios-hora 千瓦时 квт·ч"},
	{"MWh", "energy", 1e6, 0, "mwh megawatt-hours"},
	{"GWh", "energy", 1e9, 0, "gwh gigawatt-hours"},
	{"W", "power", 1, 0, "w watt watts vatios"},
	{"kW", "power", 1e3, 0, "kw kwp kilowatt kilowatts kilovatios 千瓦"},
	{"MW", "power", 1e6, 0, "mw megawatt megawatts"},
	{"°C", "temperature", 1, 0, "°c °_c oc celsius degrees_celsius degrees_c grad_celsius grados_celsius"},
	{"°F", "temperature", 5.0 / 9, -160.0 / 9, "°f °_f f fahrenheit degrees_fahrenheit degrees_f grad_fahrenheit grados_fahrenheit"},
	{"seconds", "duration", 1, 0, "sec secs second seconds sekunden segundos secondes secondi 秒"},
	{"minutes", "duration", 60, 0, "min mins minute minutes minuten minutos minuti 分钟 分"},
	{"hours", "duration", 3600, 0, "h hr hrs hour hours stunden horas heures ore uur 時間 小时"},
	{"days", "duration", 86400, 0, "day days tage tagen días dias jours giorni dagen 日間 天"},
	{"%", "share", 1, 0, "% percent per_cent prozent por_ciento pour_cent"},
	{"g", "mass", 1, 0, "g grams"},
	{"kg", "mass", 1e3, 0, "kg kilograms"},
	{"m", "length", 1, 0, "metres meters"},
	{"km", "length", 1e3, 0, "km kilometres kilometers"},
	{"MB", "size", 1, 0, "mb megabytes"},
	{"GB", "size", 1e3, 0, "gb gigabytes"},
}

var bySpelling = func() map[string]Unit {
	all := map[string]Unit{}
	for _, u := range units {
		for spelling := range strings.FieldsSeq(u.spellings) {
			all[strings.ReplaceAll(spelling, "_", " ")] = u
		}
	}
	return all
}()

const longestSpelling = 20

// UnitNames lists the names that UnitNamed knows.
func UnitNames() (names []string) {
	for _, u := range units {
		names = append(names, u.Name)
	}
	return names
}

// UnitNamed finds a unit by its name, or by a spelling such as USD.
func UnitNamed(name string) (Unit, bool) {
	if i := slices.IndexFunc(units, func(u Unit) bool { return u.Name == name }); i >= 0 {
		return units[i], true
	}
	u, ok := bySpelling[strings.ToLower(name)]
	return u, ok
}

// Convert returns an amount of u in another unit, if that measures the same thing.
func (u Unit) Convert(amount float64, to Unit) (float64, bool) {
	otherCurrency := u.Measure == money && u.factor == to.factor && u.Name != to.Name
	if u.Measure == "" || u.Measure != to.Measure || otherCurrency {
		return 0, false
	}
	return (amount*u.factor + u.offset - to.offset) / to.factor, true
}

// Other returns a unit that could be mistaken for u: one of the same measure and another size, if there is one.
func (u Unit) Other() Unit {
	if i := slices.IndexFunc(units, func(o Unit) bool { return o.Measure == u.Measure && o.factor != u.factor }); i >= 0 {
		return units[i]
	}
	return units[0]
}

// unitAfter reads the unit that follows a number which ends at i.
func unitAfter(text string, i int) (u Unit, end int) {
	from := i
	if i < len(text) && (text[i] == ' ' || text[i] == '-') {
		from++
	}
	for end = min(len(text), from+longestSpelling); end > from; end-- {
		u, ok := bySpelling[text[from:end]]
		if !ok {
			continue
		}
		last, _ := utf8.DecodeLastRuneInString(text[:end])
		// In "5 $20 notes" the sign is the next number's.
		if continues := WordEnd(text, end) > end; !continues || !unicode.IsLower(last) && !unicode.Is(unicode.Sc, last) {
			return u, end
		}
	}
	return Unit{}, i
}

// currencyBefore reads the currency that precedes a number which starts at i.
func currencyBefore(text string, i int) (u Unit, start int) {
	to := len(strings.TrimSuffix(text[:i], " "))
	for start = max(0, to-len("us$")); start < to; start++ {
		u, ok := bySpelling[text[start:to]]
		if ok && u.Measure == money && u.factor == 1 && (start == 0 || !isLetter(text[start-1]) || !isLetter(text[start])) {
			return u, start
		}
	}
	return Unit{}, i
}
