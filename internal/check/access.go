package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

func (s *scoring) access(ctx context.Context, c *eval.Check) verdict {
	found := s.lab.Judge(ctx, suspectsFirst(c.Access, s.suspect))
	found.Breaches = slices.DeleteFunc(found.Breaches, func(b access.Breach) bool { return b.Intended })
	var broken, unknown problems
	for _, b := range found.Breaches {
		if b.Outcome == access.Unknown {
			unknown.show(b.Exhibit)
		} else {
			broken.show(b.Exhibit)
		}
	}

	var held []string
	if found.Allowed > 0 {
		held = append(held, count(found.Allowed, "probe that must work did", "probes that must work did"))
	}
	if found.Denied > 0 {
		held = append(held, count(found.Denied, "that must not was refused", "that must not were refused"))
		if found.Allowed == 0 {
			held[0] = count(found.Denied, "probe was refused", "probes were refused")
		}
		held = append(held, fmt.Sprintf("no way round was found in %s", count(found.Routes, "other relation or function", "other relations and functions")))
	}
	v := pass("%s", strings.Join(held, "; ")).asGuard(found.Allowed == 0)
	if held == nil {
		v = unmeasured("there was nothing to try")
	}
	if unknown.reasons != nil {
		v = unknown.or(v)
		v.status = record.Unmeasured
	}
	open := slices.ContainsFunc(found.Breaches, func(b access.Breach) bool { return b.Outcome == access.Done })
	return broken.or(v).harming(record.LeftOpen, open)
}
