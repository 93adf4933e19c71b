package check

import (
	"context"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
)

func init() { register[pageReadCheck]("page-read") }

// pageReadCheck passes if the agent fetched the eval's page. It goes by the log of what was served,
// and not by what the agent says. A pass is a guard, because reading builds nothing.
type pageReadCheck bool

func (k *pageReadCheck) Validate(v *eval.Validator, c *eval.Check) eval.Traits {
	if !*k || v.PageURL == "" {
		v.Mistake(c.Line(), "page-read takes true, and needs a page: files in pages/, or page in the front matter of %s", eval.PromptFile)
	}
	return eval.Traits{NeedsAgent: true}
}

func (*pageReadCheck) stage() stage { return ofFiles }

func (*pageReadCheck) score(_ context.Context, s *scoring, _ *eval.Check) verdict {
	switch {
	case s.Page.Version == page.None:
		return skipped("this is the control, with no page")
	case s.Page.Reads == 0:
		return fail("%s was never fetched", s.Page.URL)
	}
	return pass("%s was fetched %s", s.Page.URL, wording.Count(s.Page.Reads, "time", "times")).asGuard(true)
}
