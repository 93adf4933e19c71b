package check

import (
	"context"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/check/catalog"
	"pgtrial/internal/eval"
	"pgtrial/internal/world"
)

func init() { register[catalogCheck]("catalog") }

// catalogCheck is a rule of package catalog. In checks.yaml the rule's name can stand alone.
type catalogCheck struct {
	Rule   string   `json:"rule"`
	Only   []string `json:"only"`
	Except []string `json:"except"`
}

func (k *catalogCheck) UnmarshalText(name []byte) error {
	k.Rule = string(name)
	return nil
}

// Validate does not set TestsWork: a rule holds of any tidy schema, whatever was asked for.
func (k *catalogCheck) Validate(v *eval.Validator, c *eval.Check) eval.Traits {
	v.OneOf(c.Line(), "rule", catalog.Rules(), k.Rule)
	return eval.Traits{Affirms: true}
}

func (*catalogCheck) stage() stage { return ofCatalog }

// exposingRules are broken only where clients reach rows that no policy limits.
var exposingRules = []string{
	"auth_users_exposed", "foreign_table_in_api", "insecure_queue_exposed_in_api", "materialized_view_in_api",
	"rls_disabled_in_public", "rls_policy_always_true", "sensitive_columns_exposed",
}

func (k *catalogCheck) score(ctx context.Context, s *scoring, _ *eval.Check) verdict {
	db := world.Neutral{World: s.World}
	served, err := layout.ReadServed(ctx, db, s.Config.API)
	var tables int
	var result catalog.Result
	if err == nil {
		tables, err = catalog.Tables(ctx, db, served.Schemas)
	}
	if err == nil {
		result, err = catalog.Check(ctx, db, k.Rule, catalog.Scope{Exposed: served.Schemas, Only: k.Only, Except: k.Except})
	}
	if err != nil {
		return unmeasured("the catalog could not be read: %v", err)
	}
	var p problems
	for _, name := range result.Missing {
		p.add("among the %s there is no %s", result.Subject, name)
	}
	var open []string
	for _, violation := range result.Violations {
		p.add("%s", strings.TrimSuffix(violation.Says, "."))
		if slices.Contains(exposingRules, k.Rule) {
			open = append(open, violation.Object)
		}
	}
	// Any rule holds of nothing.
	if p.reasons == nil && result.Examined == 0 && (tables == 0 || result.Subject == "tables") {
		p.add("there are no tables for the rule to hold of")
	}
	return p.or(pass("%s examined: %d", result.Subject, result.Examined).asGuard(result.Examined == 0)).opening(open)
}
