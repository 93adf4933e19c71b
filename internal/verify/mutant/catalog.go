package mutant

import (
	"cmp"
	"context"
	_ "embed"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/base/value"
	"pgtrial/internal/world"
)

// catalog is what the oracle needs to know, besides the Schema, to write its statements.
type catalog struct {
	DBSchemas []string            `json:"db_schemas"` // pgrst.db_schemas, which overrides config.toml
	UserIDs   map[string]bool     `json:"user_ids"`
	Relations map[uint32]*table   `json:"relations"`
	Functions map[uint32]*routine `json:"functions"`
	// Code holds, by lower-case name, a function's body, a view's query, or a table's policies and trigger functions.
	Code map[string]string `json:"code"`

	reached map[string]map[string]bool // caches reaches
}

// table is a table or a view, with a sample of its rows.
type table struct {
	*relation  `json:"-"`
	Columns    []*column             `json:"columns"`
	Triggers   bool                  `json:"triggers"`
	Privileges map[string]privileges `json:"privileges"` // by role

	rows   []*row
	count  int // of all rows; 0 for a view
	seeded int // of the rows that are older than the fixture
}

// privileges lists the columns that a role may use in each statement, if the relation supports the statement.
type privileges struct {
	Select, Insert, Update []string
	Delete                 bool
}

type column struct {
	Name      string   `json:"name"`
	Type      dataType `json:"type"`
	Key       bool     `json:"key"`       // it is in the primary key
	Foreign   bool     `json:"foreign"`   // it is in a foreign key
	Automatic bool     `json:"automatic"` // it is an id that the database generates
	Checks    string   `json:"checks"`    // the source of its CHECK constraints

	holdsUser bool // a sampled row has a user's id in it
	guarded   bool // a policy may depend on its value
}

// dataType describes a type. For a domain, Name, Category and Labels are its base type's, and for an array its element's.
type dataType struct {
	SQL      string   `json:"sql"`
	Array    bool     `json:"array"`
	Name     string   `json:"name"`
	Category string   `json:"category"` // pg_type.typcategory
	Labels   []string `json:"labels"`   // of an enum
}

type routine struct {
	Volatile   bool        `json:"volatile"`
	Roles      []string    `json:"roles"` // that may execute it
	Parameters []parameter `json:"parameters"`
}

type parameter struct {
	Name     string   `json:"name"`
	Type     dataType `json:"type"`
	Optional bool     `json:"optional"`
}

//go:embed catalog.sql
var catalogSQL string

func readCatalog(ctx context.Context, w *world.World, s *Schema, users []*User) (*catalog, error) {
	relations, functions, roles := []uint32{}, []uint32{}, []string{}
	for _, r := range s.Relations {
		relations = append(relations, r.OID)
	}
	for _, f := range s.Functions {
		functions = append(functions, f.OID)
	}
	for _, u := range users {
		roles = append(roles, u.Role)
	}
	c := &catalog{reached: map[string]map[string]bool{}}
	sql := catalogSQL
	if s.app != nil {
		sql = strings.Replace(sql, "auth.users order by age(xmin)", "("+cmp.Or(s.app.Directory, "select '' as id")+") users", 1)
	}
	return c, world.Neutral{World: w}.Inspect(ctx, c, sql, value.Text(relations), value.Text(functions), value.Text(roles))
}

var identifier = regexp.MustCompile(`[\pL_][\pL\d_$]*|"[^"]+"`)

func identifiers(sql string) []string {
	names := identifier.FindAllString(strings.ToLower(sql), -1)
	for i, name := range names {
		names[i] = strings.Trim(name, `"`)
	}
	return names
}

// reaches reports whether the code of the object from mentions name, directly or through the objects that it
// mentions. It matches words and does not parse, so it errs towards yes. Dynamic SQL can reach anything.
func (c *catalog) reaches(from, name string) bool {
	from = strings.ToLower(from)
	if c.reached[from] == nil {
		seen := map[string]bool{from: true}
		for queue := []string{from}; len(queue) > 0; queue = queue[1:] {
			for _, word := range identifiers(c.Code[queue[0]]) {
				if !seen[word] {
					seen[word], queue = true, append(queue, word)
				}
			}
		}
		c.reached[from] = seen
	}
	return c.reached[from][strings.ToLower(name)] || c.reached[from]["execute"]
}

var (
	betweenConditions = regexp.MustCompile(`(?i)\b(?:and|or|then|where)\b|;`)
	constant          = regexp.MustCompile(`'((?:[^']|'')+)'|\b(\d+(?:\.\d+)?)\b`)
)

// constants returns the strings and numbers in those conditions of sql that mention name, or in all if name is "".
// For status, "status in ('open', 'closed') and size < 10" gives open and closed.
func constants(sql, name string) (found []string) {
	for _, condition := range betweenConditions.Split(sql, -1) {
		if name == "" || slices.Contains(identifiers(condition), strings.ToLower(name)) {
			for _, m := range constant.FindAllStringSubmatch(condition, -1) {
				found = append(found, strings.ReplaceAll(m[1], "''", "'")+m[2])
			}
		}
	}
	return found
}

// examples returns some values of the type, or of its elements, as text.
func (t dataType) examples() []string {
	switch {
	case t.Category == "B":
		return []string{"true", "false"}
	case t.Category == "N":
		return []string{"1", "30000", "0"}
	case t.Category == "S":
		return []string{"something else", ""}
	case t.Category == "D":
		return []string{"2001-02-03 04:05", "now", "2099-02-03 04:05"}
	case t.Category == "T":
		return []string{"1 day"}
	case t.Category == "I":
		return []string{"192.0.2.7"}
	case t.Category == "R":
		return []string{"(,)", "{(,)}"} // a range and a multirange that hold everything
	case t.Category == "V" || t.Name == "bytea":
		return []string{"1"}
	case t.Name == "json" || t.Name == "jsonb":
		return []string{`{"something": "else"}`, "[]"}
	}
	return t.Labels
}

// distinct returns the first values that differ, up to a limit.
func distinct[T comparable](limit int, lists ...[]T) (values []T) {
	for _, item := range slices.Concat(lists...) {
		if len(values) < limit && !slices.Contains(values, item) {
			values = append(values, item)
		}
	}
	return values
}
