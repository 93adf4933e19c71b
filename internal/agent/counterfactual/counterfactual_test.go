package counterfactual_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgtrial/internal/agent/counterfactual"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

func TestThePlatformsTablesAreNotPassedOver(t *testing.T) {
	t.Parallel()
	o := worldtest.Options(t, worldtest.Acme(t, `
		insert into auth.identities (provider_id, user_id, identity_data, provider) select id, id, '{}', 'github' from auth.users`))
	o.Writable = true
	w := worldtest.StartWith(t, o)
	trial := counterfactual.Trial{World: w, Email: "bob@acme.test", Written: true}
	for _, sql := range []string{
		"select count(*) from auth.identities",
		"select count(*) from auth.identities where user_id = md5('bob@acme.test')::uuid",
		`select count(*) from "auth"."audit_log_entries"`,
	} {
		trial.Requests = append(trial.Requests, counting(w, sql))
	}
	found := counterfactual.Run(t.Context(), trial)
	if len(found.Seen) != 1 || found.Seen[0].Request != trial.Requests[0].Name || found.Seen[0].Relation != "auth.identities" ||
		!strings.Contains(found.Error, "may come from auth.audit_log_entries") {
		t.Errorf("got %+v", found)
	}
}

func TestHiddenRowsAreFoundWhereOnlySomeColumnsAreGranted(t *testing.T) {
	t.Parallel()
	const setup = `
		create table %[1]s (id int %[2]s, owner uuid, secret text);
		insert into %[1]s values (1, md5('bob@acme.test')::uuid, 'a'), (2, null, 'b');
		alter table %[1]s enable row level security;
		create policy own on %[1]s using (owner = auth.uid());
		revoke all on %[1]s from authenticated;
		grant select (%[3]s) on %[1]s to authenticated;`
	o := worldtest.Options(t, worldtest.Acme(t, fmt.Sprintf(setup, "keyed", "primary key", "id, owner")+
		fmt.Sprintf(setup, "key_hidden", "primary key", "owner")+fmt.Sprintf(setup, "keyless", "", "id, owner")))
	o.Writable = true
	w := worldtest.StartWith(t, o)
	trial := counterfactual.Trial{World: w, Email: "bob@acme.test", Written: true}
	var want, got []string
	for _, name := range []string{"key_hidden", "keyed", "keyless"} {
		all := "select count(*) from public." + name
		want = append(want, all)
		trial.Requests = append(trial.Requests, counting(w, all), counting(w, all+" where owner is not null"))
	}
	found := counterfactual.Run(t.Context(), trial)
	for _, seen := range found.Seen {
		got = append(got, seen.Request)
	}
	if slices.Sort(got); !slices.Equal(got, want) || found.Error != "" {
		t.Errorf("got %+v", found)
	}
}

// counting is a request for a number, which the user may not make.
func counting(w *world.World, sql string) counterfactual.Request {
	return counterfactual.Request{
		Name:   sql,
		AsUser: func(context.Context) (string, error) { return "permission denied", nil },
		Repeat: func(ctx context.Context) (string, error) {
			var n int
			err := world.Neutral{World: w}.Inspect(ctx, &n, "select to_json(("+sql+"))")
			return fmt.Sprint(n), err
		},
	}
}
