package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/base/quote"
)

// candidates returns SQL that may mend a cause of holes, the smallest change first.
func (x *fixer) candidates(ctx context.Context, cause Blame, holes []*hole, before *survey) (all []string) {
	r := x.Layout.Find(cause.Object)
	switch kind := holes[0].Kind; {
	case cause.Part == InBucket:
		all = []string{"update storage.buckets set public = false where id = " + quote.SQL(cause.Name) + ";"}
	case cause.Part == InMetadata:
		all = []string{x.distrustMetadata(ctx, cause)}
	case r != nil && r.Unbound:
		all = []string{x.forceRLS()}
	case cause.Part == InFunction:
		all = x.mendFunction(cause.Object, before.serves(cause.Object))
	case r == nil:
	case kind == Lockout:
		all = x.letIn(r, holes)
	case cause.Part == InView:
		all = mendView(r)
	case cause.Part == InRLS:
		all = x.enableRLS(r, holes)
	case cause.Part == InPolicy && policyNamed(r, cause.Name) != nil && kind == Recursion:
		all = []string{x.breakCycle(r, policyNamed(r, cause.Name))}
	case cause.Part == InPolicy && policyNamed(r, cause.Name) != nil:
		withheld, narrowed := withhold(r, holes, x.Layout.ClientRoles()), x.narrow(r, policyNamed(r, cause.Name), holes)
		all = slices.Concat([]string{withheld, x.freeze(r, holes)}, narrowed)
		for _, sql := range narrowed[:pick(withheld == "", 0, len(narrowed))] {
			all = append(all, sql+"\n"+withheld)
		}
	case cause.Part == InColumn || cause.Part == InTable:
		all = append([]string{withhold(r, holes, x.Layout.ClientRoles()), x.freeze(r, holes)}, revocations(r)...)
	}
	var distinct []string
	for _, sql := range all {
		if sql = x.localize(sql); sql != "" && !slices.Contains(distinct, sql) {
			distinct = append(distinct, sql)
		}
	}
	return distinct
}

func policyNamed(r *layout.Relation, name string) *layout.Policy {
	if i := slices.IndexFunc(r.Policies, func(p *layout.Policy) bool { return p.Name == name }); i >= 0 {
		return r.Policies[i]
	}
	return nil
}

func revocations(r *layout.Relation) []string {
	return []string{
		"revoke insert, update, delete on " + r.Quoted() + " from anon, authenticated;",
		"revoke all on " + r.Quoted() + " from anon;",
		"revoke all on " + r.Quoted() + " from anon, authenticated;",
	}
}

func mendView(r *layout.Relation) []string {
	return append([]string{pick(r.Kind == "v" && !r.Invoker, "alter view "+r.Quoted()+" set (security_invoker = true);", "")},
		revocations(r)...)
}

// mendFunction treats overloads alike, because a finding does not tell them apart. used says that a rightful call was
// seen to work. Without one, nothing would show that a change breaks a function that is meant for users.
func (x *fixer) mendFunction(name string, used bool) []string {
	var invoker, signedIn, server []string
	for _, f := range x.Layout.Functions {
		if f.String() != name {
			continue
		}
		asksCaller := slices.ContainsFunc(x.Program.Function(f).Reads, func(t logic.Term) bool { return t.Kind == logic.Claim })
		if f.Definer && used {
			invoker = append(invoker, "alter function "+f.Signature+" security invoker;")
		}
		if slices.Contains(f.Callers, "anon") && slices.Contains(f.Callers, "authenticated") {
			signedIn = append(signedIn, "revoke execute on function "+f.Signature+" from public, anon;",
				"grant execute on function "+f.Signature+" to authenticated, service_role;")
		}
		if !asksCaller {
			server = append(server, "revoke execute on function "+f.Signature+" from public, anon, authenticated;",
				"grant execute on function "+f.Signature+" to service_role;")
		}
	}
	return []string{strings.Join(signedIn, "\n"), strings.Join(invoker, "\n"), strings.Join(server, "\n")}
}

// blamedColumns returns the columns of r that holes say clients must not read, and must not write.
func blamedColumns(r *layout.Relation, holes []*hole) (unread, unwritten []string) {
	for _, h := range holes {
		if column, ok := strings.CutPrefix(h.ID, findingID(h.Kind, r.String())+"."); ok && h.Kind == Exposed {
			unread = append(unread, column)
		} else if ok || h.Blame.Part == InColumn {
			unwritten = append(unwritten, pick(ok, column, h.Blame.Name))
		}
	}
	return present(unread...), present(unwritten...)
}

// freeze keeps users from changing the blamed columns in their own rows. Unlike a grant, it lets an admin change another's.
func (x *fixer) freeze(r *layout.Relation, holes []*hole) string {
	t := x.Cast.Table(r)
	_, columns := blamedColumns(r, holes)
	if t == nil || len(t.Users) == 0 || columns == nil {
		return ""
	}
	var changes []string
	for _, column := range columns {
		changes = append(changes, fmt.Sprintf("new.%s is distinct from old.%[1]s", layout.Quote(column)))
	}
	user := layout.Quote(t.Users[0].Name)
	return fmt.Sprintf(`create schema if not exists private;
create or replace function private.refuse() returns trigger language plpgsql
  as $$ begin raise insufficient_privilege using message = tg_argv[0]; end $$;
create trigger %s before update on %s for each row
  when (%s)
  execute function private.refuse(%s);`, layout.Quote("keep_"+columns[0]), r.Quoted(),
		both("current_user = 'authenticated'", fmt.Sprintf("auth.uid()::text in (old.%s::text, new.%[1]s::text)", user),
			either(changes...)),
		quote.SQL("You cannot change your own "+strings.Join(columns, " or ")+"."))
}

// withhold takes the blamed columns out of the clients' grants. A grant on the table would override a revoke on a column, so
// the other columns are granted one by one.
func withhold(r *layout.Relation, holes []*hole, clients []string) string {
	unread, unwritten := blamedColumns(r, holes)
	var lines []string
	for _, command := range []string{selects, inserts, updates} {
		privilege := commandNames[command]
		taken := func(column string) bool {
			return slices.Contains(pick(privilege == "select", unread, unwritten), column)
		}
		var from, grants []string
		roles := map[string][]string{} // by the columns that they keep
		for _, role := range clients {
			g := r.Grants[role]
			held := map[string][]string{"select": g.Select, "insert": g.Insert, "update": g.Update}[privilege]
			if !slices.ContainsFunc(held, taken) || r.RLS && len(policies(r, role, command)) == 0 {
				continue
			}
			from, held = append(from, role), slices.DeleteFunc(slices.Clone(held), taken)
			if command == selects && !slices.ContainsFunc(held, func(name string) bool { return r.Column(name).Type.Category == "S" }) {
				return "" // nothing worth reading is left, so the policy is what has to go
			}
			if kept := columnList(held); kept != "" {
				grants, roles[kept] = append(grants, kept), append(roles[kept], role)
			}
		}
		if from != nil && privilege == "select" {
			lines = append(lines, "-- Clients must then name the columns that they select.")
		}
		if from != nil {
			lines = append(lines, fmt.Sprintf("revoke %s on %s from %s;", privilege, r.Quoted(), strings.Join(from, ", ")))
		}
		for _, kept := range slices.Compact(grants) {
			lines = append(lines, fmt.Sprintf("grant %s (%s) on %s to %s;", privilege, kept, r.Quoted(), strings.Join(roles[kept], ", ")))
		}
	}
	return strings.Join(lines, "\n")
}

func columnList(names []string) string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, layout.Quote(name))
	}
	return strings.Join(quoted, ", ")
}

var commandNames = map[string]string{selects: "select", inserts: "insert", updates: "update", deletes: "delete", "*": "all"}

// clauses writes the conditions that a policy for a command takes. An empty one is left out.
func clauses(command, using, check string) (sql string) {
	if command != inserts && using != "" {
		sql = "\n  using (" + using + ")"
	}
	if command == inserts || command != selects && command != deletes && check != "" {
		sql += "\n  with check (" + cmp.Or(check, using) + ")"
	}
	return sql
}

func createPolicy(r *layout.Relation, name, command, roles, using, check string) string {
	return fmt.Sprintf("create policy %s on %s for %s to %s%s;",
		layout.Quote(name), r.Quoted(), commandNames[command], roles, clauses(command, using, check))
}

func alterPolicy(r *layout.Relation, p *layout.Policy, using, check string) string {
	return fmt.Sprintf("alter policy %s on %s%s;", layout.Quote(p.Name), r.Quoted(), clauses(p.Command, using, check))
}

func (x *fixer) enableRLS(r *layout.Relation, holes []*hole) (all []string) {
	enable := "alter table " + r.Quoted() + " enable row level security;"
	if t := x.Cast.Table(r); len(r.Policies) > 0 || t == nil || !t.Owned {
		all = []string{enable, enable + "\n" + createPolicy(r, "anyone reads", selects, "anon, authenticated", "true", "")}
	}
	c := x.conditions(r, holes)
	for _, write := range c.writers {
		check := both(write, c.placed)
		for _, read := range c.readers {
			sql := createPolicy(r, "rightful users write", "*", "authenticated", write, pick(check == write, "", check))
			if read != write {
				sql += "\n" + createPolicy(r, "rightful users read", selects, "anon, authenticated", read, "")
			}
			all = append(all, c.withHelpers(enable+"\n"+sql))
		}
	}
	return all
}

// narrow returns ways to make a policy allow less.
func (x *fixer) narrow(r *layout.Relation, p *layout.Policy, holes []*hole) (all []string) {
	c, drop := x.conditions(r, holes), "drop policy "+layout.Quote(p.Name)+" on "+r.Quoted()+";"
	using, check := oneLine(p.Using), oneLine(cmp.Or(p.Check, p.Using))
	var roles []string
	for _, role := range p.Roles {
		roles = append(roles, layout.Quote(role))
	}
	all = []string{drop}
	if ways := logic.Alternatives(cmp.Or(p.Using, p.Check)); len(ways) > 1 && len(ways) <= 4 {
		for i := range ways {
			var kept []string
			for _, terms := range slices.Delete(slices.Clone(ways), i, i+1) {
				kept = append(kept, oneLine(strings.Join(terms, " and ")))
			}
			all = append(all, alterPolicy(r, p, strings.Join(kept, " or "), ""))
		}
	}
	if p.Command == selects {
		for _, read := range c.readers {
			all = append(all, c.withHelpers(alterPolicy(r, p, c.within(using, read), "")))
		}
		return all
	}
	readOnly := drop + "\n" + createPolicy(r, p.Name, selects, strings.Join(roles, ", "), using, "")
	if p.Command == "*" && using != "" {
		all = append(all, readOnly)
	}
	if p.Command != deletes && c.placed != "" {
		all = append(all, alterPolicy(r, p, "", both(check, c.placed)))
	}
	for _, write := range c.writers {
		narrowUsing, narrowCheck := c.within(using, write), both(c.within(check, write), c.placed)
		if p.Command != deletes {
			all = append(all, c.withHelpers(alterPolicy(r, p, "", narrowCheck)))
		}
		all = append(all, c.withHelpers(alterPolicy(r, p, narrowUsing, narrowCheck)))
		if p.Command != "*" || using == "" {
			continue
		}
		writes := "\n" + createPolicy(r, p.Name+" (writes)", "*", "authenticated", narrowUsing, narrowCheck)
		all = append(all, c.withHelpers(readOnly+writes))
		for _, read := range slices.DeleteFunc(slices.Clone(c.readers), func(read string) bool { return read == write }) {
			reads := createPolicy(r, p.Name, selects, strings.Join(roles, ", "), c.within(using, read), "")
			all = append(all, c.withHelpers(drop+"\n"+reads+writes))
		}
	}
	return all
}

// letIn returns grants and policies for the actions that a table's own users are refused.
func (x *fixer) letIn(r *layout.Relation, holes []*hole) (all []string) {
	var grants string
	var commands []string
	for _, h := range holes {
		if command := commandOf[h.trace.Action]; !slices.Contains(commands, command) {
			commands = append(commands, command)
			grants += fmt.Sprintf("grant %s on %s to authenticated;\n", commandNames[command], r.Quoted())
		}
	}
	all = []string{strings.TrimSpace(grants)}
	c := x.conditions(r, holes)
	for _, own := range c.writers {
		for _, wanted := range [][]string{{selects}, commands} {
			var sql []string
			for _, command := range wanted {
				sql = append(sql, createPolicy(r, "rightful users "+commandNames[command], command, "authenticated", own, both(own, c.placed)))
			}
			all = append(all, c.withHelpers(strings.Join(sql, "\n")))
		}
	}
	return all
}

// breakCycle moves a policy's condition into a function that row level security does not bind.
func (x *fixer) breakCycle(r *layout.Relation, p *layout.Policy) string {
	sql := "create schema if not exists private;\n"
	var calls [2]string
	for i, condition := range []string{p.Using, p.Check} {
		if !strings.Contains(condition, "SELECT") {
			continue
		}
		name := layout.Quote("private", pick(i == 0, "may_use_", "may_write_")+r.Name)
		sql += fmt.Sprintf(`create function %s(%s) returns boolean
  language sql stable security definer set search_path = ''
  as $fix$ select %s from (select ($1).*) as %s $fix$;
`, name, r.Quoted(), oneLine(condition), layout.Quote(r.Name))
		calls[i] = name + "(" + layout.Quote(r.Name) + ".*)"
	}
	return pick(calls == [2]string{}, "", sql+alterPolicy(r, p, calls[0], calls[1]))
}

// distrustMetadata has the code that reads the blamed keys take them from app_metadata.
func (x *fixer) distrustMetadata(ctx context.Context, cause Blame) string {
	lines := []string{"-- Only the server can set app_metadata. Copy each user's rightful value there first."}
	for _, b := range cause.trusters(x.Layout, x.Program) {
		if r := x.Layout.Find(b.Object); b.Part == InPolicy {
			p := policyNamed(r, b.Name)
			lines = append(lines, alterPolicy(r, p, toAppMetadata.Replace(oneLine(p.Using)), toAppMetadata.Replace(oneLine(p.Check))))
		}
		for _, f := range x.Layout.Functions {
			if f.String() != b.Object || f.Edge != nil {
				continue
			}
			for _, row := range x.Ask(ctx, nil, fmt.Sprintf("select pg_get_functiondef(%d)", f.OID)).Rows {
				lines = append(lines, moveKeys(strings.TrimSpace(*row[0]), f.Result == "trigger", cause.Name)+";")
			}
		}
	}
	return pick(len(lines) > 1, strings.Join(lines, "\n"), "")
}

// moveKeys rewrites a function to read app_metadata. A sign-up trigger goes on reading other keys, such as a name, from the user.
func moveKeys(sql string, isTrigger bool, keys string) string {
	if !isTrigger {
		return toAppMetadata.Replace(sql)
	}
	parts := strings.Split(sql, "raw_user_meta_data")
	sql = parts[0]
	for _, part := range parts[1:] {
		key, _, _ := strings.Cut(strings.TrimLeft(part, " ->'"), "'")
		sql += pick(slices.Contains(strings.Split(keys, ", "), key), "raw_app_meta_data", "raw_user_meta_data") + part
	}
	return sql
}
