package cast

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/google/uuid"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
)

// claim is a claim that the project's code reads.
type claim struct {
	path   []string
	values []string       // that code compares it with, the lowest first
	list   bool           // it is an array
	tenant *layout.Column // a column that it must equal, if it names the caller's tenant
}

func (c *claim) String() string { return strings.Join(c.path, ".") }

func (c *claim) name() string { return c.path[len(c.path)-1] }

// asClaim reads a user's stored app_metadata as the claim that it becomes.
func asClaim(t logic.Term) logic.Term {
	if t.Kind == logic.Column && t.Name == "raw_app_meta_data" && t.Path != nil {
		return logic.Term{Kind: logic.Claim, Path: append([]string{"app_metadata"}, t.Path...)}
	}
	return t
}

// claim returns the claim that a term reads, and lists it if it is new.
func (s *Schema) claim(t logic.Term) *claim {
	i := slices.IndexFunc(s.claims, func(c *claim) bool { return slices.Equal(c.path, t.Path) })
	if i < 0 {
		i, s.claims = len(s.claims), append(s.claims, &claim{path: t.Path})
	}
	return s.claims[i]
}

// ReadsClaims reports whether the project's code tells users apart by a claim.
func (s *Schema) ReadsClaims() bool { return s.claims != nil }

// readClaims lists the claims that set users apart, and the columns that hold a tenant's claim.
func (s *Schema) readClaims() {
	for _, facts := range s.code {
		for _, test := range tests(facts) {
			// The claim role chooses the database role, so it cannot be varied.
			if test.Left.Kind != logic.Claim || len(test.Left.Path) == 0 || test.Left.Length ||
				slices.Contains([]string{"role", "aud", "iss", "exp", "iat", "session_id", "amr"}, test.Left.Path[0]) {
				continue
			}
			switch other, t := test.Right, s.Table(test.Right.Relation); {
			case other.Kind == logic.Constant && other.Text != "" && test.Op != "~":
				c, text := s.claim(test.Left), other.Text
				if test.Op == "like" {
					text = strings.NewReplacer("%", "someone", `\`, "").Replace(text)
				}
				c.values, c.list = add(c.values, text), c.list || test.Op == "contains"
			case t != nil && plain(other) && !isCaller(test.Left):
				c, column := s.claim(test.Left), t.Column(other.Name)
				c.list = c.list || test.Op == "contains" && column.Type.Element == nil
				if roleName(c.name()) || column.Type.Labels != nil {
					c.values = add(c.values, s.labels(t, column)...)
				} else if referable(c.path...) && !t.isUser(column.Name) && (textual(column) || column.Type.Category == "N") {
					s.markClaimed(t, column.Name, c)
				}
			}
		}
	}
	s.readTenantSettings()
	for _, c := range s.claims {
		slices.SortStableFunc(c.values, func(a, b string) int { return vocab.Rank(a) - vocab.Rank(b) })
	}
}

// markClaimed notes that a column, and the keys that it refers to, hold a tenant's claim.
func (s *Schema) markClaimed(t *Table, column string, c *claim) {
	if t.claimed(column) != nil {
		return
	}
	t.Claims, t.Owned = append(t.Claims, Claimed{column, c.path}), true
	if c.tenant == nil || t.Column(column).Type.Category != "S" {
		c.tenant = t.Column(column)
	}
	if k := t.link(column); k != nil {
		s.markClaimed(k.Target, k.To[slices.Index(k.Columns, column)], c)
	}
}

// claimed returns the path of the claim that a column holds, or nil.
func (t *Table) claimed(column string) []string {
	if i := slices.IndexFunc(t.Claims, func(c Claimed) bool { return c.Column == column }); i >= 0 {
		return t.Claims[i].Path
	}
	return nil
}

// varcharHeader is what PostgreSQL adds to the length of a varchar, in its type modifier.
const varcharHeader = 4

// tenantOf returns the id of one side's tenant. It is the same in every run, since init writes it to a file.
func (c *claim) tenantOf(side string) any {
	seed := []byte(side + " " + c.name())
	if c.tenant.Type.Category == "N" {
		return json.Number(fmt.Sprint(10_000 + crc32.ChecksumIEEE(seed)%20_000))
	}
	if id := uuid.NewSHA1(uuid.NameSpaceOID, seed).String(); c.tenant.Modifier > 0 && c.tenant.Modifier < len(id)+varcharHeader {
		return "t" + id[:min(8, max(1, c.tenant.Modifier-varcharHeader-1))]
	}
	return uuid.NewSHA1(uuid.NameSpaceOID, seed).String()
}

// ofTenant reports whether a claim is a role within the tenant that another claim names, as org_role is beside org_id.
func (s *Schema) ofTenant(c *claim) bool {
	return c.tenant == nil && slices.ContainsFunc(s.claims, func(other *claim) bool {
		nested := len(c.path) > 1 && !strings.HasSuffix(c.path[len(c.path)-2], "metadata")
		return other.tenant != nil && (tenantName(c.name()) || nested && c.path[0] == other.path[0])
	})
}

// give puts a claim in a persona's token. Metadata is stored with the user too.
func (c *claim) give(p *spec.Persona, value any) {
	if value == "true" || value == "false" {
		value = value == "true"
	}
	if c.list {
		value = []any{value}
	}
	into, path := &p.Claims, c.path
	if len(path) > 1 && path[0] == "app_metadata" {
		into, path = &p.AppMetadata, path[1:]
	} else if len(path) > 1 && path[0] == "user_metadata" {
		into, path = &p.UserMetadata, path[1:]
	}
	if *into == nil {
		*into = map[string]any{}
	}
	object := *into
	for _, key := range path[:len(path)-1] {
		if _, ok := object[key].(map[string]any); !ok {
			object[key] = map[string]any{}
		}
		object = object[key].(map[string]any)
	}
	object[path[len(path)-1]] = value
}
