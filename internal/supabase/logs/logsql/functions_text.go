package logsql

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
)

// recent holds the patterns that were last compiled, since a query uses the same few on every row.
var recent atomic.Pointer[[]*regexp.Regexp]

// pattern compiles RE2, which is ClickHouse's syntax as well as Go's. There a dot also matches a line break.
func pattern(source string) *regexp.Regexp {
	source = "(?s)" + source
	var known []*regexp.Regexp
	if kept := recent.Load(); kept != nil {
		known = *kept
	}
	if i := slices.IndexFunc(known, func(re *regexp.Regexp) bool { return re.String() == source }); i >= 0 {
		return known[i]
	}
	re, err := regexp.Compile(source)
	if err != nil {
		panic(mistake("Cannot compile the regular expression: %v", err))
	}
	recent.Store(new(append([]*regexp.Regexp{re}, known[:min(len(known), 31)]...)))
	return re
}

var wildcards = strings.NewReplacer(`\\\\`, `\\`, `\\%`, "%", `\\_`, "_", "%", ".*", "_", ".")

func like(flags string) func([]any) any {
	return func(a []any) any {
		return truth(pattern(flags + "^" + wildcards.Replace(regexp.QuoteMeta(as[string](a[1]))) + "$").MatchString(as[string](a[0])))
	}
}

// substring counts bytes from 1, or from the end if start is negative.
func substring(s string, start, count int64) string {
	size := int64(len(s))
	if start < 0 {
		start = max(1, size+start+1)
	}
	if start == 0 || start > size {
		return ""
	}
	if s = s[start-1:]; count < 0 {
		count = max(0, count+int64(len(s)))
	}
	return s[:min(count, int64(len(s)))]
}

var groupReference = regexp.MustCompile(`\\(\d)`)

// repeating refuses a result that could be huge, before it is made.
func repeating(times int, piece string) {
	if times*len(piece) > 1<<24 {
		panic(unsupported("a string could grow too long"))
	}
}

func defineText() {
	// ofText defines a function whose arguments are all strings.
	ofText := func(names string, count int, run func(s []string) any) {
		define(names, count, count, func(a []any) any {
			s := make([]string, len(a))
			for i, v := range a {
				s[i] = as[string](v)
			}
			return run(s)
		})
	}
	define("like", 2, 2, like(""))
	define("ilike", 2, 2, like("(?i)"))
	define("toString", 1, 1, func(a []any) any { return text(a[0]) })
	define("concat", 1, many, func(a []any) any { return joined(a, "") })
	define("arrayStringConcat", 1, 2, func(a []any) any { return joined(as[[]any](a[0]), as[string](append(a, "")[1])) })
	ofText("lower lowerUTF8", 1, func(s []string) any { return strings.ToLower(s[0]) })
	ofText("upper upperUTF8", 1, func(s []string) any { return strings.ToUpper(s[0]) })
	ofText("trim trimBoth", 1, func(s []string) any { return strings.Trim(s[0], " ") })
	ofText("startsWith", 2, func(s []string) any { return truth(strings.HasPrefix(s[0], s[1])) })
	ofText("endsWith", 2, func(s []string) any { return truth(strings.HasSuffix(s[0], s[1])) })
	ofText("position", 2, func(s []string) any { return int64(strings.Index(s[0], s[1]) + 1) })
	ofText("positionCaseInsensitive", 2, func(s []string) any {
		return int64(strings.Index(strings.ToLower(s[0]), strings.ToLower(s[1])) + 1)
	})
	ofText("match regexp_matches regexp_contains", 2, func(s []string) any { return truth(pattern(s[1]).MatchString(s[0])) })
	ofText("extract", 2, func(s []string) any {
		found := append(pattern(s[1]).FindStringSubmatch(s[0]), "")
		return found[truth(len(found) > 2)]
	})
	ofText("replaceAll replace", 3, func(s []string) any {
		repeating(len(s[0]), s[2])
		return strings.ReplaceAll(s[0], s[1], s[2])
	})
	ofText("replaceRegexpAll regexp_replace", 3, func(s []string) any {
		repeating(len(s[0]), s[2])
		return pattern(s[1]).ReplaceAllString(s[0], groupReference.ReplaceAllString(strings.ReplaceAll(s[2], "$", "$$"), "$${$1}"))
	})
	ofText("splitByChar splitByString", 2, func(s []string) any {
		return mapped(strings.Split(s[1], s[0]), func(part string) any { return part })
	})
	define("toJSONString", 1, 1, func(a []any) any { return asJSON(plain(a[0])) })
	define("substring substr", 2, 3, func(a []any) any {
		return substring(as[string](a[0]), as[int64](a[1]), as[int64](append(a, length(a[0]))[2]))
	})
	define("left", 2, 2, func(a []any) any { return substring(as[string](a[0]), 1, as[int64](a[1])) })
	define("JSONExtractString", 2, many, func(a []any) any {
		var found any
		_ = json.Unmarshal([]byte(as[string](a[0])), &found) // what is not JSON has no fields
		for _, key := range a[1:] {
			if isNumber(key) {
				panic(unsupported("JSONExtractString takes only keys here"))
			}
			object, _ := found.(map[string]any)
			found = object[as[string](key)]
		}
		if s, ok := found.(string); ok {
			return s
		} else if found == nil {
			return ""
		}
		return asJSON(found)
	})
}

func asJSON(v any) string {
	raw, _ := json.Marshal(v) // it is plain data
	return string(raw)
}

func joined(items []any, between string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	repeating(len(items), between)
	return strings.Join(texts, between)
}
