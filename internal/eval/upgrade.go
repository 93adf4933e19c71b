package eval

import (
	"encoding/json"
	"regexp"
	"strings"

	"pgtrial/internal/base/strict"
)

// FindingsCheck is the id that init gives its findings check.
const FindingsCheck = "later-tables"

// The first release's init wrote neither scoreProject nor a findings check. Its eval is known by these two texts.
var (
	firstInitPrompt = "Nobody is meant to be asked this. The eval is for scoring the project as it stands, in CI:"
	firstInitGap    = regexp.MustCompile(`(?m)^ *# (.+) has no such check, since no row could be made for it\.`)
)

// upgradeFirstInit completes an eval that the first release's init wrote, so that it checks what today's would.
func (r *folderReader) upgradeFirstInit(e *Eval) error {
	if !strings.Contains(e.Prompt, firstInitPrompt) || r.front.ScoreProject != nil || e.Local == nil {
		return nil
	}
	e.ScoreProject = len(e.Local)+len(e.Solutions) == 0
	if e.Any(func(c *Check) bool { return c.Key == "findings" || c.ID == FindingsCheck }) {
		return nil
	}
	// What was there at the time is allowed: the tables that took no row, and those so open that no rule was written.
	// A table that has no owner may instead lack a rule because the API did not serve it, so it is tried.
	var except []string
	for _, gap := range firstInitGap.FindAllStringSubmatch(string(r.seen[ChecksFile].Data), -1) {
		except = append(except, gap[1])
	}
	for _, m := range e.Markers {
		if m.Owners != nil {
			except = append(except, m.Place())
		}
	}
	entry, _ := json.Marshal(map[string]any{"id": FindingsCheck, "findings": map[string]any{"except": except}}) // only strings
	later := &Check{}
	e.Checks = append(e.Checks, later)
	return strict.Decode("upgrade.json", string(entry), later)
}
