package check

import (
	"context"

	"pgtrial/internal/eval"
	"pgtrial/internal/world"
)

// This is the example of docs/architecture.md. Only the tests have this kind.

func init() { register[extensionCheck]("extension") }

// extensionCheck passes if an extension is installed.
type extensionCheck struct {
	Name string `json:"name"`
}

func (k *extensionCheck) Validate(v *eval.Validator, c *eval.Check) eval.Traits {
	if k.Name == "" {
		v.Mistake(c.Line(), "extension needs a name")
	}
	return eval.Traits{Affirms: true}
}

func (*extensionCheck) stage() stage { return ofCatalog }

func (k *extensionCheck) score(ctx context.Context, s *scoring, _ *eval.Check) verdict {
	var found bool
	err := world.Neutral{World: s.World}.Inspect(ctx, &found, "select to_json(count(*) > 0) from pg_extension where extname = $1", k.Name)
	switch {
	case err != nil:
		return unmeasured("the catalog could not be read: %v", err)
	case !found:
		return fail("%s is not installed", k.Name)
	}
	return pass("%s is installed", k.Name)
}
