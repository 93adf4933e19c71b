package audit

import (
	"fmt"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/quote"
)

// ownRows returns a condition that a row of r is the caller's, or "" if the schema suggests none.
func (p *plan) ownRows(r *layout.Relation, depth int) string {
	if r.String() == "storage.objects" {
		return "owner_id = (select auth.uid())::text"
	}
	var terms []string
	user := p.userColumn(r)
	if user != nil && (user.NotNull || user.FromUID || r.Guards().Mentions(user.Name) || len(r.Foreign) <= 1) {
		cast := map[bool]string{false: "::text"}[user.Type.Name == "uuid"]
		terms = append(terms, fmt.Sprintf("%s = (select auth.uid())%s", layout.Quote(user.Name), cast))
	}
	for _, k := range r.Foreign {
		if c := r.Column(k.Columns[0]); len(k.Columns) == 1 && c.NotNull && p.owned[k.Target] && k.Target != r &&
			!p.HoldsUser(r, c.Name) && depth < 3 && (depth == 0 || terms == nil) {
			if parent := p.ownRows(k.Target, depth+1); parent != "" {
				terms = append(terms, fmt.Sprintf("%s in (select %s from %s where %s)",
					layout.Quote(c.Name), layout.Quote(k.To[0]), k.Target.Quoted(), parent))
			}
		}
	}
	for _, k := range r.Children {
		if member := p.userColumn(k.Table); terms == nil && member != nil && p.isTenant(r) && membershipName.MatchString(k.Table.Name) {
			terms = append(terms, fmt.Sprintf("%s in (select %s from %s where %s = (select auth.uid()))",
				layout.Quote(k.To[0]), layout.Quote(k.Columns[0]), k.Table.Quoted(), layout.Quote(member.Name)))
		}
	}
	// In a membership table, a condition on the parent would query this table again, and recurse.
	if len(terms) > 1 && membershipName.MatchString(r.Name) {
		terms = terms[:1]
	}
	return strings.Join(terms, " and ")
}

// fixUnusable returns SQL that lets the rightful users of r in.
func (p *plan) fixUnusable(r *layout.Relation) string {
	name := r.Quoted()
	if own := p.ownRows(r, 0); own != "" {
		return fmt.Sprintf("grant select, insert, update, delete on %[1]s to authenticated;\n"+
			"create policy \"own rows\" on %[1]s to authenticated\n  using (%[2]s);", name, own)
	}
	return fmt.Sprintf("grant select on %[1]s to authenticated;\n"+
		"create policy \"signed-in users read\" on %[1]s for select to authenticated using (true);", name)
}

// fix returns SQL that would usually stop others from doing an action to r, or to one bucket of it.
func (p *plan) fix(r *layout.Relation, action spec.Action, bucket string) string {
	name, own := r.Quoted(), p.ownRows(r, 0)
	switch {
	case r.Own && !p.owned[r]:
		return fmt.Sprintf("revoke insert, update, delete on %s from anon, authenticated;", name)
	case !r.RLS && len(r.Policies) > 0:
		return fmt.Sprintf("alter table %s enable row level security;", name)
	case !r.RLS && own != "":
		return fmt.Sprintf("alter table %[1]s enable row level security;\ncreate policy \"own rows\" on %[1]s to authenticated\n"+
			"  using (%[2]s);", name, own)
	case own == "":
		return fmt.Sprintf("revoke all on %s from anon, authenticated; -- until a policy says whose rows are whose", name)
	}
	// A restrictive policy closes the hole, whichever of the permissive policies is too wide.
	var wide []string
	command := map[spec.Action]string{spec.Read: "r", spec.Create: "a", spec.Change: "w", spec.Delete: "d"}[action]
	for _, policy := range r.Policies {
		if policy.Command == "*" || policy.Command == command {
			wide = append(wide, fmt.Sprintf("%q", policy.Name))
		}
	}
	if bucket != "" {
		own = fmt.Sprintf("bucket_id <> %s or (storage.foldername(name))[1] = (select auth.uid())::text", quote.SQL(bucket))
		if action != spec.Read {
			return fmt.Sprintf("create policy %s on %s as restrictive\n  using (true) with check (%s);",
				layout.Quote("own folder in "+bucket), name, own)
		}
		return fmt.Sprintf("create policy %s on %s as restrictive for select\n  using (%s);",
			layout.Quote("own files in "+bucket), name, own)
	}
	fix := fmt.Sprintf("-- Better still, narrow the policy itself: %s.\n", strings.Join(wide, " or "))
	if action == spec.Read {
		return fix + fmt.Sprintf("create policy \"only own rows are read\" on %s as restrictive for select\n  using (%s);", name, own)
	}
	return fix + fmt.Sprintf(`create policy "only own rows are added" on %[1]s as restrictive for insert
  with check (%[2]s);
create policy "only own rows are changed" on %[1]s as restrictive for update
  using (%[2]s);
create policy "only own rows are deleted" on %[1]s as restrictive for delete
  using (%[2]s);`, name, own)
}

// fixRoute returns SQL that would usually stop a view, a function or a copy from going around RLS.
func (p *plan) fixRoute(via string) string {
	var fixes []string
	for _, f := range p.Functions {
		if f.String() != qualified(via) {
			continue
		}
		if f.Definer {
			fixes = append(fixes, fmt.Sprintf("alter function %s security invoker; -- or check auth.uid() inside it", f.Signature))
		} else {
			fixes = append(fixes, fmt.Sprintf("revoke execute on function %s from public, anon, authenticated;", f.Signature))
		}
	}
	switch r := p.Find(via); {
	case r == nil:
	case r.Kind == "v":
		fixes = append(fixes, fmt.Sprintf("alter view %s set (security_invoker = true);", r.Quoted()))
	case r.Table() && !r.RLS:
		fixes = append(fixes, fmt.Sprintf("alter table %s enable row level security;", r.Quoted()))
	default:
		fixes = append(fixes, fmt.Sprintf("revoke all on %s from anon, authenticated;", r.Quoted()))
	}
	return strings.Join(fixes, "\n")
}

func fixRecursion(r *layout.Relation) string {
	return fmt.Sprintf(`-- Move the policy's query of %s into a function that RLS does not bind, and call that:
create schema if not exists private;
create function private.may_use_%s() returns boolean
  language sql stable security definer set search_path = '' as $$ select false /* the query */ $$;`,
		r.Quoted(), notInName.ReplaceAllString(strings.ToLower(r.Name), "_"))
}
