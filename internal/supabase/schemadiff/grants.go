package schemadiff

import (
	"cmp"
	"slices"
	"strings"
)

type grant struct {
	Role, Privilege string
	Grantable       bool
}

// defaultsFor names the default privileges that apply to each kind of object.
var defaultsFor = map[string]string{
	"table": "tables", "view": "tables", "sequence": "sequences", "function": "functions", "type": "types",
}

// grants adds the statements for privileges. They come last, so that every object was made under from's default privileges.
func (p *planner) grants() {
	revoked := map[string][]grant{} // by key
	for _, o := range p.to.objects {
		var has, sure []grant
		if !p.isNew(o) {
			has, sure = p.from.byKey[o.Key].Grants, p.from.byKey[o.Key].Grants
		} else if things := defaultsFor[o.Kind]; things != "" {
			// A schema's defaults can differ where the migration is deployed, so what they would grant is spelled out.
			sure = p.from.byKey["new "+things+" in "].Grants
			if inSchema := p.from.byKey["new "+things+" in "+o.Schema]; inSchema != nil {
				has = inSchema.Grants
			}
			has = append(slices.Clip(sure), without(has, sure)...)
		}
		revoked[o.Key] = without(has, o.Grants)
		sure = without(sure, revoked[o.Parent]) // to revoke a table's privilege also takes it from each column
		p.write(o, "revoke ", " from ", revoked[o.Key])
		p.write(o, "grant ", " to ", without(o.Grants, sure))
	}
}

func without(grants, others []grant) []grant {
	return slices.DeleteFunc(slices.Clone(grants), func(g grant) bool { return slices.Contains(others, g) })
}

// write adds a GRANT or a REVOKE for each role.
func (p *planner) write(o *object, verb, preposition string, grants []grant) {
	on, start, column := cmp.Or(o.On, o.Key), o.Alter, ""
	if o.Kind == "view" {
		_, name, _ := strings.Cut(o.Key, "view ")
		on = "table " + name
	}
	if o.Name != "" {
		start, column = "", " ("+o.Name+")"
	}
	for grants = slices.Clone(grants); len(grants) > 0; {
		first := grants[0]
		var privileges []string
		grants = slices.DeleteFunc(grants, func(g grant) bool {
			alike := g.Role == first.Role && g.Grantable == first.Grantable
			if alike {
				privileges = append(privileges, g.Privilege+column)
			}
			return alike
		})
		sql := start + verb + strings.Join(privileges, ", ") + " on " + on + preposition + first.Role
		if first.Grantable && verb == "grant " {
			sql += " with grant option"
		}
		p.add(sql)
	}
}
