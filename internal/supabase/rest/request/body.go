package request

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"pgtrial/internal/supabase/rest/apierr"
)

// MaxBodyDepth bounds the nesting of a JSON body.
const MaxBodyDepth = 1000

// maxGrowth bounds how many times larger a CSV body gets as JSON. No header of
// real column names, which have at most 63 bytes, reaches it.
const maxGrowth = 100

func badBody(format string, args ...any) error {
	return apierr.New(http.StatusBadRequest, 102, format, args...)
}

// parseBody sets Body, Keys and Args. Keys already holds the columns parameter.
func (r *Request) parseBody(body []byte) error {
	columns := slices.Compact(slices.Sorted(slices.Values(r.Keys)))
	r.Keys = slices.Sorted(maps.Keys(r.Args))
	if r.Args != nil {
		r.Body = lastValues(r.Args)
	}
	if r.Reads() || r.Method == http.MethodDelete {
		return nil
	}
	r.Body = body
	switch kind := r.ContentType.Type; {
	case kind == JSON && tooDeep(body):
		return badBody("The JSON is nested more than %d deep", MaxBodyDepth)
	case kind == JSON && columns != nil && r.Method != http.MethodPut:
		r.Keys = columns
	case kind == JSON && len(body) == 0 && r.RPC:
		r.Body = []byte("{}")
	case kind == JSON:
		return r.readKeys()
	case kind == CSV:
		return r.readCSV()
	case kind == Form:
		r.readForm()
	case r.RPC && slices.Contains([]string{Text, XML, Bytes}, kind):
	default:
		return badBody("Content-Type not acceptable: %s", r.ContentType)
	}
	return nil
}

func tooDeep(body []byte) bool {
	depth, inString := 0, false
	for i := 0; i < len(body) && depth <= MaxBodyDepth; i++ {
		switch c := body[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > MaxBodyDepth
}

// skipped is a JSON value that is checked and not kept.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

func (r *Request) readKeys() error {
	if !json.Valid(r.Body) {
		return badBody("Empty or invalid json")
	}
	rows := make([]map[string]skipped, 1)
	var err error
	switch bytes.TrimSpace(r.Body)[0] {
	case '{':
		err = json.Unmarshal(r.Body, &rows[0])
	case '[':
		err = json.Unmarshal(r.Body, &rows)
	default: // a lone scalar stands for no rows
		rows, r.Body = nil, []byte("[]")
	}
	if err != nil || slices.ContainsFunc(rows, func(row map[string]skipped) bool { return row == nil || !maps.Equal(row, rows[0]) }) {
		return badBody("All object keys must match")
	}
	if len(rows) > 0 {
		r.Keys = slices.Sorted(maps.Keys(rows[0]))
	}
	return nil
}

func (r *Request) readCSV() error {
	records, err := csv.NewReader(bytes.NewReader(r.Body)).ReadAll()
	if err != nil {
		return badBody("All lines must have same number of fields")
	}
	if len(records) == 0 {
		return badBody("parse error (not enough input) at \"\"")
	}
	// Each row of the JSON repeats the header.
	if len(strings.Join(records[0], `":"","`))*len(records) > maxGrowth*len(r.Body) {
		return badBody("The CSV header is too long for its rows")
	}
	rows := []map[string]*string{}
	for _, record := range records[1:] {
		row := map[string]*string{}
		for i, name := range records[0] {
			if row[name] = &record[i]; record[i] == "NULL" {
				row[name] = nil
			}
		}
		rows = append(rows, row)
	}
	r.Body, _ = json.Marshal(rows) // only strings
	return r.readKeys()
}

func (r *Request) readForm() {
	values := url.Values{}
	for _, p := range pairs(string(r.Body)) {
		values.Add(p.key, p.value)
	}
	if r.Keys, r.Body = slices.Sorted(maps.Keys(values)), lastValues(values); r.RPC {
		r.Args = values
	}
}

// lastValues returns a JSON object of each key's last value.
func lastValues(values url.Values) []byte {
	row := map[string]string{}
	for key, list := range values {
		row[key] = list[len(list)-1]
	}
	text, _ := json.Marshal(row) // only strings
	return text
}
