package infer

import "testing"

func TestTheApplicationsRole(t *testing.T) {
	t.Parallel()
	for want, roles := range map[string]Roles{
		"":       {{Name: "backup", Privileges: 9}, {Name: "app_admin", Privileges: 12, Unbound: true}},
		"bound":  {{Name: "worker", Privileges: 12, Unbound: true}, {Name: "bound", Privileges: 8}},
		"member": {{Name: "web_anon", Privileges: 9, Policies: 1}, {Name: "member", Privileges: 4, Policies: 1}},
		"named":  {{Name: "jobs", Privileges: 12}, {Name: "named", Privileges: 4, Policies: 2}},
		"login":  {{Name: "app", Privileges: 4}, {Name: "login", Login: true, Unbound: true, Privileges: 4, Inherits: []string{"app"}}},
		"staff": {
			{Name: "ann", Login: true, Privileges: 4, Inherits: []string{"staff"}}, {Name: "ben", Login: true, Privileges: 4, Inherits: []string{"staff"}},
			{Name: "staff", Privileges: 4},
		},
		"app_admin":  {{Name: "app_admin", Login: true, Writes: true, Privileges: 12, Unbound: true}},
		"solo":       {{Name: "metabase", Login: true, Privileges: 3}, {Name: "solo", Login: true, Writes: true, Privileges: 12, Unbound: true}},
		"shop_owner": {{Name: "shop_owner", Privileges: 12, Unbound: true}},
	} {
		if got := roles.Application(); got != want {
			t.Errorf("got %q, want %q, of %+v", got, want, roles)
		}
	}
}
