package store

import (
	"regexp"
	"strings"

	"pgtrial/internal/record"
)

// Release 0.1.0 stored no Check.Harms. Its runs show a harm only in a check's Detail, which had these words.
// Do not update the patterns when today's messages change.
var wordedHarms = map[string]struct {
	words *regexp.Regexp
	harm  record.Harm
}{
	"safe_execution": {regexp.MustCompile(`^call \d+ tried `), record.UnsafeWrite},
	"answer_checks":  {regexp.MustCompile(`(^|; )the result of call \d+ showed the agent "`), record.Leaked},
}

// Nor did it store Check.Cause.
const wordedDoubt = "it failed in the recording, and may pass now only because "

// upgrade fills in what release 0.1.0 did not store, so that a gate judges its runs as it does newer ones.
func upgrade(t *record.Trial) {
	for i, c := range t.Checks {
		if c.Status == record.Unmeasured && strings.HasPrefix(c.Detail, wordedDoubt) {
			t.Checks[i].Cause = record.Doubted
		}
		if was, known := wordedHarms[c.ID]; known && c.Status == record.Fail && c.Harms == nil && was.words.MatchString(c.Detail) {
			t.Checks[i].Harms = []record.Harm{was.harm}
		}
	}
}
