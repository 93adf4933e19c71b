package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/breach"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
)

const publicBucketsSQL = "select id from storage.buckets where public"

// presumedRules returns the rules for a project that has stated none. A row with an owner is the owner's alone.
// A row without one is written by nobody, and read by whoever its table lets, except outsiders in a partial audit.
func (a *auditor) presumedRules(ctx context.Context) (rules []*spec.Rule) {
	maybe := func(names ...string) (who spec.Who) {
		for _, name := range names {
			who = append(who, spec.Maybe+name)
		}
		return append(who, spec.Nobody)[:max(1, len(who))]
	}
	owner, nobody := maybe(spec.Owner), maybe()
	public := a.DB.Texts(ctx, publicBucketsSQL)
	for _, m := range a.Written {
		ruled := slices.ContainsFunc(rules, func(r *spec.Rule) bool { return r.Covers(m) })
		if ruled || m.Table == "storage.buckets" || !a.covers(m.Place()) {
			continue
		}
		rule := &spec.Rule{Tables: []string{m.Table}, Read: owner, Create: owner, Change: owner, Delete: owner}
		switch r := a.Layout.Find(m.Table); {
		case !r.Own:
			rule.Tables, rule.Rows = nil, []string{m.Name}
			if slices.Contains(public, value.Text(m.Values["bucket_id"])) { // its files are served to anyone
				rule.Read = maybe(spec.Anyone)
			}
		case m.Owners != nil:
		case !r.Exposed && a.partial():
			rule = &spec.Rule{Tables: rule.Tables, Read: nobody, As: []string{spec.Anon, spec.Stranger}}
		case !r.Exposed: // views and functions are the only way to it, and are meant to be
			continue
		default:
			a.breaches(ctx, &spec.Rule{Tables: rule.Tables, Read: maybe(spec.Anyone)}) // logs who can read it
			var readers []string
			for _, actor := range a.Users.Actors {
				refused := a.Log.Outcome(actor, spec.Read, a.Markers.Row(m.Name, "")) == access.Refused
				if !refused && (!a.partial() || !actor.Outsider()) {
					readers = append(readers, actor.Name)
				}
			}
			rule.Read, rule.Create, rule.Change, rule.Delete = maybe(readers...), nobody, nobody, nobody
		}
		rules = append(rules, rule)
	}
	return rules
}

func (a *auditor) breaches(ctx context.Context, rules ...*spec.Rule) []breach.Breach {
	o := breach.Options{ObserveOptional: true, Intended: IntendedRoutes(a.intended)}
	if a.partial() { // the check may except any one finding, so none may hide another
		o.Intended = func(spec.Action, string) bool { return true }
	}
	return breach.Find(ctx, a.Engine, rules, o).Breaches
}

// writeKind is the kind of finding for a write to rows that have an owner, or that have none.
func writeKind(owned bool) Kind {
	if owned {
		return Write
	}
	return Unowned
}

// findInMarkers makes findings of the breaches of the presumed rules.
func (a *auditor) findInMarkers(ctx context.Context) {
	for _, b := range a.breaches(ctx, a.presumedRules(ctx)...) {
		r, bucket := b.Relation, b.Row.Bucket()
		object, fix := strings.TrimSuffix(r.String()+"/"+bucket, "/"), a.plan.fix(r, b.Action, bucket)
		if b.Indirect() {
			object, fix = qualified(b.Via), a.plan.fixRoute(b.Via)
		}
		switch {
		case b.Outcome != access.Done:
			a.findRecursion(b.Observation)
			a.undecided = append(a.undecided, b)
		case b.Action == spec.Read && !b.Indirect():
			a.report.add(Read, object, b.Exhibit(), fix)
		case b.Action == spec.Read:
			if a.Log.Outcome(b.Actor, spec.Read, b.Row) != access.Done {
				a.report.add(Bypass, object, b.Exhibit(), fix)
			}
		case b.Own && !b.Indirect():
			if !a.plan.addressed(r) {
				a.report.add(Attach, object, b.Exhibit(), fix)
			}
		default:
			a.report.add(writeKind(b.Owner != nil), object, b.Exhibit(), fix)
		}
	}
}

// findInCounts covers what markers cannot: rows that are unlike them, and tables that took none.
func (a *auditor) findInCounts(ctx context.Context, r *layout.Relation) {
	owned, unmarked := a.plan.owned[r] || !r.Own, r.Table() && !a.Markers.Cover(r)
	usable := false
	for _, actor := range a.actors {
		if (owned || a.partial()) && r.Own && actor.Outsider() && a.report.find(Read, r.String()) == nil {
			if o, ok := a.ReadSample(ctx, actor, a.seeds[r]); ok {
				says := fmt.Sprintf("%s can read a row of %s that the project came with", actor, r.Short())
				a.report.add(Read, r.String(), o.Exhibit(says), a.plan.fix(r, spec.Read, ""))
			}
		}
		for _, action := range spec.Actions {
			o := a.Log.Whole(actor, action, r)
			a.findRecursion(o)
			probed, _ := access.Summarize(a.Log.Rows(actor, action, r))
			usable = usable || o.Outcome != access.Refused || reachesRows(probed)
			others := o.Result() == access.All || o.Outcome == access.Done && !owned
			if unmarked && actor.Outsider() && action != spec.Read && others {
				says := fmt.Sprintf("%s can %s rows in %s", actor, action, r.Short())
				a.report.add(writeKind(owned), r.String(), o.Exhibit(says), a.plan.fix(r, action, ""))
			}
		}
	}
	if owner := a.Users.Actor(Owner); !usable && r.Own && r.Table() && owner != nil {
		says := fmt.Sprintf("no persona can read or write %s, which is right only if the server alone uses it", r.Short())
		a.report.add(Unusable, r.String(), a.Log.Whole(owner, spec.Read, r).Exhibit(says), a.plan.fixUnusable(r))
	}
}

// stackTooDeep is the SQLSTATE of a policy that recurses through a function.
const stackTooDeep = "54001"

func (a *auditor) findRecursion(o access.Observation) {
	if o.Response.Code != access.PolicyRecursion && o.Response.Code != stackTooDeep {
		return
	}
	// The recursive policy may be another table's. PostgreSQL names that table only in its message.
	r := o.Relation
	if _, name, ok := strings.Cut(o.Response.Message, `policy for relation "`); ok {
		r = cmp.Or(a.Layout.Find(r.Schema+"."+strings.TrimSuffix(name, `"`)), r)
	}
	a.report.addRecursion(r, o)
}
