package rest

import (
	"encoding/json"
	"strconv"
	"strings"

	"pgtrial/internal/supabase/token"
)

// realEnv is the whole environment in which the real PostgREST serves what a
// Server of these options would, at a port on loopback.
func realEnv(o Options, databaseURL string, port int) []string {
	keys, _ := json.Marshal(map[string][]token.JWK{"keys": {o.Keys.Public(), o.Keys.Shared()}}) // only strings
	env := []string{
		"PGRST_DB_URI=" + databaseURL,
		"PGRST_DB_SCHEMAS=" + strings.Join(o.Config.Schemas, ","),
		"PGRST_DB_EXTRA_SEARCH_PATH=" + strings.Join(o.Config.SearchPath, ","),
		"PGRST_DB_ANON_ROLE=" + o.Config.AnonRole,
		"PGRST_JWT_SECRET=" + string(keys),
		"PGRST_SERVER_HOST=127.0.0.1",
		"PGRST_SERVER_PORT=" + strconv.Itoa(port),
	}
	if o.Config.MaxRows > 0 {
		env = append(env, "PGRST_DB_MAX_ROWS="+strconv.FormatInt(o.Config.MaxRows, 10))
	}
	return env
}
