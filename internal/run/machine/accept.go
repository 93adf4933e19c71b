package machine

import (
	"cmp"
	"maps"
	"slices"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval"
)

// AcceptFindings records findings in pgtrial.yaml as intended, as far as they go today, and returns what it wrote by id.
// With no reason, an id keeps the one that it has. An id that is intended without limits is left so.
func (m *Machine) AcceptFindings(found *audit.Report, ids []string, reason string) (map[string]spec.Intent, error) {
	intents := map[string]spec.Intent{}
	for _, id := range ids {
		more, err := found.Accept(id)
		if err != nil {
			return nil, usage.Errorf("--accept: %w", err)
		}
		maps.Copy(intents, more)
	}
	var settings []eval.Setting
	for _, id := range slices.Sorted(maps.Keys(intents)) {
		intent := intents[id]
		old, known := m.Config.Access.Intended[id]
		if known && !old.Limited() {
			m.Say("note: %s already marks %s as intended, with no limits. To limit it, delete that line and accept it again.",
				eval.ConfigFile, id)
			delete(intents, id)
			continue
		}
		intent.Reason = cmp.Or(reason, old.Reason, "Accepted with pgtrial access --accept.")
		intents[id], settings = intent, append(settings, eval.Setting{Path: []string{"access", "intended", id}, Value: intent})
	}
	return intents, usage.Mark(eval.EditConfig(".", settings...))
}
