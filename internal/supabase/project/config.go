package project

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Config is the part of config.toml, config.json or config.jsonc that shapes the database. Its JSON is
// part of a project's hash, which stored runs hold, so its exported fields must not change.
type Config struct {
	MajorVersion int  // 0 when it is not given
	ClosedGrants bool // [api] auto_expose_new_tables = false
	DBPort       int
	API          API
	Auth         Auth
	Secrets      []Secret
	Buckets      []Bucket
	Storage      Storage `json:"-"`

	migrations   bool
	schemaPaths  []string
	schemaFolder string // declarative_schema_path
	pgDelta      bool   // the diff engine is pg-delta, which reads schemaFolder and not schemaPaths
	seedPaths    []string
}

// API is the [api] section.
type API struct {
	Off        bool // enabled = false
	Port       int
	Schemas    []string // those that are exposed; the first is the default
	SearchPath []string // what names resolve against, after a request's own schema
	MaxRows    int
}

// Auth is the [auth] section.
type Auth struct {
	Off                  bool // enabled = false
	SiteURL              string
	TokenLifetime        time.Duration
	Signup               bool // enable_signup
	EmailSignup          bool // [auth.email] enable_signup; without it, password sign-in is off too
	ConfirmEmail         bool // [auth.email] enable_confirmations
	AnonymousSignIn      bool
	MinPasswordLength    int
	PasswordRequirements string // "", letters_digits, lower_upper_letters_digits or lower_upper_letters_digits_symbols
	RotateRefreshTokens  bool
	RefreshReuseInterval time.Duration
	TokenHook            []string   // schema and name of the custom access token hook, if it is on
	ThirdParty           ThirdParty `json:"-"` // it has no bearing on what is loaded
}

// Secret is an entry of [db.vault].
type Secret struct{ Name, Value string }

// configFile leaves out the many keys that only the Supabase CLI uses.
// Values that may be written as "env(NAME)" are untyped.
type configFile struct {
	API struct {
		Enabled         any       `toml:"enabled" json:"enabled"`
		Port            any       `toml:"port" json:"port"`
		Schemas         *[]string `toml:"schemas" json:"schemas"`
		MaxRows         any       `toml:"max_rows" json:"max_rows"`
		ExtraSearchPath *[]string `toml:"extra_search_path" json:"extra_search_path"`
		AutoExpose      any       `toml:"auto_expose_new_tables" json:"auto_expose_new_tables"`
	} `toml:"api" json:"api"`
	DB struct {
		Port         any               `toml:"port" json:"port"`
		MajorVersion any               `toml:"major_version" json:"major_version"`
		Vault        map[string]string `toml:"vault" json:"vault"`
		Migrations   struct {
			Enabled     any      `toml:"enabled" json:"enabled"`
			SchemaPaths []string `toml:"schema_paths" json:"schema_paths"`
		} `toml:"migrations" json:"migrations"`
		Seed struct {
			Enabled  any       `toml:"enabled" json:"enabled"`
			SQLPaths *[]string `toml:"sql_paths" json:"sql_paths"`
		} `toml:"seed" json:"seed"`
	} `toml:"db" json:"db"`
	Auth struct {
		Enabled       any `toml:"enabled" json:"enabled"`
		SiteURL       any `toml:"site_url" json:"site_url"`
		Expiry        any `toml:"jwt_expiry" json:"jwt_expiry"`
		Signup        any `toml:"enable_signup" json:"enable_signup"`
		Anonymous     any `toml:"enable_anonymous_sign_ins" json:"enable_anonymous_sign_ins"`
		MinPassword   any `toml:"minimum_password_length" json:"minimum_password_length"`
		Requirements  any `toml:"password_requirements" json:"password_requirements"`
		Rotation      any `toml:"enable_refresh_token_rotation" json:"enable_refresh_token_rotation"`
		ReuseInterval any `toml:"refresh_token_reuse_interval" json:"refresh_token_reuse_interval"`
		Email         struct {
			Signup  any `toml:"enable_signup" json:"enable_signup"`
			Confirm any `toml:"enable_confirmations" json:"enable_confirmations"`
		} `toml:"email" json:"email"`
		Hook struct {
			Token struct {
				Enabled any    `toml:"enabled" json:"enabled"`
				URI     string `toml:"uri" json:"uri"`
			} `toml:"custom_access_token" json:"custom_access_token"`
		} `toml:"hook" json:"hook"`
		ThirdParty map[string]map[string]any `toml:"third_party" json:"third_party"`
	} `toml:"auth" json:"auth"`
	Storage      storageSection `toml:"storage" json:"storage"`
	Experimental struct {
		PgDelta struct {
			Enabled any    `toml:"enabled" json:"enabled"`
			Folder  string `toml:"declarative_schema_path" json:"declarative_schema_path"`
		} `toml:"pgdelta" json:"pgdelta"`
	} `toml:"experimental" json:"experimental"`
}

func (r *reader) config() error {
	file, err := r.configFile()
	if err != nil {
		return err
	}
	v := values{reader: r, shown: r.shown(r.project.ConfigFile)}
	c := &r.project.Config
	c.MajorVersion = v.number("db.major_version", file.DB.MajorVersion, 0)
	c.ClosedGrants = !v.flag("api.auto_expose_new_tables", file.API.AutoExpose, true)
	c.migrations = v.flag("db.migrations.enabled", file.DB.Migrations.Enabled, true)
	c.schemaPaths = file.DB.Migrations.SchemaPaths
	c.schemaFolder = path.Clean(cmp.Or(file.Experimental.PgDelta.Folder, defaultSchemaFolder))
	c.pgDelta = v.flag("experimental.pgdelta.enabled", file.Experimental.PgDelta.Enabled, true)
	if v.flag("db.seed.enabled", file.DB.Seed.Enabled, true) {
		c.seedPaths = listOr(file.DB.Seed.SQLPaths, defaultSeed)
	}
	c.DBPort = v.number("db.port", file.DB.Port, 54322)
	c.API, c.Auth = v.api(&file), v.auth(&file)
	for _, name := range slices.Sorted(maps.Keys(file.DB.Vault)) {
		value := v.text("db.vault."+name, file.DB.Vault[name], "placeholder")
		c.Secrets = append(c.Secrets, Secret{name, value})
	}
	c.Storage, c.Buckets = v.storage(file.Storage)
	return v.err
}

func (v *values) api(file *configFile) API {
	schemas := listOr(file.API.Schemas, "public", "graphql_public")
	if len(schemas) == 0 {
		schemas = []string{"public"}
	}
	return API{
		Off:        !v.flag("api.enabled", file.API.Enabled, true),
		Port:       v.number("api.port", file.API.Port, 54321),
		Schemas:    schemas,
		SearchPath: listOr(file.API.ExtraSearchPath, "public", "extensions"),
		MaxRows:    v.number("api.max_rows", file.API.MaxRows, 1000),
	}
}

func (v *values) auth(file *configFile) Auth {
	given := file.Auth
	a := Auth{
		Off:                  !v.flag("auth.enabled", given.Enabled, true),
		SiteURL:              v.text("auth.site_url", given.SiteURL, "http://127.0.0.1:3000"),
		TokenLifetime:        time.Second * time.Duration(v.number("auth.jwt_expiry", given.Expiry, 3600)),
		Signup:               v.flag("auth.enable_signup", given.Signup, true),
		EmailSignup:          v.flag("auth.email.enable_signup", given.Email.Signup, true),
		ConfirmEmail:         v.flag("auth.email.enable_confirmations", given.Email.Confirm, false),
		AnonymousSignIn:      v.flag("auth.enable_anonymous_sign_ins", given.Anonymous, false),
		MinPasswordLength:    v.number("auth.minimum_password_length", given.MinPassword, 6),
		PasswordRequirements: v.text("auth.password_requirements", given.Requirements, ""),
		RotateRefreshTokens:  v.flag("auth.enable_refresh_token_rotation", given.Rotation, true),
		RefreshReuseInterval: time.Second * time.Duration(v.number("auth.refresh_token_reuse_interval", given.ReuseInterval, 10)),
		ThirdParty:           v.thirdParty(given.ThirdParty),
	}
	if hook := given.Hook.Token; v.flag("auth.hook.custom_access_token.enabled", hook.Enabled, false) {
		if match := hookURI.FindStringSubmatch(hook.URI); match != nil {
			a.TokenHook = match[1:]
		} else {
			v.reader.note("The custom access token hook is not a database function, so it was not called: claims that it adds are missing.")
		}
	}
	return a
}

var hookURI = regexp.MustCompile(`^pg-functions://[^/]+/([^/]+)/([^/]+)$`)

func listOr(given *[]string, fallback ...string) []string {
	if given == nil {
		return fallback
	}
	return *given
}

// values collects the mistakes in a config file's values.
type values struct {
	reader *reader
	shown  string
	err    error
}

func (v *values) flag(key string, given any, fallback bool) bool {
	return parsed(v, key, given, fallback, strconv.ParseBool)
}

func (v *values) number(key string, given any, fallback int) int {
	return parsed(v, key, given, fallback, strconv.Atoi)
}

func (v *values) text(key string, given any, fallback string) string {
	return parsed(v, key, given, fallback, func(s string) (string, error) { return s, nil })
}

// parsed returns the value of key, or fallback if it has none. "env(NAME)" is
// not looked up: a project must not be able to copy our keys into a database
// that an agent reads.
func parsed[T any](v *values, key string, given any, fallback T, parse func(string) (T, error)) T {
	if given == nil {
		return fallback
	}
	text := fmt.Sprint(given)
	if strings.HasPrefix(text, "env(") {
		v.reader.note("%s takes %s from the environment, which a project cannot read here; a default stands in.",
			v.reader.project.ConfigFile, key)
		return fallback
	}
	value, err := parse(text)
	if err != nil {
		v.err = errors.Join(v.err, fmt.Errorf("%s: %s cannot be %q", v.shown, key, text))
	}
	return value
}

var sizePattern = regexp.MustCompile(`^([0-9.]+) ?([kmgt]?)i?b?$`)

// parseSize reads "50MB" or "50MiB". To the CLI both are powers of 1024.
func parseSize(text string) (*int64, error) {
	match := sizePattern.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return nil, strconv.ErrSyntax
	}
	n, err := strconv.ParseFloat(match[1], 64)
	if match[2] != "" {
		n *= float64(int64(1) << (10 * (1 + strings.Index("kmgt", match[2]))))
	}
	return new(int64(n)), err
}
