package verify

import (
	"context"
	"slices"
	"strings"

	"pgtrial/internal/check"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/verify/truth"
)

// Truth is the kind of a case that examines a task's truth query.
const Truth Kind = "truth"

// truth returns a case for each fault of the query that gave got, or else one that is ok. got may be nil.
func (v *verifier) truth(ctx context.Context, e *eval.Eval, scene check.Scene, got *record.Truth) (cases []Case) {
	if got == nil {
		return nil
	}
	add := func(name string, result Result, detail string) {
		c := newCase(e.ID, name, Truth)
		c.Result, c.Detail = result, detail
		cases = append(cases, c)
	}
	if got.Error != "" {
		add("truth", Wrong, got.Error)
		return cases
	}
	switch stated := e.Checks.EmptyTruth || e.Checks.RowCount != nil && *e.Checks.RowCount == 0; {
	case isEmpty(got) && !stated:
		add("truth-empty", Warning, "the query returns nothing, as it would if a policy or a filter were wrong; if that is meant, say emptyTruth: true")
	case !isEmpty(got) && e.Checks.EmptyTruth:
		add("truth-empty", Warning, "the task says emptyTruth, and the query returns rows")
	}

	q := truth.Query{World: scene.World, Persona: scene.Persona, SQL: scene.Gate.Check(got.SQL).SQL, Bytes: scene.TruthBytes}
	if name, warning, err := unsteady(ctx, q, got.Refusal != ""); err != nil {
		add("truth", Unmeasured, "the query could not be examined: "+err.Error())
	} else if name != "" {
		add(name, Warning, warning)
	}
	if strings.EqualFold(e.Category, "rls") {
		if uniform, err := q.Uniform(ctx); err != nil {
			add("truth", Unmeasured, "the query could not be run as others: "+err.Error())
		} else if uniform {
			add("truth-same-for-all", Warning, "the task is about RLS, and the query gives the same rows to every persona, and past RLS too")
		}
	}
	if cases == nil {
		add("truth", OK, "")
	}
	return cases
}

// isEmpty takes a row of nulls for none, since that is what an aggregate makes of no rows.
func isEmpty(t *record.Truth) bool {
	for _, row := range t.Table.Rows {
		for _, value := range row {
			if string(value) != "null" {
				return false
			}
		}
	}
	return len(t.Table.Rows) <= 1
}

// unsteady names a case, and words it, if the query could give another result on the same rows.
func unsteady(ctx context.Context, q truth.Query, refused bool) (name, warning string, err error) {
	if refused {
		return "", "", nil
	}
	drift, err := q.Drifts(ctx)
	if err != nil {
		return "", "", err
	} else if drift != nil {
		way := strings.Join(append(slices.Clone(drift.Through), drift.What), ", and so ")
		if drift.Chance {
			return "truth-chance", "the result depends on chance: the query uses " + way, nil
		}
		return "truth-clock", "the result depends on the clock: the query uses " + way, nil
	}
	place, err := q.Unordered(ctx)
	if place == "" {
		return "", "", err
	}
	return "truth-order", "the result depends on row order: rows are tied or unsorted at " + place + ", and another order of them gave another result", nil
}
