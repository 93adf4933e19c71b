package cast

import (
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/plain/tenancy"
)

// readTenantSettings finds a plain application's tenant in the tables whose policies do not compare it with anything:
// those are the ones that were forgotten. A column holds it if it has the name of the setting, or of a
// column that is known to.
func (s *Schema) readTenantSettings() {
	if s.Application == nil {
		return
	}
	for _, setting := range s.Application.Settings {
		if setting.Holds != tenancy.Tenant {
			continue
		}
		c := s.claim(logic.Term{Path: []string{setting.Claim}})
		names := []string{bare(setting.Claim), bare(setting.Claim) + "id"}
		for _, t := range s.Tables {
			for _, claimed := range t.Claims {
				if slices.Equal(claimed.Path, c.path) && !t.unique(claimed.Column) && isID(claimed.Column) {
					names = add(names, bare(claimed.Column))
				}
			}
		}
		for _, t := range s.Tables {
			i := slices.IndexFunc(t.Columns, func(column *layout.Column) bool {
				return slices.Contains(names, bare(column.Name)) && !column.Generated && !t.isUser(column.Name) && s.fitsUser(column) &&
					(c.tenant == nil || (c.tenant.Type.Category == "N") == (column.Type.Category == "N"))
			})
			if i >= 0 && !slices.ContainsFunc(t.Claims, func(claimed Claimed) bool { return slices.Equal(claimed.Path, c.path) }) {
				s.markClaimed(t, t.Columns[i].Name, c)
			}
		}
	}
}

func bare(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// settingOf returns the setting that a claim stands for, or "" on Supabase.
func (s *Schema) settingOf(c *claim) string {
	if s.Application != nil {
		for _, setting := range s.Application.Settings {
			if slices.Equal(c.path, []string{setting.Claim}) {
				return setting.String()
			}
		}
	}
	return ""
}
