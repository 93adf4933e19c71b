package audit

import (
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
	"pgtrial/internal/world"
	"pgtrial/internal/world/affect"
)

// verbs are the first words of the requests that do one thing to a relation. An insert may be an upsert.
var verbs = map[string]affect.Actions{
	"GET": affect.Select, "POST": affect.Insert | affect.Update, "PATCH": affect.Update, "DELETE": affect.Delete,
	"select": affect.Select, "insert": affect.Insert | affect.Update, "update": affect.Update, "delete": affect.Delete,
}

// DependsOn returns a skipped statement that may be the cause of f, or nil.
func (f Finding) DependsOn(skipped []world.Skipped) *world.Skipped {
	actions := affect.All
	if verb, rest, _ := strings.Cut(f.Request, " "); len(f.Steps) < 2 && verbs[verb] != 0 && !strings.Contains(rest, "/rpc/") {
		actions = verbs[verb]
	}
	// Where a hole lets someone do too much, a statement that would have allowed more cannot be its cause.
	tooLittle := slices.Contains([]Kind{SignUp, Lockout, Unusable, Bypass, Bucket}, f.Kind)
	var routes []string
	for _, step := range f.Steps {
		route, _, _ := strings.Cut(step, "?")
		route, _, _ = strings.Cut(route, "{")
		routes = append(routes, route)
	}
	named := affect.NamesIn(strings.Join(append(routes, f.Object, f.Blame.Object), " "))
	if strings.HasPrefix(f.Object, spec.BucketPrefix) || f.Blame.Part == InBucket {
		named = affect.NamesIn("storage.objects")
	}
	for i, s := range skipped {
		if slices.ContainsFunc(s.Effects, func(e affect.Effect) bool {
			own := e.Object == f.Object || e.Object == f.Blame.Object
			return e.Actions&actions != 0 && (tooLittle || !e.Narrower) && (own || named.Has(e.Object))
		}) {
			return &skipped[i]
		}
	}
	return nil
}

// withhold takes out the holes that may be there only because a statement was skipped, and notes their ids.
func (r *Report) withhold(skipped []world.Skipped) {
	var ids []string
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool {
		depends := f.DependsOn(skipped) != nil
		if depends && fails(f.Severity) {
			ids = append(ids, f.ID)
		}
		return depends
	})
	if r.withheld = slices.Compact(slices.Sorted(slices.Values(ids))); ids != nil {
		r.Notes = append(r.Notes, fmt.Sprintf("These may come from a skipped statement, so they are not counted as findings: %s.",
			strings.Join(wording.First(r.withheld, 20), ", ")))
	}
}

// unmeasure lists the skipped statements, and marks the cells that depend on one. A table that one would have made gets a row.
func (r *Report) unmeasure(skipped []world.Skipped, schemas []string) {
	for _, s := range skipped {
		r.Skipped = append(r.Skipped, s.Record())
		why := fmt.Sprintf("depends on the statement that was skipped at %s:%d", s.Shown, s.Line)
		for _, e := range s.Effects {
			if schema, _, _ := strings.Cut(e.Object, "."); e.Missing && slices.Contains(schemas, schema) {
				r.addRow(e.Object, why)
			}
			for i, c := range r.Cells {
				if c.Relation == e.Object && e.Actions&affect.Action(c.Action) != 0 && c.Result != access.Unmeasured {
					r.Cells[i] = record.Cell{Relation: c.Relation, Persona: c.Persona, Action: c.Action, Result: access.Unmeasured, Detail: why}
				}
			}
		}
	}
}

// addRow adds unmeasured cells for a relation, unless it has cells.
func (r *Report) addRow(relation, why string) {
	if slices.Contains(r.Relations, relation) {
		return
	}
	r.Relations = append(r.Relations, relation)
	for _, c := range r.Cells[:len(r.Personas)*len(spec.Actions)] {
		r.Cells = append(r.Cells, record.Cell{Relation: relation, Persona: c.Persona, Action: c.Action, Result: access.Unmeasured, Detail: why})
	}
}
