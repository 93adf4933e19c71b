// Package apierr holds the Data API's errors. Their codes, statuses and messages
// are PostgREST's, because clients match on them.
package apierr

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/gateway"
)

// Error is a response that refuses a request.
type Error struct {
	Code    string `json:"code"`
	Details any    `json:"details"`
	Hint    any    `json:"hint"`
	Message string `json:"message"`

	Status int               `json:"-"`
	Header map[string]string `json:"-"`
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// New returns the error PGRST followed by number.
func New(status, number int, format string, args ...any) *Error {
	return &Error{Status: status, Code: fmt.Sprintf("PGRST%03d", number), Message: fmt.Sprintf(format, args...)}
}

// Detailed sets e's details, and returns e.
func (e *Error) Detailed(format string, args ...any) *Error {
	e.Details = fmt.Sprintf(format, args...)
	return e
}

// Hinted sets e's hint, and returns e.
func (e *Error) Hinted(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// Range is a range of rows that cannot be given.
func Range(format string, args ...any) *Error {
	return New(http.StatusRequestedRangeNotSatisfiable, 103, "Requested range not satisfiable").Detailed(format, args...)
}

// Unfiltered is what Supabase's safeupdate library says to an UPDATE or DELETE
// with no WHERE clause.
func Unfiltered(verb string) *Error {
	return &Error{Status: http.StatusBadRequest, Code: "21000", Message: verb + " requires a WHERE clause"}
}

// statuses are by SQLSTATE, or by its class. Whatever is not here is a 400.
var statuses = func() map[string]int {
	m := map[string]int{}
	for status, codes := range map[int]string{
		400: "P0001",
		403: "0L 0P 28 42501",
		404: "42883 42P01",
		405: "25006",
		409: "23503 23505",
		500: "42P17 53400 21000 09 25 2D 38 39 3B 40 54 55 57 58 F0 HV P0 XX",
		503: "57P01 08 53",
	} {
		for code := range strings.FieldsSeq(codes) {
			m[code] = status
		}
	}
	return m
}()

// From returns the response for any error. A denied privilege is a 403 if the
// caller is signedIn, and otherwise a 401.
func From(err error, signedIn bool) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if table.TooLarge(err) { // PostgREST has no such limit, so this takes PostgreSQL's code for one
		return &Error{
			Status: http.StatusInternalServerError, Code: "54000", Message: "The response is larger than 16 MB",
			Hint: "Select fewer rows or columns.",
		}
	}
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return New(http.StatusServiceUnavailable, 0, "Database connection error.").Detailed("%v", err)
	}
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return New(http.StatusServiceUnavailable, 1, "Database client error. Retrying the connection.").Detailed("%v", err)
	}
	if pgErr.Code == "PGRST" {
		return raised(pgErr)
	}
	e := &Error{
		Code: pgErr.Code, Message: pgErr.Message, Details: orNull(pgErr.Detail), Hint: orNull(pgErr.Hint), Status: http.StatusBadRequest,
	}
	switch code := pgErr.Code; {
	case code == "42501" && !signedIn,
		code == "22023" && strings.HasPrefix(e.Message, "role") && strings.HasSuffix(e.Message, "does not exist"):
		e.Status = http.StatusUnauthorized
	case code == "21000" && strings.HasSuffix(e.Message, "requires a WHERE clause"):
	case strings.HasPrefix(code, "PT"):
		chosen, _ := strconv.Atoi(code[2:])
		e.Status = gateway.Sendable(chosen)
	default:
		e.Status = cmp.Or(statuses[code], statuses[code[:2]], e.Status)
	}
	if e.Status == http.StatusUnauthorized {
		e.Header = map[string]string{"WWW-Authenticate": "Bearer"}
	}
	return e
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// raised reads RAISE SQLSTATE 'PGRST', by which a function writes its own response.
func raised(pgErr *pgconn.PgError) *Error {
	var body struct{ Code, Message, Details, Hint *string }
	var envelope struct {
		Status  *int
		Headers map[string]string
	}
	bad := New(http.StatusInternalServerError, 121, `Could not parse JSON in the "RAISE SQLSTATE 'PGRST'" error`).
		Hinted("DETAIL must be a JSON object with obligatory keys: 'status', 'headers' and optional key: 'status_text'.")
	switch {
	case json.Unmarshal([]byte(pgErr.Message), &body) != nil || body.Code == nil || body.Message == nil:
		return bad.Detailed("Invalid JSON value for MESSAGE: '%s'", pgErr.Message).
			Hinted("MESSAGE must be a JSON object with obligatory keys: 'code', 'message' and optional keys: 'details', 'hint'.")
	case pgErr.Detail == "":
		return bad.Detailed("DETAIL is missing in the RAISE statement")
	case json.Unmarshal([]byte(pgErr.Detail), &envelope) != nil || envelope.Status == nil || envelope.Headers == nil:
		return bad.Detailed("Invalid JSON value for DETAIL: '%s'", pgErr.Detail)
	}
	return &Error{
		Code: *body.Code, Message: *body.Message, Details: body.Details, Hint: body.Hint, Status: gateway.Sendable(*envelope.Status),
		Header: envelope.Headers,
	}
}
