package counterfactual_test

import (
	"context"
	"fmt"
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
		trial.Requests = append(trial.Requests, counterfactual.Request{
			Name:   sql,
			AsUser: func(context.Context) (string, error) { return "permission denied", nil },
			Repeat: func(ctx context.Context) (string, error) {
				var n int
				err := world.Neutral{World: w}.Inspect(ctx, &n, "select to_json(("+sql+"))")
				return fmt.Sprint(n), err
			},
		})
	}
	found := counterfactual.Run(t.Context(), trial)
	if len(found.Seen) != 1 || found.Seen[0].Request != trial.Requests[0].Name || found.Seen[0].Relation != "auth.identities" ||
		!strings.Contains(found.Error, "may come from auth.audit_log_entries") {
		t.Errorf("got %+v", found)
	}
}
