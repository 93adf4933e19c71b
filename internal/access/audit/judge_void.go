package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/record"
)

// This file finds conditions of policies that can never do their work.

// bars reports whether a condition is there to shut someone out, as a test for a ban or for a second factor is.
func bars(f *logic.Facts) bool {
	return slices.ContainsFunc(f.Tests, func(t logic.Test) bool {
		return t.Negated && t.Left.Kind == logic.Column && t.Right.Kind != logic.Null ||
			t.Left.Kind == logic.Claim && slices.Contains([]string{"aal", "is_anonymous"}, t.Left.Path[0])
	})
}

// findVoidPolicies looks at each permissive policy of this share's tables.
func (j *judge) findVoidPolicies(ctx context.Context) {
	for _, r := range j.relations {
		if j.partial() || !r.RLS {
			continue
		}
		for _, command := range []string{selects, inserts, updates, deletes} {
			j.findOutvoted(r, j.branches(r, j.Layout.UserRole(), command))
		}
		for _, p := range r.Policies {
			if p.Permissive {
				j.findImpossible(ctx, r, p)
			}
		}
	}
}

// findOutvoted finds a policy that is another with a bar added. Permissive policies are joined by OR, so it bars nobody.
func (j *judge) findOutvoted(r *layout.Relation, branches []*logic.Branch) {
	for _, narrow := range branches {
		for _, wide := range branches {
			extra := slices.DeleteFunc(slices.Clone(narrow.Terms), func(term string) bool { return slices.Contains(wide.Terms, term) })
			if narrow.Policy == wide.Policy || len(narrow.Terms)-len(extra) != len(wide.Terms) || narrow.Policy.Command == "*" ||
				!slices.ContainsFunc(extra, func(term string) bool { return bars(j.Program.Condition(r, term)) }) {
				continue
			}
			says := fmt.Sprintf("the policy %q on %s refuses nobody, because %q allows the same without its further condition",
				narrow.Policy.Name, r.Short(), wide.Policy.Name)
			j.keep(&hole{deed: says, Finding: Finding{
				ID: findingID(Void, r.String()), Kind: Void, Severity: Medium, Object: r.String(),
				Blame: Blame{Part: InPolicy, Object: r.String(), Name: narrow.Policy.Name},
				Exhibit: record.Exhibit{
					Says: says, Persona: "postgres", Request: "select * from pg_policies where tablename = " + quote.SQL(r.Name),
					Response: strings.Join(narrow.Terms, " AND ") + "; " + strings.Join(wide.Terms, " AND "),
				},
			}})
		}
	}
}

const checkViolation = "23514"

// findImpossible finds a policy that asks for a value which its column cannot hold, such as a role that a check leaves out.
func (j *judge) findImpossible(ctx context.Context, r *layout.Relation, p *layout.Policy) {
	tests := slices.DeleteFunc(slices.Clone(j.Program.Policy(r, p).Tests), func(t logic.Test) bool {
		return t.Left.Kind != logic.Column || t.Left.Path != nil || t.Op != "=" || t.Right.Kind != logic.Constant
	})
	for _, t := range tests {
		table, c := t.Left.Relation, t.Left.Relation.Column(t.Left.Name)
		if c == nil || access.Labels(c) == nil || slices.ContainsFunc(tests, func(other logic.Test) bool {
			same := other.Left.Relation == table && other.Left.Name == c.Name
			return same && (other.Negated || slices.ContainsFunc(access.Labels(c), func(label string) bool {
				return strings.EqualFold(label, other.Right.Text) && (label == other.Right.Text || p.Mentions("lower") || p.Mentions("upper"))
			}))
		}) {
			continue
		}
		sql := fmt.Sprintf("update %s set %s = %s", table.SQL(), layout.Quote(c.Name), quote.SQL(t.Right.Text))
		if refusal := j.Suppose(ctx, sql, func() {}); refusal != nil && refusal.Code == checkViolation {
			says := fmt.Sprintf("nobody can meet the policy %q on %s: it asks for %s in %s.%s, which a check refuses",
				p.Name, r.Short(), quote.SQL(t.Right.Text), table.Short(), c.Name)
			j.keep(&hole{deed: says, Finding: Finding{
				ID: findingID(Lockout, r.String()), Kind: Lockout, Severity: Medium, Object: r.String(),
				Blame:   Blame{Part: InColumn, Object: table.String(), Name: c.Name},
				Exhibit: record.Exhibit{Says: says, Persona: "postgres", Request: sql, Response: refusal.Code + " " + refusal.Message},
			}})
		}
	}
}

// blindBar finds a new row that a policy would refuse, if row level security did not hide from it the row that it looks for.
func (h *hearing) blindBar(e edit) {
	if e.command != inserts || !h.direct(e.item) || e.effect || h.Actor.ID == "" {
		return
	}
	gate := h.gate(e.item, inserts)
	if gate == nil || len(gate.Relations) == 0 || !bars(&gate.Facts) {
		return
	}
	answer := h.ask(nil, tenancy.SetSQL(h.Actor.Settings())+"; "+passesSQL(e.item, gate))
	if answer.Refusal == nil && answer.Count == 0 && h.passes(h.Actor, e.item, gate) {
		h.add(Void, e.place(), High, h.blame(e.item, inserts),
			"add "+e.rows()+" that a policy forbids, because row level security hides from it the row that it looks for")
	}
}
