package schema

import (
	"cmp"
	"context"
	_ "embed"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// WatchSQL must have been run once, by the superuser, before Load.
//
//go:embed watch.sql
var WatchSQL string

// ExpectSQL is an expression that fails with the SQLSTATE Stale unless $1 is null
// or the database's present Version.
const (
	ExpectSQL = "_pgtrial.expect_schema($1)"
	Stale     = "STALE"
)

var (
	//go:embed config.sql
	configSQL string
	//go:embed catalog.sql
	catalogSQL string
)

// catalog is the result of catalog.sql. Relations are known by their OIDs.
type catalog struct {
	Tables    map[uint32]*Table `json:"tables"`
	Keys      []key             `json:"keys"`
	Views     map[uint32]string `json:"views"`
	Functions []*Function       `json:"functions"`
	Computed  []struct {
		Function Name
		From, To uint32
		One      bool
	} `json:"computed"`
	Converters [][3]string `json:"converters"`
	Writers    []string    `json:"writers"`
	Unsafe     []string    `json:"unsafe"`
	Sealed     bool        `json:"sealed"`
}

// Load reads the schema through a connection of authenticator. The pgrst.*
// settings of that role override defaults.
func Load(ctx context.Context, conn *pgx.Conn, defaults Config) (*Schema, error) {
	// One snapshot, so that the version is that of all the rest.
	tx, err := conn.BeginTx(ctx, pgx.TxOptions{
		BeginQuery: "begin isolation level repeatable read read only; set local search_path = pg_catalog, pg_temp",
	})
	if err != nil {
		return nil, err
	}
	defer tx.Rollback(ctx) //nolint:errcheck // it wrote nothing, and a failure closes the connection
	var settings struct {
		Version string
		Config  map[string]string
		Roles   map[string]map[string]string
	}
	if err := tx.QueryRow(ctx, configSQL).Scan(&settings); err != nil {
		return nil, err
	}
	s := &Schema{Version: settings.Version, Config: defaults.with(settings.Config), RoleSettings: settings.Roles}
	var c catalog
	if err := tx.QueryRow(ctx, catalogSQL, s.Config.Schemas).Scan(&c); err != nil {
		return nil, err
	}

	s.Tables, s.Functions, s.Converters = map[Name]*Table{}, map[Name][]*Function{}, map[[2]string]string{}
	for _, t := range c.Tables {
		s.Tables[t.Name] = t
	}
	for _, f := range c.Functions {
		if f.callable() {
			s.Functions[f.Name] = append(s.Functions[f.Name], f)
		}
	}
	for _, overloads := range s.Functions {
		slices.SortStableFunc(overloads, func(a, b *Function) int {
			return cmp.Or(len(a.Params)-len(b.Params), slices.CompareFunc(a.Params, b.Params, func(a, b Param) int {
				return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Type, b.Type))
			}))
		})
	}
	for _, converter := range c.Converters {
		s.Converters[[2]string(converter[:2])] = converter[2]
	}
	s.Relationships, s.Unfiltered = c.relationships(), slices.ContainsFunc(c.Writers, mayWriteUnfiltered)
	s.Unsafe, s.Sealed = c.Unsafe, c.Sealed
	return s, nil
}

// callable reports whether a request can give f its arguments: by name, or as a
// whole body.
func (f *Function) callable() bool {
	unnamed := 0
	for _, p := range f.Params {
		if p.Name == "" {
			unnamed++
		}
	}
	return unnamed == 0 || unnamed == 1 && slices.Contains([]string{"json", "jsonb", "text", "xml", "bytea"}, f.Params[0].Type)
}

func (c Config) with(settings map[string]string) Config {
	list := func(value string) (names []string) {
		for name := range strings.SplitSeq(value, ",") {
			if name = strings.TrimSpace(name); name != "" {
				names = append(names, name)
			}
		}
		return names
	}
	c.Unsafe = slices.Contains([]string{"off", "false", "no", "0"}, strings.ToLower(settings["safeupdate.enabled"]))
	for name, value := range settings {
		n, _ := strconv.ParseInt(value, 10, 64)
		on := strings.EqualFold(value, "true") || n > 0
		switch strings.TrimPrefix(name, "pgrst.") {
		case name: // not one of ours
		case "db_schemas":
			if schemas := list(value); schemas != nil {
				c.Schemas = schemas
			}
		case "db_extra_search_path":
			c.SearchPath = list(value)
		case "db_max_rows":
			c.MaxRows = n
		case "db_anon_role":
			c.AnonRole = value
		case "jwt_aud":
			c.Audience = value
		case "db_pre_request":
			if schema, function, qualified := strings.Cut(value, "."); qualified {
				c.PreRequest = Name{schema, function}
			} else {
				c.PreRequest = Name{Name: value}
			}
		case "db_aggregates_enabled":
			c.Aggregates = on
		case "db_plan_enabled":
			c.Plans = on
		case "db_tx_end":
			c.Rollback, c.TxOverride = strings.HasPrefix(value, "rollback"), strings.HasSuffix(value, "-allow-override")
		}
	}
	return c
}
