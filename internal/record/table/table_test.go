package table

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
)

func TestARepeatedColumnTakesNoOthersName(t *testing.T) {
	got := NewBuilder([]string{"id", "id", "id_2", "id"}, nil, nil, Limits{}).Table().Columns
	if want := []string{"id", "id_3", "id_2", "id_4"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCountIsOfTheQuerysRowsAndNotOfThoseKept(t *testing.T) {
	for name, c := range map[string]struct {
		limits      Limits
		kept, count int
		truncated   bool
	}{
		"exactly the limit": {Limits{Rows: 3, Bytes: 1000}, 3, 3, false},
		"too many rows":     {Limits{Rows: 2, Bytes: 1000}, 2, -1, true},
		"too many bytes":    {Limits{Rows: 3, Bytes: 20}, 1, 3, true},
	} {
		b := NewBuilder([]string{"n"}, []uint32{pgtype.Int4OID}, nil, c.limits)
		for range 3 {
			b.Add([][]byte{[]byte("1")})
		}
		if got := b.Table(); len(got.Rows) != c.kept || got.Count != c.count || got.Truncated != c.truncated {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestCutSplitsNoCharacter(t *testing.T) {
	for n, want := range map[int]string{2: "a… [cut: 4 bytes in all]", 3: "aé… [cut: 4 bytes in all]", 4: "aéb"} {
		if got := Cut("aéb", n); got != want {
			t.Errorf("at %d: got %q, want %q", n, got, want)
		}
	}
}

func TestNoValueBreaksAMarkdownRow(t *testing.T) {
	b := NewBuilder([]string{"a|b", "n"}, []uint32{pgtype.TextOID, pgtype.Int4OID}, nil, Limits{Rows: 1, Bytes: 100})
	b.Add([][]byte{[]byte("x|y\nz"), nil})
	if got, want := b.Table().Markdown(), "| a\\|b | n |\n| --- | --- |\n| x\\|y z | null |"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// A value that is too large is the agent's doing. A server that is short of memory is not.
func TestTooLarge(t *testing.T) {
	outOfMemory := func(bytes int) error {
		return &pgconn.PgError{Code: "53200", Message: "out of memory", Detail: fmt.Sprintf("Failed on request of size %d.", bytes)}
	}
	for err, want := range map[error]bool{
		fmt.Errorf("reading: %w", &pgproto3.ExceededMaxBodyLenErr{}):          true,
		&pgconn.PgError{Code: "54000", Message: "requested length too large"}: true,
		&pgconn.PgError{Code: "P0001", Message: "requested length too large"}: false,
		&pgconn.PgError{Code: "53200", Message: "out of shared memory"}:       false,
		errors.New("requested length too large"):                              false,
		outOfMemory(MaxRowBytes + 1):                                          true,
		outOfMemory(MaxRowBytes):                                              false,
	} {
		if TooLarge(err) != want {
			t.Errorf("%#v: want %v", err, want)
		}
	}
}
