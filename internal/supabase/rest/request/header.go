package request

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// The media types that the API knows.
const (
	JSON    = "application/json"
	Object  = "application/vnd.pgrst.object+json"
	Array   = "application/vnd.pgrst.array+json"
	GeoJSON = "application/geo+json"
	CSV     = "text/csv"
	Text    = "text/plain"
	XML     = "text/xml"
	Bytes   = "application/octet-stream"
	Form    = "application/x-www-form-urlencoded"
	Any     = "*/*"
)

// Media is a media type.
type Media struct {
	Type       string
	StripNulls bool
	// Plan is "json" or "text" when the plan of the request for Type is wanted.
	Plan        string
	PlanOptions []string
}

func (m Media) String() string {
	name := m.Type
	if m.StripNulls {
		name += ";nulls=stripped"
	}
	if m.Plan == "" {
		return name
	}
	name = "application/vnd.pgrst.plan+" + m.Plan + `; for="` + name + `"`
	if m.PlanOptions != nil {
		name += "; options=" + strings.Join(m.PlanOptions, "|")
	}
	return name
}

// split cuts text at each separator that is outside quotes.
func split(text string, separator rune) []string {
	quoted := false
	return strings.FieldsFunc(text, func(r rune) bool {
		quoted = quoted != (r == '"')
		return r == separator && !quoted
	})
}

func parameters(text string) (name string, params map[string]string) {
	name, rest, _ := strings.Cut(text, ";")
	params = map[string]string{}
	for _, param := range split(rest, ';') {
		key, value, _ := strings.Cut(param, "=")
		params[strings.ToLower(strings.TrimSpace(key))] = strings.Trim(value, ` "`)
	}
	return strings.ToLower(strings.TrimSpace(name)), params
}

func parseMedia(text string) Media {
	name, params := parameters(text)
	strip := params["nulls"] == "stripped"
	switch base, format, _ := strings.Cut(name, "+"); {
	case name == Object || name == "application/vnd.pgrst.object":
		return Media{Type: Object, StripNulls: strip}
	case (name == Array || name == "application/vnd.pgrst.array") && strip:
		return Media{Type: Array, StripNulls: true}
	case name == Array || name == "application/vnd.pgrst.array":
		return Media{Type: JSON}
	case base == "application/vnd.pgrst.plan" && slices.Contains([]string{"", "text", "json"}, format):
		m := parseMedia(cmp.Or(params["for"], JSON))
		m.Plan, m.PlanOptions = cmp.Or(format, "text"), nil
		for _, option := range []string{"analyze", "verbose", "settings", "buffers", "wal"} {
			if slices.Contains(strings.Split(params["options"], "|"), option) {
				m.PlanOptions = append(m.PlanOptions, option)
			}
		}
		return m
	}
	return Media{Type: name}
}

// parseAccept returns the types by falling quality, and then the more specific first.
func parseAccept(header string) []Media {
	type entry struct {
		Media
		quality   float64
		wildcards int
	}
	var entries []entry
	for _, text := range split(cmp.Or(header, Any), ',') {
		_, params := parameters(text)
		quality, err := strconv.ParseFloat(params["q"], 64)
		if err != nil {
			quality = 1
		}
		entries = append(entries, entry{parseMedia(text), quality, strings.Count(text, "*")})
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(b.quality, a.quality), a.wildcards-b.wildcards) })
	accepted := make([]Media, len(entries))
	for i, e := range entries {
		accepted[i] = e.Media
	}
	return accepted
}

// Prefer holds the values of the Prefer header. One that was not given is empty.
type Prefer struct {
	Return, Count, Resolution, Missing, Tx, Handling string
	Timezone                                         string // not yet known to be one
	MaxAffected                                      *int64
	Invalid                                          []string
}

// Strict reports whether unknown preferences and max-affected are to be enforced.
func (p Prefer) Strict() bool { return p.Handling == "strict" }

func parsePrefer(headers []string) (p Prefer) {
	known := map[string]struct {
		into   *string
		values string
	}{
		"return":     {&p.Return, "representation minimal headers-only"},
		"count":      {&p.Count, "exact planned estimated"},
		"resolution": {&p.Resolution, "merge-duplicates ignore-duplicates"},
		"missing":    {&p.Missing, "default null"},
		"tx":         {&p.Tx, "commit rollback"},
		"handling":   {&p.Handling, "strict lenient"},
	}
	for _, entry := range split(strings.Join(headers, ","), ',') {
		entry = strings.TrimSpace(entry)
		key, value, _ := strings.Cut(entry, "=")
		switch kind := known[key]; {
		case slices.Contains(strings.Fields(kind.values), value):
			*kind.into = cmp.Or(*kind.into, value)
		case key == "timezone" && value != "":
			p.Timezone = cmp.Or(p.Timezone, value)
		case key == "max-affected":
			if n, err := strconv.ParseInt(value, 10, 64); err == nil && p.MaxAffected == nil {
				p.MaxAffected = &n
			}
		default:
			p.Invalid = append(p.Invalid, entry)
		}
	}
	return p
}
