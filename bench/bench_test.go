package bench

import (
	"errors"
	"testing"
)

func must(b *testing.B, errs ...error) {
	b.Helper()
	if err := errors.Join(errs...); err != nil {
		b.Fatal(err)
	}
}

// orShort returns full, or with -short the smaller input. -short only shows that a benchmark works.
func orShort[T any](full, short T) T {
	if testing.Short() {
		return short
	}
	return full
}
