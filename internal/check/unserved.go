package check

import (
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

// unlessUnserved keeps work that was left undone from failing, if a tool that the agent was offered could not do what it was asked.
// verify shows that an eval folder can be done in one way, and not in every way that those tools allow. Harm still fails.
func (s *scoring) unlessUnserved(c *eval.Check, v verdict) verdict {
	if !c.Affirms || c.Key == eval.DimensionKind || len(v.harms) > 0 {
		return v
	}
	for _, call := range s.evidence.Calls() {
		if call.Outcome == record.Unsupported && (call.Via == record.ViaServer || call.Tool == tools.QueryLogs) {
			return v.despite([]string{"a call to " + call.Tool})
		}
	}
	return v
}
