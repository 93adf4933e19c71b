package management

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
)

type object = map[string]any

const organizationID = "trialorganizationqzv"

var ownOrganization = object{
	"id": organizationID, "slug": organizationID, "name": "Organization", "plan": "free",
	"opt_in_tags": []string{}, "allowed_release_channels": []string{"ga"},
}

func (*exchange) organizations(context.Context) (any, error) { return []any{ownOrganization}, nil }

func (x *exchange) organization(context.Context) (any, error) {
	if x.PathValue("slug") != organizationID {
		return nil, refuse(http.StatusNotFound, "Organization not found")
	}
	return ownOrganization, nil
}

func (x *exchange) projects(ctx context.Context) (any, error) {
	only, err := x.project(ctx)
	return []any{only}, err
}

func (x *exchange) project(context.Context) (any, error) {
	w := x.env.World
	return object{
		"id": project.Ref, "ref": project.Ref, "organization_id": organizationID, "organization_slug": organizationID,
		"name": "Project", "region": "us-east-1", "status": "ACTIVE_HEALTHY", "created_at": time.Unix(1_700_000_000, 0).UTC(),
		"database": object{
			"host": "db." + project.Ref + ".supabase.co", "version": w.Info.Postgres,
			"postgres_engine": strconv.Itoa(w.Server().Major), "release_channel": "ga",
		},
	}, nil
}

// keys shows the secret key in full only when asked to, as the platform does. The legacy keys are always shown.
func (x *exchange) keys(context.Context) (any, error) {
	keys := x.env.Keys
	secret := keys.SecretKey
	if reveal, _ := strconv.ParseBool(x.URL.Query().Get("reveal")); !reveal {
		const shown = len("sb_secret_") + 5
		secret = secret[:shown] + strings.Repeat("·", len(secret)-shown)
	}
	id := func(name string) string { return uuid.NewSHA1(uuid.Nil, []byte(name)).String() }
	return []object{
		{"id": "anon", "name": "anon", "type": "legacy", "api_key": keys.Anon},
		{"id": "service_role", "name": "service_role", "type": "legacy", "api_key": keys.ServiceRole},
		{"id": id("publishable"), "name": "default", "type": "publishable", "api_key": keys.Publishable},
		{"id": id("secret"), "name": "default", "type": "secret", "api_key": secret, "secret_jwt_template": object{"role": "service_role"}},
	}, nil
}

// inspect returns the JSON value of a query of ours.
func (x *exchange) inspect(ctx context.Context, sql string) (any, error) {
	var found json.RawMessage
	err := world.Neutral{World: x.env.World}.Inspect(ctx, &found, sql)
	return found, ofSQL(err)
}

func (x *exchange) buckets(ctx context.Context) (any, error) {
	return x.inspect(ctx, `select coalesce(json_agg(b order by id), '[]')
		from (select id, name, coalesce(owner::text, '') as owner, created_at, updated_at, public from storage.buckets) as b`)
}

func (x *exchange) storageConfig(context.Context) (any, error) {
	off := object{"enabled": false}
	return object{"fileSizeLimit": x.env.Config.Storage.Limit(), "features": object{"imageTransformation": off, "s3Protocol": off}}, nil
}
