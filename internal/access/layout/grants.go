package layout

import (
	"context"
	_ "embed"
	"maps"
	"slices"
	"strings"
)

//go:embed grants.sql
var grantsSQL string

// AddRole reads the privileges of one more role.
func (l *Layout) AddRole(ctx context.Context, db Inspector, role string) error {
	_, err := l.RereadGrants(ctx, db, []string{role})
	return err
}

// RereadGrants reads Grants, Callers, RLS, Policies, Definer and Invoker again, in place. Other roles keep their privileges,
// and a policy that has not changed keeps its address. The search path of db must be the one that Read had, because
// PostgreSQL prints policies for it. undo is never nil.
func (l *Layout) RereadGrants(ctx context.Context, db Inspector, roles []string) (undo func(), err error) {
	var relations, functions []uint32
	for _, r := range l.Relations {
		relations = append(relations, r.OID)
	}
	for _, f := range l.Functions {
		functions = append(functions, f.OID)
	}
	var read struct {
		Relations map[uint32]Relation
		Functions map[uint32]Function
	}
	application := ""
	if l.Application != nil {
		application, roles = l.Application.Role, append(l.ClientRoles(), roles...)
	}
	if err := db.Inspect(ctx, &read, grantsSQL, list(relations), list(functions), list(roles), application); err != nil {
		return func() {}, err
	}
	var undos []func()
	for _, r := range l.Relations {
		old, fresh := *r, read.Relations[r.OID]
		undos = append(undos, func() {
			r.RLS, r.Unbound, r.Invoker, r.Policies, r.Grants = old.RLS, old.Unbound, old.Invoker, old.Policies, old.Grants
		})
		r.RLS, r.Unbound = fresh.RLS && !fresh.Unbound, fresh.Unbound
		r.Invoker, r.Policies, r.Grants = fresh.Invoker, fresh.Policies, map[string]Grant{}
		maps.Copy(r.Grants, old.Grants)
		maps.DeleteFunc(r.Grants, func(role string, _ Grant) bool { return slices.Contains(roles, role) })
		maps.Copy(r.Grants, fresh.Grants)
		for i, p := range r.Policies {
			p.Source = strings.Trim(p.Using+"\n"+p.Check, "\n")
			if same := slices.IndexFunc(old.Policies, p.equal); same >= 0 {
				r.Policies[i] = old.Policies[same]
			}
		}
	}
	for _, f := range l.Functions {
		if f.Edge != nil {
			continue
		}
		definer, callers, fresh := f.Definer, f.Callers, read.Functions[f.OID]
		undos = append(undos, func() { f.Definer, f.Callers = definer, callers })
		others := slices.DeleteFunc(slices.Clone(callers), func(role string) bool { return slices.Contains(roles, role) })
		f.Definer, f.Callers = fresh.Definer, slices.Concat(others, fresh.Callers)
	}
	return func() {
		for _, undo := range undos {
			undo()
		}
	}, nil
}

func (p *Policy) equal(q *Policy) bool {
	return p.Name == q.Name && p.Command == q.Command && p.Permissive == q.Permissive && p.Using == q.Using &&
		p.Check == q.Check && slices.Equal(p.Roles, q.Roles)
}
