package auth

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/supabase/gateway"
)

// apiError is an error as a client gets it. Clients match on its code and its
// message, so both are the real server's, letter for letter.
type apiError struct {
	status  int
	code    string // empty for one that has no code of its own
	message string
	reasons []string // why a password is weak
	cause   error
}

func (e *apiError) Error() string {
	if e.cause != nil {
		return e.message + ": " + e.cause.Error()
	}
	return e.message
}

func (e *apiError) Unwrap() error { return e.cause }

func refuse(status int, code, format string, args ...any) error {
	return &apiError{status: status, code: code, message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "validation_failed", format, args...)
}

func failure(message string, cause error) error {
	return &apiError{status: http.StatusInternalServerError, code: "unexpected_failure", message: message, cause: cause}
}

func notServed(what string) error {
	return refuse(http.StatusNotImplemented, "not_implemented", "pgtrial does not serve this part of Supabase Auth: %s", what)
}

var (
	errTimeout = refuse(http.StatusGatewayTimeout, "request_timeout",
		"Processing this request timed out, please retry after a moment.")
	errEmailExists = refuse(http.StatusUnprocessableEntity, "email_exists", "A user with this email address has already been registered")
	errPhone       = notServed("phone numbers")
)

const (
	versionHeader = "X-Supabase-Api-Version"
	codedVersion  = "2024-01-01" // from which an error's "code" is its name, and no longer its status
)

func (c *call) sendError(err error) {
	e, known := errors.AsType[*apiError](err)
	if !known {
		e = &apiError{status: http.StatusInternalServerError, message: "Unexpected failure, please check server logs for more information"}
	}
	// A client is not told why the server failed, so the gateway's log is.
	if e.status == http.StatusInternalServerError {
		gateway.Explain(c.w, err)
	}
	if e.code != "" && (e.reasons == nil || !c.wantsCodes()) {
		c.w.Header().Set("X-Sb-Error-Code", e.code)
	}
	code := cmp.Or(e.code, "unknown")
	if e.code == "" && e.status == http.StatusInternalServerError {
		code = "unexpected_failure"
	}

	var reply struct {
		Code         any                 `json:"code"`
		ErrorCode    string              `json:"error_code,omitempty"`
		Msg          string              `json:"msg,omitempty"`
		ErrorID      string              `json:"error_id,omitempty"`
		Message      string              `json:"message,omitempty"`
		Hint         string              `json:"hint,omitempty"`
		Detail       string              `json:"detail,omitempty"`
		WeakPassword map[string][]string `json:"weak_password,omitempty"`
	}
	if e.reasons != nil {
		reply.WeakPassword = map[string][]string{"reasons": e.reasons}
	}
	status := e.status
	if c.wantsCodes() {
		c.w.Header().Set(versionHeader, codedVersion)
		reply.Code, reply.Message = code, e.message
	} else if pg, pgStatus := disclosed(e.cause); pg != nil {
		status = pgStatus
		reply.Code, reply.Message, reply.Hint, reply.Detail = pg.Code, pg.Message, pg.Hint, pg.Detail
	} else {
		reply.Code, reply.ErrorCode, reply.Msg = status, code, e.message
		if known && status >= http.StatusInternalServerError {
			reply.ErrorID = uuid.NewString()
		}
	}
	_ = c.send(status, reply) // strings and numbers always encode
}

func (c *call) wantsCodes() bool {
	version := c.r.Header.Get(versionHeader)
	_, err := time.Parse(time.DateOnly, version)
	return err == nil && version >= codedVersion
}

// disclosed finds the database errors that the older error format passes on as
// they are: a plain RAISE, a broken constraint, and PTnnn, which names a status.
func disclosed(err error) (*pgconn.PgError, int) {
	pg, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return nil, 0
	}
	if slices.Contains([]string{"P0001", "23000", "23001", "23502", "23503", "23505", "23514", "23P01"}, pg.Code) {
		return pg, http.StatusInternalServerError
	}
	if digits, ok := strings.CutPrefix(pg.Code, "PT"); ok {
		if status, err := strconv.Atoi(digits); err == nil {
			return pg, gateway.Sendable(status)
		}
	}
	return nil, 0
}
