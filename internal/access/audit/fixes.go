package audit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
)

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// The words that pg_get_keywords() says cannot name a table or a column.
var reservedWords = strings.Fields(`all analyse analyze and any array as asc asymmetric authorization binary both case cast check collate collation
	column concurrently constraint create cross current_catalog current_date current_role current_schema current_time current_timestamp current_user
	default deferrable desc distinct do else end except false fetch for foreign freeze from full grant group having ilike in initially inner intersect
	into is isnull join lateral leading left like limit localtime localtimestamp natural not notnull null offset on only or order outer overlaps
	placing primary references returning right select session_user similar some symmetric system_user table tablesample then to trailing true union
	unique user using variadic verbose when where window with`)

// Quote writes a name as SQL, with quotes only where they are needed.
func Quote(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		if quoted[i] = part; !plainName.MatchString(part) || slices.Contains(reservedWords, part) {
			quoted[i] = pgx.Identifier{part}.Sanitize()
		}
	}
	return strings.Join(quoted, ".")
}

// test is a condition that a row of r is the caller's, or "" if none suggests itself.
func (p *plan) test(r *layout.Relation, depth int) string {
	if r.String() == "storage.objects" {
		return "owner_id = (select auth.uid())::text"
	}
	var terms []string
	person := p.person(r)
	if person != nil && (person.NotNull || person.FromUID || r.Guards().Mentions(person.Name) || len(r.Foreign) <= 1) {
		cast := map[bool]string{false: "::text"}[person.Type.Name == "uuid"]
		terms = append(terms, fmt.Sprintf("%s = (select auth.uid())%s", Quote(person.Name), cast))
	}
	for _, k := range r.Foreign {
		if c := r.Column(k.Columns[0]); len(k.Columns) == 1 && c.NotNull && p.owned[k.Target] && k.Target != r && !p.HoldsUser(r, c.Name) && depth < 3 && (depth == 0 || terms == nil) {
			if parent := p.test(k.Target, depth+1); parent != "" {
				terms = append(terms, fmt.Sprintf("%s in (select %s from %s where %s)", Quote(c.Name), Quote(k.To[0]), Quote(k.Target.Schema, k.Target.Name), parent))
			}
		}
	}
	for _, k := range r.Children {
		if roll := p.person(k.Table); terms == nil && roll != nil && p.isTenant(r) && rollName.MatchString(k.Table.Name) {
			terms = append(terms, fmt.Sprintf("%s in (select %s from %s where %s = (select auth.uid()))", Quote(k.To[0]), Quote(k.Columns[0]), Quote(k.Table.Schema, k.Table.Name), Quote(roll.Name)))
		}
	}
	// Where the table lists who belongs, asking its parent would come back to it.
	if len(terms) > 1 && rollName.MatchString(r.Name) {
		terms = terms[:1]
	}
	return strings.Join(terms, " and ")
}

// open is SQL that lets the rightful users in.
func (p *plan) open(r *layout.Relation) string {
	name := Quote(r.Schema, r.Name)
	if test := p.test(r, 0); test != "" {
		return fmt.Sprintf("grant select, insert, update, delete on %[1]s to authenticated;\ncreate policy \"own rows\" on %[1]s to authenticated\n  using (%[2]s);", name, test)
	}
	return fmt.Sprintf("grant select on %[1]s to authenticated;\ncreate policy \"signed-in users read\" on %[1]s for select to authenticated using (true);", name)
}

// fix is SQL that would usually close a breach of r's own.
func (p *plan) fix(r *layout.Relation, b access.Breach) string {
	name, test := Quote(r.Schema, r.Name), p.test(r, 0)
	switch {
	case r.Own && !p.owned[r]:
		return fmt.Sprintf("revoke insert, update, delete on %s from anon, authenticated;", name)
	case !r.RLS && len(r.Policies) > 0:
		return fmt.Sprintf("alter table %s enable row level security;", name)
	case !r.RLS && test != "":
		return fmt.Sprintf("alter table %[1]s enable row level security;\ncreate policy \"own rows\" on %[1]s to authenticated\n  using (%[2]s);", name, test)
	case test == "":
		return fmt.Sprintf("revoke all on %s from anon, authenticated; -- until a policy says whose rows are whose", name)
	}
	// A restrictive policy holds whichever of the others is too wide.
	var wide []string
	for _, policy := range r.Policies {
		if policy.Command == "*" || policy.Command == map[spec.Action]string{spec.Read: "r", spec.Create: "a", spec.Change: "w", spec.Delete: "d"}[b.Action] {
			wide = append(wide, fmt.Sprintf("%q", policy.Name))
		}
	}
	if b.Row != nil && b.Row.Bucket() != "" {
		test = fmt.Sprintf("bucket_id <> '%s' or (storage.foldername(name))[1] = (select auth.uid())::text", strings.ReplaceAll(b.Row.Bucket(), "'", "''"))
		if b.Action != spec.Read {
			return fmt.Sprintf("create policy %s on %s as restrictive\n  using (true) with check (%s);", Quote("own folder in "+b.Row.Bucket()), name, test)
		}
		return fmt.Sprintf("create policy %s on %s as restrictive for select\n  using (%s);", Quote("own files in "+b.Row.Bucket()), name, test)
	}
	fix := fmt.Sprintf("-- Better still, narrow the policy itself: %s.\n", strings.Join(wide, " or "))
	if b.Action == spec.Read {
		return fix + fmt.Sprintf("create policy \"only own rows are read\" on %s as restrictive for select\n  using (%s);", name, test)
	}
	return fix + fmt.Sprintf(`create policy "only own rows are added" on %[1]s as restrictive for insert
  with check (%[2]s);
create policy "only own rows are changed" on %[1]s as restrictive for update
  using (%[2]s);
create policy "only own rows are deleted" on %[1]s as restrictive for delete
  using (%[2]s);`, name, test)
}

// fixRoute is SQL that would usually close a view, a function or a copy as a way round.
func (p *plan) fixRoute(via string) string {
	var fixes []string
	for _, f := range p.Functions {
		if f.Schema+"."+f.Name+"()" != qualified(via) {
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
		fixes = append(fixes, fmt.Sprintf("alter view %s set (security_invoker = true);", Quote(r.Schema, r.Name)))
	case r.Table() && !r.RLS:
		fixes = append(fixes, fmt.Sprintf("alter table %s enable row level security;", Quote(r.Schema, r.Name)))
	default:
		fixes = append(fixes, fmt.Sprintf("revoke all on %s from anon, authenticated;", Quote(r.Schema, r.Name)))
	}
	return strings.Join(fixes, "\n")
}

func fixRecursion(r *layout.Relation) string {
	return fmt.Sprintf(`-- Move the policy's query of %s into a function that RLS does not bind, and call that:
create schema if not exists private;
create function private.may_use_%s() returns boolean
  language sql stable security definer set search_path = '' as $$ select false /* the query */ $$;`, Quote(r.Schema, r.Name), notInName.ReplaceAllString(strings.ToLower(r.Name), "_"))
}
