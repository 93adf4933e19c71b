package logsql

import (
	"strings"
	"time"
)

var units = map[string]time.Duration{
	"millisecond": time.Millisecond, "second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": day,
}

func unitOf(name any) time.Duration {
	unit, ok := units[strings.TrimSuffix(strings.ToLower(as[string](name)), "s")]
	if !ok {
		panic(unsupported("it has no unit of time %.20q", name))
	}
	return unit
}

// startOf rounds down to a whole number of steps since 1970.
func startOf(v any, step time.Duration) moment {
	if step <= 0 {
		panic(mistake("An interval must be positive"))
	}
	at := timeOf(v)
	return moment{at.Add(-time.Duration(at.UnixNano()) % step), time.Second}
}

// layouts has Go's layout for each letter of formatDateTime. As in MySQL, %i is the minute and %M the month's name.
var layouts = map[byte]string{
	'Y': "2006", 'm': "01", 'd': "02", 'H': "15", 'i': "04", 'S': "05", 's': "05", 'M': "January",
	'F': time.DateOnly, 'T': time.TimeOnly, 'R': "15:04",
}

func formatTime(at moment, format string) string {
	var b strings.Builder
	for i := 0; i < len(format); i++ {
		if format[i] != '%' {
			b.WriteByte(format[i])
		} else if i++; i < len(format) && layouts[format[i]] != "" {
			b.WriteString(at.Format(layouts[format[i]]))
		} else {
			panic(unsupported("it does not know all of the format %.40q", format))
		}
	}
	return b.String()
}

func defineTime() {
	clock := func(names string, most int, read func(now time.Time) moment) {
		add(names, function{most: most, lazy: func(x *execution, _ []*expr, _ group) any { return read(x.now) }})
	}
	clock("now current_timestamp", 0, func(now time.Time) moment { return moment{now.Truncate(time.Second), time.Second} })
	clock("now64", 1, func(now time.Time) moment { return moment{now, time.Microsecond} })
	clock("today", 0, func(now time.Time) moment { return moment{now.Truncate(day), day} })
	clock("yesterday", 0, func(now time.Time) moment { return moment{now.Truncate(day).Add(-day), day} })

	for name, unit := range units {
		span := func(count any) time.Duration { return time.Duration(as[int64](count)) * unit }
		define("toInterval"+name, 1, 1, func(a []any) any { return span(a[0]) })
		define("add"+name+"s", 2, 2, func(a []any) any { return plus(timeOf(a[0]), span(a[1])) })
		define("subtract"+name+"s", 2, 2, func(a []any) any { return plus(timeOf(a[0]), -span(a[1])) })
	}
	for names, step := range map[string]time.Duration{
		"toStartOfSecond toDateTime parseDateTimeBestEffort": time.Second, "toStartOfMinute": time.Minute,
		"toStartOfFiveMinutes toStartOfFiveMinute": 5 * time.Minute, "toStartOfTenMinutes": 10 * time.Minute,
		"toStartOfFifteenMinutes": 15 * time.Minute, "toStartOfHour": time.Hour, "toStartOfDay": day,
	} {
		define(names, 1, 1, func(a []any) any { return startOf(a[0], step) })
	}
	define("toStartOfInterval", 2, 2, func(a []any) any {
		return moment{startOf(a[0], as[time.Duration](a[1])).Time, min(timeOf(a[0]).precision, time.Second)}
	})
	define("date_trunc dateTrunc", 2, 2, func(a []any) any { return startOf(a[1], unitOf(a[0])) })
	define("toDate date", 1, 1, func(a []any) any { return moment{startOf(a[0], day).Time, day} })
	define("toDateTime64 parseDateTime64BestEffort", 1, 2, func(a []any) any { return moment{timeOf(a[0]).Time, time.Microsecond} })
	define("toHour", 1, 1, func(a []any) any { return int64(timeOf(a[0]).Hour()) })
	define("toMinute", 1, 1, func(a []any) any { return int64(timeOf(a[0]).Minute()) })
	define("toUnixTimestamp", 1, 1, func(a []any) any { return timeOf(a[0]).Unix() })
	define("formatDateTime", 2, 2, func(a []any) any { return formatTime(timeOf(a[0]), as[string](a[1])) })
	// It counts the boundaries that are crossed, so 10:59 to 11:01 is one hour.
	define("dateDiff date_diff", 3, 3, func(a []any) any {
		unit := unitOf(a[0])
		return int64(startOf(a[2], unit).Sub(startOf(a[1], unit).Time) / unit)
	})
}
