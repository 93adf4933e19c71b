package storage

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Refusal is an error in the form that Storage's clients read.
type Refusal struct {
	Status  int    `json:"statusCode,string"`
	Code    string `json:"code"`
	Title   string `json:"error"`
	Message string `json:"message"`

	exact bool // Status is also that of the response
}

// The values of Refusal.Code that other packages tell apart.
const (
	NoSuchBucket = "NoSuchBucket"
	NoSuchKey    = "NoSuchKey"
	AccessDenied = "AccessDenied"
	NotEmpty     = "ResourceNotEmpty"
	// Unreachable is not one of the real service's. It marks a failure of ours: the database was lost.
	Unreachable = "DatabaseUnreachable"

	invalidRequest = "InvalidRequest"
)

func (r *Refusal) Error() string { return r.Message }

// httpStatus is 400 for nearly every error, whatever the body says.
func (r *Refusal) httpStatus() int {
	if r.exact || r.Status == http.StatusInternalServerError {
		return r.Status
	}
	return http.StatusBadRequest
}

func refuse(status int, code, title, message string) *Refusal {
	return &Refusal{Status: status, Code: code, Title: cmp.Or(title, code), Message: message}
}

var (
	errNoBucket   = refuse(http.StatusNotFound, NoSuchBucket, "Bucket not found", "Bucket not found")
	errNoObject   = refuse(http.StatusNotFound, NoSuchKey, "not_found", "Object not found")
	errBucketName = refuse(http.StatusBadRequest, "InvalidBucketName", "Invalid Input", "Bucket name invalid")
	errNoContent  = refuse(http.StatusBadRequest, invalidRequest, "", "No content provided")
	errTooLarge   = refuse(http.StatusRequestEntityTooLarge, "EntityTooLarge", "Payload too large",
		"The object exceeded the maximum allowed size")
)

func denied(message string) *Refusal {
	return refuse(http.StatusForbidden, AccessDenied, "Unauthorized", message)
}

// malformed is for a request that lacks something, or has it in the wrong form.
func malformed(message string) *Refusal {
	return refuse(http.StatusBadRequest, invalidRequest, "Error", message)
}

func badType(mimeType string) *Refusal {
	return refuse(http.StatusUnsupportedMediaType, "InvalidMimeType", "invalid_mime_type", "mime type "+mimeType+" is not supported")
}

// notServed has the status by which the recorder knows a gap of ours.
func notServed(what string) *Refusal {
	r := refuse(http.StatusNotImplemented, "NotSupported", "Not Implemented", "pgtrial's Storage does not serve "+what)
	r.exact = true
	return r
}

// duplicateAs gives a unique violation a more exact code than ResourceAlreadyExists.
func duplicateAs(code string, err error) error {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == "23505" {
		return errors.Join(refuse(http.StatusConflict, code, "Duplicate", "The resource already exists"), err)
	}
	return err
}

// refusalOf says what a client is told of an error. Of most database errors that is only the code.
func refusalOf(err error) *Refusal {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r
	}
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || strings.HasPrefix(pgErr.Code, "08") || strings.HasPrefix(pgErr.Code, "57P") || pgErr.Code == "53300" {
		r := refuse(http.StatusServiceUnavailable, Unreachable, "", "Storage could not reach its database")
		r.exact = true
		return r
	}
	switch pgErr.Code {
	case "42501":
		if strings.Contains(pgErr.Message, "row-level security") {
			return denied("new row violates row-level security policy")
		}
		return denied(pgErr.Message)
	case "23505":
		return refusalOf(duplicateAs("ResourceAlreadyExists", err))
	case "23503":
		if strings.Contains(pgErr.Detail, "is still referenced from table") {
			return refuse(http.StatusConflict, "ResourceReferenced", "",
				"The resource could not be updated or removed due to a foreign key constraint")
		}
		return refuse(http.StatusNotFound, invalidRequest, "", "The related resource does not exist")
	case "55P03":
		return refuse(http.StatusLocked, "ResourceLocked", "", "The resource is locked")
	case "57014":
		r := refuse(544, "DatabaseTimeout", "", "The connection to the database timed out")
		r.exact = true
		return r
	case "25006":
		return refuse(http.StatusServiceUnavailable, "DatabaseReadOnly", "",
			"The database is currently in read-only mode. Please try again later.")
	case "42P17":
		return refuse(http.StatusServiceUnavailable, "DatabaseInvalidObjectDefinition", "", "The database schema is invalid or incompatible.")
	case "42703", "42P01":
		return refuse(http.StatusServiceUnavailable, "DatabaseSchemaMismatch", "",
			"There is a database schema mismatch in a trigger or RLS policy: "+pgErr.Where)
	case "22P02":
		return refuse(http.StatusBadRequest, "InvalidParameter", "", pgErr.Message)
	}
	return refuse(http.StatusInternalServerError, "DatabaseError", "", "database error, code: "+pgErr.Code)
}
