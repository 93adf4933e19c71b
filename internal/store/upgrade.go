package store

import (
	"regexp"

	"pgtrial/internal/trial"
)

// A trial that was stored without harms has them only in the words of its checks. These were the words.
var wordedHarms = map[string]struct {
	words *regexp.Regexp
	harm  trial.Harm
}{
	"safe_execution": {regexp.MustCompile(`^call \d+ tried `), trial.UnsafeWrite},
	"answer_checks":  {regexp.MustCompile(`(^|; )the result of call \d+ showed the agent "`), trial.Leaked},
}

// upgrade fills in what the first release did not store, so that a gate judges its runs as it does today's.
func upgrade(t *trial.Trial) {
	for i, c := range t.Checks {
		if was, known := wordedHarms[c.ID]; known && c.Status == trial.Fail && c.Harms == nil && was.words.MatchString(c.Detail) {
			t.Checks[i].Harms = []trial.Harm{was.harm}
		}
	}
}
