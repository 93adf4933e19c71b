package auth

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/supabase/token"
)

// RealEnv returns the whole environment for running Supabase's own program, as
// "auth serve", on 127.0.0.1:port with o's config and keys. databaseURL must log
// in as supabase_auth_admin; o.Pool is not used. The program also reads a .env
// file in its working directory, so start it in an empty one.
func RealEnv(o Options, databaseURL string, port int) []string {
	c := o.Config
	keys, _ := json.Marshal([]token.JWK{o.Keys.Private()}) // a key is only strings and booleans
	var sets []string
	for _, set := range requiredCharacters[c.PasswordRequirements] {
		sets = append(sets, strings.ReplaceAll(set, ":", `\:`))
	}
	settings := map[string]any{
		"API_HOST":        "127.0.0.1",
		"API_PORT":        port,
		"DB_DRIVER":       "postgres",
		"DB_DATABASE_URL": databaseURL,
		// A world has few connections, and the program's default is no limit.
		"DB_MAX_POOL_SIZE": 10,
		"LOG_LEVEL":        "warn",
		"SITE_URL":         c.SiteURL,

		"JWT_SECRET":             o.Keys.Secret,
		"JWT_KEYS":               string(keys),
		"JWT_VALID_METHODS":      strings.Join(algorithms, ","),
		"JWT_ISSUER":             o.URL,
		"JWT_EXP":                int(c.TokenLifetime.Seconds()),
		"JWT_AUD":                defaultAudience,
		"JWT_DEFAULT_GROUP_NAME": defaultRole,
		"JWT_ADMIN_ROLES":        adminRole,

		"DISABLE_SIGNUP":                          !c.Signup,
		"EXTERNAL_EMAIL_ENABLED":                  c.EmailSignup,
		"EXTERNAL_ANONYMOUS_USERS_ENABLED":        c.AnonymousSignIn,
		"PASSWORD_MIN_LENGTH":                     c.MinPasswordLength,
		"PASSWORD_REQUIRED_CHARACTERS":            strings.Join(sets, ":"),
		"SECURITY_REFRESH_TOKEN_ROTATION_ENABLED": c.RotateRefreshTokens,
		"SECURITY_REFRESH_TOKEN_REUSE_INTERVAL":   int(c.RefreshReuseInterval.Seconds()),

		// With no SMTP host, mail is dropped. With no rate limit header named, only mail is limited.
		"MAILER_AUTOCONFIRM":                 !c.ConfirmEmail,
		"MAILER_SECURE_EMAIL_CHANGE_ENABLED": true,
		"SMTP_MAX_FREQUENCY":                 "1ns",
		"RATE_LIMIT_EMAIL_SENT":              1_000_000,
		"SMS_AUTOCONFIRM":                    true,
		// An admin could otherwise name a provider, whose address the program would fetch.
		"CUSTOM_OAUTH_ENABLED": false,
	}
	if c.TokenHook != nil {
		settings["HOOK_CUSTOM_ACCESS_TOKEN_ENABLED"] = true
		settings["HOOK_CUSTOM_ACCESS_TOKEN_URI"] = hookURI(c.TokenHook)
	}
	env := []string{"API_EXTERNAL_URL=" + o.URL}
	for name, value := range settings {
		env = append(env, fmt.Sprintf("GOTRUE_%s=%v", name, value))
	}
	slices.Sort(env)
	return env
}
