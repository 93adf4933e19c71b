package table

import (
	"bytes"
	"encoding/json"

	"github.com/jackc/pgx/v5/pgtype"
)

// Types maps the OID of each array type to that of its elements.
type Types map[uint32]uint32

// encode turns a value's text into JSON. What JSON has no exact form for, such
// as NaN or a timestamp, is the string that PostgreSQL prints.
func (t Types) encode(oid uint32, text []byte) json.RawMessage {
	if text == nil {
		return json.RawMessage("null")
	}
	switch oid {
	case pgtype.BoolOID:
		if string(text) == "t" {
			return json.RawMessage("true")
		}
		return json.RawMessage("false")
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.Float4OID, pgtype.Float8OID,
		pgtype.NumericOID, pgtype.JSONOID, pgtype.JSONBOID:
		// Compact drops only space. The depth limit leaves room for our own nesting.
		var compact bytes.Buffer
		if depth(text) < 500 && json.Compact(&compact, text) == nil {
			return compact.Bytes()
		}
	}
	if element, ok := t[oid]; ok && bytes.HasPrefix(text, []byte("{")) {
		return t.array(element, text)
	}
	return quote(string(text))
}

// depth estimates how deeply JSON nests. It also counts brackets within strings.
func depth(text []byte) int {
	level, deepest := 0, 0
	for _, c := range text {
		switch c {
		case '[', '{':
			level++
			deepest = max(deepest, level)
		case ']', '}':
			level = max(0, level-1)
		}
	}
	return deepest
}

// array reads PostgreSQL's output for an array, such as {{1,NULL},{"a b",c}}.
func (t Types) array(element uint32, text []byte) json.RawMessage {
	var out []byte
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '{':
			out = append(out, '[')
		case '}':
			out = append(out, ']')
		case ',':
			out = append(out, ',')
		case '"':
			item := []byte{}
			for i++; i < len(text)-1 && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
				item = append(item, text[i])
			}
			out = append(out, t.encode(element, item)...)
		default:
			n := bytes.IndexAny(text[i:], ",}")
			if n < 0 {
				return quote(string(text))
			}
			item := text[i : i+n]
			if string(item) == "NULL" {
				item = nil
			}
			out = append(out, t.encode(element, item)...)
			i += n - 1
		}
	}
	return out
}

func quote(s string) json.RawMessage {
	out, _ := Marshal(s) // a string always encodes
	return out
}

// Marshal is json.Marshal, but leaves <, > and & as a reader expects them.
func Marshal(v any) (json.RawMessage, error) {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSuffix(b.Bytes(), []byte("\n")), err
}
