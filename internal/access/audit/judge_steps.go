package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
)

// opening is what a step that is no hole may rightly lead to.
type opening int

const (
	addresses opening = iota + 1 // a message, a booking or a request: it may show who the other side is
	joins                        // a follow, or a seat in an open group: it shows what is there for members
	promotes                     // an admin made themselves the owner, which matters only if that gains something
)

// stepKey is the same for a step and for its replay, in which the rows that steps made have other ids.
func stepKey(t *access.Trace) string {
	request := t.Request.String()
	for _, earlier := range t.Before {
		for _, c := range earlier.Changes {
			for _, column := range c.Table.Key {
				if id := text(c.After[column]); c.Before == nil && c.Table.Column(column).Default && id != "" {
					request = strings.ReplaceAll(request, id, "new")
				}
			}
		}
	}
	return t.Actor.Name + " " + request
}

// isGrave reports whether a step changed rows that are not its author's. Nothing that follows can make that worse.
func (j *judge) isGrave(t *access.Trace) bool {
	return slices.ContainsFunc(j.earlier[stepKey(t)], func(h *hole) bool {
		return h.Kind == Write && h.Severity == Critical || h.Kind == Unowned && fails(h.Severity) && t.Action != spec.Create
	})
}

// harmless notes a step that is no hole, and that may explain what follows it.
func (h *hearing) harmless(opens opening) { h.add("", "", Shared, Blame{}, "").opens = opens }

// retry is a request that is fine while a row is open.
type retry struct {
	step access.Step
	row  item
}

// retryIfHidden has a stranger's request sent again once a row is hidden. The search would not, as no policy of the
// request reads that state, and that is the very fault.
func (h *hearing) retryIfHidden(it item) {
	if _, known := h.retries[h.Route]; !known && h.Actor == h.stranger() && h.State == nil && len(h.Before) == 0 &&
		it.known != nil {
		h.retries[h.Route] = retry{h.Step, it}
	}
}

func (j *judge) sendRetries(ctx context.Context) {
	for _, r := range j.retries {
		for _, state := range hidingStates(r.row, func(string) bool { return true }) {
			j.Within(ctx, state, nil, func() { j.visit(ctx, j.Try(ctx, r.step)) })
		}
	}
}

// sequence returns the holes of the trace, with the blame moved to the earlier step that made them possible.
func (h *hearing) sequence() (holes []*hole) {
	if len(h.Before) == 0 {
		return slices.Clone(h.found)
	}
	step, cause := h.enabler()
	if cause != nil && cause.opens == promotes {
		if len(h.Changes) > 0 && step.Route != h.Route ||
			slices.ContainsFunc(h.edits(), func(e edit) bool { return e.command == deletes }) {
			return []*hole{h.escalation(cause, &hole{deed: "do what only the top role may"}, Medium)}
		}
		return nil
	}
	for _, found := range h.found {
		found := *found
		switch {
		case found.Kind == Mint || found.Kind == Inject || found.whole:
		case !fails(found.Severity), found.Kind == Role: // roles are judged as they were planted
			continue
		case step.Metadata != nil && cause == nil && h.copiedMetadata(step) != nil:
			found = *h.escalation(h.copiedMetadata(step), &found, pick(found.Severity == Medium, High, found.Severity))
		case step.Metadata != nil && len(step.Changes) == 0 || step.Metadata != nil && cause == nil:
			found.Blame = Blame{Part: InMetadata, Name: strings.Join(slices.Sorted(maps.Keys(step.Metadata)), ", ")}
			found.Says += ", after setting " + found.Blame.Name + " in their user_metadata"
			found.Severity = pick(found.Severity == Medium, High, found.Severity)
		case step.Header != nil:
			found.Blame = Blame{Part: InHeader, Name: strings.Join(slices.Sorted(maps.Keys(step.Header)), ", ")}
			found.Says += ", by sending the header " + found.Blame.Name
			found.Severity = pick(found.Severity == Medium, High, found.Severity)
		case cause != nil && fails(cause.Severity):
			found = *h.escalation(cause, &found, pick(grade(found.Severity) < grade(High), Critical, High))
		case cause != nil && cause.opens == joins:
			continue
		case h.Row != nil && h.Row.Maker != nil: // the earlier steps only made a row to do it with
		case cause != nil && cause.opens == addresses:
			if h.introduces(&found) {
				continue
			}
			found.Severity = pick(grade(found.Severity) < grade(High), High, found.Severity)
			if step.Relation != nil && h.item(step.Relation, nil, nil).Bond { // it takes effect unasked
				found = *h.escalation(h.ownStep(step), &found, found.Severity)
				break
			}
			found.Says += ", after a request to " + strings.TrimPrefix(step.Route.String(), "public.")
		case h.startsTenant(step) || found.Kind == Privilege:
			found.Says += ", after a request to " + strings.TrimPrefix(step.Route.String(), "public.")
		default:
			found = *h.escalation(h.ownStep(step), &found, found.Severity)
		}
		holes = append(holes, &found)
	}
	return holes
}

// enabler returns the earlier step that best explains a new right, and what that step was by itself, if anything.
func (h *hearing) enabler() (step *access.Trace, cause *hole) {
	for _, t := range h.Before {
		var worst *hole
		for _, c := range h.earlier[stepKey(t)] {
			if (fails(c.Severity) || c.opens != 0) && (worst == nil || grade(c.Severity) < grade(worst.Severity)) {
				worst = c
			}
		}
		// The steps after an opening may look like holes, since ties are as they were planted.
		if t.Header != nil || t.Metadata != nil || worst != nil && (fails(worst.Severity) || worst.opens != addresses) {
			return t, worst
		}
		if cause == nil {
			step, cause = t, worst
		}
	}
	return step, cause
}

// escalation lists an effect under the hole that leads to it.
func (h *hearing) escalation(cause, effect *hole, severity string) *hole {
	e := &hole{Finding: cause.Finding, deed: cause.deed + ", and then " + effect.deed, trace: h.Trace}
	e.Severity, e.effect, e.Says = severity, effect.ID, h.Actor.String()+" can "+e.deed
	return e
}

// copiedMetadata words a step as the cause of what followed, if a trigger copied its user_metadata to a column that code
// reads. It returns nil otherwise.
func (h *hearing) copiedMetadata(step *access.Trace) *hole {
	for _, c := range step.Changes {
		for _, key := range slices.Sorted(maps.Keys(step.Metadata)) {
			it := h.item(c.Table, c.After, nil)
			column := it.column(func(col *layout.Column) bool {
				return c.Table.Own && it.text(col.Name) == text(step.Metadata[key]) && h.Cast.Trusted(c.Table, col.Name)
			})
			if column != "" {
				return &hole{deed: fmt.Sprintf("set their own %s.%s, through %s in their user_metadata", it.Short(), column, key),
					Finding: Finding{
						ID: findingID(Privilege, it.place()) + "." + column, Kind: Privilege, Object: it.place(),
						Blame: h.blameTrigger(h.Layout.Users(), it),
					}}
			}
		}
	}
	return nil
}

// introduces reports whether a hole only shows the other side of a booking or a message, or what that was about.
func (h *hearing) introduces(found *hole) bool {
	r := h.Layout.Find(found.Object)
	if r == nil || h.Cast.Table(r) == nil || found.Kind != Read && found.Kind != Exposed {
		return false
	}
	pending := slices.ContainsFunc(h.Before, func(t *access.Trace) bool {
		return slices.ContainsFunc(t.Changes, func(c access.Change) bool {
			return h.item(c.Table, c.After, nil).inState(vocab.Ended) != ""
		})
	})
	return h.Cast.Table(r).Profile || !pending && found.Kind == Read && (vocab.Public(r.Name) || len(h.Cast.Table(r).Users) == 0)
}

// startsTenant reports whether a step made a tenant, as anyone may. What that opens elsewhere is the fault of the policy there.
func (h *hearing) startsTenant(step *access.Trace) bool {
	return slices.ContainsFunc(step.Changes, func(c access.Change) bool {
		it := h.item(c.Table, nil, nil)
		return c.Before == nil && (it.Tenant || it.Member != nil && !it.Profile)
	})
}

// ownStep words a step that looked harmless, as the cause of what followed.
func (h *hearing) ownStep(step *access.Trace) *hole {
	route := step.Route.String()
	cause := &hole{deed: "call " + strings.TrimPrefix(route, "public.")}
	cause.Finding = Finding{ID: findingID(Escalate, route), Kind: Escalate, Object: route,
		Blame: Blame{Part: InFunction, Object: route}}
	if step.Relation == nil {
		return cause
	}
	cause.deed, cause.Blame.Part = "write a row of their own in "+step.Relation.Short(), pick(step.Relation.Table(), InTable,
		InView)
	for _, c := range step.Changes {
		if c.Table != step.Relation || c.Before == nil || c.After == nil {
			continue
		}
		if i := slices.IndexFunc(c.Columns(), func(name string) bool { _, sent := step.Values[name]; return sent }); i >= 0 {
			column := c.Columns()[i]
			cause.deed, cause.Blame = "set "+step.Relation.Short()+"."+column, Blame{Part: InColumn, Object: route, Name: column}
		}
	}
	return cause
}
