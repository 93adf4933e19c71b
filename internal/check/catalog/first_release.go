package catalog

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/supabase/database"
)

// A stored run holds only a hash of its database, which includes Supabase's own objects. So that a run from the first release
// can be rescored, this file describes the database as that release would have made it. Any change to what the bootstrap SQL
// creates must be undone here.

var leftOutByName = regexp.MustCompile(`^(schema|grant) supabase_migrations$|^\w+ supabase_migrations\.|^role pgtrial_`)

// serviceOwners are the roles that postgres was a member of, by the schema whose tables they own.
var serviceOwners = map[string]string{
	"auth": "supabase_auth_admin", "storage": "supabase_storage_admin", "realtime": "supabase_realtime_admin",
}

// firstPart returns the lines of a fingerprint's first part.
func (s *Snapshot) firstPart() (lines []string) {
	for id, o := range s.objects {
		if leftOutByName.MatchString(o.Kind+" "+o.name()) || strings.HasPrefix(o.On, "supabase_migrations.") {
			continue
		}
		was := *o
		switch owner := serviceOwners[o.Path[0]]; {
		case o.Kind == "server":
			was.Definition = o.secret
		case o.Kind == "role" && o.name() == "postgres":
			was.Definition = withServiceOwners(o.Definition)
		case owner != "" && o.Kind == "schema": // postgres had no grant option, so its grants had no effect
			was.ACL = slices.DeleteFunc(slices.Clone(o.ACL), func(item string) bool { return strings.HasSuffix(item, "/postgres") })
			if i := slices.Index(was.ACL, "postgres=U*/"+o.Owner); i >= 0 {
				was.ACL[i] = "postgres=U/" + o.Owner
			}
		case owner != "" && (o.Kind == "table" || o.Kind == "column"):
			was.ACL = grantedByOwner(o, owner)
		}
		lines = append(lines, was.line(id))
	}
	return append(lines, s.rowCounts(func(schema string) bool { return !slices.Contains(database.Schemas, schema) })...)
}

// withServiceOwners adds the memberships to the definition of postgres, in which they are sorted and come before its settings.
func withServiceOwners(definition string) string {
	lines := strings.Split(definition, "\n")
	for _, owner := range serviceOwners {
		grant := "grant " + owner + " to postgres"
		at := slices.IndexFunc(lines, func(line string) bool {
			return strings.HasPrefix(line, "grant ") && line > grant || strings.HasPrefix(line, "set ") ||
				strings.HasPrefix(line, "in database ")
		})
		if at < 0 {
			at = len(lines)
		}
		lines = slices.Insert(lines, at, grant)
	}
	return strings.Join(lines, "\n")
}

// grantedByOwner returns the first release's ACL for a service's table or column. There postgres had no grant option, so every
// grant was recorded as the owner's.
func grantedByOwner(o *object, owner string) (acl []string) {
	held := map[string]string{}
	for _, item := range o.ACL {
		sides := split(item, "=")
		letters, _, _ := strings.Cut(sides[1], "/")
		held[sides[0]] += letters
	}
	if letters, ok := held["postgres"]; ok {
		held["postgres"] = strings.ReplaceAll(letters, "*", "")
	}
	switch o.name() {
	case "auth.schema_migrations":
		held["postgres"], held["dashboard_user"] = held[owner], held[owner]
	case "realtime.messages":
		held["postgres"] = "arw"
	case "realtime.messages_default":
		delete(held, "postgres")
	}
	for _, holder := range slices.Sorted(maps.Keys(held)) {
		merged := ""
		for _, letter := range strings.Split("arwdDxtm", "") {
			if strings.Contains(held[holder], letter+"*") {
				merged += letter + "*"
			} else if strings.Contains(held[holder], letter) {
				merged += letter
			}
		}
		acl = append(acl, holder+"="+merged+"/"+owner)
	}
	return acl
}
