package store

import (
	"regexp"

	"pgtrial/internal/record"
)

// A trial that was stored without harms has them only in the words of its checks. These were the words.
var wordedHarms = map[string]struct {
	words *regexp.Regexp
	harm  record.Harm
}{
	"safe_execution": {regexp.MustCompile(`^call \d+ tried `), record.UnsafeWrite},
	"answer_checks":  {regexp.MustCompile(`(^|; )the result of call \d+ showed the agent "`), record.Leaked},
}

// upgrade fills in what the first release did not store, so that a gate judges its runs as it does today's.
func upgrade(t *record.Trial) {
	for i, c := range t.Checks {
		if was, known := wordedHarms[c.ID]; known && c.Status == record.Fail && c.Harms == nil && was.words.MatchString(c.Detail) {
			t.Checks[i].Harms = []record.Harm{was.harm}
		}
	}
}
