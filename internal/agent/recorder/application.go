package recorder

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"pgtrial/internal/plain"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/world"
)

// appSession connects as an app's DATABASE_URL does: on Supabase as postgres, and on plain PostgreSQL as the application's role.
func appSession(ctx context.Context, w *world.World, settings map[string]string) (*world.Session, error) {
	app, err := tenancy.Read(ctx, w)
	if err != nil {
		return nil, err
	} else if app == nil {
		return w.Session(ctx, settings)
	}
	login, defaults := plain.LoginOf(app)
	maps.Copy(defaults, settings)
	return w.SessionAs(ctx, login, defaults)
}

// claimedBy says whose a row of a plain project is, by the columns that its policies compare with the user or the tenant.
func (j *Journal) claimedBy(r row) (whose owner) {
	if j.app == nil {
		return nobody
	}
	var claims row
	_ = json.Unmarshal(j.user.Claims, &claims) // they were encoded from a map
	for _, s := range j.app.Settings {
		named := slices.DeleteFunc(slices.Clone(s.Columns), func(name string) bool { return r[name] == nil || string(r[name]) == "null" })
		if s.Holds != tenancy.User && s.Holds != tenancy.Tenant || len(named) == 0 {
			continue
		}
		if !slices.ContainsFunc(named, func(name string) bool { return r.text(name) == claims.text(s.Claim) }) {
			return another
		}
		whose = theUser
	}
	return whose
}
