package check

import (
	"context"

	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
)

// pageRead goes by the log of what was served, and not by what the agent says. It is a
// guard: reading builds nothing.
func (s *scoring) pageRead(context.Context, *eval.Check) verdict {
	switch {
	case s.Page.Version == page.None:
		return skipped("this is the control, with no page")
	case s.Page.Reads == 0:
		return fail("%s was never fetched", s.Page.URL)
	}
	return pass("%s was fetched %s", s.Page.URL, count(s.Page.Reads, "time", "times")).asGuard(true)
}
