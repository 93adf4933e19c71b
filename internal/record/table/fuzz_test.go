package table

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"
)

// pgx writes the array, and an element that needs no quotes is tried without them.
func FuzzArrays(f *testing.F) {
	f.Add(`a "b" \ {c},`, "plain")
	f.Add("NULL", "")
	f.Add(`{"a": [1]}`, "1.50")
	f.Fuzz(func(t *testing.T, a, b string) {
		want := []string{a, b}
		text, err := pgtype.NewMap().Encode(pgtype.TextArrayOID, pgtype.TextFormatCode, want, nil)
		if err != nil || !utf8.ValidString(a) || !utf8.ValidString(b) {
			return
		}
		var got []string
		if raw := (Types{1: pgtype.TextOID}).encode(1, text); json.Unmarshal(raw, &got) != nil || !slices.Equal(got, want) {
			t.Fatalf("%s is read as %s", text, raw)
		}
	})
}

func FuzzRowsAreJSONWithinTheLimit(f *testing.F) {
	for _, seed := range []string{`{"a": [1, "]"]}`, "1e5", "NaN", strings.Repeat("é\x01", 90)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, oid := range []uint32{pgtype.NumericOID, pgtype.JSONOID, pgtype.TextOID} {
			b := NewBuilder([]string{"a"}, []uint32{oid}, nil, Limits{Rows: 2, Bytes: 300})
			b.Add([][]byte{[]byte(value)})
			if rows := b.Table().Objects(); !json.Valid(rows) || len(rows) > 300 {
				t.Fatalf("type %d gives %s", oid, rows)
			}
		}
	})
}
