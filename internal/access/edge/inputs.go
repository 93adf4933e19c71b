package edge

import (
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/supabase/project/script"
)

type tokens = script.Tokens

// input is a value that comes from the request.
type input struct {
	in      layout.Places
	name    string // with dots between the keys of nested objects; empty for the whole body or query
	wrapped bool   // it is a validator's result, which has the value under data
}

func (i input) key(name string) (input, bool) {
	switch {
	case i.wrapped:
		i.wrapped = false
		return i, name == "data" || name == "value" || name == "output"
	case name == "length" || i.in != layout.InBody && i.name != "":
		return i, true
	}
	i.name = strings.TrimPrefix(i.name+"."+name, ".")
	return i, true
}

// flow follows a request's values through variables. It goes by their names alone, over all of a function's modules.
type flow struct {
	ts        tokens
	variables map[string]input
	functions map[string]tokens // the parameters of those that are declared
}

func newFlow(ts tokens) *flow {
	f := &flow{ts: ts, variables: map[string]input{}, functions: map[string]tokens{}}
	for i, t := range ts {
		open := i + 1
		if ts.At(open).Is("=") {
			if open++; ts.At(open).Is("async") {
				open++
			}
		}
		if t.Kind == script.Name && ts.At(i-1).Is("function", "const") && ts.At(open).Is("(") {
			f.functions[t.Text] = inside(ts, open)
		}
	}
	const rounds = 3 // a helper may stand before its caller
	for range rounds {
		for i := range ts {
			f.step(i)
		}
	}
	return f
}

// inside returns what stands between the bracket at i and its partner.
func inside(ts tokens, i int) tokens { return ts[i+1 : max(i+1, min(ts.Closing(i), len(ts)))] }

// items cuts a list at its commas.
func items(ts tokens) (all []tokens) {
	start := 0
	for i := 0; i < len(ts); i++ {
		if ts[i].Is(",") {
			all, start = append(all, ts[start:i]), i+1
		} else {
			i = ts.Closing(i)
		}
	}
	if start < len(ts) {
		all = append(all, ts[start:])
	}
	return all
}

// expression returns the one that starts at i. A statement need not end in a semicolon, so two names in a row end it too.
func expression(ts tokens, i int) tokens {
	joins := func(t script.Token) bool {
		return t.Kind == script.Mark && !t.Is(")", "]", "}") || t.Is("await", "as", "new", "typeof")
	}
	end := i
	for end < len(ts) && !ts[end].Is(";", ",", ")", "]", "}") &&
		(end == i || ts[end].Kind != script.Name || joins(ts[end-1]) || ts[end].Is("as")) {
		end = ts.Closing(end) + 1
	}
	return ts[min(i, len(ts)):min(end, len(ts))]
}

// step takes in the assignment or the call at i, if there is one.
func (f *flow) step(i int) {
	ts, t := f.ts, f.ts[i]
	switch {
	case t.Is("const", "let", "var"):
		end := ts.Closing(i+1) + 1
		equals := end
		for ts.At(end).Is(":") && equals < min(len(ts), end+60) && !ts[equals].Is("=", ";") { // past its type
			equals = ts.Closing(equals) + 1
		}
		if ts.At(equals).Is("=") || ts.At(equals).Is("of") {
			f.bind(ts[i+1:end], expression(ts, equals+1))
		}
	case t.Is("(") && ts.At(i+1).Is("{") && ts.At(ts.Closing(i+1)+1).Is("="):
		end := ts.Closing(i+1) + 1
		f.bind(ts[i+1:end], expression(ts, end+1))
	case t.Kind != script.Name || ts.At(i-1).Is(".", "function"):
	case ts.At(i+1).Is("=") && !ts.At(i+2).Is("=", ">"):
		f.bind(ts[i:i+1], expression(ts, i+2))
	case ts.At(i+1).Is("(") && f.functions[t.Text] != nil:
		params := items(f.functions[t.Text])
		for n, arg := range items(inside(ts, i+1)) {
			if n < len(params) && len(params[n]) > 0 {
				f.bind(params[n][:min(len(params[n]), params[n].Closing(0)+1)], arg)
			}
		}
	}
}

// bind gives the names of a pattern what they take from an expression, if that only passes on a value of the request's.
func (f *flow) bind(pattern, value tokens) {
	from, at, ok := f.first(value)
	awaited := slices.IndexFunc(value, func(t script.Token) bool { return t.Is("await") })
	validates := slices.ContainsFunc(value[:at], func(t script.Token) bool { return t.Kind == script.Name && validator.MatchString(t.Text) })
	makesOther := func(t script.Token) bool {
		return t.Is("from", "rpc", "auth", "storage", ">") || t.Is("{", "[") && !validates
	}
	derived := slices.ContainsFunc(value[:at], makesOther) ||
		awaited >= 0 && !validates && slices.ContainsFunc(value[awaited:max(awaited, at)], func(t script.Token) bool { return t.Is("(") })
	if ok && !derived {
		from.wrapped = from.wrapped || slices.ContainsFunc(value, func(t script.Token) bool { return t.Is("safeParse", "safeParseAsync") })
		f.assign(pattern, from)
	}
}

var validator = regexp.MustCompile(`(?i)parse|valid|sanit`)

func (f *flow) assign(pattern tokens, from input) {
	if pattern.At(0).Kind == script.Name {
		if _, known := f.variables[pattern[0].Text]; !known {
			f.variables[pattern[0].Text] = from
		}
		return
	} else if !pattern.At(0).Is("{") {
		return
	}
	for _, item := range items(inside(pattern, 0)) {
		if item.At(0).Is(".") { // ...rest
			f.assign(item[min(3, len(item)):], from)
		} else if part, ok := from.key(item.At(0).Text); ok && item.At(1).Is(":") {
			f.assign(item[2:], part)
		} else if ok {
			f.assign(item, part)
		}
	}
}

// first returns the first value of the request's in some code, and its place.
func (f *flow) first(ts tokens) (_ input, at int, ok bool) {
	for i := range ts {
		if found, _, ok := f.read(ts, i); ok {
			return found, i, true
		}
	}
	return input{}, 0, false
}

var (
	requestName = regexp.MustCompile(`(?i)^r$|req`)
	queryName   = regexp.MustCompile(`(?i)params$|^query$|^qs$|^search$`)
	// Every client sends these, or none can choose them.
	usualHeader = regexp.MustCompile(`(?i)^(?:authorization|apikey|origin|referer|host|user-agent|cookie|upgrade|accept.*|content-.*|` +
		`x-client-info|x-forwarded-.*|x-real-ip|cf-.*|sec-.*|access-control-.*)$`)
)

// pathInput is the name of a part of the path that the code cuts out by itself.
const pathInput = "id"

// read returns the value of the request's that starts at i, and the place after it.
func (f *flow) read(ts tokens, i int) (found input, end int, ok bool) {
	t, receiver := ts[i], ts.At(i-2).Text
	if ts.At(i - 2).Is("?") {
		receiver = ts.At(i - 3).Text
	}
	ofRequest := requestName.MatchString(receiver) || ts.At(i-4).Is("clone")
	method, argument := ts.At(i-1).Is(".") && ts.At(i+1).Is("("), ts.At(i+2)
	named := method && argument.Kind == script.String && ts.At(i+3).Is(")")
	switch end = ts.Closing(i+1) + 1; {
	case t.Kind != script.Name:
		return found, 0, false
	case ofRequest && ts.At(i-1).Is(".") && t.Is("json", "text") && ts.At(i+1).Is("(", "<"), named && t.Is("valid") && argument.Text == "json":
		found = input{in: layout.InBody}
	case named && (t.Is("get", "getAll") && queryName.MatchString(receiver) || ofRequest && t.Is("query")):
		found = input{in: layout.InQuery, name: argument.Text}
	case named && (t.Is("get") && receiver == "headers" || ofRequest && t.Is("header")):
		return input{in: layout.InHeader, name: argument.Text}, end, !usualHeader.MatchString(argument.Text)
	case named && ofRequest && t.Is("param"):
		found = input{in: layout.InPath, name: argument.Text}
	case t.Is("fromEntries") && slices.ContainsFunc(inside(ts, i+1), func(t script.Token) bool { return t.Is("searchParams") }):
		found = input{in: layout.InQuery}
	case t.Is("groups") && receiver == "pathname":
		found, end = input{in: layout.InPath}, i+1
	case method && t.Is("split", "match", "replace", "slice") && (receiver == "pathname" || receiver == "path" || receiver == "url"):
		return input{in: layout.InPath, name: pathInput}, end, true
	default:
		found, ok = f.variables[t.Text]
		spread := ts.At(i - 2).Is(".")
		if end = i + 1; !ok || ts.At(end).Is("(") || ts.At(i-1).Is(".") && !spread ||
			ts.At(end).Is(":") && ts.At(i-1).Is("{", ",") {
			return found, 0, false
		}
	}
	for ok = true; ok; {
		next := end
		for ts.At(next).Is("?", "!") {
			next++
		}
		switch key := ts.At(next + 1); {
		case ts.At(next).Is(".") && key.Kind == script.Name && !ts.At(next+2).Is("("):
			end = next + 2
			found, ok = found.key(key.Text)
		case ts.At(next).Is("[") && key.Kind == script.String:
			end = next + 3
			found, ok = found.key(key.Text)
		default:
			return found, end, !found.wrapped || ts.At(end).Text != "."
		}
	}
	return found, 0, false
}
