package machine

import (
	"errors"
	"slices"

	"pgtrial/internal/record"
	"pgtrial/internal/world"
)

// keepGoing returns the value of world.Options.KeepGoing. It tells the user of each statement once.
func (m *Machine) keepGoing(db Database) func([]record.SkippedStatement) {
	if !m.flags.KeepGoing && !db.KeepGoing {
		return nil
	}
	return func(skipped []record.SkippedStatement) {
		noting.Lock()
		defer noting.Unlock()
		for _, s := range skipped {
			if !slices.ContainsFunc(m.skipped, func(other record.SkippedStatement) bool {
				return other.String() == s.String() && other.Statement == s.Statement
			}) {
				m.skipped = append(m.skipped, s)
				m.Say("skipped: %s", s)
			}
		}
	}
}

// Skipped returns the statements that were left out of the worlds that have been started.
func (m *Machine) Skipped() []record.SkippedStatement {
	noting.Lock()
	defer noting.Unlock()
	return slices.Clone(m.skipped)
}

// LoadAdvice says what else the user can do about a statement that stopped a load. It is "" for any other error.
func (m *Machine) LoadAdvice(err error) string {
	if fault, ok := errors.AsType[*world.LoadError](err); !ok || fault.Line == 0 || m.flags.KeepGoing {
		return ""
	}
	return "--keep-going skips each statement that fails, and measures what does not depend on one. " +
		"If your database works and these files do not, pgtrial pull copies its schema."
}
