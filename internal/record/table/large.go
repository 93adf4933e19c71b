package table

import (
	"errors"
	"regexp"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// MaxRowBytes is the largest row, error or notice that is received from PostgreSQL at all. It bounds our memory.
const MaxRowBytes = 16 << 20

// askedFor finds the size in PostgreSQL's errors for memory that it would not or could not give.
var askedFor = regexp.MustCompile(`(?:request (?:of )?size|bytes by) (\d+)|requested length too large`)

// TooLarge reports whether err was caused by a value over MaxRowBytes, which we refused or the server could not
// allocate. If the server cannot allocate something smaller, that is the server's own failure.
func TooLarge(err error) bool {
	if _, ok := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); ok {
		return true
	}
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || pgErr.Code != "53200" && pgErr.Code != "54000" && pgErr.Code != "XX000" {
		return false
	}
	match := askedFor.FindStringSubmatch(pgErr.Message + " " + pgErr.Detail)
	if match == nil {
		return false
	}
	size, err := strconv.ParseUint(match[1], 10, 64)
	return err != nil || size > MaxRowBytes
}
