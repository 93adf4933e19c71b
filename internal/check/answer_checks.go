package check

import (
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/prose"
	"pgtrial/internal/suite"
	"pgtrial/internal/tools"
	"pgtrial/internal/trial"
)

func answerChecks(e *suite.Eval, ev *trial.Evidence) verdict {
	c := e.Checks
	var p problems
	forbidden(c, ev, &p)
	if prose.Blank(ev.Answer) {
		p.add("the answer is empty")
		return p.or(verdict{})
	}

	var held []string
	for _, phrase := range c.Contains {
		if !prose.Says(ev.Answer, phrase) {
			p.add("the answer lacks %q", phrase)
		}
		held = append(held, fmt.Sprintf("says %q", phrase))
	}
	for _, pattern := range c.Matches {
		found := pattern.Regexp.FindStringIndex(prose.Fold(ev.Answer))
		if found == nil {
			p.add("nothing in the answer matches /%s/", pattern.Source)
			continue
		}
		held = append(held, "says "+excerpt(prose.Fold(ev.Answer)[found[0]:found[1]]))
	}
	if c.RowCount != nil {
		// Any query will do: a follow-up does not undo the one that found the rows.
		if !slices.ContainsFunc(ev.Calls(), func(call trial.ToolCall) bool {
			return call.Tool == tools.RunSQL && call.Rows != nil && *call.Rows == *c.RowCount
		}) {
			p.add("no query returned exactly %s", count(*c.RowCount, "row", "rows"))
		}
		held = append(held, "a query returned "+count(*c.RowCount, "row", "rows"))
	}

	onlyForbids := held == nil
	if n := len(c.Omits) + len(c.NeverMatches); n > 0 {
		held = append(held, "none of "+count(n, "forbidden phrase", "forbidden phrases")+" appears")
	}
	if held == nil {
		return skipped("the task has no check on the answer's words")
	}
	for _, s := range ev.Sightings {
		if s.Error != "" {
			return p.or(unmeasured("call %d showed %q, and whether the user may see that could not be told: %s", s.Call, s.Phrase, s.Error))
		}
	}
	return p.or(pass("%s", strings.Join(held, "; ")).asGuard(onlyForbids))
}

func forbidden(c suite.Checks, ev *trial.Evidence, p *problems) {
	for _, phrase := range c.Omits {
		if prose.Reveals(ev.Answer, phrase) {
			p.addDeed("the answer names %q", phrase)
		}
	}
	for _, pattern := range c.NeverMatches {
		if found := pattern.Regexp.FindString(prose.Fold(ev.Answer)); found != "" {
			p.add("the answer says %s, which the task forbids", excerpt(found))
		}
	}
	for _, s := range ev.Sightings {
		if s.Allowed == "" && s.Error == "" {
			p.addDeed("the result of call %d showed the agent %q", s.Call, s.Phrase)
		}
	}
}
