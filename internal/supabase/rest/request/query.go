package request

import (
	"maps"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/supabase/rest/apierr"
)

type pair struct {
	key, value string
	bare       bool // there was no "="
}

func pairs(query string) (all []pair) {
	for part := range strings.SplitSeq(query, "&") {
		if part != "" {
			key, value, assigned := strings.Cut(strings.ReplaceAll(part, "+", " "), "=")
			all = append(all, pair{unescape(key), unescape(value), !assigned})
		}
	}
	return all
}

func (r *Request) parseQuery(query, rangeHeader string) error {
	all := pairs(query)
	r.Canonical = canonical(all)
	r.Select = []Item{{Field: Field{Name: "*"}}}
	if r.RPC && r.Reads() {
		r.Args = url.Values{}
	}
	windows := map[string]window{}
	// Of a key that can only be given once, the first counts, so it is read last.
	for _, p := range slices.Backward(all) {
		if p.bare {
			continue
		}
		var err error
		switch last := p.key[strings.LastIndexByte(p.key, '.')+1:]; {
		case p.key == "select":
			r.Select, err = parse("select parameter", p.value, (*scanner).items)
		case p.key == "columns":
			r.Keys, err = parse("columns parameter", p.value, (*scanner).names)
		case p.key == "on_conflict":
			r.OnConflict, err = parse("on_conflict parameter", p.value, (*scanner).names)
		case last == "limit" || last == "offset":
			scope := strings.TrimSuffix(p.key, last)
			if windows[scope] == nil {
				windows[scope] = window{}
			}
			// But of these, the last counts.
			if _, given := windows[scope][last]; !given {
				windows[scope][last] = p.value
			}
		case last == "order":
			err = r.addOrder(p)
		case last == "and" || last == "or":
			err = r.addLogic(p)
		default:
			err = r.addFilter(p)
		}
		if err != nil {
			return err
		}
	}
	slices.Reverse(r.Filters)
	for _, values := range r.Args {
		slices.Reverse(values)
	}
	return r.setRanges(windows, rangeHeader)
}

func canonical(all []pair) string {
	parts := make([]string, len(all))
	escape := func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }
	for i, p := range slices.SortedStableFunc(slices.Values(all), func(a, b pair) int { return strings.Compare(a.key, b.key) }) {
		parts[i] = escape(p.key) + "=" + escape(p.value)
	}
	return strings.Join(parts, "&")
}

func (r *Request) addOrder(p pair) error {
	key, err := parse("tree path", p.key, (*scanner).scopedField)
	if err != nil {
		return err
	}
	terms, err := parse("order", p.value, (*scanner).orders)
	r.Orders = append(r.Orders, At[[]Order]{key.Path, terms})
	return err
}

func (r *Request) addLogic(p pair) error {
	key, err := parse("logic path", p.key, (*scanner).scopedField)
	if err != nil {
		return err
	}
	prefix := key.Value.Name
	if slices.Contains(key.Path, "not") {
		prefix, key.Path = "not."+prefix, slices.DeleteFunc(key.Path, func(name string) bool { return name == "not" })
	}
	s := &scanner{text: prefix + p.value}
	tree, ok := s.logic()
	if !ok {
		return s.err("logic tree", p.value)
	}
	r.Filters = append(r.Filters, At[Condition]{key.Path, tree})
	return nil
}

func (r *Request) addFilter(p pair) error {
	key, err := parse("tree path", p.key, (*scanner).scopedField)
	if err != nil {
		return err
	}
	condition, err := parse("filter", p.value, func(s *scanner) (Condition, bool) { return s.operation(s.rest) })
	// In a call by GET, what is not a filter is an argument, unless it starts as only a filter can.
	if first, _, dotted := strings.Cut(p.value, "."); err != nil && r.Args != nil &&
		(!dotted || first != "not" && first != "in" && first != "is") {
		r.Args.Add(key.Value.Name, p.value)
		return nil
	}
	condition.Field = key.Value
	r.Filters = append(r.Filters, At[Condition]{key.Path, condition})
	return err
}

// Range is the rows from From to To, both included and counted from 0.
type Range struct{ From, To int64 }

// All is every row.
var All = Range{0, math.MaxInt64}

// Cap returns at most the first n rows of r.
func (r Range) Cap(n int64) Range { return Range{r.From, min(r.To, r.From+n-1)} }

// window is a limit and an offset as they were given.
type window map[string]string

// number returns the value of key, if it is a number.
func (w window) number(key string) (n int64, ok bool) {
	const largest = 1 << 61 // so that sums do not overflow
	n, err := strconv.ParseInt(strings.TrimSpace(w[key]), 10, 64)
	return max(-largest, min(n, largest)), err == nil || n != 0
}

// rows ignores what is not a number, except that beside an offset such a limit is 0.
func (w window) rows() Range {
	r := All
	r.From, _ = w.number("offset")
	if limit, ok := w.number("limit"); ok || len(w) == 2 {
		r = r.Cap(limit)
	}
	return r
}

var rangePattern = regexp.MustCompile(`^(\d{1,18})-(\d{0,18})$`)

func (r *Request) setRanges(windows map[string]window, header string) error {
	for _, scope := range slices.Sorted(maps.Keys(windows)) {
		if scope == "" {
			continue
		}
		key, err := parse("tree path", scope+"limit", (*scanner).scopedField)
		if err != nil {
			return err
		}
		r.Ranges = append(r.Ranges, At[Range]{key.Path, windows[scope].rows()})
	}

	asked, byHeader := windows[""].rows(), All
	if match := rangePattern.FindStringSubmatch(header); match != nil && r.Method == http.MethodGet {
		byHeader.From, _ = strconv.ParseInt(match[1], 10, 64)
		if match[2] != "" {
			byHeader.To, _ = strconv.ParseInt(match[2], 10, 64)
		}
	}
	r.Range = Range{max(asked.From, byHeader.From), min(asked.To, byHeader.To)}
	switch {
	case asked.To == -1: // limit=0
		r.Range = Range{0, -1}
	case byHeader.From > byHeader.To:
		return apierr.Range("The lower boundary must be lower than or equal to the upper boundary in the Range header.")
	case r.Range.From > r.Range.To:
		return apierr.Range("Limit should be greater than or equal to zero.")
	}
	if r.Method == http.MethodPut && r.Range != All {
		return apierr.New(http.StatusBadRequest, 114, "limit/offset querystring parameters are not allowed for PUT")
	}
	return nil
}
