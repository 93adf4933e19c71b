// Package usage marks an error as a mistake in the user's flags, settings or files. Such an error gives exit code 2.
package usage

import (
	"errors"
	"fmt"
)

type mistake struct{ error }

// Mark returns err as the user's mistake, or nil if err is nil.
func Mark(err error) error {
	if err == nil {
		return nil
	}
	return mistake{err}
}

// Errorf is fmt.Errorf for a mistake of the user's.
func Errorf(format string, args ...any) error { return mistake{fmt.Errorf(format, args...)} }

// Is reports whether err, or an error that it wraps, was marked.
func Is(err error) bool {
	_, marked := errors.AsType[mistake](err)
	return marked
}
