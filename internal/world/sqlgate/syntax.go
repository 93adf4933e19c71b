package sqlgate

import (
	"errors"
	"slices"
)

// Undoable reports why sql could not be run in a transaction of ours and rolled back: it
// does not parse, or it ends that transaction. SQL too long to be parsed is accepted.
func Undoable(sql string) error {
	if len(sql) > MaxLimit {
		return nil
	}
	for _, v := range New(nil, MaxLimit).each(sql) {
		if v.Class == Invalid {
			return errors.New(v.Reason)
		} else if slices.Contains([]string{"begin", "start", "commit", "rollback"}, v.Type) {
			return errors.New("it runs in a transaction that is then undone, so it can have no " + v.Type)
		}
	}
	return nil
}
