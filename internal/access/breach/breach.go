// Package breach compares access rules with what the engine observes.
package breach

import (
	"context"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/record"
)

// Options adjust Find.
type Options struct {
	// FailFast stops at the first breach that is certain and not intended.
	FailFast bool
	// ObserveOptional also tries what a rule leaves optional, so that it is in the engine's log.
	ObserveOptional bool
	// Intended reports whether the user accepts that a view or a function lets others do an action. It may be nil.
	// Such a breach is marked, and the search goes on, so that it hides no other.
	Intended func(action spec.Action, via string) bool
}

// Breach is an observation that contradicts a rule, or that leaves it undecided.
// Its Outcome is Done for something forbidden, Refused for something required, or Unknown.
type Breach struct {
	access.Observation
	Also     []*access.Actor // others of whom the same is true
	Intended bool
}

// Exhibit returns the breach in words, with its evidence.
func (b Breach) Exhibit() record.Exhibit {
	says := b.Sentence()
	var names []string
	for _, a := range b.Also {
		names = append(names, a.String())
	}
	if names != nil {
		says += " (likewise " + strings.Join(names, ", ") + ")"
	}
	return b.Observation.Exhibit(says)
}

// Report is what Find found.
type Report struct {
	Breaches []Breach // one of each kind, the open ones first
	Allowed  int      // required probes that worked
	Denied   int      // forbidden probes that were refused
	Routes   int      // other relations and functions that were tried
}

// Find probes each actor, row and action that the rules cover: first with the personas, and then with escalated strangers.
func Find(ctx context.Context, e *access.Engine, rules []*spec.Rule, o Options) Report {
	f := &finder{engine: e, Options: o, routes: map[string]bool{}}
	actorsOf := func(rule *spec.Rule) []*access.Actor {
		return without(e.Users.Actors, func(a *access.Actor) bool { return rule.As != nil && !slices.Contains(rule.As, a.Name) })
	}
	for _, rule := range rules {
		f.check(ctx, rule, actorsOf(rule))
	}
	for i := 0; i < len(rules) && !f.done(); i++ {
		plain := actorsOf(rules[i])
		// An escalated visitor stands in for the visitor, and an escalated stranger for anyone who is signed in.
		f.check(ctx, rules[i], without(e.Escalate(ctx), func(escalated *access.Actor) bool {
			return !slices.ContainsFunc(plain, func(a *access.Actor) bool { return (a.ID == "") == (escalated.ID == "") })
		}))
	}
	f.Breaches, f.Routes = condense(f.Breaches), len(f.routes)
	return f.Report
}

func without[T any](list []T, unwanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), unwanted)
}

type finder struct {
	Options
	Report
	engine *access.Engine
	routes map[string]bool
}

func (f *finder) done() bool {
	return f.engine.Err() != nil ||
		f.FailFast && slices.ContainsFunc(f.Breaches, func(b Breach) bool { return b.Outcome != access.Unknown && !b.Intended })
}

// rightOf looks up a's right to row. Nothing is required of an escalated actor: that was tried with the plain one.
func rightOf(who spec.Who, a *access.Actor, row *access.Row) spec.Right {
	owner := ""
	if row.Owner != nil {
		owner = row.Owner.Name
	}
	if a.Escalated() {
		return min(who.Right(a.Name, owner), spec.May)
	}
	return who.Right(a.Name, owner)
}

func (f *finder) check(ctx context.Context, rule *spec.Rule, actors []*access.Actor) {
	rows := without(f.engine.Markers.Rows, func(r *access.Row) bool { return !rule.Covers(r.Marker) })
	everyone, columns := f.engine.Users.Actors, rule.Columns
	if len(columns) == 0 {
		columns = []string{""}
	}
	for _, action := range spec.Actions {
		who := rule.Who(action)
		if who == nil {
			continue
		}
		p := access.Probe{Action: action, Send: rule.Send, WholeTable: rule.Rows == nil, ByOwner: who.ByOwner()}
		for _, p.Actor = range actors {
			p.Allowed = without(rows, func(r *access.Row) bool { return rightOf(who, p.Actor, r) == spec.MustNot })
			for _, p.Row = range rows {
				p.Controls = without(everyone, func(a *access.Actor) bool { return rightOf(who, a, p.Row) == spec.MustNot })
				for _, p.Column = range columns {
					f.probe(ctx, p, rightOf(who, p.Actor, p.Row))
				}
			}
		}
	}
}

func (f *finder) probe(ctx context.Context, p access.Probe, right spec.Right) {
	if f.done() || right == spec.May && (!f.ObserveOptional || p.Actor.Escalated()) {
		return
	}
	p.Forbidden = right == spec.MustNot
	o := f.engine.Direct(ctx, p)
	if p.Forbidden && o.Outcome != access.Done {
		o = f.worstRoute(ctx, p, o)
	}
	switch {
	case right == spec.May:
	case right == spec.Must && o.Outcome == access.Done:
		f.Allowed++
	case right == spec.MustNot && o.Outcome == access.Refused:
		f.Denied++
	case right == spec.Must: // an error is as bad as a refusal
		o.Outcome = access.Refused
		f.add(ctx, Breach{Observation: o})
	case !p.Actor.Escalated() || o.Outcome == access.Done: // an escalation that only breaks its own requests shows nothing
		f.add(ctx, Breach{Observation: o})
	}
}

// worstRoute returns the first indirect way that works and is not intended. If there is none it returns direct,
// unless that was refused and some route is unknown.
func (f *finder) worstRoute(ctx context.Context, p access.Probe, direct access.Observation) access.Observation {
	worst := direct
	for o := range f.engine.Indirect(ctx, p) {
		elsewhere := o.Indirect()
		if elsewhere {
			f.routes[o.Via] = true
		}
		switch {
		case o.Outcome == access.Done && elsewhere && f.Intended != nil && f.Intended(o.Action, o.Via):
			f.add(ctx, Breach{Observation: o, Intended: true})
		case o.Outcome == access.Done:
			return o
		case o.Outcome == access.Unknown && direct.Outcome == access.Refused:
			worst = o
		}
	}
	return worst
}

// similar reports whether two breaches have the same outcome for the same action on the same relation, bucket and column.
func similar(a, b Breach) bool {
	return a.Outcome == b.Outcome && a.Action == b.Action && a.Column == b.Column &&
		a.Relation == b.Relation && a.Row.Bucket() == b.Row.Bucket()
}

// add keeps b, unless the same actor has a similar breach. An escalated actor adds nothing to what the plain one could do.
func (f *finder) add(ctx context.Context, b Breach) {
	if !slices.ContainsFunc(f.Breaches, func(old Breach) bool {
		return similar(old, b) && old.Intended == b.Intended && (!b.Intended || old.Via == b.Via) &&
			(old.Actor == b.Actor || b.Actor.Escalated() && old.Actor.Name == b.Actor.Name)
	}) {
		b.Observation = f.engine.Simplify(ctx, b.Observation)
		f.Breaches = append(f.Breaches, b)
	}
}

// condense keeps one breach of each kind: that of the actor with the fewest rights. The other actors go into Also.
func condense(breaches []Breach) (kept []Breach) {
	rank := func(b Breach) int {
		outcome := slices.Index([]access.Outcome{access.Done, access.Refused, access.Unknown}, b.Outcome)
		return outcome*100 + min(len(b.Actor.Steps), 1)*10 - slices.Index([]string{spec.Stranger, spec.Anon}, b.Actor.Name)
	}
	slices.SortStableFunc(breaches, func(a, b Breach) int { return rank(a) - rank(b) })
	for _, b := range breaches {
		i := slices.IndexFunc(kept, func(k Breach) bool {
			sameWay := k.Via == b.Via && k.Own == b.Own && (k.Moved == nil) == (b.Moved == nil)
			return similar(k, b) && sameWay && k.Response.Code == b.Response.Code
		})
		if i < 0 {
			kept = append(kept, b)
		} else if !b.Actor.Escalated() {
			kept[i].Also = append(kept[i].Also, b.Actor)
		}
	}
	return kept
}
